"""Noise on rendered pictures, which depends only on the scene, the camera and the instant."""

from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from franka_vla_core.arrays import RgbImage
from franka_vla_core.camera import CAMERA_NAMES, CameraName
from franka_vla_sim.looks import SensorNoise
from franka_vla_sim.world import PHYSICS_RATE_HZ

_WINDOWS = 1 << 19


def with_noise(rgb: RgbImage, noise: SensorNoise, camera: CameraName, time_s: float) -> RgbImage:
    """Add a window of one long Gaussian sequence: drawing anew would cost as much as rendering."""
    instant = [noise.seed, CAMERA_NAMES.index(camera), round(time_s * PHYSICS_RATE_HZ)]
    start = np.random.default_rng(instant).integers(_WINDOWS)
    pixels = rgb.shape[0] * rgb.shape[1]
    window = _sequence(noise, pixels + _WINDOWS)[start : start + pixels]
    return cast(RgbImage, cv2.add(rgb, window.reshape(rgb.shape), dtype=cv2.CV_8U))


@lru_cache(maxsize=len(CAMERA_NAMES))
def _sequence(noise: SensorNoise, length: int) -> NDArray[np.int8]:
    """Return (length, 3), equal on the channels: cameras and codecs both smooth colour noise."""
    normal = np.random.default_rng(noise.seed).standard_normal(length, dtype=np.float32)
    return np.rint(normal * noise.sigma_levels).astype(np.int8)[:, None].repeat(3, axis=1)
