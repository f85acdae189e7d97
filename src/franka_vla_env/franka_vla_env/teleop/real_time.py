"""Holding a simulation back, which would otherwise run faster than a person can steer it."""

import time

_FASTEST = 1.01
"""No real arm's clock runs this much faster than ours, so none is ever held back."""
_CATCH_UP_S = 0.2


class RealTime:
    def __init__(self, robot_s: float) -> None:
        self._offset_s = time.monotonic() - robot_s / _FASTEST

    def wait_for(self, robot_s: float) -> None:
        ahead_s = robot_s / _FASTEST + self._offset_s - time.monotonic()
        time.sleep(max(ahead_s, 0))
        self._offset_s += max(-ahead_s - _CATCH_UP_S, 0)
