"""The `Robot` that the rollout loop drives on a real arm."""

import math
from collections.abc import Mapping

import numpy as np

from franka_vla_client.control.watchdog import REFERENCE_DELAY_S
from franka_vla_client.robot_computer import STEADY_CLOCK
from franka_vla_client.ros.camera import RosCamera
from franka_vla_client.ros.clock import MAX_SLEW, ControllerClock
from franka_vla_client.ros.drivers.arm import RosArm
from franka_vla_client.ros.drivers.gripper import RosGripper
from franka_vla_client.ros.goals import Goals
from franka_vla_client.ros.link import RosLink
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.errors import ControlLost, Fault, GoalRejected, GoalWithheld
from franka_vla_core.motion.trajectory import NANOSECONDS, Trajectory
from franka_vla_core.rig import Rig
from franka_vla_core.robot import ArmState, Snapshot
from franka_vla_core.support.arrays import FloatArray

_CONFIRMATION_WAIT = 0.25
"""A share of the overlap."""
_PHASE_TOLERANCE_S = 0.0025
_ROUNDING_RAD = 2e-5
_DIAGNOSIS_S = 0.3
"""Long enough for an abort to be reported, and for the gripper to speak twice."""


class RosRobot:
    """An arm behind ros2_control, with its gripper and cameras."""

    def __init__(
        self,
        link: RosLink,
        rig: Rig,
        arm: RosArm,
        gripper: RosGripper,
        goals: Goals,
        cameras: Mapping[CameraName, RosCamera],
        is_rehearsal: bool,
    ) -> None:
        """Measure the controller's clock, which takes a moment."""
        self._link, self._overlap_s = link, rig.motion.overlap_s
        self.is_rehearsal = is_rehearsal
        """Whether the simulated-robot node stands in for the arm."""
        self._running: Trajectory | None = None
        self._accepted_s = -math.inf
        self._stop: ControlLost | None = None
        self.missing_gripper_limits = gripper.missing_limits()
        self._arm, self._gripper, self._goals, self._cameras = arm, gripper, goals, cameras
        self.clock = ControllerClock(link, arm.controller, self._overlap_s)
        self.epoch_ns = self.clock.epoch_ns

    def now_s(self) -> float:
        return self.clock.now_s()

    def wait_until(self, time_s: float) -> None:
        self.clock.wait_until(time_s)

    def state(self) -> ArmState:
        self._poll()
        arm = self._arm
        return ArmState(
            time_s=self.clock.seconds(arm.measured_ns),
            joints_rad=arm.joints_rad,
            velocities_rad_s=arm.velocities_rad_s,
            fingers_m=self._gripper.fingers_m,
            external_force_n=arm.external_force_n,
            gripper_closed=self._gripper.closed,
            gripper_busy=self._gripper.busy,
        )

    def check_health(self) -> None:
        self._poll()
        self._require_control()
        if self.clock.estimate.is_racing:
            raise Fault(
                f"The controller's clock is being slewed by over {MAX_SLEW:.1%}, so the arm would "
                f"move faster than planned. {STEADY_CLOCK}"
            )
        self._arm.require_readings()
        self._gripper.check_health()
        for camera in self._cameras.values():
            camera.check_health(self.clock.now_ns())

    def held_position_rad(self) -> FloatArray:
        self._poll()
        return self._arm.reference_rad

    def snapshots(self) -> dict[CameraName, Snapshot]:
        return {
            name: camera.snapshot(self.clock.now_ns()) for name, camera in self._cameras.items()
        }

    def follow(self, goal: Trajectory) -> float:
        self._poll()
        try:
            self._require_same_time()
        except Fault as fault:
            raise GoalWithheld(str(fault), kind=fault.kind) from fault
        try:
            self._goals.send(goal, self.epoch_ns)
        except GoalRejected:
            self._await_word()  # A reflex or a jump of the clock shows only after the rejection.
            self._require_control()
            raise
        # Our clock lags by the quickest delivery seen, and the answer took at least that long.
        accepted_s = self.now_s() + self._arm.uptake_s
        self._running, self._accepted_s = goal, accepted_s
        self._link.sleep(self._arm.uptake_s)
        self._link.poll_until(self._knows_of_uptake, _CONFIRMATION_WAIT * self._overlap_s)
        self._require_steady_clock()
        return accepted_s

    def grip(self, close: float) -> None:
        self._gripper.send(close)

    def _poll(self) -> None:
        self._arm.poll()
        self.clock.poll()
        self._gripper.poll()
        # Here, since the arm can also stop while the client only waits for its rest.
        if self._arm.keeps_goals and self._stop is None:
            self._stop = self._arm.reported_stop()
            if self._stop:
                self._goals.cancel()

    def _reported_stop(self) -> ControlLost | None:
        """A stop that has passed by itself still ends the use of this robot."""
        return self._stop or self._arm.reported_stop()

    @property
    def _is_taken_up(self) -> bool:
        """Whether the clock was still steady when the controller began the running goal."""
        return self.clock.confirmed_s >= self._accepted_s - 1e-9

    def _knows_of_uptake(self) -> bool:
        self.clock.poll()
        return self._is_taken_up or self.clock.estimate.has_stepped

    def _has_aborted(self) -> bool:
        self._poll()
        return self._goals.abort_reason is not None

    def _require_same_time(self) -> None:
        """A goal continues the running one only if the controller plays that when we think."""
        wait_s, feed = _CONFIRMATION_WAIT * self._overlap_s, self._arm.controller

        def is_confirmed() -> bool:
            self.clock.poll()
            return feed.silence_s <= wait_s and self.clock.estimate.is_confirmed

        agrees = self._link.poll_until(lambda: is_confirmed() and self._is_in_phase(), wait_s)
        if not agrees:
            is_late = not is_confirmed()
            self._link.poll_until(self._has_aborted, _DIAGNOSIS_S)
        self._require_control()
        if agrees:
            return
        if is_late:
            raise Fault(
                "The controller's messages come late, so its clock is in doubt and no goal was "
                "sent. Check the network, and the load on both computers."
            )
        raise ControlLost(
            "The controller is not where the last goal should have it by now, so no further one "
            "was sent. Its clock jumped by a few milliseconds, or another program commands it. "
            f"{STEADY_CLOCK}"
        )

    def _is_in_phase(self) -> bool:
        """The controller's reference shows a jump that the network's delay would hide."""
        time_s = self.clock.seconds(self._arm.controller.stamp_ns)
        if self._running is None or time_s > self._running.end_s + REFERENCE_DELAY_S:
            return True  # At rest, the watchdog looks for another commander.
        around_rad = self._running.sample(time_s + np.linspace(-1, 1, 3) * _PHASE_TOLERANCE_S)
        reference_rad = self._arm.reference_rad
        nearest_rad = np.clip(reference_rad, around_rad.min(axis=0), around_rad.max(axis=0))
        return bool(np.abs(reference_rad - nearest_rad).max() <= _ROUNDING_RAD)

    def _await_word(self) -> None:
        """Wait until the controller has spoken twice, since once may be from before, or is mute."""
        for _ in range(2):
            self._link.poll_until(lambda: self.clock.poll() or self._arm.is_silent, _DIAGNOSIS_S)
        self._poll()

    def _require_control(self) -> None:
        """Raise `ControlLost` with the first cause, where one event shows in several ways."""
        abort_reason = self._goals.abort_reason
        if abort_reason:
            self._await_word()
        self._require_steady_clock()
        if stop := self._reported_stop():
            raise stop
        if self._arm.is_silent:
            if self._arm.keeps_goals:  # It may be paused, and would play the goal on later.
                self._goals.cancel()
            raise self._cause_of_silence()
        if abort_reason:
            raise ControlLost(
                f"The controller aborted the running goal: {abort_reason}. Look for a blocked "
                "arm, or another program that commands it."
            )

    def _require_steady_clock(self) -> None:
        if not self.clock.estimate.has_stepped:
            return
        if self._running and not self._is_taken_up:
            self._accepted_s = -math.inf
            self._put_back(self._running)
        step_s = self.clock.estimate.step_ns / NANOSECONDS
        raise ControlLost(
            f"The controller's clock jumped by {step_s:+.3f} s, or the network's delay did, so no "
            f"goal can be timed. {STEADY_CLOCK} Use a wired network."
        )

    def _put_back(self, goal: Trajectory) -> None:
        """Return the arm to its checked curve, from a goal that met a jump on its way.

        The controller read that goal by the new clock. After a jump back, it would carry the arm
        on at its present speed for as long as the jump, along a curve that nobody has checked.
        """
        if self._goals.abort_reason or self.clock.estimate.may_be_delay:
            return
        try:
            self._goals.send(goal, self.epoch_ns + self.clock.estimate.step_ns)
        except Fault:
            self._goals.cancel()

    def _cause_of_silence(self) -> ControlLost:
        silence = f"fell silent on {self._arm.controller.topic}"
        speaks = all(self._link.poll_until(self._gripper.poll, _DIAGNOSIS_S) for _ in range(2))
        if self.clock.poll():
            return ControlLost(
                f"The controller {silence} for a moment. Check the network, and the load on both "
                "computers."
            )
        self._poll()
        return self._reported_stop() or self._arm.cause_of_silence(silence, speaks)
