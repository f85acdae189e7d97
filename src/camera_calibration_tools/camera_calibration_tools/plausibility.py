"""Places where no camera can be, however well a calibration fits its own measurements.

Each `against_` function returns the reason as a clause with its remedy, or None.
"""

from itertools import product

import numpy as np

from camera_calibration_tools.transforms import moved, swings_rad
from franka_vla_core.cameras.camera import CameraName, CameraPose
from franka_vla_core.embodiment.collision import moved_spheres
from franka_vla_core.embodiment.embodiment import BASE, FLANGE, Embodiment
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray

MAX_BRACKET_M = 0.5
BEHIND_FLANGE_M = 0.01

_METAL_SHARE = 0.6
"""Of a collision sphere's radius. The rest may stick out of its link."""
_ON_A_LONG_BRACKET = (0.1, -0.055)
"""The least radius and the least z of a lens that is believed to be behind the flange."""
_WORKING_HEIGHT_M = 0.3
_NEAREST_SEEN_M = 0.15
_HALF_VIEW_RAD = np.radians(50)
"""To the corner of the picture of a wide lens."""
_LOOKS_BACK_RAD = np.radians(120)
_POSTURES, _SWEEP_STEPS = 4000, 72
_NO_SWING_RAD = 0.01


def reach_m(robot: Embodiment) -> float:
    """Return how far out from the base's axis the flange gets, to the nearest 5 cm."""
    return round(20 * float(np.hypot(*_sampled_poses(robot, FLANGE)[:, :2, 3].T).max())) / 20


def against_the_mount(name: CameraName, is_fixed: bool, rig: Rig) -> str | None:
    """Why the rig's camera is not mounted as `is_fixed` says."""
    parent = rig.cameras[name].pose.parent
    if parent == BASE:
        reason = f"the rig's {name} is a fixed camera, and this one rides on the arm"
        return None if is_fixed else reason
    return f"the rig's {name} camera rides on the arm, and this one is fixed" if is_fixed else None


def against_the_link(name: CameraName, rig: Rig) -> str | None:
    """Why no motion of the arm can show where the rig's camera is."""
    parent = rig.cameras[name].pose.parent
    if parent == BASE or swings_rad(_sampled_poses(rig.embodiment, parent))[0] > _NO_SWING_RAD:
        return None
    return (
        f"Camera {name} cannot be calibrated: {parent} only ever turns about one axis, so no view "
        "shows where along that axis the camera is. Measure its pose and put it in the rig, or "
        "mount it further out on the arm."
    )


def against_any_arm(pose: CameraPose, rig: Rig) -> str | None:
    """Why the camera cannot be there, whichever robot it belongs to."""
    robot = rig.embodiment
    if pose.parent != BASE:
        length_m = 0.0 if pose.parent == FLANGE else np.abs(_spheres(robot, pose.parent)).max()
        if (distance_m := np.linalg.norm(pose.translation)) > MAX_BRACKET_M + length_m:
            return (
                f"it would be {distance_m:.2f} m from the {pose.parent} frame, and a camera on it "
                f"is within {MAX_BRACKET_M + length_m:.2f} m. Check the mount, the units and the "
                "frame of the poses."
            )
    elif _is_inside(pose, robot, robot.arm_links[:2], turning_joint=0):
        return "it would be inside the arm's base. Check the mount and the frame of the poses."
    elif (depth_m := rig.workspace.table_z_m - pose.translation[2]) > 0:
        return (
            f"it would be {depth_m * 1000:.0f} mm under the table top. Check that the transform "
            "is not inverted. If the table is lower, give --rig with its workspace.table_z_m."
        )
    return None


def against_the_robot(pose: CameraPose, rig: Rig) -> str | None:
    """Why the camera cannot be there on this rig's arm and gripper."""
    robot = rig.embodiment
    if pose.parent == BASE:
        if _sees_the_table(pose, rig):
            return None
        return (
            "it would look away from all of the table that the arm can reach. Check that the "
            "transform is not inverted, and that it places the optical frame in the arm's base."
        )
    if pose.parent != FLANGE:
        if _is_inside(pose, robot, (pose.parent,)):
            return f"its lens would be inside {pose.parent}. Check the frame of the poses."
        return None
    z_m = pose.translation[2]
    if z_m < 0 and _is_inside(pose, robot, robot.arm_links[-2:], turning_joint=-1):
        return (
            f"its lens would be {-z_m * 1000:.0f} mm behind the flange, in the arm's wrist. "
            "Check whether the poses were of the flange or the fingertips (O_T_EE)."
        )
    if _is_inside(pose, robot, (robot.gripper.baked.links[0].name,)):
        return "its lens would be inside the hand. Check the frame of the poses."
    if pose.matrix[2, 2] < np.cos(_LOOKS_BACK_RAD) and z_m < robot.kinematics.flange_T_tcp[2, 3]:
        return (
            "it would look back up the arm, away from the fingers. "
            "Check the frame of the poses, and that the camera's is the optical one."
        )
    return None


def against_the_flange(pose: CameraPose) -> str | None:
    """Why poses of an unstated frame are not the flange's."""
    if pose.parent != FLANGE or pose.translation[2] > -BEHIND_FLANGE_M:
        return None
    return (
        f"its lens would be {-pose.translation[2] * 1000:.0f} mm behind the flange, as happens "
        "when poses.csv follows the fingertips. Name its frame in capture.yaml, such as "
        "`pose_frame: O_T_EE` for a Franka Hand, or `pose_frame: flange`, and solve again."
    )


def against_a_named_frame(name: CameraName, pose: CameraPose) -> str | None:
    """Why another tool's result is not in the frame that it names, as no picture can show."""
    (x, y, z), (radius_m, low_m) = pose.translation, _ON_A_LONG_BRACKET
    is_beside_the_wrist = np.hypot(x, y) >= radius_m and z >= low_m
    if pose.parent != FLANGE or z > -BEHIND_FLANGE_M or is_beside_the_wrist:
        return None
    return (
        f"its lens would be {-z * 1000:.0f} mm behind the flange. Check that robot_effector_frame "
        "is the frame that the calibration used. If the camera does sit there, calibrate it with "
        f"`franka-vla calibrate capture --camera {name}`."
    )


def _sampled_poses(robot: Embodiment, frame: str) -> FloatArray:
    limits, shape = robot.limits, (_POSTURES, robot.joint_count)
    joints_rad = np.random.default_rng(0).uniform(limits.lower_rad, limits.upper_rad, shape)
    return robot.kinematics.link_poses(joints_rad)[:, robot.frames.index(frame)]


def _spheres(robot: Embodiment, link: str) -> FloatArray:
    return np.array(next(each.spheres for each in robot.links if each.name == link))


def _is_inside(
    pose: CameraPose, robot: Embodiment, links: tuple[str, ...], turning_joint: int | None = None
) -> bool:
    """Whether the lens is in the metal of these links, or in what they sweep as a joint turns."""
    postures_rad = np.zeros((1 if turning_joint is None else _SWEEP_STEPS, robot.joint_count))
    if turning_joint is not None:
        ends_rad = robot.limits.lower_rad[turning_joint], robot.limits.upper_rad[turning_joint]
        postures_rad[:, turning_joint] = np.linspace(*ends_rad, _SWEEP_STEPS)
    for joints_rad, link in product(postures_rad, links):
        bodies = robot.body_poses(joints_rad, np.zeros(2))
        camera_T_link = np.linalg.inv(bodies[pose.parent] @ pose.matrix) @ bodies[link]
        spheres = moved_spheres(camera_T_link, _spheres(robot, link))
        if np.any(np.linalg.norm(spheres[:, :3], axis=1) < _METAL_SHARE * spheres[:, 3]):
            return True
    return False


def _sees_the_table(pose: CameraPose, rig: Rig) -> bool:
    radius_m, table_z_m = reach_m(rig.embodiment), rig.workspace.table_z_m
    across = np.linspace(-radius_m, radius_m, 19)
    places = np.array(list(product(across, across, (table_z_m, table_z_m + _WORKING_HEIGHT_M))))
    seen = moved(np.linalg.inv(pose.matrix), places[np.hypot(*places.T[:2]) <= radius_m])
    distances_m = np.linalg.norm(seen, axis=1)
    is_in_view = seen[:, 2] > np.cos(_HALF_VIEW_RAD) * distances_m
    return bool(np.any(is_in_view & (distances_m > _NEAREST_SEEN_M)))
