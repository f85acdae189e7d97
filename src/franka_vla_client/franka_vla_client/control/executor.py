"""The one path by which motion reaches a robot: policies and homing both go through it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from franka_vla_client.control import watchdog
from franka_vla_client.control.control_log import ControlLog
from franka_vla_client.control.garbage import collection_paused
from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.errors import ControlLost, Fault, GoalRejected, GoalWithheld
from franka_vla_core.motion.config import MotionConfig
from franka_vla_core.motion.plan import Handover
from franka_vla_core.motion.state import MotionState
from franka_vla_core.rig import Rig
from franka_vla_core.robot import Robot

TICK_S = 0.02
PLANNING_S = 0.03
"""The time allowed for planning a goal, before its overlap begins."""
_PLANNING_TRIES = 3
_SETTLING_S = 1.5
_MAX_STALL_S = 2.0

UNCONFIRMED_REST = "Rest could not be confirmed: press the stop button."


@contextmanager
def halting_on_error(halt: Callable[[BaseException], bool], preface: str = "") -> Iterator[None]:
    """Call `halt` for whatever is raised inside, and raise that again with the state of rest."""
    try:
        yield
    except Fault as fault:
        rest = "The arm is at rest." if halt(fault) else UNCONFIRMED_REST
        raise type(fault)(f"{preface}{fault} {rest}", kind=fault.kind) from fault
    except BaseException as error:
        if not halt(error):
            error.add_note(UNCONFIRMED_REST)
        raise


class MotionExecutor:
    """The loop that moves a robot: it renews goals, works the gripper, watches, and brakes."""

    def __init__(
        self,
        robot: Robot,
        rig: Rig,
        stop: threading.Event,
        log: ControlLog | None = None,
        config: MotionConfig | None = None,
    ) -> None:
        """The rig gives the guards and the workspace, and by default the motion's `config`."""
        self._robot, self._rig, self._stop, self._log = robot, rig, stop, log
        self.state = robot.state()
        self.motion = MotionState.at_rest(
            config or MotionConfig.of_rig(rig),
            CollisionModel(rig),
            robot.held_position_rad(),
            self.state.gripper_closed,
            robot.now_s(),
        )
        self._grip_sent_s: float | None = None
        self._in_control = True
        self._may_move_until_s = self._ticked_s = robot.now_s()

    @property
    def is_finished(self) -> bool:
        """The arm rests at the end of its path, and the gripper has nothing left to do."""
        plan = self.motion.plan
        at_end = plan.timing.s[-1] >= plan.path.end
        return at_end and self._robot.now_s() >= self.motion.goal.end_s and not self.motion.changes

    def handover(self, planning_s: float = PLANNING_S) -> Handover:
        now_s = self._robot.now_s()
        return Handover(now_s, now_s + planning_s + self.motion.config.overlap_s)

    def tick(self) -> None:
        """Look at the robot once, and do what is due. Raises `Fault`; then call `halt`."""
        self._ticked_s = self._robot.now_s()
        self._observe()
        watchdog.require_no_stop(self._stop)
        self._robot.check_health()
        watchdog.require_sole_command(self._robot, self.motion.goal)
        reference_rad = self.motion.plan.reference_rad(self.state.time_s)
        watchdog.require_sound(self.state, reference_rad, self._robot.now_s(), self._rig)
        self._work_gripper()
        if self.motion.renewal_is_due(self.handover()):
            self.steer(self.motion.renewed)

    def wait(self) -> None:
        """Wait for the next tick."""
        self._robot.wait_until(self._robot.now_s() + TICK_S)
        self.require_no_stall()

    def require_no_stall(self) -> None:
        """A client that was held up since its last tick must not start the arm again."""
        stalled_s = self._robot.now_s() - self._ticked_s
        if stalled_s > _MAX_STALL_S:
            raise Fault(
                f"The client stalled for {stalled_s:.1f} s, so the rest of its plan is outdated. "
                "Do not suspend it, and check this computer's load and memory."
            )

    @collection_paused()
    def steer(self, replan: Callable[[Handover], MotionState | None]) -> bool:
        """Send the goal of the state that `replan` returns, if any, and adopt that state."""
        planning_s = PLANNING_S
        for _ in range(_PLANNING_TRIES):
            handover = self.handover(planning_s)
            motion = replan(handover)
            if motion is None:
                return False
            sent_s = self._robot.now_s()
            if sent_s - handover.now_s <= planning_s:
                self._send(motion, sent_s)
                return True
            planning_s = 2 * (sent_s - handover.now_s)
        raise Fault(
            f"Planning a goal took {planning_s / 2 * 1e3:.0f} ms, too long to splice it safely. "
            "Close other programs on this computer."
        )

    def halt(self, cause: BaseException | None = None) -> bool:
        """Brake along the path, leave the gripper alone, and tell whether rest was confirmed."""
        self._in_control &= not isinstance(cause, ControlLost)
        try:
            self._robot.check_health()
        except Fault as fault:
            self._in_control &= not isinstance(fault, ControlLost)
        if self._in_control:
            # If braking fails too, the running goal ends at rest by itself.
            with suppress(Fault):
                self.steer(self.motion.braked)
        return self._confirm_rest()

    def _observe(self) -> None:
        previous, self.state = self.state, self._robot.state()
        if self._log and self.state.time_s != previous.time_s:
            self._log.state(self.state)
            if self._in_control:
                time_s = self.state.time_s
                self._log.reference(time_s, self.motion.plan.reference_rad(time_s))

    def _send(self, motion: MotionState, sent_s: float) -> None:
        try:
            accepted_s = self._robot.follow(motion.goal)
        except GoalRejected:
            if self._log:
                self._log.rejected_goal(sent_s, motion.goal)
            raise
        except GoalWithheld:
            self._in_control = False
            raise
        except BaseException:
            # Either goal may be running now, so there is none to brake from.
            self._in_control = False
            self._may_move_until_s = max(self._may_move_until_s, motion.goal.end_s)
            if self._log:
                self._log.goal(sent_s, motion.goal)
            raise
        self.motion, self._may_move_until_s = motion, motion.goal.end_s
        if self._log:
            self._log.goal(sent_s, motion.goal)
        overlap_s = self.motion.config.overlap_s
        if accepted_s - sent_s > overlap_s + 1e-9:
            raise Fault(
                f"A goal was accepted {(accepted_s - sent_s) * 1e3:.0f} ms after it was sent, "
                f"later than the overlap of {overlap_s * 1e3:.0f} ms. Check the network and the "
                "robot's computer, or raise motion.overlap_s in the rig."
            )

    def _work_gripper(self) -> None:
        now_s = self._robot.now_s()
        if self._grip_sent_s is None:
            change = self.motion.due_change(self.state.time_s)
            if change:
                self._robot.grip(change.close)
                self._grip_sent_s = now_s
                if self._log:
                    self._log.event(now_s, "grip", close=change.close)
        elif not self.state.gripper_busy:
            self.motion, self._grip_sent_s = self.motion.after_change(), None
        elif now_s - self._grip_sent_s > self._rig.gripper.timeout_s:
            raise Fault(
                f"The gripper did not finish within gripper.timeout_s, "
                f"{self._rig.gripper.timeout_s} s. Check whether something blocks its fingers.",
                kind="collision",
            )

    def _confirm_rest(self) -> bool:
        """Wait out whatever may still play, then look for fresh states that show no motion."""
        deadline_s = max(self._robot.now_s(), self._may_move_until_s) + _SETTLING_S
        still_since_s = None
        while self._robot.now_s() < deadline_s:
            self._robot.wait_until(self._robot.now_s() + TICK_S)
            self._observe()
            state = self.state
            settled = state.time_s >= self._may_move_until_s and watchdog.is_still(state)
            if not (settled and watchdog.is_fresh(state, self._robot.now_s(), self._rig)):
                still_since_s = None
            elif still_since_s is None:
                still_since_s = state.time_s
            elif state.time_s - still_since_s >= watchdog.REST_TIME_S:
                return True
        return False
