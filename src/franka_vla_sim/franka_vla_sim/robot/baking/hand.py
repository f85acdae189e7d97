"""A hand's links: each has a joint of its own, and follows the pinch when an expert grasps."""

import mujoco
import numpy as np
import trimesh

from franka_vla_core.embodiment.description import FINGERS, HAND, FingerJoints, Link, LinkJoint
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.polyline import subdivided
from franka_vla_sim.assets.asset import Asset, rounded, vector
from franka_vla_sim.robot.baking import spheres
from franka_vla_sim.robot.baking.fingers import (
    OFF_AXIS_M,
    hand_frame,
    link_corners,
    stroke_polynomial,
    tip_gaps_m,
)
from franka_vla_sim.robot.bodies import located

_SAMPLES_BETWEEN = 4
_DIRECTIONS = trimesh.creation.icosphere(2).vertices


def hand_links(asset: Asset, joints: FingerJoints, palm: Pose) -> tuple[list[Link], float]:
    """Return the palm and then a link for each joint, and how far each side of the pinch opens."""
    model, bodies = asset.model, _jointed_bodies(asset, joints)
    members: dict[int, list[int]] = {0: []}
    owners = {0: 0}
    for body in list(asset.subtree(0))[1:]:
        owners[body] = body if body in bodies else owners[asset.parent(body)]
        members.setdefault(owners[body], []).append(body)
    parents = {body: owners[asset.parent(body)] for body in bodies}
    if any(
        parents[body] not in (0, *bodies[index - 1 : index]) for index, body in enumerate(bodies)
    ):
        raise InputError(
            "finger_joints.joint_names must list one finger after another, each from its root "
            "outwards. Put them in that order."
        )
    asset.pose_at(np.zeros(model.nq))
    poses = {body: asset.body_pose(body) for body in bodies}
    contents = {body: asset.merged(members[body], poses[body]) for body in bodies}
    tips = {b: Link(name="", **contents[b]) for b in bodies if b not in parents.values()}
    postures_rad = np.array(joints.pinch_rad)
    stroke_rad = subdivided(postures_rad, np.full(len(postures_rad) - 1, _SAMPLES_BETWEEN))
    flange_T_hand, tracks = _tip_tracks(asset, bodies, tips, stroke_rad, palm)
    sides = {tip: FINGERS[int(track[-1, :, 1].mean() < 0)] for tip, track in tracks.items()}
    openings_m = _openings_m(tracks)
    for body in bodies[::-1]:
        sides[parents[body]] = sides[body]
    asset.pose_at(np.zeros(model.nq))
    poses[0] = np.linalg.solve(palm.matrix, flange_T_hand)
    names = {0: HAND} | {body: f"{sides[body]}_{n}" for n, body in enumerate(bodies, start=1)}
    links = [Link(name=HAND, pose=rounded(flange_T_hand), **asset.merged(members[0], poses[0]))]
    for body, name, angles_rad in zip(bodies, joints.joint_names, stroke_rad.T, strict=True):
        joint = LinkJoint(
            name=name,
            axis=vector(model.joint(name).axis),
            follows=stroke_polynomial(openings_m, angles_rad),
        )
        pose = rounded(np.linalg.solve(poses[parents[body]], poses[body]))
        link = Link(
            name=names[body], parent=names[parents[body]], pose=pose, joint=joint, **contents[body]
        )
        links.append(_as_fingertip(link, asset) if body in tips else link)
    return links, round(float(openings_m[-1]), 4)


def _jointed_bodies(asset: Asset, joints: FingerJoints) -> list[int]:
    model = asset.model
    hinges = {
        model.joint(joint).name: int(model.jnt_bodyid[joint])
        for joint in np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE).tolist()
    }
    if sorted(hinges) != sorted(joints.joint_names) or len(set(hinges.values())) != model.njnt:
        raise InputError(
            f"finger_joints.joint_names must list every joint of {asset.path}, each a hinge with "
            f"a body of its own. Its hinges are {', '.join(hinges)}."
        )
    return [hinges[name] for name in joints.joint_names]


def _tip_tracks(
    asset: Asset, bodies: list[int], tips: dict[int, Link], stroke_rad: FloatArray, palm: Pose
) -> tuple[FloatArray, dict[int, FloatArray]]:
    """Return flange_T_hand, and in that frame each tip's corners (openings, n, 3)."""
    corners = {body: link_corners(located(link, asset.path)) for body, link in tips.items()}
    tracks: dict[int, list[FloatArray]] = {body: [] for body in tips}
    positions = np.zeros(asset.model.nq)
    for posture_rad in stroke_rad:
        positions[asset.model.jnt_qposadr[[asset.joint(body) for body in bodies]]] = posture_rad
        asset.pose_at(positions)
        for body, track in tracks.items():
            pose = palm.matrix @ asset.body_pose(body)
            track.append(trimesh.transform_points(corners[body], pose))
    points = {body: np.array(track) for body, track in tracks.items()}
    ends = [[each[each[:, 2].argmax(), :2] for each in track[[0, -1]]] for track in points.values()]
    shifts = np.diff(ends, axis=1)[:, 0]
    flange_T_hand = hand_frame(np.linalg.svd(shifts)[2][0], eighths=True)
    return flange_T_hand, {body: each @ flange_T_hand[:3, :3] for body, each in points.items()}


def _openings_m(tracks: dict[int, FloatArray]) -> FloatArray:
    """Return half the width between the tips that pinch, which are those that move."""
    moving = [each for each in tracks.values() if np.ptp(each, axis=0).max() > OFF_AXIS_M]
    gaps_m = [
        [tip_gaps_m(each * (1, side, 1)) for each in moving if side * each[-1, :, 1].mean() > 0]
        for side in (1, -1)
    ]
    if all(gaps_m):
        left_m, right_m = (np.min(side, axis=0) for side in gaps_m)
        if np.abs(left_m - right_m).max() < OFF_AXIS_M and left_m[0] <= 0 < left_m[-1]:
            return np.asarray(left_m + right_m) / 2
    raise InputError(
        "Over finger_joints.pinch_rad, fingertips must part evenly from the flange's z axis, to "
        "both sides. Correct those postures, from closed to open, or the pose under palm."
    )


def _as_fingertip(link: Link, asset: Asset) -> Link:
    """What reaches farthest from its joint is rubber."""
    solids = spheres.solids(located(link, asset.path))
    pad = int(np.argmax([np.linalg.norm(solid.vertices, axis=1).max() for solid in solids]))
    collision = [
        each.model_copy(update={"is_pad": n == pad}) for n, each in enumerate(link.collision)
    ]
    points_m = np.vstack([solid.vertices for solid in solids])
    outermost = np.unique((points_m @ _DIRECTIONS.T).argmax(axis=0))
    corners_m = tuple(vector(point_m, 4) for point_m in points_m[outermost])
    return link.model_copy(update={"collision": tuple(collision), "corners_m": corners_m})
