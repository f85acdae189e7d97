"""The table and the room around it, as boxes that any renderer can draw. None of them collides."""

import colorsys
from collections.abc import Iterator
from itertools import product

import numpy as np

from franka_vla_core.pose import Pose, Vector3
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Rgb, Shape

TABLE_X_M = (-0.35, 1.0)
TABLE_Y_M = (-0.8, 0.8)

_TABLE_HEIGHT_M = 0.75
_TABLE_THICKNESS_M = 0.04
_LEG_M = 0.05
_CLEAR_OF_BASE_M = 0.2
_ROOM_HEIGHT_M = 3.2
_FREE_FLOOR_M = 2.0
_FURNITURE_DEPTH_M = 0.7
_STEEL: Rgb = (0.3, 0.31, 0.33)


def table_top(rig: Rig) -> Shape:
    """A table that is higher than the arm's base begins in front of it."""
    top_m = rig.workspace.table_z_m
    back_m = _CLEAR_OF_BASE_M if top_m > _TABLE_THICKNESS_M else TABLE_X_M[0]
    low = (back_m, TABLE_Y_M[0], top_m - _TABLE_THICKNESS_M)
    return _box(low, (TABLE_X_M[1], TABLE_Y_M[1], top_m))


def floor(rig: Rig) -> Shape:
    reach, level = _wall_distance_m(rig), _floor_z_m(rig)
    return _box((-reach, -reach, level - 0.1), (reach, reach, level))


def walls(rig: Rig) -> list[Shape]:
    """Return four walls and the ceiling."""
    near, bottom = _wall_distance_m(rig), _floor_z_m(rig)
    far, top = near + 0.1, max(bottom + _ROOM_HEIGHT_M, near)
    return [
        _box((near, -far, bottom), (far, far, top)),
        _box((-far, -far, bottom), (-near, far, top)),
        _box((-far, near, bottom), (far, far, top)),
        _box((-far, -far, bottom), (far, -near, top)),
        _box((-far, -far, top), (far, far, top + 0.1)),
    ]


def furniture(rig: Rig, seed: int | None) -> list[tuple[Shape, Rgb]]:
    """Return the table's legs, the arm's pedestal and, given a seed, what stands by the walls."""
    level, top = _floor_z_m(rig), table_top(rig)
    (width, depth, _), (x, y, z) = top.size_m, top.pose.translation
    pieces = [(_box((-0.16, -0.11, level), (0.09, 0.11, -0.001)), _STEEL)]
    for along, across in product((-1, 1), repeat=2):
        leg_x, leg_y = x + along * (width / 2 - 2 * _LEG_M), y + across * (depth / 2 - 2 * _LEG_M)
        leg = Shape(
            "box", (_LEG_M, _LEG_M, z - level), Pose(translation=(leg_x, leg_y, (z + level) / 2))
        )
        pieces.append((leg, _STEEL))
    if seed is not None:
        pieces += _cabinets(_wall_distance_m(rig), level, np.random.default_rng(seed))
    return pieces


def _cabinets(
    wall_m: float, floor_z_m: float, random: np.random.Generator
) -> Iterator[tuple[Shape, Rgb]]:
    """Line each wall with gaps and stacks of boxes, a little apart like drawers."""
    for axis, side in product((0, 1), (-1, 1)):
        start_m = -wall_m + _FURNITURE_DEPTH_M
        while (end_m := start_m + random.uniform(0.35, 1.0)) < wall_m:
            front_m = wall_m - random.uniform(0.3, _FURNITURE_DEPTH_M)
            colour = colorsys.hsv_to_rgb(
                random.uniform(), 0.6 * random.uniform() ** 3, random.uniform(0.2, 0.9)
            )
            height_m = random.uniform(0.2, 0.55)
            for level in range(random.integers(5)):
                bottom_m = floor_z_m + level * height_m
                corners = np.array([(side * front_m, start_m), (side * wall_m, end_m)])
                (x0, y0), (x1, y1) = np.sort(np.roll(corners, axis, axis=1), axis=0)
                yield _box((x0, y0, bottom_m), (x1, y1, bottom_m + height_m - 0.015)), colour
            start_m = end_m + random.uniform(0.02, 0.5)


def _floor_z_m(rig: Rig) -> float:
    return rig.workspace.table_z_m - _TABLE_HEIGHT_M


def _wall_distance_m(rig: Rig) -> float:
    """Leave every camera in front of the furniture."""
    farthest_m = max(max(map(abs, camera.pose.translation)) for camera in rig.cameras.values())
    return max(_FREE_FLOOR_M, farthest_m + 0.5) + _FURNITURE_DEPTH_M


def _box(low: Vector3, high: Vector3) -> Shape:
    (x0, y0, z0), (x1, y1, z1) = low, high
    centre = Pose(translation=((x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2))
    return Shape("box", (x1 - x0, y1 - y0, z1 - z0), centre)
