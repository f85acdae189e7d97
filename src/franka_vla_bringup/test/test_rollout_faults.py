"""Each fault brakes within limits or sends nothing, keeps the grasp, and names its cause."""

from dataclasses import replace

import numpy as np
import pytest
from scripted_runs import HOME, Sweep, play, read_topic, worst_share

from franka_vla_core.errors import Fault, GoalRejected, GoalWithheld

FAULT_S = 2.5


def once(action):
    done = []

    def meddle(robot, stop):
        if robot.now_s() >= FAULT_S and not done:
            done.append(True)
            action(robot, stop)

    return meddle


def altering_state(**changes):
    def action(robot, _):
        real = robot.state
        robot.state = lambda: replace(real(), **{k: f(real()) for k, f in changes.items()})

    return action


def stale_camera(robot, _):
    real = robot.snapshots
    robot.snapshots = lambda: real() | {"wrist": replace(real()["wrist"], age_s=1.0)}


def reject_one_goal(robot, _):
    def reject(_):
        del robot.follow
        raise GoalRejected("The controller rejected a goal.")

    robot.follow = reject


def holding_and_moving(tmp_path, action, policy=None):
    return play(tmp_path, policy or Sweep(0.01, opening_m=0), meddle=once(action), steps=400)


def assert_complete(run, cause):
    assert run.summary.result.outcome == "fault"
    assert cause in run.fault
    assert run.robot.state().gripper_closed
    assert {path.name for path in run.folder.iterdir()} == {
        "run.mcap",
        "summary.json",
        "report.html",
    }


def assert_braked_at_once(run):
    """The last goal ends well before a goal that was left to run out would have."""
    (_, goal), fault_s = run.messages("/vla/goal")[-1], run.ticks[-1].state.time_s
    last, stamp = goal.points[-1].time_from_start, goal.header.stamp
    end_ns = (stamp.sec + last.sec) * 10**9 + stamp.nanosec + last.nanosec
    assert (end_ns - run.robot.epoch_ns) / 1e9 - fault_s < 0.6
    assert run.ticks[-1].state.velocities_rad_s[0] > 0.1
    assert worst_share(run.folder) <= 1
    assert run.robot.controller.reflex is None


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda _, stop: stop.set(), "Stopped on request"),
        (stale_camera, "Camera wrist is stale"),
        (reject_one_goal, "rejected"),
        (altering_state(external_force_n=lambda _: 55.0), "external force of 55 N"),
        (altering_state(joints_rad=lambda s: s.joints_rad + 0.1 * np.eye(7)[3]), "joint 4"),
    ],
)
def test_a_fault_of_the_robot_brakes_the_arm(tmp_path, action, cause):
    run = holding_and_moving(tmp_path, action)
    assert_complete(run, cause)
    assert_braked_at_once(run)
    assert run.summary.result.at_rest


@pytest.mark.parametrize(
    ("reply", "cause"),
    [({"actions": np.full((50, 14), np.nan)}, "NaN"), (Fault("The server died."), "server died")],
)
def test_a_fault_of_the_policy_brakes_the_arm(tmp_path, reply, cause):
    class FailsLater(Sweep):
        def infer(self, request):
            if not self.requests:
                return super().infer(request)
            if isinstance(reply, Exception):
                raise reply
            return reply

    run = play(tmp_path, FailsLater(0.01, opening_m=0))
    assert_complete(run, cause)
    assert_braked_at_once(run)


def test_a_frozen_joint_state_brakes_and_cannot_confirm_rest(tmp_path):
    run = holding_and_moving(tmp_path, altering_state(time_s=lambda _: FAULT_S))
    assert_complete(run, "joint state is stale")
    assert_braked_at_once(run)
    assert "press the stop button" in run.fault
    assert not run.summary.result.at_rest


def test_a_late_acceptance_is_a_fault(tmp_path):
    run = holding_and_moving(tmp_path, lambda robot, _: setattr(robot, "goal_delay_s", 0.12))
    assert_complete(run, "later than the overlap")


def test_nothing_is_sent_after_a_reflex(tmp_path):
    run = holding_and_moving(tmp_path, lambda robot, _: robot.controller.trip("a collision"))
    assert_complete(run, "reflex: a collision")
    assert run.messages("/vla/goal")[-1][0] - run.robot.epoch_ns <= (FAULT_S + 0.02) * 1e9
    assert run.summary.rejected_goals == 0
    assert run.robot.controller.reflex


def test_a_gripper_that_never_finishes_holds_the_arm_back(tmp_path):
    def stuck(robot, _):
        robot.state = lambda: replace(type(robot).state(robot), gripper_busy=True)

    run = play(tmp_path, Sweep(0.01, opening_m=0), meddle=stuck)
    assert_complete(run, "gripper did not finish")
    assert run.ticks[-1].state.joints_rad[0] < 0.03


def test_a_bug_in_the_client_still_brakes_and_completes_the_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        holding_and_moving(tmp_path, lambda *_: 1 / 0)
    _, last_state = read_topic(tmp_path / "run", "/vla/state")[-1]
    assert np.abs(last_state.velocity).max() < 0.02
    assert "ZeroDivisionError" in (tmp_path / "run" / "summary.json").read_text()


def test_a_client_that_stalled_does_not_start_the_arm_again(tmp_path):
    run = holding_and_moving(tmp_path, lambda robot, _: robot.wait_until(robot.now_s() + 3))
    assert_complete(run, "stalled for 3.0 s")
    assert run.messages("/vla/goal")[-1][0] - run.robot.epoch_ns <= (FAULT_S + 0.02) * 1e9


def test_nothing_is_sent_to_an_arm_that_another_program_has_moved(tmp_path):
    def nudge(robot, _):
        robot.controller.restart(HOME + 0.01)

    run = play(tmp_path, Sweep(), meddle=nudge)
    assert "Something else moved joint" in run.fault
    assert run.messages("/vla/goal") == []


def test_an_interrupted_goal_is_waited_out_and_never_contradicted(tmp_path):
    def interrupt_after_delivery(robot, _):
        def follow(goal):
            type(robot).follow(robot, goal)
            raise RuntimeError("interrupted")

        robot.follow = follow

    with pytest.raises(RuntimeError, match="interrupted"):
        play(tmp_path, Sweep(0.01), meddle=interrupt_after_delivery)
    assert len(read_topic(tmp_path / "run", "/vla/goal")) == 1
    _, last_state = read_topic(tmp_path / "run", "/vla/state")[-1]
    assert last_state.position[0] > 0.1
    assert np.abs(last_state.velocity).max() < 0.02


def test_a_goal_that_was_withheld_is_not_in_the_log(tmp_path):
    withheld_s = []

    def withhold_goals(robot, _):
        def withhold(_):
            withheld_s.append(robot.now_s())
            raise GoalWithheld("The clock is in doubt.")

        robot.follow = withhold

    run = holding_and_moving(tmp_path, withhold_goals)
    assert_complete(run, "in doubt")
    assert run.summary.result.at_rest
    [refused_s] = withheld_s
    assert (run.messages("/vla/goal")[-1][0] - run.robot.epoch_ns) / 1e9 < refused_s - 0.01
