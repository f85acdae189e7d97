"""Joint limits of the Panda and the FR3, from franka_description and libfranka."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from franka_vla_core.arrays import FloatArray

ArmModel = Literal["panda", "fr3"]
JOINT_COUNT = 7
FINGER_TRAVEL_M = 0.04


@dataclass(frozen=True)
class SpeedTaper:
    """The FR3's allowed speed at a distance d from the end of travel: sqrt(gain · d) − offset."""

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
    """Each array has one value per joint."""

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
        """Return the (downward, upward) speed allowed at positions of shape (..., 7).

        With a lookahead, the speed is still allowed after moving at it for that long.
        """
        cap = np.broadcast_to(self.velocity_rad_s, position_rad.shape)
        if self.taper is None:
            return cap, cap
        down = self.taper.speed_rad_s(position_rad - self.taper.lower_end_rad, lookahead_s)
        up = self.taper.speed_rad_s(self.taper.upper_end_rad - position_rad, lookahead_s)
        return np.minimum(down, cap), np.minimum(up, cap)


_FR3_SPEED_TOLERANCE_RAD_S = 0.001

ARM_LIMITS: dict[ArmModel, JointLimits] = {
    "panda": JointLimits(
        lower_rad=np.array([-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973]),
        upper_rad=np.array([2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]),
        velocity_rad_s=np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61]),
        acceleration_rad_s2=np.array([15.0, 7.5, 10.0, 12.5, 15.0, 20.0, 20.0]),
        jerk_rad_s3=np.array([7500.0, 3750.0, 5000.0, 6250.0, 7500.0, 10000.0, 10000.0]),
    ),
    "fr3": JointLimits(
        lower_rad=np.array([-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159]),
        upper_rad=np.array([2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159]),
        velocity_rad_s=np.array([2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26])
        - _FR3_SPEED_TOLERANCE_RAD_S,
        acceleration_rad_s2=np.full(JOINT_COUNT, 10.0),
        jerk_rad_s3=np.full(JOINT_COUNT, 5000.0),
        taper=SpeedTaper(
            lower_end_rad=np.array([-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196]),
            upper_end_rad=np.array([2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196]),
            gain_rad_s2=np.array([12.0, 5.17, 7.0, 8.0, 34.0, 11.0, 34.0]),
            offset_rad_s=np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])
            + _FR3_SPEED_TOLERANCE_RAD_S,
        ),
    ),
}
