"""Reading a rig file over the packaged one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from franka_vla_core.camera import CAMERA_NAMES, CameraPose
from franka_vla_core.documents import read_yaml, validated
from franka_vla_core.errors import InputError
from franka_vla_core.extrinsics import load_extrinsics
from franka_vla_core.rig.schema import Rig
from franka_vla_core.yaml_files import Section, home_expanded, path_named_in

PACKAGED_RIG = Path(__file__).with_name("packaged.yaml")


def load_rig(
    path: Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    apply_extrinsics: bool = True,
) -> Rig:
    """Return the packaged rig, changed by the file at `path` and then by nested `overrides`.

    Calibration passes `apply_extrinsics=False`, since the file may not exist yet.
    """
    data = read_yaml(PACKAGED_RIG)
    if path is not None:
        data = _merged(data, read_yaml(path))
    rig = validated(Rig, data, path or "The packaged rig")
    if path is not None and rig.extrinsics is not None:
        data["extrinsics"] = path_named_in(path, rig.extrinsics)
    rig = validated(Rig, _merged(data, overrides or {}), "An option is out of range")
    if rig.extrinsics is None or not apply_extrinsics:
        return rig
    return with_extrinsics(rig, rig.extrinsics)


def require_own_rig(path: Path | str | None) -> None:
    """Refuse to go near a real arm with a table and a workspace that nobody has measured."""
    if path is None:
        raise InputError(
            "The packaged rig never moves a real arm. Copy config/rig.yaml, describe your own "
            "table, workspace and cameras in it, and give it with --rig (config= in Python)."
        )


def with_extrinsics(rig: Rig, path: Path) -> Rig:
    """Return the rig with its cameras placed as the extrinsics file says."""
    cameras: dict[str, Any] = {}
    for name, found in load_extrinsics(path).cameras.items():
        if name not in CAMERA_NAMES:
            raise InputError(f"{path}: rename camera '{name}' to one of {', '.join(CAMERA_NAMES)}.")
        cameras[name] = {"pose": found.model_dump(include=set(CameraPose.model_fields))}
        if found.intrinsics is not None:
            # The usual model is left out of a dump, and must still replace the rig's.
            cameras[name]["intrinsics"] = dict(found.intrinsics)
    changes = {"cameras": cameras, "extrinsics": home_expanded(path).absolute()}
    return validated(Rig, _merged(rig.model_dump(), changes), path)


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Section:
    merged = Section(base)
    merged.blank_keys = _blank_keys(base).difference(changes) | _blank_keys(changes)
    for key, value in changes.items():
        if not isinstance(base.get(key), Mapping):
            merged[key] = value
        elif isinstance(value, Mapping):
            merged[key] = _merged(base[key], value)
        elif key not in merged.blank_keys:  # a section with its keys commented out stays as it is
            merged[key] = value
    return merged


def _blank_keys(data: Mapping[str, Any]) -> frozenset[str]:
    return data.blank_keys if isinstance(data, Section) else frozenset()
