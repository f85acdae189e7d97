"""What each action convention's numbers mean, and which misreadings are refused."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from franka_vla_core.embodiment.rotation_forms import LABELS, to_matrices, to_rows
from franka_vla_core.errors import ChunkRefused, InputError
from franka_vla_core.motion.chunk import Chunk, checked_chunk
from franka_vla_core.motion.config import MotionConfig
from franka_vla_core.motion.gripper import gripper_changes
from franka_vla_core.motion.plan import Handover
from franka_vla_core.motion.state import MotionState
from franka_vla_core.rig import load_rig

RIG = load_rig()
HOME = np.array(RIG.arm.home_rad)
KINEMATICS = RIG.embodiment.kinematics
PATH = HOME + np.linspace(0.002, 0.2, 15)[:, None] * [1, 0.5, -0.3, 0.8, 0.2, -0.6, 1]


def rig_of(mode, **hand_pose):
    form = {"rotation": "rotation_vector", "frame": "tcp"} | hand_pose
    poses = {"hand_pose": form} if mode.startswith("pose") else {}
    return load_rig(overrides={"policy": {"action_mode": mode, "step_rate_hz": 15, **poses}})


def with_gripper(rows):
    return np.column_stack([rows, np.full(len(rows), 0.04)])


def actions_in(rig, path=PATH):
    return rig.vectors.encode_chunk(path, np.full(len(path), 0.04), HOME).astype(float)


@pytest.mark.parametrize(
    ("mode", "value", "moved_rad"),
    [
        ("delta", 0.03, [0.03, 0.03, 0.03]),
        ("step_delta", 0.03, [0.03, 0.06, 0.09]),
        ("velocity", 0.3, [0.02, 0.04, 0.06]),
        ("droid_velocity", 0.5, [0.027, 0.054, 0.081]),
        ("droid_velocity", -1.3, [-0.0595, -0.119, -0.178]),
    ],
)
def test_joint_conventions_have_their_units(mode, value, moved_rad):
    chunk = checked_chunk(with_gripper(np.full((3, 7), value)), HOME, rig_of(mode))
    np.testing.assert_allclose(chunk.targets_rad - HOME, np.tile(moved_rad, (7, 1)).T, atol=5e-4)


@pytest.mark.parametrize(
    ("form", "row"),
    [
        ("quaternion_xyzw", [0.5, 0.5, 0.5, 0.5]),
        ("quaternion_wxyz", [0.5, 0.5, 0.5, 0.5]),
        ("rotation_vector", [1.2092] * 3),
        ("euler_xyz", [np.pi / 2, 0, np.pi / 2]),
        ("columns_6d", [0, 1, 0, 0, 0, 1]),
        ("rows_6d", [0, 0, 1, 1, 0, 0]),
    ],
)
def test_each_rotation_form_is_the_usual_one(form, row):
    x_to_y_to_z = [[0, 0, 1], [1, 0, 0], [0, 1, 0]]
    np.testing.assert_allclose(to_matrices(np.array([row], float), form)[0], x_to_y_to_z, atol=1e-4)
    matrices = Rotation.random(200, random_state=0).as_matrix()
    np.testing.assert_allclose(to_matrices(to_rows(matrices, form), form), matrices, atol=1e-9)


def test_the_scalar_of_a_quaternion_stands_where_its_name_says():
    assert to_rows(np.eye(3)[None], "quaternion_xyzw").tolist() == [[0, 0, 0, 1]]
    assert to_rows(np.eye(3)[None], "quaternion_wxyz").tolist() == [[1, 0, 0, 0]]


@pytest.mark.parametrize("form", [each for each in LABELS if each != "euler_xyz"])
def test_a_hand_that_points_down_is_written_without_jumps(form):
    wobble = np.random.default_rng(0).normal(0, 0.02, (100, 7))
    assert np.ptp(to_rows(KINEMATICS.tcp_pose(HOME + wobble)[:, :3, :3], form), axis=0).max() < 0.5


@pytest.mark.parametrize(
    ("axes", "rise_m", "turn_rad"), [("base", 0.04, 0.2), ("hand", -0.04, -0.2)]
)
def test_relative_poses_move_along_the_axes_named(axes, rise_m, turn_rad):
    rig = rig_of("pose_step_delta", axes=axes, scale_m=0.05, scale_rad=0.5)
    chunk = checked_chunk(with_gripper([[0, 0, 0.4, 0, 0, 0.2]] * 2), HOME, rig)
    before, after = KINEMATICS.tcp_pose(np.array([HOME, chunk.targets_rad[-1]]))
    np.testing.assert_allclose((after - before)[:3, 3], (0, 0, rise_m), atol=1e-4)
    turn = Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).as_rotvec()
    np.testing.assert_allclose(turn, (0, 0, turn_rad), atol=1e-3)


@pytest.mark.parametrize("mode", ["pose", "pose_delta", "pose_step_delta"])
@pytest.mark.parametrize("rotation", LABELS)
def test_poses_bring_the_hand_where_they_were_taken(mode, rotation):
    rig = rig_of(mode, rotation=rotation, frame="flange")
    reached = checked_chunk(actions_in(rig), HOME, rig).targets_rad
    np.testing.assert_allclose(KINEMATICS.tcp_pose(reached), KINEMATICS.tcp_pose(PATH), atol=1e-4)


def test_recorded_euler_angles_do_not_jump_where_the_hand_points_down():
    wobble = HOME + np.random.default_rng(0).normal(0, 0.02, (100, 7))
    rig = rig_of("pose", rotation="euler_xyz")
    assert np.ptp(actions_in(rig, wobble), axis=0).max() < 0.5


def test_velocities_that_pass_a_joints_end_only_beyond_the_horizon_are_cut():
    policy = {"action_mode": "velocity", "step_rate_hz": 15}
    rig = load_rig(overrides={"policy": policy, "motion": {"exec_horizon": 8}})
    folding = np.outer(np.ones(15), [0, 0, 0, -1, 0, 0, 0])
    assert len(checked_chunk(with_gripper(folding), HOME, rig).targets_rad) == 10
    with pytest.raises(ChunkRefused, match="outside the joint range"):
        checked_chunk(with_gripper(2 * folding), HOME, rig)


@pytest.mark.parametrize(("closure", "changes"), [(1.0, [1]), (0.3, [])])
def test_a_stroke_that_a_chunks_end_cut_short_is_finished(closure, changes):
    rig = load_rig(overrides={"gripper": {"model": "robotiq_2f85", "command": "width"}})
    resting = MotionState.of_rig(rig, HOME, False, 0.0)
    made = replace(resting, closed=0.3, finished_changes=1)
    chunk = Chunk(PATH, np.full(len(PATH), (1 - closure) * rig.embodiment.finger_travel_m))
    motion = made.with_chunk(chunk, resting.mark(0.0), Handover(0.0, 0.0))
    assert [each.close for each in motion.changes] == changes


NOISE = np.random.default_rng(0).normal(0, 0.5, (15, 7))
FAR_AWAY = actions_in(rig_of("pose")) + np.outer(np.arange(15), [0.05, 0, 0, 0, 0, 0, 0])


@pytest.mark.parametrize(
    ("rig", "actions", "cause"),
    [
        (rig_of("droid_velocity"), actions_in(RIG), "own joint angles.*action_mode to absolute"),
        (rig_of("velocity"), actions_in(RIG), "own joint angles"),
        (rig_of("velocity"), with_gripper(np.full((5, 7), 20.0)), "times full speed"),
        (rig_of("droid_velocity"), with_gripper(np.full((5, 7), 1.9)), "1.9 times full speed"),
        (RIG, actions_in(rig_of("velocity")), "deltas or normalized"),
        (
            rig_of("step_delta"),
            actions_in(rig_of("velocity")),
            "full speed. They may be velocities",
        ),
        (rig_of("pose_step_delta"), with_gripper([[0, 0.1, 0, 0, 0, 0]]), "check scale_m"),
        (RIG, with_gripper(np.degrees(PATH)), "in degrees"),
        (RIG, with_gripper(PATH + 0.5), "expects the arm to start elsewhere"),
        (RIG, with_gripper(PATH[:1] + 0.5), "in smaller steps"),
        (RIG, with_gripper(PATH + NOISE), "barely trained"),
        (RIG, with_gripper(np.r_[PATH, np.zeros((3, 7))]), "padded with zeros"),
        (rig_of("pose"), actions_in(rig_of("pose", frame="flange")), "frame to flange"),
        (rig_of("pose"), actions_in(rig_of("pose_delta")), "a move and no pose"),
        (rig_of("pose_delta"), actions_in(rig_of("pose")), "action_mode to pose"),
        (
            rig_of("pose", rotation="quaternion_wxyz"),
            actions_in(rig_of("pose", rotation="quaternion_xyzw")),
            "own as quaternion_xyzw",
        ),
        (rig_of("pose", rotation="rows_6d"), with_gripper(np.zeros((2, 9))), "0 long, and not 1"),
        (rig_of("pose"), FAR_AWAY, "cannot reach"),
    ],
)
def test_a_refusal_names_the_cause_that_the_numbers_show(rig, actions, cause):
    with pytest.raises(ChunkRefused, match=cause):
        checked_chunk(actions, HOME, rig)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"policy": {"action_mode": "pose"}}, "needs hand_pose"),
        ({"policy": {"state_layout": "pose_gripper"}}, "needs an action_mode of pose"),
        ({"policy": {"action_mode": "droid_velocity"}}, "set step_rate_hz to 15"),
        ({"gripper": {"command": "width"}}, "only by closing fully"),
    ],
)
def test_a_rig_whose_convention_is_incomplete_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_rig(overrides=changes)


@pytest.mark.parametrize(
    ("closures", "start", "changes"),
    [
        ([0, 0.5, 0.5, 0.52, 0.47], 0, {1: 0.5}),
        ([0, 0.2, 0.4, 0.6, 0.8, 0.99, 0.99], 0, {3: 1}),
        ([1, 1, 0, 1, 1], 1, {}),
        ([0.3, 0.3, 1, 1, 0, 0], 0, {0: 0.3, 2: 1, 4: 0}),
    ],
)
def test_a_stroke_of_a_gripper_that_takes_widths_is_one_change(closures, start, changes):
    rig = load_rig(overrides={"gripper": {"model": "robotiq_2f85", "command": "width"}})
    openings_m = (1 - np.array(closures)) * rig.embodiment.finger_travel_m
    assert gripper_changes(openings_m, start, MotionConfig.of_rig(rig)) == pytest.approx(changes)


@pytest.mark.parametrize(("column", "value"), [(0, 1.7e308), (3, 1e200), (3, 3e38)])
@pytest.mark.parametrize("mode", ["pose", "pose_delta", "pose_step_delta"])
def test_a_diverged_pose_is_refused_before_it_wraps_or_overflows(mode, column, value):
    rig = rig_of(mode)
    actions = actions_in(rig)
    actions[1:, column] = value
    with pytest.raises(ChunkRefused, match="no part of a hand pose"):
        checked_chunk(actions, HOME, rig)
