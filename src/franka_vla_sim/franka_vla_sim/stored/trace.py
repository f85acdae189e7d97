"""A scene as a run's log or an episode keeps it for the view: what is in it, and where."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import JsonValue

from franka_vla_core.cameras.camera import CameraName, CameraPose
from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import validated
from franka_vla_sim.layout import Part, Shape
from franka_vla_sim.objects.library.catalogue import LibraryObject, loose_kinds
from franka_vla_sim.rooms.floor_plan import FloorPlan
from franka_vla_sim.scenes import Scene, SceneSpec, part_of_prop
from franka_vla_sim.stored.details import SceneDetails, scene_record, with_its_mesh
from franka_vla_sim.tasks.stage import Prop
from franka_vla_sim.world import WorldState


@dataclass(frozen=True)
class SceneTrace:
    """What a simulated run logs of its scene."""

    scene: Scene
    state: Callable[[], WorldState]

    def record(self) -> dict[str, JsonValue]:
        spec, notes = scene_record(self.scene)
        return {"spec": spec, "notes": notes}

    def part_poses(self) -> FloatArray:
        layout, poses = self.scene.layout, self.state().part_poses
        return np.array([poses[part.name] for part in (*layout.parts, *layout.distractors)])


@dataclass(frozen=True)
class RecordedScene:
    """What can be drawn of a stored scene, with no task's code and no file of a user's."""

    parts: tuple[Part, ...]
    """The task's, and then the distractors. A mesh that is not the library's becomes its box."""
    floor_plan: FloorPlan | None
    start_rad: tuple[float, ...] | None
    cameras: Mapping[CameraName, CameraPose]

    @classmethod
    def of(cls, spec: object, notes: object) -> Self:
        objects = validated(SceneSpec, spec, "The stored scene").objects
        details, meshes = validated(SceneDetails, notes, "The stored scene"), []
        stored = [*details.stage.props, *details.stage.distractors] if details.stage else []
        if any(shape.mesh_file for each in stored for shape in each.item.shapes):
            with suppress(InputError):  # The set may be one that is not installed here.
                kinds = loose_kinds(objects, None)
                meshes = [k.mesh for k in kinds if isinstance(k, LibraryObject) and k.mesh]
        parts = []
        for each in stored:
            shapes = tuple(
                with_its_mesh(shape, meshes) or Shape("box", shape.size_m, shape.pose)
                for shape in each.item.shapes
            )
            item = replace(each.item, shapes=shapes)
            parts.append(part_of_prop(Prop(each.name, item, each.colour, each.pose.matrix)))
        cameras = details.looks.cameras if details.looks else {}
        return cls(tuple(parts), details.floor_plan, details.start_rad, cameras)
