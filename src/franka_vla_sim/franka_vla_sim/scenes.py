"""From a task's name and a seed to everything that a world and an expert need."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import Field

from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_core.rig.ranges import Ranges
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document, left_out_if_none
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.appearance.sampling import by_factor, seed
from franka_vla_sim.layout import ArmFlaws, Joint, Layout, Part
from franka_vla_sim.objects.item import COLOURS
from franka_vla_sim.objects.library.catalogue import built_in_objects, loose_kinds
from franka_vla_sim.randomization import Randomization, sample_looks
from franka_vla_sim.rooms.planning import (
    base_start,
    planned_room,
    require_room_in_the_cell,
    stands_on_counter,
)
from franka_vla_sim.scene_options import ObjectSet, Split, Start, split_of
from franka_vla_sim.starts import varied_start
from franka_vla_sim.tasks import Prop, Stage, Task
from franka_vla_sim.tasks.distractors import draw_distractors
from franka_vla_sim.tasks.drawing import require_usable
from franka_vla_sim.tasks.loading import declared_task
from franka_vla_sim.tasks.stage import NoRoom
from franka_vla_sim.world import WorldState

SCENE_VERSION: int = 2
"""Goes up whenever a seed comes to draw another scene. A record without one is of version 1."""
_REDRAWS = 30
_NEAR_HOME_RAD = 0.08


class SceneSpec(Document):
    """A task, a seed and what varies. With a rig and `SCENE_VERSION`, it decides a scene."""

    task: str | None
    """A built-in name, the path of a user's Python file, or None for an empty table."""
    seed: Annotated[int, Field(ge=0)]
    objects: ObjectSet = "seen"
    start: Start = "varied"
    randomization: Randomization = Randomization()
    user_objects: Path | None = None
    """A YAML file that adds objects from meshes, MJCF and URDF files."""
    rooms: Split | None = None
    """Which rooms a mobile base drives in. By default, they are of the objects' split."""

    _as_stored = left_out_if_none("rooms")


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
    """Return the scene of a spec. On an empty table, the arm starts at the rig's home.

    Args:
        spec: The task, the seed, the objects and what is randomized.
        rig: It gives the table, the workspace, and the cameras that must see each object.

    Raises:
        InputError: The task or a user's file is wrong, or its objects find no place.
    """
    if spec.rooms and not rig.base:
        raise InputError("--rooms is for a mobile base, and the rig has none. Leave it out.")
    stage, task = _staged(spec, rig)
    if task and task.allows_distractors and spec.randomization.varies("distractors"):
        kinds = built_in_objects(spec.objects)
        stage.distractors = draw_distractors(stage, task, kinds, seeded(spec, "distractors"))
    layout = (_in_a_room if rig.base and stage.props else _at_the_table)(stage, spec, rig)
    prompt = stage.choose(task.prompts) if task else ""
    if not all(prop.colour for prop in stage.props):
        prompt = " ".join(prompt.split())  # a colour's place in it may be empty
    looks = sample_looks(rig, layout, spec.seed, spec.randomization)
    if task and not task.allows_distractors and spec.randomization.varies("rooms"):
        tidy = looks.room.model_copy(update={"has_litter": False})
        looks = looks.model_copy(update={"room": tidy})
    return Scene(spec, layout, looks, prompt, task, stage)


def _at_the_table(stage: Stage, spec: SceneSpec, rig: Rig) -> Layout:
    layout = layout_of(stage.props, spec, rig, stage.distractors)
    if spec.start == "varied":
        return replace(layout, start_rad=varied_start(rig, stage.props, seeded(spec, "start")))
    return layout


def _in_a_room(stage: Stage, spec: SceneSpec, rig: Rig) -> Layout:
    """The base always starts away from the work, and the arm at or near its home."""
    random, start_rad, joints = (
        seeded(spec, "start"),
        np.array(rig.home_rad),
        rig.embodiment.kinematics,
    )
    start_rad[joints.base] = x_m, *_ = base_start(stage.props, random)
    if spec.start == "varied":
        start_rad[joints.arm] += random.uniform(-_NEAR_HOME_RAD, _NEAR_HOME_RAD, joints.arm.stop)
    require_room_in_the_cell(rig, stage.props, start_rad)
    rooms = spec.rooms or split_of(spec.objects)
    plan = planned_room(rig, stage.props, x_m, rooms, seeded(spec, "room"))
    stage.distractors = [each for each in stage.distractors if stands_on_counter(plan, each)]
    layout = layout_of(stage.props, spec, rig, stage.distractors)
    return replace(layout, start_rad=tuple(start_rad.round(6).tolist()), floor_plan=plan)


def layout_of(
    props: Sequence[Prop], spec: SceneSpec, rig: Rig, distractors: Sequence[Prop] = ()
) -> Layout:
    """Return the props as parts, with the masses and frictions that the spec draws."""
    beside = tuple(replace(part_of_prop(prop), is_scenery=True) for prop in distractors)
    layout = Layout(rig.home_rad, tuple(map(part_of_prop, props)), distractors=beside)
    if spec.task and spec.randomization.varies("arm_flaws"):
        layout = replace(layout, arm_flaws=arm_flaws(rig, seeded(spec, "arm")))
    if spec.randomization.physics:
        return _with_random_physics(layout, rig.randomization, seeded(spec, "physics"))
    return layout


def usual_friction_nm(rig: Rig) -> FloatArray:
    """It grows with a joint's size. For a Panda this gives 0.56 and 0.21 N m."""
    return 0.06 * np.sqrt(rig.arm.description.motors.torque_nm)


def arm_flaws(rig: Rig, random: Generator) -> ArmFlaws:
    ranges = rig.randomization
    factors = random.uniform(*ranges.joint_friction_factor, len(rig.arm.joint_names))
    return ArmFlaws(
        friction_nm=tuple((factors * usual_friction_nm(rig)).tolist()),
        control_delay_s=random.uniform(*ranges.control_delay_s),
        gripper_delay_s=random.uniform(*ranges.gripper_delay_s),
        joint_noise_rad=random.uniform(*ranges.joint_noise_rad),
        force_noise_n=random.uniform(*ranges.force_noise_n),
        seed=seed(random),
    )


def seeded(spec: SceneSpec, purpose: str) -> Generator:
    """Return a scene's random stream for one purpose, which no other purpose disturbs."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), spec.seed])


def _staged(spec: SceneSpec, rig: Rig) -> tuple[Stage, Task | None]:
    kinds, random = loose_kinds(spec.objects, spec.user_objects), seeded(spec, "stage")
    require_usable(kinds, rig)

    def attempt() -> tuple[Stage, Task | None]:
        stage = Stage(rig, random, split_of(spec.objects), kinds)
        return stage, None if spec.task is None else declared_task(spec.task, stage)

    for _ in range(_REDRAWS):
        with suppress(NoRoom):
            return attempt()
    return attempt()


def part_of_prop(prop: Prop) -> Part:
    item, pose, colour = prop.item, Pose.from_matrix(prop.pose), COLOURS[prop.colour or "grey"]
    return Part(prop.name, item.shapes, pose, colour, item.mobility, item.mass_kg, item.friction)


def _with_random_physics(layout: Layout, ranges: Ranges, random: Generator) -> Layout:
    def varied(part: Part) -> Part:
        mobility = part.mobility
        if isinstance(mobility, Joint):
            factor = by_factor(random, *ranges.fixture_friction_factor)
            mobility = replace(mobility, dry_friction=mobility.dry_friction * factor)
        mass_kg = part.mass_kg * by_factor(random, *ranges.mass_factor)
        friction = part.friction * random.uniform(*ranges.friction_factor)
        return replace(part, mobility=mobility, mass_kg=mass_kg, friction=friction)

    table_friction = layout.table_friction * random.uniform(*ranges.friction_factor)
    return replace(layout, table_friction=table_friction, parts=tuple(map(varied, layout.parts)))
