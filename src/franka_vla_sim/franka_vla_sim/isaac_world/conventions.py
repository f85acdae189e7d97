"""Between this project's conventions and those of USD and PhysX."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from franka_vla_core.pose import Vector3
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Joint

OPTICAL_T_USD_CAMERA = np.diag([1.0, -1.0, -1.0, 1.0])
"""A USD camera has y up, and looks along −z."""


def quaternion_wxyz(pose: FloatArray) -> list[float]:
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True).tolist()
    return [w, x, y, z]


def matrices(positions_m: NDArray[Any], quaternions_wxyz: NDArray[Any]) -> FloatArray:
    """Return (n, 4, 4) from (n, 3) and (n, 4)."""
    poses = np.tile(np.eye(4), (len(positions_m), 1, 1))
    poses[:, :3, :3] = Rotation.from_quat(np.roll(quaternions_wxyz, -1, axis=1)).as_matrix()
    poses[:, :3, 3] = positions_m
    return poses


def linear_colour(srgb: Sequence[float]) -> list[float]:
    return [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in srgb]


def z_along(axis: Vector3) -> FloatArray:
    """Return a turn that takes z to the axis. A USD joint moves only along x, y or z."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.align_vectors([axis], [(0, 0, 1)])[0].as_matrix()
    return pose


def joint_position(joint: Joint, motion: FloatArray) -> float:
    """Undo `Joint.motion`. An angle comes out within half a turn of the middle of the range."""
    axis = np.divide(joint.axis, np.linalg.norm(joint.axis))
    if joint.kind == "slide":
        return float(motion[:3, 3] @ axis)
    angle_rad = Rotation.from_matrix(motion[:3, :3]).as_rotvec() @ axis
    middle_rad = sum(joint.range) / 2
    return middle_rad + math.remainder(angle_rad - middle_rad, math.tau)


def pair_sums(rows: NDArray[Any], counts: NDArray[Any], starts: NDArray[Any]) -> FloatArray:
    """Sum, for each pair of bodies, its stretch of rows (n, 3): (a, b) to (a, b, 3)."""
    sums = np.zeros((*counts.shape, 3))
    for pair in zip(*np.nonzero(counts), strict=True):
        sums[pair] = rows[starts[pair] : starts[pair] + counts[pair]].sum(axis=0)
    return sums


def renumbered(ids: NDArray[Any], segment_by_id: Mapping[int, int]) -> NDArray[np.uint8]:
    """Return the segment of each pixel, from the renderer's own ids. An unknown id is 0."""
    found, places = np.unique(ids, return_inverse=True)
    segments = np.array([segment_by_id.get(each, 0) for each in found.tolist()], np.uint8)
    return segments[places].reshape(ids.shape)
