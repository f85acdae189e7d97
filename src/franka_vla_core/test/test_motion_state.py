from dataclasses import replace

import numpy as np
import playback
import pytest

from franka_vla_core.errors import Fault
from franka_vla_core.motion.chunk import Chunk
from franka_vla_core.motion.config import MotionConfig
from franka_vla_core.motion.gripper import gripper_changes
from franka_vla_core.motion.path import JointPath
from franka_vla_core.motion.plan import Handover
from franka_vla_core.motion.splice import ChunkSlice, choose_slice, spliced
from franka_vla_core.motion.state import MotionState
from franka_vla_core.rig import load_rig

RIG = load_rig()
HOME = np.array(RIG.arm.home_rad)
CONFIG = MotionConfig.of_rig(load_rig())
OPEN, CLOSED = 0.04, 0.0


def ramp(rad_per_step, steps=50, start=HOME, joint=0):
    targets = np.tile(start, (steps, 1))
    targets[:, joint] += rad_per_step * np.arange(1, steps + 1)
    return targets


def at(now_s):
    return Handover(now_s, now_s + 0.1)


def started(targets, openings=OPEN, rig=RIG, **limits):
    motion = MotionState.of_rig(rig, HOME, False, 0.0)
    chunk = Chunk(targets, np.broadcast_to(openings, len(targets)))
    return motion.with_chunk(chunk, motion.mark(0), at(0), **limits)


def played(motion, until_s, from_s=0.0):
    for now_s in np.arange(from_s, until_s, 0.02):
        if motion.renewal_is_due(at(now_s)):
            motion = motion.renewed(at(now_s))
    return motion


def test_a_goal_from_rest_begins_an_overlap_ahead():
    goal = started(ramp(0.002)).goal
    assert goal.times_s[0] >= 0.1
    np.testing.assert_allclose(goal.positions_rad[0], HOME)


def test_a_slow_chunk_keeps_its_trained_duration():
    motion = played(started(ramp(0.001)), 3)
    assert 50 / 30 <= motion.goal.end_s - 0.1 <= 50 / 30 + 0.2


def test_a_fast_line_takes_the_time_of_a_trapezoid():
    motion = played(started(ramp(0.02)), 6)
    assert motion.goal.end_s - 0.1 == pytest.approx(1 / 0.2175 + 0.2175 / 1.5, rel=0.05)
    assert motion.goal.positions_rad[-1, 0] == pytest.approx(1.0, abs=0.01)


def test_a_chunk_is_skipped_by_progress_and_not_by_time():
    motion = played(started(ramp(0.02)), 2)
    seen, observed = motion.mark(2), motion.plan.reference_rad(2)
    motion = played(motion, 2.9, from_s=2)
    chunk = Chunk(ramp(0.02, start=observed), np.full(50, OPEN))
    # A second at the velocity limit covers 11 steps, where the trained rate would cover 30.
    assert 11 <= motion.with_chunk(chunk, seen, at(2.9)).skipped_steps <= 14


def test_a_pause_counts_as_progress():
    motion = played(started(ramp(0.0)), 1)
    assert motion.step_at(1.0) == pytest.approx(26, abs=1.5)


def test_a_steady_ramp_keeps_its_speed_through_splices():
    motion, speeds = started(ramp(0.005)), []
    for now_s in np.arange(0.5, 4, 0.5):
        motion = played(motion, now_s, from_s=now_s - 0.5)
        chunk = Chunk(ramp(0.005, start=motion.plan.reference_rad(now_s)), np.full(50, OPEN))
        motion = motion.with_chunk(chunk, motion.mark(now_s), at(now_s))
        speeds += list(motion.goal.sample(now_s + np.arange(0, 0.5, 0.01), 1)[:, 0])
    assert 0.12 < min(speeds) <= max(speeds) < 0.16


def test_horizon_and_last_step_cut_a_chunk():
    assert started(ramp(0.002), horizon=10).last_step == 10
    assert started(ramp(0.002), horizon=10, last_step=7).last_step == 7


def test_the_arm_waits_at_the_grasp_until_the_gripper_is_done():
    down_and_up = np.vstack(
        [ramp(0.02, 20, joint=1), ramp(0.02, 20, joint=1)[::-1] - 0.02 * np.eye(7)[1]]
    )
    motion = started(down_and_up, np.r_[np.full(19, OPEN), np.full(21, CLOSED)])
    assert played(motion, 1.5).due_change(1.5) is None
    motion = played(motion, 6)
    assert motion.due_change(6).close
    np.testing.assert_allclose(motion.plan.reference_rad(6), down_and_up[19], atol=0.004)
    motion = played(motion.after_change(), 10, from_s=6)
    np.testing.assert_allclose(motion.plan.reference_rad(10), HOME, atol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_grasp_is_met_within_the_tighter_tolerance(seed):
    targets = ramp(0.01) + np.random.default_rng(seed).normal(0, 0.003, (50, 7))
    motion = started(targets, np.r_[np.full(30, OPEN), np.full(20, CLOSED)])
    place = np.array([float(motion.changes[0].index)])
    assert np.abs(motion.plan.path.positions_rad(place) - targets[30]).max() <= 0.002


def test_braking_stays_on_the_path_and_within_limits():
    motion = played(started(ramp(0.02, joint=1) - 0.5 * ramp(0.02, start=0 * HOME)), 1)
    braked = motion.braked(at(1))
    assert braked.goal.end_s < 1.6 < motion.goal.end_s
    assert max(playback.shares(playback.handed_over(motion.goal, braked.goal, 1.05)).values()) <= 1
    moved = braked.goal.positions_rad[-1] - HOME
    assert moved[0] == pytest.approx(-0.5 * moved[1], abs=1e-3)


def test_a_path_into_the_table_is_refused():
    with pytest.raises(Fault, match="into the table"):
        started(ramp(0.035, joint=1))


def test_hysteresis_turns_flicker_into_one_change():
    assert list(gripper_changes(np.tile([0.0295, 0.0305], 20), False, CONFIG)) == [0]
    assert list(gripper_changes(np.array([0.04, 0.0, 0.0, 0.04]), False, CONFIG)) == [1, 3]
    assert list(gripper_changes(np.array([np.float32(0.03)], dtype=float), False, CONFIG)) == []


@pytest.mark.parametrize(
    ("behind", "changes", "made", "expected"),
    [
        (15, [], 0, ChunkSlice(15, 50, ())),
        (15, [30], 0, ChunkSlice(15, 50, (30,))),
        (15, [6], 0, ChunkSlice(6, 50, (6,))),
        (15, [6], 1, ChunkSlice(15, 50, ())),
        (15, [18, 40], 1, ChunkSlice(15, 50, (40,))),
        (15, [], 1, None),
        (50, [], 0, None),
    ],
)
def test_a_gripper_change_is_neither_skipped_nor_made_twice(behind, changes, made, expected):
    assert choose_slice(50, behind, changes, made, most_steps=50) == expected


def test_one_stray_step_does_not_move_the_gripper():
    assert list(gripper_changes(np.array([0.034, 0.0, 0.0, 0.04, 0.0]), True, CONFIG)) == []
    assert list(gripper_changes(np.array([0.04, 0.029, 0.04]), False, CONFIG)) == []


@pytest.mark.parametrize("first_two", [(0, 0.3), (0, 0.05), (0.3, 0), (-0.2, 0.1)])
def test_the_blend_stays_among_the_targets(first_two):
    targets = ramp(0.0)
    targets[0, 0], targets[1:, 0] = first_two
    path = started(targets).plan.path
    reached = path.positions_rad(np.arange(1.0, path.end, 0.25))[:, 0]
    assert min(0, *first_two) - 0.01 <= reached.min()
    assert reached.max() <= max(0, *first_two) + 0.01


@pytest.mark.parametrize("now_s", [1.0, 1.001, 1.019])
def test_a_goal_in_motion_begins_in_the_past_of_a_clock_that_is_20_ms_behind(now_s):
    running = played(started(ramp(0.02)), 0.9)
    goal = running.renewed(at(now_s)).goal
    assert goal.times_s[0] <= now_s - 0.02
    command = playback.handed_over(running.goal, goal, now_s - 0.02)
    assert max(playback.shares(command).values()) <= 1


@pytest.mark.parametrize("lead_steps", [1, 2, 3])
def test_an_arm_ahead_of_a_new_chunk_does_not_carry_its_lead_past_the_goal(lead_steps):
    """The chunk goes down and then sideways. Joint by joint, the blend once stayed in range."""
    kinematics = RIG.embodiment.kinematics
    hand = kinematics.tcp_pose(HOME)
    way_m = [(0, 0, 0.02 * (lead_steps - step)) for step in range(lead_steps + 2)]
    way_m += [(-0.03 * step, 0, -0.02) for step in range(1, 6)]
    poses = np.tile(hand, (len(way_m), 1, 1))
    poses[:, :3, 3] += way_m
    targets = kinematics.approach(poses, HOME)[0]
    chunk = Chunk(targets, np.full(len(targets), OPEN))
    at_home = JointPath.at(HOME)
    exact = replace(CONFIG, path_tolerance_rad=CONFIG.grasp_tolerance_rad)
    path = spliced(at_home, at_home.last_index, chunk, ChunkSlice(1, len(targets), ()), exact)
    reached = kinematics.tcp_pose(path.positions_rad(np.arange(1.0, path.end, 0.25)))
    assert reached[:, 2, 3].min() > hand[2, 3] - 0.02 - 0.002
