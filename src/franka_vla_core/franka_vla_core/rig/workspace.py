"""The `workspace` section of a rig: the table, the box that the hand stays in, and obstacles."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from franka_vla_core.cameras.camera import Coordinate
from franka_vla_core.pose import Pose
from franka_vla_core.support.documents import Document, SparseDocument

MAX_OBSTACLES = 100
MARGIN_LIMIT_SCALE = 0.1
type Extent = Annotated[float, Field(ge=0.001, le=20)]


class CellObstacle(Pose):
    """Something that stands in the cell for good, such as a shelf, by its centre and full size."""

    name: Annotated[str, Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f]*$")]
    size_m: tuple[Extent, Extent, Extent]
    translation: tuple[Coordinate, Coordinate, Coordinate]
    shape: Literal["box", "cylinder"] = "box"
    """A cylinder's axis is its z."""

    @model_validator(mode="after")
    def _cylinder_is_round(self) -> Self:
        if self.shape == "cylinder" and self.size_m[0] != self.size_m[1]:
            raise ValueError("a cylinder's size_m is its diameter twice, and then its length")
        return self

    @property
    def top_m(self) -> float:
        return self.translation[2] + float(abs(self.matrix[2, :3]) @ self.size_m) / 2


class TableEdges(Document):
    """The least and the greatest x and y of the table's top."""

    min_m: tuple[Coordinate, Coordinate]
    max_m: tuple[Coordinate, Coordinate]

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        _require_rising(self.min_m, self.max_m)
        return self


class Workspace(SparseDocument):
    """The table, the box that the hand stays in, and what else the arm must keep out of."""

    table_z_m: Annotated[float, Field(ge=-1, le=0.3)]
    min_m: tuple[Coordinate, Coordinate, Coordinate]
    max_m: tuple[Coordinate, Coordinate, Coordinate]
    wrist_camera_radius_m: Annotated[float, Field(ge=0, le=0.15)]
    table_edges: TableEdges | None = None
    """Without them, the table is an endless plane."""
    obstacles: Annotated[tuple[CellObstacle, ...], Field(max_length=MAX_OBSTACLES)] = ()
    obstacle_margin_m: Annotated[float, Field(ge=0.015, le=0.3)] = 0.02
    """It covers the way between checked poses, and overshoot up to `MARGIN_LIMIT_SCALE`."""
    held_radius_m: Annotated[float, Field(ge=0, le=0.5)] = 0.05

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        _require_rising(self.min_m, self.max_m)
        if (edges := self.table_edges) and not all(
            edges.min_m[axis] < self.max_m[axis] and self.min_m[axis] < edges.max_m[axis]
            for axis in (0, 1)
        ):
            raise ValueError(
                "table_edges lie wholly outside min_m and max_m, so no table would be guarded; "
                "give them from the arm's base, in metres"
            )
        names = [each.name for each in self.obstacles]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"two obstacles are called '{name}'; give each a name of its own")
        return self


def _require_rising(least: tuple[float, ...], most: tuple[float, ...]) -> None:
    if any(low >= high for low, high in zip(least, most, strict=True)):
        raise ValueError("each value of min_m must be below that of max_m")
