"""The topics and records of run.mcap, and its ROS 2 messages as CDR, without needing ROS."""

import re
from functools import cache
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from franka_vla_client.log.summary import RunSetup
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.embodiment.embodiment import STOCK_ARMS, chain_to_store, stock_chain
from franka_vla_core.embodiment.kinematics import Chain
from franka_vla_core.motion.trajectory import NANOSECONDS, Trajectory
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document

STATE = "/vla/state"
COMMAND = "/vla/command"
REFERENCE = "/vla/reference"
FORCE = "/vla/external_force"
GOAL = "/vla/goal"
REJECTED_GOAL = "/vla/rejected_goal"
CHUNK = "/vla/chunk"
EVENT = "/vla/event"
PARTS = "/vla/part_poses"
"""In simulation: a row for each part of the event `scene`, which holds its 4×4 pose."""
IMAGE = "/vla/{purpose}/{camera}/compressed"
"""The purpose is `request` for what a policy was sent, and `video` for other pictures."""

MESSAGE_TYPES = {
    **dict.fromkeys((STATE, COMMAND, REFERENCE), "sensor_msgs/msg/JointState"),
    **dict.fromkeys((GOAL, REJECTED_GOAL), "trajectory_msgs/msg/JointTrajectory"),
    FORCE: "std_msgs/msg/Float64",
    **dict.fromkeys((CHUNK, PARTS), "std_msgs/msg/Float64MultiArray"),
    EVENT: "std_msgs/msg/String",
    IMAGE: "sensor_msgs/msg/CompressedImage",
}

HEADER_RECORD = "franka_vla/header"
RIG_RECORD = "franka_vla/rig"
RESULT_RECORD = "franka_vla/result"
"""Names of MCAP metadata records, each with one entry `json`."""

NO_VALUES: FloatArray = np.empty(0)
_IMAGE_TOPIC = re.compile(IMAGE.format(purpose="(request|video)", camera=r"(\w+)"))


class LogHeader(Document):
    """All that a report needs of the rig, so that old logs outlive changes to the rig's format."""

    version: Literal[1, 2] = 1
    epoch_ns: int
    setup: RunSetup
    arm_model: str
    robot: Chain | None = None
    """In version 2, for any robot but a Panda or an FR3 with the Franka Hand."""
    limit_scale: float
    gripper_threshold_m: float
    camera_aspects: dict[CameraName, float]
    """Width over height of the picture inside a request's padded image."""

    @model_validator(mode="after")
    def _robot_is_known(self) -> Self:
        if self.robot is None and self.arm_model not in STOCK_ARMS:
            raise ValueError(f"robot must be given, unless arm_model is {' or '.join(STOCK_ARMS)}")
        return self

    @property
    def chain(self) -> Chain:
        return self.robot or stock_chain(self.arm_model)

    @classmethod
    def of_run(cls, rig: Rig, epoch_ns: int, setup: RunSetup) -> Self:
        robot = chain_to_store(rig.embodiment.chain)
        return cls(
            version=2 if robot else 1,
            robot=robot,
            epoch_ns=epoch_ns,
            setup=setup,
            arm_model=rig.arm.model,
            limit_scale=rig.motion.limit_scale,
            gripper_threshold_m=rig.vectors.threshold_m,
            camera_aspects={
                name: camera.intrinsics.width / camera.intrinsics.height
                for name, camera in rig.cameras.items()
            },
        )


@cache
def _types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def message_type_of(topic: str) -> str:
    return MESSAGE_TYPES[IMAGE if camera_of(topic) else topic]


def camera_of(topic: str) -> CameraName | None:
    """Return the camera whose pictures a topic carries, if any."""
    match = _IMAGE_TOPIC.fullmatch(topic)
    return match[2] if match else None


def definition(message_type: str) -> bytes:
    """Return a type's ros2msg schema, and compile its serializer so that first use is quick."""
    _types().get_msgdef(message_type)
    return _types().generate_msgdef(message_type, ros_version=2)[0].encode()


def encode(topic: str, *fields: object) -> bytes:
    """Serialize a topic's message from its fields, in the order of its definition."""
    message_type = message_type_of(topic)
    return bytes(_types().serialize_cdr(_new(message_type, *fields), message_type))


def decode(topic: str, data: bytes) -> Any:
    return _types().deserialize_cdr(data, message_type_of(topic))


def decode_positions(topic: str, data: bytes, count: int) -> FloatArray:
    """Read a JointState that we wrote from its end, since decoding the names dominates a report.

    After the positions come two 4-byte lengths; only the state has 8-aligned velocities between.
    """
    after = 8 + (4 + 8 * count if topic == STATE else 0)
    return np.frombuffer(data, "<f8", count, len(data) - after - 8 * count)


def header(stamp_ns: int, frame_id: str = "") -> object:
    stamp = _new("builtin_interfaces/msg/Time", *divmod(stamp_ns, NANOSECONDS))
    return _new("std_msgs/msg/Header", stamp, frame_id)


def encode_rows(topic: str, rows: FloatArray) -> bytes:
    count, columns = rows.shape
    dimensions = [
        _new(
            "std_msgs/msg/MultiArrayDimension",
            "step" if topic == CHUNK else "part",
            count,
            rows.size,
        ),
        _new("std_msgs/msg/MultiArrayDimension", "column", columns, columns),
    ]
    return encode(topic, _new("std_msgs/msg/MultiArrayLayout", dimensions, 0), rows.ravel())


def decode_rows(topic: str, data: bytes) -> FloatArray:
    message = decode(topic, data)
    return np.reshape(message.data, [each.size for each in message.layout.dim])


def encode_goal(goal: Trajectory, epoch_ns: int, joint_names: list[str]) -> bytes:
    knots = np.stack([goal.positions_rad, goal.velocities_rad_s, goal.accelerations_rad_s2], axis=1)
    points = [
        _new(
            "trajectory_msgs/msg/JointTrajectoryPoint",
            *knot,
            NO_VALUES,
            _new("builtin_interfaces/msg/Duration", *divmod(offset_ns, NANOSECONDS)),
        )
        for knot, offset_ns in zip(
            np.ascontiguousarray(knots, np.float64), goal.offsets_ns.tolist(), strict=True
        )
    ]
    return encode(GOAL, header(epoch_ns + int(goal.stamp_ns)), joint_names, points)


def decode_goal(data: bytes, epoch_ns: int) -> Trajectory:
    message = decode(GOAL, data)
    return Trajectory(
        stamp_ns=_nanoseconds(message.header.stamp) - epoch_ns,
        offsets_ns=np.array([_nanoseconds(point.time_from_start) for point in message.points]),
        positions_rad=np.array([point.positions for point in message.points]),
        velocities_rad_s=np.array([point.velocities for point in message.points]),
        accelerations_rad_s2=np.array([point.accelerations for point in message.points]),
    )


def _new(message_type: str, *fields: Any) -> object:
    return _types().types[message_type](*fields)


def _nanoseconds(time: Any) -> int:
    return int(time.sec * NANOSECONDS + time.nanosec)
