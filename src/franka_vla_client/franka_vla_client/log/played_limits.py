"""How much of each limit the goals used, as the controller played them at 1 kHz."""

import numpy as np

from franka_vla_client.log.series import Series
from franka_vla_core.embodiment.limits import JointLimits
from franka_vla_core.motion.trajectory import NANOSECONDS, Trajectory
from franka_vla_core.support.arrays import FloatArray

QUANTITIES = ("position", "velocity", "acceleration", "jerk")
CYCLE_NS = 1_000_000
CYCLE_S = CYCLE_NS / NANOSECONDS
_BLOCK_CYCLES = 2000
_HISTORY_CYCLES = 50
_LEAST_SPEED_RAD_S = 1e-6


class PlayedLimits:
    """The share of each limit that a run's goals used, given in the order in which they were sent.

    Each plays from when it was sent until the next was. Rates are differences of the position
    command, as the arm takes them, so a jump between two goals shows although neither holds it.
    """

    def __init__(self, limits: JointLimits) -> None:
        self.goal_count = 0
        self.peaks = np.zeros((len(QUANTITIES), len(limits.lower_rad)))
        """Each quantity's largest share, for each joint."""
        self.history = Series(len(QUANTITIES))
        """Each quantity's largest share over all joints, in short spans of time."""
        self._limits = limits
        self._goal: Trajectory | None = None
        self._cycle = 0
        self._recent_rad = np.empty((0, len(limits.lower_rad)))

    def add(self, sent_ns: int, goal: Trajectory) -> None:
        """Replace the running goal at a time on the robot's clock."""
        self.goal_count += 1
        cycle = -(-sent_ns // CYCLE_NS)
        if self._goal is None:
            self._recent_rad = np.tile(goal.positions_rad[0], (3, 1))
        else:
            self._play(self._goal, cycle)
            goal = goal.replacing(self._goal, cycle * CYCLE_NS)
        self._goal, self._cycle = goal, cycle

    def finish(self) -> None:
        """Play the last goal to its end."""
        if self._goal is not None:
            self._play(self._goal, None)

    def _play(self, goal: Trajectory, until_cycle: int | None) -> None:
        at_rest_cycle = max(int(goal.end_s / CYCLE_S), self._cycle) + 5
        end = at_rest_cycle if until_cycle is None else min(until_cycle, at_rest_cycle)
        for start in range(self._cycle, end, _BLOCK_CYCLES):
            times_s = np.arange(start, min(start + _BLOCK_CYCLES, end), dtype=np.float64) * CYCLE_S
            command_rad = np.concatenate([self._recent_rad, goal.sample(times_s)])
            shares = _shares(command_rad, self._limits)
            self.peaks = np.maximum(self.peaks, shares.max(axis=2))
            firsts = np.arange(0, len(times_s), _HISTORY_CYCLES)
            spans = np.maximum.reduceat(shares.max(axis=1), firsts, axis=1)
            for first, span in zip(firsts, spans.T, strict=True):
                self.history.append(times_s[first], span)
            self._recent_rad = command_rad[-3:]


def _shares(command_rad: FloatArray, limits: JointLimits) -> FloatArray:
    """Return shape (quantities, joints, cycles), for all cycles but the first three."""
    middle_rad = (limits.upper_rad + limits.lower_rad) / 2
    velocity = np.diff(command_rad, axis=0) / CYCLE_S
    acceleration = np.diff(velocity, axis=0) / CYCLE_S
    jerk = np.diff(acceleration, axis=0) / CYCLE_S
    down, up = limits.allowed_speeds(command_rad[1:])
    shares = (
        (command_rad - middle_rad) / (limits.upper_rad - middle_rad),
        velocity / np.maximum(np.where(velocity > 0, up, down), _LEAST_SPEED_RAD_S),
        acceleration / limits.acceleration_rad_s2,
        jerk / limits.jerk_rad_s3,
    )
    return np.abs([share[-len(jerk) :].T for share in shares])
