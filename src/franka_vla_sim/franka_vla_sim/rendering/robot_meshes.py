"""The Panda's visual meshes, decimated on first use into the user's cache."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import trimesh

from franka_vla_core.output import atomic_path
from franka_vla_sim import panda_description as panda
from franka_vla_sim.layout import Rgb
from franka_vla_sim.rendering.triangles import Triangles, decimated, joined, shaded

_FORMAT_VERSION = 1
_TOLERANCE_M = 0.003
_FINGER_TOLERANCE_M = 0.0002
"""The wrist camera sees the fingers from a few centimetres."""


@cache
def robot_triangles(body: str) -> Triangles:
    """Workers that race here each write the same whole file, so none needs a lock."""
    path = cache_folder() / f"{body}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as stored:
        return Triangles(stored["vertices"], stored["faces"])
    tolerance_m = _FINGER_TOLERANCE_M if body in panda.FINGERS else _TOLERANCE_M
    made = joined(
        [
            shaded(decimated(mesh, tolerance_m), colour, mapped=False)
            for colour, mesh in meshes_by_colour(body).items()
        ]
    )
    # A cache that cannot be written costs only the time to convert again.
    with suppress(OSError), atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, vertices=made.vertices, faces=made.faces)
    return made


def cache_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "franka-vla" / f"panda-{version(panda.PACKAGE)}-v{_FORMAT_VERSION}"


def meshes_by_colour(body: str) -> dict[Rgb, trimesh.Trimesh]:
    """Return a body's full-detail surface, as one mesh for each colour."""
    groups = defaultdict(list)
    pieces: list[Any] = trimesh.load_scene(panda.visual_mesh_file(body)).dump()
    for piece in pieces:
        red, green, blue, _ = piece.visual.material.main_color / 255
        groups[red, green, blue].append(piece.triangles.reshape(-1, 3))
    corners = {colour: np.concatenate(group) for colour, group in groups.items()}
    return {
        colour: trimesh.Trimesh(points, np.arange(len(points)).reshape(-1, 3))
        for colour, points in corners.items()
    }
