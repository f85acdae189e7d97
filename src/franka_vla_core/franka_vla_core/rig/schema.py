"""The sections of a rig and the range of each value. `config/rig.yaml` explains them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from franka_vla_core.cameras.camera import (
    MAX_CAMERAS,
    CameraName,
    CameraPose,
    Intrinsics,
)
from franka_vla_core.embodiment.description import ArmModel, GripperModel
from franka_vla_core.embodiment.embodiment import BASE, Embodiment, embodiment_of
from franka_vla_core.embodiment.limits import JointLimits
from franka_vla_core.embodiment.model_files import (
    SHIPPED_ARMS,
    SHIPPED_BASES,
    SHIPPED_GRIPPERS,
    shipped_arm,
    shipped_base,
    shipped_gripper,
    without_paths,
)
from franka_vla_core.embodiment.vectors import VectorLayout
from franka_vla_core.errors import InputError
from franka_vla_core.policy_interface import PolicyInterface
from franka_vla_core.pose import Pose
from franka_vla_core.rig.joint_bounds import JointBounds
from franka_vla_core.rig.ranges import Ranges
from franka_vla_core.rig.ros import DriverNames, RosSettings, finger_joint_names, franka_prefix
from franka_vla_core.rig.workspace import MARGIN_LIMIT_SCALE, Workspace
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document, SparseDocument

MAX_MOUNT_M = 0.3
REAL_ROBOT = "A real robot"


class _ModelSection(SparseDocument):
    """A section that names a shipped model, or holds a user's whole."""

    @staticmethod
    def _known(name: str, shipped: tuple[str, ...], info: ValidationInfo) -> str:
        if info.data.get("own_model") is not None:
            return name
        if name.strip().lower() not in shipped:
            raise ValueError(f"give one of {', '.join(shipped)}, or the path of a model file")
        return name.strip().lower()


class Arm(_ModelSection):
    """Which arm the cell has, and where its episodes start."""

    own_model: ArmModel | None = None
    """Loading a rig puts a user's model file here, so that the rig stands alone when stored."""
    model: str
    home_rad: tuple[float, ...]

    @field_validator("model")
    @classmethod
    def _is_known(cls, name: str, info: ValidationInfo) -> str:
        return cls._known(name, SHIPPED_ARMS, info)

    @field_validator("home_rad", mode="before")
    @classmethod
    def _or_the_models(cls, home_rad: object, info: ValidationInfo) -> object:
        if home_rad is not None:
            return home_rad
        if "model" not in info.data:  # It has been refused already.
            return ()
        return (info.data.get("own_model") or shipped_arm(info.data["model"])).home_rad

    @model_validator(mode="after")
    def _home_fits(self) -> Self:
        joints = len(self.joint_names)
        if len(self.home_rad) != joints:
            raise ValueError(
                f"home_rad has {len(self.home_rad)} values, and the {self.model} has {joints} "
                "joints; give one for each, or null for the model's own"
            )
        self.description.limits.require_inside("home_rad", self.home_rad)
        return self

    @property
    def description(self) -> ArmModel:
        return self.own_model or shipped_arm(self.model)

    @property
    def limits(self) -> JointLimits:
        """The arm's own limits, unscaled."""
        return self.description.limits.arrays()

    @property
    def joint_names(self) -> tuple[str, ...]:
        return self.description.joint_names

    @property
    def prefix(self) -> str | None:
        """What a Franka's driver starts its joint and link names with. Other arms have none."""
        return franka_prefix(self.description)

    @property
    def finger_names(self) -> tuple[str, ...]:
        """What logs and /vla/state call the two fingers' openings, whatever the gripper."""
        return finger_joint_names(self.prefix)


class Gripper(_ModelSection):
    """Which gripper the arm carries, and how it is worked."""

    own_model: GripperModel | None = None
    model: str = "franka_hand"
    mount: Pose | None = None
    """Where it sits on the flange, if an adapter shifts or turns it."""
    speed_m_s: PositiveFloat
    force_n: PositiveFloat
    timeout_s: Annotated[float, Field(gt=0, le=60)]
    command: Literal["open_close", "width"] = "open_close"
    max_jump_rad: Annotated[float, Field(gt=0, le=2)] = 0.8
    """For a hand's finger joints, in place of `guards.max_jump_rad`."""
    max_squeeze_rad: Annotated[float, Field(gt=0, le=2)] = 0.7
    """How far what a hand holds may keep a finger joint from its command."""

    @field_validator("model")
    @classmethod
    def _is_known(cls, name: str, info: ValidationInfo) -> str:
        return cls._known(name, SHIPPED_GRIPPERS, info)

    @model_validator(mode="after")
    def _fits_the_model(self) -> Self:
        for key in ("speed_m_s", "force_n"):
            value, (least, most) = getattr(self, key), getattr(self.description, key)
            if not least <= value <= most:
                raise ValueError(
                    f"{key} is {value:g}; the {self.model} takes {least:g} to {most:g}"
                )
        if self.mount and max(map(abs, self.mount.translation)) > MAX_MOUNT_M:
            raise ValueError(
                f"mount.translation must lie within {MAX_MOUNT_M} m; give it in metres"
            )
        if self.mount and self.mount.translation[2] < 0:
            raise ValueError(
                "mount.translation puts the gripper inside the arm; z points out of the flange"
            )
        return self

    @property
    def description(self) -> GripperModel:
        return self.own_model or shipped_gripper(self.model)


class Base(SparseDocument):
    """The mobile base that carries the arm, and its guards. Those of its yaw are the arm's."""

    model: str
    max_jump_m: Annotated[float, Field(gt=0, le=1)] = 0.25
    max_tracking_error_m: Annotated[float, Field(gt=0, le=0.2)] = 0.02

    @field_validator("model")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name.strip().lower() not in SHIPPED_BASES:
            raise ValueError(f"give {', '.join(SHIPPED_BASES)}")
        return name.strip().lower()


class Motion(SparseDocument):
    """How fast and how exactly a policy's path is followed."""

    limit_scale: Annotated[float, Field(ge=0.01, le=1)]
    path_tolerance_rad: Annotated[float, Field(ge=0.002, le=0.05)]
    grasp_tolerance_rad: Annotated[float, Field(ge=0.0005, le=0.05)]
    overlap_s: Annotated[float, Field(ge=0.02, le=0.5)]
    exec_horizon: Annotated[int, Field(ge=1, le=1000)] | None = None
    """How many steps of each chunk to play, if neither the user nor the server says."""


Waiver = Literal[
    "force_guard", "stop_guard", "calibration", "contract", "wired_gamepad", "gripper_limits"
]


class Guards(Document):
    """The bounds beyond which a run is refused or ended."""

    max_jump_rad: Annotated[float, Field(gt=0, le=1)]
    max_overshoot_rad: Annotated[float, Field(ge=0, le=0.1)]
    max_tracking_error_rad: Annotated[float, Field(gt=0, le=0.5)]
    max_external_force_n: Annotated[float, Field(gt=0, le=150)]
    max_state_age_s: Annotated[float, Field(gt=0, le=1)]
    max_image_age_s: Annotated[float, Field(gt=0, le=2)]
    reply_timeout_s: Annotated[float, Field(gt=0, le=60)]
    first_reply_timeout_s: Annotated[float, Field(gt=0, le=3600)]
    waive: tuple[Waiver, ...] = ()
    """What a real arm may start without."""


class Camera(Document):
    """One camera of the cell: its lens and its place."""

    serial: str | None = None
    intrinsics: Intrinsics
    pose: CameraPose


class Rig(SparseDocument):
    """A whole rig, with the extrinsics file already applied to its cameras."""

    version: Literal[1]
    arm: Arm
    gripper: Gripper
    base: Base | None = None
    motion: Motion
    guards: Guards
    workspace: Workspace
    extrinsics: Path | None
    cameras: dict[CameraName, Camera]
    policy: PolicyInterface
    ros: RosSettings
    randomization: Ranges = Ranges()

    @field_validator("motion", mode="before")
    @classmethod
    def _tolerances_for_the_arm(cls, motion: object, info: ValidationInfo) -> object:
        """A stiff arm that strays by millimetres presses what it holds hard onto the table."""
        if not isinstance(motion, Mapping):
            return motion
        is_compliant = "arm" in info.data and info.data["arm"].description.compliant
        usual = (0.01, 0.002) if is_compliant else (0.002, 0.0005)
        keys = ("path_tolerance_rad", "grasp_tolerance_rad")
        unset = {
            key: each for key, each in zip(keys, usual, strict=True) if motion.get(key) is None
        }
        return {**motion, **unset}

    @field_validator("cameras")
    @classmethod
    def _ride_on_a_mobile_base(
        cls, cameras: dict[CameraName, Camera], info: ValidationInfo
    ) -> dict[CameraName, Camera]:
        def riding(camera: Camera) -> Camera:
            pose = camera.pose.model_copy(update={"parent": "link0"})
            return camera.model_copy(update={"pose": pose})

        is_mobile = info.data.get("base") is not None
        return {
            name: riding(each) if is_mobile and each.pose.parent == BASE else each
            for name, each in cameras.items()
        }

    @model_validator(mode="after")
    def _interface_fits_the_robot(self) -> Self:
        extra, mode = self.beyond_an_arm, self.policy.action_mode
        if extra and (self.policy.hand_pose or mode == "droid_velocity"):
            raise ValueError(
                f"policy.action_mode {mode} cannot move {extra}; "
                "use absolute, delta, step_delta or velocity"
            )
        if self.embodiment.finger_joints and self.policy.gripper_state_key:
            raise ValueError(
                f"the {self.gripper.model} has no one opening; set policy.gripper_state_key to null"
            )
        if (base := self.embodiment.base) and self.workspace.table_z_m < -base.height_m / 2:
            raise ValueError(
                "with a mobile base, workspace.table_z_m is the height of the counters from the "
                f"arm's base; keep it above {-base.height_m / 2:g}"
            )
        if self.base and self.workspace.table_edges:
            raise ValueError("a mobile base finds its counter; set workspace.table_edges to null")
        return self

    @model_validator(mode="after")
    def _cameras_agree(self) -> Self:
        if len(self.cameras) > MAX_CAMERAS:
            raise ValueError(f"cameras has {len(self.cameras)} cameras; keep it to {MAX_CAMERAS}")
        if len({name.lower() for name in self.cameras}) < len(self.cameras):
            raise ValueError("two cameras' names differ only in letter case; rename one")
        for section, names in {
            "policy.camera_keys": set(self.policy.cameras),
            "ros.cameras": set(self.ros.cameras),
        }.items():
            for name in sorted(names - self.cameras.keys()):
                raise ValueError(
                    f"{section} names '{name}', and the cameras are {', '.join(self.cameras)}; "
                    "correct the name, or describe that camera under cameras"
                )
        frames = self.embodiment.frames[0 if self.base else 1 :]
        for name, pose in self.carried_cameras.items():
            if pose.parent not in frames:
                raise ValueError(
                    f"cameras.{name}: the {self.arm.model} has no {pose.parent}; "
                    f"use base, {', '.join(self.embodiment.frames[1:])}"
                )
        return self

    @model_validator(mode="after")
    def _gripper_can_take_its_command(self) -> Self:
        if self.gripper.command == "width" and self.ros.gripper_command is None:
            raise ValueError(
                f"gripper.command is width, and the {self.gripper.model} holds an object only by "
                "closing fully; set it to open_close"
            )
        return self

    def without_paths(self) -> Self:
        """Return the rig to store, with names in place of paths. It holds what the files say."""
        changes: dict[str, object] = {"extrinsics": self.extrinsics and Path(self.extrinsics.name)}
        for key, section in (("arm", self.arm), ("gripper", self.gripper)):
            if model := section.own_model:
                changes[key] = section.model_copy(update={"own_model": without_paths(model)})
        return self.model_copy(update=changes)

    @property
    def embodiment(self) -> Embodiment:
        """The arm, the gripper and any base as one robot."""
        base, gripper = self.base and shipped_base(self.base.model), self.gripper
        return embodiment_of(self.arm.description, gripper.description, gripper.mount, base)

    @property
    def beyond_an_arm(self) -> str | None:
        """The robot's mobile base or else its hand, as a message calls it."""
        if self.base:
            return f"the mobile base {self.base.model}"
        return f"the hand {self.gripper.model}" if self.embodiment.finger_joints else None

    def require_arm_and_gripper(self, user: str) -> None:
        """Refuse, by name, a mobile base or a hand that this user of the rig cannot work with."""
        if extra := self.beyond_an_arm:
            raise InputError(
                f"{user} takes only a fixed arm with a gripper, and this rig has {extra}. "
                "docs/mobile.md lists what works with it, all of which is in simulation."
            )

    @property
    def home_rad(self) -> tuple[float, ...]:
        """All joints at home: any base where it started, and any hand open."""
        return self.embodiment.with_arm_at(self.arm.home_rad)

    @property
    def jump_bounds(self) -> JointBounds:
        """How far each joint's target may lie from the one before."""
        base = ("base.max_jump_m", self.base.max_jump_m) if self.base else None
        fingers = "gripper.max_jump_rad", self.gripper.max_jump_rad
        arm = "guards.max_jump_rad", self.guards.max_jump_rad
        return JointBounds.of_groups(self.embodiment.chain, arm, base, fingers)

    @property
    def tracking_bounds(self) -> JointBounds:
        """How far each joint may be from its command."""
        base = ("base.max_tracking_error_m", self.base.max_tracking_error_m) if self.base else None
        fingers = "gripper.max_squeeze_rad", self.gripper.max_squeeze_rad
        arm = "guards.max_tracking_error_rad", self.guards.max_tracking_error_rad
        return JointBounds.of_groups(self.embodiment.chain, arm, base, fingers)

    @property
    def vectors(self) -> VectorLayout:
        """The columns of the policy's states and actions."""
        return VectorLayout(self.embodiment.chain, self.policy)

    @property
    def carried_cameras(self) -> dict[CameraName, CameraPose]:
        """The poses of the cameras that move with the arm."""
        return {name: each.pose for name, each in self.cameras.items() if each.pose.parent != BASE}

    @property
    def fixed_cameras(self) -> list[CameraName]:
        return [name for name, camera in self.cameras.items() if camera.pose.parent == BASE]

    @property
    def limits(self) -> JointLimits:
        """The arm's limits times `motion.limit_scale`, which a run's figures are shares of."""
        return self.embodiment.limits.scaled(self.motion.limit_scale)

    @property
    def driver_names(self) -> DriverNames:
        """What the arm's ROS driver calls its joints, controller and gripper."""
        return self.ros.driver_names(self.arm.description, self.gripper.description)

    @property
    def force_topic(self) -> str | None:
        """Where the real arm's external force is read, if anywhere."""
        return self.ros.robot_state if self.arm.description.driver == "franka" else self.ros.wrench

    @property
    def command_limits(self) -> JointLimits:
        """The limits that motion is planned and proved within. They leave room for overshoot."""
        return self.embodiment.command_limits(self.motion.limit_scale)

    @property
    def obstacle_gap_m(self) -> float:
        """`workspace.obstacle_margin_m`, and what the arm swings farther at a higher scale."""
        swing_m = self.embodiment.swing_m
        farther_m = swing_m(self.motion.limit_scale) - swing_m(MARGIN_LIMIT_SCALE)
        return self.workspace.obstacle_margin_m + max(farther_m, 0.0)

    @property
    def target_range_rad(self) -> tuple[FloatArray, FloatArray]:
        """The lowest and highest target of each joint."""
        return self.embodiment.target_range_rad(self.motion.limit_scale)
