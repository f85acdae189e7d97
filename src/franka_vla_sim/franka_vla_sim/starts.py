"""Where the arm stands when an episode begins: somewhere above the work, and looking at it."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from franka_vla_core.embodiment.collision import CollisionModel, link_spheres, moved_spheres
from franka_vla_core.embodiment.embodiment import FLANGE
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.objects.shapes import from_above
from franka_vla_sim.tasks.distractors import MAX_HEIGHT_M
from franka_vla_sim.tasks.elbow_room import swept_corners
from franka_vla_sim.tasks.stage import Prop, in_view

HOME_SHARE = 0.15
_ASIDE_M = (0.18, 0.15)
"""In x and y, from the middle of the work."""
_ABOVE_M = (0.1, 0.3)
"""From the top of the tallest thing to the fingertips, roughly."""
_YAW_RAD, _TILT_RAD = 0.7, 0.35
_SHARE_IN_VIEW = 0.6
_CLEARANCE_M = 0.02
_FROM_STOPS_RAD = 0.05
_TRIES = 200


def varied_start(rig: Rig, props: Sequence[Prop], random: Generator) -> tuple[float, ...]:
    """Return joints that are clear of everything, or home if none are found.

    All things count alike, so that a start does not give away which one a prompt names.
    """
    if not props or random.random() < HOME_SHARE:
        return rig.home_rad
    robot, guard = rig.embodiment, CollisionModel(rig)
    places_m = np.array([prop.pose[:3, 3] for prop in props])
    outlines_m = [swept_corners(prop) for prop in props]
    # Distractors must not change the start, so it keeps above the tallest that there could be.
    lowest_m = rig.workspace.table_z_m + MAX_HEIGHT_M - _ABOVE_M[0] + 2 * _CLEARANCE_M
    top_m = max(lowest_m, *(each[:, 2].max() for each in outlines_m))
    lower_rad, upper_rad = robot.target_range_rad(1.0)
    for attempt in range(_TRIES):
        x, y = places_m[:, :2].mean(axis=0) + random.uniform(-1, 1, 2) * _ASIDE_M
        hand = from_above(x, y, top_m + random.uniform(*_ABOVE_M))
        turn = random.uniform(-1, 1, 3) * (_TILT_RAD, _TILT_RAD, _YAW_RAD)
        hand[:3, :3] = Rotation.from_euler("xyz", turn).as_matrix() @ hand[:3, :3]
        # A camera that cannot take in the work from anywhere must not keep the arm at home.
        if attempt < 0.8 * _TRIES and not _sees(rig, hand, places_m):
            continue
        joints_rad = robot.kinematics.solve(hand, robot.reach_posture_rad(np.arctan2(y, x)))
        if joints_rad is None:
            continue
        joints_rad = robot.kinematics.settle(hand, joints_rad, np.array(rig.home_rad))
        if (
            np.minimum(joints_rad - lower_rad, upper_rad - joints_rad).min() > _FROM_STOPS_RAD
            and guard.nearest(joints_rad[None])[0] > _CLEARANCE_M
            and _is_clear_of(outlines_m, rig, joints_rad)
        ):
            return tuple(joints_rad.round(6).tolist())
    return rig.home_rad


def _sees(rig: Rig, hand: FloatArray, places_m: FloatArray) -> bool:
    """Whether each camera on the flange has most of these points in its picture."""
    flange_T_world = rig.embodiment.kinematics.flange_T_tcp @ np.linalg.inv(hand)
    on_flange_m = places_m @ flange_T_world[:3, :3].T + flange_T_world[:3, 3]
    return all(
        np.mean([in_view(camera, point_m) for point_m in on_flange_m]) >= _SHARE_IN_VIEW
        for camera in rig.cameras.values()
        if camera.pose.parent == FLANGE
    )


def _is_clear_of(outlines_m: list[FloatArray], rig: Rig, joints_rad: FloatArray) -> bool:
    """The hand is above everything. The arm that reaches over to it may not be."""
    robot = rig.embodiment
    poses = robot.kinematics.link_poses(joints_rad)
    groups = zip(poses, link_spheres(rig).values(), strict=False)
    spheres = np.vstack([moved_spheres(pose, group.spheres) for pose, group in groups])
    centres_m = spheres[:, :3]
    for outline_m in outlines_m:
        apart_m = centres_m - centres_m.clip(outline_m.min(axis=0), outline_m.max(axis=0))
        if (np.linalg.norm(apart_m, axis=1) < spheres[:, 3] + _CLEARANCE_M).any():
            return False
    return True
