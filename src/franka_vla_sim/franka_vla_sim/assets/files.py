"""The XML of a URDF or an MJCF file, and the other files that it names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mujoco
from lxml import etree

from franka_vla_core.errors import InputError

MAX_ASSET_BYTES = 10_000_000


def asset_sources(path: Path, whose: str) -> tuple[list[Path], list[Path]]:
    """Return a URDF's meshes, which we read; and the files that MuJoCo reads for an MJCF."""
    root = read_xml(path, whose)
    if root.tag == "robot":
        meshes = root.iterfind("link/*/geometry/mesh")
        return [mesh_file(mesh.get("filename", ""), path) for mesh in meshes], []
    with blaming(path):
        spec = mujoco.MjSpec.from_file(str(path))
    files = [path.parent / spec.meshdir / each.file for each in spec.meshes if each.file]
    for each in spec.textures:
        names = filter(None, [each.file, *each.cubefiles])
        files += [path.parent / spec.texturedir / name for name in names]
    return [], [Path(os.path.normpath(file)) for file in (*_included(root, path, path), *files)]


def stated_mass_kg(path: Path, whose: str) -> float | None:
    """Return the sum of the masses that a file spells out. MuJoCo would guess the others."""
    stated = read_xml(path, whose).xpath("//inertial/mass/@value | //inertial/@mass | //geom/@mass")
    with blaming(path):
        return sum(map(float, stated)) or None


def _included(root: Any, file: Path, main: Path) -> Iterator[Path]:
    for name in root.xpath("//include/@file"):
        found = main.parent / name if (main.parent / name).is_file() else file.parent / name
        yield found
        yield from _included(_parsed(found), found, main)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        cause = " ".join(str(error).removeprefix("Error:").split())
        raise InputError(f"MuJoCo cannot read {path}: {cause}. Correct the file.") from error


def _parsed(path: Path) -> Any:
    # Many of PyBullet's files claim a version of XML that never was.
    content = path.read_bytes().lstrip().replace(b'<?xml version="0.0"', b'<?xml version="1.0"')
    try:
        return etree.fromstring(content, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path} is not XML ({error.msg}). Give a URDF or an MJCF file."
        ) from error


def read_xml(path: Path, whose: str) -> Any:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give {whose} URDF or MJCF.")
    if path.stat().st_size > MAX_ASSET_BYTES:
        raise InputError(f"{path} is over {MAX_ASSET_BYTES:,} bytes. Give {whose} URDF or MJCF.")
    root = _parsed(path)
    if root.xpath("//*[contains(namespace-uri(), 'xacro')]"):
        raise InputError(f"{path} is xacro. Expand it first: xacro {path} > {path.stem}.urdf")
    if root.tag not in ("robot", "mujoco"):
        raise InputError(f"{path} is neither a URDF nor an MJCF file. Give one of those.")
    return root


def mesh_file(reference: str, urdf: Path) -> Path:
    """A package is looked for around the URDF, and then where ROS has installed it."""
    candidates = [urdf.parent / reference.removeprefix("file://")]
    if reference.startswith("package://"):
        package, _, inside = reference.removeprefix("package://").partition("/")
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":"))
        folders = [*urdf.absolute().parents, *(Path(prefix, "share") for prefix in prefixes)]
        candidates = [each / package / inside for each in folders]
        candidates += [each / inside for each in urdf.absolute().parents]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise InputError(
        f"{urdf} names the mesh {reference}, which was not found. Keep the URDF inside its "
        "package, or source the ROS workspace that has the package."
    )
