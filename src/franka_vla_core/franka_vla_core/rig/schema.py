"""The sections of a rig and the range of each value. `config/rig.yaml` explains them."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from franka_vla_core import overshoot
from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import CameraName, CameraPose, Intrinsics, Reach
from franka_vla_core.documents import Document
from franka_vla_core.limits import ARM_LIMITS, JOINT_COUNT, ArmModel, JointLimits
from franka_vla_core.policy_interface import PolicyInterface
from franka_vla_core.rig.ros import DriverNames, RosSettings, arm_joint_names, finger_joint_names


class Arm(Document):
    model: ArmModel
    home_rad: Annotated[tuple[float, ...], Field(min_length=JOINT_COUNT, max_length=JOINT_COUNT)]

    @model_validator(mode="after")
    def _home_is_in_range(self) -> Self:
        ranges = zip(self.home_rad, self.limits.lower_rad, self.limits.upper_rad, strict=True)
        for number, (angle, lower, upper) in enumerate(ranges, start=1):
            if not lower < angle < upper:
                raise ValueError(
                    f"home_rad puts joint {number} at {angle}, outside {lower} to {upper} rad"
                )
        return self

    @property
    def limits(self) -> JointLimits:
        """The arm's own limits, unscaled."""
        return ARM_LIMITS[self.model]

    @property
    def prefix(self) -> str:
        """What the arm's ROS driver starts its joint and link names with."""
        return "fer" if self.model == "panda" else "fr3"

    @property
    def joint_names(self) -> tuple[str, ...]:
        return arm_joint_names(self.prefix)

    @property
    def finger_names(self) -> tuple[str, ...]:
        return finger_joint_names(self.prefix)


class Gripper(Document):
    speed_m_s: Annotated[float, Field(ge=0.01, le=0.1)]
    force_n: Annotated[float, Field(ge=1, le=70)]
    timeout_s: Annotated[float, Field(gt=0, le=60)]


class Motion(Document):
    limit_scale: Annotated[float, Field(ge=0.01, le=1)]
    path_tolerance_rad: Annotated[float, Field(ge=0.002, le=0.05)]
    grasp_tolerance_rad: Annotated[float, Field(ge=0.0005, le=0.05)]
    overlap_s: Annotated[float, Field(ge=0.02, le=0.5)]


Waiver = Literal["force_guard", "calibration", "contract", "wired_gamepad"]


class Guards(Document):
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


class Workspace(Document):
    table_z_m: Annotated[float, Field(ge=-1, le=0.3)]
    min_m: tuple[Reach, Reach, Reach]
    max_m: tuple[Reach, Reach, Reach]
    wrist_camera_radius_m: Annotated[float, Field(ge=0, le=0.15)]

    @model_validator(mode="after")
    def _box_has_volume(self) -> Self:
        if any(low >= high for low, high in zip(self.min_m, self.max_m, strict=True)):
            raise ValueError("each value of min_m must be below that of max_m")
        return self


class Camera(Document):
    serial: str | None
    intrinsics: Intrinsics
    pose: CameraPose


class Rig(Document):
    """A whole rig, with the extrinsics file already applied to its cameras."""

    version: Literal[1]
    arm: Arm
    gripper: Gripper
    motion: Motion
    guards: Guards
    workspace: Workspace
    extrinsics: Path | None
    cameras: dict[CameraName, Camera]
    policy: PolicyInterface
    ros: RosSettings

    @model_validator(mode="after")
    def _cameras_are_mounted_as_named(self) -> Self:
        for name, camera in self.cameras.items():
            parent = "flange" if name == "wrist" else "base"
            if camera.pose.parent != parent:
                raise ValueError(f"cameras.{name}: the parent of its pose must be {parent}")
        return self

    @property
    def limits(self) -> JointLimits:
        """The arm's limits times `motion.limit_scale`, which a run's figures are shares of."""
        return self.arm.limits.scaled(self.motion.limit_scale)

    @property
    def driver_names(self) -> DriverNames:
        """What the arm's ROS driver calls its joints, controller and gripper."""
        return self.ros.driver_names(self.arm.prefix)

    @property
    def command_limits(self) -> JointLimits:
        """The limits that motion is planned and proved within. They leave room for overshoot."""
        return overshoot.command_limits(self.arm.limits, self.motion.limit_scale)

    @property
    def target_range_rad(self) -> tuple[FloatArray, FloatArray]:
        """The lowest and highest target of each joint."""
        return overshoot.target_range_rad(self.arm.limits, self.motion.limit_scale)
