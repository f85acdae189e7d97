"""From poses of the hand to smooth, checked joint paths, with any planner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import uniform_filter1d

from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import BoolArray, FloatArray
from franka_vla_core.support.polyline import lengths, resampled
from sim_datagen.expert.aiming import backwards
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.clearance import Clearance
from sim_datagen.planning.planner import NO_FREE_PATH, OUT_OF_REACH, Planner, Surroundings

_SPACING_RAD = 0.01
_CHECK_EVERY = 2
_POINTS_PER_KNOT = 10
_ROUNDINGS = (0.75, 0.25)
"""How much of the straight way in or out a corner may take: the second where the first collides."""
_MAX_KNOT_GAP_RAD = 0.6
_SHORT_WAY_IN = 0.6


@dataclass(frozen=True)
class MoveContext:
    """What surrounds one move. Near each end, some parts are meant to be touched."""

    surroundings: Surroundings
    leaving: tuple[str, ...]
    arriving: tuple[str, ...]
    near_m: float = np.inf
    fitted: tuple[str, ...] = ()
    """What the hand comes very close to at the end, without touching it."""

    def near_ends(self, hands: FloatArray) -> tuple[BoolArray, BoolArray]:
        """Return which poses of the hand (n, 4, 4) are near its start, and which near its end."""
        travel_m = lengths(hands[:, :3, 3])
        return travel_m < self.near_m, travel_m[-1] - travel_m < self.near_m


class PathBuilder:
    """Makes the paths of an expert's steps from a planner's answers, and checks them."""

    def __init__(self, rig: Rig, planner: Planner) -> None:
        self._planner, self._clearance = planner, Clearance(rig)
        self._kinematics = rig.embodiment.kinematics
        self._posture_rad = rig.embodiment.reach_posture_rad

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
        self,
        start_rad: FloatArray,
        goals: Sequence[FloatArray],
        clearance_m: float,
        move: MoveContext,
    ) -> FloatArray:
        """Return a dense path to the first goal that has one."""
        way_out = start_rad[None]
        if move.leaving:
            way_out = self.follow(
                start_rad, backwards(self._kinematics.tcp_pose(start_rad), clearance_m)
            )
        failures = []
        for goal in goals:
            try:
                return self._reach_one(way_out, goal, clearance_m, move)
            except AttemptFailed as failure:
                failures.append(failure)
        raise failures[0]

    def obstruction(self, path: FloatArray, move: MoveContext) -> str | None:
        """Say what would hit what along a dense path, or return None."""
        poses = np.vstack([path[::_CHECK_EVERY], path[-1]])
        if refusal := self._clearance.refusal(poses):
            return refusal
        at_start, at_end = move.near_ends(self._kinematics.tcp_pose(poses))
        for stretch, exempt in (
            (at_start & ~at_end, (*move.leaving, "table")),
            (at_end & ~at_start, (*move.arriving, *move.fitted, "table")),
            (at_start & at_end, (*move.leaving, *move.arriving, *move.fitted, "table")),
            (~at_start & ~at_end, ()),
        ):
            if problem := self._clearance.obstruction(
                poses[stretch], move.surroundings.without(exempt)
            ):
                return problem
        return None

    def _reach_one(
        self, way_out: FloatArray, goal: FloatArray, clearance_m: float, move: MoveContext
    ) -> FloatArray:
        # With this seed one pose of the hand always gets one posture, which is easier to learn.
        from_base = np.linalg.solve(self._kinematics.link_poses(way_out[-1])[0], goal)
        bearing_rad = np.arctan2(from_base[1, 3], from_base[0, 3])
        seed_rad, arm = way_out[-1].copy(), self._kinematics.arm
        seed_rad[arm] = self._posture_rad(bearing_rad)[arm]
        goal_rad = self._planner.solve(goal, seed_rad)
        try:
            way_in = self.follow(goal_rad, backwards(goal, clearance_m))[::-1]
        except AttemptFailed as failure:
            if failure.reason != OUT_OF_REACH:
                raise
            # A short arm may reach the goal, and not that far above it.
            way_in = self.follow(goal_rad, backwards(goal, _SHORT_WAY_IN * clearance_m))[::-1]
        obstacle = self.obstruction(way_in, replace(move, leaving=(), near_m=np.inf))
        if obstacle is None:
            between = self._planner.connect(way_out[-1], way_in[0], move.surroundings)
            path = resampled(np.vstack([way_out, between, way_in]), _SPACING_RAD, _POINTS_PER_KNOT)
            for share in _ROUNDINGS:
                smooth = _rounded(path, int(share * lengths(way_in)[-1] / _SPACING_RAD))
                if (obstacle := self.obstruction(smooth, move)) is None:
                    return smooth
        raise AttemptFailed(NO_FREE_PATH, obstacle or "")


def _rounded(points: FloatArray, reach: int) -> FloatArray:
    """Round the corners of an evenly spaced path over `reach` points each way. Its ends stay."""
    width = min(reach, len(points) - 2) | 1
    padded = np.pad(points, ((width, width), (0, 0)), mode="reflect", reflect_type="odd")
    smooth = uniform_filter1d(uniform_filter1d(padded, width, axis=0), width, axis=0)
    return np.asarray(smooth[width:-width])
