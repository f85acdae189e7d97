"""A simulated evaluation's scenes. A seed has the same objects and prompt in every condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np

from franka_vla_core.cameras.camera import PoseRange
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_eval.conditions import Condition, chosen_conditions
from franka_vla_eval.records import FIRST_HELD_OUT_SEED, MAX_SEED, Scenario
from franka_vla_sim import scenes
from franka_vla_sim.appearance.looks import Light, Lighting
from franka_vla_sim.scene_options import ObjectSet, Split, Start
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene, seeded
from franka_vla_sim.shifted import PLAIN, displaced, lamp_position_m, shifted_scene
from franka_vla_sim.tasks.loading import TASK_NAMES

_CAMERA_SWEEPS = {
    "camera-shift": ("fixed", 1e-3, 0.0),
    "camera-turn": ("fixed", 0.0, np.radians(1)),
    "wrist-shift": ("wrist", 1e-3, 0.0),
    "wrist-turn": ("wrist", 0.0, np.radians(1)),
}
"""Which cameras move, and the metres and radians of one unit."""


def scene_under(condition: Condition, spec: SceneSpec, rig: Rig) -> Scene:
    if condition.looks == "shifted":
        scene = shifted_scene(spec, rig)
    elif condition.looks == "plain":
        scene = build_scene(spec.model_copy(update={"randomization": PLAIN}), rig)
    else:
        scene = build_scene(spec, rig)
    if condition.sweep is None or condition.level is None:
        return scene
    if condition.sweep not in _CAMERA_SWEEPS:
        lighting = _relit(scene.looks.lighting, condition.sweep, condition.level)
        return replace(scene, looks=scene.looks.model_copy(update={"lighting": lighting}))
    kind, *unit = _CAMERA_SWEEPS[condition.sweep]
    by = PoseRange(translation_m=condition.level * unit[0], rotation_rad=condition.level * unit[1])
    names = rig.fixed_cameras if kind == "fixed" else list(rig.carried_cameras)
    if not names:
        raise InputError(
            f"--sweep {condition.sweep} has no effect, since the rig has no {kind} camera. "
            "Name only the other sweeps."
        )
    cameras = scene.looks.cameras | {
        name: displaced(rig.cameras[name].pose, by, seeded(spec, f"sweep {name}")) for name in names
    }
    return replace(scene, looks=scene.looks.model_copy(update={"cameras": cameras}))


def _relit(lighting: Lighting, sweep: str, level: float) -> Lighting:
    def changed(lamp: Light) -> Light:
        if sweep == "brightness":
            return lamp.model_copy(update={"intensity": lamp.intensity * level})
        return lamp.model_copy(update={"temperature_k": level})

    if sweep == "light-height":
        x_m, y_m, _ = lighting.key.position_m
        place = {"position_m": lamp_position_m(np.arctan2(y_m, x_m), level)}
        return lighting.model_copy(update={"key": lighting.key.model_copy(update=place)})
    ambient = lighting.ambient * (level if sweep == "brightness" else 1)
    lamps = {"key": changed(lighting.key), "fill": changed(lighting.fill)}
    return lighting.model_copy(update={**lamps, "ambient": ambient})


@dataclass(frozen=True)
class SceneSelection:
    """The options of `eval` that choose the simulated scenes, as they were typed."""

    typed_tasks: Sequence[str] = ()
    objects: Sequence[str] = ()
    looks: Sequence[str] = ()
    sweeps: Sequence[str] = ()
    seed: int | None = None
    user_objects: Path | None = None
    start: Start = "varied"
    rooms: Sequence[str] = ()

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

    @property
    def object_sets(self) -> list[ObjectSet]:
        known: dict[str, list[ObjectSet]] = {name: [name] for name in get_args(ObjectSet)}
        known["both"] = ["seen", "unseen"]
        for name in self.objects:
            if name.lower() not in known:
                raise InputError(f"--objects takes {', '.join(known)}, not '{name}'.")
        return list(
            dict.fromkeys(s for name in self.objects or ["seen"] for s in known[name.lower()])
        )

    def scenarios(self, rig: Rig) -> list[Scenario]:
        """Build a scene of each task, to refuse a bad name or file."""
        if self.first_seed > MAX_SEED:
            raise InputError(f"--seed must be at most {MAX_SEED}.")
        for name in set(self.rooms) - set(get_args(Split)):
            raise InputError(f"--rooms takes seen or unseen, not '{name}'.")
        conditions = chosen_conditions(self.looks, self.sweeps)
        for task, objects in product(self.tasks.values(), self.object_sets):
            spec = SceneSpec(task=task, seed=0, objects=objects, user_objects=self.user_objects)
            build_scene(spec.model_copy(update={"rooms": next(iter(self.rooms), None)}), rig)
        return [
            Scenario.model_validate(
                {
                    "task": task,
                    "objects": objects,
                    "start": self.start,
                    "rooms": rooms,
                    "condition": condition,
                    "scene_version": scenes.SCENE_VERSION,
                }
            )
            for task, objects, rooms, condition in product(
                self.tasks, self.object_sets, dict.fromkeys(self.rooms) or (None,), conditions
            )
        ]
