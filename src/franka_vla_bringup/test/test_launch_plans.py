import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from franka_vla_bringup.launching.plans import real_plan, sim_plan
from franka_vla_core.errors import InputError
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
