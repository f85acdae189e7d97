"""Optimization steps. Each depends only on the seed and its number, so resuming changes nothing."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import IntArray
from franka_vla_data.info import STATE
from franka_vla_policy.learning.action_spaces import action_space
from franka_vla_policy.learning.architectures import lerobot_config, new_network
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.learning.frames import Frames
from franka_vla_policy.learning.grounding.side_targets import SideTargets
from franka_vla_policy.learning.grounding.text_encoder import load_text_encoder
from franka_vla_policy.learning.lora import add_adapters
from franka_vla_policy.learning.low_precision import CompensatedOptimizer
from franka_vla_policy.learning.manifest import STATE_FILE, Manifest
from franka_vla_policy.learning.muon import muon_and_adam
from franka_vla_policy.learning.pretrained import load_pretrained, pretrained_file
from franka_vla_policy.learning.processing import Processing
from franka_vla_policy.learning.resources import smaller_choices
from franka_vla_policy.learning.team import Team
from franka_vla_policy.learning.tensor_files import fitting, read_tensors

_WARM_UP_SHARE = 0.03
_LAST_RATE_SHARE = 0.02
_MAX_GRADIENT_NORM = 1.0
_HELD_OUT_BATCHES = 4
_BLUR = 0.25
"""Of a normalized input."""


class Trainer:
    """A network in training, with its optimizers and its data."""

    def __init__(
        self,
        manifest: Manifest,
        folder: Path,
        shown: Demonstrations,
        frames: Frames,
        team: Team,
        pretrained: str | None,
    ) -> None:
        """Go on from the state saved in `folder`, or else start from the `pretrained` weights."""
        recipe = self._recipe = manifest.recipe
        self._shown, self._frames = shown, frames
        self._team, self._frames_at_once = team, recipe.batch_size
        config = lerobot_config(manifest, folder, team.device)
        torch.manual_seed(recipe.seed)
        self.network = new_network(manifest, config)
        is_resumed = (folder / STATE_FILE).exists()
        if pretrained and not is_resumed:
            load_pretrained(self.network, recipe.policy, pretrained_file(pretrained))
        if recipe.tune == "lora":
            add_adapters(self.network)
        self._processing = Processing(manifest, config)
        self._side_targets = None
        if recipe.reads_prompt:
            load_text_encoder()
            self._side_targets = SideTargets(shown, recipe.image_size)
        stock: Any = config.get_optimizer_preset()
        self._optimizers: list[Any] = (
            muon_and_adam(self.network)
            if recipe.preset == "cpu"
            else [CompensatedOptimizer(stock.build(self.network.get_optim_params()))]
        )
        blurred = action_space(recipe.action_space, manifest.contract).blurred_inputs
        self._blur = torch.zeros(len(manifest.state_statistics.mean), device=team.device)
        self._blur[list(blurred)] = _BLUR
        if is_resumed:
            state, _ = read_tensors(folder / STATE_FILE)
            with fitting(folder / STATE_FILE):
                self._restore(state)

    def batch(self, rows: IntArray) -> dict[str, Any]:
        shown = self._shown
        actions = shown.chunks(rows, self._recipe.chunk_steps)
        states, pictures = shown.states(rows), self._frames[rows]
        if self._side_targets is None:
            return self._processing.batch(states, pictures, shown.prompts(rows), actions)
        random = np.random.default_rng(rows)
        batch = self._processing.batch(
            states, pictures, self._side_targets.prompts(rows, random), actions
        )
        return batch | self._side_targets.of(rows, random, self._team.device)

    def step(self, number: int, total: int) -> float:
        """Take step `number` of 1 to `total`, and return its loss."""
        self.network.train()
        while (loss := self._backward_if_it_fits(number)) is None:
            self.network.zero_grad()
            if self._frames_at_once == 1:
                raise InputError(
                    f"Not even one frame fits in the GPU's memory. {smaller_choices(self._recipe)}"
                )
            self._frames_at_once = math.ceil(self._frames_at_once / 2)
        parameters = [each for each in self.network.parameters() if each.grad is not None]
        loss = self._team.add_up(loss, (each.grad for each in parameters))
        torch.nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = self._recipe.learning_rate * _rate_share(number, total)
            optimizer.step()
            optimizer.zero_grad()
        return loss

    @torch.no_grad()
    def held_out_loss(self) -> float | None:
        """Return the loss on frames that are never trained on: the same ones every time."""
        if not len(self._shown.held_out_rows):
            return None
        self.network.eval()
        loss = 0.0
        for number in range(_HELD_OUT_BATCHES):
            rows, seed = self._draw(self._shown.held_out_rows, number)
            torch.manual_seed(seed)
            for part in self._parts(rows):
                loss += float(self.network(self.batch(part))[0]) * len(part) / len(rows)
        return loss / _HELD_OUT_BATCHES

    def _backward_if_it_fits(self, number: int) -> float | None:
        """Add up the gradients of this process's share, and return its share of the loss."""
        team, drawn_rows = self._team, self._shown.drawn_rows
        share = slice(team.rank, None, team.size)
        (rows, seed), (coming, _) = (self._draw(drawn_rows, n) for n in (number, number + 1))
        self._frames.expect(np.r_[rows[share], coming[share]])
        torch.manual_seed(seed + team.rank)
        total = 0.0
        try:
            for part in self._parts(rows[share]):
                batch = self.batch(part)
                batch[STATE] = batch[STATE] + self._blur * torch.randn_like(batch[STATE])
                loss = self.network(batch)[0] * (len(part) / len(rows))
                loss.backward()
                total += float(loss.detach())
        except torch.OutOfMemoryError:
            return None
        return total

    def _parts(self, rows: IntArray) -> list[IntArray]:
        return np.array_split(rows, math.ceil(len(rows) / self._frames_at_once))

    def state(self) -> dict[str, Tensor]:
        """Return all that is needed to go on."""
        weights = {f"network/{name}": each for name, each in self.network.state_dict().items()}
        return weights | {
            f"optimizer{which}/{index}/{name}": each
            for which, optimizer in enumerate(self._optimizers)
            for index, moments in optimizer.state_dict()["state"].items()
            for name, each in moments.items()
        }

    def _restore(self, state: dict[str, Tensor]) -> None:
        parts = _by_prefix(state)
        self.network.load_state_dict(parts["network"])
        for which, optimizer in enumerate(self._optimizers):
            stored = _by_prefix(parts[f"optimizer{which}"])
            moments = {int(index): each for index, each in stored.items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})

    def _draw(self, rows: IntArray, number: int) -> tuple[IntArray, int]:
        """Return the rows of a batch, and the seed of its noise."""
        random = np.random.default_rng([self._recipe.seed, number])
        seed = int(random.integers(2**62))
        return random.choice(rows, self._recipe.batch_size), seed


def weights_in(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the network's part of `Trainer.state`."""
    return _by_prefix(state)["network"]


def _by_prefix(tensors: dict[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    parts: dict[str, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        prefix, _, name = key.partition("/")
        parts.setdefault(prefix, {})[name] = tensor
    return parts


def _rate_share(number: int, total: int) -> float:
    """A short linear rise, then half a cosine."""
    falling = (1 + math.cos(math.pi * (number - 1) / total)) / 2
    return min(number / (_WARM_UP_SHARE * total), max(falling, _LAST_RATE_SHARE))
