"""What a checkpoint says of itself. Reading it needs no PyTorch."""

import json
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import Field, JsonValue, NonNegativeInt, PositiveInt

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document, validated
from franka_vla_policy.learning.recipe import Recipe

LEAST_SPREAD = 0.02
"""In rad or m. Scaling a column that hardly moves by its own spread would magnify mere noise."""
MOST_SPREADS = 10
"""No training value lies further than this from the centre, once normalized."""
MANIFEST_FILE = "checkpoint.json"
WEIGHTS_FILE = "model.safetensors"
STATE_FILE = "training_state.safetensors"
FRAMES_FILE = "frames.cache"
TOKENIZER_FOLDER = "tokenizer"
LEROBOT_CONFIG_FILE = "config.json"


class Statistics(Document):
    """One value for each column, under the names that lerobot reads."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    min: tuple[float, ...]
    max: tuple[float, ...]
    q01: tuple[float, ...]
    q99: tuple[float, ...]

    @classmethod
    def of(cls, rows: FloatArray) -> Self:
        """Describe `rows`, shape (count, columns), with every spread widened to a safe size."""
        lowest, highest, mean = rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0)
        least = np.maximum((highest - lowest) / MOST_SPREADS, LEAST_SPREAD)

        def widened(low: FloatArray, high: FloatArray) -> tuple[FloatArray, FloatArray]:
            centre, spread = (low + high) / 2, np.maximum((high - low) / 2, least)
            return centre - spread, centre + spread

        low, high = widened(lowest, highest)
        q01, q99 = widened(*np.quantile(rows, (0.01, 0.99), axis=0))
        columns = (mean, np.maximum(rows.std(axis=0), least), low, high, q01, q99)
        return cls.model_validate(
            {name: each.tolist() for name, each in zip(cls.model_fields, columns, strict=True)}
        )


class Source(Document):
    """A dataset, as it was when training began."""

    path: Path
    """Only its folder's name. The first release stored the whole path."""
    episodes: PositiveInt
    held_out: tuple[NonNegativeInt, ...]
    """The episodes that were never trained on."""
    fingerprint: str
    """Of its states, actions, prompts and scenes."""


class Example(Document):
    """One episode of the training data, from which `serve` suggests a first run."""

    prompt: str
    scene: dict[str, JsonValue] = Field(default_factory=dict)
    """A simulated episode's task, objects and start."""
    cell: dict[str, JsonValue] = Field(default_factory=dict)
    """The rig's sections that shaped it, and that the contract does not hold."""


class Manifest(Document):
    """A checkpoint's description: its recipe, its contract, its data and their statistics."""

    version: Literal[1, 2] = 2
    recipe: Recipe
    contract: Contract
    datasets: tuple[Source, ...]
    state_statistics: Statistics
    action_statistics: Statistics
    architecture: dict[str, JsonValue] = Field(default_factory=dict)
    """Settings of lerobot's configuration that the pretrained weights decide."""
    example: Example | None = None


def is_checkpoint(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).exists()


def has_trained(folder: Path) -> bool:
    return (folder / STATE_FILE).exists() or (folder / WEIGHTS_FILE).exists()


def read_manifest(folder: Path) -> Manifest:
    if not is_checkpoint(folder):
        why = f"it has no {MANIFEST_FILE}" if folder.exists() else "there is no such folder"
        raise InputError(
            f"{folder} is not a checkpoint: {why}. Give the folder that 'franka-vla train' wrote."
        )
    path = folder / MANIFEST_FILE
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}). Copy the checkpoint again.") from error
    return validated(Manifest, content, path)
