"""A mobile base and a hand's fingers, as joints of the one motion path."""

from pathlib import Path

import numpy as np
import pytest

from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.embodiment.odometry import Odometry
from franka_vla_core.errors import Fault, InputError, PathBlocked
from franka_vla_core.motion.chunk import checked_chunk
from franka_vla_core.motion.goal_check import limit_shares
from franka_vla_core.motion.plan import Handover
from franka_vla_core.motion.state import MotionState
from franka_vla_core.rig import Rig, load_rig, require_own_rig

GRIPPER, HAND = (load_rig(Path(name)) for name in ("mobile_gripper", "mobile_hand"))
X, Y, YAW, FIRST_FINGER = 7, 8, 9, 10


def moved(rig, steps=20, **changes):
    """Return actions that go evenly from home by these amounts, by the joints' labels."""
    way = np.array([changes.get(label, 0.0) for label in rig.vectors.joint_labels])
    targets = rig.home_rad + np.linspace(0, 1, steps + 1)[1:, None] * way
    return rig.vectors.encode_actions(targets, np.full(steps, 0.04)).astype(float)


def started(rig, actions):
    home = np.array(rig.home_rad)
    motion = MotionState.of_rig(rig, home, False, 0.0)
    return motion.with_chunk(checked_chunk(actions, home, rig), motion.mark(0), Handover(0, 0.1))


def test_a_gripper_is_the_last_column_and_a_hand_has_none():
    assert GRIPPER.vectors.action_labels[X:] == ("base_x", "base_y", "base_yaw", "gripper")
    assert HAND.vectors.action_labels == HAND.vectors.state_labels == HAND.vectors.joint_labels
    assert HAND.vectors.action_size == 7 + 3 + 16
    assert load_rig(None, {"gripper": {"model": "leap_hand"}}).vectors.action_size == 7 + 16


def test_the_base_carries_the_arm_and_inverse_kinematics_leaves_it():
    kinematics, joints = HAND.embodiment.kinematics, np.array(HAND.home_rad)
    x, y, z = kinematics.tcp_pose(joints)[:3, 3]
    joints[kinematics.base] = 1, 2, np.pi / 2
    goal = kinematics.tcp_pose(joints)
    np.testing.assert_allclose(goal[:3, 3], (1 - y, 2 + x, z), atol=1e-9)
    goal[:3, 3] += 0.05, 0.1, -0.1
    solved = kinematics.settle(goal, kinematics.solve(goal, joints), np.array(HAND.home_rad))
    np.testing.assert_allclose(kinematics.tcp_pose(solved), goal, atol=1e-4)
    np.testing.assert_allclose(solved[X:], joints[X:], atol=1e-9)


def test_odometry_counts_from_the_start():
    start = np.array(GRIPPER.home_rad)
    start[X:] = -1, 0.5, np.pi / 2
    odometry, ahead = Odometry(GRIPPER.embodiment.kinematics, start), start.copy()
    ahead[Y] += 0.3
    np.testing.assert_allclose(odometry.reported(ahead), [*start[:X], 0.3, 0, 0], atol=1e-12)
    np.testing.assert_allclose(odometry.in_world(odometry.reported(ahead)), ahead, atol=1e-12)


@pytest.mark.parametrize("arm", ["panda", "fr3", "ur5e"])
def test_a_hasty_chunk_is_slowed_to_the_limits_of_the_base_and_of_the_fingers(arm):
    rig = load_rig(Path("mobile_hand"), {"arm": {"model": arm}})
    for changes, least_s in (({"base_x": 1.0}, 1 / 0.5), ({"rf_pip": -1.5}, 1.5 / 3)):
        actions = moved(rig, 5 if "base_x" in changes else 2, **changes)
        motion = started(rig, actions)
        for now_s in np.arange(0, 5, 0.02):
            assert max(limit_shares(motion.goal, rig.limits).values()) <= 1
            if motion.renewal_is_due(Handover(now_s, now_s + 0.1)):
                motion = motion.renewed(Handover(now_s, now_s + 0.1))
        assert motion.goal.end_s > least_s
        np.testing.assert_allclose(motion.goal.positions_rad[-1], actions[-1], atol=0.002)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"base_y": 0.3}, "0.3 m on base_y, and base.max_jump_m is 0.25"),
        ({"base_yaw": 0.5}, "0.5 rad on base_yaw, and guards.max_jump_rad"),
        ({"th_mcp": 0.9}, "0.9 rad on th_mcp, and gripper.max_jump_rad is 0.8"),
        ({"th_mcp": -0.4}, "target for th_mcp at step 0"),
    ],
)
def test_each_group_has_guards_of_its_own(changes, said):
    with pytest.raises(Fault, match=said):
        started(HAND, moved(HAND, 1, **changes))


def test_the_base_is_not_driven_into_an_obstacle_that_the_arm_would_pass_over():
    crate = {"name": "crate", "size_m": [0.3, 0.3, 0.3], "translation": [0.9, 0, -0.6]}
    rig = load_rig(Path("mobile_gripper"), {"workspace": {"obstacles": [crate]}})
    assert started(rig, moved(rig, base_x=0.3))
    with pytest.raises(PathBlocked, match="the base within 12 cm of the obstacle 'crate'"):
        started(rig, moved(rig, base_x=0.6))


def test_the_guards_follow_each_finger():
    kinematics, guard = HAND.embodiment.kinematics, CollisionModel(HAND)
    low = kinematics.tcp_pose(np.array(HAND.home_rad))
    low[:3, 3] = 0.5, 0, 0.016
    joints = kinematics.solve(low, HAND.embodiment.reach_posture_rad(0))
    assert guard.first_violation(joints[None]) is None
    joints[FIRST_FINGER + 8 : FIRST_FINGER + 12] = 1.5, 0, 0, 0
    assert guard.first_violation(joints[None]) == "put a fingertip into the table"


def test_the_spheres_of_the_base_enclose_it():
    body, random = GRIPPER.embodiment.base.body, np.random.default_rng(0)
    spheres = np.array(body.spheres)
    for each in body.visual:
        points = random.choice([-0.5, 0.5, *random.uniform(-0.5, 0.5, 4)], (500, 3))
        if each.kind == "cylinder":
            points[:, :2] /= np.maximum(2 * np.hypot(*points[:, :2].T), 1)[:, None]
        points = points * each.size @ each.pose.matrix[:3, :3].T + each.pose.translation
        apart_m = np.linalg.norm(points[:, None] - spheres[:, :3], axis=2) - spheres[:, 3]
        assert apart_m.min(axis=1).max() <= 0


def test_the_contract_and_the_rig_are_stored_whole_and_a_mismatch_is_named():
    contract = Contract.model_validate_json(Contract.of_rig(HAND).model_dump_json())
    assert contract.interface_mismatches(Rig.model_validate_json(HAND.model_dump_json())) == []
    fixed = load_rig(Path("mobile_hand"), {"base": None})
    assert contract.interface_mismatches(fixed) == [
        "base.model is 'omni_base' in the contract and None in the rig"
    ]
    assert (
        not {"base", "finger_joints"} & load_rig(Path("ur5e")).embodiment.chain.model_dump().keys()
    )


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"base": {"model": "tiago"}}, "omni_base"),
        ({"policy": {"action_mode": "droid_velocity", "step_rate_hz": 15}}, "cannot move the mob"),
        ({"policy": {"gripper_state_key": "grip"}}, "no one opening"),
        ({"workspace": {"table_z_m": -0.75}}, "height of the counters"),
    ],
)
def test_what_cannot_work_with_them_is_refused(changes, said):
    with pytest.raises(InputError, match=said):
        load_rig(Path("mobile_hand"), changes)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("base: {model: omni_base}", "the mobile base omni_base"),
        ("gripper: {model: leap_hand}", "the hand leap_hand"),
    ],
)
def test_a_real_one_is_refused_by_name(tmp_path, text, said):
    (tmp_path / "lab.yaml").write_text(text)
    with pytest.raises(InputError, match=f"A real robot .* {said}"):
        require_own_rig(tmp_path / "lab.yaml")


def test_a_distance_that_is_not_a_number_is_past_its_bound():
    bounds = load_rig(None).jump_bounds
    distances = np.zeros(7)
    assert bounds.worst_beyond(distances) is None
    distances[3] = np.nan
    assert bounds.worst_beyond(distances) == 3
