"""A user's mesh, MJCF or URDF file as a model: light enough to draw, and cut into convex pieces.

That takes seconds, so it is kept in the user's cache under the content of the files.
"""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import cast

import numpy as np
import trimesh
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.cache import Arrays, cached_arrays
from franka_vla_sim.meshes.common import Axis, Patch
from franka_vla_sim.meshes.convex import decomposed
from franka_vla_sim.meshes.files import (
    Z_UP_FROM,
    explained,
    file_stamp,
    mesh_sources,
    painted_surface,
)
from franka_vla_sim.meshes.paint import paint_sources

DESCRIPTION_SUFFIXES = (".xml", ".mjcf", ".urdf")
MAX_FACES = 24_000
"""A mesh with more is thinned out to about this many."""
_CACHE = "models-v1"
_PATCH_ARRAYS = ("vertices", "faces", "colours", "uv", "picture")


@dataclass(frozen=True, eq=False)
class Model:
    """An object's looks and solid form, in its file's unit, with z up and centred on its box."""

    patches: tuple[Patch, ...]
    pieces: tuple[FloatArray, ...]
    """The corners of each convex piece."""
    size: FloatArray
    up: Axis
    """The axis that is up in the file."""
    metres_per_unit: float

    @cached_property
    def has_own_colours(self) -> bool:
        return any(patch.has_own_colours for patch in self.patches)


def read_model(path: Path) -> Model:
    """Return the model of a file. Callers share it: do not edit it."""
    return _model(path, model_checksum(path))


def is_description(path: Path) -> bool:
    return path.suffix.lower() in DESCRIPTION_SUFFIXES


def model_sources(path: Path) -> tuple[Path, ...]:
    """Return every file that a model is read from, its own first."""
    with explained(path):
        return _sources(path, file_stamp(path))


def model_checksum(path: Path) -> str:
    """Return text that changes with any of those files, and not with where they are."""
    with explained(path):
        return _checksum(model_sources(path), tuple(map(file_stamp, model_sources(path))))


@lru_cache(maxsize=16384)
def _sources(path: Path, _stamp: Hashable) -> tuple[Path, ...]:
    if not is_description(path):
        return (*mesh_sources(path), *paint_sources(path))
    from franka_vla_sim.assets.files import asset_sources
    from franka_vla_sim.meshes.described import WHAT

    meshes, others = asset_sources(path, WHAT)
    files = [file for mesh in meshes for file in model_sources(mesh)]
    return tuple(dict.fromkeys([path, *others, *files]))


@lru_cache(maxsize=16384)
def _checksum(files: tuple[Path, ...], _stamps: Hashable) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:24]


@lru_cache(maxsize=32)
def _model(path: Path, checksum: str) -> Model:
    found = cached_arrays(_CACHE, checksum, lambda: _prepared(path))
    patches = tuple(
        Patch(**{key: found[f"{key}{i}"] for key in _PATCH_ARRAYS if f"{key}{i}" in found})  # type: ignore[arg-type]
        for i in range(int(found["patches"]))
    )
    pieces = tuple(np.split(found["corners"], found["ends"][:-1]))
    up = cast(Axis, str(found["up"]))
    return Model(patches, pieces, found["size"], up, float(found["metres_per_unit"]))


def _prepared(path: Path) -> Arrays:
    up: Axis = "z"
    if is_description(path):
        from franka_vla_sim.meshes.described import described_surface

        patches, metres_per_unit = described_surface(path), 1.0
        if not patches:
            raise InputError(f"{path} has no mesh and no shape. Give the file of an object.")
    else:
        patches, up, metres_per_unit = painted_surface(path)
    points = np.concatenate([patch.vertices for patch in patches]) @ Z_UP_FROM[up][:3, :3].T
    centring = Z_UP_FROM[up].copy()
    centring[:3, 3] = -(points.min(axis=0) + points.max(axis=0)) / 2
    patches = _thinned([patch.moved(centring) for patch in patches])
    pieces = decomposed(whole_mesh(patches))
    return {
        "patches": np.array(len(patches)),
        "corners": np.concatenate(pieces),
        "ends": np.cumsum([len(piece) for piece in pieces]),
        "size": np.ptp(points, axis=0),
        "up": np.array(up),
        "metres_per_unit": np.array(metres_per_unit),
    } | {
        f"{key}{index}": values
        for index, patch in enumerate(patches)
        for key in _PATCH_ARRAYS
        if (values := getattr(patch, key)) is not None
    }


def whole_mesh(patches: list[Patch] | tuple[Patch, ...]) -> trimesh.Trimesh:
    """Return one mesh, with the patches' faces in their order and the seams closed."""
    starts = np.cumsum([0, *(len(patch.vertices) for patch in patches)])
    faces = [patch.faces + start for patch, start in zip(patches, starts, strict=False)]
    points = np.concatenate([patch.vertices for patch in patches])
    merged, of_point = np.unique(points, axis=0, return_inverse=True)
    return trimesh.Trimesh(merged, of_point.ravel()[np.concatenate(faces)], process=False)


def _thinned(patches: list[Patch]) -> list[Patch]:
    """Merge the vertices in each cell of a grid. Unlike a simplifier, this keeps the pictures."""
    if sum(len(patch.faces) for patch in patches) <= MAX_FACES:
        return patches
    area = sum(trimesh.Trimesh(each.vertices, each.faces, process=False).area for each in patches)
    points = np.concatenate([patch.vertices for patch in patches])
    steps = ((points - points.min(axis=0)) / np.sqrt(3 * area / MAX_FACES)).astype(np.int64)
    cells = np.unique(steps @ (2**40, 2**20, 1), return_inverse=True)[1]
    centres = _means(points, cells)
    ends = np.cumsum([len(patch.vertices) for patch in patches])[:-1]
    merged = map(_merged, patches, np.split(cells, ends), [centres] * len(patches))
    return [patch for patch in merged if len(patch.faces)]


def _merged(patch: Patch, cells: np.ndarray, centres: FloatArray) -> Patch:
    groups = np.unique(cells, return_inverse=True)[1]
    if patch.picture is not None and patch.uv is not None:
        # The two sides of a seam lie far apart in the picture, and must stay two vertices.
        same = np.unique(np.column_stack([cells, patch.uv]), axis=0, return_inverse=True)[1].ravel()
        first, second = patch.faces.ravel(), patch.faces[:, (1, 2, 0)].ravel()
        inside = cells[first] == cells[second]
        edges = (np.ones(inside.sum(), bool), (same[first[inside]], same[second[inside]]))
        groups = connected_components(coo_matrix(edges, (same.max() + 1,) * 2), False)[1][same]
    corners = cells[patch.faces]
    faces = groups[patch.faces[(corners != corners[:, (1, 2, 0)]).all(axis=1)]]
    return replace(
        patch,
        vertices=centres[cells[np.unique(groups, return_index=True)[1]]],
        faces=faces.astype(np.int64),
        colours=None if patch.colours is None else _means(patch.colours, groups),
        uv=None if patch.uv is None else _means(patch.uv, groups),
    )


def _means(values: FloatArray, groups: np.ndarray) -> FloatArray:
    sums = np.column_stack([np.bincount(groups, column) for column in values.T])
    return np.asarray(sums / np.bincount(groups)[:, None])
