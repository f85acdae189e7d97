"""Everything that a run would check, without moving the arm or the gripper."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np

from franka_vla_client import safeguards
from franka_vla_client.control import watchdog
from franka_vla_client.control.observing import NO_CONTRACT, agreed_contract, fresh_frames
from franka_vla_client.control.policy_call import PolicyCall, SimulatedTime
from franka_vla_client.run import default_exec_horizon
from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.errors import Fault, FrankaVlaError
from franka_vla_core.motion.chunk import actions_of, checked_chunk
from franka_vla_core.motion.plan import Handover
from franka_vla_core.motion.state import MotionState
from franka_vla_core.observation import pack_observation
from franka_vla_core.rig import Rig
from franka_vla_core.rig.schema import Waiver
from franka_vla_core.robot import Robot
from franka_vla_core.transport.remote_policy import RemotePolicy

_TRIAL_GOALS = 10
_TRIAL_CALLS = 3


@dataclass(frozen=True)
class Finding:
    """One line of `franka-vla check`."""

    subject: str
    passed: bool | None
    """None if it could not be checked."""
    text: str


def attempt(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except FrankaVlaError as error:
        return Finding(subject, False, str(error))


def check_rig(rig: Rig) -> Finding:
    violation = CollisionModel(rig).first_violation(np.array([rig.home_rad]))
    if violation:
        remedy = "Correct arm.home_rad or the workspace section."
        return Finding("rig", False, f"The home pose would {violation}. {remedy}")
    poses = f"cameras placed by {rig.extrinsics}" if rig.extrinsics else "cameras not calibrated"
    if rig.extrinsics and (missing := safeguards.uncalibrated_cameras(rig)):
        poses += f", which lacks {', '.join(missing)}"
    limits = f"{rig.arm.model} at {rig.motion.limit_scale:.0%} of its limits"
    return Finding("rig", True, f"{limits}, {rig.policy.step_rate_hz} Hz steps, {poses}")


def check_safeguards(rig: Rig, is_real: bool) -> Iterator[Finding]:
    """Say what a start over ROS would be refused for, and what the rig does without."""
    limit = f"trips at {rig.guards.max_external_force_n:g} N"
    yield _safeguard("force_guard", safeguards.missing_force_guard(rig), limit, rig)
    if rig.arm.description.driver != "franka":
        told = f"{rig.ros.robot_state} tells of stops"
        yield _safeguard("stop_guard", safeguards.missing_stop_guard(rig), told, rig)
    if is_real:
        done = "every camera that the policy sees is calibrated"
        yield _safeguard("calibration", safeguards.missing_calibration(rig), done, rig)


def check_gripper_limits(lack: str | None, rig: Rig) -> Finding:
    taken = f"its driver takes {rig.gripper.speed_m_s:g} m/s and {rig.gripper.force_n:g} N"
    return _safeguard("gripper_limits", lack, taken, rig)


def _safeguard(waiver: Waiver, lack: str | None, present: str, rig: Rig) -> Finding:
    subject = waiver.replace("_", " ")
    if lack and waiver in rig.guards.waive:
        return Finding(subject, None, "the rig's guards.waive does without it")
    return Finding(subject, not lack, safeguards.refusal(waiver, lack, rig) if lack else present)


def check_robot(robot: Robot, rig: Rig, measures_force: bool = True) -> Iterator[Finding]:
    arm = attempt("arm", lambda: _arm(robot, rig, measures_force))
    yield arm
    yield attempt("cameras", lambda: _cameras(robot, rig))
    if arm.passed:
        yield attempt("goal delay", lambda: _goal_delay(robot, rig))
    else:
        yield Finding("goal delay", None, "needs the arm")


def check_server(
    robot: Robot | None, rig: Rig, server: str, api_key: str | None, prompt: str, is_real: bool
) -> Iterator[Finding]:
    """Stop at the first failure, since each step needs the one before."""
    subject = "server"
    try:
        with RemotePolicy(server, api_key) as policy:
            yield Finding(subject, True, f"{server} serves {policy.announcement.label}")
            subject = "contract"
            contract = agreed_contract(policy.announcement, rig)
            if policy.announcement.contract:
                yield Finding(subject, True, "matches the rig")
            elif is_real:
                yield _safeguard(
                    "contract", safeguards.missing_contract(policy.announcement), "", rig
                )
            else:
                yield Finding(subject, None, NO_CONTRACT)
            if robot is None:
                yield Finding("policy latency", None, "needs the robot's observations")
                return
            trial = _Trial(robot, rig, policy, contract, prompt)
            subject = "policy latency"
            yield Finding(subject, True, trial.latency())
            subject = "trial chunk"
            yield Finding(subject, True, trial.chunk())
    except FrankaVlaError as error:
        yield Finding(subject, False, str(error))


def _arm(robot: Robot, rig: Rig, measures_force: bool) -> str:
    robot.check_health()
    state = robot.state()
    watchdog.require_sound(state, robot.held_position_rad(), robot.now_s(), rig)
    if not watchdog.is_still(state):
        raise Fault("The arm is moving. Stop whatever commands it, then check again.")
    from_home_rad = np.abs(state.joints_rad - rig.home_rad).max()
    force = f"{state.external_force_n:.0f} N on it" if measures_force else "force not measured"
    return f"at rest, {from_home_rad:.2f} rad from home, {force}"


def _cameras(robot: Robot, rig: Rig) -> str:
    frames = fresh_frames(robot, rig, Contract.of_rig(rig))
    sizes = (
        f"{name} {each.intrinsics.width}×{each.intrinsics.height}" for name, each in frames.items()
    )
    return f"fresh: {', '.join(sizes)}"


def _goal_delay(robot: Robot, rig: Rig) -> str:
    """Time goals that only hold the controller's present reference."""
    overlap_s, delays_s = rig.motion.overlap_s, []
    plan = MotionState.of_rig(rig, robot.held_position_rad(), False, robot.now_s()).plan
    for _ in range(_TRIAL_GOALS):
        sent_s = robot.now_s()
        goal = plan.goal(Handover(sent_s, sent_s + overlap_s))
        delays_s.append(robot.follow(goal) - sent_s)
        robot.wait_until(goal.end_s)
    text = f"at most {max(delays_s) * 1e3:.0f} ms, against an overlap of {overlap_s * 1e3:.0f} ms"
    if max(delays_s) > overlap_s:
        raise Fault(f"Goals took {text}. Check the network, or raise motion.overlap_s.")
    return text


class _Trial:
    """Asks the policy about the present scene, and plans its answer without sending it."""

    def __init__(
        self, robot: Robot, rig: Rig, policy: RemotePolicy, contract: Contract, prompt: str
    ) -> None:
        self._robot, self._rig, self._policy = robot, rig, policy
        self._state = robot.state()
        frames = fresh_frames(robot, rig, contract)
        self._request = pack_observation(
            contract, self._state.joints_rad, self._state.fingers_m, frames, prompt
        )

    def latency(self) -> str:
        guards = self._rig.guards
        first_s = self._call(guards.first_reply_timeout_s)
        usual_s = median(self._call(guards.reply_timeout_s) for _ in range(_TRIAL_CALLS))
        return f"{usual_s * 1e3:.0f} ms a call ({first_s * 1e3:.0f} ms for the first)"

    def chunk(self) -> str:
        rig, state = self._rig, self._state
        chunk = checked_chunk(actions_of(self._reply, rig.vectors), state.joints_rad, rig)
        resting = MotionState.of_rig(rig, state.joints_rad, state.gripper_closed, 0.0)
        horizon = default_exec_horizon(self._policy.announcement, rig)
        seen, handover = resting.mark(0.0), Handover(0.0, 0.0)
        motion = resting.with_chunk(chunk, seen, handover, horizon) or resting
        return (
            f"{motion.last_step} steps pass the guards, with {len(motion.changes)} gripper changes "
            f"and {chunk.clamped} targets clamped; they last "
            f"{motion.last_step * rig.policy.step_s:.1f} s at the policy's rate, and about "
            f"{motion.plan.path_ends_s:.1f} s within the arm's limits"
        )

    def _call(self, timeout_s: float) -> float:
        started_s = time.monotonic()
        call = PolicyCall(self._policy, self._request, started_s, timeout_s)
        call.charge(SimulatedTime(latency_s=0.0), threading.Event())
        ended_s = time.monotonic()
        self._reply = call.reply(ended_s) or {}
        return ended_s - started_s
