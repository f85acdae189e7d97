"""The `Robot` that the rollout loop drives on a real arm."""

from collections.abc import Mapping

from franka_vla_client.ros.arm import Arm
from franka_vla_client.ros.camera import Camera
from franka_vla_client.ros.clock_offset import ClockOffset, Sample
from franka_vla_client.ros.goals import Goals
from franka_vla_client.ros.gripper import Gripper
from franka_vla_client.ros.link import Link
from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import CameraName
from franka_vla_core.errors import ControlLost, Fault
from franka_vla_core.rig import Rig
from franka_vla_core.robot import ArmState, Snapshot
from franka_vla_core.trajectory import NANOSECONDS, Trajectory

_CLOCK_SAMPLES = 10
_CLOCK_TOLERANCE = 0.1
_CONFIRMATION_WAIT = 0.25
"""Both are shares of the overlap."""
_UPTAKE_S = 0.003
"""The controller answers first, and plays the goal from a later cycle."""


class RosRobot:
    def __init__(
        self,
        link: Link,
        rig: Rig,
        arm: Arm,
        gripper: Gripper,
        goals: Goals,
        cameras: Mapping[CameraName, Camera],
    ) -> None:
        """Measure the controller's clock, which takes a moment."""
        self._link, self._overlap_s = link, rig.motion.overlap_s
        self._arm, self._gripper, self._goals, self._cameras = arm, gripper, goals, cameras
        tolerance_ns = round(_CLOCK_TOLERANCE * self._overlap_s * NANOSECONDS)
        self._clock = ClockOffset([self._sample() for _ in range(_CLOCK_SAMPLES)], tolerance_ns)
        self.epoch_ns = self._latest_ns = link.now_ns() + self._clock.offset_ns

    def now_s(self) -> float:
        self._latest_ns = max(self._latest_ns, self._link.now_ns() + self._clock.offset_ns)
        return (self._latest_ns - self.epoch_ns) / NANOSECONDS

    def wait_until(self, time_s: float) -> None:
        wake_ns = self.epoch_ns + round(time_s * NANOSECONDS)
        self._link.sleep_until(wake_ns - self._clock.offset_ns)

    def state(self) -> ArmState:
        self._poll()
        arm = self._arm
        return ArmState(
            time_s=(arm.measured_ns - self._clock.step_ns - self.epoch_ns) / NANOSECONDS,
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
        self._arm.require_force_reading()
        self._gripper.check_health()
        for camera in self._cameras.values():
            camera.check_health(self._link.now_ns() + self._clock.offset_ns)

    def held_position_rad(self) -> FloatArray:
        self._poll()
        return self._arm.reference_rad

    def snapshots(self) -> dict[CameraName, Snapshot]:
        return {
            name: camera.snapshot(self._link.now_ns() + self._clock.offset_ns)
            for name, camera in self._cameras.items()
        }

    def follow(self, goal: Trajectory) -> float:
        wait_s = _CONFIRMATION_WAIT * self._overlap_s
        is_confirmed = self._link.poll_until(self._clock_is_confirmed, wait_s)
        self._require_control()
        if not is_confirmed:
            raise Fault(
                "The controller's messages come late, so its clock is in doubt and no goal was "
                "sent. Check the network, and the load on both computers."
            )
        self._goals.send(goal, self.epoch_ns)
        # Our clock lags by the quickest delivery seen, and the answer took at least that long.
        return self.now_s() + _UPTAKE_S

    def grip(self, close: bool) -> None:
        self._gripper.send(close)

    def _sample(self) -> Sample:
        feed = self._arm.controller
        self._link.sleep(0.01)
        self._link.require(feed.poll, f"new messages on {feed.topic}")
        return feed.stamp_ns or 0, feed.renewed_ns

    def _poll_clock(self) -> None:
        feed = self._arm.controller
        if feed.poll():
            self._clock.observe(feed.stamp_ns or 0, feed.renewed_ns)

    def _poll(self) -> None:
        self._arm.poll()
        self._poll_clock()
        self._gripper.poll()

    def _clock_is_confirmed(self) -> bool:
        self._poll_clock()
        is_recent = self._arm.controller.silence_s <= _CONFIRMATION_WAIT * self._overlap_s
        return is_recent and self._clock.is_confirmed

    def _require_control(self) -> None:
        if self._clock.has_stepped:
            raise ControlLost(
                f"The controller's clock jumped by {self._clock.step_ns / NANOSECONDS:+.3f} s, or "
                "the network's delay did, so no goal can be timed. Let the robot's computer slew "
                "its clock and never step it (chrony without makestep), and use a wired network."
            )
        self._arm.require_control()
        self._goals.require_control()
