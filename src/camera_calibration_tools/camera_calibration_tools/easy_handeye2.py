"""Results of easy_handeye2, which it saves as `~/.ros2/easy_handeye2/calibrations/NAME.calib`.

Its transform is `tracking_base_frame` in `robot_effector_frame` (eye_in_hand) or in
`robot_base_frame` (eye_on_base). Those are TF frames of the user's choice, so their names decide
how it is carried over to the optical frame in the flange or the base.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from franka_vla_core.arrays import FloatArray
from franka_vla_core.documents import read_yaml, validated
from franka_vla_core.errors import InputError
from franka_vla_core.extrinsics import CalibratedCamera
from franka_vla_core.kinematics import FLANGE_T_HAND, FLANGE_T_TCP
from franka_vla_core.pose import Pose

_ON_THE_FLANGE = {"link8": np.eye(4), "hand": FLANGE_T_HAND, "hand_tcp": FLANGE_T_TCP}
_AT_THE_BASE = {"link0": np.eye(4), "base": np.eye(4)}


class _Parameters(BaseModel):
    calibration_type: Literal["eye_in_hand", "eye_on_base"]
    robot_base_frame: str
    robot_effector_frame: str
    tracking_base_frame: str


class _Vector(BaseModel):
    x: float
    y: float
    z: float


class _Quaternion(_Vector):
    w: float


class _Transform(BaseModel):
    translation: _Vector
    rotation: _Quaternion


class _Calibration(BaseModel):
    parameters: _Parameters
    transform: _Transform


def read_easy_handeye2(path: Path) -> CalibratedCamera:
    found = validated(_Calibration, read_yaml(path), path)
    frames, transform = found.parameters, found.transform
    camera_frame = frames.tracking_base_frame
    if "optical" not in camera_frame or "depth" in camera_frame or "infra" in camera_frame:
        raise InputError(
            f"{path} places '{camera_frame}', not the colour camera's optical frame, and only the "
            "camera's driver knows the offset. With the camera and easy_handeye2's publisher "
            "running, look the optical frame up with `ros2 run tf2_ros tf2_echo` and put its name "
            "and transform in a copy of the file."
        )
    if frames.calibration_type == "eye_in_hand":
        parent, offset = "flange", _known_frame(frames.robot_effector_frame, _ON_THE_FLANGE, path)
    else:
        parent, offset = "base", _known_frame(frames.robot_base_frame, _AT_THE_BASE, path)
    fields = {
        "translation": list(transform.translation.model_dump().values()),
        "quaternion_xyzw": list(transform.rotation.model_dump().values()),
    }
    pose = Pose.from_matrix(offset @ validated(Pose, fields, path).matrix).model_dump()
    source = {"imported_from": f"easy_handeye2 ({path.name})"}
    return validated(CalibratedCamera, pose | {"parent": parent, "quality": source}, path)


def _known_frame(frame: str, known: Mapping[str, FloatArray], path: Path) -> FloatArray:
    for name, offset in known.items():
        if frame == name or frame.endswith((f"_{name}", f"/{name}")):
            return offset
    raise InputError(
        f"{path} is relative to '{frame}', whose place on the arm is not known. Use a frame that "
        f"ends in {' or '.join(known)}; if '{frame}' is one of those, rename it in the file."
    )
