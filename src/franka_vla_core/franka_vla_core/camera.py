"""A camera's lens, its place, and one of its pictures."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self, get_args

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from franka_vla_core.arrays import FloatArray, RgbImage
from franka_vla_core.documents import Document
from franka_vla_core.pose import Pose, Quaternion

CameraName = Literal["front_1", "front_2", "wrist"]
CAMERA_NAMES: tuple[CameraName, ...] = get_args(CameraName)

type Pixels = Annotated[int, Field(ge=16, le=4096)]
type Reach = Annotated[float, Field(ge=-10, le=10)]


class Intrinsics(Document):
    """OpenCV's pinhole model: the centre of the top-left pixel is (0, 0)."""

    width: Pixels
    height: Pixels
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)
    """ROS's plumb_bob: k1, k2, p1, p2, k3."""

    @property
    def matrix(self) -> FloatArray:
        return np.array([[self.fx, 0.0, self.cx], [0.0, self.fy, self.cy], [0.0, 0.0, 1.0]])

    def pinhole(self, size: tuple[int, int] | None = None) -> Self:
        """Return the lens after undistorting, and after resizing to (width, height) if given."""
        width, height = size or (self.width, self.height)
        scale_x, scale_y = width / self.width, height / self.height
        return type(self)(
            width=width,
            height=height,
            fx=self.fx * scale_x,
            fy=self.fy * scale_y,
            cx=(self.cx + 0.5) * scale_x - 0.5,
            cy=(self.cy + 0.5) * scale_y - 0.5,
        )


class PoseRange(Document):
    """A distance and an angle around a pose."""

    translation_m: NonNegativeFloat
    rotation_rad: NonNegativeFloat


class CameraPose(Pose):
    """The optical frame (x right, y down, z forward) in the base or the flange."""

    parent: Literal["base", "flange"]
    translation: tuple[Reach, Reach, Reach]
    quaternion_xyzw: Quaternion
    uncertainty_95: PoseRange | None = None
    """From calibration: the true pose lies this close with 95% confidence."""


@dataclass(frozen=True)
class CameraFrame:
    """A picture, with the lens that took it."""

    rgb: RgbImage
    intrinsics: Intrinsics
