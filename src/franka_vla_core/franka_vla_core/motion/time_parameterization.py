"""How fast a path may be followed: reachability analysis in x = (ds/dt)².

Between two nodes d²s/dt² is constant, so each joint's acceleration is a quadratic in s whose three
Bernstein coefficients are linear in the x of both nodes. Bounding those bounds the whole interval.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from franka_vla_core.embodiment.limits import JointLimits
from franka_vla_core.motion.path import SPANS_PER_STEP, JointPath
from franka_vla_core.support.arrays import FloatArray, IntArray
from franka_vla_core.support.polyline import pieces

LOOKAHEAD_S = 2.5
"""The path is timed at least this far ahead, which is more than any goal holds."""
_INTERVAL_S = 0.04
_TAPER_LOOKAHEAD_S = 0.08
"""Sampling into a goal averages the speed over three knots, in which time the FR3's limit falls."""
_LEAST_SPEED_RAD_S = 1e-4
_TINY = 1e-12


@dataclass(frozen=True)
class TimeParameterization:
    """Nodes along a path, and what the limits allow from each to the next."""

    s: FloatArray
    x_max: list[float]
    """The greatest x at each node from which the arm can still stop at the last node."""
    slack: FloatArray
    gain: FloatArray
    """The limits hold on interval i if |x[i + 1] − gain[i] · x[i]| ≤ slack[i] in every column."""
    beyond_s: float
    """The least time that the path takes after the last node."""

    @classmethod
    def along(
        cls, path: JointPath, start: float, stop: int, limits: JointLimits, step_s: float
    ) -> Self:
        """Time the path from the node at `start` towards rest at `stop`."""
        spans = np.arange(int(start), path.end)
        floor_s, least_s = _span_durations(path, spans, limits, step_s)
        in_sight = int(np.searchsorted(np.cumsum(least_s[1:]), LOOKAHEAD_S)) + 2
        used = min(in_sight, stop - int(start), len(spans))
        counts = np.maximum(np.ceil(least_s[:used] / _INTERVAL_S), 2).astype(np.int64)
        span, share = pieces(counts)
        ahead = spans[span] + share >= start
        span, share = span[ahead], share[ahead]
        width = 1 / counts[span, None]

        c = path.span_coefficients(spans[:used])[span]
        u = share[:, None]
        position = c[:, 0] + u * (c[:, 1] + u * (c[:, 2] + u * c[:, 3]))
        bend_0 = 2 * c[:, 2] + 6 * u * c[:, 3]
        bend_1 = bend_0 + 6 * width * c[:, 3]
        slope_0 = c[:, 1] + u * (2 * c[:, 2] + 3 * u * c[:, 3])
        slope_1 = slope_0 + bend_0 * width / 2
        slopes = np.stack([slope_0, slope_1, slope_1 + bend_1 * width / 2])

        # Under this cap a steady x is always allowed, so the arm can never be trapped.
        bend = np.maximum(np.abs(bend_0), np.abs(bend_1)) / limits.acceleration_rad_s2
        pace_s = np.maximum(_seconds_per_span(position, slopes, width, limits), floor_s[span])
        caps = 1 / np.maximum(bend.max(axis=1), pace_s**2)

        push = slopes / (2 * width)
        on_this = np.hstack([bend_0 - push[0], bend_1 / 2 - push[1], -push[2]])
        on_next = np.hstack([push[0], bend_0 / 2 + push[1], bend_1 + push[2]])
        on_this, on_next = (np.where(np.abs(a) < _TINY, _TINY, a) for a in (on_this, on_next))
        allowed = np.tile(limits.acceleration_rad_s2, 3)
        return cls(
            s=np.r_[spans[span] + share, int(start) + used],
            x_max=_x_max(caps, allowed / np.abs(on_this), -on_next / on_this),
            slack=allowed / np.abs(on_next),
            gain=-on_this / on_next,
            beyond_s=float(least_s[used:].sum()),
        )

    def fastest(self, x: float) -> FloatArray:
        """Return x at every node when going as fast as allowed, from `x` at the first."""
        profile = [x]
        for node, ceiling in enumerate(self.x_max[1:]):
            if ceiling > x:
                x = max(x, float((self.gain[node] * x + self.slack[node]).min()))
            x = min(x, ceiling)
            profile.append(x)
        return np.array(profile)

    def braking(self, node: int, x: float) -> FloatArray:
        """Return x from `node` until rest, when slowing as hard as allowed."""
        profile = [x]
        while x > 0:
            limit = min(x, self.x_max[node + 1])
            # No motion can both start and end at rest on one interval, so none is left over.
            if node + 3 != len(self.x_max):
                limit = min(limit, max(float((self.gain[node] * x - self.slack[node]).max()), 0.0))
            node, x = node + 1, limit
            profile.append(x)
        if len(profile) > 2:
            # Rest falls on a node, and a trace of speed would take ages to creep there.
            stoppable = 0.999 * float((self.slack[node - 1] / np.abs(self.gain[node - 1])).min())
            profile[-2] = max(profile[-2], min(profile[-3], stoppable, self.x_max[node - 1]))
        return np.array(profile)


def _span_durations(
    path: JointPath, spans: IntArray, limits: JointLimits, step_s: float
) -> tuple[FloatArray, FloatArray]:
    """Return each span's trained duration, and about the least that the speed limits leave."""
    rows = spans - path.first_index
    steps = path.steps[rows + 1] - path.steps[rows]
    floor_s = np.where(steps > 0, steps, 1 / SPANS_PER_STEP) * step_s
    c = path.span_coefficients(spans)
    slopes = np.stack([c[:, 1], c[:, 1] + c[:, 2], c[:, 1] + 2 * c[:, 2] + 3 * c[:, 3]])
    return floor_s, np.maximum(floor_s, _seconds_per_span(c[:, 0], slopes, 1.0, limits))


def _seconds_per_span(
    position_rad: FloatArray, slopes: FloatArray, width: FloatArray | float, limits: JointLimits
) -> FloatArray:
    """Return the least dt/ds on intervals whose dq/ds has these Bernstein coefficients."""
    rising, falling = np.maximum(slopes.max(axis=0), 0), np.maximum(-slopes.min(axis=0), 0)
    down, _ = limits.allowed_speeds(position_rad - falling * width, _TAPER_LOOKAHEAD_S)
    _, up = limits.allowed_speeds(position_rad + rising * width, _TAPER_LOOKAHEAD_S)
    down, up = np.maximum(down, _LEAST_SPEED_RAD_S), np.maximum(up, _LEAST_SPEED_RAD_S)
    return np.asarray(np.maximum(rising / up, falling / down).max(axis=1))


def _x_max(interval_caps: FloatArray, slack: FloatArray, gain: FloatArray) -> list[float]:
    """Sweep backwards from rest; here |x[i] − gain[i] · x[i + 1]| ≤ slack[i]."""
    caps = np.minimum(interval_caps, np.r_[interval_caps[:1], interval_caps[:-1]]).tolist()
    x_max, x = [0.0], 0.0
    for node in reversed(range(len(caps))):
        if caps[node] > x:
            x = max(x, float((gain[node] * x + slack[node]).min()))
        x = min(x, caps[node])
        x_max.append(x)
    return x_max[::-1]


@dataclass(frozen=True)
class Timing:
    """s(t), with constant d²s/dt² between nodes. The last node is at rest."""

    times_s: FloatArray
    s: FloatArray
    squared_rates: FloatArray
    """(ds/dt)² at each node."""

    @classmethod
    def through(cls, start_s: float, s: FloatArray, squared_rates: FloatArray) -> Self:
        """Time the first nodes of `s`, as many as there are rates."""
        s, rates = s[: len(squared_rates)], np.sqrt(squared_rates)
        durations_s = 2 * np.diff(s) / (rates[:-1] + rates[1:])
        return cls(start_s + np.r_[0.0, np.cumsum(durations_s)], s, squared_rates)

    @property
    def end_s(self) -> float:
        return float(self.times_s[-1])

    def s_at_times(self, times_s: FloatArray) -> FloatArray:
        times_s = np.clip(times_s, self.times_s[0], self.times_s[-1])
        node = np.searchsorted(self.times_s, times_s, side="right") - 1
        rates = np.sqrt(self.squared_rates)
        mean_rate = (rates[node] + np.interp(times_s, self.times_s, rates)) / 2
        return np.asarray(self.s[node] + mean_rate * (times_s - self.times_s[node]))

    def s_at(self, time_s: float) -> float:
        return float(self.s_at_times(np.array([time_s]))[0])

    def rests_at(self, time_s: float) -> bool:
        return bool(np.interp(time_s, self.times_s, self.squared_rates) == 0)

    def first_node_from(self, time_s: float) -> tuple[float, float, float]:
        """Return the time, place and squared rate where a new timing can take over."""
        node = min(int(np.searchsorted(self.times_s, time_s)), len(self.times_s) - 1)
        start_s = max(float(self.times_s[node]), time_s)
        return start_s, float(self.s[node]), float(self.squared_rates[node])

    def then(self, later: "Timing", forget_before_s: float) -> Self:
        """Return this timing until `later` starts, then `later`."""
        first = max(int(np.searchsorted(self.times_s, forget_before_s)) - 1, 0)
        kept = slice(first, int(np.searchsorted(self.times_s, later.times_s[0])))
        return type(self)(
            np.r_[self.times_s[kept], later.times_s],
            np.r_[self.s[kept], later.s],
            np.r_[self.squared_rates[kept], later.squared_rates],
        )
