"""The paths of a mobile base: it turns on the spot, and drives only the way that it faces."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from franka_vla_core.embodiment.kinematics import Kinematics
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.polyline import resampled

_SPACING = 0.01
_LEAST_POINTS = 10
_ON_THE_LINE_M = 0.02
_STRAY_M, _STRAY_RAD = 0.07, 0.2
_SHORTEST_TO_STRAY_M = 0.3


def legs(start_rad: FloatArray, x_m: float, kinematics: Kinematics) -> Iterator[FloatArray]:
    """Yield dense paths, each from rest to rest, that end at (x_m, 0) facing along x."""
    x, y, _ = start_rad[kinematics.base]
    heading_rad = np.arctan(-y / (x_m - x + 1e-9)) if abs(y) > _ON_THE_LINE_M else 0.0
    for place in ((x, y, heading_rad), (x_m, 0, heading_rad), (x_m, 0, 0)):
        end_rad = start_rad.copy()
        end_rad[kinematics.base] = place
        if np.abs(end_rad - start_rad).max() > _SPACING / 10:
            yield resampled(np.array([start_rad, end_rad]), _SPACING, _LEAST_POINTS)
            start_rad = end_rad


def strayed(path: FloatArray, kinematics: Kinematics, random: Generator) -> FloatArray:
    """Return a drive with one random excursion, so that a policy sees how to come back."""
    if np.ptp(path[:, kinematics.base.start]) < _SHORTEST_TO_STRAY_M:
        return path
    peak = random.uniform(0.3, 0.6)
    weights = (
        np.sin(np.pi * np.interp(np.linspace(0, 1, len(path)), (0, peak, 1), (0, 0.5, 1))) ** 2
    )
    played = path.copy()
    played[:, kinematics.base] += np.outer(
        weights, random.uniform(-1, 1, 3) * (0, _STRAY_M, _STRAY_RAD)
    )
    return played
