"""A link's geometry as triangles, in the link's frame unless a function says otherwise."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from franka_vla_core.embodiment.description import Geometry
from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Rgb, Shape
from franka_vla_sim.rendering.triangles import UNPAINTED, shape_triangles


def meshes_by_colour(geometry: Geometry) -> dict[Rgb, trimesh.Trimesh]:
    """Return the full-detail surface in the geometry's own frame, as one mesh for each colour."""
    colour = geometry.colour or UNPAINTED
    if geometry.file is None:
        made = shape_triangles(Shape(geometry.kind, geometry.size))
        return {colour: trimesh.Trimesh(made.vertices[:, :3], made.faces)}
    groups = defaultdict(list)
    for own_colour, triangles in _pieces(Path(geometry.file)):
        # A mirrored scale turns each triangle inside out.
        corners = triangles[:, :: int(np.sign(np.prod(geometry.size)))] * geometry.size
        groups[own_colour or colour].append(corners.reshape(-1, 3))
    joined = {each: np.concatenate(group) for each, group in groups.items()}
    return {
        each: trimesh.Trimesh(points, np.arange(len(points)).reshape(-1, 3))
        for each, points in joined.items()
    }


def placed_triangles(geometry: Geometry) -> FloatArray:
    """Return every triangle, shape (n, 3, 3)."""
    pose = geometry.pose.matrix
    triangles = np.concatenate([mesh.triangles for mesh in meshes_by_colour(geometry).values()])
    return np.asarray(triangles @ pose[:3, :3].T + pose[:3, 3])


@lru_cache(maxsize=128)
def convex_hull(geometry: Geometry) -> trimesh.Trimesh:
    """Return what the geometry collides as. Callers share it: do not edit it."""
    hull: trimesh.Trimesh = trimesh.convex.convex_hull(placed_triangles(geometry).reshape(-1, 3))
    return hull


@lru_cache(maxsize=8)
def _pieces(path: Path) -> list[tuple[Rgb | None, FloatArray]]:
    """As in ROS, a robot's mesh has the axes of its link, whatever up axis its file names."""
    if not path.is_file():
        raise InputError(
            f"The robot's mesh {path} is missing. Put it back, or correct `asset` in the model "
            "file and run `franka-vla bake` on it."
        )
    try:
        found: list[Any] = trimesh.load_scene(path).dump()
        pieces = [
            (_own_colour(piece, path), piece.triangles * _metres_per_unit(piece))
            for piece in found
            if isinstance(piece, trimesh.Trimesh) and len(piece.faces)
        ]
    except Exception as error:  # parsers raise whatever a damaged file leads them to
        raise InputError(f"{path} cannot be read as a mesh ({error}). Export it again.") from error
    if not pieces:
        raise InputError(f"{path} holds no faces. Export it again as a mesh.")
    return pieces


def _own_colour(piece: Any, path: Path) -> Rgb | None:
    material = getattr(piece.visual, "material", None)
    # trimesh makes a material up for an OBJ file that lacks its own.
    if material is None or (
        path.suffix.lower() == ".obj" and material.name in (None, "material_0")
    ):
        return None
    red, green, blue, _ = material.main_color / 255
    return red, green, blue


def _metres_per_unit(piece: Any) -> float:
    return float(trimesh.units.unit_conversion(piece.units, "meters")) if piece.units else 1.0
