"""What baking a gripper and baking a hand share: measuring fingertips along a stroke."""

import numpy as np
from numpy.polynomial import polynomial

from franka_vla_core.embodiment.description import Link
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.robot.baking import spheres

TIP_M = 0.01
OFF_AXIS_M = 0.003
_FIT = 2e-4


def hand_frame(closing: FloatArray, *, eighths: bool = False) -> FloatArray:
    """Return flange_T_hand for fingers that close along this x and y of the flange.

    With `eighths`, it is turned by whole eighths of a turn, since hinged fingers sway.
    """
    across = np.array([closing[1], -closing[0]])
    half_turns = float(np.arctan2(*(across * np.sign(across @ (1, -0.5)))[::-1]) / np.pi)
    return at(yaw=np.pi * (round(4 * half_turns) / 4 if eighths else round(half_turns, 3)))


def tip_gaps_m(track: FloatArray) -> FloatArray:
    """Return the least y of a finger's tip at each opening, from its corners (openings, n, 3)."""
    at_tip = track[..., 2] > track[..., 2].max(axis=1, keepdims=True) - TIP_M
    return np.asarray(np.where(at_tip, track[..., 1], np.inf).min(axis=1))


def link_corners(link: Link) -> FloatArray:
    return np.vstack([solid.vertices for solid in spheres.solids(link)])


def stroke_polynomial(openings_m: FloatArray, positions: FloatArray) -> tuple[float, ...]:
    """Return the fit of the lowest degree that is close, up to the fourth, which MuJoCo takes."""
    for degree in range(1, 5):
        fit = polynomial.polyfit(openings_m, positions, degree)
        if np.abs(polynomial.polyval(openings_m, fit) - positions).max() < _FIT:
            break
    return tuple((fit.round(6) + 0.0).tolist())
