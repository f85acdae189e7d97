"""The one way from observations to a network's tensors, and from its output to actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies import make_pre_post_processors
from numpy.typing import NDArray
from torch import Tensor

from franka_vla_core.support.arrays import FloatArray
from franka_vla_data.description import image_key
from franka_vla_data.info import ACTION, STATE
from franka_vla_policy.learning.action_spaces import action_space
from franka_vla_policy.learning.grounding import network
from franka_vla_policy.learning.grounding.text_encoder import token_features
from franka_vla_policy.learning.grounding.views import Views
from franka_vla_policy.learning.manifest import Manifest

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def lerobot_statistics(manifest: Manifest) -> dict[str, dict[str, Tensor]]:
    """Return what a network's inputs and outputs are normalized with."""
    colours = {name: torch.tensor(values).view(3, 1, 1) for name, values in _IMAGENET.items()}
    return {image_key(name): colours for name in manifest.contract.policy.cameras} | {
        key: {name: torch.tensor(values) for name, values in columns}
        for key, columns in (
            (STATE, manifest.state_statistics),
            (ACTION, manifest.action_statistics),
        )
    }


class Processing:
    """The normalization and the action space of one network, for training and for serving."""

    def __init__(self, manifest: Manifest, config: PreTrainedConfig) -> None:
        self._space = action_space(manifest.recipe.action_space, manifest.contract)
        self._image_keys = [image_key(name) for name in manifest.contract.policy.cameras]
        self._device, self._has_time_axis = config.device, manifest.recipe.policy == "diffusion"
        recipe, self._joints = manifest.recipe, manifest.contract.vectors.joints
        self._views = Views(manifest.contract, recipe.image_size) if recipe.reads_prompt else None
        statistics = lerobot_statistics(manifest)
        self._before, self._after = make_pre_post_processors(config, dataset_stats=statistics)

    def batch(
        self,
        states: FloatArray,
        images: NDArray[np.uint8],
        prompts: Sequence[str],
        actions: FloatArray | None = None,
    ) -> dict[str, Any]:
        """Take a row for each example. `images` is (batch, cameras, height, width, 3)."""
        pictures = torch.tensor(images).to(self._device).permute(1, 0, 4, 2, 3) / 255
        batch: dict[str, Any] = dict(zip(self._image_keys, pictures, strict=True))
        batch |= {STATE: self._tensor(self._space.inputs(states)), "task": list(prompts)}
        if actions is not None:
            batch[ACTION] = self._tensor(self._space.encode(states, actions))
            batch["action_is_pad"] = torch.zeros(actions.shape[:2], dtype=torch.bool)
        batch = self._before(batch)
        if self._has_time_axis:
            batch[STATE] = batch[STATE].unsqueeze(1)
        if self._views:
            words, padding = token_features(prompts)
            joints_rad = states[:, self._joints]
            batch |= {
                network.WORDS: words.to(self._device),
                network.PADDING: padding.to(self._device),
                network.CAMERA_POSES: self._tensor(self._views.poses(joints_rad)),
                network.MOVER_POSES: self._tensor(self._views.mover_poses(joints_rad)),
            }
        return batch

    def actions(self, states: FloatArray, predicted: Tensor) -> FloatArray:
        """Return the actions, in the contract's convention and units."""
        return self._space.decode(states, self._after(predicted.float()).double().numpy())

    def _tensor(self, values: FloatArray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)
