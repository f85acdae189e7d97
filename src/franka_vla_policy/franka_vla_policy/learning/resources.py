"""What a training needs of memory and disk, found before anything is downloaded or decoded."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil
import torch

from franka_vla_core.errors import InputError
from franka_vla_policy.learning.architectures import lerobot_config, new_network
from franka_vla_policy.learning.lora import add_adapters
from franka_vla_policy.learning.manifest import STATE_FILE, WEIGHTS_FILE, Manifest
from franka_vla_policy.learning.recipe import POLICY_TITLES, Recipe

_WORKING_SHARE = 0.25
"""One frame's activations and the device's own needs, as a share of the weights."""


@dataclass(frozen=True)
class Footprint:
    """The bytes of a network in training, at any batch size."""

    weights: int
    gradients: int
    optimizer: int

    @classmethod
    def of(cls, manifest: Manifest, folder: Path) -> Self:
        network = meta_network(manifest, folder)
        # Pi 0.5's action expert has a head for words, which nothing uses.
        trained = [
            each
            for name, each in network.named_parameters()
            if each.requires_grad and "gemma_expert.lm_head" not in name
        ]
        return cls(
            weights=sum(each.nbytes for each in network.parameters()),
            gradients=sum(each.nbytes for each in trained),
            optimizer=sum(
                each.nbytes * (3 if each.dtype == torch.bfloat16 else 2) for each in trained
            ),
        )

    @property
    def state(self) -> int:
        return self.weights + self.optimizer

    @property
    def in_memory(self) -> int:
        return round(self.state + self.gradients + _WORKING_SHARE * self.weights)


def meta_network(manifest: Manifest, folder: Path) -> Any:
    """Return the network as it is trained, with shapes and no values."""
    config = lerobot_config(manifest, folder, "cpu")
    config.device = "meta"
    with torch.device("meta"):
        network = new_network(manifest, config)
        if manifest.recipe.tune == "lora":
            add_adapters(network)
    return network


def require_memory(needs: Footprint, recipe: Recipe, device: str, processes: int) -> None:
    """`processes` run on this computer, and each loads the whole network."""
    free_in_computer = psutil.virtual_memory().available
    places = [("this computer", processes * needs.in_memory, free_in_computer)]
    if device != "cpu":  # Loading and saving pass through the computer's memory.
        on_gpu = ("the GPU", needs.in_memory, torch.cuda.mem_get_info(device)[0])
        passing = max(needs.state, processes * needs.weights)
        places = [on_gpu, ("this computer", passing, free_in_computer)]
    for place, needed, free in places:
        if needed > free:
            raise InputError(
                f"Training {POLICY_TITLES[recipe.policy]} with --tune {recipe.tune} needs "
                f"{needed / 1e9:.1f} GB of memory on {place} at any batch size, and "
                f"{free / 1e9:.1f} GB are free. {smaller_choices(recipe)}"
            )


def smaller_choices(recipe: Recipe) -> str:
    remedy = "End other programs that use it"
    if recipe.policy == "pi05":
        others = "--tune lora or --tune expert" if recipe.tune == "all" else "--policy smolvla"
        return f"{remedy}, or give {others}."
    return f"{remedy}, or give --preset cpu." if recipe.preset == "full" else f"{remedy}."


def spare_disk_bytes(needs: Footprint, folder: Path) -> int:
    """Return what the disk has free beside the saves. A save keeps the last until it is whole."""
    saved = [folder / name for name in (STATE_FILE, WEIGHTS_FILE)]
    free = shutil.disk_usage(folder).free + sum(p.stat().st_size for p in saved if p.exists())
    needed = 2 * needs.state + needs.weights
    if needed > free:
        raise InputError(
            f"The checkpoint needs {needed / 1e9:.1f} GB while it is saved, and {folder} has room "
            f"for {free / 1e9:.1f} GB. Give --out a folder on a larger disk."
        )
    return free - needed
