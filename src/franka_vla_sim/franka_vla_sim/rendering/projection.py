"""Matrices from an optical frame (x right, y down, z forward) to OpenGL's clip space.

Clip y points down the picture, so OpenGL's first row is the top one and nothing is flipped.
"""

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import Intrinsics
from franka_vla_core.pose import Vector3

NEAR_M = 0.01
FAR_M = 40.0

STAGE_CENTRE_M = np.array([0.35, 0.0, 0.15])
STAGE_RADIUS_M = 0.9
"""What lies in this ball casts shadows."""


def clip_from_camera(lens: Intrinsics) -> FloatArray:
    """OpenCV counts from the centre of the first pixel, and OpenGL from its edge."""
    clip = _depth_rows(NEAR_M, FAR_M)
    clip[0, [0, 2]] = 2 * lens.fx / lens.width, (2 * lens.cx + 1) / lens.width - 1
    clip[1, [1, 2]] = 2 * lens.fy / lens.height, (2 * lens.cy + 1) / lens.height - 1
    return clip


def lamp_clip_from_base(position_m: Vector3) -> FloatArray:
    """Return the view from a lamp that just holds the stage."""
    ray = STAGE_CENTRE_M - position_m
    distance_m = max(float(np.linalg.norm(ray)), 1.1 * STAGE_RADIUS_M)
    forward = ray / np.linalg.norm(ray)
    right = np.cross(np.eye(3)[np.argmin(np.abs(forward))], forward)
    right /= np.linalg.norm(right)
    lamp_T_base = np.eye(4)
    lamp_T_base[:3, :3] = right, np.cross(forward, right), forward
    lamp_T_base[:3, 3] = -lamp_T_base[:3, :3] @ position_m
    clip = _depth_rows(max(distance_m - 1.5 * STAGE_RADIUS_M, 0.1), distance_m + 3 * STAGE_RADIUS_M)
    clip[0, 0] = clip[1, 1] = np.sqrt((distance_m / STAGE_RADIUS_M) ** 2 - 1)
    return clip @ lamp_T_base


def _depth_rows(near_m: float, far_m: float) -> FloatArray:
    clip = np.zeros((4, 4))
    clip[2, 2:] = (far_m + near_m) / (far_m - near_m), -2 * far_m * near_m / (far_m - near_m)
    clip[3, 2] = 1
    return clip
