"""Small moves of the hand that slide along whatever is in the way, or stop before it."""

import numpy as np
from scipy.optimize import nnls

from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.embodiment.kinematics import LIMIT_MARGIN_RAD
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray

CLEARANCE_M = 0.005
"""Kept from all that the guards refuse, so that a smoothed path still passes them."""
LEAST_SINGULAR_VALUE = 0.06
"""Of the hand's Jacobian, in m and rad. It is 0.22 at a Panda's home pose."""
SPEED_SHARE = 0.85
"""Of each joint's speed limit. The rest lets the arm catch up after it has accelerated."""
JOGGING_LIMIT_SCALE = 0.25
"""The most for a rig that is jogged. Braking harder, the arm overshoots its clearance."""

_SPEEDS_AT_FULL_LIMITS = np.array([1.0, 2.5])
"""In m/s and rad/s."""
_LEVER_M = 0.3
"""What a radian counts as, where angles and lengths are compared."""
_STRAYING_WEIGHT = 100.0
_DAMPING = 0.01
_APPROACH_S = 0.1
"""The time constant with which the hand closes in on a boundary."""
_RETURN_SHARE = 0.05
"""A move may turn this share of itself into backing away from a boundary that it has crossed."""
_LEAST_PROGRESS = 0.1
"""Sliding stops, as if by friction, where it achieves less than this share of the move."""
_MAX_DETOUR = 1.5
"""It also stops where the joints would have to turn this many times as far as with a free way."""
_PROBE_RAD = 1e-5
_NEAR_M = 0.05


class Jogger:
    """Differential inverse kinematics, which turns moves of the hand into joint targets.

    A move is (dx, dy, dz) in m and a rotation vector in rad, in base axes at the fingertips.
    """

    def __init__(self, rig: Rig) -> None:
        rig.require_arm_and_gripper("The end_effector action space")
        self._limits, self._step_s = rig.command_limits, rig.policy.step_s
        lowest_rad, highest_rad = rig.target_range_rad
        self._lowest_rad = np.maximum(lowest_rad, self._limits.lower_rad + LIMIT_MARGIN_RAD)
        self._highest_rad = np.minimum(highest_rad, self._limits.upper_rad - LIMIT_MARGIN_RAD)
        self._collisions, self._kinematics = CollisionModel(rig), rig.embodiment.kinematics
        speeds = _SPEEDS_AT_FULL_LIMITS * rig.motion.limit_scale
        self.longest_move: FloatArray = np.repeat(speeds * self._step_s, 3)

    def moved(self, joints_rad: FloatArray, move: FloatArray) -> FloatArray:
        """Return the joints after as much of the move as one step allows."""
        move = move / max((np.abs(move) / self.longest_move).max(), 1)
        in_metres = np.repeat([1, _LEVER_M], 3)
        size_m = float(np.linalg.norm(move * in_metres))
        if size_m < 1e-9:
            return joints_rad
        count, direction = len(joints_rad), move * in_metres / size_m
        probes_rad = joints_rad + _PROBE_RAD * np.eye(count + 1, count, -1)
        jacobians = self._kinematics.tcp_pose_and_jacobian(probes_rad)[1]
        margins_m = self._margins_m(probes_rad, jacobians)
        margins_m = margins_m[:, margins_m[0] < _NEAR_M]
        closing_m = margins_m[0] * min(self._step_s / _APPROACH_S, 0.5)

        jacobian, weights = jacobians[0] * in_metres[:, None], _weights(direction)
        matrix = np.vstack([weights @ jacobian, _DAMPING * np.eye(count)])
        orthogonal, triangle = np.linalg.qr(matrix)
        free = np.linalg.solve(triangle, orthogonal[:6].T @ weights @ direction)
        turns = _nearest_allowed(
            free,
            triangle,
            gains=(margins_m[1:] - margins_m[0]).T / _PROBE_RAD,
            least=np.minimum(-closing_m / size_m, _RETURN_SHARE),
        )
        if (
            turns is None
            or direction @ jacobian @ turns < _LEAST_PROGRESS
            or np.linalg.norm(turns) > _MAX_DETOUR * np.linalg.norm(free)
        ):
            return joints_rad
        return joints_rad + self.slowed(joints_rad, turns * size_m)

    def slowed(self, joints_rad: FloatArray, turns_rad: FloatArray) -> FloatArray:
        """Shorten the turns alike, until every joint can make its own in one step."""
        down, up = self._limits.allowed_speeds(joints_rad)
        allowed_rad = SPEED_SHARE * self._step_s * np.where(turns_rad > 0, up, down)
        excess = float((np.abs(turns_rad) / np.maximum(allowed_rad, 1e-9)).max())
        return turns_rad / max(excess, 1)

    def _margins_m(self, joints_rad: FloatArray, jacobians: FloatArray) -> FloatArray:
        """Return all that should stay positive: (n, joints) to (n, margins)."""
        to_ends_rad = np.hstack([joints_rad - self._lowest_rad, self._highest_rad - joints_rad])
        return np.hstack(
            [
                self._collisions.clearances_m(joints_rad) - CLEARANCE_M,
                to_ends_rad * _LEVER_M,
                np.linalg.svd(jacobians, compute_uv=False)[:, -1:] - LEAST_SINGULAR_VALUE,
            ]
        )


def _weights(direction: FloatArray) -> FloatArray:
    """A shift may give way to another shift and a turn may fall short, but nothing else."""
    yielding = np.zeros((6, 6))
    shift, turn = direction[:3], direction[3:]
    if shift.any():
        yielding[:3, :3] = np.eye(3)
    if turn @ turn > 0:
        yielding[3:, 3:] = np.outer(turn, turn) / (turn @ turn)
    return _STRAYING_WEIGHT * (np.eye(6) - yielding) + yielding


def _nearest_allowed(
    free: FloatArray, metric: FloatArray, gains: FloatArray, least: FloatArray
) -> FloatArray | None:
    """Minimise |metric · (x − free)| with gains · x ≥ least, or return None if no x is allowed.

    The dual of such a least-distance problem is one of non-negative least squares.
    """
    shortfall = least - gains @ free
    if (shortfall <= 0).all():
        return free
    inverse = np.linalg.inv(metric)
    dual, unit = np.vstack([(gains @ inverse).T, shortfall]), np.eye(len(free) + 1)[-1]
    try:
        residual = dual @ nnls(dual, unit)[0] - unit
    except RuntimeError:  # It did not converge.
        return None
    return None if residual[-1] > -1e-9 else free - inverse @ residual[:-1] / residual[-1]
