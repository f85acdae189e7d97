"""Poses in which an open hand fits around some part of an item, ranked by how well they may hold.

Each starts from a point of the surface, with one pad facing it. So sides, rims and handles are
all found in the same way.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count

import numpy as np
import trimesh

from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.grasping.hand import Hand
from franka_vla_sim.layout import Shape
from franka_vla_sim.meshes.common import triangle_soup
from franka_vla_sim.meshes.convex import heights_over
from franka_vla_sim.meshes.solids import solid_hulls
from franka_vla_sim.objects.resting import centre_of_mass
from franka_vla_sim.objects.shapes import at

TABLE_GAP_M = 0.004
"""The fingertips stay this far above the table."""
MAX_SLANT_RAD = np.radians(55)
_PALM_GAP_M = 0.006
_POINTS = 5000
_SEEDS = 300
_NEARLY = 0.3
"""A proposal that costs this little more than another may come first."""
_WALL_GAP_M = 0.008
_CONTACT_SKIN_M = 0.0012
_GOOD_BITE_M = 0.012
_MAX_ASKEW_RAD = 0.5
"""Simulated rubber holds a ball by its cap. Real fingers would squeeze it out."""
_RIDGE_COST = 10.0
"""A pad holds on an edge whose faces slope away on both sides, but any flat face comes first."""
_PITCHED = [at(pitch=angle_rad)[:3, :3] for angle_rad in (0.6, -0.6)]


@dataclass(frozen=True, eq=False)
class Proposal:
    """A pose of the tool centre point in the item's frame. The lower its cost, the likelier."""

    pose: FloatArray
    cost: float


class Proposer:
    """One item's surface as points, to fit one hand around."""

    def __init__(self, shapes: Sequence[Shape], hand: Hand) -> None:
        self._hand, self._centre_m = hand, centre_of_mass(shapes)
        self._points_m, self._normals = _outer_surface(shapes)

    def proposals(self) -> Iterator[Proposal]:
        """Yield the cheapest first. One is worked out only when it could be the next."""
        upright = np.abs(self._normals[:, 2]) < np.sin(MAX_SLANT_RAD) + 0.1
        seeds = np.random.default_rng(0).permutation(np.flatnonzero(upright))[:_SEEDS]
        starts = [(self._points_m[i], turn) for i in seeds for turn in _turns(self._normals[i])]
        # Fitting never moves the hand along its own x, nor turns it.
        least = [_lever_cost(abs(float((self._centre_m - m) @ t[:, 0])), t) for m, t in starts]
        found: list[tuple[float, int, Proposal]] = []
        order = count()
        for index in np.argsort(least, kind="stable"):
            while found and found[0][0] <= least[index] + _NEARLY:
                yield heappop(found)[2]
            for proposal in self._around(*starts[index]):
                heappush(found, (proposal.cost, next(order), proposal))
        yield from (proposal for *_, proposal in sorted(found))

    def _around(self, seed_m: FloatArray, turn: FloatArray) -> Iterator[Proposal]:
        """Yield grasps across the wall at the seed, and across each further one that fits."""
        local_m = (self._points_m - seed_m) @ turn
        half_m, root_m, tip_m = self._hand.pad_m
        strip = np.flatnonzero(np.abs(local_m[:, 0]) < half_m)
        across_m = np.sort(local_m[strip, 1][np.abs(local_m[strip, 2]) < (tip_m - root_m) / 2])
        is_gap = np.diff(across_m, prepend=-np.inf, append=np.inf) > _WALL_GAP_M
        starts_m, ends_m = across_m[is_gap[:-1]], across_m[is_gap[1:]]
        near_m = ends_m[ends_m >= 0][0]
        for far_m in starts_m[(starts_m <= 0) & (near_m - starts_m < self._hand.opening_m)][-3:]:
            if proposal := self._fitted(seed_m, turn, local_m, strip, (far_m + near_m) / 2):
                yield proposal

    def _fitted(
        self, seed_m: FloatArray, turn: FloatArray, local_m: FloatArray, strip: np.ndarray, y: float
    ) -> Proposal | None:
        """Come in as deep as the table and the palm allow, and centre on what the pads enclose."""
        hand, tcp_m = self._hand, np.array([0.0, y, 0.0])
        for _ in range(2):
            lacking_m = TABLE_GAP_M - hand.lowest_m(turn) - (seed_m + turn @ tcp_m)[2]
            overlap_m = hand.tight.overlap_m(local_m - tcp_m) + _PALM_GAP_M
            tcp_m[2] -= max(0.0, lacking_m / -turn[2, 2], overlap_m)
            between_m = local_m[strip] - tcp_m
            _, root_m, tip_m = hand.pad_m
            is_held = (np.abs(between_m[:, 1]) < hand.opening_m / 2) & (between_m[:, 2] < tip_m)
            is_held &= between_m[:, 2] > root_m
            if is_held.sum() < 4:
                return None
            shift_m = (between_m[is_held, 1].min() + between_m[is_held, 1].max()) / 2
            tcp_m[1] += shift_m
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = turn, seed_m + turn @ tcp_m
        pose[2, 3] = max(pose[2, 3], TABLE_GAP_M - hand.lowest_m(turn))
        if hand.tight.overlap_m(local_m - tcp_m) > 0:
            return None
        normals = self._normals[strip[is_held]] @ turn
        cost = _pinch_cost(between_m[is_held], normals, tip_m)
        if math.isinf(cost):
            return None
        cost += 1.5 * (hand.ample.overlap_m(local_m - tcp_m) > 0)
        cost += _lever_cost(math.hypot(*(self._centre_m - pose[:3, 3])[:2]), turn)
        return Proposal(pose, float(cost))


def _lever_cost(from_centre_m: float, turn: FloatArray) -> float:
    return from_centre_m / 0.025 + 2 * math.acos(min(1.0, -turn[2, 2]))


def _pinch_cost(held_m: FloatArray, normals: FloatArray, tip_m: float) -> float:
    """In a good pinch the pads meet faces square to them, opposite each other, and not barely."""
    cost, middles_m = 0.0, []
    for side in (1, -1):
        outward_m = side * held_m[:, 1]
        touched = outward_m > outward_m.max() - _CONTACT_SKIN_M
        facing = side * normals[touched, 1]
        askew_rad = np.arccos(np.clip(facing.max(), -1, 1))
        cost += 1.5 * askew_rad
        if askew_rad >= _MAX_ASKEW_RAD:
            ridge = side * normals[touched].mean(axis=0)
            is_on_ridge = ridge[1] > math.cos(_MAX_ASKEW_RAD / 2) * np.linalg.norm(ridge)
            cost += _RIDGE_COST if is_on_ridge else np.inf
        middles_m.append(held_m[touched][:, ::2].mean(axis=0))
        cost += max(0.0, 1 - (tip_m - held_m[touched, 2].min()) / _GOOD_BITE_M)
    return float(cost + np.linalg.norm(middles_m[0] - middles_m[1]) / 0.008)


def _turns(normal: FloatArray) -> list[FloatArray]:
    """Return orientations of the hand that close along a normal, or along its level part."""
    x, y = normal[:2] / math.hypot(*normal[:2])
    upright, slope_rad = np.array([[-y, x, 0], [x, y, 0], [0, 0, -1]]), math.asin(normal[2])
    turns = [upright]
    if abs(slope_rad) < 0.5:
        turns += [upright @ pitched for pitched in _PITCHED]
    if abs(slope_rad) > 0.05:
        roll_rad = max(-MAX_SLANT_RAD, min(slope_rad, MAX_SLANT_RAD))
        cos, sin = math.cos(roll_rad), math.sin(roll_rad)
        turns.append(upright @ [[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    return turns


def _outer_surface(shapes: Sequence[Shape]) -> tuple[FloatArray, FloatArray]:
    """Return points and their normals, without the faces at which pieces meet."""
    hulls = solid_hulls(shapes)
    faces = np.vstack([hull.points[hull.simplices] for hull in hulls])
    soup = triangle_soup(faces)
    points_m, of_face = trimesh.sample.sample_surface(soup, 3 * _POINTS, seed=0)[:2]
    normals = np.vstack([hull.equations[:, :3] for hull in hulls])[of_face]
    probes_m, is_outer = points_m + 0.001 * normals, np.ones(len(points_m), bool)
    for hull in hulls:
        near = ((probes_m > hull.min_bound) & (probes_m < hull.max_bound)).all(axis=1)
        is_outer[near] &= heights_over(hull.equations, probes_m[near]) > 0
    return np.asarray(points_m)[is_outer][:_POINTS], normals[is_outer][:_POINTS]
