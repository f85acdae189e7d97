"""From poses of the hand to smooth, checked joint paths, with any planner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from franka_vla_core.arrays import BoolArray, FloatArray
from franka_vla_core.kinematics import tcp_pose
from franka_vla_core.rig import Rig
from sim_datagen.expert.aiming import backwards
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.clearance import Clearance
from sim_datagen.planning.planner import NO_FREE_PATH, Planner, Surroundings
from sim_datagen.planning.polyline import lengths, resampled, rounded

_SPACING_RAD = 0.01
_CHECK_EVERY = 2
_POINTS_PER_KNOT = 10
_ROUNDINGS = (0.75, 0.25)
"""How much of the straight way in or out a corner may take: the second where the first collides."""
_MAX_KNOT_GAP_RAD = 0.6
_BENT_OVER_RAD = (0.3, 0.0, -2.1, 0.0, 2.4, 0.785)
"""Joints 2 to 7, with the hand pointing down at the table."""


@dataclass(frozen=True)
class Trip:
    """The setting of one move. Near each end, some parts are meant to be touched."""

    surroundings: Surroundings
    leaving: tuple[str, ...]
    arriving: tuple[str, ...]
    near_m: float = np.inf

    def near_ends(self, joints_rad: FloatArray) -> tuple[BoolArray, BoolArray]:
        """Return which poses of a path (n, 7) are near its start, and which near its end."""
        travel_m = lengths(tcp_pose(joints_rad)[:, :3, 3])
        return travel_m < self.near_m, travel_m[-1] - travel_m < self.near_m


class Router:
    def __init__(self, rig: Rig, planner: Planner) -> None:
        self._planner, self._clearance = planner, Clearance(rig)

    def follow(self, start_rad: FloatArray, poses: Sequence[FloatArray]) -> FloatArray:
        """Return a dense joint path from the start through evenly spaced poses."""
        knots = [start_rad]
        for pose in poses:
            knots.append(self._planner.solve(pose, knots[-1]))
        if np.abs(np.diff(knots, axis=0)).max() > _MAX_KNOT_GAP_RAD:
            raise AttemptFailed(NO_FREE_PATH, "the arm would swing round to follow a straight line")
        fine = np.linspace(0, len(poses), _POINTS_PER_KNOT * len(poses) + 1)
        return np.asarray(CubicSpline(np.arange(len(knots)), knots)(fine))

    def reach(
        self, start_rad: FloatArray, goals: Sequence[FloatArray], clearance_m: float, trip: Trip
    ) -> FloatArray:
        """Return a dense path to the first goal that has one."""
        way_out = start_rad[None]
        if trip.leaving:
            way_out = self.follow(start_rad, backwards(tcp_pose(start_rad), clearance_m))
        failures = []
        for goal in goals:
            try:
                return self._reach_one(way_out, goal, clearance_m, trip)
            except AttemptFailed as failure:
                failures.append(failure)
        raise failures[0]

    def obstruction(self, path: FloatArray, trip: Trip) -> str | None:
        """Return what is in the way of a dense path, or None."""
        poses = np.vstack([path[::_CHECK_EVERY], path[-1]])
        if not self._clearance.passes_guard(poses):
            return "the table, the arm itself or the edge of the workspace"
        at_start, at_end = trip.near_ends(poses)
        for stretch, exempt in (
            (at_start & ~at_end, (*trip.leaving, "table")),
            (at_end & ~at_start, (*trip.arriving, "table")),
            (at_start & at_end, (*trip.leaving, *trip.arriving, "table")),
            (~at_start & ~at_end, ()),
        ):
            if name := self._clearance.obstruction(
                poses[stretch], trip.surroundings.without(exempt)
            ):
                return f"the {name}"
        return None

    def _reach_one(
        self, way_out: FloatArray, goal: FloatArray, clearance_m: float, trip: Trip
    ) -> FloatArray:
        # With this seed one pose of the hand always gets one posture, which is easier to learn.
        bearing_rad = np.arctan2(goal[1, 3], goal[0, 3])
        goal_rad = self._planner.solve(goal, np.array([bearing_rad, *_BENT_OVER_RAD]))
        way_in = self.follow(goal_rad, backwards(goal, clearance_m))[::-1]
        obstacle = self.obstruction(way_in, Trip(trip.surroundings, (), trip.arriving))
        if obstacle is None:
            between = self._planner.connect(way_out[-1], way_in[0], trip.surroundings)
            path = resampled(np.vstack([way_out, between, way_in]), _SPACING_RAD, _POINTS_PER_KNOT)
            for share in _ROUNDINGS:
                smooth = rounded(path, int(share * lengths(way_in)[-1] / _SPACING_RAD))
                if (obstacle := self.obstruction(smooth, trip)) is None:
                    return smooth
        raise AttemptFailed(NO_FREE_PATH, f"{obstacle} is in the way")
