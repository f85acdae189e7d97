"""Poses and shapes in MuJoCo's terms, and what collides with what."""

from typing import Any

import mujoco

from franka_vla_core.embodiment.description import MAX_ARM_JOINTS
from franka_vla_core.pose import Pose
from franka_vla_sim.layout import Shape
from franka_vla_sim.meshes.solids import own_corners

# Two geoms collide if one's `contype` shares a bit with the other's `conaffinity`.
# Each link of the arm has a bit, counted from the base, and the tool has one more.
TOOL_BIT = 1 << MAX_ARM_JOINTS + 1
ARM_BITS = 2 * TOOL_BIT - 1
FREE_BIT = TOOL_BIT << 1
JOINTED_BIT = TOOL_BIT << 2
PALM_BIT = TOOL_BIT << 3
"""Each finger of a hand has one of the bits after it."""
# MuJoCo's solref and solimp, for what must barely give.
STIFF_REFERENCE = (0.005, 1.0)
STIFF_IMPEDANCE = (0.98, 0.995, 0.0005, 0.5, 2.0)

MAX_HULL_VERTICES = 128
_TWIST_FRICTION_M = 0.004
_ROLL_FRICTION_M = 0.0003


def placed(pose: Pose) -> dict[str, Any]:
    """Return the arguments that put a body or a geom at a pose."""
    x, y, z, w = pose.quaternion_xyzw
    return {"pos": pose.translation, "quat": (w, x, y, z)}


def friction(sliding: float) -> tuple[float, float, float]:
    return sliding, _TWIST_FRICTION_M, _ROLL_FRICTION_M


def geom_type(shape: Shape) -> int:
    """Return the `mjtGeom` that a convex shape becomes."""
    (x, y, z), kinds = shape.size_m, mujoco.mjtGeom
    if shape.kind in ("hull", "mesh"):
        return int(kinds.mjGEOM_MESH)
    if shape.kind in ("box", "cylinder"):
        return int(kinds.mjGEOM_BOX if shape.kind == "box" else kinds.mjGEOM_CYLINDER)
    if shape.kind == "capsule" and z > x:
        return int(kinds.mjGEOM_CAPSULE)
    return int(kinds.mjGEOM_SPHERE if x == y == z else kinds.mjGEOM_ELLIPSOID)


def add_shape(spec: mujoco.MjSpec, body: mujoco.MjsBody, shape: Shape, **settings: Any) -> None:
    """Add a convex shape."""
    x, y, z = (extent / 2 for extent in shape.size_m)
    kind, kinds = mujoco.mjtGeom(geom_type(shape)), mujoco.mjtGeom
    if kind == kinds.mjGEOM_MESH:
        name, corners = f"mesh {len(spec.meshes)}", own_corners(shape)
        spec.add_mesh(name=name, uservert=corners.ravel(), maxhullvert=MAX_HULL_VERTICES)
        settings["meshname"] = name
    else:
        round_sizes = {kinds.mjGEOM_CYLINDER: (x, z, 0), kinds.mjGEOM_CAPSULE: (x, z - x, 0)}
        settings["size"] = round_sizes.get(kind, (x, y, z))
    body.add_geom(type=kind, **placed(shape.pose), **settings)
