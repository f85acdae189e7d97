"""Which views a camera still lacks."""

import numpy as np

from camera_calibration_tools.transforms import angle_between, swings_rad
from camera_calibration_tools.views import CameraViews, locate_board
from franka_vla_core.arrays import FloatArray

NEW_TURN_RAD = np.radians(8)
NEW_SHIFT_M = 0.08
GOOD_SWING_RAD = np.radians(12)
_GOOD_DEPTH_RATIO = 1.3
_SIDES = {"left": (0, -1), "right": (0, 1), "top": (1, -1), "bottom": (1, 1)}
_GOOD_REACH = 0.35
"""From the middle of the image, as a share of its size."""
_TILTS = (
    "Tilt the board's left or right edge about 30° away from the camera.",
    "Tilt the board's top or bottom edge about 30° away from the camera.",
    "Turn the board about 45° in the image, and tilt it a little.",
)


def is_complete(camera: CameraViews, views_wanted: int) -> bool:
    return (
        len(camera.views) >= views_wanted and _least_swing(camera.base_T_flange) >= GOOD_SWING_RAD
    )


def adds_something(camera: CameraViews, base_T_flange: FloatArray, views_wanted: int) -> bool:
    """Once there are enough views, only one that brings the missing rotation counts."""
    if not camera.views:
        return True
    earlier = camera.base_T_flange
    is_turned = angle_between(earlier, base_T_flange) >= NEW_TURN_RAD
    is_shifted = np.linalg.norm(earlier[:, :3, 3] - base_T_flange[:3, 3], axis=1) >= NEW_SHIFT_M
    is_new = bool(np.all(is_turned | is_shifted))
    if len(earlier) < views_wanted:
        return is_new
    return is_new and _least_swing(np.array([*earlier, base_T_flange])) > _least_swing(earlier)


def advice(camera: CameraViews) -> str:
    """Name the most useful next view, as the camera sees it. That holds for either mount."""
    seen = np.array([locate_board(view.corners, camera.lens) for view in camera.views])
    normals = seen[:, :3, 2]
    tilt = _TILTS[int(normals[:, 1].std() < normals[:, 0].std())]
    if _least_swing(camera.base_T_flange) < GOOD_SWING_RAD:
        return tilt
    size = np.array([camera.lens.width, camera.lens.height])
    places = np.concatenate([view.corners.pixels for view in camera.views]) / size - 0.5
    for side, (axis, sign) in _SIDES.items():
        if (sign * places[:, axis]).max() < _GOOD_REACH:
            return f"Bring the board to the {side} of the image, tilted a new way."
    if seen[:, 2, 3].max() < _GOOD_DEPTH_RATIO * seen[:, 2, 3].min():
        return "Change the distance between the board and the camera by a third."
    return _TILTS[2] if len(seen) % 2 else tilt


def _least_swing(poses: FloatArray) -> float:
    return float(swings_rad(poses)[0])
