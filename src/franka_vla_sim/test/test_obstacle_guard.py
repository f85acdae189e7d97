from contextlib import nullcontext

import numpy as np
import pytest
from random_obstacles import ROBOTS, Judge, Tally, play_cell, random_cell

from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.motion.chunk import Chunk
from franka_vla_core.motion.plan import Handover
from franka_vla_core.motion.state import MotionState, PathBlocked
from franka_vla_core.rig import load_rig


@pytest.mark.parametrize("seed", range(len(ROBOTS)))
def test_no_accepted_path_touches_an_obstacle(seed):
    tally = Tally()
    play_cell(seed, tally)
    assert min(tally.accepted, tally.refused_for_an_obstacle) >= 3
    assert tally.least_gap_m > 0.015


def test_the_judge_sees_a_touch():
    random = np.random.default_rng(0)
    rig = random_cell(random, *ROBOTS[0])
    assert Judge(rig).least_gap_m(random.uniform(*rig.target_range_rad, (30, 7))) < 0


@pytest.mark.parametrize(("gap_m", "may_leave"), [(0.01, True), (-0.01, False)])
def test_an_arm_leaves_the_margin_but_not_an_obstacle_within_its_spheres(gap_m, may_leave):
    def with_wall(x_m):
        wall = {"name": "wall", "size_m": [0.02, 1, 1], "translation": [x_m, 0, 0.6]}
        return load_rig(None, {"workspace": {"obstacles": [wall]}})

    start = np.array(load_rig().arm.home_rad)
    clear_m = CollisionModel(with_wall(0.45)).nearest(start[None])[0] + 0.02
    rig = with_wall(0.45 - clear_m + gap_m)
    away = start + np.linspace(0.01, 0.2, 20)[:, None] * (0, -1, 0, -1, 0, 0, 0)
    chunk, resting = Chunk(away, np.full(20, 0.04)), MotionState.of_rig(rig, start, False, 0.0)
    with nullcontext() if may_leave else pytest.raises(PathBlocked, match="Guide it away"):
        assert resting.with_chunk(chunk, resting.mark(0.0), Handover(0.0, 0.1))


def test_a_higher_limit_scale_keeps_farther_from_an_obstacle():
    wall = {"name": "wall", "size_m": [0.02, 1, 1], "translation": [0.5, 0, 0.6]}

    def violation(limit_scale):
        sections = {"workspace": {"obstacles": [wall]}, "motion": {"limit_scale": limit_scale}}
        rig = load_rig(None, sections)
        return CollisionModel(rig).first_violation(np.array([rig.home_rad]))

    assert violation(0.1) is None
    assert "within 12 cm of the obstacle 'wall'" in violation(0.5)
