"""What the user said of a simulated evaluation's scenes, checked before anything is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_eval.conditions import chosen_conditions
from franka_vla_eval.records import FIRST_HELD_OUT_SEED, MAX_SEED, Situation
from franka_vla_sim import scenes
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.tasks.loading import TASK_NAMES
from sim_datagen.settings import GenerationSettings
from sim_datagen.user_files import fingerprinted


@dataclass(frozen=True)
class SceneChoice:
    typed_tasks: Sequence[str] = ()
    objects: Literal["seen", "unseen", "both"] = "seen"
    looks: Sequence[str] = ()
    sweeps: Sequence[str] = ()
    seed: int | None = None
    user_objects: Path | None = None

    @property
    def first_seed(self) -> int:
        return FIRST_HELD_OUT_SEED if self.seed is None else self.seed

    @property
    def tasks(self) -> dict[str, str]:
        """Each task under its name in the results. A file may move, so its folder is no part."""
        tasks: dict[str, str] = {}
        for text in self.typed_tasks or ["pick_place"]:
            for task in TASK_NAMES if text == "all" else [text]:
                if tasks.setdefault(Path(task).name, task) != task:
                    raise InputError(f"Two task files are called {Path(task).name}. Rename one.")
        return tasks

    def situations(self, rig: Rig) -> list[Situation]:
        """Build a scene of each task, to refuse a bad name or file."""
        if self.first_seed > MAX_SEED:
            raise InputError(f"--seed must be at most {MAX_SEED}.")
        conditions = chosen_conditions(self.looks, self.sweeps)
        for task in self.tasks.values():
            build_scene(SceneSpec(task=task, seed=0, user_objects=self.user_objects), rig)
        splits = ("seen", "unseen") if self.objects == "both" else (self.objects,)
        return [
            Situation.model_validate(
                {
                    "task": task,
                    "objects": split,
                    "condition": condition,
                    "scene_version": scenes.SCENE_VERSION,
                }
            )
            for task, split, condition in product(self.tasks, splits, conditions)
        ]

    def task_checksums(self) -> dict[str, str]:
        return {
            name: str(_fingerprinted(task).task)
            for name, task in self.tasks.items()
            if task not in TASK_NAMES
        }

    def objects_checksum(self) -> str | None:
        if self.user_objects is None:
            return None
        return str(_fingerprinted(TASK_NAMES[0], self.user_objects).user_objects)


def _fingerprinted(task: str, user_objects: Path | None = None) -> GenerationSettings:
    settings = GenerationSettings(task=task, user_objects=user_objects)
    return fingerprinted(settings.with_absolute_paths())
