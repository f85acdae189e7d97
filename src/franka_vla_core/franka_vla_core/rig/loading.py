"""Reading a rig file over the packaged one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from franka_vla_core.cameras.camera import CameraPose
from franka_vla_core.cameras.extrinsics import load_extrinsics
from franka_vla_core.embodiment.description import ArmModel, GripperModel
from franka_vla_core.embodiment.model_files import read_model
from franka_vla_core.errors import InputError
from franka_vla_core.rig.ros import (
    CAMERA_NAMESPACE,
    FRANKA_KEYS,
    ROS2_CONTROL_KEYS,
    driver_defaults,
)
from franka_vla_core.rig.schema import REAL_ROBOT, Arm, Gripper, Rig
from franka_vla_core.support.documents import Document, read_yaml, validated
from franka_vla_core.support.yaml_files import Section, home_expanded, path_named_in

PACKAGED_RIG = Path(__file__).with_name("packaged.yaml")
SHIPPED_RIGS = {path.stem: path for path in sorted(PACKAGED_RIG.with_name("shipped").iterdir())}


def load_rig(
    path: Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    apply_extrinsics: bool = True,
) -> Rig:
    """Return the packaged rig, changed by a rig file and then by `overrides`.

    Args:
        path: The user's rig file, or the name of a shipped one. It needs only the keys that differ
            from the packaged rig.
        overrides: Nested like the file, as in `{"arm": {"model": "fr3"}}`.
        apply_extrinsics: False for calibration, since the extrinsics file may not exist yet.

    Raises:
        InputError: A file cannot be read, or a key or a value is wrong.
    """
    data: Mapping[str, Any] = read_yaml(PACKAGED_RIG)
    if path is not None:
        path = _shipped(path) or path
        data = _changed(data, read_yaml(path), path)
    rig = _whole_rig(data, path or "The packaged rig")
    if path is not None and rig.extrinsics is not None:
        data = _merged(data, {"extrinsics": path_named_in(path, rig.extrinsics)})
    if overrides or rig.extrinsics is not None:
        rig = _whole_rig(_changed(data, overrides or {}), "An option is out of range")
    if rig.extrinsics is None or not apply_extrinsics:
        return rig
    return with_extrinsics(rig, rig.extrinsics)


def require_own_rig(path: Path | str | None) -> None:
    """Refuse to go near a real arm with a table and a workspace that nobody has measured.

    It also refuses a mobile base or a hand, for which it has to load the rig.
    """
    if path is None:
        raise InputError(
            "The packaged rig never moves a real arm. Copy config/rig.yaml, describe your own "
            "table, workspace and cameras in it, and give it with --rig (config= in Python)."
        )
    load_rig(Path(path), apply_extrinsics=False).require_arm_and_gripper(REAL_ROBOT)
    if shipped := _shipped(Path(path)):
        raise InputError(
            f"The shipped rig {path} is for simulation only. Copy {shipped.resolve()}, describe "
            "your own table, workspace and cameras in the copy, and give that."
        )


def _shipped(name: Path) -> Path | None:
    """A file of the user's comes first."""
    return None if Path(name).is_file() else SHIPPED_RIGS.get(str(name))


def with_extrinsics(rig: Rig, path: Path) -> Rig:
    """Return the rig with its cameras placed as the extrinsics file says."""
    cameras: dict[str, Any] = {}
    for name, found in load_extrinsics(path).cameras.items():
        if name not in rig.cameras and name in _section(read_yaml(PACKAGED_RIG), "cameras"):
            continue  # The rig has removed it.
        if name not in rig.cameras:
            raise InputError(
                f"{path}: the rig has no camera '{name}'. Rename it to one of "
                f"{', '.join(rig.cameras)}, add it to the rig, or delete it from this file."
            )
        if found.parent != (parent := rig.cameras[name].pose.parent):
            raise InputError(
                f"{path}: the parent of camera {name} is {found.parent}, and in the rig it is "
                f"{parent}. Calibrate it again, or correct its pose in the rig."
            )
        cameras[name] = {"pose": found.model_dump(include=set(CameraPose.model_fields))}
        if found.intrinsics is not None:
            # The usual model is left out of a dump, and must still replace the rig's.
            cameras[name]["intrinsics"] = dict(found.intrinsics)
    changes = {"cameras": cameras, "extrinsics": home_expanded(path).absolute()}
    return validated(Rig, _merged(rig.model_dump(), changes), path)


class _Models(Document):
    arm: Arm
    gripper: Gripper


def _whole_rig(data: Mapping[str, Any], source: object) -> Rig:
    """Fill the ros section in for this arm and gripper, and refuse a key that has no effect."""
    models = validated(_Models, {key: data[key] for key in _Models.model_fields}, source)
    arm = models.arm.description
    usual = driver_defaults(arm, models.gripper.description)
    foreign = ROS2_CONTROL_KEYS if arm.driver == "franka" else FRANKA_KEYS
    if keys := [f"ros.{key}" for key in foreign if _section(data, "ros").get(key) is not None]:
        raise InputError(
            f"{source}: the {arm.name}'s driver has no use for {', '.join(keys)}. Remove that from "
            "the rig; docs/drivers.md says where each arm takes such settings."
        )
    rig = validated(Rig, _merged({"ros": usual}, data), source)
    for key in ("collision", "payload"):
        if key in usual and getattr(rig.ros, key) is None:
            raise InputError(f"{source}: ros.{key} is null. Give its keys, or leave it out.")
    for name in sorted(
        {*rig.ros.frames, *rig.ros.frame_offsets} - {"base", *rig.embodiment.frames}
    ):
        raise InputError(
            f"{source}: ros.frames or ros.frame_offsets names '{name}'. "
            f"Use base, {', '.join(rig.embodiment.frames)}."
        )
    return rig


def _changed(
    data: Mapping[str, Any], changes: Mapping[str, Any], path: Path | None = None
) -> Section:
    """Return a rig's data with the changes of the file at `path`, or with overrides."""
    merged = _merged(data, changes)
    for key, kind in (("arm", ArmModel), ("gripper", GripperModel)):
        name = _section(changes, key).get("model")
        if isinstance(name, str | Path):
            merged[key] = _merged(merged[key], _model_keys(kind, str(name), path))
    cameras, old = _section(merged, "cameras"), _section(data, "cameras")
    for name, camera in _section(changes, "cameras").items():
        if str(cameras[name]).lower() == "none":
            _remove_camera(merged, name, name in old, path)
        elif name not in old:
            _add_camera(merged, name)
        elif isinstance(camera, Mapping):
            _require_whole_pose(name, _section(camera, "pose"), old[name]["pose"], path)
    return merged


def _model_keys(
    kind: type[ArmModel | GripperModel], name: str, path: Path | None
) -> dict[str, Any]:
    if not Path(name).suffix and "/" not in name:
        return {"own_model": None}
    file = path_named_in(path, Path(name)) if path else home_expanded(name).absolute()
    model = read_model(ArmModel, file) if kind is ArmModel else read_model(GripperModel, file)
    return {"model": model.name, "own_model": model}


def _remove_camera(data: Section, name: str, exists: bool, path: Path | None) -> None:
    if not exists:  # A misspelt name would leave the camera in.
        raise InputError(
            f"{path or 'The overrides'}: cameras.{name} is empty, and there is no such camera to "
            "remove. Correct the name, or give its intrinsics and pose."
        )
    for *parents, key in (("cameras",), ("policy", "camera_keys"), ("ros", "cameras")):
        holder = _own_section(data, parents[0]) if parents else data
        _own_section(holder, key).pop(name, None)


def _add_camera(data: Section, name: str) -> None:
    """A new camera goes to the policy under its own name, and has the usual topics."""
    _own_section(_own_section(data, "policy"), "camera_keys").setdefault(name, name)
    topics = f"{CAMERA_NAMESPACE}/{name}/color"
    usual = {"image": f"{topics}/image_raw", "info": f"{topics}/camera_info"}
    _own_section(_own_section(data, "ros"), "cameras").setdefault(name, usual)


def _require_whole_pose(
    name: str, pose: Mapping[str, Any], old: Mapping[str, Any], path: Path | None
) -> None:
    """Another frame would give the inherited numbers another meaning."""
    parent = str(pose.get("parent", old["parent"])).strip().lower()
    if parent != old["parent"] and not {"translation", "quaternion_xyzw"} <= pose.keys():
        raise InputError(
            f"{path or 'The overrides'}: cameras.{name} moves from {old['parent']} to {parent}. "
            "Give the translation and quaternion_xyzw of its pose there too."
        )


def _section(data: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """What is not a section is left for the schema to refuse."""
    return found if isinstance(found := data.get(key), Mapping) else {}


def _own_section(data: dict[str, Any], key: str) -> dict[str, Any]:
    """Return a section to edit, which is no longer shared with the caller's."""
    if not isinstance(data.get(key), Mapping):
        return {}
    data[key] = section = _merged(data[key], {})
    return section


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
