"""Writing model files. A file's settings stay as they were typed, and `baked` follows them."""

import os
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from franka_vla_core.embodiment.description import (
    ArmModel,
    ArmSettings,
    GripperModel,
    GripperSettings,
)
from franka_vla_core.embodiment.model_files import asset_path, read_model, with_absolute_asset
from franka_vla_core.errors import InputError
from franka_vla_core.support.documents import read_yaml, validated
from franka_vla_core.support.output import write_atomically
from franka_vla_sim.assets.asset import Asset
from franka_vla_sim.robot.baking.arm import baked_arm, guessed_arm
from franka_vla_sim.robot.baking.gripper import baked_gripper

BAKED_HEADING = "# `franka-vla bake` writes the rest of this file. Do not edit it.\n"
_NOT_GUESSED = {"spheres", "fine_spheres", "finger_joints", "palm"}
_ARM_HEADING = """\
# An arm for franka-vla. docs/robots.md explains each key. After a change, run `franka-vla bake` on
# this file. Before it moves a real arm, hold `limits` against the maker's data sheet.
"""
_GRIPPER_HEADING = """\
# A gripper for franka-vla. docs/robots.md explains each key. After a change, run `franka-vla bake`
# on this file. Take speed_m_s and force_n from the maker's data sheet.
"""


def bake_asset(
    asset_file: Path, out: Path, *, gripper: bool = False, flange: str | None = None
) -> ArmModel | GripperModel:
    """Write a new model file for a URDF or an MJCF file, and return the model, named after it."""
    if out.exists():
        raise InputError(
            f"{out} exists, and was not changed. Give --out a new file, or run "
            f"`franka-vla bake {out}` to bake it again with its own settings."
        )
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out is {out}. Give it a file that ends in .yaml.")
    asset, name = Asset(asset_file), re.sub(r"[^A-Za-z0-9.-]+", "_", out.stem).strip("_.-")[:64]
    settings: ArmSettings | GripperSettings
    if gripper:
        settings = GripperSettings(
            name=name or "gripper",
            kind="gripper",
            asset="",
            flange=flange,
            speed_m_s=(0.01, 0.1),
            force_n=(5, 50),
        )
    else:
        settings = guessed_arm(asset, name or "arm", flange)
    relative = os.path.relpath(asset_file.resolve(), out.resolve().parent)
    settings = settings.model_copy(update={"asset": relative})
    typed = _yaml(settings.model_dump(mode="json", exclude=_NOT_GUESSED))
    return _write(out, (_GRIPPER_HEADING if gripper else _ARM_HEADING) + typed, asset, settings)


def bake_again(path: Path) -> ArmModel | GripperModel:
    """Bring a model file's `baked` up to date with its settings and its asset."""
    data = read_yaml(path)
    if list(data).count("baked") and list(data)[-1] != "baked":
        raise InputError(f"{path}: {list(data)[-1]} stands below `baked`. Move it above.")
    data.pop("baked", None)
    kind = GripperSettings if str(data.get("kind")).lower() == "gripper" else ArmSettings
    settings: Any = validated(kind, data, path)
    text = path.read_text(encoding="utf-8-sig")
    typed = re.split(r"^baked *:", text, flags=re.MULTILINE)[0].replace(BAKED_HEADING, "")
    asset = Asset(asset_path(with_absolute_asset(settings, path).asset))
    return _write(path, typed, asset, settings)


def _write(
    path: Path, typed: str, asset: Asset, settings: ArmSettings | GripperSettings
) -> ArmModel | GripperModel:
    is_arm = isinstance(settings, ArmSettings)
    baked: BaseModel = (
        baked_arm(asset, settings)
        if isinstance(settings, ArmSettings)
        else baked_gripper(asset, settings)
    )
    rest = _yaml({"baked": baked.model_dump(mode="json", exclude_defaults=True)})
    write_atomically(path, f"{typed.rstrip()}\n\n{BAKED_HEADING}{rest}")
    return read_model(ArmModel, path) if is_arm else read_model(GripperModel, path)


def _yaml(data: object) -> str:
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=100)
