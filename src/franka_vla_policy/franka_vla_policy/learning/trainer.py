"""Optimization steps. Each depends only on the seed and its number, so resuming changes nothing."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from franka_vla_core.arrays import IntArray
from franka_vla_policy.learning.architectures import lerobot_config, new_network
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.learning.manifest import Manifest
from franka_vla_policy.learning.processing import Processing

_WARM_UP_SHARE = 0.03
_LAST_RATE_SHARE = 0.02
_MAX_GRADIENT_NORM = 1.0
_HELD_OUT_BATCHES = 4


class Trainer:
    def __init__(
        self,
        manifest: Manifest,
        folder: Path,
        shown: Demonstrations,
        frames: NDArray[np.uint8],
        device: str,
    ) -> None:
        self._recipe, self._shown, self._frames = manifest.recipe, shown, frames
        config = lerobot_config(manifest, folder, device)
        torch.manual_seed(self._recipe.seed)
        self.network = new_network(manifest, config)
        self._processing = Processing(manifest, config)
        self._optimizer: Any = config.get_optimizer_preset().build(self.network.get_optim_params())

    def batch(self, rows: IntArray) -> dict[str, Any]:
        shown = self._shown
        actions = shown.chunks(rows, self._recipe.chunk_steps)
        return self._processing.batch(
            shown.states[rows], self._frames[rows], shown.prompts(rows), actions
        )

    def step(self, number: int, total: int) -> float:
        """Take step `number` of 1 to `total`, and return its loss."""
        for group in self._optimizer.param_groups:
            group["lr"] = self._recipe.learning_rate * _rate_share(number, total)
        self.network.train()
        loss, _ = self.network(self.batch(self._draw(self._shown.training_rows, number)))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
        self._optimizer.step()
        self._optimizer.zero_grad()
        return float(loss.detach())

    @torch.no_grad()
    def held_out_loss(self) -> float | None:
        """Return the loss on frames that are never trained on: the same ones every time."""
        rows = self._shown.held_out_rows
        if not len(rows):
            return None
        self.network.eval()
        batches = (self.batch(self._draw(rows, number)) for number in range(_HELD_OUT_BATCHES))
        return float(np.mean([float(self.network(batch)[0]) for batch in batches]))

    def state(self) -> dict[str, Tensor]:
        """Return all that is needed to go on."""
        weights = {f"network/{name}": each for name, each in self.network.state_dict().items()}
        return weights | {
            f"{index}/{name}": each
            for index, moments in self._optimizer.state_dict()["state"].items()
            for name, each in moments.items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in state.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor
        self.network.load_state_dict(parts.pop("network"))
        moments = {int(index): each for index, each in parts.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})

    def _draw(self, rows: IntArray, number: int) -> IntArray:
        random = np.random.default_rng([self._recipe.seed, number])
        torch.manual_seed(int(random.integers(2**62)))
        return random.choice(rows, self._recipe.batch_size)


def _rate_share(number: int, total: int) -> float:
    """A short linear rise, then half a cosine."""
    falling = (1 + math.cos(math.pi * (number - 1) / total)) / 2
    return min(number / (_WARM_UP_SHARE * total), max(falling, _LAST_RATE_SHARE))
