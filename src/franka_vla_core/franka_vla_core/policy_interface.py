"""What a policy is sent and what its reply means, and the conversions to and from our units."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import CameraName, Pixels
from franka_vla_core.documents import Document
from franka_vla_core.errors import InputError
from franka_vla_core.limits import FINGER_TRAVEL_M, JOINT_COUNT

ACTION_SIZE = JOINT_COUNT + 1
JOINT_LABELS = tuple(f"joint{number}" for number in range(1, JOINT_COUNT + 1))
ACTION_LABELS = (*JOINT_LABELS, "gripper")

type Key = Annotated[str, Field(min_length=1, max_length=200)]


class GripperConvention(Document):
    """The policy's values for a fully open and a fully closed hand."""

    open: float
    closed: float
    threshold: float

    @model_validator(mode="after")
    def _threshold_lies_between(self) -> Self:
        if not min(self.open, self.closed) < self.threshold < max(self.open, self.closed):
            raise ValueError("threshold must lie between the values of open and closed")
        return self

    def to_opening_m(self, values: FloatArray) -> FloatArray:
        """Convert the policy's values to one finger's opening."""
        return (values - self.closed) * (FINGER_TRAVEL_M / (self.open - self.closed))

    def from_opening_m(self, opening_m: FloatArray) -> FloatArray:
        return self.closed + opening_m * ((self.open - self.closed) / FINGER_TRAVEL_M)

    @property
    def threshold_m(self) -> float:
        return float(self.to_opening_m(np.array(self.threshold)))


class PolicyInterface(Document):
    """The `policy` section of a rig, which `config/rig.yaml` explains key by key."""

    step_rate_hz: Annotated[int, Field(ge=1, le=100)]
    state_key: Key
    state_layout: Literal["joints_fingers", "joints_gripper", "joints"]
    gripper_state_key: Key | None
    prompt_key: Key
    images_key: Key | None
    camera_keys: dict[CameraName, Key | None]
    image_layout: Literal["chw", "hwc"]
    image_width: Pixels
    image_height: Pixels
    actions_key: Key
    action_mode: Literal["absolute", "delta"]
    gripper: GripperConvention

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        others = (self.state_key, self.gripper_state_key, self.prompt_key, self.images_key)
        keys = [key for key in (*others, *self.camera_keys.values()) if key]
        for key in keys:
            if keys.count(key) > 1:
                raise ValueError(f"the key '{key}' is used twice; give each input its own")
        if not self.cameras:
            raise ValueError("camera_keys must give at least one camera a key")
        return self

    @property
    def step_s(self) -> float:
        return 1 / self.step_rate_hz

    @property
    def cameras(self) -> dict[CameraName, str]:
        """The cameras that the policy sees, with their keys."""
        return {name: key for name, key in self.camera_keys.items() if key}

    @property
    def state_labels(self) -> tuple[str, ...]:
        hand = {"joints_fingers": ("finger1", "finger2"), "joints_gripper": ("gripper",)}
        return (*JOINT_LABELS, *hand.get(self.state_layout, ()))

    def encode_state(self, joints_rad: FloatArray, fingers_m: FloatArray) -> NDArray[np.float32]:
        """Return the policy's state from joints (..., 7) and fingers (..., 2)."""
        parts = [joints_rad]
        if self.state_layout == "joints_fingers":
            parts.append(fingers_m)
        elif self.state_layout == "joints_gripper":
            parts.append(self.gripper.from_opening_m(fingers_m.mean(axis=-1, keepdims=True)))
        return np.concatenate(parts, axis=-1).astype(np.float32)

    def encode_actions(self, targets_rad: FloatArray, opening_m: FloatArray) -> NDArray[np.float32]:
        """Return a dataset's actions from targets (steps, 7) and one finger's opening (steps,)."""
        if self.action_mode != "absolute":
            raise InputError(
                "Datasets store absolute joint targets, since a delta depends on where its chunk "
                "starts. Set policy.action_mode to absolute in the rig."
            )
        actions = np.column_stack([targets_rad, self.gripper.from_opening_m(opening_m)])
        return actions.astype(np.float32)
