"""From a task's name and a seed to everything that a world and an expert need."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field

from franka_vla_core.documents import Document
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Joint, Layout, Part
from franka_vla_sim.looks import Looks
from franka_vla_sim.objects.item import COLOURS
from franka_vla_sim.objects.user_objects import loose_kinds
from franka_vla_sim.randomization import Randomization, sample_looks
from franka_vla_sim.tasks import Prop, Stage, Task
from franka_vla_sim.tasks.loading import declared_task
from franka_vla_sim.tasks.stage import NoRoom
from franka_vla_sim.world import WorldState

SCENE_VERSION: int = 1
"""Goes up whenever a seed comes to draw another scene. A record without one is of version 1."""
MASS_FACTOR = 2.0
"""A mass lies between its plain value divided by this and multiplied by it."""
JOINT_FRICTION_FACTOR = 1.4
FRICTION_FACTORS = (0.5, 1.25)
_REDRAWS = 30


class SceneSpec(Document):
    """With a rig and `SCENE_VERSION`, this decides a scene completely."""

    task: str | None
    """A built-in name, the path of a user's Python file, or None for an empty table."""
    seed: Annotated[int, Field(ge=0)]
    objects: Literal["seen", "unseen"] = "seen"
    randomization: Randomization = Randomization()
    user_objects: Path | None = None
    """A YAML file that adds objects from meshes."""


@dataclass(frozen=True)
class Scene:
    """One episode's table, looks and task, ready for a `World` to reset to."""

    spec: SceneSpec
    layout: Layout
    looks: Looks
    prompt: str
    task: Task | None
    stage: Stage = field(compare=False, repr=False)
    """As the task left it."""

    def succeeded(self, state: WorldState) -> bool:
        """Return whether the task is done. On an empty table it never is."""
        return self.task is not None and bool(self.task.success(state))

    @property
    def physics(self) -> dict[str, Any]:
        """The masses, frictions and clearances of this scene, as JSON to keep with an episode."""
        parts = {
            part.name: {"mass_kg": part.mass_kg, "friction": part.friction}
            | ({"joint_friction": joint.dry_friction} if isinstance(joint, Joint) else {})
            for part in self.layout.parts
            for joint in [part.mobility]
        }
        return {"table_friction": self.layout.table_friction, "parts": parts, **self.stage.recorded}


def build_scene(spec: SceneSpec, rig: Rig) -> Scene:
    """Return the scene of a spec, with the arm at the rig's home."""
    stage, task = _staged(spec, rig)
    layout = layout_of(stage.props, spec, rig)
    prompt = stage.choose(task.prompts) if task else ""
    looks = sample_looks(rig, layout, spec.seed, spec.randomization)
    return Scene(spec, layout, looks, prompt, task, stage)


def layout_of(props: Sequence[Prop], spec: SceneSpec, rig: Rig) -> Layout:
    """Return the props as parts, with the masses and frictions that the spec draws."""
    layout = Layout(rig.arm.home_rad, tuple(map(_part, props)))
    if spec.randomization.physics:
        return _with_random_physics(layout, seeded(spec, "physics"))
    return layout


def seeded(spec: SceneSpec, purpose: str) -> Generator:
    """Return a scene's random stream for one purpose, which no other purpose disturbs."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), spec.seed])


def _staged(spec: SceneSpec, rig: Rig) -> tuple[Stage, Task | None]:
    kinds, random = loose_kinds(spec.objects, spec.user_objects), seeded(spec, "stage")

    def attempt() -> tuple[Stage, Task | None]:
        stage = Stage(rig, random, spec.objects, kinds)
        return stage, None if spec.task is None else declared_task(spec.task, stage)

    for _ in range(_REDRAWS):
        with suppress(NoRoom):
            return attempt()
    return attempt()


def _part(prop: Prop) -> Part:
    item, pose, colour = prop.item, Pose.from_matrix(prop.pose), COLOURS[prop.colour]
    return Part(prop.name, item.shapes, pose, colour, item.mobility, item.mass_kg, item.friction)


def _with_random_physics(layout: Layout, random: Generator) -> Layout:
    def varied(part: Part) -> Part:
        mobility = part.mobility
        if isinstance(mobility, Joint):
            factor = JOINT_FRICTION_FACTOR ** random.uniform(-1, 1)
            mobility = replace(mobility, dry_friction=mobility.dry_friction * factor)
        mass_kg = part.mass_kg * MASS_FACTOR ** random.uniform(-1, 1)
        friction = part.friction * random.uniform(*FRICTION_FACTORS)
        return replace(part, mobility=mobility, mass_kg=mass_kg, friction=friction)

    table_friction = layout.table_friction * random.uniform(*FRICTION_FACTORS)
    return replace(layout, table_friction=table_friction, parts=tuple(map(varied, layout.parts)))
