"""`camera.yaml`: a lens in the layout of ROS's camera calibration files."""

from pathlib import Path
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import yaml
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from franka_vla_core.camera import Intrinsics
from franka_vla_core.documents import read_yaml, validated
from franka_vla_core.errors import InputError
from franka_vla_core.output import write_atomically
from franka_vla_core.ros_images import intrinsics_from_camera_info


class _CameraMatrix(BaseModel):
    data: Annotated[list[float], Field(min_length=9, max_length=9)]


class _Coefficients(BaseModel):
    data: list[float]


class _CameraFile(BaseModel):
    image_width: int
    image_height: int
    camera_matrix: _CameraMatrix
    distortion_model: str = "plumb_bob"
    distortion_coefficients: _Coefficients


def read_lens(path: Path) -> Intrinsics:
    found = validated(_CameraFile, read_yaml(path), path)
    message = SimpleNamespace(
        width=found.image_width,
        height=found.image_height,
        k=found.camera_matrix.data,
        d=found.distortion_coefficients.data,
        distortion_model=found.distortion_model.strip().lower(),
    )
    try:
        return intrinsics_from_camera_info(message)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def write_lens(path: Path, name: str, lens: Intrinsics) -> None:
    data = {
        "image_width": lens.width,
        "image_height": lens.height,
        "camera_name": name,
        "camera_matrix": _matrix(lens.matrix),
        "distortion_model": "plumb_bob",
        "distortion_coefficients": _matrix([lens.distortion]),
        "rectification_matrix": _matrix(np.eye(3)),
        "projection_matrix": _matrix(lens.matrix @ np.eye(3, 4)),
    }
    write_atomically(path, yaml.safe_dump(data, sort_keys=False, default_flow_style=None))


def _matrix(values: ArrayLike) -> dict[str, object]:
    matrix = np.asarray(values)
    return {"rows": matrix.shape[0], "cols": matrix.shape[1], "data": matrix.ravel().tolist()}
