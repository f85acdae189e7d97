"""Joint angles for a tool pose, by damped least squares from a seed."""

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.arrays import FloatArray
from franka_vla_core.kinematics import tcp_pose_and_jacobian
from franka_vla_core.limits import JointLimits

LIMIT_MARGIN_RAD = 0.05
_TOLERANCE = 1e-5
_DAMPING = 1e-4
_MAX_STEP_RAD = 0.3
_MAX_ITERATIONS = 60


def solve_tcp(
    base_T_tcp: FloatArray, seed_rad: FloatArray, limits: JointLimits
) -> FloatArray | None:
    """Return joints near `seed_rad` that reach the pose inside the limits, or None."""
    lower, upper = limits.lower_rad + LIMIT_MARGIN_RAD, limits.upper_rad - LIMIT_MARGIN_RAD
    joints = np.clip(seed_rad, lower, upper)
    for _ in range(_MAX_ITERATIONS):
        pose, jacobian = tcp_pose_and_jacobian(joints)
        turn = Rotation.from_matrix(base_T_tcp[:3, :3] @ pose[:3, :3].T).as_rotvec()
        error = np.concatenate([base_T_tcp[:3, 3] - pose[:3, 3], turn])
        if np.abs(error).max() < _TOLERANCE:
            return np.asarray(joints)
        step = _damped_step(jacobian, error)
        blocked = ((joints <= lower) & (step < 0)) | ((joints >= upper) & (step > 0))
        if blocked.any():
            step = _damped_step(jacobian * ~blocked, error)
        step *= _MAX_STEP_RAD / max(np.abs(step).max(), _MAX_STEP_RAD)
        joints = np.clip(joints + step, lower, upper)
    return None


def _damped_step(jacobian: FloatArray, error: FloatArray) -> FloatArray:
    return jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + _DAMPING * np.eye(6), error)
