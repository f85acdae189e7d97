"""What a network is told of the arm, and what it predicts. Clients only ever see joint targets.

States have shape (batch, state size) and chunks (batch, steps, 8). The last column of a prediction
is one finger's opening in m.
"""

from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.arrays import FloatArray
from franka_vla_core.contract import Contract
from franka_vla_core.kinematics import tcp_pose, tcp_pose_and_jacobian
from franka_vla_core.limits import ARM_LIMITS, FINGER_TRAVEL_M, JOINT_COUNT

type ActionSpaceName = Literal["joints", "hand"]

_ELBOW_JOINT = 2
"""Joint 3 swings the elbow, which is the one freedom that the hand's pose leaves."""
_FINE = np.array([0.02] * 3 + [0.1] * 4)
"""Offsets well below these, in m and rad, are coded linearly; larger ones logarithmically."""
_REACH = np.array([1.5] * 3 + [np.pi] * 4)
_WEIGHTS = np.array([1.0] * 3 + [0.3] * 3 + [0.03])
_DAMPING = 1e-4
_MAX_STEP_RAD = 0.3
_ITERATIONS = 15


class JointOffsets:
    """Each target less the joints in the observation, as in openpi."""

    def __init__(self, contract: Contract) -> None:
        self._gripper = contract.policy.gripper
        self._limits = ARM_LIMITS[contract.arm_model]
        self.blurred_inputs: tuple[int, ...] = ()
        """The inputs that training adds noise to."""

    def inputs(self, states: FloatArray) -> FloatArray:
        return states

    def encode(self, states: FloatArray, actions: FloatArray) -> FloatArray:
        arm = self._encode_arm(states[:, None, :JOINT_COUNT], actions[..., :JOINT_COUNT])
        return np.concatenate([arm, self._gripper.to_opening_m(actions[..., JOINT_COUNT:])], -1)

    def decode(self, states: FloatArray, coded: FloatArray) -> FloatArray:
        arm = self._decode_arm(states[:, None, :JOINT_COUNT], coded[..., :JOINT_COUNT])
        opening_m = coded[..., JOINT_COUNT:].clip(0, FINGER_TRAVEL_M)
        return np.concatenate([arm, self._gripper.from_opening_m(opening_m)], -1)

    def _encode_arm(self, joints_rad: FloatArray, targets_rad: FloatArray) -> FloatArray:
        return targets_rad - joints_rad

    def _decode_arm(self, joints_rad: FloatArray, coded: FloatArray) -> FloatArray:
        return joints_rad + coded


class HandOffsets(JointOffsets):
    """Each target's shift and turn in the frame of the hand, which is what a wrist camera shows.

    The network is told the hand's pose in place of the joints. Offsets pass through asinh, so the
    last millimetres before a grasp weigh as much in the loss as centimetres on the way.
    """

    def __init__(self, contract: Contract) -> None:
        super().__init__(contract)
        # An expert heads straight for its goal, so its exact place gives the goal away, and a
        # network would learn not to look. Only the height and the fingers stay exact.
        if "wrist" in contract.policy.cameras:
            self.blurred_inputs = (0, 1, *range(3, 10))

    def inputs(self, states: FloatArray) -> FloatArray:
        hand = tcp_pose(states[:, :JOINT_COUNT])
        pose = (hand[:, :3, 3], hand[:, :3, 0], hand[:, :3, 1])
        return np.column_stack([*pose, states[:, _ELBOW_JOINT], states[:, JOINT_COUNT:]])

    def _encode_arm(self, joints_rad: FloatArray, targets_rad: FloatArray) -> FloatArray:
        moved = np.linalg.inv(tcp_pose(joints_rad)) @ tcp_pose(targets_rad)
        elbow_rad = (targets_rad - joints_rad)[..., _ELBOW_JOINT, None]
        offsets = np.concatenate([moved[..., :3, 3], _turns(moved[..., :3, :3]), elbow_rad], -1)
        return np.asarray(np.arcsinh(offsets / _FINE))

    def _decode_arm(self, joints_rad: FloatArray, coded: FloatArray) -> FloatArray:
        bound = np.arcsinh(_REACH / _FINE)
        offsets = np.sinh(coded.clip(-bound, bound)) * _FINE
        moved = np.tile(np.eye(4), (*coded.shape[:-1], 1, 1))
        moved[..., :3, 3] = offsets[..., :3]
        turns = Rotation.from_rotvec(offsets[..., 3:6].reshape(-1, 3))
        moved[..., :3, :3] = turns.as_matrix().reshape(*coded.shape[:-1], 3, 3)
        elbow_rad = joints_rad[..., _ELBOW_JOINT] + offsets[..., 6]
        return self._solve(tcp_pose(joints_rad) @ moved, elbow_rad, joints_rad)

    def _solve(self, goals: FloatArray, elbow_rad: FloatArray, seed_rad: FloatArray) -> FloatArray:
        """Return the joints nearest to each goal, by damped least squares on all at once."""
        joints = np.broadcast_to(seed_rad, (*elbow_rad.shape, JOINT_COUNT))
        jacobian = np.zeros((*joints.shape, JOINT_COUNT))
        jacobian[..., 6, _ELBOW_JOINT] = 1
        for _ in range(_ITERATIONS):
            hand, jacobian[..., :6, :] = tcp_pose_and_jacobian(joints)
            turn = _turns(goals[..., :3, :3] @ hand[..., :3, :3].swapaxes(-1, -2))
            swing = (elbow_rad - joints[..., _ELBOW_JOINT])[..., None]
            error = np.concatenate([(goals - hand)[..., :3, 3], turn, swing], -1)
            weighted = jacobian.swapaxes(-1, -2) * _WEIGHTS**2
            normal = weighted @ jacobian + _DAMPING * np.eye(JOINT_COUNT)
            step = np.linalg.solve(normal, weighted @ error[..., None])[..., 0]
            step /= np.abs(step / _MAX_STEP_RAD).max(-1, keepdims=True).clip(1)
            joints = (joints + step).clip(self._limits.lower_rad, self._limits.upper_rad)
        return joints


def action_space(name: ActionSpaceName, contract: Contract) -> JointOffsets:
    return {"joints": JointOffsets, "hand": HandOffsets}[name](contract)


def _turns(matrices: FloatArray) -> FloatArray:
    vectors = Rotation.from_matrix(matrices.reshape(-1, 3, 3)).as_rotvec()
    return np.asarray(vectors.reshape(matrices.shape[:-1]))
