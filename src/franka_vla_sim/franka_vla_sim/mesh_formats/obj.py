"""Wavefront OBJ. Materials are never opened."""

import io
import re
from collections.abc import Iterator

import numpy as np
import trimesh

from franka_vla_sim.mesh_formats.common import (
    CUT_SHORT,
    LACKS_VERTEX,
    POINT_CLOUD,
    MeshFile,
    Unreadable,
    as_text,
    triangulated,
)

_VERTEX_KINDS = ("v", "vt", "vn")


def read_obj(content: bytes) -> MeshFile:
    # A backslash continues a line, unless it only ends a path or a name.
    text = re.sub(r"(?m)^([ \t]*(?:#|mtllib|usemtl|[og] ).*)\\$", r"\1", as_text(content))
    text = text.replace("\\\n", " ")
    plain = "\n".join(["", *_plain_lines(text)])
    if "\nf " not in plain:
        if re.search(r"(?m)^\s*(surf|cstype)\s", text):
            raise Unreadable("holds curved surfaces (NURBS). Export it as a polygon mesh.")
        if "\nv " in plain:
            raise Unreadable(POINT_CLOUD)
        return MeshFile(trimesh.Trimesh())
    try:
        return MeshFile(trimesh.load_mesh(io.StringIO(plain), "obj", skip_materials=True))
    except IndexError as error:
        raise Unreadable(LACKS_VERTEX) from error


def _plain_lines(text: str) -> Iterator[str]:
    """trimesh skips indented lines, and counts a negative index back from the file's end."""
    listed: dict[str, list[str]] = {kind: [] for kind in _VERTEX_KINDS}
    for line in io.StringIO(text):
        kind, *words = line.partition("#")[0].split() or [""]
        if kind in ("v", "f") and len(words) < 3 and not line.endswith("\n"):
            raise Unreadable(CUT_SHORT)
        if kind == "v" and len(words) < 3:
            raise Unreadable(f"has a vertex without three numbers: '{line.strip():.60}'.")
        if kind in listed:
            listed[kind].append(f"{kind} {' '.join(words[:3])}")
            yield listed[kind][-1]
        elif kind == "f" and len(words) >= 3:
            if "-" in line or " 0" in line:
                words = [_counted_from_start(word, listed) for word in words]
            yield from _faces(words, listed["v"])
        elif kind == "usemtl":
            yield " ".join(line.split())


def _counted_from_start(corner: str, listed: dict[str, list[str]]) -> str:
    indices = [
        str(len(listed[kind]) + 1 + int(index)) if index.startswith("-") else index
        for kind, index in zip(_VERTEX_KINDS, corner.split("/"), strict=False)
    ]
    if int(indices[0]) < 1:
        raise Unreadable(LACKS_VERTEX)
    return "/".join(indices)


def _faces(corners: list[str], vertex_lines: list[str]) -> Iterator[str]:
    faces = [corners]
    if len(corners) > 4:
        indices = [int(corner.partition("/")[0]) - 1 for corner in corners]
        if max(indices) < len(vertex_lines):
            points = np.array([vertex_lines[index].split()[1:] for index in indices], float)
            faces = np.array(corners)[triangulated(points, np.arange(len(points))[None])].tolist()
    return (f"f {' '.join(face)}" for face in faces)
