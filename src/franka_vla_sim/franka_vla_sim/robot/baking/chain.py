"""Finding the arm in an asset: its base, its one chain of joints, and its flange."""

import mujoco
import numpy as np

from franka_vla_core.embodiment.description import MAX_ARM_JOINTS, MIN_ARM_JOINTS, Link, LinkJoint
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.assets.asset import Asset, rounded, vector
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.robot.baking.spheres import solids
from franka_vla_sim.robot.bodies import located

_USUAL_FLANGES = ("attachment_site", "tool0", "link_eef")
_PARALLEL_COSINE = 0.9999
_ON_AXIS_M = 0.002


def usual_flange(asset: Asset) -> str | None:
    """Return a frame that is named as flanges are, or else the first empty one that lies as one."""
    frames = asset.frames()
    if named := next((each for each in _USUAL_FLANGES if each in frames), None):
        return named
    last = _last_body(asset)
    for name, (body, pose) in frames.items() if last else ():
        is_empty = name != asset.model.body(body).name or not asset.model.body_geomnum[body]
        if asset.model.body_weldid[body] == last and is_empty and _faces_out(asset, last, pose):
            offset_m = np.linalg.solve(pose, asset.body_pose(last))[:2, 3]
            if np.linalg.norm(offset_m) < _ON_AXIS_M:
                return name
    return None


def arm_links(asset: Asset, flange: str | None) -> tuple[list[Link], Pose]:
    """Return the links from the base outwards, and the flange in the last one's frame."""
    carrier, world_T_flange = _flange(asset, flange)
    roots = _roots(asset, carrier)
    if not _faces_out(asset, roots[-1], world_T_flange):
        raise InputError(
            f"{asset.path}: z of '{flange}' does not point out of the last link, along its joint's "
            "axis. Give --flange a frame on that link's outer face whose z does, as a UR's tool0."
        )
    # Whatever is bolted on beyond the flange is a tool, and no part of the arm.
    tool = set(asset.subtree(carrier)) - {carrier}
    for body in list(asset.subtree(roots[-1]))[1:]:
        if asset.joint(body) is not None or _middle_m(asset, [body], world_T_flange) > 0:
            tool |= set(asset.subtree(body))
    poses = [asset.body_pose(root) for root in roots]
    links: list[Link] = []
    for index, (root, pose) in enumerate(zip(roots, poses, strict=True)):
        link = Link(name=f"link{index}", **asset.merged(set(_welded(asset, root)) - tool, pose))
        if (joint := asset.joint(root)) is not None:
            hinge = LinkJoint(
                name=asset.model.joint(joint).name, axis=vector(asset.model.jnt_axis[joint])
            )
            placement = rounded(np.linalg.solve(poses[index - 1], pose))
            link = link.model_copy(
                update={"parent": links[-1].name, "pose": placement, "joint": hinge}
            )
        if not link.collision:
            raise InputError(
                f"{asset.path}: {asset.model.body(root).name} has no geometry, so nothing could "
                "keep it out of the table. Give it a collision or a visual shape."
            )
        links.append(link)
    return links, rounded(np.linalg.solve(poses[-1], world_T_flange))


def base_name(asset: Asset, flange: str | None) -> str:
    return str(asset.model.body(_roots(asset, _flange(asset, flange)[0])[0]).name)


def _roots(asset: Asset, carrier: int) -> list[int]:
    """Return the base and each body that a joint of the arm moves, or refuse what is no arm."""
    model, lineage = asset.model, [carrier]
    while asset.parent(lineage[0]):
        lineage.insert(0, asset.parent(lineage[0]))
    moving = [body for body in lineage if asset.joint(body) is not None]
    hinges = [model.jnt_type[asset.joint(body)] == mujoco.mjtJoint.mjJNT_HINGE for body in moving]
    if not all(hinges) or not MIN_ARM_JOINTS <= len(moving) <= MAX_ARM_JOINTS:
        raise InputError(
            f"{asset.path} has {sum(hinges)} turning joints and {len(moving) - sum(hinges)} others "
            f"up to {model.body(carrier).name}. An arm has {MIN_ARM_JOINTS} to "
            f"{MAX_ARM_JOINTS} turning joints on a fixed base. Name its flange with --flange, or "
            "give --gripper for a gripper."
        )
    base = lineage[0] if lineage[0] != moving[0] else 0
    if asset.body_pose(base)[2, 2] < _PARALLEL_COSINE:
        raise InputError(
            f"{asset.path} mounts {model.body(base).name} tilted or upside down. The table and the "
            "guards need an upright base, so give the file of an arm that stands upright."
        )
    followers = model.eq_obj1id[model.eq_type == mujoco.mjtEq.mjEQ_JOINT]
    for body in set(asset.subtree(base)) - (set(asset.subtree(moving[-1])) - {moving[-1]}):
        if (joint := asset.joint(body)) is None:
            continue
        is_aside = body not in moving and model.body_geomnum[list(asset.subtree(body))].any()
        if is_aside or (body in moving and joint in followers):
            raise InputError(
                f"{asset.path}: the joint {model.joint(joint).name} "
                f"{'moves something beside the arm' if is_aside else 'mimics another'}, which the "
                "guards could not follow. An arm is one chain of joints that each have a motor."
            )
    return [base, *moving]


def _flange(asset: Asset, flange: str | None) -> tuple[int, FloatArray]:
    """Without a name, it is the last link's own outer face."""
    if flange:
        return asset.named_frame(flange)
    last = _last_body(asset)
    pose = asset.body_pose(last)
    heights_m = _heights_m(asset, _welded(asset, last), pose)
    if last and len(heights_m) and len(_welded(asset, last)) == len(list(asset.subtree(last))):
        face = pose @ at(z=round(heights_m.max(), 4))
        if _faces_out(asset, last, face):
            return last, face
    raise InputError(
        f"{asset.path} does not show which frame is the tool flange. Give --flange one whose z "
        f"points out of the arm: {', '.join(list(asset.frames())[-30:])}."
    )


def _last_body(asset: Asset) -> int:
    """Follow the turning joints until they end or fork."""
    model, last = asset.model, 0
    while True:
        welded = _welded(asset, last)
        onward = [b for body in welded for b in asset.children(body) if b not in welded]
        if (
            len(onward) != 1
            or model.jnt_type[asset.joint(onward[0])] != mujoco.mjtJoint.mjJNT_HINGE
        ):
            return last
        last = onward[0]


def _faces_out(asset: Asset, last: int, frame: FloatArray) -> bool:
    """Whether z runs along the last joint, with the last link and the one before it behind."""
    before = int(asset.model.body_weldid[asset.parent(last)])
    return bool(
        abs(frame[:3, 2] @ asset.data.xaxis[asset.joint(last)]) > _PARALLEL_COSINE
        and max(_middle_m(asset, [last], frame), _middle_m(asset, _welded(asset, before), frame))
        <= 0
    )


def _middle_m(asset: Asset, bodies: list[int], frame: FloatArray) -> float:
    heights_m = _heights_m(asset, bodies, frame)
    return float(heights_m.min() + heights_m.max()) / 2 if len(heights_m) else 0.0


def _heights_m(asset: Asset, bodies: list[int], frame: FloatArray) -> FloatArray:
    """Return the least and the greatest z, in a frame, of each solid of these bodies."""
    link = located(Link(name="", **asset.merged(bodies, frame)), asset.path)
    return np.array([solid.bounds[:, 2] for solid in solids(link)])


def _welded(asset: Asset, root: int) -> list[int]:
    weld = asset.model.body_weldid
    return [body for body in asset.subtree(root) if weld[body] == weld[root]]
