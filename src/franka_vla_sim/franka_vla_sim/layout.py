"""What stands on the table, as plain data that any simulator can build."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, Vector3
from franka_vla_core.support.arrays import FloatArray, RgbImage

if TYPE_CHECKING:
    from franka_vla_sim.rooms.floor_plan import FloorPlan

type Rgb = tuple[float, float, float]

IDENTITY = Pose()


@dataclass(frozen=True)
class Shape:
    """One piece of a part. All kinds are convex but a `model`, which collides as it looks."""

    kind: Literal["box", "cylinder", "sphere", "capsule", "hull", "mesh", "model"]
    size_m: Vector3
    """Full extents along x, y and z. Round shapes have their axis along z; the last three
    kinds are centred on their bounding box and scaled to this. A `mesh` collides as its hull."""
    pose: Pose = IDENTITY
    """In the frame of its part."""
    mesh_file: Path | None = None
    collides: bool = True
    corners: tuple[Vector3, ...] = ()
    """Of a `hull`."""
    own_colours: bool = False
    """Whether a `model` is drawn with its file's pictures and colours, and not in its part's."""
    colour: Rgb | None = None
    """In place of its part's colour and pattern, as on a bottle's cap."""

    def __post_init__(self) -> None:
        if not all(extent > 0 for extent in self.size_m):
            raise InputError(
                f"A {self.kind} has the size {self.size_m}. Make each extent positive."
            )
        if self.kind in ("cylinder", "capsule") and not math.isclose(*self.size_m[:2]):
            raise InputError(f"A {self.kind} has the size {self.size_m}. Make x and y equal.")
        if (self.kind in ("mesh", "model")) != (self.mesh_file is not None):
            raise InputError("Give a mesh_file to each 'mesh' and 'model', and to no other shape.")
        if (len(self.corners) < 4) if self.kind == "hull" else self.corners:
            raise InputError("Give four or more corners to each 'hull', and to no other shape.")
        if self.own_colours and self.kind != "model":
            raise InputError(f"A {self.kind} has no colours of its own. Only a 'model' has.")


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

    def motion(self, travel: float) -> FloatArray:
        """Return the 4×4 pose, in a part's own frame, to which this much travel takes it."""
        move, along = np.eye(4), travel * np.divide(self.axis, np.linalg.norm(self.axis))
        if self.kind == "slide":
            move[:3, 3] = along
        else:
            move[:3, :3] = Rotation.from_rotvec(along).as_matrix()
        return move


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
    is_scenery: bool = False
    """No task involves it, so a renderer may count on its staying where it is."""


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
class ArmFlaws:
    """How a real arm falls short of its model. By default it does not."""

    friction_nm: tuple[float, ...] = ()
    """Dry friction in each joint. A compliant arm comes to rest this far short of its target."""
    control_delay_s: float = 0.0
    gripper_delay_s: float = 0.0
    joint_noise_rad: float = 0.0
    force_noise_n: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        delays_s = self.control_delay_s, self.gripper_delay_s
        sizes = *self.friction_nm, self.joint_noise_rad, self.force_noise_n
        if (
            not all(0 <= s <= 1 for s in delays_s)
            or not all(0 <= s < 1e3 for s in sizes)
            or self.seed < 0
        ):
            raise InputError("An arm's flaws must not be negative, nor its delays over 1 s.")


@dataclass(frozen=True)
class Layout:
    """Everything that decides the physics of an episode."""

    start_rad: tuple[float, ...]
    parts: tuple[Part, ...] = ()
    table_friction: float = 0.8
    posters: tuple[Poster, ...] = ()
    distractors: tuple[Part, ...] = ()
    """Loose things that have nothing to do with the task."""
    arm_flaws: ArmFlaws = ArmFlaws()
    floor_plan: "FloorPlan | None" = None
    """The room that a mobile base drives in. Its counter is the table."""
