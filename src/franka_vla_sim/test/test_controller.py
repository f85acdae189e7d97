from dataclasses import replace

import numpy as np
import pytest

from franka_vla_core.errors import GoalRejected
from franka_vla_core.motion.trajectory import Trajectory
from franka_vla_core.rig import load_rig
from franka_vla_sim.robot.controller import TrajectoryController

HOME = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
JOINT_1 = np.eye(7)[0]
CHAINS = {arm: load_rig(None, {"arm": {"model": arm}}).embodiment.chain for arm in ("panda", "fr3")}


def goal(*points, stamp_s=0.0):
    """Each point is (time from start, joint 1's angle), at rest."""
    times_s, angles = np.array(points).T
    rest = np.zeros((len(points), 7))
    offsets_ns = (times_s * 1e9).astype(np.int64)
    return Trajectory(
        round(stamp_s * 1e9), offsets_ns, HOME + angles[:, None] * JOINT_1, rest, rest
    )


def playing(trajectory, until_s, model="panda"):
    controller = TrajectoryController(HOME, CHAINS[model])
    controller.accept(trajectory)
    controller.advance(until_s)
    return controller


def test_it_joins_its_reference_to_the_first_point_with_a_quintic():
    controller = playing(goal((2, 1.0)), 0.5)
    position, velocity = controller.reference(0.5)
    assert position[0] == pytest.approx(10 / 4**3 - 15 / 4**4 + 6 / 4**5)
    assert velocity[0] == pytest.approx((30 / 4**2 - 60 / 4**3 + 30 / 4**4) / 2)
    assert controller.is_playing
    assert controller.reflex is None


@pytest.mark.parametrize(
    ("trajectory", "model", "reflex"),
    [
        (goal((0, 0.02), (2, 0.1)), "panda", "joint 1's velocity"),
        (goal((0.05, 0.02)), "panda", "joint 1's acceleration"),
        (goal((0.002, 2e-6)), "panda", None),
        (goal((1.5, 2.0)), "panda", "joint 1's velocity"),
        (goal((3.5, 3.0)), "panda", "joint 1's position"),
        (goal((1, np.nan)), "panda", "joint 1's position"),
        (goal((3.5, 2.743)), "panda", None),
        (goal((3.5, 2.743)), "fr3", "joint 1's velocity"),
    ],
)
def test_a_command_past_a_limit_trips_a_reflex(trajectory, model, reflex):
    found = playing(trajectory, 4, model).reflex
    assert found is None if reflex is None else reflex in found


def test_a_step_in_acceleration_trips_the_jerk_limit():
    kick = replace(
        goal((0, 0), (0.3, 0.05)), accelerations_rad_s2=np.array([14 * JOINT_1, 0 * JOINT_1])
    )
    limits = CHAINS["panda"].limits.model_copy(update={"jerk_rad_s3": (5e3,) * 7})
    controller = TrajectoryController(HOME, CHAINS["panda"].model_copy(update={"limits": limits}))
    controller.accept(kick)
    controller.advance(0.01)
    assert "jerk" in controller.reflex


@pytest.mark.parametrize(
    ("trajectory", "reason"),
    [
        (goal((2, 0), (2, 0.1)), "times do not rise"),
        (goal((0.5, 0)), "ends in the past"),
        (replace(goal((2, 0)), velocities_rad_s=np.full((1, 7), 1e-6)), "not at rest"),
        (Trajectory(0, np.zeros(0, np.int64), *np.zeros((3, 0, 7))), "no points"),
    ],
)
def test_a_rejected_goal_leaves_the_old_one_running(trajectory, reason):
    controller = playing(goal((2, 1.0)), 1)
    with pytest.raises(GoalRejected, match=reason):
        controller.accept(trajectory)
    assert controller.reference(2)[0][0] == pytest.approx(1.0)


def test_after_a_reflex_it_takes_no_goal_until_restarted():
    controller = playing(goal((0.05, 0.5)), 0.1)
    with pytest.raises(GoalRejected, match="not active"):
        controller.accept(goal((2, 0)))
    controller.restart(HOME)
    controller.accept(goal((2, 0.1)))
    assert controller.is_playing


@pytest.mark.parametrize(
    ("model", "angle", "speed", "reflex"),
    [
        ("panda", 0, 2.17, None),
        ("panda", 0, -2.18, "joint 1 passed its velocity limit"),
        ("panda", 2.8973, 0, "joint 1 passed its position limit"),
        ("fr3", 2.7, -1.0, None),
        ("fr3", 2.7, 1.0, "joint 1 passed its velocity limit"),
    ],
)
def test_the_measured_arm_trips_a_reflex_whatever_the_command(model, angle, speed, reflex):
    controller = TrajectoryController(HOME, CHAINS[model])
    controller.watch(HOME + angle * JOINT_1, speed * JOINT_1)
    assert controller.reflex == reflex
