"""A short window of timed motion that ends at rest, and the goal that plays it.

The goal is the cubic B-spline whose control points are the timed path at every knot time. Its
velocity and acceleration are averages of the timed ones, so they keep the same limits; its jerk is
at most twice the acceleration limit over the knot spacing. Two plans that share their control
points up to some time give the same curve up to that time, which is what makes a splice exact.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from franka_vla_core.embodiment.limits import JointLimits
from franka_vla_core.motion.path import JointPath
from franka_vla_core.motion.time_parameterization import TimeParameterization, Timing
from franka_vla_core.motion.trajectory import NANOSECONDS, Trajectory
from franka_vla_core.support.arrays import FloatArray

KNOT_NS = 20_000_000
KNOT_S = KNOT_NS / NANOSECONDS
WINDOW_S = 0.7
"""How much motion a goal holds between its overlap and its braking tail."""
MAX_GOAL_S = 1.8
LEAD_IN_KNOTS = 2
"""A goal begins this far in the past. Our estimate of the controller's clock can run ahead, and
the controller bridges to a first point in its future with a curve that nobody has checked."""
_HISTORY_S = 1.5


@dataclass(frozen=True)
class Handover:
    """The overlap of two plans: one made at `now_s` repeats the old until at least `until_s`."""

    now_s: float
    until_s: float

    @property
    def last_same_knot(self) -> int:
        return math.ceil(self.until_s / KNOT_S)

    @property
    def free_from_s(self) -> float:
        """A knot's state depends on the next control point, so that one is kept too."""
        return (self.last_same_knot + 1) * KNOT_S


@dataclass(frozen=True)
class Plan:
    """A path with its timing, and the control points of the goal that plays it."""

    path: JointPath
    parameterization: TimeParameterization
    timing: Timing
    first_knot: int
    controls_rad: FloatArray
    """The goal's control points from `first_knot` on. The last one holds for ever."""
    brakes_at_s: float
    """When the braking tail starts; infinite if the plan runs to the place where it must stop."""
    path_ends_s: float
    """About when the whole path would end if it were played on."""

    @classmethod
    def at_rest(cls, joints_rad: FloatArray, now_s: float, limits: JointLimits) -> Self:
        path = JointPath.at(joints_rad)
        parameterization = TimeParameterization.along(path, path.end, path.end, limits, step_s=1.0)
        timing = Timing.through(now_s, parameterization.s, np.zeros(1))
        return cls(path, parameterization, timing, 0, joints_rad[None], math.inf, now_s)

    def splice_index(self, handover: Handover) -> int:
        """Return the last control point that a new path must keep.

        It lies past the place where the arm could stop, so every continuation is within reach.
        """
        _, place, x = self.timing.first_node_from(handover.free_from_s)
        node = int(np.searchsorted(self.parameterization.s, place))
        stop = self.parameterization.s[node + len(self.parameterization.braking(node, x)) - 1]
        return self.path.whole_step_from(math.floor(stop + 0.5) + 2)

    def followed_by(
        self, path: JointPath, stop: int, handover: Handover, limits: JointLimits, step_s: float
    ) -> Self:
        """Return the next window along `path`, which goes no further than s = `stop`."""
        start_s, place, x = self.timing.first_node_from(handover.free_from_s)
        parameterization = TimeParameterization.along(path, place, stop, limits, step_s)
        fastest = Timing.through(start_s, parameterization.s, parameterization.fastest(x))
        last = len(parameterization.s) - 1
        node = min(int(np.searchsorted(fastest.times_s, start_s + WINDOW_S)), last)
        while True:
            tail = parameterization.braking(node, fastest.squared_rates[node])
            timing = Timing.through(
                start_s, parameterization.s, np.r_[fastest.squared_rates[:node], tail]
            )
            if timing.end_s <= handover.now_s + MAX_GOAL_S or node <= 1:
                break
            node = node * 2 // 3
        brakes_at_s = math.inf if node == last else float(timing.times_s[node])
        ends_s = fastest.end_s + parameterization.beyond_s
        return self._joined(path, parameterization, timing, handover, brakes_at_s, ends_s)

    def braked(self, handover: Handover) -> Self:
        """Return the plan that stops soonest without leaving the path."""
        start_s, place, x = self.timing.first_node_from(handover.free_from_s)
        node = int(np.searchsorted(self.parameterization.s, place))
        timing = Timing.through(
            start_s, self.parameterization.s[node:], self.parameterization.braking(node, x)
        )
        return self._joined(
            self.path, self.parameterization, timing, handover, start_s, self.path_ends_s
        )

    def goal(self, handover: Handover) -> Trajectory:
        """Return this plan from just before the handover until rest."""
        first = math.floor(handover.now_s / KNOT_S) - LEAD_IN_KNOTS
        same = handover.last_same_knot
        last = max(self.first_knot + len(self.controls_rad), same + 1)
        repeated = self._controls(first - 1, same + 1)
        start = same if (repeated == repeated[0]).all() else first
        controls = self._controls(start - 1, last + 1)
        bends = np.diff(controls, 2, axis=0)
        return Trajectory(
            stamp_ns=first * KNOT_NS,
            offsets_ns=np.arange(start - first, last - first + 1) * KNOT_NS,
            positions_rad=controls[1:-1] + bends / 6,
            velocities_rad_s=(controls[2:] - controls[:-2]) / (2 * KNOT_S),
            accelerations_rad_s2=bends / KNOT_S**2,
        )

    def reference_rad(self, time_s: float) -> FloatArray:
        """Return what the controller commands at a recent or coming time."""
        knot, u = divmod(time_s / KNOT_S, 1)
        weights = [(1 - u) ** 3, 4 - 3 * u**2 * (2 - u), 1 + 3 * u * (1 + u - u**2), u**3]
        return np.asarray(np.array(weights) @ self._controls(int(knot) - 1, int(knot) + 2) / 6)

    def _controls(self, first: int, last: int) -> FloatArray:
        return self.controls_rad.take(np.arange(first, last + 1) - self.first_knot, 0, mode="clip")

    def _joined(
        self,
        path: JointPath,
        parameterization: TimeParameterization,
        later: Timing,
        handover: Handover,
        brakes_at_s: float,
        path_ends_s: float,
    ) -> Self:
        forget_before_s = handover.now_s - _HISTORY_S
        timing = self.timing.then(later, forget_before_s)
        first, kept = math.floor(forget_before_s / KNOT_S), handover.last_same_knot + 1
        last = math.ceil(later.end_s / KNOT_S)
        fresh_s = np.arange(kept + 1, last + 1, dtype=np.float64) * KNOT_S
        controls = np.vstack(
            [self._controls(first, kept), path.positions_rad(timing.s_at_times(fresh_s))]
        )
        path = path.without_past(timing.s[0])
        return type(self)(path, parameterization, timing, first, controls, brakes_at_s, path_ends_s)
