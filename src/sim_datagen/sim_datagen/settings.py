"""The settings that, with a rig, decide every episode of a dataset."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from franka_vla_core.camera import Pixels
from franka_vla_core.documents import Document
from franka_vla_core.errors import InputError
from franka_vla_core.yaml_files import home_expanded
from franka_vla_data.info import Format
from franka_vla_sim.randomization import Randomization
from franka_vla_sim.scenes import SceneSpec
from franka_vla_sim.worlds import WorldName
from sim_datagen.planning.planners import PlannerName

_SEED_BITS = 48
"""Enough that no two attempts share a scene, and few enough for any JSON reader."""


class GenerationSettings(Document):
    """Those options of `generate` that decide what its episodes show."""

    task: str | tuple[str, ...]
    """A built-in name or the path of a user's Python file; or several, which take turns."""
    seed: Annotated[int, Field(ge=0)] = 0
    format: Format = "v3.0"
    image_size: tuple[Pixels, Pixels] | None = None
    """(width, height), or else each camera's own size."""
    objects: Literal["seen", "unseen"] = "seen"
    user_objects: Path | None = None
    randomization: Randomization = Randomization()
    perturb: bool = False
    labels: bool = False
    """Whether to store depth and segmentation."""
    world: WorldName = "mujoco"
    planner: PlannerName = "cpu"

    @field_validator("task")
    @classmethod
    def _one_is_plain(cls, task: str | tuple[str, ...]) -> str | tuple[str, ...]:
        if isinstance(task, str):
            return task
        if not task:
            raise ValueError("give at least one")
        return _plain_if_one(task)

    @property
    def tasks(self) -> tuple[str, ...]:
        return (self.task,) if isinstance(self.task, str) else self.task

    @property
    def needs_gpu(self) -> bool:
        return self.world == "isaac" or self.planner == "curobo"

    @property
    def task_files(self) -> list[Path]:
        return [Path(task) for task in dict.fromkeys(self.tasks) if task.endswith(".py")]

    def scene_spec(self, episode: int, attempt: int = 0) -> SceneSpec:
        """Return the scene of an attempt. It depends on no other episode."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=(episode, attempt))
        return SceneSpec(
            task=self.tasks[episode % len(self.tasks)],
            seed=int(sequence.generate_state(1, np.uint64)[0]) >> (64 - _SEED_BITS),
            objects=self.objects,
            randomization=self.randomization,
            user_objects=self.user_objects,
        )

    def with_paths(
        self, task_file: Callable[[Path], Path], objects: Path | None, textures: Path | None
    ) -> Self:
        """Return the settings with the user's task files, objects file and texture folder moved."""
        tasks = (str(task_file(Path(t))) if t.endswith(".py") else t for t in self.tasks)
        return self.model_copy(
            update={
                "task": _plain_if_one(tuple(tasks)),
                "user_objects": objects,
                "randomization": self.randomization.model_copy(update={"texture_folder": textures}),
            }
        )

    def with_absolute_paths(self) -> Self:
        """Return the settings with paths that hold in any working folder."""
        paths = (self.user_objects, self.randomization.texture_folder)
        settings = self.with_paths(_absolute, *(path and _absolute(path) for path in paths))
        by_name: dict[str, Path] = {}
        for path in settings.task_files:
            if by_name.setdefault(path.name, path) != path:
                raise InputError(
                    f"An episode keeps only the name of its task file, and {by_name[path.name]} "
                    f"and {path} share theirs. Rename one."
                )
        return settings


def _absolute(path: Path) -> Path:
    return home_expanded(path).absolute()


def _plain_if_one(tasks: tuple[str, ...]) -> str | tuple[str, ...]:
    """A dataset's description names a single task without a list."""
    return tasks[0] if len(tasks) == 1 else tasks
