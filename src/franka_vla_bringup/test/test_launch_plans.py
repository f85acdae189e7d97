import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from franka_vla_bringup.launching.driver import robotiq_plan
from franka_vla_bringup.launching.plans import real_plan, sim_plan
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.rig import load_rig

PACKAGE = Path(__file__).parents[1]
CLIENT = {"client": "true", "server": "ws://127.0.0.1:8000", "prompt": "", "out": "r", "policy": ""}
PARTS = dict.fromkeys(["robot", "gripper", "cameras", "camera_tf"], "true")
SERIALS = {"front_1": "012345", "front_2": "222", "wrist": "333"}
POSE = {"translation": [0.5, -1e-7, 0.25], "quaternion_xyzw": [0.0, 0.6, 0.0, -0.8]}


@pytest.fixture
def plan(tmp_path):
    def planned(model="panda", serials=SERIALS, ros=None, **arguments):
        poses = {"front_1": POSE | {"parent": "base"}, "wrist": POSE | {"parent": "flange"}}
        (tmp_path / "extrinsics.yaml").write_text(yaml.safe_dump({"cameras": poses}))
        rig = {
            "arm": {"model": model},
            "extrinsics": "extrinsics.yaml",
            "cameras": {name: {"serial": serial} for name, serial in serials.items()},
            "ros": {"robot_ip": "robot.invalid"} | (ros or {}),
        }
        (tmp_path / "rig.yaml").write_text(yaml.safe_dump(rig))
        return real_plan({"rig": str(tmp_path / "rig.yaml")} | CLIENT | PARTS | arguments)

    return planned


def running(processes, executable):
    return [process for process in processes if process.executable == executable]


def test_cameras_are_chosen_by_serial_and_publish_where_the_rig_says(plan):
    topics = {"wrist": {"image": "/hand/image/compressed", "info": "/hand/info"}}
    cameras = running(plan(ros={"cameras": topics}), "realsense2_camera_node")
    serials = {camera.name: camera.parameters["serial_no"] for camera in cameras}
    assert serials == {"front_1": "_012345", "front_2": "_222", "wrist": "_333"}
    published = set(cameras[-1].remappings.values())
    assert published == {"/hand/image", "/hand/image/compressed", "/hand/info"}


def test_each_optical_frame_has_one_parent_and_the_calibrated_pose(plan):
    processes = plan()
    assert not any(c.parameters["publish_tf"] for c in running(processes, "realsense2_camera_node"))
    transforms = [
        dict(zip(process.arguments[::2], process.arguments[1::2], strict=True))
        for process in running(processes, "static_transform_publisher")
    ]
    assert [(each["--frame-id"], each["--child-frame-id"]) for each in transforms] == [
        ("fer_link0", "front_1_color_optical_frame"),
        ("fer_link8", "wrist_color_optical_frame"),
    ]
    values = [float(transforms[0][f"--{key}"]) for key in ["x", "y", "z", "qx", "qy", "qz", "qw"]]
    np.testing.assert_allclose(values, POSE["translation"] + POSE["quaternion_xyzw"], atol=1e-9)


def test_two_computers_together_start_everything_once(plan):
    robot = plan(serials={}, cameras="false", camera_tf="False", client="0")
    laptop = plan(robot="false", gripper="false")
    assert [each.executable for each in robot + laptop] == [each.executable for each in plan()]
    assert [each.executable for each in robot + laptop if each.outlasts_ctrl_c] == [
        "ros2_control_node"
    ]
    assert "FCI" in running(robot, "franka_gripper_node")[0].remedy


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rig": ""}, "own rig file"),
        ({"rig": "droid"}, "for simulation only"),
        ({"serials": SERIALS | {"wrist": None}}, "cameras.wrist.serial"),
        ({"serials": SERIALS | {"wrist": "222"}}, "front_2 and wrist"),
        ({"robot": "flase"}, "robot"),
        ({"policy": "data", "server": "ws://gpu.invalid:8000"}, "policy:="),
    ],
)
def test_nothing_is_made_up(plan, changes, cause):
    with pytest.raises(InputError, match=cause):
        plan(**changes)


def test_the_simulation_starts_no_driver_and_rebuilds_a_replayed_scene(tmp_path):
    (tmp_path / "meta").mkdir()
    scene = {"rig": "", "task": "pick_place", "seed": "-1", "policy": str(tmp_path)}
    robot, server, client = sim_plan(CLIENT | scene)
    assert (robot.executable, robot.parameters["dataset"]) == ("simulated_robot", str(tmp_path))
    assert server.arguments == [str(tmp_path), "--port", "8000"]
    assert client.parameters["use_sim_time"] is True


def test_the_simulation_takes_a_shipped_rig_by_name():
    robot, client = sim_plan(CLIENT | {"rig": "ur5e", "task": "", "seed": "-1"})
    assert robot.parameters["rig"] == client.parameters["rig"] == "ur5e"


def test_every_launched_package_is_a_declared_dependency(plan):
    declared = set(re.findall(r"<exec_depend>(\w+)<", (PACKAGE / "package.xml").read_text()))
    processes = plan(policy="data") + plan("fr3")
    used = {each.package for each in processes} | {
        each.xacro[0] for each in processes if each.xacro
    }
    assert used <= declared


@pytest.mark.parametrize("model", ["panda", "fr3"])
def test_the_plot_layouts_pair_command_and_state_of_every_joint(model):
    arm, config = load_rig(overrides={"arm": {"model": model}}).arm, PACKAGE / "share/config"
    layout = (config / f"{arm.prefix}_plotjuggler.xml").read_text()
    perspective = str(json.loads((config / "command_vs_state.perspective").read_text()))
    for index, joint in enumerate([*arm.joint_names, arm.finger_names[0]]):
        for topic in ("/vla/command", "/vla/state"):
            assert f'"{topic}/{joint}/position"' in layout
            assert f"{topic}/position[{index}]" in perspective


def shipped_plan(folder, name, **parents):
    """Return the plan of a shipped rig, with these cameras calibrated on these frames."""
    rig = yaml.safe_load((PACKAGE / f"share/config/rigs/{name}.yaml").read_text())
    poses = {camera: POSE | {"parent": parent} for camera, parent in parents.items()}
    (folder / "extrinsics.yaml").write_text(yaml.safe_dump({"cameras": poses}))
    for camera, serial in SERIALS.items() if name != "droid" else ():
        rig["cameras"][camera] = rig["cameras"].get(camera, {}) | {"serial": serial}
    for camera, pose in poses.items():
        rig["cameras"][camera]["pose"] = pose
    rig["ros"]["robot_ip"], rig["extrinsics"] = "robot.invalid", "extrinsics.yaml"
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
    processes = real_plan({"rig": str(folder / "rig.yaml")} | CLIENT | PARTS)
    frames = [each.arguments[1] for each in running(processes, "static_transform_publisher")]
    return processes, " ".join(each.notice or "" for each in processes), frames


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("ur5e", ["base_link", "wrist_1_link", "tool0"]),
        ("xarm7", ["link_base", "link4", "link_eef"]),
    ],
)
def test_another_arms_driver_is_left_to_the_lab(tmp_path, name, frames):
    parents = {"front_1": "base", "front_2": "link4", "wrist": "flange"}
    processes, notices, found = shipped_plan(tmp_path, name, **parents)
    started = {each.package for each in processes if not each.notice}
    assert started == {"realsense2_camera", "tf2_ros", "franka_vla_client"}
    assert f"does not start the {name}'s driver" in notices
    assert found == frames


def test_the_ur5es_links_lie_where_its_driver_has_them():
    """These are the joints' origins in ur_description, as xyz and rpy."""
    quarter, half = np.pi / 2, np.pi
    origins = [
        ((0, 0, 0.1625), (0, 0, half)),
        ((0, 0, 0), (quarter, 0, 0)),
        ((-0.425, 0, 0), (0, 0, 0)),
        ((-0.3922, 0, 0.1333), (0, 0, 0)),
        ((0, -0.0997, 0), (quarter, 0, 0)),
        ((0, 0.0996, 0), (quarter, half, half)),
    ]
    rig, frame = load_rig(overrides={"arm": {"model": "ur5e"}}), np.eye(4)
    poses = rig.embodiment.body_poses(np.array(rig.arm.home_rad), np.zeros(2))
    for number, ((xyz, rpy), angle) in enumerate(zip(origins, rig.arm.home_rad, strict=True), 1):
        turn = Rotation.from_euler("xyz", rpy) * Rotation.from_euler("z", angle)
        frame = frame @ Pose(translation=xyz, quaternion_xyzw=tuple(turn.as_quat())).matrix
        offset = rig.ros.frame_offsets[f"link{number}"].matrix
        np.testing.assert_allclose(frame @ offset, poses[f"link{number}"], atol=0.0015)


def test_droid_starts_the_arm_without_its_hand_and_no_realsense(tmp_path):
    processes, notices, frames = shipped_plan(tmp_path, "droid", wrist="link6")
    (description,) = running(processes, "robot_state_publisher")
    assert "hand:=false" in description.xacro
    assert not {"franka_gripper", "realsense2_camera"} & {each.package for each in processes}
    assert "robotiq.launch.py" in notices
    assert "/exterior_1/zed_node/" in notices
    assert frames == ["fer_link6"]


def test_the_robotiqs_launch_offers_what_the_client_looks_for():
    names = load_rig(overrides={"gripper": {"model": "robotiq_2f85"}}).driver_names
    processes = robotiq_plan({"com_port": "/dev/ttyUSB0"})
    (manager,) = running(processes, "ros2_control_node")
    settings = yaml.safe_load((PACKAGE / "share" / manager.parameter_files[0]).read_text())
    assert settings[names.gripper.rpartition("/")[0]]["ros__parameters"]["joint"] in names.fingers
    assert {f"{each.namespace}/joint_states" for each in processes} == {names.finger_states}
