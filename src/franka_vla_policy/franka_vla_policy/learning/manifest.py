"""What a checkpoint says of itself. Reading it needs no PyTorch."""

import json
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from franka_vla_core.contract import Contract
from franka_vla_core.documents import Document, validated
from franka_vla_core.errors import InputError
from franka_vla_policy.learning.recipe import Recipe
from franka_vla_policy.learning.statistics import Statistics

MANIFEST_FILE = "checkpoint.json"
WEIGHTS_FILE = "model.safetensors"
STATE_FILE = "training_state.safetensors"
FRAMES_FILE = "frames.cache"
TOKENIZER_FOLDER = "tokenizer"


class Source(Document):
    """A dataset, as it was when training began."""

    path: Path
    """Only its folder's name. The first release stored the whole path."""
    episodes: PositiveInt
    held_out: tuple[NonNegativeInt, ...]
    """The episodes that were never trained on."""
    fingerprint: str
    """Of its states, actions, prompts and scenes."""


class Manifest(Document):
    version: Literal[1] = 1
    recipe: Recipe
    contract: Contract
    datasets: tuple[Source, ...]
    state_statistics: Statistics
    action_statistics: Statistics


def is_checkpoint(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).exists()


def has_trained(folder: Path) -> bool:
    return (folder / STATE_FILE).exists() or (folder / WEIGHTS_FILE).exists()


def read_manifest(folder: Path) -> Manifest:
    if not is_checkpoint(folder):
        raise InputError(
            f"{folder} is not a checkpoint: it has no {MANIFEST_FILE}. "
            "Give the folder that 'franka-vla train' wrote."
        )
    path = folder / MANIFEST_FILE
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy the checkpoint again.") from error
    return validated(Manifest, content, path)
