"""Everything that is drawn in a scene, as meshes and pictures that follow named frames."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from franka_vla_core.embodiment.description import FINGERS, HAND, Link
from franka_vla_core.embodiment.embodiment import BASE
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_sim.appearance.looks import Looks, Surface, Texture
from franka_vla_sim.appearance.robot_trim import (
    arm_cables,
    camera_strut,
    finger_fittings,
    status_lamps,
)
from franka_vla_sim.appearance.room import Surroundings
from franka_vla_sim.appearance.sketch import Sketch
from franka_vla_sim.appearance.textures import printed_matter, surface_image, tinted_image
from franka_vla_sim.layout import Layout, Part, Poster, Rgb
from franka_vla_sim.rendering.robot_meshes import link_triangles
from franka_vla_sim.rendering.triangles import Triangles, joined, own_surfaces, shape_triangles
from franka_vla_sim.robot.bodies import WRIST_CAMERA, camera_bodies, located_links
from franka_vla_sim.rooms.drawing import surroundings
from franka_vla_sim.world import WorldState

BACKGROUND = "background"

_PART_PIXELS = 128
_TABLE_PIXELS, _ROOM_PIXELS = 512, 256
_ANODIZED: Rgb = (0.55, 0.56, 0.58)
_PAPER = 0.92
MAX_SEGMENTS = 256


class Finish(Enum):
    """How a surface is shaded."""

    GLOSSY = auto()
    """Stands on or over the table, and casts its shadow there."""
    TABLE = auto()
    DISTANT = auto()
    """Stands in the room, and casts its shadow on the floor."""
    WALL = auto()
    FLOOR = auto()
    GLOWING = auto()
    PRINT = auto()
    """Sampled finely enough to calibrate from."""


@dataclass(frozen=True)
class RenderItem:
    """One mesh to draw, with its finish and the frame that it follows."""

    name: str
    """Its segment."""
    frame: str
    """`BASE`, `flange`, a link of the robot, a `part_frame` or a `camera_frame`."""
    triangles: Triangles
    finish: Finish
    image: RgbImage | None = None
    """It multiplies the colours of the vertices."""
    tile_m: float = 1.0
    gloss: float = 0.3
    is_metal: bool = False


def scene_items(
    rig: Rig,
    layout: Layout,
    looks: Looks,
    robot_triangles: Callable[[Link], Triangles] = link_triangles,
    room: Surroundings | None = None,
) -> list[RenderItem]:
    """Return near things first, so that the pixels they hide are never shaded."""
    items, room = _robot(rig, looks, robot_triangles), room or surroundings(rig, layout, looks)
    for poster in layout.posters:
        items += _poster_sides(poster)
    for part in layout.parts:
        items += _part(part, looks.parts.get(part.name, Texture()))
    return [
        *items,
        *_sketched(room.on_table, Finish.GLOSSY, sectors=6),
        *_sketched(room.marks, Finish.TABLE, sectors=1, name="table"),
        _covered("table", room.table_top(), looks.room.table, Finish.TABLE),
        *_sketched(room.around, Finish.DISTANT, sectors=10),
        _covered(BACKGROUND, room.floor(), looks.room.floor, Finish.FLOOR),
        _covered(BACKGROUND, room.walls(), looks.room.walls, Finish.WALL),
    ]


def part_frame(name: str) -> str:
    """Keep a part that is called `base` or `flange` apart from those frames."""
    return f"part {name}"


def camera_frame(name: str) -> str:
    return f"camera {name}"


def _robot(rig: Rig, looks: Looks, triangles_of: Callable[[Link], Triangles]) -> list[RenderItem]:
    own, items, links = looks.robot, [], located_links(rig.embodiment)
    cables = {} if own.cable_seed is None else arm_cables(rig.embodiment, own.cable_seed)
    open_m = np.full(2, rig.embodiment.finger_travel_m)
    at_home = rig.embodiment.body_poses(np.array(rig.home_rad), open_m)
    tints = {HAND: own.hand_tint} | dict.fromkeys(FINGERS, own.finger_tint)
    for link in (link for link in links[::-1] if link.visual):
        shell = _tinted(triangles_of(link), tints.get(link.part, own.arm_tint))
        trim = [cables[link.name]] if link.name in cables else []
        if (
            own.fitting_seed is not None
            and link.name in FINGERS
            and not rig.embodiment.finger_joints
        ):
            hand_T_finger = np.linalg.solve(at_home[HAND], at_home[link.name])
            trim.append(finger_fittings(shell, hand_T_finger, own.fitting_seed))
        shown = joined([shell, *trim])
        items.append(RenderItem(link.part, link.name, shown, Finish.GLOSSY, gloss=0.5))
    if own.lamp and not rig.base:
        for lamps in status_lamps(triangles_of(links[0]), own.lamp):
            items.append(RenderItem(links[0].part, links[0].name, lamps, Finish.GLOWING))
    for body in camera_bodies(rig):
        pieces = [shape_triangles(shape, _ANODIZED) for shape in body.shapes]
        if rig.base and body.link == HAND:  # The head camera would see it hang in the air.
            pieces.append(camera_strut(body.link_T_lens, _ANODIZED))
        housing = _tinted(joined(pieces), own.hand_tint)
        items.append(RenderItem(WRIST_CAMERA, camera_frame(body.camera), housing, Finish.GLOSSY))
    return items


def _part(part: Part, texture: Texture) -> list[RenderItem]:
    item = partial(
        RenderItem, part.name, part_frame(part.name), finish=Finish.GLOSSY, gloss=texture.gloss
    )
    items = [
        item(triangles, image=picture)
        for shape in part.shapes
        if shape.own_colours
        for triangles, picture in own_surfaces(shape)
    ]
    if trim := [shape_triangles(shape, shape.colour) for shape in part.shapes if shape.colour]:
        items.append(item(joined(trim)))
    if plain := [shape_triangles(s) for s in part.shapes if not (s.own_colours or s.colour)]:
        image = tinted_image(part.colour, texture, _PART_PIXELS)
        items.append(
            item(joined(plain), image=image, tile_m=texture.tile_m, is_metal=texture.is_metal)
        )
    return items


def _sketched(
    sketch: Sketch, finish: Finish, sectors: int, name: str = BACKGROUND
) -> list[RenderItem]:
    return [
        RenderItem(
            name,
            BASE,
            triangles,
            Finish.GLOWING if coat == "glow" else finish,
            None if coat == "paint" else printed_matter(),
        )
        for coat, triangles in sketch.meshes(sectors)
    ]


def _covered(name: str, white: Triangles, surface: Surface, finish: Finish) -> RenderItem:
    texture = surface.texture
    item = partial(RenderItem, name, BASE, finish=finish, gloss=texture.gloss)
    if texture.source == "plain":
        return item(_tinted(white, surface.colour))
    image = surface_image(surface, _TABLE_PIXELS if finish is Finish.TABLE else _ROOM_PIXELS)
    return item(white, image=image, tile_m=texture.tile_m)


def _tinted(triangles: Triangles, tint: Rgb) -> Triangles:
    vertices = triangles.vertices.copy()
    vertices[:, 6:9] *= tint
    return Triangles(vertices, triangles.faces)


def _poster_sides(poster: Poster) -> list[RenderItem]:
    pose = poster.pose.matrix
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    front = np.full((4, 11), _PAPER, np.float32)
    front[:, :3] = corners * poster.size_m @ pose[:3, :2].T + pose[:3, 3]
    front[:, 3:6], front[:, 9:] = -pose[:3, 2], corners
    back = front.copy()
    back[:, 3:6] *= -1
    faces = np.array([(0, 2, 1), (0, 3, 2)], np.int32)
    return [
        RenderItem("poster", poster.parent, Triangles(front, faces), Finish.PRINT, poster.image),
        RenderItem("poster", poster.parent, Triangles(back, faces[:, ::-1].copy()), Finish.GLOSSY),
    ]


def segment_names(rig: Rig, layout: Layout) -> tuple[str, ...]:
    """Return each segment id's name. Up to the parts, the ids are the same in every scene."""
    fixed = (BACKGROUND, "table", *rig.embodiment.parts, WRIST_CAMERA, "poster")
    if len(layout.parts) > (most := MAX_SEGMENTS - len(fixed)):
        raise InputError(f"A scene can show {most} parts, not {len(layout.parts)}.")
    return (*fixed, *(part.name for part in layout.parts))


class SceneFrames:
    """The frames that a `RenderItem` can follow in one scene: links, parts and cameras."""

    def __init__(self, rig: Rig, looks: Looks) -> None:
        self._robot = rig.embodiment
        self._mounts = {name: (pose.parent, pose.matrix) for name, pose in looks.cameras.items()}

    def poses(self, state: WorldState) -> dict[str, FloatArray]:
        """Return world_T_frame for each."""
        poses = self._robot.body_poses(state.joints_rad, state.fingers_m)
        poses |= {part_frame(name): pose for name, pose in state.part_poses.items()}
        return poses | {
            camera_frame(name): np.asarray(poses[parent] @ mount)
            for name, (parent, mount) in self._mounts.items()
        }
