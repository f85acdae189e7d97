"""Objects that a user adds from meshes, MJCF and URDF files, listed in a YAML file."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from numpy.random import Generator
from pydantic import Field, StringConstraints, field_validator, model_validator

from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.support.documents import Document, read_yaml, validated
from franka_vla_core.support.yaml_files import path_named_in
from franka_vla_sim.layout import Shape
from franka_vla_sim.meshes.files import SUFFIXES_WITH_UNITS, Z_UP_FROM
from franka_vla_sim.meshes.models import is_description, model_checksum, read_model
from franka_vla_sim.objects.folders import MAX_NAME_LENGTH, objects_in
from franka_vla_sim.objects.item import COLOURS, Item, colours_in
from franka_vla_sim.objects.measured import measured

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
LENGTH_RANGE_M = (0.01, 0.5)
MASS_RANGE_KG = (0.005, 3.0)
USUAL_MASS_KG = 0.08

type _Words = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)
]


class ObjectSettings(Document):
    """What an entry of an objects file may say, be it of one object or of a folder."""

    units: Literal["m", "cm", "mm", "in"] | None = None
    """By default those that a DAE or 3MF file states, and metres in the others."""
    scale: Annotated[float, Field(gt=0)] = 1.0
    up: Literal["x", "y", "z"] | None = None
    """By default y in a glTF file, as its standard says, what a DAE file states, and else z."""
    mass_kg: Annotated[float, Field(ge=MASS_RANGE_KG[0], le=MASS_RANGE_KG[1])] | None = None
    """By default what an MJCF or a URDF file states, and else `USUAL_MASS_KG`."""
    colour: str | None = None
    split: Literal["seen", "unseen"] = "seen"
    kind: _Words | None = None
    """A further word that a task may ask for it by."""
    graspable: bool = True
    """If not, only a task that asks for it by name gets it."""

    @field_validator("colour")
    @classmethod
    def _is_known(cls, colour: str | None) -> str | None:
        if colour is None:
            return None
        known = colour.strip().lower().replace("gray", "grey")
        if known not in COLOURS:
            raise ValueError(f"use one of {', '.join(COLOURS)}")
        return known


class MeshObject(ObjectSettings):
    """One object of an objects file."""

    name: _Words
    """The noun that prompts call it by."""
    mesh: Path
    """A mesh, or an MJCF or a URDF file."""
    required: bool = True
    """If not, as in a folder, a file that cannot be used is left out with a warning."""

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, entry: Any) -> Any:
        """Datasets keep a checksum of the entry, in which these have always been spelled out."""
        if not isinstance(entry, Mapping):
            return entry
        file, defaults = Path(str(entry.get("mesh"))), dict[str, object]()
        if not file.name.lower().endswith(SUFFIXES_WITH_UNITS):
            defaults["units"] = "m"
        if not is_description(file):
            defaults["mass_kg"] = USUAL_MASS_KG
        return {**entry, **{key: v for key, v in defaults.items() if entry.get(key) is None}}

    def listed(self) -> dict[str, Any]:
        """Return the entry as JSON. Newer keys show only if set, so that checksums stay."""
        newer = ("kind", "graspable", "required")
        unset = {key for key in newer if getattr(self, key) == MeshObject.model_fields[key].default}
        return self.model_dump(mode="json", exclude=unset)


class ObjectFolder(ObjectSettings):
    """An entry that stands for every object in a folder."""

    folder: Path
    name: _Words | None = None
    """By default, each is called after its file or folder."""

    def entries(self, objects_file: Path) -> list[MeshObject]:
        shared = self.model_dump(exclude={"folder"}, exclude_none=True) | {"required": False}
        return [
            MeshObject(**{"name": each.name, "mesh": each.file, "kind": each.kind} | shared)
            for each in objects_in(path_named_in(objects_file, self.folder))
        ]


class ObjectsFile(Document):
    """The YAML file that `--user-objects` names, with each folder replaced by its objects."""

    version: Literal[1] = 1
    built_in: bool = True
    """Whether the built-in objects are drawn too."""
    objects: Annotated[list[MeshObject], Field(min_length=1)]

    @classmethod
    def of(cls, path: Path) -> Self:
        data = read_yaml(path)
        if isinstance(data.get("objects"), list):
            groups = [_entries(listed, path) for listed in data["objects"]]
            # First with one for each folder, so that a message counts entries as the file does.
            validated(cls, {**data, "objects": [group[0] for group in groups]}, path)
            data = {**data, "objects": [entry for group in groups for entry in group]}
        return validated(cls, data, path)


@dataclass(frozen=True)
class UserKind:
    """The `Kind` of one of the user's objects. Its file is not read until it is drawn."""

    entry: MeshObject

    def __call__(self, _random: Generator) -> Item:
        return mesh_item(self.entry)


def read_objects(path: Path) -> ObjectsFile:
    """Return the file's objects, with the paths of their meshes made absolute."""
    found = ObjectsFile.of(path)
    objects = [
        each.model_copy(update={"mesh": path_named_in(path, each.mesh)}) for each in found.objects
    ]
    for each in objects:
        if not each.mesh.is_file():
            raise InputError(f"There is no mesh {each.mesh}. Its path starts from the YAML file.")
    return found.model_copy(update={"objects": objects})


def mesh_item(entry: MeshObject) -> Item:
    """Return the item of an entry, at its true size and lying as it would on a table."""
    return _item(entry, model_checksum(entry.mesh))


def _entries(listed: object, path: Path) -> list[object]:
    if not isinstance(listed, Mapping) or "folder" not in (str(key).lower() for key in listed):
        return [listed]
    return [each.listed() for each in validated(ObjectFolder, listed, path).entries(path)]


@lru_cache(maxsize=4096)
def _item(entry: MeshObject, _checksum: Hashable) -> Item:
    model = read_model(entry.mesh)
    metres_per_unit = METRES_PER_UNIT[entry.units] if entry.units else model.metres_per_unit
    _check_units(entry, float(model.size.max()) * entry.scale, metres_per_unit)
    x, y, z = (model.size * entry.scale * metres_per_unit).tolist()
    # The model was turned for its file's up axis when it was read.
    upright = Pose.from_matrix(Z_UP_FROM[entry.up or model.up] @ Z_UP_FROM[model.up].T)
    own_colours = model.has_own_colours and entry.colour is None
    shape = Shape("model", (x, y, z), upright, entry.mesh, own_colours=own_colours)
    # A "blue mug" with no colours of its own must not be painted red.
    colour = entry.colour or (None if own_colours else next(iter(colours_in(entry.name)), None))
    item = Item(entry.name, (shape,), _mass_kg(entry), family=entry.kind, colour=colour)
    return measured(item, is_upright=entry.up is not None)


def _mass_kg(entry: MeshObject) -> float:
    if entry.mass_kg:
        return entry.mass_kg
    from franka_vla_sim.assets.files import stated_mass_kg

    mass_kg = stated_mass_kg(entry.mesh, "an object's") or USUAL_MASS_KG
    if mass_kg > MASS_RANGE_KG[1]:
        raise InputError(
            f"{entry.mesh} states a mass of {mass_kg:g} kg, and objects may have up to "
            f"{MASS_RANGE_KG[1]:g} kg. Give '{entry.name}' its mass_kg."
        )
    return max(mass_kg, MASS_RANGE_KG[0])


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
