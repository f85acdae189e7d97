"""Objects that a user adds from meshes, listed in a YAML file."""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, StringConstraints, field_validator, model_validator
from scipy.spatial import ConvexHull

from franka_vla_core.documents import Document, read_yaml, validated
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.yaml_files import path_named_in
from franka_vla_sim.layout import Shape
from franka_vla_sim.mesh_files import SUFFIXES_WITH_UNITS, Z_UP_FROM, mesh_stamps, read_mesh_file
from franka_vla_sim.objects.item import COLOURS, GRASP_DEPTH_M, LOWEST_GRASP_M, Item, Kind, Split
from franka_vla_sim.objects.loose import LOOSE
from franka_vla_sim.objects.resting import narrowest_grip, resting_pose
from franka_vla_sim.objects.shapes import at

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
LENGTH_RANGE_M = (0.02, 0.16)
WIDTH_RANGE_M = (0.01, 0.068)
"""The open fingers are 0.08 m apart, and need some room on each side."""
MIN_HEIGHT_M = LOWEST_GRASP_M


class MeshObject(Document):
    """One entry of an objects file."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    """The noun that prompts call it by."""
    mesh: Path
    units: Literal["m", "cm", "mm", "in"] | None = None
    """By default those that a DAE or 3MF file states, and metres in the others."""
    scale: Annotated[float, Field(gt=0)] = 1.0
    up: Literal["x", "y", "z"] | None = None
    """By default y in a glTF file, as its standard says, what a DAE file states, and else z."""
    mass_kg: Annotated[float, Field(ge=0.005, le=0.5)] = 0.08
    colour: str | None = None
    split: Literal["seen", "unseen"] = "seen"

    @model_validator(mode="before")
    @classmethod
    def _metres_unless_stated(cls, entry: Any) -> Any:
        """Datasets keep a checksum of the entry, in which the other formats have always had 'm'."""
        if not isinstance(entry, Mapping) or entry.get("units") is not None:
            return entry
        is_stated = str(entry.get("mesh")).lower().endswith(SUFFIXES_WITH_UNITS)
        return entry if is_stated else {**entry, "units": "m"}

    @field_validator("colour")
    @classmethod
    def _is_known(cls, colour: str | None) -> str | None:
        if colour is None:
            return None
        known = colour.strip().lower().replace("gray", "grey")
        if known not in COLOURS:
            raise ValueError(f"use one of {', '.join(COLOURS)}")
        return known


class ObjectsFile(Document):
    """The YAML file that `--user-objects` names."""

    version: Literal[1] = 1
    built_in: bool = True
    """Whether the built-in objects are drawn too."""
    objects: Annotated[list[MeshObject], Field(min_length=1)]


def read_objects(path: Path) -> ObjectsFile:
    """Return the file's objects, with the paths of their meshes made absolute."""
    found = validated(ObjectsFile, read_yaml(path), path)
    objects = [
        each.model_copy(update={"mesh": path_named_in(path, each.mesh)}) for each in found.objects
    ]
    return found.model_copy(update={"objects": objects})


def loose_kinds(split: Split, path: Path | None) -> tuple[Kind, ...]:
    """Return a split's objects that fit the gripper. Every mesh in the file is checked."""
    if path is None:
        return LOOSE[split]
    found = read_objects(path)
    items = [(each.split, mesh_item(each)) for each in found.objects]
    kinds = tuple(_always(item) for its_split, item in items if its_split == split)
    if not kinds and not found.built_in:
        raise InputError(f"{path} has no {split} object. Give one 'split: {split}'.")
    return (*LOOSE[split], *kinds) if found.built_in else kinds


def mesh_item(entry: MeshObject) -> Item:
    """Return the item of a mesh, resting on a stable face and grasped across its narrow side."""
    if not entry.mesh.is_file():
        raise InputError(f"There is no mesh {entry.mesh}. Its path starts from the YAML file.")
    return _measured(entry, mesh_stamps(entry.mesh))


def _always(item: Item) -> Kind:
    return lambda _: item


@lru_cache(maxsize=4096)
def _measured(entry: MeshObject, _stamps: Hashable) -> Item:
    file = read_mesh_file(entry.mesh)
    metres_per_unit = METRES_PER_UNIT[entry.units] if entry.units else file.metres_per_unit
    points = np.array(file.mesh.convex_hull.vertices) * entry.scale
    _check_units(entry, float(np.ptp(points, axis=0).max()), metres_per_unit)
    points = points * metres_per_unit
    size_m = np.ptp(points, axis=0)
    points -= points.min(axis=0) + size_m / 2
    # The mesh was turned for its file's up axis when it was read.
    upright = Z_UP_FROM[entry.up or file.up] @ Z_UP_FROM[file.up].T
    resting = resting_pose(ConvexHull(points @ upright[:3, :3].T))
    if resting is None:
        raise InputError(f"{entry.mesh} would roll away or topple. Give the mesh a flat side.")
    pose = resting @ upright
    placed = points @ pose[:3, :3].T + pose[:3, 3]
    width_m, yaw = narrowest_grip(placed)
    height_m = float(placed[:, 2].max())
    _check_graspable(entry, width_m, height_m)
    across = (placed @ at(yaw=yaw)[:3, :3])[:, 1]
    pose = at(y=-(across.min() + across.max()) / 2) @ at(yaw=-yaw) @ pose
    return Item(
        entry.name,
        (Shape("mesh", tuple(size_m.tolist()), Pose.from_matrix(pose), entry.mesh),),
        entry.mass_kg,
        grasp_yaws=(0.0, np.pi),
        grasp_height_m=max(LOWEST_GRASP_M, height_m - GRASP_DEPTH_M),
        colour=entry.colour,
    )


def _check_units(entry: MeshObject, length: float, metres_per_unit: float) -> None:
    shortest, longest = LENGTH_RANGE_M
    fitting = [unit for unit, m in METRES_PER_UNIT.items() if shortest <= length * m <= longest]
    if not shortest <= length * metres_per_unit <= longest:
        units = f"'units: {entry.units}'" if entry.units else "the unit that its file states"
        remedy = " or ".join(f"'units: {unit}'" for unit in fitting)
        raise InputError(
            f"With {units}, '{entry.name}' ({entry.mesh}) is "
            f"{length * metres_per_unit:.3g} m long; objects must be {shortest} to "
            f"{longest} m. "
            + (f"Did you mean {remedy}?" if fitting else "Set its units and scale.")
        )


def _check_graspable(entry: MeshObject, width_m: float, height_m: float) -> None:
    narrowest, widest = WIDTH_RANGE_M
    if not narrowest <= width_m <= widest:
        raise InputError(
            f"'{entry.name}' ({entry.mesh}) is {width_m:.3g} m wide at its narrowest, and the "
            f"gripper takes {narrowest} to {widest} m. Change its scale, or which axis is up."
        )
    if height_m < MIN_HEIGHT_M:
        raise InputError(
            f"'{entry.name}' ({entry.mesh}) is {height_m:.3g} m high, and the fingers need "
            f"{MIN_HEIGHT_M} m to stay clear of the table. Change its scale, or which axis is up."
        )
