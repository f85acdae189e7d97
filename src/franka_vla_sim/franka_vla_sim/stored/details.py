"""What an episode keeps of its scene, as JSON that holds no path of the computer that made it."""

import hashlib
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, JsonValue, PositiveInt, StringConstraints, field_validator
from pydantic_core import to_jsonable_python

from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.support.documents import Document
from franka_vla_sim.appearance.looks import Looks, Texture
from franka_vla_sim.layout import ArmFlaws, Shape
from franka_vla_sim.meshes.files import mesh_bytes, mesh_stamps
from franka_vla_sim.meshes.models import is_description, model_checksum
from franka_vla_sim.objects.item import COLOURS, Item
from franka_vla_sim.rooms.floor_plan import FloorPlan
from franka_vla_sim.scenes import SCENE_VERSION, Scene, SceneSpec
from franka_vla_sim.tasks.stage import Prop, RandomState, Stage

type StateText = Annotated[
    str, StringConstraints(pattern="^[0-9a-f]{1,32} [0-9a-f]{1,32} [01] [0-9a-f]{1,8}$")
]
"""A generator's state in hexadecimal, since few JSON readers keep an integer of 128 bits."""


class StoredDraw(Document):
    """What one call of `Stage.draw` or `Stage.draw_where` returned."""

    item: Item | None
    random_state: StateText


class StoredProp(Document):
    """An item where it stood. In place of a mesh's path, its shapes have the file's checksum."""

    name: str
    item: Item
    colour: str
    pose: Pose
    random_state: StateText

    @field_validator("item")
    @classmethod
    def _has_shapes(cls, item: Item) -> Item:
        if not item.shapes:
            raise ValueError("an item needs a shape")
        return item

    @field_validator("colour")
    @classmethod
    def _has_a_name(cls, colour: str) -> str:
        if colour and colour not in COLOURS:
            raise ValueError(f"the colours are {', '.join(COLOURS)}")
        return colour


class StoredStage(Document):
    """Everything that a stage answered while its task set it."""

    random_state: StateText
    drawn: list[StoredDraw]
    props: list[StoredProp]
    distractors: list[StoredProp] = Field(default_factory=list)

    @classmethod
    def of(cls, stage: Stage) -> Self:
        return cls.model_validate(_stage_json(stage))


class PartPhysics(Document):
    """One part's entry in `Scene.physics`."""

    mass_kg: float
    friction: float
    joint_friction: float | None = None


class ScenePhysics(Document):
    """`Scene.physics`, without the figures that a task adds."""

    model_config = ConfigDict(extra="ignore")

    table_friction: float
    parts: dict[str, PartPhysics]


class SceneDetails(Document):
    """An episode's notes on its scene. The first release had no version, `stage` or `start_rad`."""

    model_config = ConfigDict(extra="ignore")

    scene_version: PositiveInt = 1
    stage: StoredStage | None = None
    physics: ScenePhysics | None = None
    looks: Looks | None = None
    start_rad: tuple[float, ...] | None = None
    arm_flaws: ArmFlaws = ArmFlaws()
    floor_plan: FloorPlan | None = None
    first_poses: dict[str, Pose] = Field(default_factory=dict)
    """Not a note: each part's pose in the episode's first frame, which a replay adds."""


def scene_record(
    scene: Scene, users_spec: SceneSpec | None = None
) -> tuple[dict[str, JsonValue], dict[str, JsonValue]]:
    """Return an episode's `scene` and its notes. Files keep their names, and lose their folders.

    Give `users_spec` if the scene was built from renamed copies of the user's files.
    """
    spec, folder = users_spec or scene.spec, scene.spec.randomization.texture_folder
    paths = spec.randomization.texture_folder, spec.user_objects, spec.randomization.backdrops
    textures, objects, backdrops = (path and Path(path.name) for path in paths)
    names = {
        "task": spec.task and Path(spec.task).name,
        "user_objects": objects,
        "randomization": spec.randomization.model_copy(
            update={"texture_folder": textures, "backdrops": backdrops}
        ),
    }

    def named(texture: Texture) -> Texture:
        if not (folder and textures and isinstance(texture.source, Path)):
            return texture
        return texture.model_copy(update={"source": textures / texture.source.relative_to(folder)})

    photos = {
        camera: each.model_copy(update={"file": Path(each.file.name)})
        for camera, each in scene.looks.backdrops.items()
    }
    looks = scene.looks.with_textures(named).model_copy(update={"backdrops": photos})
    return spec.model_copy(update=names).model_dump(mode="json"), {
        "scene_version": SCENE_VERSION,
        "objects": [part.name for part in scene.layout.parts],
        "stage": _stage_json(scene.stage),
        "physics": scene.physics,
        "arm_flaws": to_jsonable_python(scene.layout.arm_flaws),
        "start_rad": list(scene.layout.start_rad),
        "looks": looks.model_dump(mode="json"),
        **(
            {"floor_plan": plan.model_dump(mode="json")}
            if (plan := scene.layout.floor_plan)
            else {}
        ),
    }


def with_its_mesh(stored: Shape, meshes: Iterable[Path]) -> Shape | None:
    """Return a stored shape with the file that its checksum stands for, if it is one of these."""
    if stored.mesh_file is None:
        return stored
    for path in meshes:
        with suppress(InputError):  # a folder may hold files that are of no use
            if _mesh_checksum(path, stored.own_colours) == stored.mesh_file:
                return replace(stored, mesh_file=path)
    return None


def _mesh_checksum(path: Path, own_colours: bool) -> Path:
    """Return what stands for a file in a stored shape. It covers pictures only if they show."""
    if own_colours or is_description(path):
        return Path(f"sha256:{model_checksum(path)}")
    return _checksum(path, mesh_stamps(path))


def random_state(text: StateText) -> RandomState:
    state, increment, has_spare, spare = (int(word, 16) for word in text.split())
    numbers = {"state": state, "inc": increment}
    return {"bit_generator": "PCG64", "state": numbers, "has_uint32": has_spare, "uinteger": spare}


def _state_text(state: RandomState) -> StateText:
    numbers = state["state"]
    return f"{numbers['state']:x} {numbers['inc']:x} {state['has_uint32']} {state['uinteger']:x}"


def _stage_json(stage: Stage) -> dict[str, Any]:
    return {
        "random_state": _state_text(stage.state_at_start),
        "drawn": [
            {"item": item and _item_json(item), "random_state": _state_text(state)}
            for item, state in stage.drawn
        ],
        "props": [_prop_json(prop, stage) for prop in stage.props],
        "distractors": [_prop_json(prop, stage) for prop in stage.distractors],
    }


def _prop_json(prop: Prop, stage: Stage) -> dict[str, Any]:
    return {
        "name": prop.name,
        "item": _item_json(prop.item),
        "colour": prop.colour,
        "pose": Pose.from_matrix(prop.pose).model_dump(mode="json"),
        "random_state": _state_text(stage.state_after.get(prop.name, stage.state_at_start)),
    }


def _item_json(item: Item) -> Any:
    shapes = [
        replace(
            shape, mesh_file=shape.mesh_file and _mesh_checksum(shape.mesh_file, shape.own_colours)
        )
        for shape in item.shapes
    ]
    values = {field.name: getattr(item, field.name) for field in fields(Item)} | {"shapes": shapes}
    return to_jsonable_python(values, fallback=lambda array: array.tolist())


@lru_cache(maxsize=4096)
def _checksum(path: Path, _stamps: Hashable) -> Path:
    return Path(f"sha256:{hashlib.sha256(mesh_bytes(path)).hexdigest()[:16]}")
