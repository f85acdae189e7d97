"""Rigs and contracts with other arms, grippers and cameras than the packaged ones."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.embodiment.model_files import SHIPPED_ARMS, SHIPPED_FOLDER, SHIPPED_GRIPPERS
from franka_vla_core.errors import Fault, InputError
from franka_vla_core.motion.chunk import actions_of, checked_chunk
from franka_vla_core.rig import Rig, load_rig

RIGS = Path(__file__).parents[3] / "config" / "rigs"
LENS = {"width": 64, "height": 48, "fx": 60, "fy": 60, "cx": 31.5, "cy": 23.5}
QUARTER_TURN = [0, 0, 0.7071, 0.7071]


def camera(parent, translation=(0.1, 0, 0)):
    pose = {"parent": parent, "translation": list(translation), "quaternion_xyzw": [0, 0, 0, 1]}
    return {"intrinsics": LENS, "pose": pose}


def test_every_model_file_is_shipped_by_name():
    assert {path.stem for path in SHIPPED_FOLDER.iterdir()} == {
        *SHIPPED_ARMS,
        *SHIPPED_GRIPPERS,
        "omni_base",
    }


@pytest.mark.parametrize(
    ("name", "state", "actions", "stroke_m"),
    [("droid", 8, 8, 0.085), ("ur5e", 8, 7, 0.085), ("xarm7", 9, 8, 0.085)],
)
def test_a_shipped_rig_points_down_at_home_and_has_its_own_columns(name, state, actions, stroke_m):
    rig = load_rig(RIGS / f"{name}.yaml")
    vectors, home = rig.vectors, np.array(rig.arm.home_rad)
    assert (len(vectors.state_labels), len(vectors.action_labels)) == (state, actions)
    assert 2 * vectors.to_opening_m(np.array(rig.policy.gripper.open)) == pytest.approx(
        stroke_m, 0.01
    )
    hand = rig.embodiment.kinematics.tcp_pose(home)
    np.testing.assert_allclose(hand[:3, :3], np.diag([1, -1, -1]), atol=0.01)
    assert CollisionModel(rig).first_violation(home[None]) is None
    assert Rig.model_validate_json(rig.model_dump_json()) == rig


def test_six_joints_take_their_gripper_from_the_seventh_column():
    rig = load_rig(RIGS / "ur5e.yaml")
    home = np.array(rig.arm.home_rad)
    padded = np.r_[home, rig.policy.gripper.open, 99.0][None]
    chunk = checked_chunk(actions_of({"actions": padded}, rig.vectors), home, rig)
    assert (chunk.targets_rad.tolist(), chunk.openings_m) == (
        [home.tolist()],
        pytest.approx([0.0426]),
    )
    with pytest.raises(Fault, match="joint6, gripper"):
        actions_of({"actions": padded[:, :6]}, rig.vectors)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arm": {"model": "ur5e", "home_rad": [0] * 7}}, "ur5e has 6 joints"),
        ({"arm": {"model": "my.urdf"}}, "franka-vla bake"),
        ({"arm": {"model": SHIPPED_FOLDER / "franka_hand.yaml"}}, "kind: arm"),
        ({"gripper": {"model": "robotiq_2f85", "force_n": 10}}, "takes 20 to 235"),
        ({"gripper": {"force_n": 100}}, "takes 1 to 70"),
        ({"gripper": {"mount": {"translation": [0, 0, 11]}}}, "in metres"),
        ({"gripper": {"mount": {"translation": [0, 0, -0.02]}}}, "inside the arm"),
        ({"workspace": {"table_edges": {"min_m": [2, 2], "max_m": [3, 3]}}}, "no table would be"),
        ({"cameras": {"elbow": camera("link9")}}, "has no link9"),
        ({"cameras": {"elbow": camera("elbow")}}, "base, flange"),
        ({"cameras": {"../up": camera("base")}}, "letters and digits"),
        ({"cameras": {"Wrist": camera("base")}}, "letter case"),
        ({"cameras": {f"c{n}": camera("base") for n in range(30)}}, "keep it to 32"),
        ({"cameras": dict.fromkeys(["front_1", "front_2", "wrist"])}, "at least one camera"),
        ({"policy": {"camera_keys": {"side": "x"}}}, "names 'side'"),
    ],
)
def test_what_cannot_be_is_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        load_rig(None, changes)


@pytest.mark.parametrize("nothing", ["null", "~", "None"])
def test_one_line_removes_a_camera_everywhere(tmp_path, nothing):
    (tmp_path / "rig.yaml").write_text(f"cameras:\n  wrist: {nothing}\n")
    rig = load_rig(tmp_path / "rig.yaml")
    assert (
        list(rig.cameras)
        == list(rig.policy.cameras)
        == list(rig.ros.cameras)
        == ["front_1", "front_2"]
    )
    assert CollisionModel(rig).first_violation(np.array([rig.arm.home_rad])) is None


def test_a_new_camera_reaches_the_policy_and_the_guards():
    rig = load_rig(None, {"cameras": {"Elbow": camera("link4", (0, 0.3, -0.2))}})
    assert rig.policy.cameras["Elbow"] == "Elbow"
    assert rig.ros.cameras["Elbow"].image == "/cameras/Elbow/color/image_raw"
    assert (list(rig.carried_cameras), rig.fixed_cameras) == (
        ["wrist", "Elbow"],
        ["front_1", "front_2"],
    )
    postures = np.random.default_rng(0).uniform(*rig.target_range_rad, (400, 7))
    guard = CollisionModel(rig)
    found = {guard.first_violation(each[None]) for each in postures}
    assert "put the Elbow camera into the table" in found


def test_a_camera_on_a_link_is_kept_from_links_that_its_own_never_meets():
    rig = load_rig(None, {"cameras": {"elbow": camera("link4", (-0.22, 0.2, 0))}})
    guard, home = CollisionModel(rig), np.array(rig.arm.home_rad)
    assert not rig.embodiment.links_met_by("link4")
    assert guard.first_violation(home[None]) is None
    rig = load_rig(None, {"cameras": {"elbow": camera("link4", (0.1, 0.2, 0))}})
    guard, postures = CollisionModel(rig), np.tile(home, (20, 1))
    postures[:, 3] = np.linspace(-2.9, -1, 20)
    found = {guard.first_violation(each[None]) for each in postures}
    assert None in found
    assert any(str(each).startswith("bring the elbow camera against") for each in found)


def test_a_long_adapter_is_guarded_like_the_hand():
    mount = {"gripper": {"mount": {"translation": [0, 0, 0.25]}}, "cameras": {"wrist": None}}
    rig = load_rig(None, mount)
    home = np.array([rig.arm.home_rad])
    beside_m = rig.embodiment.kinematics.flange_pose(home[0])[:3, 3] + (0.05, 0, -0.13)
    rod = {"name": "rod", "size_m": [0.002, 0.3, 0.002], "translation": beside_m.tolist()}
    guard = CollisionModel(load_rig(None, mount | {"workspace": {"obstacles": [rod]}}))
    assert guard.first_violation(home) == "bring the hand against the obstacle 'rod'"


def test_a_drivers_settings_follow_the_models_driver_and_not_its_name(own_arm, tmp_path):
    own_arm.write_text(own_arm.read_text().replace("name: ur5e", "name: left_arm"))
    assert load_rig(tmp_path / "rig.yaml").ros.speed_scaling
    own_arm.write_text(own_arm.read_text().replace("driver: ur", "driver: ros2_control"))
    assert load_rig(tmp_path / "rig.yaml").ros.robot_state is None


@pytest.fixture
def own_arm(tmp_path):
    (tmp_path / "robots").mkdir()
    path = Path(shutil.copy(SHIPPED_FOLDER / "ur5e.yaml", tmp_path / "robots" / "mine.yaml"))
    (tmp_path / "rig.yaml").write_text("arm: {model: robots/mine.yaml}")
    return path


def test_a_model_file_travels_inside_the_rig(own_arm, tmp_path):
    rig = load_rig(tmp_path / "rig.yaml")
    own_arm.unlink()
    assert Rig.model_validate_json(rig.model_dump_json()).embodiment.joint_count == 6


def test_an_override_replaces_a_model_file(own_arm, tmp_path):
    assert (
        load_rig(tmp_path / "rig.yaml", {"arm": {"model": "fr3"}}).arm
        == load_rig(None, {"arm": {"model": "fr3"}}).arm
    )


def test_an_edited_model_must_be_baked_again(own_arm, tmp_path):
    data = yaml.safe_load(own_arm.read_text())
    data["motors"]["stiffness_nm_rad"][0] = 10
    own_arm.write_text(yaml.safe_dump(data))
    with pytest.raises(InputError, match="franka-vla bake"):
        load_rig(tmp_path / "rig.yaml")


@pytest.mark.parametrize("arm", ["panda", "fr3"])
def test_a_stock_franka_keeps_the_first_contract(arm):
    stored = json.loads(Contract.of_rig(load_rig(None, {"arm": {"model": arm}})).model_dump_json())
    assert (stored["version"], set(stored)) == (1, {"version", "arm_model", "policy", "cameras"})


@pytest.mark.parametrize(
    ("changes", "mismatch"),
    [
        ({}, None),
        ({"gripper": {"mount": {"translation": [0, 0, 0.002]}}}, None),
        ({"arm": {"model": "xarm7"}}, "arm.model is 'ur5e' in the contract and 'xarm7'"),
        ({"gripper": {"model": "franka_hand"}}, "gripper.model is 'robotiq_2f85'"),
        ({"gripper": {"mount": {"translation": [0, 0, 0.02]}}}, "up to 20 mm"),
        ({"gripper": {"mount": {"quaternion_xyzw": QUARTER_TURN}}}, "90.0°"),
    ],
)
def test_a_contract_knows_its_robot(changes, mismatch):
    stored = Contract.of_rig(load_rig(RIGS / "ur5e.yaml")).model_dump_json()
    contract = Contract.model_validate_json(stored)
    found = contract.interface_mismatches(load_rig(RIGS / "ur5e.yaml", changes))
    assert contract.version == 2
    assert not found if mismatch is None else mismatch in found[0]


def test_a_camera_on_another_frame_is_a_mismatch_though_its_numbers_are_the_same():
    trained, moved = (load_rig(None, {"cameras": {"side": camera(on)}}) for on in ("base", "link4"))
    (found,) = Contract.of_rig(trained).camera_mismatches(moved)
    assert "on the base in the contract and on the link4" in found


def test_a_removed_camera_may_stay_in_the_extrinsics_and_a_stranger_may_not(tmp_path):
    (tmp_path / "rig.yaml").write_text("{extrinsics: e.yaml, cameras: {front_2: null}}")
    (tmp_path / "e.yaml").write_text(json.dumps({"cameras": {"front_2": camera("base")["pose"]}}))
    assert list(load_rig(tmp_path / "rig.yaml").cameras) == ["front_1", "wrist"]
    (tmp_path / "e.yaml").write_text(json.dumps({"cameras": {"side": camera("base")["pose"]}}))
    with pytest.raises(InputError, match="no camera 'side'"):
        load_rig(tmp_path / "rig.yaml")


@pytest.mark.parametrize(
    ("arm", "tolerance_rad"), [("fr3", 0.01), ("ur5e", 0.002), ("xarm7", 0.002)]
)
def test_an_arm_that_does_not_yield_keeps_closer_to_its_path(arm, tolerance_rad):
    assert load_rig(None, {"arm": {"model": arm}}).motion.path_tolerance_rad == tolerance_rad
    asked = load_rig(None, {"arm": {"model": arm}, "motion": {"path_tolerance_rad": 0.02}})
    assert asked.motion.path_tolerance_rad == 0.02
