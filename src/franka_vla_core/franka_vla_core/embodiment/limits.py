"""An arm's joint limits."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, model_validator

from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document

LEAST_JERK_PER_S = 100
"""Times the acceleration limit. A goal may reverse its acceleration between knots 20 ms apart."""
_NO_TAPER = {"lower_end_rad": -1e3, "upper_end_rad": 1e3, "gain_rad_s2": 1e3, "offset_rad_s": 0.0}


@dataclass(frozen=True)
class SpeedTaper:
    """The allowed speed at a distance d from the end of travel: sqrt(gain · d) − offset."""

    lower_end_rad: FloatArray
    upper_end_rad: FloatArray
    gain_rad_s2: FloatArray
    offset_rad_s: FloatArray

    def speed_rad_s(self, distance_rad: FloatArray, lookahead_s: float) -> FloatArray:
        """Solve v = sqrt(gain · (distance − v · lookahead)) − offset for v ≥ 0."""
        half = self.offset_rad_s + self.gain_rad_s2 * lookahead_s / 2
        square = half**2 - self.offset_rad_s**2 + self.gain_rad_s2 * np.maximum(distance_rad, 0)
        return np.asarray(np.maximum(np.sqrt(square) - half, 0))


@dataclass(frozen=True)
class JointLimits:
    """Bounds on each joint's position and its derivatives, as arrays to compute with."""

    lower_rad: FloatArray
    upper_rad: FloatArray
    velocity_rad_s: FloatArray
    acceleration_rad_s2: FloatArray
    jerk_rad_s3: FloatArray
    taper: SpeedTaper | None = None

    def scaled(self, scale: float) -> Self:
        """Return these limits with velocity, acceleration and jerk multiplied by `scale`."""
        taper = self.taper and replace(
            self.taper,
            gain_rad_s2=self.taper.gain_rad_s2 * scale**2,
            offset_rad_s=self.taper.offset_rad_s * scale,
        )
        return replace(
            self,
            velocity_rad_s=self.velocity_rad_s * scale,
            acceleration_rad_s2=self.acceleration_rad_s2 * scale,
            jerk_rad_s3=self.jerk_rad_s3 * scale,
            taper=taper,
        )

    def allowed_speeds(
        self, position_rad: FloatArray, lookahead_s: float = 0.0
    ) -> tuple[FloatArray, FloatArray]:
        """Return the (downward, upward) speed allowed at positions of shape (..., joints).

        With a lookahead, the speed is still allowed after moving at it for that long.
        """
        cap = np.broadcast_to(self.velocity_rad_s, position_rad.shape)
        if self.taper is None:
            return cap, cap
        down = self.taper.speed_rad_s(position_rad - self.taper.lower_end_rad, lookahead_s)
        up = self.taper.speed_rad_s(self.taper.upper_end_rad - position_rad, lookahead_s)
        return np.minimum(down, cap), np.minimum(up, cap)


class Taper(Document):
    """A `SpeedTaper` as files store it."""

    lower_end_rad: tuple[float, ...]
    upper_end_rad: tuple[float, ...]
    gain_rad_s2: tuple[PositiveFloat, ...]
    offset_rad_s: tuple[NonNegativeFloat, ...]


class Limits(Document):
    """`JointLimits` as files store them."""

    lower_rad: tuple[float, ...]
    upper_rad: tuple[float, ...]
    velocity_rad_s: tuple[PositiveFloat, ...]
    acceleration_rad_s2: tuple[PositiveFloat, ...]
    jerk_rad_s3: tuple[PositiveFloat, ...]
    taper: Taper | None = None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        for key, values in (*self, *(self.taper or ())):
            if key != "taper" and len(values) != len(self.lower_rad):
                raise ValueError(f"{key} must have as many values as lower_rad")
        limits = self.arrays()
        if (limits.lower_rad >= limits.upper_rad).any():
            raise ValueError("each value of lower_rad must be below that of upper_rad")
        if (limits.jerk_rad_s3 < LEAST_JERK_PER_S * limits.acceleration_rad_s2).any():
            raise ValueError(
                f"each jerk_rad_s3 must be at least {LEAST_JERK_PER_S} times its "
                "acceleration_rad_s2; lower the acceleration"
            )
        return self

    def of_first(self, count: int) -> "Limits":
        lists = {key: each[:count] for key, each in self if key != "taper"}
        taper = self.taper and Taper(**{key: each[:count] for key, each in self.taper})
        return Limits(**lists, taper=taper)

    def followed_by(self, others: "Limits") -> "Limits":
        """Return the limits of these joints and then of others, whose speed does not taper."""
        lists = {key: each + getattr(others, key) for key, each in self if key != "taper"}
        if self.taper is None:
            return Limits(**lists)
        count = len(others.lower_rad)
        ends = {key: each + (_NO_TAPER[key],) * count for key, each in self.taper}
        return Limits(**lists, taper=Taper(**ends))

    def arrays(self) -> JointLimits:
        taper = SpeedTaper(**{k: np.array(each) for k, each in self.taper}) if self.taper else None
        rest = {key: np.array(each) for key, each in self if key != "taper"}
        return JointLimits(**rest, taper=taper)

    def require_inside(self, key: str, posture_rad: tuple[float, ...]) -> None:
        """Raise `ValueError` unless each angle lies within its joint's range."""
        ranges = zip(posture_rad, self.lower_rad, self.upper_rad, strict=True)
        for number, (angle, lower, upper) in enumerate(ranges, start=1):
            if not lower < angle < upper:
                raise ValueError(
                    f"{key} puts joint {number} at {angle}, outside {lower} to {upper} rad"
                )
