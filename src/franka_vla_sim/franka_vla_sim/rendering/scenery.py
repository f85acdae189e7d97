"""Everything that is drawn in a scene, as meshes and pictures that follow named frames."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from franka_vla_core.arrays import RgbImage
from franka_vla_core.rig import Rig
from franka_vla_sim import room
from franka_vla_sim.layout import Layout, Part, Poster, Rgb, Shape
from franka_vla_sim.looks import Looks, Surface, Texture
from franka_vla_sim.panda_description import ROBOT_BODIES
from franka_vla_sim.rendering.robot_meshes import robot_triangles
from franka_vla_sim.rendering.triangles import Triangles, joined, shape_triangles
from franka_vla_sim.textures import surface_image, tinted_image
from franka_vla_sim.wrist_camera import WRIST_CAMERA, wrist_camera_shapes

BACKGROUND = "background"
BASE = "base"

_PART_PIXELS = 128
_ROOM_PIXELS = 512
_ANODIZED: Rgb = (0.55, 0.56, 0.58)
_PAPER = 0.92


class Finish(Enum):
    GLOSSY = auto()
    MATTE = auto()
    """Takes shadows, and casts none."""
    DISTANT = auto()
    """Neither takes nor casts shadows."""
    PRINT = auto()
    """Sampled finely enough to calibrate from."""


@dataclass(frozen=True)
class Item:
    name: str
    """Its segment."""
    frame: str
    """`BASE`, `flange`, a body of the robot, or a `part_frame`."""
    triangles: Triangles
    finish: Finish
    image: RgbImage | None = None
    tile_m: float = 1.0


def scene_items(rig: Rig, layout: Layout, looks: Looks) -> list[Item]:
    """Return near things first, so that the pixels they hide are never shaded."""
    items = [Item(body, body, robot_triangles(body), Finish.GLOSSY) for body in ROBOT_BODIES[::-1]]
    if shapes := wrist_camera_shapes(rig):
        housing = joined([shape_triangles(shape, _ANODIZED) for shape in shapes])
        items.append(Item(WRIST_CAMERA, WRIST_CAMERA, housing, Finish.GLOSSY))
    for poster in layout.posters:
        items += _poster_sides(poster)
    items += [_part(part, looks.parts.get(part.name, Texture())) for part in layout.parts]
    pieces = room.furniture(rig, looks.room.furniture_seed)
    furniture = joined([shape_triangles(shape, colour) for shape, colour in pieces])
    return [
        *items,
        _covered("table", [room.table_top(rig)], looks.room.table, Finish.MATTE),
        Item(BACKGROUND, BASE, furniture, Finish.DISTANT),
        _covered(BACKGROUND, [room.floor(rig)], looks.room.floor, Finish.DISTANT),
        _covered(BACKGROUND, room.walls(rig), looks.room.walls, Finish.DISTANT),
    ]


def part_frame(name: str) -> str:
    """Keep a part that is called `base` or `flange` apart from those frames."""
    return f"part {name}"


def _part(part: Part, texture: Texture) -> Item:
    triangles = joined([shape_triangles(shape) for shape in part.shapes])
    image = tinted_image(part.colour, texture, _PART_PIXELS)
    return Item(part.name, part_frame(part.name), triangles, Finish.GLOSSY, image, texture.tile_m)


def _covered(name: str, shapes: list[Shape], surface: Surface, finish: Finish) -> Item:
    if surface.texture.source == "plain":
        return Item(
            name, BASE, joined([shape_triangles(s, surface.colour) for s in shapes]), finish
        )
    triangles = joined([shape_triangles(shape) for shape in shapes])
    image = surface_image(surface, _ROOM_PIXELS)
    return Item(name, BASE, triangles, finish, image, surface.texture.tile_m)


def _poster_sides(poster: Poster) -> list[Item]:
    pose = poster.pose.matrix
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    front = np.full((4, 11), _PAPER, np.float32)
    front[:, :3] = corners * poster.size_m @ pose[:3, :2].T + pose[:3, 3]
    front[:, 3:6], front[:, 9:] = -pose[:3, 2], corners
    back = front.copy()
    back[:, 3:6] *= -1
    faces = np.array([(0, 2, 1), (0, 3, 2)], np.int32)
    return [
        Item("poster", poster.parent, Triangles(front, faces), Finish.PRINT, poster.image),
        Item("poster", poster.parent, Triangles(back, faces[:, ::-1].copy()), Finish.GLOSSY),
    ]
