"""How far points lie outside an obstacle: never more than the truth, and zero or less inside."""

from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_sim.layout import Shape
from franka_vla_sim.mesh_files import fitted, read_mesh
from sim_datagen.planning.planner import Obstacle

_NEIGHBOURS = np.array([each for each in product((-1, 0, 1), repeat=3) if any(each)])
_DIRECTIONS = _NEIGHBOURS / np.linalg.norm(_NEIGHBOURS, axis=1, keepdims=True)


def distances_m(points_m: FloatArray, obstacle: Obstacle) -> FloatArray:
    """Return the distance of each of points (..., 3)."""
    shape, local = obstacle.shape, (points_m - obstacle.pose[:3, 3]) @ obstacle.pose[:3, :3]
    if shape.mesh_file is not None:
        normals, offsets_m = _bounding_planes(shape, shape.mesh_file)
        return np.asarray((local @ normals.T - offsets_m).max(axis=-1))
    x, y, z = np.moveaxis(np.abs(local), -1, 0)
    half_x, half_y, half_z = np.array(shape.size_m) / 2
    if shape.kind == "sphere":
        return np.asarray(np.sqrt(x * x + y * y + z * z) - max(half_x, half_y, half_z))
    if shape.kind in ("cylinder", "capsule"):
        across_squared = np.maximum(np.sqrt(x * x + y * y) - half_x, 0) ** 2
    else:
        across_squared = np.maximum(x - half_x, 0) ** 2 + np.maximum(y - half_y, 0) ** 2
    return np.asarray(np.sqrt(across_squared + np.maximum(z - half_z, 0) ** 2))


@lru_cache(maxsize=256)
def _bounding_planes(shape: Shape, mesh_file: Path) -> tuple[FloatArray, FloatArray]:
    """Return 26 planes around a mesh, square to its part's axes: those it is grasped along."""
    normals = _DIRECTIONS @ shape.pose.matrix[:3, :3]
    points_m = fitted(read_mesh(mesh_file).convex_hull.vertices, shape.size_m)
    return normals, (points_m @ normals.T).max(axis=0)
