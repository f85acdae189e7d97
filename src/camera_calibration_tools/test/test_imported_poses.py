import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from camera_calibration_tools.calibration import import_result
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig

PANDA = load_rig().embodiment
POSES = {name: camera.pose.matrix for name, camera in load_rig().cameras.items()}
HALF_TURN = np.diag([1.0, -1, -1, 1])


def at(*translation, turned=POSES["front_1"]):
    pose = turned.copy()
    pose[:3, 3] = translation
    return pose


@pytest.fixture
def imported(tmp_path):
    def run(name, pose, tool="ros2", rig=None, **changes):
        frames = {"robot_base_frame": "/panda_link0", "robot_effector_frame": "panda_link8"}
        frames |= {"tracking_base_frame": "camera_color_optical_frame"} | changes
        shift = dict(zip("xyz", pose[:3, 3].tolist(), strict=True))
        turn = dict(zip("xyzw", Rotation.from_matrix(pose[:3, :3]).as_quat().tolist(), strict=True))
        if tool == "ros2":
            kind = {"calibration_type": "eye_in_hand" if name == "wrist" else "eye_on_base"}
            transform = {"translation": shift, "rotation": turn}
            result = {"parameters": kind | frames, "transform": transform}
        else:
            frames["eye_on_hand"] = name == "wrist"
            result = {"parameters": frames} if tool == "ros1" else frames
            result["transformation"] = shift | {f"q{axis}": value for axis, value in turn.items()}
        (tmp_path / "mine.calib").write_text(yaml.safe_dump(result))
        found = import_result(tmp_path / "mine.calib", name, tmp_path / "out.yaml", rig=rig)
        return found.cameras[name].matrix

    return run


@pytest.mark.parametrize("tool", ["ros2", "ros1", "early ros1"])
@pytest.mark.parametrize("name", POSES)
def test_each_versions_result_gives_the_pose(imported, name, tool):
    np.testing.assert_allclose(imported(name, POSES[name], tool), POSES[name], atol=1e-9)


@pytest.mark.parametrize(
    ("frame", "flange_T_frame"),
    [
        ("fr3_hand", PANDA.flange_T_hand),
        ("fr3_hand_tcp", PANDA.kinematics.flange_T_tcp),
        ("panda_EE", PANDA.kinematics.flange_T_tcp),
    ],
)
def test_a_wrist_camera_is_carried_to_the_flange(imported, frame, flange_T_frame):
    stored = np.linalg.inv(flange_T_frame) @ POSES["wrist"]
    found = imported("wrist", stored, robot_effector_frame=frame)
    np.testing.assert_allclose(found, POSES["wrist"], atol=1e-9)


@pytest.mark.parametrize(
    ("name", "pose", "changes", "cause"),
    [
        ("front_1", np.eye(4), {}, "identity"),
        ("wrist", np.eye(4), {"robot_effector_frame": "fr3_hand_tcp"}, "identity"),
        ("wrist", at(0.001, 0, 0.002), {"robot_effector_frame": "fr3_hand_tcp"}, "identity"),
        ("wrist", at(0.05, -0.04, -0.045, turned=np.eye(4)), {}, "45 mm behind the flange"),
        ("wrist", at(0.15, 0, -0.2, turned=np.eye(4)), {}, "200 mm behind the flange"),
        ("wrist", at(0, 0, -0.3, turned=np.eye(4)), {}, "300 mm behind the flange"),
        ("front_1", at(1150, 450, 600), {}, "millimetres"),
        ("front_1", at(0.03, 0.02, 0.2), {}, "inside the arm's base"),
        ("front_1", at(1.1, 0.4, -0.5), {}, "500 mm under the table"),
        ("front_1", POSES["front_1"] @ HALF_TURN, {}, "look away"),
        ("front_1", at(0.5, 0, 0.9, turned=np.eye(4)), {}, "look away"),
        ("wrist", at(0.6, 0, 0.8, turned=np.eye(4)), {}, "1.00 m from the flange"),
        (
            "wrist",
            np.linalg.inv(PANDA.kinematics.flange_T_tcp) @ POSES["wrist"],
            {},
            "68 mm behind the flange",
        ),
        ("wrist", at(0.005, 0, 0.03, turned=np.eye(4)), {}, "inside the hand"),
        ("wrist", POSES["wrist"] @ HALF_TURN, {}, "back up the arm"),
        ("wrist", POSES["wrist"], {"tracking_base_frame": "camera_link"}, "rename"),
        ("wrist", POSES["wrist"], {"tracking_base_frame": "depth_optical_frame"}, "not the colour"),
        ("wrist", POSES["wrist"], {"robot_effector_frame": "tool0"}, "'tool0', whose place"),
        ("wrist", POSES["wrist"], {"calibration_type": "eye_on_base"}, "--camera front_1 or"),
    ],
)
def test_what_cannot_be_true_is_not_imported(imported, tmp_path, name, pose, changes, cause):
    with pytest.raises(InputError, match=cause):
        imported(name, pose, **changes)
    assert not (tmp_path / "out.yaml").exists()


def looking(eye, target):
    ahead = np.subtract(target, eye)
    pose = at(*eye)
    pose[:3, :3] = Rotation.align_vectors([ahead], [[0, 0, 1]])[0].as_matrix()
    return pose


@pytest.mark.parametrize(
    ("name", "pose"),
    [
        ("front_1", looking((0.5, 0, 2.5), (0.5, 0, 0))),
        ("front_1", looking((0.05, 0.2, 0.4), (0.6, 0, 0))),
        ("front_1", looking((1.0, 0, 0.03), (0.4, 0, 0.3))),
        ("front_1", looking((0, 0, 1.6), (-0.5, 0, 0))),
        ("front_1", looking((3.0, 1, 1.0), (0, 0, 1.0))),
        ("wrist", looking((0.11, 0, -0.03), (0, 0, 0.15))),
        ("wrist", looking((0.15, 0, 0.2), (0, 0, 0.1))),
    ],
)
def test_an_unusual_but_possible_place_is_imported(imported, name, pose):
    np.testing.assert_allclose(imported(name, pose), pose, atol=1e-9)


def test_the_rig_says_where_the_table_is(imported):
    rig = load_rig(overrides={"workspace": {"table_z_m": -0.7}})
    assert imported("front_1", at(1.15, 0.45, -0.1), rig=rig)[2, 3] == -0.1


def test_the_report_of_a_replaced_pose_is_set_aside(imported, tmp_path):
    (tmp_path / "out.wrist.html").write_text("solved")
    imported("wrist", POSES["wrist"])
    assert [path.name for path in tmp_path.glob("*.html")] == ["out.wrist.replaced.html"]
