"""The extrinsics file: what calibration writes, and the rig reads."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import JsonValue

from franka_vla_core.camera import CameraPose, Intrinsics
from franka_vla_core.documents import Document, read_yaml, validated
from franka_vla_core.output import write_atomically


class CalibratedCamera(CameraPose):
    """One camera's pose, with the lens that it was solved for."""

    intrinsics: Intrinsics | None = None
    quality: dict[str, JsonValue] | None = None
    """The solver's figures, for people to read."""


class Extrinsics(Document):
    version: Literal[1] = 1
    cameras: dict[str, CalibratedCamera]


def load_extrinsics(path: Path) -> Extrinsics:
    return validated(Extrinsics, read_yaml(path), path)


def save_extrinsics(path: Path, extrinsics: Extrinsics) -> None:
    data = extrinsics.model_dump(mode="json", exclude_none=True)
    write_atomically(path, yaml.safe_dump(data, sort_keys=False, default_flow_style=None))
