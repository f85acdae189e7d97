"""A gripper's model: how its links follow its opening, its pads, and its spheres."""

from collections.abc import Sequence
from itertools import pairwise, product

import mujoco
import numpy as np
import trimesh
from numpy.polynomial import polynomial

from franka_vla_core.embodiment.description import (
    FINGERS,
    HAND,
    BakedGripper,
    Geometry,
    GripperSettings,
    Link,
    LinkJoint,
    settings_checksum,
)
from franka_vla_core.embodiment.embodiment import finger_poses
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, Vector3
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.assets.asset import Asset, rounded, vector
from franka_vla_sim.robot.baking import spheres
from franka_vla_sim.robot.baking.fingers import (
    OFF_AXIS_M,
    TIP_M,
    hand_frame,
    link_corners,
    stroke_polynomial,
    tip_gaps_m,
)
from franka_vla_sim.robot.baking.hand import hand_links
from franka_vla_sim.robot.bodies import located

OVERHANG_M = 0.012
FINE_OVERHANG_M = 0.005
TCP_SHORT_OF_TIPS_M = 0.012
ALL_FINGERS = "fingers"
"""The name under which a model file gives `finger_spheres`."""
_MOST_SPHERES, _MOST_LINKAGE_SPHERES = 10, 4
_STROKE_SAMPLES = 17
_SWEEP_SAMPLES = 9
_STILL = 0.02
"""A hinge that turns by less than this over the stroke counts as fixed."""
_SETTLING_S = 1.0
_FACE_M = 0.0005
_PAD_PROUD_M = 0.001
_SLAB_M = 0.012


def baked_gripper(asset: Asset, settings: GripperSettings) -> BakedGripper:
    if settings.finger_joints:
        links, travel_m = hand_links(asset, settings.finger_joints, settings.palm)
    else:
        links, travel_m = gripper_links(asset, settings.flange)
    given, fine = dict(settings.spheres), dict(settings.fine_spheres)
    spheres.require_links(given, [HAND, ALL_FINGERS])
    spheres.require_links(fine, [link.name for link in links])
    found = [located(link, asset.path) for link in links]
    hulls = {
        link.name: trimesh.convex.convex_hull(spheres.surface(link).reshape(-1, 3))
        for link in found[1:]
    }
    sweep = [
        finger_poses(links, np.full(2, each)) for each in np.linspace(0, travel_m, _SWEEP_SAMPLES)
    ]
    # A link's hulls at two openings in a row span all that lies between.
    swept = [
        trimesh.convex.convex_hull(
            np.vstack([trimesh.transform_points(hull.vertices, poses[name]) for poses in both])
        )
        for name, hull in hulls.items()
        for both in pairwise(sweep)
    ]
    triangles = np.concatenate([each.triangles for each in swept])
    of_fingers = given.pop(ALL_FINGERS, None) or spheres.fitted_spheres(
        [trimesh.convex.convex_hull(triangles.reshape(-1, 3))], triangles, OVERHANG_M, _MOST_SPHERES
    )
    of_hand = spheres.with_spheres(links[:1], asset.path, given, OVERHANG_M)[0].spheres
    # The fingers' roots lie inside the hand's spheres.
    both = spheres.enclosing(np.array([*of_hand, *of_fingers]), triangles)
    links[0] = links[0].model_copy(update={"spheres": both[: len(of_hand)]})
    for index, link in enumerate(found):
        most = _MOST_SPHERES if link.name in (HAND, *FINGERS) else _MOST_LINKAGE_SPHERES
        close = fine.get(link.name) or spheres.fitted_spheres(
            spheres.solids(link), spheres.surface(link), FINE_OVERHANG_M, most
        )
        changes = {"fine_spheres": close}
        if settings.finger_joints and index:  # The guards follow each of a hand's joints.
            changes["spheres"] = spheres.enclosing(np.array(close), spheres.surface(link))
        links[index] = links[index].model_copy(update=changes)
    return BakedGripper(
        settings_sha256=settings_checksum(settings),
        links=tuple(links),
        finger_travel_m=travel_m,
        tcp_m=settings.tcp_m or round(float(triangles[..., 2].max()) - TCP_SHORT_OF_TIPS_M, 4),
        finger_spheres=both[len(of_hand) :],
        fingertips_m=_corners_around(triangles),
    )


def gripper_links(asset: Asset, flange: str | None) -> tuple[list[Link], float]:
    """Return the hand and then the links of the fingers, and how far each finger opens."""
    model = asset.model
    root, world_T_flange = asset.named_frame(flange) if flange else (0, np.eye(4))
    jointed = [
        body for body in asset.subtree(root) if body != root and asset.joint(body) is not None
    ]
    stroke = _stroke(asset, [asset.joint(body) or 0 for body in jointed])
    is_slide = model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE
    column = {body: model.jnt_qposadr[asset.joint(body)] for body in jointed}
    moving = [
        b
        for b in jointed
        if np.ptp(stroke[:, column[b]]) > (0 if is_slide[asset.joint(b)] else _STILL)
    ]
    members = {root: [root]}
    for body in list(asset.subtree(root))[1:]:
        owner = next(key for key, each in members.items() if asset.parent(body) in each)
        members.setdefault(body if body in moving else owner, []).append(body)
    zero = np.median(stroke, axis=0)
    zero[[column[body] for body in moving]] = 0
    asset.pose_at(zero)
    contents = {body: asset.merged(members[body], asset.body_pose(body)) for body in moving}
    moving = [body for body in moving if contents[body]["collision"]]
    flange_T_hand, pads, sides, gaps_m = _fingers(
        asset, {b: Link(name="", **contents[b]) for b in moving}, stroke, world_T_flange
    )
    # A gripper may be driven past where its pads meet.
    openings_m = gaps_m - (gaps_m.min() if gaps_m.min() > -_FACE_M else 0)
    used = openings_m >= -TIP_M / 5
    asset.pose_at(zero)
    poses = {root: world_T_flange @ flange_T_hand} | {b: asset.body_pose(b) for b in moving}
    names = {root: HAND} | {
        body: sides[body] + ("" if body in pads else f"_{number}")
        for number, body in enumerate(moving, start=1)
    }
    links = [
        Link(name=HAND, pose=rounded(flange_T_hand), **asset.merged(members[root], poses[root]))
    ]
    for body in moving:
        parent, joint = (
            next(k for k, v in members.items() if asset.parent(body) in v),
            asset.joint(body),
        )
        links.append(
            Link(
                name=names[body],
                parent=names[parent],
                pose=rounded(np.linalg.solve(poses[parent], poses[body])),
                joint=LinkJoint(
                    name=model.joint(joint).name,
                    kind="slide" if is_slide[joint] else "hinge",
                    axis=vector(model.jnt_axis[joint]),
                    follows=stroke_polynomial(openings_m[used], stroke[used, column[body]]),
                ),
                **contents[body],
            )
        )
    # A linkage's pads are parallel when it is open, and may lean together as it closes.
    travel_m = round(float(openings_m.max()), 4)
    opened = finger_poses(links, np.full(2, travel_m))
    links = [
        _with_pad(link, asset, opened[link.name]) if link.name in FINGERS else link
        for link in links
    ]
    return links, travel_m


def _stroke(asset: Asset, joints: list[int]) -> FloatArray:
    """Return the asset's joint positions at even steps from one end of the stroke to the other."""
    model, data, shares = asset.model, asset.data, np.linspace(0, 1, _STROKE_SAMPLES)
    motors = np.flatnonzero(model.actuator_ctrllimited)
    if len(motors) == 1:  # Closed linkages need the solver.
        model.opt.gravity = 0
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        data.qpos, settled = model.qpos0, []
        for share in shares:
            data.ctrl[motors[0]] = np.interp(share, (0, 1), model.actuator_ctrlrange[motors[0]])
            mujoco.mj_step(model, data, nstep=round(_SETTLING_S / model.opt.timestep))
            settled.append(data.qpos.copy())
        return np.array(settled)
    mimics = np.flatnonzero(model.eq_type == mujoco.mjtEq.mjEQ_JOINT)
    drivers = sorted(set(joints) - set(model.eq_obj1id[mimics].tolist()))
    if len(drivers) != 1 or not model.jnt_limited[drivers[0]]:
        raise InputError(
            f"{asset.path} has {len(drivers)} independent joints beyond the flange. A gripper has "
            "one, with limits, and the others mimic it. If the file holds an arm too, name its "
            "flange with --flange."
        )
    rows = np.zeros((len(shares), model.nq))
    rows[:, model.jnt_qposadr[drivers[0]]] = np.interp(shares, (0, 1), model.jnt_range[drivers[0]])
    for mimic in np.tile(mimics, len(mimics)):  # One may mimic another.
        follower, leader = model.jnt_qposadr[[model.eq_obj1id[mimic], model.eq_obj2id[mimic]]]
        rows[:, follower] = polynomial.polyval(rows[:, leader], model.eq_data[mimic, :5])
    return rows


def _fingers(
    asset: Asset, links: dict[int, Link], stroke: FloatArray, world_T_flange: FloatArray
) -> tuple[FloatArray, list[int], dict[int, str], FloatArray]:
    """Return flange_T_hand, the two bodies with pads, each body's finger, and each half gap."""
    corners = {body: link_corners(located(link, asset.path)) for body, link in links.items()}
    tracks: dict[int, list[FloatArray]] = {body: [] for body in links}
    for positions in stroke:
        asset.pose_at(positions)
        for body, track in tracks.items():
            pose = np.linalg.solve(world_T_flange, asset.body_pose(body))
            track.append(trimesh.transform_points(corners[body], pose))
    points = {body: np.array(track) for body, track in tracks.items()}
    pads = sorted(points, key=lambda body: -points[body][..., 2].max())[:2]
    shifts = [(points[body][-1] - points[body][0]).mean(axis=0)[:2] for body in pads]
    if len(pads) < 2 or shifts[0] @ shifts[1] > -0.99 * np.prod(np.linalg.norm(shifts, axis=1)):
        raise InputError(
            f"{asset.path} has no two fingers that point along the flange's z and move towards "
            "each other. Name the link that it is mounted by with --flange."
        )
    flange_T_hand = hand_frame(shifts[0])
    points = {body: each @ flange_T_hand[:3, :3] for body, each in points.items()}
    sides = {body: FINGERS[int(each[..., 1].mean() < 0)] for body, each in points.items()}
    left, right = sorted((points[body] for body in pads), key=lambda each: -each[..., 1].mean())
    gaps_m, other_gaps_m = tip_gaps_m(left), tip_gaps_m(right * (1, -1, 1))
    if np.abs(gaps_m - other_gaps_m).max() > OFF_AXIS_M or gaps_m.min() > OFF_AXIS_M:
        raise InputError(
            f"The fingers of {asset.path} close to {1e3 * gaps_m.min():.0f} and "
            f"{1e3 * other_gaps_m.min():.0f} mm from the flange's z axis. They must move alike and "
            "meet on it. Check the joints, or name another frame with --flange."
        )
    for finger in (left, right):
        across_m = finger[0][finger[0, :, 2] > finger[0, :, 2].max() - TIP_M, 0]
        if abs(aside_m := (across_m.min() + across_m.max()) / 2) > OFF_AXIS_M:
            raise InputError(
                f"The fingertips of {asset.path} lie {1e3 * abs(aside_m):.0f} mm beside the "
                "flange's z axis. Give --flange a frame on their axis, and put the offset in the "
                "rig's gripper.mount."
            )
    return flange_T_hand, pads, sides, gaps_m


def _with_pad(link: Link, asset: Asset, hand_T_link: FloatArray) -> Link:
    """Make only the gripping face rubber: a rubber tip wedges what it pushes against the table."""
    outwards = np.diag([1.0, 1.0, 1.0, 1.0] if link.name == FINGERS[0] else [-1.0, -1.0, 1.0, 1.0])
    face_T_link = outwards @ hand_T_link
    link_T_face = np.linalg.inv(face_T_link)
    solids = [
        trimesh.transform_points(solid.vertices, face_T_link)
        for solid in spheres.solids(located(link, asset.path))
    ]
    level_m = min(each[:, 1].min() for each in solids) + _FACE_M
    face = np.vstack([each[each[:, 1] < level_m] for each in solids])
    (x, _, z), (width, _, length) = (face.min(0) + face.max(0)) / 2, np.ptp(face, axis=0)
    back = link_T_face[:3, 1]
    kept = [
        _set_back(geometry, back) if points[:, 1].min() < level_m else geometry
        for geometry, points in zip(link.collision, solids, strict=True)
    ]
    pad = Geometry(
        kind="box",
        pose=rounded(
            link_T_face
            @ Pose(translation=(x, round(level_m - _FACE_M, 4) + _PAD_PROUD_M, z)).matrix
        ),
        size=vector(np.maximum((width - _PAD_PROUD_M, 0, length - _PAD_PROUD_M), 2 * _PAD_PROUD_M)),
        is_pad=True,
    )
    return link.model_copy(update={"collision": (*kept, pad)})


def _set_back(geometry: Geometry, direction: FloatArray) -> Geometry:
    """A box that faces that way gets thinner, and anything else is moved."""
    pose = geometry.pose.matrix
    along = np.abs(direction @ pose[:3, :3]).round(3)
    if geometry.kind == "box" and along.max() == 1 and along @ geometry.size > 2 * _PAD_PROUD_M:
        geometry = geometry.model_copy(
            update={"size": vector(geometry.size - _PAD_PROUD_M * along.round())}
        )
        direction = direction / 2
    pose[:3, 3] += _PAD_PROUD_M * direction
    return geometry.model_copy(update={"pose": rounded(pose)})


def _corners_around(triangles: FloatArray) -> tuple[Vector3, ...]:
    """Return few points whose hull holds the triangles: the corners of a box around each slab."""
    points = trimesh.convex.convex_hull(triangles.reshape(-1, 3))
    low, high = points.bounds[:, 2]
    levels = [*np.arange(high, low, -_SLAB_M), low]
    starts, ends = points.vertices[points.edges_unique].swapaxes(0, 1)
    corners: list[Sequence[float]] = []
    for top, bottom in pairwise(levels):
        inside = []
        for level in (top, bottom):  # Each edge, cut off where it leaves the slab.
            share = ((level - starts[:, 2]) / (ends[:, 2] - starts[:, 2] + 1e-12)).clip(0, 1)
            inside.append(starts + share[:, None] * (ends - starts))
        cut = np.vstack(inside)
        cut = cut[(cut[:, 2] <= top + 1e-6) & (cut[:, 2] >= bottom - 1e-6)]
        (x0, y0), (x1, y1) = cut[:, :2].min(axis=0), cut[:, :2].max(axis=0)
        corners += product((x0, x1), (y0, y1), (top, bottom))
    outer = trimesh.convex.convex_hull(np.round(corners, 4)).vertices
    return tuple(sorted(vector(corner, 4) for corner in outer))
