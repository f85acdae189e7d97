"""Many plain solids as a few meshes, fast enough to furnish a room for every episode."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from math import atan2, hypot
from typing import Literal

import numpy as np
import trimesh

from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Rgb
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.rendering.triangles import Triangles, joined, shaded

type Point = Sequence[float] | FloatArray
type Coat = Literal["paint", "print", "glow"]
"""Plain colour; a colour under printed matter; or light of its own, as a screen has."""
type _Solid = tuple[Coat, str, FloatArray, Point, Rgb]

_PRINT_M = 0.3


class Sketch:
    """Solids in a frame. Each stands on the point that it is given, and sizes are in metres."""

    def __init__(self, frame: FloatArray | None = None, solids: list[_Solid] | None = None) -> None:
        self._frame = np.eye(4) if frame is None else frame
        self._solids = [] if solids is None else solids

    def at(
        self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0, pitch: float = 0
    ) -> "Sketch":
        """Return the same sketch, to draw in it from another frame."""
        return Sketch(self._frame @ at(x, y, z, yaw=yaw, pitch=pitch), self._solids)

    def box(self, size: Point, foot: Point, colour: Rgb, coat: Coat = "paint") -> None:
        self._add(coat, "box", at(*foot), size, colour)

    def patch(self, length: float, width: float, colour: Rgb, coat: Coat = "paint") -> None:
        self._solids.append((coat, "patch", self._frame, (length, width, 1), colour))

    def cushion(self, size: Point, foot: Point, colour: Rgb) -> None:
        self._add("paint", "cushion", at(*foot), size, colour)

    def cylinder(self, diameter: float, height: float, foot: Point, colour: Rgb) -> None:
        self._add("paint", "cylinder", at(*foot), (diameter, diameter, height), colour)

    def rod(self, start: Point, end: Point, diameter: float, colour: Rgb) -> None:
        x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
        pose = at(*start, yaw=atan2(y, x), pitch=atan2(hypot(x, y), z))
        self._add("paint", "rod", pose, (diameter, diameter, hypot(x, y, z) + diameter / 3), colour)

    def cable(self, points: FloatArray, diameter: float, colour: Rgb) -> None:
        for start, end in pairwise(points.tolist()):
            self.rod(start, end, diameter, colour)

    def meshes(self, sectors: int = 1) -> Iterator[tuple[Coat, Triangles]]:
        """Yield one for each coat and each direction from the work, so that most can be skipped."""
        groups = defaultdict[tuple[Coat, int], dict[str, list[_Solid]]](lambda: defaultdict(list))
        for solid in self._solids:
            x, y = solid[2][:2, 3].tolist()
            sector = int(atan2(y, x - 0.45) / (2 * np.pi) % 1 * sectors)
            groups[solid[0], sector][solid[1]].append(solid)
        for (coat, _), forms in groups.items():
            yield coat, joined([_copies(form, solids) for form, solids in forms.items()])

    def _add(self, coat: Coat, form: str, pose: FloatArray, size: Point, colour: Rgb) -> None:
        self._solids.append((coat, form, self._frame @ pose, size, colour))


def _copies(form: str, solids: list[_Solid]) -> Triangles:
    unit = _unit(form)
    poses, sizes, colours = (np.array([solid[i] for solid in solids]) for i in (2, 3, 4))
    turns, sizes = poses[:, :3, :3].swapaxes(1, 2), np.maximum(sizes, 1e-4)[:, None]
    points, normals = unit.vertices[:, :3] * sizes, unit.vertices[:, 3:6] / sizes
    vertices = np.empty((*points.shape[:2], 11), np.float32)
    vertices[..., :3] = points @ turns + poses[:, None, :3, 3]
    vertices[..., 3:6] = normals / np.linalg.norm(normals, axis=2, keepdims=True) @ turns
    vertices[..., 6:9] = colours[:, None]
    along = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(unit.vertices[:, 3:6]).argmax(axis=1)]
    # Each solid shows another part of the print.
    places = np.take_along_axis(points, along[None], axis=2) + 7 * poses[:, None, :2, 3]
    vertices[..., 9:] = places / _PRINT_M * (1, -1)
    faces = unit.faces + len(unit.vertices) * np.arange(len(solids))[:, None, None]
    return Triangles(vertices.reshape(-1, 11), faces.reshape(-1, 3).astype(np.int32))


@cache
def _unit(form: str) -> Triangles:
    if form == "rod":  # It has no ends, and five sides that are shaded as if round.
        turns = np.linspace(0, 2 * np.pi, 5, endpoint=False)
        vertices = np.zeros((10, 11), np.float32)
        vertices[:, 3:5] = np.tile(np.column_stack([np.cos(turns), np.sin(turns)]), (2, 1))
        vertices[:, :2], vertices[5:, 2] = vertices[:, 3:5] / 2, 1
        sides = [((i, j, j + 5), (i, j + 5, i + 5)) for i, j in pairwise([*range(5), 0])]
        return Triangles(vertices, np.array(sides, np.int32).reshape(-1, 3))
    if form == "patch":
        square = [(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)]
        return shaded(trimesh.Trimesh(square, [(0, 1, 2), (0, 2, 3)]), mapped=False)
    if form == "cushion":
        mesh = trimesh.creation.icosphere(1)
        mesh.vertices = np.sign(mesh.vertices) * np.abs(mesh.vertices) ** 0.5 / 2
    else:
        mesh = (
            trimesh.creation.box()
            if form == "box"
            else trimesh.creation.cylinder(0.5, 1, sections=10)
        )
    return shaded(mesh.apply_translation((0, 0, 0.5)), mapped=False)
