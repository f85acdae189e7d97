"""A planner that needs no GPU: straight if it can, else over the top, else by random search."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from franka_vla_core.embodiment.kinematics import LIMIT_MARGIN_RAD
from franka_vla_core.motion import rrt
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.polyline import resampled
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.clearance import Clearance
from sim_datagen.planning.planner import NO_FREE_PATH, OUT_OF_REACH, Surroundings

MARGIN_M = 0.012
CHECK_SPACING_RAD = 0.025
"""No point of the arm moves farther than twice the margin between two checked poses."""
_RISES_M = (0.05, 0.12, 0.25)
_SEARCH_BEYOND_ENDS_RAD = 1.0


class CpuPlanner:
    """The default `Planner`, in NumPy."""

    def __init__(self, rig: Rig) -> None:
        self._kinematics, self._limits = rig.embodiment.kinematics, rig.embodiment.limits
        self._home_rad = np.array(rig.home_rad)
        self._clearance = Clearance(rig)

    def solve(self, base_T_tcp: FloatArray, seed_rad: FloatArray) -> FloatArray:
        """Of the elbow's positions near the seed, take the one that is closest to home.

        Left to drift, the elbow would carry the shoulder into its singularity.
        """
        joints_rad = self._kinematics.solve(base_T_tcp, seed_rad)
        if joints_rad is None:
            raise AttemptFailed(
                OUT_OF_REACH, f"the hand cannot get to {base_T_tcp[:3, 3].round(3)}"
            )
        return self._kinematics.settle(base_T_tcp, joints_rad, self._home_rad)

    def connect(
        self, start_rad: FloatArray, goal_rad: FloatArray, surroundings: Surroundings
    ) -> FloatArray:
        def is_free(waypoints: FloatArray) -> bool:
            poses = resampled(waypoints, CHECK_SPACING_RAD)
            obstruction = self._clearance.obstruction(poses, surroundings, MARGIN_M)
            return obstruction is None and self._clearance.refusal(poses) is None

        ends = np.array([start_rad, goal_rad])
        if is_free(ends):
            return ends
        self._clearance.require_free_ends(ends, surroundings, MARGIN_M)
        path = next(filter(is_free, self._arches(ends)), None)
        if path is None:
            path = rrt.search(ends, *self._bounds(ends), is_free, np.random.default_rng(0))
        if path is None:
            raise AttemptFailed(NO_FREE_PATH, "the search found no way around the obstacles")
        return rrt.shortened(path, is_free)

    def _arches(self, ends: FloatArray) -> Iterator[FloatArray]:
        """Yield paths that rise at one end and come down at the other, the lowest first."""
        for rise_m in _RISES_M:
            raised = self._kinematics.tcp_pose(ends)
            raised[:, 2, 3] = raised[:, 2, 3].min() + rise_m
            raised[:, 2, 3] = np.maximum(raised[:, 2, 3], self._kinematics.tcp_pose(ends)[:, 2, 3])
            with suppress(AttemptFailed):
                yield np.array([ends[0], *map(self.solve, raised, ends), ends[1]])

    def _bounds(self, ends: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A base and a hand's fingers stay as they are."""
        lower, upper, arm = ends.min(axis=0), ends.max(axis=0), self._kinematics.arm
        lower[arm] = np.maximum(
            lower - _SEARCH_BEYOND_ENDS_RAD, self._limits.lower_rad + LIMIT_MARGIN_RAD
        )[arm]
        upper[arm] = np.minimum(
            upper + _SEARCH_BEYOND_ENDS_RAD, self._limits.upper_rad - LIMIT_MARGIN_RAD
        )[arm]
        return lower, upper
