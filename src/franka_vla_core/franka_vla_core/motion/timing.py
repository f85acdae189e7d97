"""When each place on a path is reached."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from franka_vla_core.arrays import FloatArray


@dataclass(frozen=True)
class Timing:
    """s(t), with constant d²s/dt² between nodes. The last node is at rest."""

    times_s: FloatArray
    places: FloatArray
    squared_rates: FloatArray
    """(ds/dt)² at each node."""

    @classmethod
    def through(cls, start_s: float, places: FloatArray, squared_rates: FloatArray) -> Self:
        """Time the first nodes of `places`, as many as there are rates."""
        places, rates = places[: len(squared_rates)], np.sqrt(squared_rates)
        durations_s = 2 * np.diff(places) / (rates[:-1] + rates[1:])
        return cls(start_s + np.r_[0.0, np.cumsum(durations_s)], places, squared_rates)

    @property
    def end_s(self) -> float:
        return float(self.times_s[-1])

    def places_at(self, times_s: FloatArray) -> FloatArray:
        times_s = np.clip(times_s, self.times_s[0], self.times_s[-1])
        node = np.searchsorted(self.times_s, times_s, side="right") - 1
        rates = np.sqrt(self.squared_rates)
        mean_rate = (rates[node] + np.interp(times_s, self.times_s, rates)) / 2
        return np.asarray(self.places[node] + mean_rate * (times_s - self.times_s[node]))

    def place_at(self, time_s: float) -> float:
        return float(self.places_at(np.array([time_s]))[0])

    def rests_at(self, time_s: float) -> bool:
        return bool(np.interp(time_s, self.times_s, self.squared_rates) == 0)

    def first_node_from(self, time_s: float) -> tuple[float, float, float]:
        """Return the time, place and squared rate where a new timing can take over."""
        node = min(int(np.searchsorted(self.times_s, time_s)), len(self.times_s) - 1)
        start_s = max(float(self.times_s[node]), time_s)
        return start_s, float(self.places[node]), float(self.squared_rates[node])

    def then(self, later: "Timing", forget_before_s: float) -> Self:
        """Return this timing until `later` starts, then `later`."""
        first = max(int(np.searchsorted(self.times_s, forget_before_s)) - 1, 0)
        kept = slice(first, int(np.searchsorted(self.times_s, later.times_s[0])))
        return type(self)(
            np.r_[self.times_s[kept], later.times_s],
            np.r_[self.places[kept], later.places],
            np.r_[self.squared_rates[kept], later.squared_rates],
        )
