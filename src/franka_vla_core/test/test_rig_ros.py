import pytest

from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig


def names_of(**overrides):
    rig = load_rig(overrides=overrides)
    return rig.driver_names


def test_the_packaged_rig_names_no_real_device():
    rig = load_rig()
    assert rig.ros.robot_ip is None
    assert [camera.serial for camera in rig.cameras.values()] == [None] * 3


def test_names_follow_the_arm_model():
    panda, fr3 = names_of(), names_of(arm={"model": "fr3"})
    assert panda.follow_joint_trajectory == "/fer_arm_controller/follow_joint_trajectory"
    assert panda.finger_states == "/fer_gripper/joint_states"
    assert fr3.controller_state == "/fr3_arm_controller/controller_state"
    assert fr3.finger_states == "/franka_gripper/joint_states"


@pytest.mark.parametrize("typed", ["left/arm", "/left/arm", "/left/arm/"])
def test_slashes_around_a_name_do_not_matter(typed):
    names = names_of(ros={"controller": typed})
    assert (names.controller, names.controller_name) == ("/left/arm", "arm")


@pytest.mark.parametrize(
    "section",
    [
        {"joint_states": "/joint states"},
        {"robot_ip": "https://172.16.0.2/desk"},
        {"payload": {"mass_kg": 60}},
        {"collision": {"joint_torques_nm": [20] * 6}},
    ],
)
def test_a_bad_value_is_refused_by_key(section):
    with pytest.raises(InputError, match=f"ros.{next(iter(section))}"):
        load_rig(overrides={"ros": section})


def test_a_joint_prefix_renames_the_joints_the_controller_and_the_gripper():
    names = load_rig(overrides={"ros": {"joint_prefix": "panda"}}).driver_names
    assert (names.joints[6], names.fingers[0]) == ("panda_joint7", "panda_finger_joint1")
    assert (names.controller, names.gripper) == ("/panda_arm_controller", "/panda_gripper")
