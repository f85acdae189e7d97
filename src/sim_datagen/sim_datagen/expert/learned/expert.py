"""A learned expert, and the one file that holds it."""

import base64
import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, model_validator

from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document, validated
from franka_vla_core.support.output import write_atomically
from franka_vla_core.support.yaml_files import home_expanded
from sim_datagen.goals.hand_servo import ACTION_SIZE
from sim_datagen.goals.progress import OBSERVATION_SIZE

EXPERT_FILE = "expert.json"
MAX_FILE_BYTES = 2_000_000
LAYERS = (OBSERVATION_SIZE, 128, 128, ACTION_SIZE)
SHIPPED = Path(__file__).parent / "shipped"


class LearnedExpert(Document):
    """A small network from what `Progress` observes to an action of the `HandServo`."""

    version: Literal[1] = 1
    task: str
    """A built-in name, or the name of a task's file without its folder."""
    command: str
    """That which trained it."""
    steps: NonNegativeInt
    weights: Annotated[str, Field(repr=False)]
    """Little-endian float32 in Base64: each layer's matrix (outputs, inputs), then its bias."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        try:
            numbers = np.frombuffer(base64.b64decode(self.weights, validate=True), "<f4")
        except ValueError:
            numbers = np.zeros(0)
        wanted = sum((inputs + 1) * outputs for inputs, outputs in pairwise(LAYERS))
        if numbers.size != wanted or not np.isfinite(numbers).all():
            raise ValueError("its weights are damaged. Copy it again, or train it again")
        return self

    @staticmethod
    def encoded(parameters: Sequence[NDArray[np.float32]]) -> str:
        flat = np.concatenate([each.ravel() for each in parameters]).astype("<f4")
        return base64.b64encode(flat.tobytes()).decode()

    @property
    def checksum(self) -> str:
        return f"sha256:{hashlib.sha256(self.weights.encode()).hexdigest()}"

    def act(self, observations: FloatArray) -> FloatArray:
        """Return an action for each row, without the noise that it explored with."""
        *hidden, (matrix, bias) = self._layers
        for hidden_matrix, hidden_bias in hidden:
            observations = np.maximum(observations @ hidden_matrix.T + hidden_bias, 0)
        return np.asarray(observations @ matrix.T + bias)

    def write(self, folder: Path) -> None:
        write_atomically(folder / EXPERT_FILE, self.model_dump_json(indent=2) + "\n")

    @cached_property
    def _layers(self) -> list[tuple[FloatArray, FloatArray]]:
        rest, layers = np.frombuffer(base64.b64decode(self.weights), "<f4").astype(float), []
        for inputs, outputs in pairwise(LAYERS):
            matrix, bias, rest = np.split(rest, [inputs * outputs, (inputs + 1) * outputs])
            layers.append((matrix.reshape(outputs, inputs), bias))
        return layers


def read_expert(folder: Path) -> LearnedExpert:
    """Return the expert in a folder that `train-expert` wrote, or in its `expert.json`."""
    path = home_expanded(folder)
    path = path if path.is_file() else path / EXPERT_FILE
    if not path.is_file():
        raise InputError(f"There is no {path}. Give a folder that `franka-vla train-expert` wrote.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is over 2 MB, so it is no expert. Give the --out of its training."
        )
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Copy it again.") from error
    return validated(LearnedExpert, content, path)


def task_name(task: str) -> str:
    """Return what an expert's `task` is for a task, wherever its file has been moved."""
    return Path(task).name


def experts_for(tasks: Sequence[str], folders: Sequence[Path] = ()) -> dict[str, LearnedExpert]:
    """Return the expert of each `task_name`: one of these folders', or else the shipped one."""
    names, own = list(dict.fromkeys(map(task_name, tasks))), dict[str, LearnedExpert]()
    for folder in folders:
        expert = read_expert(folder)
        if expert.task not in names:
            raise InputError(
                f"The expert in {folder} learned {expert.task}, and not {' or '.join(names)}. "
                "Give that as a --task, or leave the expert out."
            )
        if own.setdefault(expert.task, expert) != expert:
            raise InputError(f"Two of the experts learned {expert.task}. Give only one.")
    return {
        name: own.get(name) or shipped_expert(task) for task in tasks for name in [task_name(task)]
    }


def shipped_expert(task: str) -> LearnedExpert:
    """Return the learned expert that comes with a built-in task."""
    shipped = sorted(path.stem for path in SHIPPED.glob("*.json"))
    if task not in shipped:
        raise InputError(
            f"Learned experts are shipped for {', '.join(shipped)}, and not for {task}. Run "
            f"`franka-vla train-expert --task {task} --out DIR`, and give that DIR as "
            "--expert-folder."
        )
    return read_expert(SHIPPED / f"{task}.json")
