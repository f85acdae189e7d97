"""Short ways to write poses and convex pieces. Lengths are in metres and angles in radians."""

from math import cos, sin

import numpy as np

from franka_vla_core.pose import Pose
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Shape
from franka_vla_sim.meshes.solids import convex_pieces, placed_corners


def at(
    x: float = 0.0, y: float = 0.0, z: float = 0.0, *, yaw: float = 0.0, pitch: float = 0.0
) -> FloatArray:
    """Return a 4×4 pose: turned by `yaw` about z, then by `pitch` about the turned y."""
    cos_yaw, sin_yaw, cos_pitch, sin_pitch = cos(yaw), sin(yaw), cos(pitch), sin(pitch)
    return np.array(
        [
            [cos_yaw * cos_pitch, -sin_yaw, cos_yaw * sin_pitch, x],
            [sin_yaw * cos_pitch, cos_yaw, sin_yaw * sin_pitch, y],
            [-sin_pitch, 0.0, cos_pitch, z],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def turned(pose: FloatArray, yaw_rad: float) -> FloatArray:
    """Turn a pose about the vertical through its own origin."""
    return at(*pose[:3, 3], yaw=yaw_rad) @ at(*-pose[:3, 3]) @ pose


def from_above(
    x: float = 0.0, y: float = 0.0, z: float = 0.0, *, yaw: float = 0.0, pitch: float = 0.0
) -> FloatArray:
    """Return the pose of a hand that points down at a point.

    At zero yaw the fingers close along y and the wrist camera is on the +x side. A positive pitch
    leans the hand towards its camera.
    """
    return at(x, y, z, yaw=yaw, pitch=pitch) @ np.diag([1.0, -1.0, -1.0, 1.0])


def box(length: float, width: float, height: float, base: FloatArray | None = None) -> Shape:
    """Return a box that stands on the origin of `base`."""
    return Shape("box", (length, width, height), _standing(height, base))


def cylinder(diameter: float, height: float, base: FloatArray | None = None) -> Shape:
    """Return a cylinder that stands on the origin of `base`."""
    return Shape("cylinder", (diameter, diameter, height), _standing(height, base))


def sphere(diameter: float, base: FloatArray | None = None) -> Shape:
    """Return a sphere that stands on the origin of `base`."""
    return Shape("sphere", (diameter, diameter, diameter), _standing(diameter, base))


def prism(sides: int, across_flats: float, height: float) -> tuple[Shape, ...]:
    """Return a regular prism with an even number of sides, made of boxes. Two flats face ±y."""
    if sides == 4:
        return (box(across_flats, across_flats, height),)
    side = across_flats * np.tan(np.pi / sides)
    # Tops at one height would flicker where they overlap.
    return tuple(
        box(side, across_flats, height - 1e-4 * turn, at(yaw=2 * np.pi * turn / sides))
        for turn in range(sides // 2)
    )


def rim(
    length: float, width: float, height: float, wall: float, z: float = 0.0
) -> tuple[Shape, ...]:
    """Return four walls whose outside measures `length` by `width`."""
    return tuple(
        shape
        for sign in (1, -1)
        for shape in (
            box(wall, width, height, at(x=sign * (length - wall) / 2, z=z)),
            box(length - 2 * wall, wall, height, at(y=sign * (width - wall) / 2, z=z)),
        )
    )


def corners(shape: Shape) -> FloatArray:
    """Return corners (n, 3) in the part's frame: a hull's or a model's own, else its box's."""
    if shape.kind in ("hull", "model"):
        return np.vstack([placed_corners(piece) for piece in convex_pieces([shape])])
    signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    pose = shape.pose.matrix
    return np.asarray(signs * shape.size_m / 2 @ pose[:3, :3].T + pose[:3, 3])


def _standing(height: float, base: FloatArray | None) -> Pose:
    if base is None:
        return Pose(translation=(0.0, 0.0, height / 2))
    return Pose.from_matrix(base @ at(z=height / 2))
