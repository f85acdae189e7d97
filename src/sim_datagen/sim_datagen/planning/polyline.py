"""Paths in joint space as rows of points, measured by Euclidean length in radians."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from franka_vla_core.arrays import FloatArray


def lengths(points: FloatArray) -> FloatArray:
    """Return the length of the path up to each point."""
    return np.append(0.0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())


def resampled(points: FloatArray, spacing: float, at_least: int = 2) -> FloatArray:
    """Return evenly spaced points along the path, from its first to its last."""
    along = lengths(points)
    even = np.linspace(0, along[-1], max(int(np.ceil(along[-1] / spacing)) + 1, at_least))
    return np.column_stack([np.interp(even, along, column) for column in points.T])


def rounded(points: FloatArray, reach: int) -> FloatArray:
    """Round the corners of an evenly spaced path over `reach` points each way. Its ends stay."""
    width = min(reach, len(points) - 2) | 1
    padded = np.pad(points, ((width, width), (0, 0)), mode="reflect", reflect_type="odd")
    smooth = uniform_filter1d(uniform_filter1d(padded, width, axis=0), width, axis=0)
    return np.asarray(smooth[width:-width])
