"""Rows of numbers over time, packed without an object for each row."""

from array import array

import numpy as np

from franka_vla_core.support.arrays import FloatArray


class Series:
    """Timed rows of one width. Append first, then read: the arrays that it returns are views."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._times_s, self._values = array("d"), array("d")

    def __len__(self) -> int:
        return len(self._times_s)

    def append(self, time_s: float, row: FloatArray) -> None:
        self._times_s.append(time_s)
        self._values.frombytes(row.tobytes())

    @property
    def times_s(self) -> FloatArray:
        return np.frombuffer(self._times_s)

    @property
    def values(self) -> FloatArray:
        return np.frombuffer(self._values).reshape(-1, self._width)
