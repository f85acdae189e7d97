"""A recorded episode's scene, from its stored details.

The task is declared again on a stage that answers with the recorded objects and places. So it is
the task's own success test that judges a replay, on the parts that the episode had.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from franka_vla_core.errors import InputError
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import validated
from franka_vla_sim.appearance.looks import Looks, Texture
from franka_vla_sim.layout import Joint, Layout, Part, Shape
from franka_vla_sim.objects.item import Item, Kind
from franka_vla_sim.objects.library.catalogue import LibraryObject, loose_kinds
from franka_vla_sim.objects.user_objects import UserKind
from franka_vla_sim.randomization import sample_looks
from franka_vla_sim.scene_options import Split, split_of
from franka_vla_sim.scenes import Scene, SceneSpec, layout_of
from franka_vla_sim.stored import version_1
from franka_vla_sim.stored.details import (
    SceneDetails,
    ScenePhysics,
    StateText,
    StoredProp,
    StoredStage,
    random_state,
    with_its_mesh,
)
from franka_vla_sim.tasks.loading import MOBILE_TASK_NAMES, TASK_NAMES, declared_task
from franka_vla_sim.tasks.stage import Prop, Stage

_SAME_POSE = 1e-4
"""In metres and in radians. A dataset's columns are float32."""
_REMEDY = "Give the task file, --user-objects and --rig that the episode was made with."


def rebuilt_scene(spec: SceneSpec, rig: Rig, prompt: str, details: Mapping[str, object]) -> Scene:
    """Return the scene that an episode was recorded in, whatever its seed draws today.

    `details` may come from a stranger: only files that `spec` leads to are opened. Surfaces that
    had a picture are plain. Physics and looks that were not stored are drawn from the seed.
    """
    if spec.task is None:
        raise InputError("An empty table has no recorded scene. Give the episode's task.")
    stored = validated(SceneDetails, details, "The replayed episode's details")
    recorded = stored.stage or _migrated(spec, rig, stored)
    stage = _RecordedStage(recorded, spec, rig)
    task = declared_task(spec.task, stage)
    names = [prop.name for prop in recorded.props]
    if spec.task not in (*TASK_NAMES, *MOBILE_TASK_NAMES) and {
        prop.name for prop in stage.props
    } != set(names):
        raise InputError(
            f"The replayed episode has the parts {', '.join(names)}, and {spec.task} places "
            f"others. {_REMEDY}"
        )
    props, beside = (list(map(stage.restored, s)) for s in (recorded.props, recorded.distractors))
    layout = replace(layout_of(props, spec, rig, beside), arm_flaws=stored.arm_flaws)
    if rig.base:
        layout = replace(layout, floor_plan=stored.floor_plan)
    if stored.start_rad:
        layout = replace(layout, start_rad=_possible(stored.start_rad, rig))
    if stored.physics:
        layout = _with_physics(layout, stored.physics)
    looks = sample_looks(rig, layout, spec.seed, spec.randomization)
    if stored.looks:
        looks = _drawable(stored.looks, looks)
    return Scene(spec, layout, looks, prompt or task.prompts[0], task, stage)


class _RecordedStage(Stage):
    """Answers as the recorded stage did. A part that the episode lacked gets into no layout."""

    def __init__(self, recorded: StoredStage, spec: SceneSpec, rig: Rig) -> None:
        self._waiting = list(recorded.drawn)
        self._by_name = {prop.name: prop for prop in recorded.props}
        self.random = np.random.Generator(np.random.PCG64(0))
        self._resume(recorded.random_state)
        kinds = loose_kinds(spec.objects, spec.user_objects)
        super().__init__(rig, self.random, split_of(spec.objects), kinds)
        self._meshes = [*dict.fromkeys(k.entry.mesh for k in kinds if isinstance(k, UserKind))]
        self._meshes += [k.mesh for k in kinds if isinstance(k, LibraryObject) and k.mesh]

    def draw(self, kinds: Mapping[Split, Sequence[Kind]] | None = None) -> Item:
        if kinds is not None:
            self._offer(_samples(kinds[self.split]))
        return (self._next_drawn() if self._waiting else None) or super().draw(kinds)

    def draw_named(self, words: str) -> Item:
        return (self._next_drawn() if self._waiting else None) or super().draw_named(words)

    def draw_where(self, suits: Callable[[Item], bool]) -> Item | None:
        return self._next_drawn() if self._waiting else super().draw_where(suits)

    def place(self, name: str, item: Item, *_ranges: Any, **_more: Any) -> Prop:
        return self.add(name, item, np.eye(4))

    def add(self, name: str, item: Item, pose: FloatArray, colour: str | None = None) -> Prop:
        if name not in self._by_name:
            return self._kept(Prop(name, item, item.colour or colour or "grey", pose))
        self._offer([item])
        self._resume(self._by_name[name].random_state)
        return self._kept(self.restored(self._by_name[name]))

    def restored(self, prop: StoredProp) -> Prop:
        return Prop(prop.name, self._with_meshes(prop.item), prop.colour, prop.pose.matrix)

    def _next_drawn(self) -> Item | None:
        draw = self._waiting.pop(0)
        self._resume(draw.random_state)
        return self._noted(draw.item and self._with_meshes(draw.item))

    def _resume(self, state: StateText) -> None:
        self.random.bit_generator.state = random_state(state)

    def _offer(self, items: Iterable[Item]) -> None:
        """Learn of the meshes that the user's own files name."""
        files = {shape.mesh_file for item in items for shape in item.shapes if shape.mesh_file}
        self._meshes += [path for path in files if path.is_file()]

    def _with_meshes(self, item: Item) -> Item:
        def found(shape: Shape) -> Shape:
            if restored := with_its_mesh(shape, self._meshes):
                return restored
            raise InputError(
                f"No mesh of yours is that of the replayed episode's {item.noun!r}. {_REMEDY}"
            )

        return replace(item, shapes=tuple(map(found, item.shapes)))


def _samples(kinds: Sequence[Kind]) -> list[Item]:
    random = np.random.default_rng(0)
    return [kind(random) for kind in kinds]


def _migrated(spec: SceneSpec, rig: Rig, stored: SceneDetails) -> StoredStage:
    """Make up for the stage that the first release did not store, and check it by what it did."""
    if stored.scene_version != 1:
        raise InputError(
            f"The replayed episode is of scene version {stored.scene_version}, and its details "
            "do not list its objects. Serve another episode."
        )
    stage = version_1.staged(spec, rig)
    poses = {prop.name: _first_pose(prop) for prop in stage.props}
    for name, pose in stored.first_poses.items():
        if name not in poses or max(pose_distance(poses[name], pose.matrix)) > _SAME_POSE:
            raise InputError(
                f"The replayed episode's {name!r} is not where its task puts it here. {_REMEDY}"
            )
    return StoredStage.of(stage)


def _possible(start_rad: tuple[float, ...], rig: Rig) -> tuple[float, ...]:
    try:
        rig.embodiment.chain.limits.require_inside("start_rad", start_rad)
    except ValueError:
        raise InputError(f"This arm cannot start as the replayed one did. {_REMEDY}") from None
    return start_rad


def _first_pose(prop: Prop) -> FloatArray:
    joint = prop.item.mobility
    return prop.pose @ joint.motion(joint.start) if isinstance(joint, Joint) else prop.pose


def _with_physics(layout: Layout, physics: ScenePhysics) -> Layout:
    def as_stored(part: Part) -> Part:
        stored, mobility = physics.parts.get(part.name), part.mobility
        if stored is None:
            return part
        if isinstance(mobility, Joint) and stored.joint_friction is not None:
            mobility = replace(mobility, dry_friction=stored.joint_friction)
        return replace(part, mobility=mobility, mass_kg=stored.mass_kg, friction=stored.friction)

    parts = tuple(map(as_stored, layout.parts))
    return replace(layout, table_friction=physics.table_friction, parts=parts)


def _drawable(stored: Looks, drawn: Looks) -> Looks:
    """Return the stored looks with no picture file, and with exactly the rig's cameras."""

    def without_file(texture: Texture) -> Texture:
        return Texture() if isinstance(texture.source, Path) else texture

    cameras = {name: stored.cameras.get(name, pose) for name, pose in drawn.cameras.items()}
    changes = {"cameras": cameras, **({"backdrops": {}} if stored.backdrops else {})}
    return stored.with_textures(without_file).model_copy(update=changes)
