"""The model files of a robot's parts: what a person sets, and what `bake` works out from it.

`docs/robots.md` explains every key. Lengths are in metres and angles in radians.
"""

import hashlib
import re
from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from franka_vla_core.embodiment.limits import Limits
from franka_vla_core.pose import Pose, Vector3
from franka_vla_core.support.documents import Document

MIN_ARM_JOINTS, MAX_ARM_JOINTS = 6, 12
MAX_FINGER_JOINTS = 30
BASE_JOINTS = ("base_x", "base_y", "base_yaw")
HAND = "hand"
FINGERS = ("left_finger", "right_finger")

type ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
type Sphere = tuple[float, float, float, NonNegativeFloat]
"""Its centre's x, y and z, and its radius."""
type Spheres = tuple[Sphere, ...]
type Angles = tuple[float, ...]
Driver = Literal["franka", "ur", "xarm", "ros2_control"]


class Geometry(Document):
    """A primitive or a mesh file, placed in the frame of its link."""

    kind: Literal["box", "cylinder", "sphere", "capsule", "mesh"]
    pose: Pose = Pose()
    size: Vector3 = (1.0, 1.0, 1.0)
    """A primitive's full extents, with any axis along z; or a mesh's scale."""
    file: str | None = None
    """Relative to the folder of the asset."""
    colour: Vector3 | None = None
    """It applies where the file has no colours of its own."""
    is_pad: bool = False
    """A finger's rubber face."""


class Inertia(Document):
    """A link's mass and how it is spread."""

    mass_kg: PositiveFloat
    centre_m: Vector3
    tensor_kg_m2: tuple[float, float, float, float, float, float]
    """About the centre: xx, yy, zz, xy, xz, yz."""


class LinkJoint(Document):
    """What moves a link against its parent: a turn about, or a slide along, an axis through it."""

    name: str
    """As in the asset."""
    kind: Literal["hinge", "slide"] = "hinge"
    axis: Vector3 = (0.0, 0.0, 1.0)
    follows: tuple[float, ...] = ()
    """In a gripper, its position is this polynomial of the finger's opening, lowest power first."""


class Link(Document):
    """One rigid body of a robot, with all that is bolted to it."""

    name: str
    parent: str | None = None
    pose: Pose = Pose()
    """In its parent's frame, with the joint at zero."""
    joint: LinkJoint | None = None
    inertia: Inertia
    collision: tuple[Geometry, ...]
    """Each collides as its convex hull."""
    visual: tuple[Geometry, ...]
    spheres: Spheres = ()
    """They enclose both kinds of geometry. The guards judge by them."""
    fine_spheres: Spheres = ()
    """A gripper's closer fit, with which planners work among objects."""
    corners_m: tuple[Vector3, ...] = ()
    """Of a hand's fingertip. The guards hold these above the table, in place of its spheres."""

    @property
    def part(self) -> str:
        return part_of(self.name)

    def with_geometry(self, change: Callable[[Geometry], Geometry]) -> Self:
        """Return the link with `change` applied to all that it collides as and shows."""
        kinds = {"collision": self.collision, "visual": self.visual}
        return self.model_copy(update={key: tuple(map(change, v)) for key, v in kinds.items()})


class Overshoot(Document):
    """How far each joint of the arm runs past its command, at the full acceleration limits."""

    position_rad: tuple[NonNegativeFloat, ...]
    speed_rad_s: tuple[NonNegativeFloat, ...]


class Motors(Document):
    """How each joint follows its command: as a spring and a damper, up to a torque."""

    stiffness_nm_rad: tuple[PositiveFloat, ...]
    damping_nm_s_rad: tuple[PositiveFloat, ...]
    torque_nm: tuple[PositiveFloat, ...]


class JointGroup(Document):
    """Joints that follow the same trajectory as the arm's. Lists have one value for each.

    Where a joint slides, `rad` in a key stands for metres and `nm` for newtons.
    """

    joint_names: Annotated[tuple[str, ...], Field(min_length=1, max_length=MAX_FINGER_JOINTS)]
    limits: Limits
    motors: Motors
    overshoot: Overshoot

    @model_validator(mode="after")
    def _lists_fit_the_joints(self) -> Self:
        _require_one_for_each_joint(self, {})
        return self


class FingerJoints(JointGroup):
    """The joints of a hand, each of which is commanded: finger by finger, from the root out."""

    pinch_rad: Annotated[tuple[Angles, ...], Field(min_length=2, max_length=20)]
    """Postures from closed to open, between which the thumb and its opposite fingers pinch."""

    @model_validator(mode="after")
    def _postures_are_possible(self) -> Self:
        for posture_rad in self.pinch_rad:
            _require_one_for_each_joint(self, {"pinch_rad": posture_rad})
        return self


class MobileBase(JointGroup):
    """A base that carries the arm over a level floor. Its joints are x, y and yaw."""

    version: Literal[1] = 1
    name: ModelName
    joint_names: tuple[str, ...] = BASE_JOINTS
    height_m: PositiveFloat
    """From the floor to the arm's base frame, whose z axis it turns about."""
    body: Link
    """In that frame. It becomes a part of link0."""

    def __hash__(self) -> int:
        return hash(self.name)


class ModelSettings(Document):
    """What a person sets in any model file."""

    version: Literal[1] = 1
    name: ModelName
    asset: str
    """The URDF or MJCF file: a path from the model file, or pip://PACKAGE/PATH."""
    spheres: dict[str, Spheres] = Field(default_factory=dict)
    """By link: spheres to use in place of fitted ones. They are grown until they enclose it."""


class ArmSettings(ModelSettings):
    """What a person sets in an arm's model file. Lists have one value for each joint."""

    kind: Literal["arm"]
    flange: str | None = None
    """The asset's link or site at the tool flange, with z pointing out of it."""
    driver: Driver = "ros2_control"
    compliant: bool = False
    """Whether the real arm yields to a push. One that does not must keep closer to its path."""
    joint_names: Annotated[
        tuple[str, ...], Field(min_length=MIN_ARM_JOINTS, max_length=MAX_ARM_JOINTS)
    ]
    """As the arm's ROS driver has them, from the base outwards."""
    limits: Limits
    motors: Motors
    overshoot: Overshoot | None = None
    """Measured figures, in place of the bound that `bake` works out."""
    home_rad: Angles
    reach_rad: Angles
    """With the flange pointing down at the table, ahead of the base. Experts start from it."""

    @model_validator(mode="after")
    def _lists_fit_the_joints(self) -> Self:
        _require_one_for_each_joint(self, {"home_rad": self.home_rad, "reach_rad": self.reach_rad})
        return self


def _require_one_for_each_joint(
    joints: ArmSettings | JointGroup, postures: dict[str, Angles]
) -> None:
    lists = {"limits.lower_rad": joints.limits.lower_rad}
    for section in ("motors", "overshoot"):
        lists |= {f"{section}.{key}": values for key, values in getattr(joints, section) or ()}
    for key, values in (lists | postures).items():
        if len(values) != len(joints.joint_names):
            raise ValueError(
                f"{key} has {len(values)} values; give one for each of the "
                f"{len(joints.joint_names)} joint_names"
            )
    for key, posture_rad in postures.items():
        joints.limits.require_inside(key, posture_rad)


class GripperSettings(ModelSettings):
    """What a person sets in the model file of a gripper with two opposed fingers, or of a hand."""

    kind: Literal["gripper"]
    flange: str | None = None
    """The asset's link that stands for the arm's flange. By default, the asset's origin."""
    speed_m_s: tuple[PositiveFloat, PositiveFloat]
    """The least and the most that a rig may ask for, of the full opening."""
    force_n: tuple[PositiveFloat, PositiveFloat]
    tcp_m: PositiveFloat | None = None
    """From the flange to the tool centre point. By default, just short of the closed tips."""
    fine_spheres: dict[str, Spheres] = Field(default_factory=dict)
    """By link: spheres for planning, in place of fitted ones. They are used as they are."""
    finger_joints: FingerJoints | None = None
    """A hand has them. Its pinch then takes the place of a gripper's stroke in experts' grasps."""
    palm: Pose = Pose()
    """For a hand: the asset's origin in the flange's frame, such that it pinches on the z axis."""


class BakedArm(Document):
    """What `bake` works out from an arm's asset and settings."""

    settings_sha256: str
    base: str
    """What the asset calls link0."""
    links: tuple[Link, ...]
    """link0, which is the base, and then one for each joint."""
    flange: Pose
    """In the last link's frame."""
    collision_pairs: tuple[tuple[str, str], ...]
    """The links that can meet."""
    redundant_joints: tuple[int, ...]
    """The indices of the joints that settle what the hand's pose leaves free."""
    overshoot: Overshoot


class BakedGripper(Document):
    """What `bake` works out from a gripper's asset and settings."""

    settings_sha256: str
    links: tuple[Link, ...]
    """First the hand, in the flange's frame. Its z points out through the fingers, and they close
    along its y. Each link follows its parent."""
    finger_travel_m: PositiveFloat
    """Half of the full opening."""
    tcp_m: PositiveFloat
    finger_spheres: Spheres
    """In the hand's frame. They enclose the fingers at every opening."""
    fingertips_m: tuple[Vector3, ...]
    """Corners around the same. Fingers work too close to the table to be judged by spheres."""


class ArmModel(ArmSettings):
    """An arm without its gripper: a whole model file."""

    baked: BakedArm

    def __hash__(self) -> int:
        return hash(self.baked.settings_sha256)


class GripperModel(GripperSettings):
    """A gripper that fits on any arm: a whole model file."""

    baked: BakedGripper

    def __hash__(self) -> int:
        return hash(self.baked.settings_sha256)


def part_of(body: str) -> str:
    """Return a body's name in contacts and segments. All links of a finger's linkage share one."""
    return re.sub(r"_\d+$", "", body)


def checksum(model: ModelSettings, *left_out: str) -> str:
    """Return text that changes with any value of a model, except under these keys."""
    text = model.model_dump_json(exclude=set(left_out), exclude_defaults=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def settings_checksum(settings: ModelSettings) -> str:
    """Return what a bake keeps of its settings, by which a later edit is noticed."""
    return checksum(
        settings, "baked", "name", "driver", "compliant", "joint_names", "speed_m_s", "force_n"
    )
