"""The columns of a policy's states and actions, and their conversion to and from our units."""

import numpy as np
from numpy.typing import NDArray

from franka_vla_core.embodiment.conventions import PoseConvention, convention_of
from franka_vla_core.embodiment.kinematics import Chain
from franka_vla_core.errors import InputError
from franka_vla_core.policy_interface import PolicyInterface
from franka_vla_core.support.arrays import FloatArray


class VectorLayout:
    """Where each joint and the gripper stand in a state and in an action.

    A state starts with the joints that follow a trajectory, the arm's first, or with the hand's
    pose, and ends with what `policy.state_layout` asks for. An action starts with the columns of
    its `convention`, and ends with one for the gripper. An opening is one finger's, in metres.

    A hand's finger joints stand among the joints, and it has no gripper's columns in either.
    """

    def __init__(self, chain: Chain, interface: PolicyInterface) -> None:
        self.interface, self.finger_travel_m = interface, chain.finger_travel_m
        self.convention = convention_of(chain, interface)
        self.joint_labels, self.has_gripper = chain.joint_labels, not chain.finger_joints
        self.joint_count = len(self.joint_labels)
        self.joints = slice(0, self.joint_count)
        """The joints' columns in a state that has them, and in a row of joint targets."""
        self.gripper = len(self.convention.labels)
        """The gripper's column in an action, after all others."""
        self.action_size = self.gripper + self.has_gripper
        self.action_labels = (*self.convention.labels, "gripper")[: self.action_size]
        self._layout = interface.state_layout if self.has_gripper else "joints"
        self.state_has_gripper = self._layout != "joints"
        self.state_has_joints = interface.state_layout != "pose_gripper"
        arm = self.joint_labels if self.state_has_joints else self.convention.labels
        hand = {"joints_fingers": ("finger1", "finger2"), "joints": ()}
        self.state_labels = (*arm, *hand.get(self._layout, ("gripper",)))
        self.state_gripper = slice(len(arm), None)
        """The gripper's columns in a state."""
        self.threshold_m = float(self.to_opening_m(np.array(interface.gripper.threshold)))
        """An opening below this means close."""

    def to_opening_m(self, values: FloatArray) -> FloatArray:
        """Convert the policy's gripper values to openings."""
        gripper = self.interface.gripper
        return (values - gripper.closed) * (self.finger_travel_m / (gripper.open - gripper.closed))

    def from_opening_m(self, opening_m: FloatArray) -> FloatArray:
        gripper = self.interface.gripper
        return gripper.closed + opening_m * ((gripper.open - gripper.closed) / self.finger_travel_m)

    def gripper_values(self, actions: FloatArray) -> FloatArray:
        """Return the gripper's column of actions (..., size). A hand's reads as open throughout."""
        if self.has_gripper:
            return actions[..., self.gripper]
        return np.full(actions.shape[:-1], self.interface.gripper.open)

    def with_gripper(self, columns: FloatArray, gripper_values: FloatArray) -> FloatArray:
        """Return whole actions from the convention's columns (..., count) and the gripper's."""
        whole = np.concatenate([columns, gripper_values[..., None]], axis=-1)
        return whole[..., : self.action_size]

    def encode_state(self, joints_rad: FloatArray, fingers_m: FloatArray) -> NDArray[np.float32]:
        """Return the policy's state from joints (..., joints) and both openings (..., 2)."""
        parts = [joints_rad]
        if not self.state_has_joints and isinstance(self.convention, PoseConvention):
            poses = self.convention.places(joints_rad).reshape(-1, 4, 4)
            parts = [self.convention.state_rows(poses).reshape(*joints_rad.shape[:-1], -1)]
        if self._layout == "joints_fingers":
            parts.append(fingers_m)
        elif self.state_has_gripper:
            parts.append(self.from_opening_m(fingers_m.mean(axis=-1, keepdims=True)))
        return np.concatenate(parts, axis=-1).astype(np.float32)

    def state_places(self, states: FloatArray) -> FloatArray:
        """Return the convention's place of the arm in each of the states (count, size)."""
        if not self.state_has_joints and isinstance(self.convention, PoseConvention):
            return self.convention.from_rows(states[:, : self.gripper])
        return self.convention.places(states[:, self.joints])

    def state_opening_m(self, states: FloatArray) -> FloatArray:
        """Return the opening that states (..., size) show, which is zero if they show none."""
        if not self.state_has_gripper:
            return np.zeros(states.shape[:-1])
        values = np.asarray(states[..., self.state_gripper].mean(axis=-1))
        in_metres = self.interface.state_layout == "joints_fingers"
        return values if in_metres else self.to_opening_m(values)

    def decode_actions(self, actions: FloatArray, start_rad: FloatArray) -> FloatArray:
        """Return the joint targets and the opening of each step of a chunk asked at `start_rad`."""
        convention = self.convention
        places = convention.decode(actions[:, : self.gripper], convention.places(start_rad))
        opening_m = self.to_opening_m(self.gripper_values(actions))
        return np.column_stack([convention.joints_rad(places, start_rad), opening_m])

    def encode_chunk(
        self, targets_rad: FloatArray, opening_m: FloatArray, start_rad: FloatArray
    ) -> NDArray[np.float32]:
        """Undo `decode_actions`, from targets (steps, joints) and openings (steps,)."""
        places = self.convention.places
        arm = self.convention.encode(places(targets_rad), places(start_rad))
        return self.with_gripper(arm, self.from_opening_m(opening_m)).astype(np.float32)

    def encode_actions(self, targets_rad: FloatArray, opening_m: FloatArray) -> NDArray[np.float32]:
        """Return a dataset's actions: a whole episode as one chunk, from its first target."""
        self.require_recordable()
        return self.encode_chunk(targets_rad, opening_m, targets_rad[0])

    def recorded_places(self, states: FloatArray, actions: FloatArray) -> FloatArray:
        """Return where each of an episode's actions sent the arm from that frame's state."""
        self.require_recordable()
        steps = zip(actions[:, None, : self.gripper], self.state_places(states), strict=True)
        return np.concatenate([self.convention.decode(*step) for step in steps])

    def require_recordable(self) -> None:
        """Refuse a convention that a dataset cannot hold."""
        if (mode := self.interface.action_mode) in ("delta", "pose_delta"):
            others = "absolute or step_delta" if mode == "delta" else "pose or pose_step_delta"
            raise InputError(
                f"Datasets cannot hold the action_mode {mode}, since it depends on where a chunk "
                f"starts. Set policy.action_mode to {others} in the rig."
            )
