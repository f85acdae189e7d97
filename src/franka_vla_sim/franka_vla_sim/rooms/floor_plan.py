"""A room as plain data: its walls, its counter and its furniture, all of which are solid."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt

from franka_vla_core.cameras.camera import Coordinate
from franka_vla_core.pose import Pose
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document
from franka_vla_sim.layout import Shape
from franka_vla_sim.objects.shapes import at

FLOOR, WALL, FURNITURE = "floor", "wall", "furniture"
"""Their names in contacts. The counter is `table`."""
CEILING_M = 3.0
_WALL_M = 0.2
_UNDER_WHEELS_M = 0.001

type CounterKind = Literal["cupboards", "drawers", "island", "workbench"]
type PieceKind = Literal[
    "desk", "shelves", "cabinet", "chair", "trolley", "sofa", "cartons", "stand", "partition"
]


class Rectangle(Document):
    """The least and the greatest x and y."""

    min_m: tuple[Coordinate, Coordinate]
    max_m: tuple[Coordinate, Coordinate]

    @property
    def ends_m(self) -> FloatArray:
        return np.array([self.min_m, self.max_m])

    @property
    def corners_m(self) -> FloatArray:
        """Anticlockwise."""
        (x0, y0), (x1, y1) = self.min_m, self.max_m
        return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])

    def gaps_m(self, points_m: FloatArray) -> FloatArray:
        """Return how far each of the points (n, 2) lies outside."""
        return np.asarray(np.hypot(*(points_m - points_m.clip(self.min_m, self.max_m)).T))


class Furnishing(Document):
    """One piece of furniture. It collides as the box around it."""

    kind: PieceKind
    seed: NonNegativeInt
    place_m: tuple[Coordinate, Coordinate]
    quarter_turns: int
    bounds: Rectangle
    height_m: Annotated[float, Field(gt=0, le=CEILING_M)]


class FloorPlan(Document):
    """A room, in a frame of its own, in which the counter's front faces -x."""

    yaw_rad: float
    """Of that frame in the world, with which it shares its origin."""
    floor_z_m: Coordinate
    walls: Rectangle
    counter: Rectangle
    counter_kind: CounterKind
    furniture: Annotated[tuple[Furnishing, ...], Field(max_length=100)] = ()

    def in_world_m(self, points_m: FloatArray) -> FloatArray:
        return np.asarray(points_m @ at(yaw=-self.yaw_rad)[:2, :2])

    def in_room_m(self, points_m: FloatArray) -> FloatArray:
        return np.asarray(points_m @ at(yaw=self.yaw_rad)[:2, :2])

    def counter_shape(self, top_m: float) -> Shape:
        return self._box(self.counter.ends_m, self.floor_z_m, top_m)

    def solids(self) -> dict[str, list[Shape]]:
        """Return all but the counter, as boxes in the world frame."""
        floor_m, outside_m = self.floor_z_m, self.walls.ends_m + np.array([[-_WALL_M], [_WALL_M]])
        walls = []
        for end, axis in np.ndindex(2, 2):
            ends_m = outside_m.copy()
            ends_m[1 - end, axis] = self.walls.ends_m[end, axis]
            walls.append(self._box(ends_m, floor_m, floor_m + CEILING_M))
        return {
            FLOOR: [self._box(outside_m, floor_m - _WALL_M, floor_m - _UNDER_WHEELS_M)],
            WALL: walls,
            FURNITURE: [
                self._box(each.bounds.ends_m, floor_m, floor_m + each.height_m)
                for each in self.furniture
            ],
        }

    def _box(self, ends_m: FloatArray, bottom_m: float, top_m: float) -> Shape:
        x, y = ends_m.mean(axis=0)
        depth, width = np.abs(ends_m[1] - ends_m[0]).tolist()
        pose = at(yaw=self.yaw_rad) @ at(x, y, (bottom_m + top_m) / 2)
        return Shape("box", (depth, width, top_m - bottom_m), Pose.from_matrix(pose))


def bare_room(floor_z_m: float) -> FloorPlan:
    """Return the room of a scene without a task, whose counter stands well ahead of the origin."""
    return FloorPlan(
        yaw_rad=0,
        floor_z_m=floor_z_m,
        walls=Rectangle(min_m=(-2.2, -2.2), max_m=(2.2, 2.2)),
        counter=Rectangle(min_m=(1.6, -1), max_m=(2.2, 1)),
        counter_kind="cupboards",
    )
