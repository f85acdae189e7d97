"""Telling from a stream of joint states when the arm stands still."""

import numpy as np

from franka_vla_core.arrays import FloatArray

SETTLE_S = 0.7
"""Longer than a camera's delay, so that a picture which arrives now shows this pose."""
MAX_DRIFT_RAD = 0.0005
MAX_SILENCE_S = 0.5


class Stillness:
    """Times are those of arrival, since cameras and robots stamp on clocks of their own."""

    def __init__(self) -> None:
        self._rest_rad: FloatArray | None = None
        self._since_s = self.heard_s = -np.inf

    def update(self, time_s: float, joints_rad: FloatArray) -> None:
        if self._rest_rad is None or np.abs(joints_rad - self._rest_rad).max() > MAX_DRIFT_RAD:
            self._rest_rad, self._since_s = joints_rad, time_s
        self.heard_s = time_s

    def resting_joints_rad(self, time_s: float) -> FloatArray | None:
        """Return the same joints for as long as the arm rests, and None while it may not."""
        has_settled = self.heard_s - self._since_s >= SETTLE_S
        return self._rest_rad if has_settled and time_s - self.heard_s <= MAX_SILENCE_S else None
