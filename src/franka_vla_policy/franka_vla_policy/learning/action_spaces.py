"""What a network is told of the arm, and what it predicts. Clients see only the contract's actions.

States have shape (batch, state size) and chunks (batch, steps, action size). Where actions are
joint targets, the last column of a prediction is one finger's opening in m.
"""

from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.kinematics import Kinematics, planar_poses, rotation_vectors
from franka_vla_core.support.arrays import FloatArray

type ActionSpaceName = Literal["joints", "hand", "recorded"]

# Each has a value for the hand's shift, one for its turn, and one for each joint of the elbow.
_FINE = (0.02, 0.1, 0.1)
"""Offsets well below these, in m and rad, are coded linearly; larger ones logarithmically."""
_FINE_OF_A_BASE = 0.03
_REACH = (1.5, np.pi, np.pi)
_WEIGHTS = (1.0, 0.3, 0.03)
_ITERATIONS = 15
_SWING_RAD, _LEVER_M = 0.3, 0.2
"""A joint's step may be the larger of this angle, and what the hand's step takes at this lever."""


class RecordedActions:
    """The dataset's own actions, in whatever convention they are."""

    def __init__(self, contract: Contract) -> None:
        self._vectors = contract.vectors
        self.blurred_inputs: tuple[int, ...] = ()
        """The inputs that training adds noise to."""

    def inputs(self, states: FloatArray) -> FloatArray:
        return states

    def encode(self, states: FloatArray, actions: FloatArray) -> FloatArray:
        return actions

    def decode(self, states: FloatArray, coded: FloatArray) -> FloatArray:
        return coded


class JointOffsets(RecordedActions):
    """Each target less the joints in the observation, as in openpi."""

    def encode(self, states: FloatArray, actions: FloatArray) -> FloatArray:
        vectors, joints = self._vectors, self._vectors.joints
        coded = self._encode_joints(states[:, None, joints], actions[..., joints])
        return vectors.with_gripper(coded, vectors.to_opening_m(vectors.gripper_values(actions)))

    def decode(self, states: FloatArray, coded: FloatArray) -> FloatArray:
        vectors, joints = self._vectors, self._vectors.joints
        targets_rad = self._decode_joints(states[:, None, joints], coded[..., joints])
        opening_m = self._possible_m(vectors.gripper_values(coded))
        return vectors.with_gripper(targets_rad, vectors.from_opening_m(opening_m))

    def _possible_m(self, opening_m: FloatArray) -> FloatArray:
        return opening_m

    def _encode_joints(self, joints_rad: FloatArray, targets_rad: FloatArray) -> FloatArray:
        return targets_rad - joints_rad

    def _decode_joints(self, joints_rad: FloatArray, coded: FloatArray) -> FloatArray:
        return joints_rad + coded


class HandOffsets(JointOffsets):
    """Each target's shift and turn in the frame of the hand, which is what a wrist camera shows.

    The network is told the hand's pose in place of the joints, with those of the elbow, which the
    pose leaves free. Offsets pass through asinh, so the
    last millimetres before a grasp weigh as much in the loss as centimetres on the way.

    On a mobile base the hand is taken relative to the base, whose own offset is in its own frame.
    A hand's finger joints are told and predicted as they are.
    """

    def __init__(self, contract: Contract) -> None:
        super().__init__(contract)
        self._whole, self._elbow = Kinematics(contract.chain), list(contract.chain.redundant_joints)
        self._kinematics = Kinematics(contract.chain.arm_alone())
        self._fine, self._reach, self._weights = (
            np.repeat(each, (3, 3, len(self._elbow))) for each in (_FINE, _REACH, _WEIGHTS)
        )
        # An expert heads straight for its goal, so its exact place gives the goal away, and a
        # network would learn not to look. Only the height and the fingers stay exact.
        if any(contract.cameras[name].pose.is_on_the_arm for name in contract.policy.cameras):
            self.blurred_inputs = (0, 1, *range(3, 9 + len(self._elbow)))

    def inputs(self, states: FloatArray) -> FloatArray:
        hand = self._kinematics.tcp_pose(states[:, self._whole.arm])
        pose = (hand[:, :3, 3], hand[:, :3, 0], hand[:, :3, 1])
        fingers = states[:, self._whole.fingers], states[:, self._vectors.state_gripper]
        return np.column_stack([*pose, states[:, self._elbow], *fingers])

    def _possible_m(self, opening_m: FloatArray) -> FloatArray:
        return opening_m.clip(0, self._vectors.finger_travel_m)

    def _encode_joints(self, joints_rad: FloatArray, targets_rad: FloatArray) -> FloatArray:
        coded, arm, base = targets_rad.copy(), self._whole.arm, self._whole.base
        coded[..., arm] = self._encode_arm(joints_rad[..., arm], targets_rad[..., arm])
        if (here := joints_rad[..., base]).size:
            offsets = (targets_rad[..., base] - here) @ planar_poses(here[:, 0])[:, :3, :3]
            coded[..., base] = np.arcsinh(offsets / _FINE_OF_A_BASE)
        return coded

    def _decode_joints(self, joints_rad: FloatArray, coded: FloatArray) -> FloatArray:
        limits, arm, base = self._whole.limits, self._whole.arm, self._whole.base
        targets_rad = coded.copy()
        targets_rad[..., arm] = self._decode_arm(joints_rad[..., arm], coded[..., arm])
        if (here := joints_rad[..., base]).size:
            bound = np.arcsinh(np.pi / _FINE_OF_A_BASE)
            offsets = np.sinh(coded[..., base].clip(-bound, bound)) * _FINE_OF_A_BASE
            turns = planar_poses(here[:, 0])[:, :3, :3]
            targets_rad[..., base] = here + offsets @ turns.swapaxes(1, 2)
        return targets_rad.clip(limits.lower_rad, limits.upper_rad)

    def _encode_arm(self, joints_rad: FloatArray, targets_rad: FloatArray) -> FloatArray:
        moved = np.linalg.inv(self._kinematics.tcp_pose(joints_rad)) @ self._kinematics.tcp_pose(
            targets_rad
        )
        elbow_rad = (targets_rad - joints_rad)[..., self._elbow]
        offsets = np.concatenate(
            [moved[..., :3, 3], rotation_vectors(moved[..., :3, :3]), elbow_rad], -1
        )
        return np.asarray(np.arcsinh(offsets / self._fine))

    def _decode_arm(self, joints_rad: FloatArray, coded: FloatArray) -> FloatArray:
        bound = np.arcsinh(self._reach / self._fine)
        offsets = np.sinh(coded.clip(-bound, bound)) * self._fine
        moved = np.tile(np.eye(4), (*coded.shape[:-1], 1, 1))
        moved[..., :3, 3] = offsets[..., :3]
        turns = Rotation.from_rotvec(offsets[..., 3:6].reshape(-1, 3))
        moved[..., :3, :3] = turns.as_matrix().reshape(*coded.shape[:-1], 3, 3)
        elbow_rad = joints_rad[..., self._elbow] + offsets[..., 6:]
        targets_rad = self._kinematics.approach(
            self._kinematics.tcp_pose(joints_rad) @ moved,
            joints_rad,
            pinned=self._elbow,
            pinned_rad=elbow_rad,
            weights=self._weights,
            iterations=_ITERATIONS,
        )[0]
        return _without_swings(targets_rad, offsets)


def _without_swings(targets_rad: FloatArray, offsets: FloatArray) -> FloatArray:
    """Spread over several steps what joints would swing in one, near a singularity.

    A jump of the hand itself is the network's own, and stays for the client's guard to judge.
    """
    steps = np.diff(offsets, axis=1)
    needed_rad = np.linalg.norm(steps[..., :3], axis=-1) / _LEVER_M
    most_rad = np.maximum(needed_rad + np.linalg.norm(steps[..., 3:], axis=-1), _SWING_RAD)
    spread_rad = targets_rad.copy()
    for step in range(steps.shape[1]):
        way_rad = targets_rad[:, step + 1] - spread_rad[:, step]
        excess = np.maximum(np.abs(way_rad).max(axis=1) / most_rad[:, step], 1)
        spread_rad[:, step + 1] = spread_rad[:, step] + way_rad / excess[:, None]
    return spread_rad


def action_space(name: ActionSpaceName, contract: Contract) -> RecordedActions:
    return {"recorded": RecordedActions, "joints": JointOffsets, "hand": HandOffsets}[name](
        contract
    )
