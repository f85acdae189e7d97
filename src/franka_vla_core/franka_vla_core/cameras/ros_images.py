"""Pictures and lenses from ROS messages. Any object with the messages' fields will do."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from franka_vla_core.cameras.camera import COEFFICIENT_COUNTS, DistortionModel, Intrinsics
from franka_vla_core.cameras.photos import DECODING_ERRORS
from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import RgbImage
from franka_vla_core.support.documents import validated

MAX_SIDE_PIXELS = 4096
ROI_FIELDS = ("x_offset", "y_offset", "width", "height")

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt4")
_BROWN_CONRADY_MODELS = ("plumb_bob", "rational_polynomial")
_MAX_OFF_CENTRE = 0.15
"""As a share of the side. A matrix that is for pictures of half the size is off by 0.25."""


class _Encoding(NamedTuple):
    channels: int
    to_rgb: int | None
    """OpenCV's conversion."""
    sample_bytes: int = 1
    block: tuple[int, int] = (1, 1)
    """The width and height of the pixels that share one colour sample."""


# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
_IN_8_OR_16_BITS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
} | {name: (1, to_rgb) for name, to_rgb in _BAYER.items()}
_ENCODINGS = {
    **{
        f"{name}{8 * size}": _Encoding(channels, to_rgb, size)
        for name, (channels, to_rgb) in _IN_8_OR_16_BITS.items()
        for size in (1, 2)
    },
    "8uc1": _Encoding(1, cv2.COLOR_GRAY2RGB),
    **dict.fromkeys(["yuyv", "yuv422_yuy2"], _Encoding(2, cv2.COLOR_YUV2RGB_YUYV, block=(2, 1))),
    **dict.fromkeys(["uyvy", "yuv422"], _Encoding(2, cv2.COLOR_YUV2RGB_UYVY, block=(2, 1))),
    "nv12": _Encoding(1, cv2.COLOR_YUV2RGB_NV12, block=(2, 2)),
    "nv21": _Encoding(1, cv2.COLOR_YUV2RGB_NV21, block=(2, 2)),
}
_DEPTH_ENCODINGS = ("16uc1", "32fc1")


def rgb_from_message(message: Any) -> RgbImage:
    """Return the picture in a sensor_msgs Image or CompressedImage."""
    return _decoded(message) if hasattr(message, "format") else _unpacked(message)


def intrinsics_from_camera_info(message: Any, size: tuple[int, int] | None = None) -> Intrinsics:
    """Return the lens in a sensor_msgs CameraInfo, whose pictures have this (width, height)."""
    fx, _, cx, _, fy, cy = map(float, message.k[:6])
    lens = {"width": message.width, "height": message.height, "fx": fx, "fy": fy, "cx": cx}
    lens |= {"cy": cy} | distortion_fields(message.distortion_model, list(map(float, message.d)))
    binning = [getattr(message, f"binning_{axis}", 0) for axis in "xy"]
    roi = [getattr(getattr(message, "roi", None), name, 0) for name in ROI_FIELDS]
    lens = cropped_and_binned(lens, roi, binning, size)
    return validated(Intrinsics, lens, "The camera_info message describes no calibrated lens")


def cropped_and_binned(
    lens: dict[str, Any],
    roi: Sequence[float],
    binning: Sequence[float],
    size: tuple[int, int] | None,
) -> dict[str, Any]:
    """Return the fields of `Intrinsics` for the pictures that a camera sends.

    A CameraInfo describes the whole sensor, which is cropped to `roi` and then binned.
    """
    whole, centre = np.array([[lens["width"], lens["height"]], [lens["cx"], lens["cy"]]], float)
    offset, window = np.array(roi[:2]), np.where(roi[2:], roi[2:], whole)
    factor = np.maximum(binning, 1)
    is_whole = not offset.any() and (window == whole).all() and (factor == 1).all()
    if is_whole or not lens["fx"]:
        return lens
    fits = (offset + window <= whole).all()
    # A camera that was calibrated on its binned pictures still reports the binning.
    is_as_sent = size == tuple(whole) and (fits or not offset.any())
    if not (fits or is_as_sent) or (np.abs(centre / whole - 0.5) > _MAX_OFF_CENTRE).any():
        raise InputError(
            f"The camera_info has a binning of {factor[0]:g}×{factor[1]:g} and a region of "
            f"{window[0]:g}×{window[1]:g} at ({offset[0]:g}, {offset[1]:g}), which do not fit its "
            f"lens of {whole[0]:g}×{whole[1]:g} centred at ({centre[0]:.0f}, {centre[1]:.0f}). "
            "Calibrate the lens at full resolution, or turn binning and cropping off."
        )
    if is_as_sent:
        return lens
    focal = np.array([lens["fx"], lens["fy"]]) / factor
    values = np.concatenate([window // factor, focal, (centre - offset + 0.5) / factor - 0.5])
    names = ("width", "height", "fx", "fy", "cx", "cy")
    return lens | dict(zip(names, values.tolist(), strict=True))


def distortion_fields(model: str, coefficients: list[float]) -> dict[str, Any]:
    """Return these two fields of `Intrinsics`, with as few coefficients as describe the lens."""
    name = model.strip().lower()
    needed = len(np.trim_zeros(coefficients, "b"))
    candidates: tuple[DistortionModel, ...] = ()
    if name in _FISHEYE_MODELS:
        candidates = ("equidistant",)
    elif name in _BROWN_CONRADY_MODELS or not needed:
        candidates = ("plumb_bob", "rational_polynomial")
    for candidate in candidates:
        for count in COEFFICIENT_COUNTS[candidate]:
            if needed <= count:
                padded = coefficients[:needed] + [0.0] * (count - needed)
                return {"distortion": padded, "distortion_model": candidate}
    raise InputError(
        f"The camera's distortion model is '{model}' with {len(coefficients)} coefficients. "
        "Calibrate its lens as plumb_bob (5), rational_polynomial (8 to 14) or equidistant (4)."
    )


def _unpacked(message: Any) -> RgbImage:
    encoding = _encoding(message.encoding)
    height, width, step = message.height, message.width, message.step
    block_width, block_height = encoding.block
    # NV12 and NV21 have half as many rows again, of colour, below those of brightness.
    rows = height * 3 // 2 if block_height == 2 else height
    row_bytes = width * encoding.channels * encoding.sample_bytes
    data = np.frombuffer(message.data, np.uint8)
    is_whole = 0 < row_bytes <= step and 0 < data.size == rows * step
    if not is_whole or width % block_width or height % block_height:
        raise InputError(
            f"The camera sent {data.size} bytes for a {width}×{height} {message.encoding} image "
            f"with {step} bytes a row. Check its driver."
        )
    samples = data.reshape(rows, step)[:, :row_bytes]
    if encoding.sample_bytes == 2:
        samples = samples[:, 0 if message.is_bigendian else 1 :: 2]
    return _converted(samples.reshape(rows, width, encoding.channels), encoding.to_rgb)


def _encoding(name: str) -> _Encoding:
    _require_no_depth(name)
    if name.lower() in ("8uc3", "8uc4"):
        raise InputError(
            f"The camera sends '{name}' images, which does not say whether red or blue comes "
            "first. Have its driver name the encoding: OpenCV's pictures are bgr8."
        )
    if name.lower() not in _ENCODINGS:
        raise InputError(
            f"The camera sends '{name}' images. Set it to an RGB, BGR, mono or Bayer encoding "
            "such as rgb8, or to yuyv, uyvy, nv12 or nv21."
        )
    return _ENCODINGS[name.lower()]


def _require_no_depth(encoding: str) -> None:
    if encoding.lower() in _DEPTH_ENCODINGS:
        raise InputError(
            f"The camera sends '{encoding}' images, which hold depths. "
            "Name its colour topic under ros.cameras in the rig."
        )


def _converted(samples: NDArray[np.uint8], to_rgb: int | None) -> RgbImage:
    return samples.copy() if to_rgb is None else np.asarray(cv2.cvtColor(samples, to_rgb), np.uint8)


def _decoded(message: Any) -> RgbImage:
    """A JPEG or PNG holds true colours, whichever order `format` names for the source."""
    source = message.format.partition(";")[0].strip()
    _require_no_depth(source)
    try:
        with Image.open(io.BytesIO(message.data), formats=["JPEG", "PNG"]) as image:
            if max(image.size) > MAX_SIDE_PIXELS:
                raise OSError(f"it is over {MAX_SIDE_PIXELS} pixels wide or high")
            if image.mode not in ("L", "I", "I;16"):
                return np.array(image.convert("RGB"))
            grey = (np.asarray(image) >> (0 if image.mode == "L" else 8)).astype(np.uint8)
    except DECODING_ERRORS as error:
        raise InputError(
            f"The camera's compressed image ('{message.format}') cannot be read: {error}. "
            "Send JPEG or PNG, or use the raw topic."
        ) from error
    # image_transport compresses a Bayer mosaic as if it were a grey picture.
    return _converted(grey, _BAYER.get(source.rstrip("168"), cv2.COLOR_GRAY2RGB))
