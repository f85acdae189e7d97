"""Forward kinematics of the Panda and the FR3, which share one geometry."""

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.limits import JOINT_COUNT

# Modified (Craig) Denavit-Hartenberg parameters: joints 1 to 7, then the flange.
_A_M = np.array([0, 0, 0, 0.0825, -0.0825, 0, 0.088, 0])
_D_M = np.array([0.333, 0, 0.316, 0, 0.384, 0, 0, 0.107])
_ALPHA_RAD = np.radians([0, -90, 90, 90, -90, 90, 90, 0])

FLANGE = 8
"""The flange's index in `link_poses`."""

_HALF_ROOT = np.sqrt(0.5)
FLANGE_T_HAND = np.array(
    [[_HALF_ROOT, _HALF_ROOT, 0, 0], [-_HALF_ROOT, _HALF_ROOT, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
)
"""The hand's z points out through the fingers, which slide along its y."""

HAND_TO_TCP_M = 0.1034
FLANGE_T_TCP = FLANGE_T_HAND.copy()
"""The tool centre point lies between the fingertips, with the hand's axes."""
FLANGE_T_TCP[2, 3] = HAND_TO_TCP_M


def link_poses(joints_rad: FloatArray) -> FloatArray:
    """Return base_T_link for links 0 to 7 and the flange: (..., 7) to (..., 9, 4, 4)."""
    batch = joints_rad.shape[:-1]
    theta = np.concatenate([joints_rad, np.zeros((*batch, 1))], axis=-1)
    cos, sin = np.cos(theta), np.sin(theta)
    cos_alpha, sin_alpha = np.cos(_ALPHA_RAD), np.sin(_ALPHA_RAD)
    local = np.zeros((*batch, FLANGE, 4, 4))
    local[..., 0, 0], local[..., 0, 1], local[..., 0, 3] = cos, -sin, _A_M
    local[..., 1, 0], local[..., 1, 1] = sin * cos_alpha, cos * cos_alpha
    local[..., 1, 2], local[..., 1, 3] = -sin_alpha, -sin_alpha * _D_M
    local[..., 2, 0], local[..., 2, 1] = sin * sin_alpha, cos * sin_alpha
    local[..., 2, 2], local[..., 2, 3] = cos_alpha, cos_alpha * _D_M
    local[..., 3, 3] = 1
    poses = np.empty((*batch, FLANGE + 1, 4, 4))
    poses[..., 0, :, :] = np.eye(4)
    for link in range(FLANGE):
        poses[..., link + 1, :, :] = poses[..., link, :, :] @ local[..., link, :, :]
    return poses


def flange_pose(joints_rad: FloatArray) -> FloatArray:
    """Return base_T_flange: (..., 7) to (..., 4, 4)."""
    return link_poses(joints_rad)[..., FLANGE, :, :]


def tcp_pose(joints_rad: FloatArray) -> FloatArray:
    """Return base_T_tcp: (..., 7) to (..., 4, 4)."""
    return np.asarray(flange_pose(joints_rad) @ FLANGE_T_TCP)


def tcp_pose_and_jacobian(joints_rad: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return base_T_tcp and the (..., 6, 7) Jacobian in base axes, linear rows first."""
    links = link_poses(joints_rad)
    base_T_tcp = links[..., FLANGE, :, :] @ FLANGE_T_TCP
    joints = links[..., 1 : JOINT_COUNT + 1, :3, :]
    axes = joints[..., 2]
    linear = np.cross(axes, base_T_tcp[..., None, :3, 3] - joints[..., 3])
    return base_T_tcp, np.swapaxes(np.concatenate([linear, axes], axis=-1), -1, -2)
