"""The smoothest sequence that stays inside a corridor around noisy targets."""

import numpy as np
from scipy.linalg import solveh_banded

from franka_vla_core.arrays import FloatArray

STIFFNESS = 600.0
"""With two points a step at 30 Hz, this halves a 2 Hz wiggle and removes faster ones."""
_WALL_WEIGHT = 1e7
_MAX_ROUNDS = 12


def smoothed(
    lead_in: FloatArray, targets: FloatArray, lower: FloatArray, upper: FloatArray
) -> FloatArray:
    """Minimise |c − targets|² + STIFFNESS · |Δ²c|² with lower ≤ c ≤ upper, joint by joint.

    `lead_in` holds the two fixed points before c; the other arrays have shape (n, 7), n ≥ 2.
    Points that leave the corridor are pinned to its wall, until that set stops changing.
    """
    count, joints = targets.shape
    bands = np.tile(STIFFNESS * np.array([[6.0], [-4.0], [1.0]]), (1, count))
    bands[:, -2:] = STIFFNESS * np.array([[5.0, 1.0], [-2.0, 0.0], [0.0, 0.0]])
    bands = np.tile(bands, (1, joints))
    pull = targets.copy()
    pull[0] += STIFFNESS * (4 * lead_in[1] - lead_in[0])
    pull[1] -= STIFFNESS * lead_in[1]
    pull, low, high = (array.T.ravel() for array in (pull, lower, upper))

    pinned = np.zeros(count * joints, dtype=bool)
    inside = targets.T.ravel()
    for _ in range(_MAX_ROUNDS):
        wall = _WALL_WEIGHT * pinned
        system = bands.copy()
        system[0] += 1 + wall
        points = solveh_banded(system, pull + wall * inside, lower=True, check_finite=False)
        inside = np.clip(points, low, high)
        outside = inside != points
        if np.array_equal(outside, pinned):
            break
        pinned = outside
    return inside.reshape(joints, count).T
