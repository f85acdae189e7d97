"""What stands on the table, as plain data that any simulator can build."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from franka_vla_core.arrays import RgbImage
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, Vector3

type Rgb = tuple[float, float, float]

IDENTITY = Pose()


@dataclass(frozen=True)
class Shape:
    """One convex piece of a part."""

    kind: Literal["box", "cylinder", "sphere", "capsule", "mesh"]
    size_m: Vector3
    """Full extents along x, y and z. Round shapes have their axis along z; a mesh is centred on
    its bounding box and scaled to this, and collides as its convex hull."""
    pose: Pose = IDENTITY
    """In the frame of its part."""
    mesh_file: Path | None = None
    collides: bool = True

    def __post_init__(self) -> None:
        if not all(extent > 0 for extent in self.size_m):
            raise InputError(
                f"A {self.kind} has the size {self.size_m}. Make each extent positive."
            )
        if self.kind in ("cylinder", "capsule") and not math.isclose(*self.size_m[:2]):
            raise InputError(f"A {self.kind} has the size {self.size_m}. Make x and y equal.")
        if (self.kind == "mesh") != (self.mesh_file is not None):
            raise InputError("Give a mesh_file to each shape of kind 'mesh', and to no other.")


@dataclass(frozen=True)
class Joint:
    """Lets a part slide along or turn about an axis through its origin. Metres or radians.

    Only its range stops such a part: it passes through the table and through fixed parts.
    """

    kind: Literal["slide", "hinge"]
    axis: Vector3
    range: tuple[float, float]
    start: float = 0.0
    damping: float = 0.0
    dry_friction: float = 0.0
    """The force or torque that it takes to move the joint."""


@dataclass(frozen=True)
class Part:
    """One rigid body: loose on the table, fixed to it, or jointed to it (a drawer, a lid)."""

    name: str
    shapes: tuple[Shape, ...]
    pose: Pose
    """In the arm's base frame, with any joint at zero."""
    colour: Rgb
    """Textures keep this hue, so that a prompt which names it stays true."""
    mobility: Literal["free", "fixed"] | Joint = "free"
    mass_kg: float = 0.05
    friction: float = 0.8
    """A contact has the geometric mean of its two surfaces' frictions."""


@dataclass(frozen=True, eq=False)
class Poster:
    """A flat picture that collides with nothing, such as a calibration board. Its back is blank."""

    image: RgbImage
    size_m: tuple[float, float]
    """Width and height, between the outer edges of the outermost pixels."""
    pose: Pose
    """Of the image's top-left corner: x right, y down, z into the sheet."""
    parent: Literal["base", "flange"] = "base"


@dataclass(frozen=True)
class Layout:
    """Everything that decides the physics of an episode."""

    start_rad: tuple[float, ...]
    parts: tuple[Part, ...] = ()
    table_friction: float = 0.8
    posters: tuple[Poster, ...] = ()
