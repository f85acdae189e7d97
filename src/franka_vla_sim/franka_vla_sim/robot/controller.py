"""joint_trajectory_controller, and the reflexes of the arm that it commands.

It is set up as the client demands of the real one: `interpolate_from_desired_state` is true. Like
the real arm under effort control, it trips on measured speed and position. It is stricter in one
way: it also trips on a command past a limit, which the real arm would only feel as a jolt.
"""

import math

import numpy as np

from franka_vla_core.embodiment.kinematics import Chain
from franka_vla_core.errors import GoalRejected
from franka_vla_core.motion.trajectory import NANOSECONDS, Trajectory
from franka_vla_core.support.arrays import FloatArray

TICK_NS = 1_000_000
TICK_S = TICK_NS / NANOSECONDS
_END_VELOCITY_RAD_S = float(np.finfo(np.float32).eps)
_ROUNDING = 1e-6
_STILL_RAD_S = 1e-3


class TrajectoryController:
    """Plays goals at 1 kHz, and stops for good when it or the arm breaks the arm's own limits."""

    def __init__(self, joints_rad: FloatArray, chain: Chain) -> None:
        self._limits, self._called = chain.limits.arrays(), chain.called
        self._watched = slice(len(joints_rad) - len(chain.finger_joints))
        self._tick = 0
        self.restart(joints_rad)

    @property
    def is_playing(self) -> bool:
        return self._tick * TICK_S < self._running.end_s

    def restart(self, joints_rad: FloatArray) -> None:
        """Clear any reflex, and hold these joints."""
        self.reflex: str | None = None
        self._recent_rad: FloatArray = np.tile(joints_rad, (3, 1))
        rest = np.zeros((1, len(joints_rad)))
        self._running = Trajectory(0, np.zeros(1, np.int64), joints_rad[None], rest, rest)

    def trip(self, reflex: str) -> None:
        """Stop as the arm does in a reflex: at once, and deaf to goals until `restart`."""
        self.restart(self._recent_rad[-1])
        self.reflex = reflex

    def accept(self, goal: Trajectory) -> None:
        """Replace the running goal at the present tick. Like the real one, this checks no limit."""
        now_ns = self._tick * TICK_NS
        problem = self._objection(goal, now_ns)
        if problem:
            raise GoalRejected(f"The controller rejected a goal: {problem}.")
        self._running = goal.replacing(self._running, now_ns)

    def advance(self, time_s: float) -> None:
        """Play every tick up to `time_s`."""
        last_tick = math.floor(time_s / TICK_S + _ROUNDING)
        if last_tick <= self._tick:
            return
        ticks_s = np.arange(self._tick + 1, last_tick + 1, dtype=np.float64) * TICK_S
        commands_rad = np.vstack([self._recent_rad, self._running.sample(ticks_s)])
        self._tick = last_tick
        violation = self._violation(commands_rad)
        if violation:
            self.trip(violation)
        else:
            self._recent_rad = commands_rad[-3:]

    def watch(self, joints_rad: FloatArray, velocities_rad_s: FloatArray) -> None:
        """Trip if a measured joint, other than a hand's, is at its stop or too fast."""
        if self.reflex:
            return
        limits = self._limits
        down, up = limits.allowed_speeds(joints_rad)
        broken = {
            "position": (joints_rad <= limits.lower_rad) | (joints_rad >= limits.upper_rad),
            "velocity": np.maximum(velocities_rad_s - up, -velocities_rad_s - down) > _STILL_RAD_S,
        }
        for quantity, is_broken in broken.items():
            if is_broken[self._watched].any():
                self.trip(f"{self._called(int(is_broken.argmax()))} passed its {quantity} limit")
                return

    def reference(self, time_s: float) -> tuple[FloatArray, FloatArray]:
        """Return the commanded position and velocity."""
        times_s = np.array([time_s])
        return self._running.sample(times_s)[0], self._running.sample(times_s, 1)[0]

    def _objection(self, goal: Trajectory, now_ns: int) -> str | None:
        if self.reflex:
            return "it is not active"
        joints = self._recent_rad.shape[1]
        if goal.positions_rad.shape != (len(goal.offsets_ns), joints) or not goal.times_s.size:
            return f"it has no points, or not {joints} joints"
        if (np.diff(goal.offsets_ns) <= 0).any():
            return "its times do not rise"
        if np.abs(goal.velocities_rad_s[-1]).max() > _END_VELOCITY_RAD_S:
            return "its last point is not at rest"
        if goal.stamp_ns + goal.offsets_ns[-1] < now_ns:
            return "it ends in the past"
        return None

    def _violation(self, commands_rad: FloatArray) -> str | None:
        limits = self._limits
        velocity = np.diff(commands_rad, axis=0) / TICK_S
        acceleration = np.diff(velocity, axis=0) / TICK_S
        jerk = np.diff(acceleration, axis=0) / TICK_S
        down, up = limits.allowed_speeds(commands_rad[1:])
        within = {
            "position": (limits.lower_rad <= commands_rad) & (commands_rad <= limits.upper_rad),
            "velocity": (-down - _ROUNDING <= velocity) & (velocity <= up + _ROUNDING),
            "acceleration": np.abs(acceleration) <= limits.acceleration_rad_s2,
            "jerk": np.abs(jerk) <= limits.jerk_rad_s3,
        }
        for quantity, is_within in within.items():
            if not is_within.all():
                joint = self._called(int(is_within.all(axis=0).argmin()))
                return f"the command broke {joint}'s {quantity} limit"
        return None
