"""The targets that the arm has yet to pass, joined by straight lines in joint space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from franka_vla_core.arrays import FloatArray


@dataclass(frozen=True)
class TargetPolyline:
    """Joint targets in a row, whose length is the time that they take at the speed limits."""

    corners_rad: FloatArray
    marks_s: FloatArray
    """The length up to each corner."""

    @classmethod
    def at(cls, joints_rad: FloatArray) -> Self:
        return cls(joints_rad[None], np.zeros(1))

    @property
    def end_rad(self) -> FloatArray:
        return np.array(self.corners_rad[-1])

    @property
    def length_s(self) -> float:
        return float(self.marks_s[-1])

    def to(self, target_rad: FloatArray, speeds_rad_s: FloatArray) -> Self:
        leg_s = (np.abs(target_rad - self.end_rad) / speeds_rad_s).max()
        corners_rad = np.vstack([self.corners_rad, target_rad])
        return type(self)(corners_rad, np.r_[self.marks_s, self.length_s + leg_s])

    def after(self, mark_s: float) -> Self:
        """Return what lies beyond a mark, starting from the point there."""
        ahead = self.marks_s > mark_s
        corners_rad = np.vstack([self.points_rad(np.array([mark_s])), self.corners_rad[ahead]])
        return type(self)(corners_rad, np.r_[0.0, self.marks_s[ahead] - mark_s])

    def points_rad(self, marks_s: FloatArray) -> FloatArray:
        joints = self.corners_rad.T
        return np.column_stack([np.interp(marks_s, self.marks_s, joint) for joint in joints])
