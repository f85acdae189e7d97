"""Cutting each leg of a polyline into equal pieces."""

import numpy as np

from franka_vla_core.arrays import FloatArray, IntArray


def pieces(counts: IntArray) -> tuple[IntArray, FloatArray]:
    """Return each piece's leg, and the share of that leg at which the piece starts."""
    leg = np.repeat(np.arange(len(counts)), counts)
    return leg, (np.arange(len(leg)) - (np.cumsum(counts) - counts)[leg]) / counts[leg]


def subdivided(points: FloatArray, counts: IntArray) -> FloatArray:
    """Return points (n, d) with `counts[i] - 1` more between each point i and the next."""
    leg, share = pieces(counts)
    between = points[leg] + share[:, None] * (points[leg + 1] - points[leg])
    return np.vstack([between, points[-1:]])
