"""The space of the requests that `pack_observation` makes."""

import string
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import read_from_shared_memory, write_to_shared_memory
from numpy.typing import NDArray

from franka_vla_core.rig import Rig
from franka_vla_env.backend import MAX_PROMPT_LENGTH

_JOINT_SLACK_RAD = 0.1
_FINGER_SLACK_M = 0.005
"""A measurement can lie a little outside the nominal range."""


class Prompt(spaces.Text):
    """Text in any language. It also crosses shared memory, where a plain `Text` never updates."""

    def __init__(self) -> None:
        super().__init__(MAX_PROMPT_LENGTH, min_length=0, charset=string.ascii_lowercase + " ")

    def contains(self, x: object) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


@read_from_shared_memory.register(Prompt)
def _shared_prompts(space: Prompt, shared_memory: Any, n: int = 1) -> NDArray[np.str_]:
    return np.frombuffer(shared_memory.get_obj(), dtype=f"U{space.max_length}")


@write_to_shared_memory.register(Prompt)
def _share_prompt(space: Prompt, index: int, value: str, shared_memory: Any) -> None:
    _shared_prompts(space, shared_memory)[index] = value


def state_space(rig: Rig) -> spaces.Box:
    limits = rig.limits
    joints_rad = np.array(
        [limits.lower_rad - _JOINT_SLACK_RAD, limits.upper_rad + _JOINT_SLACK_RAD]
    )
    return _between(rig.vectors.encode_state(joints_rad, np.tile(_openings_m(rig), 2)))


def observation_space(rig: Rig) -> spaces.Dict:
    interface = rig.policy
    entries: dict[str, Space[Any]] = {
        interface.state_key: state_space(rig),
        interface.prompt_key: Prompt(),
    }
    if interface.gripper_state_key:
        entries[interface.gripper_state_key] = _between(
            rig.vectors.from_opening_m(_openings_m(rig))
        )
    size = (interface.image_height, interface.image_width)
    shape = (3, *size) if interface.image_layout == "chw" else (*size, 3)
    images: dict[str, Space[Any]] = {
        key: spaces.Box(0, 255, shape, np.uint8) for key in interface.cameras.values()
    }
    entries |= {interface.images_key: spaces.Dict(images)} if interface.images_key else images
    return spaces.Dict(entries)


def _openings_m(rig: Rig) -> NDArray[np.float64]:
    return np.array([[-_FINGER_SLACK_M], [rig.vectors.finger_travel_m + _FINGER_SLACK_M]])


def _between(ends: NDArray[np.floating[Any]]) -> spaces.Box:
    return spaces.Box(ends.min(axis=0).astype(np.float32), ends.max(axis=0).astype(np.float32))
