"""The settings that, with a rig, decide every episode of a dataset."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from franka_vla_core.camera import Pixels
from franka_vla_core.documents import Document
from franka_vla_data.info import Format
from franka_vla_sim.randomization import Randomization
from franka_vla_sim.scenes import SceneSpec
from franka_vla_sim.worlds import WorldName
from sim_datagen.planning.planners import PlannerName

_SEED_BITS = 48
"""Enough that no two attempts share a scene, and few enough for any JSON reader."""


class GenerationSettings(Document):
    task: str
    """A built-in name, or the path of a user's Python file."""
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

    @property
    def needs_gpu(self) -> bool:
        return self.world == "isaac" or self.planner == "curobo"

    @property
    def task_file(self) -> Path | None:
        return Path(self.task) if self.task.endswith(".py") else None

    def scene_spec(self, episode: int, attempt: int = 0) -> SceneSpec:
        """Return the scene of an attempt. It depends on no other episode."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=(episode, attempt))
        return SceneSpec(
            task=self.task,
            seed=int(sequence.generate_state(1, np.uint64)[0]) >> (64 - _SEED_BITS),
            objects=self.objects,
            randomization=self.randomization,
            user_objects=self.user_objects,
        )

    def with_paths(self, task: Path | None, objects: Path | None, textures: Path | None) -> Self:
        """Return the settings with the user's task file, objects file and texture folder moved."""
        return self.model_copy(
            update={
                "task": str(task or self.task),
                "user_objects": objects,
                "randomization": self.randomization.model_copy(update={"texture_folder": textures}),
            }
        )

    def with_absolute_paths(self) -> Self:
        """So that a stored scene can be rebuilt from any working folder."""
        paths = (self.task_file, self.user_objects, self.randomization.texture_folder)
        return self.with_paths(*(path and path.expanduser().absolute() for path in paths))
