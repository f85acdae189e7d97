"""A mobile base counts its place from where it started, as wheel odometry does."""

import numpy as np

from franka_vla_core.embodiment.kinematics import Kinematics, planar_poses
from franka_vla_core.support.arrays import FloatArray


class Odometry:
    """The conversion between a simulator's joints and those that the robot reports and is sent.

    Policies get only the second kind, since a place in the scene would give away the object's.
    For a fixed arm the two are the same. Rows have shape (..., joints).
    """

    def __init__(self, kinematics: Kinematics, start_rad: FloatArray | tuple[float, ...]) -> None:
        self._origin, self._base = np.zeros(kinematics.joint_count), kinematics.base
        self._origin[self._base] = place = np.array(start_rad)[self._base]
        self.world_T_start = planar_poses(place) if place.size else np.eye(4)

    def reported(self, joints_rad: FloatArray) -> FloatArray:
        return self.reported_rates(joints_rad - self._origin)

    def reported_rates(self, velocities_rad_s: FloatArray) -> FloatArray:
        return self._turned(velocities_rad_s, self.world_T_start[:3, :3])

    def in_world(self, joints_rad: FloatArray) -> FloatArray:
        return self.in_world_rates(joints_rad) + self._origin

    def in_world_rates(self, velocities_rad_s: FloatArray) -> FloatArray:
        return self._turned(velocities_rad_s, self.world_T_start[:3, :3].T)

    def _turned(self, rows: FloatArray, turn: FloatArray) -> FloatArray:
        if self._base.start == self._base.stop:
            return rows
        turned = np.array(rows, float)
        turned[..., self._base] = turned[..., self._base] @ turn
        return turned
