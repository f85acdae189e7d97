"""Turning one target a step into flowing motion.

A target sent alone would be reached from rest to rest. Here each new target extends a polyline, and
whatever of the polyline the arm is not yet committed to is sent again, spread evenly over a short
horizon. The arm so moves at the speed at which the targets do, a little behind them. Every goal
still ends at rest, and never beyond the newest target.
"""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from franka_vla_client.control.control_log import ControlLog
from franka_vla_client.control.executor import TICK_S, MotionExecutor
from franka_vla_core.motion.chunk import Chunk
from franka_vla_core.motion.config import MotionConfig
from franka_vla_core.motion.gripper import gripper_changes
from franka_vla_core.motion.plan import Handover
from franka_vla_core.motion.state import MotionState
from franka_vla_core.rig import Rig
from franka_vla_core.robot import Robot
from franka_vla_core.support.arrays import FloatArray

ROW_RATE_HZ = 60
"""The arm is committed in whole rows of a chunk, so short rows let it react sooner."""
SPARE_S = 0.2
"""The horizon outlasts a step by this much. With less, the arm's speed ripples."""
MAX_LEAD = 1.25
"""No target is taken while the open polyline needs more than this many horizons at full speed."""
_SAME_RAD = 1e-6


@dataclass(frozen=True)
class TargetPolyline:
    """Joint targets in a row, whose length is the time that they take at the speed limits."""

    corners_rad: FloatArray
    marks_s: FloatArray
    """The length up to each corner."""

    @classmethod
    def at(cls, joints_rad: FloatArray) -> Self:
        return cls(joints_rad[None], np.zeros(1))

    @property
    def end_rad(self) -> FloatArray:
        return np.array(self.corners_rad[-1])

    @property
    def length_s(self) -> float:
        return float(self.marks_s[-1])

    def to(self, target_rad: FloatArray, speeds_rad_s: FloatArray) -> Self:
        leg_s = (np.abs(target_rad - self.end_rad) / speeds_rad_s).max()
        corners_rad = np.vstack([self.corners_rad, target_rad])
        return type(self)(corners_rad, np.r_[self.marks_s, self.length_s + leg_s])

    def after(self, mark_s: float) -> Self:
        """Return what lies beyond a mark, starting from the point there."""
        ahead = self.marks_s > mark_s
        corners_rad = np.vstack([self.points_rad(np.array([mark_s])), self.corners_rad[ahead]])
        return type(self)(corners_rad, np.r_[0.0, self.marks_s[ahead] - mark_s])

    def points_rad(self, marks_s: FloatArray) -> FloatArray:
        joints = self.corners_rad.T
        return np.column_stack([np.interp(marks_s, self.marks_s, joint) for joint in joints])


class TargetStream:
    """Motion from single targets, as the Gym environment and teleoperation give them."""

    def __init__(self, robot: Robot, rig: Rig, log: ControlLog | None = None) -> None:
        self._robot, usual = robot, MotionConfig.of_rig(rig)
        # The horizon smooths the targets already, so the path may keep close to them.
        tolerance_rad = min(usual.path_tolerance_rad, usual.grasp_tolerance_rad)
        self._config = replace(usual, step_s=1 / ROW_RATE_HZ, path_tolerance_rad=tolerance_rad)
        self.executor = MotionExecutor(robot, rig, threading.Event(), log, self._config)
        self._horizon_s = rig.policy.step_s + SPARE_S
        self._polyline = TargetPolyline.at(robot.held_position_rad())
        self._rows = 1
        """The newest chunk is the polyline, cut into this many equal rows."""

    @property
    def target_rad(self) -> FloatArray:
        """Where the arm will come to rest if nothing more is sent."""
        return self._polyline.end_rad

    @property
    def closed(self) -> float:
        """How far the gripper is closed now, or will be once the arm has arrived."""
        motion = self.executor.motion
        return motion.changes[-1].close if motion.changes else motion.closed

    @property
    def opening_m(self) -> float:
        return (1 - self.closed) * self._config.finger_travel_m

    @property
    def is_ready(self) -> bool:
        """Whether to send another target: the gripper is done, and the arm has kept up."""
        if self.executor.motion.changes:
            return False
        return self._open_s <= MAX_LEAD * self._horizon_s

    def send(self, target_rad: FloatArray, opening_m: float) -> None:
        """Add a checked target. If the gripper changes, it does so there, with the arm at rest."""
        changes = gripper_changes(np.array([opening_m]), self.closed, self._config)
        if changes or np.abs(target_rad - self.target_rad).max() > _SAME_RAD:
            speeds_rad_s = self._config.limits.velocity_rad_s
            self._play(lambda polyline: polyline.to(target_rad, speeds_rad_s), opening_m)

    def stop(self) -> None:
        """Give up the rest of the polyline, unless the gripper is to act at its end."""
        if not self.executor.motion.changes and self._open_s > 0:
            self._play(lambda polyline: TargetPolyline.at(polyline.corners_rad[0]), self.opening_m)

    def wait_until(self, time_s: float) -> None:
        """Let the arm move, and watch it. Raises `Fault`; then call `executor.halt`."""
        while True:
            wake_s = min(time_s, self._robot.now_s() + TICK_S)
            self._robot.wait_until(wake_s)
            if not self.executor.is_finished:
                self.executor.require_no_stall()
            self.executor.tick()
            if wake_s == time_s:
                return

    @property
    def _open_s(self) -> float:
        return self._open_polyline(self.executor.handover())[1].length_s

    def _open_polyline(self, handover: Handover) -> tuple[int, TargetPolyline]:
        """Return the last row that the arm is committed to, and the polyline beyond it."""
        motion = self.executor.motion
        row = int(motion.plan.path.step_at(motion.plan.splice_index(handover)))
        left = min((motion.last_step - row) / self._rows, 1)
        return row, self._polyline.after((1 - left) * self._polyline.length_s)

    def _play(self, change: Callable[[TargetPolyline], TargetPolyline], opening_m: float) -> None:
        polyline, rows = self._polyline, self._rows

        def replan(handover: Handover) -> MotionState | None:
            nonlocal polyline, rows
            row, ahead = self._open_polyline(handover)
            polyline = change(ahead)
            duration_s = max(polyline.length_s, self._horizon_s) if polyline.length_s else 0
            rows = max(math.ceil(duration_s * ROW_RATE_HZ - 1e-9), 1)
            targets_rad = polyline.points_rad(np.linspace(0, polyline.length_s, rows + 1))
            chunk = Chunk(targets_rad, np.r_[np.full(rows, self.opening_m), opening_m])
            # The first row is where the arm is committed to, so it counts as played.
            motion = self.executor.motion
            seen = replace(motion.mark(handover.now_s), step=row - 1)
            return motion.with_chunk(chunk, seen, handover)

        if self.executor.steer(replan):
            self._polyline, self._rows = polyline, rows
