"""Reading a user's mesh file."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import trimesh

from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Vector3

MESH_SUFFIXES = (".obj", ".stl", ".glb")
MAX_MESH_BYTES = 100_000_000
_Z_UP_FROM_Y_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def read_mesh(path: Path) -> trimesh.Trimesh:
    """Return the triangles in a file, in its units, with z up. Callers share it: do not edit it."""
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(f"{path} is not a mesh file. Export it as OBJ, STL or GLB.")
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if status.st_size > MAX_MESH_BYTES:
        raise InputError(f"{path} is larger than {MAX_MESH_BYTES // 10**6} MB. Decimate the mesh.")
    return _read(path, status.st_mtime_ns)


def fitted(vertices: FloatArray, size_m: Vector3) -> FloatArray:
    """Return vertices centred on their bounding box, which is scaled to `size_m`."""
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    return np.asarray((vertices - (low + high) / 2) * size_m / (high - low))


@lru_cache(maxsize=32)
def _read(path: Path, _modified_ns: int) -> trimesh.Trimesh:
    try:
        loaded = trimesh.load_mesh(path, skip_materials=True)
        mesh = trimesh.Trimesh(loaded.vertices, loaded.faces)
    except Exception as error:  # trimesh's parsers raise whatever a damaged file leads them to
        raise InputError(f"{path} cannot be read as a mesh ({error}). Export it again.") from error
    if len(mesh.faces) == 0 or np.linalg.matrix_rank(mesh.vertices - mesh.vertices[0]) < 3:
        raise InputError(f"{path} is empty or flat. Export a solid object as triangles.")
    if path.suffix.lower() == ".glb":
        mesh.apply_transform(_Z_UP_FROM_Y_UP)
    return mesh
