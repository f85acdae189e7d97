"""How a scene looks, as plain data that any renderer can draw and a dataset can record."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from franka_vla_core.camera import CameraName, CameraPose
from franka_vla_core.documents import Document
from franka_vla_core.pose import Vector3
from franka_vla_core.rig import Rig

type Share = Annotated[float, Field(ge=0, le=1)]
type Colour = tuple[Share, Share, Share]
"""sRGB."""

Pattern = Literal["plain", "wood", "marble", "speckle", "weave", "stripes", "checker", "tiles"]
HeldOutPattern = Literal["breadboard", "terrazzo", "ruled", "creased"]
"""Only the shifted world has these. No demonstration may show one."""


class Light(Document):
    """A lamp that is aimed at the middle of the table."""

    position_m: Vector3
    intensity: NonNegativeFloat
    """At 1, a surface that faces the lamp shows its own colour."""
    temperature_k: Annotated[float, Field(ge=2000, le=12000)] = 6500.0


class Lighting(Document):
    key: Light = Light(position_m=(1.1, -0.6, 2.4), intensity=0.6)
    """The lamp that casts shadows."""
    fill: Light = Light(position_m=(1.8, 1.6, 1.4), intensity=0.2)
    ambient: NonNegativeFloat = 0.35


class Texture(Document):
    """A procedural pattern, or a picture file."""

    source: Pattern | HeldOutPattern | Path = Field(default="plain", union_mode="left_to_right")
    seed: NonNegativeInt = 0
    contrast: Share = 0.3
    """How much darker than the colour beneath it the pattern gets."""
    tile_m: PositiveFloat = 0.5
    """It repeats after this distance."""


class Surface(Document):
    """A colour under a pattern. A picture file replaces the colour."""

    colour: Colour
    texture: Texture = Texture()


class Room(Document):
    table: Surface = Surface(colour=(0.8, 0.68, 0.53), texture=Texture(source="wood", tile_m=0.8))
    floor: Surface = Surface(colour=(0.5, 0.51, 0.53))
    walls: Surface = Surface(colour=(0.84, 0.84, 0.82))
    furniture_seed: NonNegativeInt | None = None
    """Decides the cabinets and crates along the walls. Without it the room is bare."""


class SensorNoise(Document):
    seed: NonNegativeInt
    sigma_levels: Annotated[float, Field(ge=0, le=20)]
    """The standard deviation, out of 255."""


class Looks(Document):
    """Everything that decides the pictures of an episode, and none of its physics."""

    version: Literal[1] = 1
    cameras: dict[CameraName, CameraPose]
    lighting: Lighting = Lighting()
    room: Room = Room()
    parts: dict[str, Texture] = Field(default_factory=dict)
    """By part name. It only darkens the part's own colour; a part not listed is plain."""
    noise: SensorNoise | None = None

    def with_textures(self, change: Callable[[Texture], Texture]) -> Self:
        """Return these looks with `change` applied to every texture."""
        surfaces = {
            name: surface.model_copy(update={"texture": change(surface.texture)})
            for name, surface in self.room
            if isinstance(surface, Surface)
        }
        parts = {name: change(texture) for name, texture in self.parts.items()}
        room = self.room.model_copy(update=surfaces)
        return self.model_copy(update={"room": room, "parts": parts})


def plain_looks(rig: Rig) -> Looks:
    """Return looks with nothing randomized, which fit any layout."""
    return Looks(cameras={name: camera.pose for name, camera in rig.cameras.items()})
