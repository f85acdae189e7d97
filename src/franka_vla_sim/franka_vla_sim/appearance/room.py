"""The table and the room around a fixed arm, as meshes for any renderer. None of it collides."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import atan2, hypot

import cv2
import numpy as np
from numpy.random import Generator

from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.appearance import furniture
from franka_vla_sim.appearance.furniture import ALUMINIUM, BLACK, PIECES
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.appearance.sketch import Sketch
from franka_vla_sim.appearance.table_marks import (
    FLAT,
    LAYERS_M,
    LOW,
    LOW_RADIUS_M,
    MOST_MARKS,
    RADIUS_M,
)
from franka_vla_sim.appearance.tables import THICKNESS_M, WORK_AREA_M, drawn_outline, footprints
from franka_vla_sim.layout import Layout
from franka_vla_sim.rendering.projection import STAGE_CENTRE_M
from franka_vla_sim.rendering.triangles import Triangles, joined

_TABLE_HEIGHT_M = 0.75
_ROOM_HEIGHT_M = 3.0
_BARE_ROOM_M = 2.7
_ARM_REACH_M = 1.0
_STAND_M = 0.3
_MARKED_M = np.array([(0.15, -0.55), (0.95, 0.55)])
_SKY = (0.8, 0.9, 1.0)


@dataclass(frozen=True)
class _Spot:
    x: float
    y: float
    radius_m: float
    top_m: float


class Surroundings:
    """One episode's room. The same rig, layout and looks always give the same.

    Nothing stands where a fixed camera looks at the work, nor where the hand goes for it.
    """

    def __init__(self, rig: Rig, layout: Layout, looks: Looks) -> None:
        self.table_z_m = rig.workspace.table_z_m
        self.floor_z_m = self.table_z_m - _TABLE_HEIGHT_M
        self.around, self.on_table, self.marks = Sketch(), Sketch(), Sketch()
        self._room, self._random = looks.room, np.random.default_rng(looks.room.furniture_seed or 0)
        eyes_m = [looks.cameras[name].translation for name in rig.fixed_cameras]
        self._eyes_m = np.array(eyes_m).reshape(-1, 3)
        self._build(rig, layout, looks)

    def _build(self, rig: Rig, layout: Layout, looks: Looks) -> None:
        self.outline_m = drawn_outline(rig, looks.room)
        self._work_m = np.vstack([WORK_AREA_M, footprints(layout.parts)])
        self._parts = [cv2.convexHull(footprints([p]).astype(np.float32)) for p in layout.parts]
        self._table = self.outline_m.astype(np.float32)
        self._spots = [_Spot(-0.05, 0, _STAND_M, 0)]
        self.walls_m = self._wall_places()
        """The least and the greatest x and y, as rows."""
        self._support_table()
        if looks.room.furniture_seed is None:
            self.around.box(
                (0.25, 0.22, -self.floor_z_m - 0.004), (-0.035, 0, self.floor_z_m), BLACK
            )
            return
        self._support_arm()
        self._dress_walls(looks.lighting.key.position_m)
        self._furnish()
        if looks.room.has_litter:
            self._litter_table()
            self._mark_table()

    def table_top(self) -> Triangles:
        """Return rings of small triangles, since light is worked out at their corners."""
        edges_m = np.roll(self.outline_m, -1, axis=0) - self.outline_m
        shares = np.linspace(0, 1, max(28 // len(edges_m), 1), endpoint=False)[:, None]
        rim_m = (self.outline_m[:, None] + shares * edges_m[:, None]).reshape(-1, 2)
        rim_m, middle_m = np.vstack([rim_m, rim_m[0]]), rim_m.mean(axis=0)
        rings_m = middle_m + np.linspace(0, 1, 6)[:, None, None] * (rim_m - middle_m)
        return _sheet(np.dstack([rings_m, np.full(rings_m.shape[:2], self.table_z_m)]), 2, 1)

    def floor(self) -> Triangles:
        return self._side(2, 0)

    def walls(self) -> Triangles:
        """With the ceiling."""
        return joined([self._side(*each) for each in ((0, 0), (0, 1), (1, 0), (1, 1), (2, 1))])

    def _side(self, axis: int, end: int) -> Triangles:
        ceiling_m = max(self.floor_z_m + _ROOM_HEIGHT_M, self._eyes_m[:, 2].max(initial=0) + 0.3)
        ends_m = np.column_stack([self.walls_m, (self.floor_z_m, ceiling_m)])
        first, second = (axis + 1) % 3, (axis + 2) % 3
        count = 13 if (axis, end) == (2, 0) else 7
        spans_m = np.linspace(ends_m[0], ends_m[1], count)
        points_m = np.full((count, count, 3), ends_m[end, axis])
        points_m[..., first] = spans_m[:, first, None]
        points_m[..., second] = spans_m[:, second]
        return _sheet(points_m[:: 1 - 2 * end], axis, 1 - 2 * end)

    def _wall_places(self) -> FloatArray:
        inside_m = np.vstack(
            [self.outline_m, self._eyes_m[:, :2], _ARM_REACH_M * np.eye(2), [(-0.6, -1)]]
        )
        gaps_m = 0.15 + 2.4 * self._random.random((2, 2)) ** 1.5
        if self._room.furniture_seed is None:
            gaps_m[:] = _BARE_ROOM_M - _ARM_REACH_M
        return np.array([inside_m.min(axis=0) - gaps_m[0], inside_m.max(axis=0) + gaps_m[1]])

    def _support_table(self) -> None:
        random, under = self._random, self.around.at(z=self.floor_z_m)
        height_m, colour = _TABLE_HEIGHT_M - THICKNESS_M, furniture.dull(random)
        middle_m, edge = self.outline_m.mean(axis=0), self._room.table.colour
        for start, end in zip(self.outline_m, np.roll(self.outline_m, -1, axis=0), strict=True):
            (x, y), middle = end - start, (start + end) / 2
            side = under.at(middle[0], middle[1], height_m, atan2(y, x))
            side.box((hypot(x, y), 0.01, THICKNESS_M - 0.001), (0, 0.005, 0), edge)
        if len(self.outline_m) > 24 and random.random() < 0.6:
            under.cylinder(0.08, height_m, (*middle_m, 0), colour)
            for yaw in (0.8, 2.37):
                under.at(*middle_m).at(yaw=yaw).box(
                    (0.7, 0.06, 0.03 + yaw / 1e3), (0, 0, 0), colour
                )
            return
        for corner_m in self.outline_m[:: max(len(self.outline_m) // 4, 1)]:
            under.box(
                (0.05, 0.05, height_m), (*(middle_m + 0.88 * (corner_m - middle_m)), 0), colour
            )

    def _support_arm(self) -> None:
        """A plate on a frame, with the control box below, and a stand behind each camera."""
        random, height_m = self._random, -self.floor_z_m
        under, colour = (
            self.around.at(-0.12, 0, self.floor_z_m),
            BLACK if random.random() < 0.7 else ALUMINIUM,
        )
        depth, width = random.uniform((0.42, 0.3), (0.56, 0.7))
        furniture.legs(under, depth, width, height_m - 0.03, furniture.dull(random))
        under.box((0.36, 0.8 * width, 0.15), (0, 0, 0.1), furniture.dull(random), "print")
        furniture.loose_cable(under, random, 0.7)
        is_free = self._inside_table_m(0, 0) < 0
        plate = self.on_table if not is_free and self.table_z_m <= 0 else self.around
        plate.box((depth, width, 0.02), (-0.12, 0, -0.0205 if is_free else -0.019), colour)
        for x, y in random.integers(-4, 5, (24, 2)) / 9 * (depth, width):
            plate.cylinder(0.012, 0.002, (x - 0.12, y, 0), ALUMINIUM if colour == BLACK else BLACK)
        for y in (-0.4 * width, 0.4 * width) if self._room.has_litter else ():
            furniture.oddment(plate.at(-0.15, y, 0, random.uniform(0, 6)), random, 0.15)
        for eye_m in self._eyes_m:
            x, y = eye_m[:2] + 0.08 * (eye_m - STAGE_CENTRE_M)[:2]
            if hypot(x, y) > _ARM_REACH_M and self._inside_table_m(x, y) < -0.1:
                furniture.tripod(
                    self.around.at(x, y, self.floor_z_m), eye_m[2] - self.floor_z_m - 0.05, BLACK
                )

    def _dress_walls(self, lamp_m: tuple[float, float, float]) -> None:
        random, towards = self._random, (lamp_m - STAGE_CENTRE_M)[:2]
        lit_from = int(np.abs(towards).argmax()), int(towards[np.abs(towards).argmax()] > 0)
        skirting = furniture.dull(random)
        for axis, end in ((0, 0), (0, 1), (1, 0), (1, 1)):
            foot_m, width = self.walls_m.mean(axis=0), float(np.ptp(self.walls_m[:, 1 - axis]))
            foot_m[axis] = self.walls_m[end, axis]
            wall = self.around.at(foot_m[0], foot_m[1], self.floor_z_m, np.pi * (axis / 2 + end))
            wall.box((0.03, width, 0.09), (0, 0, 0), skirting)
            if self._room.has_window and (axis, end) == lit_from:
                _window(wall, random, width)
                continue
            for y, z, across, tall in random.uniform(
                (-0.45, 0.2, 0.1, 0.1), (0.45, 1.5, 0.9, 0.8), (4, 4)
            ):
                wall.box(
                    (0.01 + 0.03 * tall, across, tall),
                    (0, y * width, z),
                    furniture.any_colour(random),
                    "print",
                )
            for y in random.uniform(-0.5, 0.5, 3):
                wall.box((0.008, 0.012, _ROOM_HEIGHT_M), (0, y * width, 0), (0.25, 0.25, 0.25))

    def _furnish(self) -> None:
        random, clutter = self._random, self._room.clutter
        shares = np.array([piece[3] for piece in PIECES]) * random.uniform(0.2, 1, len(PIECES))
        for index in random.choice(len(PIECES), round(5 + 22 * clutter), p=shares / shares.sum()):
            piece, radius_m, height_m, _ = PIECES[index]
            for x, y in self._places(radius_m):
                spot = _Spot(x, y, radius_m, self.floor_z_m + height_m)
                is_in_reach = spot.top_m > 0.3 and hypot(x, y) < 0.35 + radius_m
                if (
                    self._inside_table_m(x, y) < -0.85 * radius_m
                    and not is_in_reach
                    and self._takes(spot)
                ):
                    facing = round(atan2(-y, STAGE_CENTRE_M[0] - x) / (np.pi / 2)) * np.pi / 2
                    piece(
                        self.around.at(x, y, self.floor_z_m, facing + random.normal(0, 0.12)),
                        random,
                        clutter,
                    )
                    break

    def _places(self, radius_m: float) -> Iterator[tuple[float, float]]:
        """Try near the table first."""
        for distance_m in np.sort(self._random.uniform(0.6, 3.2, 14)):
            bearing = self._random.uniform(0, 2 * np.pi)
            point_m = STAGE_CENTRE_M[:2] + distance_m * np.array([np.cos(bearing), np.sin(bearing)])
            x, y = point_m.clip(self.walls_m[0] + radius_m, self.walls_m[1] - radius_m).tolist()
            yield x, y

    def _litter_table(self) -> None:
        random, work = self._random, cv2.convexHull(self._work_m.astype(np.float32))
        low_m, high_m = self.outline_m.min(axis=0), self.outline_m.max(axis=0)
        count = round(110 * self._room.clutter**2 * np.prod(high_m - low_m))
        for x, y, size_m, yaw in random.uniform(
            (*low_m, 0.07, 0), (*high_m, 0.26, 6), (min(count, 150), 4)
        ):
            from_work_m = -cv2.pointPolygonTest(work, (x, y), True) - size_m / 2
            spot = _Spot(x, y, 0.3 * size_m, self.table_z_m + 0.7 * size_m)
            if (
                from_work_m > 0.25 * size_m
                and self._inside_table_m(x, y) > 0.3 * size_m
                and self._takes(spot)
            ):
                furniture.oddment(self.on_table.at(x, y, self.table_z_m, yaw), random, size_m)

    def _mark_table(self) -> None:
        """Each table has more of some kinds than of others, and most near the work."""
        random, low_m, high_m = self._random, *_MARKED_M
        count = round(MOST_MARKS * self._room.table_marks * np.prod(high_m - low_m))
        marks = (*FLAT, *LOW)
        kinds = random.choice(
            len(marks), count, p=random.dirichlet([0.7] * len(FLAT) + [1.5] * len(LOW))
        )
        for layer, (x, y, yaw) in enumerate(random.uniform((*low_m, 0), (*high_m, 6), (count, 3))):
            mark, z_m = marks[kinds[layer]], LAYERS_M * (layer + 8) / (count + 8)
            if self._inside_table_m(x, y) < RADIUS_M:
                continue
            if mark in FLAT:
                mark(self.marks.at(x, y, self.table_z_m + z_m, yaw), random)
            elif all(cv2.pointPolygonTest(p, (x, y), True) < -LOW_RADIUS_M for p in self._parts):
                mark(self.on_table.at(x, y, self.table_z_m, yaw), random)

    def _inside_table_m(self, x: float, y: float) -> float:
        return cv2.pointPolygonTest(self._table, (x, y), True)

    def _takes(self, spot: _Spot) -> bool:
        """Keep the spot if it is free, and out of each line from a fixed camera to the work."""
        if any(
            hypot(spot.x - o.x, spot.y - o.y) < 0.9 * (spot.radius_m + o.radius_m)
            for o in self._spots
        ):
            return False
        for eye_m in self._eyes_m:
            rays_m, offset_m = self._work_m - eye_m[:2], np.array([spot.x, spot.y]) - eye_m[:2]
            lengths_m = np.hypot(*rays_m.T) + 1e-9
            shares = (rays_m @ offset_m / lengths_m**2).clip(0, 1)
            is_across = (
                np.hypot(*(shares[:, None] * rays_m - offset_m).T) < 1.25 * spot.radius_m + 0.05
            )
            farthest = np.minimum(shares + 1.25 * spot.radius_m / lengths_m, 1)
            if (
                is_across & (eye_m[2] + farthest * (self.table_z_m - eye_m[2]) < spot.top_m + 0.05)
            ).any():
                return False
        self._spots.append(spot)
        return True


def _window(wall: Sketch, random: Generator, width: float) -> None:
    """Panes with buildings behind them, which may reach down to the floor."""
    sill_m, frame = random.choice((0.1, 0.8)), furniture.dull(random)
    wall.box((0.01, width, 2.6 - sill_m), (0, 0, sill_m), _SKY, "glow")
    for y in np.arange(-width / 2, width / 2, random.uniform(0.5, 1.2)):
        wall.box((0.16, 0.06, 2.6), (0, y, 0), frame)
    for z in (sill_m, sill_m + random.uniform(0.5, 1.0), 2.6):
        wall.box((0.12, width, 0.05), (0, 0, z), frame)


def _sheet(points_m: FloatArray, axis: int, sign: int) -> Triangles:
    """Return a white, flat grid (rows, columns, 3) that faces along an axis."""
    rows, columns = points_m.shape[:2]
    vertices = np.zeros((rows * columns, 11), np.float32)
    vertices[:, :3], vertices[:, 3 + axis], vertices[:, 6:9] = points_m.reshape(-1, 3), sign, 1
    vertices[:, 9:] = np.delete(vertices[:, :3], axis, axis=1)
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    faces = first + np.array([0, columns, columns + 1, 0, columns + 1, 1])
    return Triangles(vertices, faces.reshape(-1, 3).astype(np.int32))
