"""Places where no camera can be, however well a calibration fits its own measurements.

Each function returns the reason as a clause with its remedy, or None.
"""

from itertools import product

import numpy as np

from camera_calibration_tools.transforms import moved
from franka_vla_core.camera import CAMERA_NAMES, CameraPose

MAX_FROM_FLANGE_M = 0.5
BEHIND_FLANGE_M = 0.01

# Cylinders about a frame's z axis: radius, least z and greatest z in metres. They lie well inside
# the metal, or inside what it sweeps as the nearest joint turns.
_BASE_AND_SHOULDER = (0.09, -0.02, 0.39)
_WRIST = [(0.04, -MAX_FROM_FLANGE_M, 0.0), (0.135, -MAX_FROM_FLANGE_M, -0.055)]
_HAND = (0.02, 0.0, 0.06)
_ON_A_LONG_BRACKET = (0.1, -0.055)
"""The least radius and the least z of a lens that is believed to be behind the flange."""

_REACH_M, _WORKING_HEIGHT_M = 0.85, 0.3
_NEAREST_SEEN_M = 0.15
_HALF_VIEW_RAD = np.radians(50)
"""To the corner of the picture of a wide lens."""
_FINGERTIPS_M = 0.11
_LOOKS_BACK_RAD = np.radians(120)


def against_the_mount(name: str, parent: str) -> str | None:
    """Why the rig's camera of this name cannot be fixed to that parent."""
    if name not in CAMERA_NAMES or (name == "wrist") == (parent == "flange"):
        return None
    if parent == "flange":
        return f"the rig's {name} is a fixed camera, and this one rides on the hand"
    return "the rig's wrist camera rides on the hand, and this one is fixed"


def against_any_arm(pose: CameraPose, table_z_m: float) -> str | None:
    """Why the camera cannot be there, whichever robot it belongs to."""
    if pose.parent == "flange":
        if (distance_m := np.linalg.norm(pose.translation)) > MAX_FROM_FLANGE_M:
            return (
                f"it would be {distance_m:.2f} m from the flange, and a wrist camera is within "
                f"{MAX_FROM_FLANGE_M} m. Check the mount, the units and the frame of the poses."
            )
    elif _is_inside(pose, _BASE_AND_SHOULDER):
        return "it would be inside the arm's base. Check the mount and the frame of the poses."
    elif (depth_m := table_z_m - pose.translation[2]) > 0:
        return (
            f"it would be {depth_m * 1000:.0f} mm under the table top. Check that the transform "
            "is not inverted. If the table is lower, give --rig with its workspace.table_z_m."
        )
    return None


def against_a_franka(pose: CameraPose, table_z_m: float) -> str | None:
    """Why the camera cannot be there on a Franka with its Hand."""
    if pose.parent == "base":
        if _sees_the_table(pose, table_z_m):
            return None
        return (
            "it would look away from all of the table that the arm can reach. Check that the "
            "transform is not inverted, and that it places the optical frame in the arm's base."
        )
    if any(_is_inside(pose, part) for part in _WRIST):
        return (
            f"its lens would be {-pose.translation[2] * 1000:.0f} mm behind the flange, in the "
            "arm's wrist. Check whether the poses were of the flange or the fingertips (O_T_EE)."
        )
    if _is_inside(pose, _HAND):
        return "its lens would be inside the hand. Check the frame of the poses."
    if pose.matrix[2, 2] < np.cos(_LOOKS_BACK_RAD) and pose.translation[2] < _FINGERTIPS_M:
        return (
            "it would look back up the arm, away from the fingers. "
            "Check the frame of the poses, and that the camera's is the optical one."
        )
    return None


def against_the_flange(pose: CameraPose) -> str | None:
    """Why poses of an unstated frame are not the flange's."""
    if pose.parent == "base" or pose.translation[2] > -BEHIND_FLANGE_M:
        return None
    return (
        f"its lens would be {-pose.translation[2] * 1000:.0f} mm behind the flange, as happens "
        "when poses.csv holds Franka's O_T_EE. Add `pose_frame: O_T_EE` to capture.yaml, or "
        "`pose_frame: flange` if the poses are the flange's, and solve again."
    )


def against_a_named_frame(pose: CameraPose) -> str | None:
    """Why another tool's result is not in the frame that it names, as no picture can show."""
    (x, y, z), (radius_m, low_m) = pose.translation, _ON_A_LONG_BRACKET
    is_beside_the_wrist = np.hypot(x, y) >= radius_m and z >= low_m
    if pose.parent == "base" or z > -BEHIND_FLANGE_M or is_beside_the_wrist:
        return None
    return (
        f"its lens would be {-z * 1000:.0f} mm behind the flange. Check that robot_effector_frame "
        "is the frame that the calibration used. If the camera does sit there, calibrate it with "
        "`franka-vla calibrate capture --camera wrist`."
    )


def _is_inside(pose: CameraPose, cylinder: tuple[float, float, float]) -> bool:
    (x, y, z), (radius_m, low_m, high_m) = pose.translation, cylinder
    return bool(np.hypot(x, y) < radius_m and low_m <= z <= high_m)


def _sees_the_table(pose: CameraPose, table_z_m: float) -> bool:
    across = np.linspace(-_REACH_M, _REACH_M, 19)
    places = np.array(list(product(across, across, (table_z_m, table_z_m + _WORKING_HEIGHT_M))))
    seen = moved(np.linalg.inv(pose.matrix), places[np.hypot(*places.T[:2]) <= _REACH_M])
    distances_m = np.linalg.norm(seen, axis=1)
    is_in_view = seen[:, 2] > np.cos(_HALF_VIEW_RAD) * distances_m
    return bool(np.any(is_in_view & (distances_m > _NEAREST_SEEN_M)))
