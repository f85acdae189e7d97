"""A camera's lens, its place, and one of its pictures."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from franka_vla_core.pose import Pose, Quaternion
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_core.support.documents import Document

MAX_CAMERAS = 32


def _camera_name(name: str) -> str:
    # It becomes part of ROS topics, dataset keys and file names.
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name) or len(name) > 40:
        raise ValueError(
            "a camera's name is up to 40 letters and digits with single underscores between them, "
            "and starts with a letter"
        )
    return name


def _frame_name(name: str) -> str:
    if not re.fullmatch(r"base|flange|link[1-9]?[0-9]", name.strip().lower()):
        raise ValueError("give base, flange, or a moving link of the arm such as link4")
    return name.strip().lower()


type CameraName = Annotated[str, AfterValidator(_camera_name)]
type FrameName = Annotated[str, AfterValidator(_frame_name)]

DistortionModel = Literal["plumb_bob", "rational_polynomial", "equidistant"]
COEFFICIENT_COUNTS: dict[DistortionModel, tuple[int, ...]] = {
    "plumb_bob": (5,),
    "rational_polynomial": (8, 12, 14),
    "equidistant": (4,),
}

type Pixels = Annotated[int, Field(ge=16, le=4096)]
type Coordinate = Annotated[float, Field(ge=-10, le=10)]


class Intrinsics(Document):
    """A lens as OpenCV and ROS describe it. The centre of the top-left pixel is (0, 0)."""

    width: Pixels
    height: Pixels
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    distortion: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0)
    distortion_model: DistortionModel = "plumb_bob"
    """plumb_bob has k1, k2, p1, p2 and k3. rational_polynomial goes on with k4 to k6, and perhaps
    OpenCV's thin-prism and tilt terms. equidistant, the fisheye, has k1 to k4."""

    @model_validator(mode="after")
    def _coefficients_fit_the_model(self) -> Self:
        if len(self.distortion) not in COEFFICIENT_COUNTS[self.distortion_model]:
            raise ValueError(
                f"distortion has {len(self.distortion)} numbers, and distortion_model is "
                f"{self.distortion_model}; plumb_bob takes 5, rational_polynomial 8, 12 or 14, "
                "and equidistant 4"
            )
        return self

    @model_serializer(mode="wrap")
    def _without_the_usual_model(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Stored contracts, which are compared with new ones, do not name it."""
        fields: dict[str, Any] = dump(self)
        if self.distortion_model == "plumb_bob":
            fields.pop("distortion_model", None)
        return fields

    @property
    def is_fisheye(self) -> bool:
        return self.distortion_model == "equidistant"

    @property
    def distorts(self) -> bool:
        """A fisheye bends straight lines even when its coefficients are zero."""
        return self.is_fisheye or any(self.distortion)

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
    """The optical frame (x right, y down, z forward) in the frame that carries it."""

    parent: FrameName
    translation: tuple[Coordinate, Coordinate, Coordinate]
    quaternion_xyzw: Quaternion
    uncertainty_95: PoseRange | None = None
    """From calibration: the true pose lies this close with 95% confidence."""

    @property
    def is_on_the_arm(self) -> bool:
        """Whether the arm's joints move it. One that is fixed, or rides on a base, is not."""
        return self.parent not in ("base", "link0")


@dataclass(frozen=True)
class CameraFrame:
    """A picture, with the lens that took it."""

    rgb: RgbImage
    intrinsics: Intrinsics
