"""The settings that, with a rig, decide every episode of a dataset."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from franka_vla_core.cameras.camera import Pixels
from franka_vla_core.support.documents import Document
from franka_vla_data.info import Format
from franka_vla_sim.randomization import Randomization
from franka_vla_sim.scene_options import ObjectSet, Start
from franka_vla_sim.scenes import SceneSpec
from franka_vla_sim.worlds import WorldName
from sim_datagen.planning.planners import PlannerName
from sim_datagen.task_mix import spelled_out, turns, weighted, with_weight
from sim_datagen.user_files import UserFiles

_SEED_BITS = 48
"""Enough that no two attempts share a scene, and few enough for any JSON reader."""


class GenerationSettings(Document):
    """Those options of `generate` that decide what its episodes show."""

    task: str | tuple[str, ...]
    """A built-in name or the path of a user's Python file; or several, which take turns.

    Each may end in `:WEIGHT`, and `all` stands for the built-in tasks that are not named."""
    seed: Annotated[int, Field(ge=0)] = 0
    scene_seed: Annotated[int, Field(ge=0)] | None = None
    """The seed of the dataset's only scene, in place of those that `seed` leads to."""
    format: Format = "v3.0"
    image_size: tuple[Pixels, Pixels] | None = None
    """(width, height), or else each camera's own size."""
    objects: ObjectSet = "seen"
    start: Start = "varied"
    user_objects: Path | None = None
    randomization: Randomization = Randomization()
    perturb: bool = False
    labels: bool = False
    """Whether to store depth and segmentation."""
    world: WorldName = "mujoco"
    planner: PlannerName = "cpu"
    expert: Literal["scripted", "learned"] = "scripted"
    expert_folders: tuple[Path, ...] = ()
    """What `train-expert` wrote. A task that has none here takes its shipped expert."""

    @field_validator("task")
    @classmethod
    def _as_stored(cls, task: str | tuple[str, ...]) -> str | tuple[str, ...]:
        if not task:
            raise ValueError("give at least one")
        return _plain_if_one(spelled_out(_listed(task)))

    @property
    def tasks(self) -> tuple[str, ...]:
        """Without their weights. They are also the tasks of the first episodes."""
        return tuple(weighted(entry)[0] for entry in _listed(self.task))

    @property
    def files(self) -> UserFiles:
        varied = self.randomization
        return UserFiles.of(self.tasks, self.user_objects, varied.texture_folder, varied.backdrops)

    def scene_spec(self, episode: int, attempt: int = 0) -> SceneSpec:
        """Return the scene of an attempt. It depends on no other episode."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=(episode, attempt))
        seed = int(sequence.generate_state(1, np.uint64)[0]) >> (64 - _SEED_BITS)
        tasks = turns(_listed(self.task))
        return SceneSpec(
            task=tasks[episode % len(tasks)],
            seed=seed if self.scene_seed is None else self.scene_seed,
            objects=self.objects,
            # A real arm stands at home, and `serve` replays the first episode.
            start="home" if episode == 0 and self.scene_seed is None else self.start,
            randomization=self.randomization,
            user_objects=self.user_objects,
        )

    def with_files(self, files: UserFiles) -> Self:
        """Return the settings with the user's files moved."""
        folders = {"texture_folder": files.textures, "backdrops": files.backdrops}
        randomization = self.randomization.model_copy(update=folders)
        entries = map(weighted, _listed(self.task))
        tasks = tuple(with_weight(files.task(task), weight) for task, weight in entries)
        return self.model_copy(
            update={
                "task": _plain_if_one(tasks),
                "user_objects": files.objects,
                "randomization": randomization,
            }
        )

    def with_absolute_paths(self) -> Self:
        """Return the settings with paths that hold in any working folder."""
        return self.with_files(self.files)


def _listed(task: str | tuple[str, ...]) -> tuple[str, ...]:
    return (task,) if isinstance(task, str) else task


def _plain_if_one(tasks: tuple[str, ...]) -> str | tuple[str, ...]:
    """A dataset's description names a single task without a list."""
    return tasks[0] if len(tasks) == 1 else tasks
