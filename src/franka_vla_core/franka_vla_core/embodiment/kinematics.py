"""Forward and inverse kinematics of a chain of hinges, in NumPy, for any leading batch axes."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.embodiment.description import BASE_JOINTS, ModelName
from franka_vla_core.embodiment.limits import Limits
from franka_vla_core.pose import Pose, Vector3
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import SparseDocument

LIMIT_MARGIN_RAD = 0.05
"""Planned poses keep this far from the ends of each joint's range."""
_TOLERANCE = 1e-5
_DAMPING = 1e-4
_MAX_STEP_RAD = 0.3
_SETTLING_ROUNDS = 8
_SETTLING_GAIN = 0.7
_SETTLED_RAD = 0.003


class ChainJoint(Pose):
    """A hinge: its link's frame in that of the link before, and its axis in its own."""

    axis: Vector3


class Chain(SparseDocument):
    """A robot without its bodies. Contracts and logs carry it, so that they need no model file.

    A row of its joints holds the arm's, then any base's x, y and yaw, and then any hand's.
    """

    arm: ModelName
    gripper: ModelName
    joints: tuple[ChainJoint, ...]
    """The arm's."""
    flange: Pose
    """In the last link's frame."""
    tcp: Pose
    """The tool centre point, in the flange's frame."""
    limits: Limits
    redundant_joints: tuple[int, ...]
    finger_travel_m: float
    base: ModelName | None = None
    finger_joints: tuple[str, ...] = ()

    @property
    def joint_labels(self) -> tuple[str, ...]:
        arm = (f"joint{index + 1}" for index in range(len(self.joints)))
        return (*arm, *(BASE_JOINTS if self.base else ()), *self.finger_joints)

    def arm_alone(self) -> Self:
        """Return the chain without a base or a hand's joints."""
        limits = self.limits.of_first(len(self.joints))
        return self.model_copy(update={"limits": limits, "base": None, "finger_joints": ()})

    def called(self, joint: int) -> str:
        """Return a joint's name in messages and charts."""
        return f"joint {joint + 1}" if joint < len(self.joints) else self.joint_labels[joint]

    def unit(self, joint: int) -> str:
        return "m" if self.base and joint - len(self.joints) in (0, 1) else "rad"

    @property
    def readable_units(self) -> list[tuple[float, str]]:
        """For each joint, the factor to degrees or millimetres, and that unit."""
        units = {"m": (1e3, " mm"), "rad": (float(np.degrees(1)), "°")}
        return [units[self.unit(joint)] for joint in range(len(self.joint_labels))]


class Kinematics:
    """The poses of a `Chain`. Joints have shape (..., joints), and poses are 4×4, in the world.

    For a fixed arm that is its base's frame. The tool centre point (TCP) lies between the
    fingertips. Its z points out through the fingers, and they close along its y. Inverse kinematics
    moves the arm alone, and leaves a base and a hand's fingers as its seed has them.
    """

    def __init__(self, chain: Chain) -> None:
        self.limits = chain.limits.arrays()
        self.joint_count, hinges = len(chain.joint_labels), len(chain.joints)
        self.arm, self.base = slice(0, hinges), slice(hinges, hinges + 3 * bool(chain.base))
        self.fingers = slice(self.base.stop, self.joint_count)
        """These three are each group's columns in a row of joints."""
        self._is_arm = np.arange(self.joint_count) < hinges
        self._is_mobile = chain.base is not None
        self.flange_T_tcp = chain.tcp.matrix
        self._last_T_flange = chain.flange.matrix
        self._axes = np.array([joint.axis for joint in chain.joints])
        # Rodrigues' formula, with each joint's origin multiplied in.
        cross = np.zeros((hinges, 4, 4))
        cross[:, :3, :3] = np.cross(np.eye(3), self._axes[:, None])
        origins = np.array([joint.matrix for joint in chain.joints])
        self._sine, self._cosine = origins @ cross, -origins @ cross @ cross
        self._constant = origins - self._cosine

    def link_poses(self, joints_rad: FloatArray) -> FloatArray:
        """Return the base, each joint's link and last the flange: (..., links + 2, 4, 4)."""
        angles, hinges = joints_rad[..., self.arm, None, None], self.arm.stop
        local = self._constant + np.cos(angles) * self._cosine + np.sin(angles) * self._sine
        poses = np.empty((*joints_rad.shape[:-1], hinges + 2, 4, 4))
        poses[..., 0, :, :] = np.eye(4)
        poses[..., 1, :, :] = pose = local[..., 0, :, :]
        for joint in range(1, hinges):
            poses[..., joint + 1, :, :] = pose = pose @ local[..., joint, :, :]
        poses[..., -1, :, :] = pose @ self._last_T_flange
        if self._is_mobile:
            return np.asarray(planar_poses(joints_rad[..., None, self.base]) @ poses)
        return poses

    def flange_pose(self, joints_rad: FloatArray) -> FloatArray:
        return self.link_poses(joints_rad)[..., -1, :, :]

    def tcp_pose(self, joints_rad: FloatArray) -> FloatArray:
        return np.asarray(self.flange_pose(joints_rad) @ self.flange_T_tcp)

    def tcp_pose_and_jacobian(self, joints_rad: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return base_T_tcp and the (..., 6, joints) Jacobian of the arm, linear rows first."""
        links = self.link_poses(joints_rad)
        base_T_tcp = links[..., -1, :, :] @ self.flange_T_tcp
        moving = links[..., 1:-1, :3, :]
        axes = (moving[..., :3] @ self._axes[:, :, None])[..., 0]
        linear = np.cross(axes, base_T_tcp[..., None, :3, 3] - moving[..., 3])
        jacobian = np.zeros((*joints_rad.shape[:-1], 6, self.joint_count))
        jacobian[..., self.arm] = np.swapaxes(np.concatenate([linear, axes], axis=-1), -1, -2)
        return base_T_tcp, jacobian

    def solve(self, base_T_tcp: FloatArray, seed_rad: FloatArray) -> FloatArray | None:
        """Return joints near the seed that reach one pose inside the limits, or None."""
        joints_rad, has_arrived = self.approach(base_T_tcp, seed_rad, LIMIT_MARGIN_RAD)
        return joints_rad if has_arrived else None

    def settle(
        self, base_T_tcp: FloatArray, joints_rad: FloatArray, towards_rad: FloatArray
    ) -> FloatArray:
        """Of the postures around `joints_rad` that keep its pose, return the nearest to another."""
        towards_rad = np.where(self._is_arm, towards_rad, joints_rad)
        for _ in range(_SETTLING_ROUNDS):
            self_motions = np.linalg.svd(self.tcp_pose_and_jacobian(joints_rad)[1])[2][6:]
            swivels_rad = self_motions @ (towards_rad - joints_rad) * _SETTLING_GAIN
            if np.linalg.norm(swivels_rad) < _SETTLED_RAD:
                break
            closer = self.solve(base_T_tcp, joints_rad + swivels_rad @ self_motions)
            if closer is None:
                break
            joints_rad = closer
        return joints_rad

    def approach(
        self,
        base_T_tcp: FloatArray,
        seed_rad: FloatArray,
        margin_rad: float = 0.0,
        *,
        pinned: Sequence[int] = (),
        pinned_rad: FloatArray | None = None,
        weights: FloatArray | None = None,
        iterations: int = 60,
    ) -> tuple[FloatArray, bool]:
        """Return the joints nearest to each pose by damped least squares, and whether all arrived.

        The joints `pinned` are also drawn to `pinned_rad`. `weights` has a value for each of the
        six errors of the pose, and then for each of those joints.
        """
        margins_rad = margin_rad * self._is_arm
        lower, upper = self.limits.lower_rad + margins_rad, self.limits.upper_rad - margins_rad
        joints = np.clip(seed_rad, lower, upper) + np.zeros((*base_T_tcp.shape[:-2], 1))
        rows = np.zeros((*joints.shape[:-1], 6 + len(pinned), self.joint_count))
        rows[..., 6:, :] = np.eye(self.joint_count)[list(pinned)]
        for _ in range(iterations):
            pose, rows[..., :6, :] = self.tcp_pose_and_jacobian(joints)
            turn = rotation_vectors(base_T_tcp[..., :3, :3] @ pose[..., :3, :3].swapaxes(-1, -2))
            errors = [(base_T_tcp - pose)[..., :3, 3], turn]
            if pinned_rad is not None:
                errors.append(pinned_rad - joints[..., list(pinned)])
            error, jacobian = np.concatenate(errors, axis=-1), rows
            if np.abs(error).max() < _TOLERANCE:
                return joints, True
            if weights is not None:
                error, jacobian = error * weights, rows * weights[:, None]
            step = _damped_step(jacobian, error)
            blocked = ((joints <= lower) & (step < 0)) | ((joints >= upper) & (step > 0))
            if blocked.any():
                step = _damped_step(jacobian * ~blocked[..., None, :], error)
            step /= np.maximum(np.abs(step).max(axis=-1, keepdims=True) / _MAX_STEP_RAD, 1)
            joints = np.clip(joints + step, lower, upper)
        return joints, False


def planar_poses(places: FloatArray) -> FloatArray:
    """Return (..., 4, 4) from rows (..., 3) of x, y and yaw."""
    poses = np.tile(np.eye(4), (*places.shape[:-1], 1, 1))
    cosine, sine = np.cos(places[..., 2]), np.sin(places[..., 2])
    poses[..., 0, 0], poses[..., 0, 1], poses[..., :2, 3] = cosine, -sine, places[..., :2]
    poses[..., 1, 0], poses[..., 1, 1] = sine, cosine
    return poses


def rotation_vectors(rotations: FloatArray) -> FloatArray:
    """Return (..., 3) from matrices (..., 3, 3)."""
    vectors = Rotation.from_matrix(rotations.reshape(-1, 3, 3)).as_rotvec()
    return np.asarray(vectors.reshape(rotations.shape[:-1]))


def _damped_step(jacobian: FloatArray, error: FloatArray) -> FloatArray:
    transposed = jacobian.swapaxes(-1, -2)
    normal = jacobian @ transposed + _DAMPING * np.eye(error.shape[-1])
    return np.asarray(transposed @ np.linalg.solve(normal, error[..., None]))[..., 0]
