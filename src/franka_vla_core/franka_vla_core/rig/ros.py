"""The `ros` section of a rig: where the lab's robot and cameras are found."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from franka_vla_core.camera import CameraName
from franka_vla_core.documents import Document
from franka_vla_core.limits import JOINT_COUNT

CAMERA_NAMESPACE = "/cameras"
COMPRESSED_SUFFIX = "/compressed"


def arm_joint_names(prefix: str) -> tuple[str, ...]:
    return tuple(f"{prefix}_joint{number}" for number in range(1, JOINT_COUNT + 1))


def finger_joint_names(prefix: str) -> tuple[str, ...]:
    return (f"{prefix}_finger_joint1", f"{prefix}_finger_joint2")


def _absolute(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*/?", name, re.ASCII):
        raise ValueError("a ROS name has letters, digits and underscores between slashes")
    return "/" + name.strip("/")


def _host(address: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", address):
        raise ValueError("give a bare IP address or host name, without https:// or a path")
    return address


def _prefix(prefix: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w{0,49}", prefix, re.ASCII):
        raise ValueError("give what comes before _joint1, such as panda")
    return prefix.rstrip("_")


def _version(version: str) -> str:
    if not re.fullmatch(r"\d{1,3}\.\d{1,3}(\.\d{1,3})?", version, re.ASCII):
        raise ValueError("give it as Desk shows it, such as 5.9.0")
    return version


type RosName = Annotated[str, Field(max_length=200), AfterValidator(_absolute)]
type Threshold = Annotated[float, Field(gt=0, le=100)]
type Offset = Annotated[float, Field(ge=-0.5, le=0.5)]


class CollisionThresholds(Document):
    """Beyond these external loads the arm's own reflex stops it."""

    joint_torques_nm: Annotated[tuple[Threshold, ...], Field(min_length=7, max_length=7)]
    force_n: Threshold
    torque_nm: Threshold


class Payload(Document):
    """What the flange carries besides the hand."""

    mass_kg: Annotated[float, Field(ge=0, le=2.2)]
    centre_m: tuple[Offset, Offset, Offset]


class CameraTopics(Document):
    image: RosName
    info: RosName

    @property
    def compressed(self) -> bool:
        """Whether `image` carries CompressedImage, by image_transport's naming."""
        return self.image.endswith(COMPRESSED_SUFFIX)


@dataclass(frozen=True)
class DriverNames:
    """The names that differ between drivers. Those of nodes and topics are absolute."""

    prefix: str
    """What joint and link names start with."""
    controller: str
    gripper: str
    finger_states: str

    @property
    def joints(self) -> tuple[str, ...]:
        return arm_joint_names(self.prefix)

    @property
    def fingers(self) -> tuple[str, ...]:
        return finger_joint_names(self.prefix)

    @property
    def controller_name(self) -> str:
        """What the controller manager calls the controller."""
        return self.controller.rpartition("/")[2]

    @property
    def follow_joint_trajectory(self) -> str:
        return f"{self.controller}/follow_joint_trajectory"

    @property
    def controller_state(self) -> str:
        return f"{self.controller}/controller_state"


class RosSettings(Document):
    robot_ip: Annotated[str, AfterValidator(_host)] | None
    collision: CollisionThresholds
    payload: Payload
    controller: RosName | None
    gripper: RosName | None
    joint_states: RosName
    finger_states: RosName | None
    robot_state: RosName | None
    controller_manager: RosName
    service_server: RosName | None
    error_recovery: RosName | None
    reliable_images: bool
    cameras: dict[CameraName, CameraTopics]
    joint_prefix: Annotated[str, AfterValidator(_prefix)] | None = None
    system_version: Annotated[str, AfterValidator(_version)] | None = None

    def driver_names(self, prefix: str) -> DriverNames:
        """Fill in the names left null, for the arm whose `Arm.prefix` is given."""
        prefix = self.joint_prefix or prefix
        gripper = self.gripper or ("/franka_gripper" if prefix == "fr3" else f"/{prefix}_gripper")
        return DriverNames(
            prefix=prefix,
            controller=self.controller or f"/{prefix}_arm_controller",
            gripper=gripper,
            finger_states=self.finger_states or f"{gripper}/joint_states",
        )
