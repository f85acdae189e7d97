"""Pictures and lenses from ROS messages. Any object with the messages' fields will do."""

import io
from typing import Any

import numpy as np
from PIL import Image

from franka_vla_core.arrays import RgbImage
from franka_vla_core.camera import Intrinsics
from franka_vla_core.documents import validated
from franka_vla_core.errors import InputError

MAX_SIDE_PIXELS = 4096

# Bytes in a pixel, and where red, green and blue lie among them.
_ENCODINGS = {
    "rgb8": (3, slice(0, 3)),
    "bgr8": (3, slice(2, None, -1)),
    "rgba8": (4, slice(0, 3)),
    "bgra8": (4, slice(2, None, -1)),
}


def rgb_from_message(message: Any) -> RgbImage:
    """Return the picture in a sensor_msgs Image or CompressedImage."""
    return _decoded(message) if hasattr(message, "format") else _unpacked(message)


def intrinsics_from_camera_info(message: Any) -> Intrinsics:
    """Return the lens in a sensor_msgs CameraInfo."""
    distortion = [float(value) for value in message.d]
    is_brown_conrady = message.distortion_model in ("plumb_bob", "rational_polynomial")
    if any(distortion[5:] if is_brown_conrady else distortion):
        raise InputError(
            f"The camera's distortion model is '{message.distortion_model}' with "
            f"{len(distortion)} coefficients. Calibrate its lens as plumb_bob."
        )
    fx, _, cx, _, fy, cy = map(float, message.k[:6])
    lens = {"width": message.width, "height": message.height, "fx": fx, "fy": fy, "cx": cx}
    lens |= {"cy": cy, "distortion": [*distortion, 0, 0, 0, 0, 0][:5]}
    return validated(Intrinsics, lens, "The camera_info message describes no calibrated lens")


def _unpacked(message: Any) -> RgbImage:
    if message.encoding not in _ENCODINGS:
        raise InputError(
            f"The camera sends '{message.encoding}' images. "
            f"Set it to one of {', '.join(_ENCODINGS)}."
        )
    pixel_bytes, colours = _ENCODINGS[message.encoding]
    height, width, step = message.height, message.width, message.step
    data = np.frombuffer(message.data, np.uint8)
    if not 0 < width * pixel_bytes <= step or not 0 < data.size == height * step:
        raise InputError(
            f"The camera sent {data.size} bytes for a {width}×{height} {message.encoding} image "
            f"with {step} bytes a row. Check its driver."
        )
    rows = data.reshape(height, step)[:, : width * pixel_bytes]
    return rows.reshape(height, width, pixel_bytes)[..., colours].copy()


def _decoded(message: Any) -> RgbImage:
    """A JPEG or PNG holds true colours, whichever order `format` names for the source."""
    try:
        with Image.open(io.BytesIO(message.data), formats=["JPEG", "PNG"]) as image:
            if max(image.size) > MAX_SIDE_PIXELS:
                raise OSError(f"it is over {MAX_SIDE_PIXELS} pixels wide or high")
            return np.array(image.convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(
            f"The camera's compressed image ('{message.format}') cannot be read: {error}. "
            "Send JPEG or PNG, or use the raw topic."
        ) from error
