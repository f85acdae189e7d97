"""How single targets become motion, judged on the controller's reference."""

from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
from scripted_runs import HOME, small_rig

from franka_vla_bringup.simulated_run import simulated_robot
from franka_vla_client.control.jogging import Jogger
from franka_vla_client.control.streaming import TargetStream
from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.errors import Fault
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import load_rig
from franka_vla_sim.scenes import SceneSpec, build_scene

PANDA = load_rig().embodiment
SLOWEST = 1
"""Joint 2 has the least acceleration."""


@contextmanager
def streaming(speed_rad_s, duration_s=2.0, rate_hz=30):
    """Yield the robot, the stream, and the speed and the lead at each step of a steady ramp."""
    rig = small_rig(policy={"step_rate_hz": rate_hz})
    with simulated_robot(build_scene(SceneSpec(task=None, seed=0), rig), rig) as robot:
        stream, seen = TargetStream(robot, rig), []
        for step in range(1, round(duration_s * rate_hz) + 1):
            if stream.is_ready:
                stream.send(stream.target_rad + np.eye(7)[SLOWEST] * speed_rad_s / rate_hz, 0.04)
            stream.wait_until(step / rate_hz)
            position, velocity = robot.controller.reference(robot.now_s())
            seen.append((velocity[SLOWEST], (stream.target_rad - position)[SLOWEST]))
        yield robot, stream, *np.transpose(seen)


def coast(robot):
    """Return the time and the way until rest, while nothing more is sent."""
    start_s, start_rad = robot.now_s(), robot.held_position_rad()
    while robot.controller.is_playing:
        robot.wait_until(robot.now_s() + 1 / 60)
    return robot.now_s() - start_s, (robot.held_position_rad() - start_rad)[SLOWEST]


@pytest.mark.parametrize(("speed_rad_s", "rate_hz"), [(0.01, 30), (0.1, 30), (0.18, 30), (0.1, 10)])
def test_steps_flow_into_each_other_a_bounded_time_behind(speed_rad_s, rate_hz):
    with streaming(speed_rad_s, rate_hz=rate_hz) as (_, _, speeds, leads_rad):
        np.testing.assert_allclose(speeds[-rate_hz // 2 :], speed_rad_s, rtol=0.15)
        assert leads_rad.max() / speed_rad_s < 0.55


def test_targets_that_are_too_fast_never_run_away():
    with streaming(1.5) as (_, _, speeds, leads_rad):
        assert 0.21 < speeds[-20:].min() <= speeds.max() <= 0.2175
        assert leads_rad.max() < 0.18


def test_when_the_sender_falls_silent_the_arm_stops_at_its_last_target():
    with streaming(0.18) as (robot, stream, _, _):
        assert coast(robot)[0] < 0.8
        np.testing.assert_allclose(robot.held_position_rad(), stream.target_rad, atol=2e-3)


def test_a_stop_gives_up_the_lead_and_never_resumes():
    with streaming(0.18) as (robot, stream, _, leads_rad):
        stream.stop()
        duration_s, way_rad = coast(robot)
        assert duration_s < 0.6
        assert way_rad < 0.7 * leads_rad[-1]
        rest_rad = robot.held_position_rad()
        stream.wait_until(robot.now_s() + 1)
        assert (robot.held_position_rad() == rest_rad).all()


def test_the_gripper_acts_at_its_target_with_the_arm_at_rest():
    with streaming(0.18, duration_s=0.5) as (robot, stream, _, _):
        stream.send(stream.target_rad, 0.0)
        stream.stop()
        while not stream.is_ready:
            stream.wait_until(robot.now_s() + 0.02)
            if robot.state().gripper_closed:
                assert np.abs(robot.held_position_rad() - stream.target_rad).max() < 2.5e-3
        assert robot.state().fingers_m.max() < 1e-3


def jogged(direction, rig, start_rad=HOME):
    """Return the joints at each step of pushing one way until nothing moves."""
    jogger, path = Jogger(rig), [start_rad]
    for _ in range(1500):
        joints_rad = jogger.moved(path[-1], np.array(direction) * jogger.longest_move)
        if (joints_rad == path[-1]).all():
            return np.array(path)
        path.append(joints_rad)
    raise AssertionError("the hand never stopped")


@pytest.mark.parametrize("model", ["panda", "fr3"])
@pytest.mark.parametrize("direction", [*np.eye(6), *-np.eye(6)], ids=str)
def test_pushing_on_ends_in_a_calm_stop_clear_of_everything(direction, model):
    rig = small_rig(arm={"model": model}, policy={"step_rate_hz": 10})
    path = jogged(direction, rig)
    turns = np.diff(path, axis=0)
    assert len(turns) > 20
    assert (np.sum(turns[1:] * turns[:-1], axis=1) > 0).all(), "the arm shook"
    assert (np.abs(turns) <= rig.limits.velocity_rad_s / 10).all()
    assert CollisionModel(rig).clearances_m(path).min() > 0.003
    assert np.minimum(path - rig.limits.lower_rad, rig.limits.upper_rad - path).min() > 0.04
    assert (
        np.linalg.svd(PANDA.kinematics.tcp_pose_and_jacobian(path)[1], compute_uv=False).min()
        > 0.05
    )
    shifted_m, turned_rad = pose_distance(*PANDA.kinematics.tcp_pose(path[[0, -1]]))
    assert turned_rad < 0.02 if direction[:3].any() else shifted_m < 0.01
    assert (Jogger(rig).moved(path[-1], -direction * 1e-3) != path[-1]).any(), "it is stuck"


def test_the_hand_slides_along_a_wall():
    rig = small_rig(workspace={"min_m": [0, -0.7, 0.45], "max_m": [0.9, 0.2, 1]})
    np.testing.assert_allclose(
        PANDA.kinematics.tcp_pose(jogged([0, 1, -1, 0, 0, 0], rig)[-1])[:3, 3],
        [0.307, 0.195, 0.455],
        atol=2e-3,
    )


def test_a_hand_outside_the_workspace_can_come_back_but_goes_no_further():
    rig = small_rig(workspace={"max_m": [0.9, 0.7, 0.4]})
    assert len(jogged([0, 0, 1, 0, 0, 0], rig)) == 1
    assert PANDA.kinematics.tcp_pose(jogged([0, 0, -1, 0, 0, 0], rig)[-1])[2, 3] < 0.02


@pytest.mark.parametrize(("far_rad", "is_refused"), [(0.4, True), (0.01, False)])
def test_after_a_stall_the_arm_does_not_set_off_again(far_rad, is_refused):
    with streaming(0.0, duration_s=0.1) as (robot, stream, _, _):
        stream.send(stream.target_rad + np.eye(7)[SLOWEST] * far_rad, 0.04)
        robot.wait_until(robot.now_s() + 5)
        rest_rad = robot.held_position_rad()
        with pytest.raises(Fault, match="stalled") if is_refused else nullcontext():
            stream.wait_until(robot.now_s() + 3)
        np.testing.assert_allclose(robot.held_position_rad(), rest_rad, atol=1e-9)
