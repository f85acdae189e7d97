"""The measured arm, and not only its command, stays within the limits at every limit scale."""

import numpy as np
import pytest
from fast_sweeps import OUTSTRETCHED, end_sweeps, random_sweep, sweeping_rig, swept, to_the_end

from franka_vla_core.embodiment.description import Overshoot


@pytest.mark.parametrize("limit_scale", [0.3, 1.0])
@pytest.mark.parametrize("model", ["panda", "fr3"])
def test_the_outstretched_arm_stops_short_of_the_end_of_joint_1(tmp_path, model, limit_scale):
    rig = sweeping_rig(model, limit_scale)
    run, speed_share, gap_rad = swept(tmp_path, rig, to_the_end(rig, 0, 1, OUTSTRETCHED[model]))
    assert run.summary.result.outcome == "completed"
    assert min(limit_scale, 0.5) < speed_share < 0.9
    assert 0.02 < gap_rad < 0.15
    assert run.summary.result.clamped_targets >= 1


@pytest.mark.parametrize("model", ["panda", "fr3", "ur5e", "xarm7"])
def test_every_joint_at_full_scale_keeps_its_limits(tmp_path, model):
    rig = sweeping_rig(model, 1.0)
    sweeps = [*end_sweeps(rig), random_sweep(rig, np.random.default_rng(0))][1::2]
    assert len(sweeps) >= 4
    for number, sweep in enumerate(sweeps):
        run, speed_share, gap_rad = swept(tmp_path / str(number), rig, sweep)
        assert (run.fault, speed_share < 1, gap_rad > 0) == (None, True, True)


@pytest.mark.parametrize(
    ("without", "limit_scale", "reflex"),
    [
        ("position_rad", 0.3, "joint 1 passed its position limit"),
        ("speed_rad_s", 1.0, "joint 1 passed its velocity limit"),
    ],
)
def test_without_that_room_the_simulated_arm_trips(tmp_path, without, limit_scale, reflex):
    rig = sweeping_rig("panda", limit_scale)
    model = rig.arm.description
    none = Overshoot(**dict(model.baked.overshoot) | {without: (0.0,) * 7})
    model = model.model_copy(update={"baked": model.baked.model_copy(update={"overshoot": none})})
    rig = rig.model_copy(update={"arm": rig.arm.model_copy(update={"own_model": model})})
    run, _, _ = swept(tmp_path, rig, to_the_end(rig, 0, 1, OUTSTRETCHED["panda"]))
    assert run.summary.result.outcome == "fault"
    assert reflex in run.fault


@pytest.mark.parametrize("limit_scale", [0.1, 0.5])
def test_the_hand_swings_less_far_than_obstacles_are_kept(tmp_path, limit_scale):
    rig = sweeping_rig("panda", limit_scale)
    start = np.array(OUTSTRETCHED["panda"], dtype=float)
    end = start + 0.3 * np.eye(7)[0]
    run, _, _ = swept(tmp_path, rig, [start, end, start, end])
    joints = np.array([state.position[:-2] for _, state in run.messages("/vla/state")])
    hand = rig.embodiment.kinematics.tcp_pose
    swing_m = hand(joints)[:, 1, 3].max() - hand(end)[1, 3]
    assert 0.2 * rig.obstacle_gap_m < swing_m < rig.obstacle_gap_m
