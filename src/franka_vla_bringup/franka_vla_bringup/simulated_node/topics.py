"""What the real driver and cameras publish. Messages are reused, since making one is slow."""

from array import array
from collections.abc import Collection, Mapping
from typing import Any

from control_msgs.msg import JointTrajectoryControllerState
from franka_msgs.msg import FrankaRobotState
from sensor_msgs.msg import CameraInfo, Image, JointState

from franka_vla_bringup.launching.cameras import optical_frame
from franka_vla_bringup.launching.driver import STATE_BROADCASTER
from franka_vla_bringup.simulated_node.driver import JOINT_BROADCASTER
from franka_vla_client.ros.goals import stamp_message
from franka_vla_core.arrays import RgbImage
from franka_vla_core.camera import CameraName
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig


class _Topic:
    def __init__(self, node: Any, name: str | None, message: Any) -> None:
        self.message = message
        self._publisher = node.create_publisher(type(message), name, 1) if name else None

    def publish(self, stamp: Any) -> None:
        self.message.header.stamp = stamp
        if self._publisher:
            self._publisher.publish(self.message)


class ArmTopics:
    def __init__(self, node: Any, rig: Rig) -> None:
        names = rig.driver_names
        joints = names.joints
        self._controller_name = names.controller_name
        self._joints = _Topic(node, rig.ros.joint_states, JointState(name=joints))
        self._fingers = _Topic(node, names.finger_states, JointState(name=names.fingers))
        self._status = _Topic(node, rig.ros.robot_state, FrankaRobotState())
        self._controller = _Topic(
            node, names.controller_state, JointTrajectoryControllerState(joint_names=joints)
        )

    def publish(
        self,
        state: Mapping[str, Any],
        epoch_ns: int,
        now_ns: int,
        active: Collection[str],
        link_lost: bool,
    ) -> None:
        measured = stamp_message(epoch_ns + state["measured_ns"])
        self._fingers.message.position = array("d", state["fingers_m"])
        if not link_lost:
            self._fingers.publish(measured)
        joints_rad = array("d", state["joints_rad"])
        if JOINT_BROADCASTER in active:
            self._joints.message.position = joints_rad
            self._joints.message.velocity = array("d", state["velocities_rad_s"])
            self._joints.publish(measured)
        is_controlled = self._controller_name in active
        if STATE_BROADCASTER in active:
            status = self._status.message
            status.robot_mode = status.ROBOT_MODE_MOVE if is_controlled else status.ROBOT_MODE_IDLE
            force = status.o_f_ext_hat_k.wrench.force
            force.x, force.y, force.z = state["force_n"]
            self._status.publish(measured)
        if is_controlled:
            self._controller.message.reference.positions = array("d", state["reference_rad"])
            self._controller.message.feedback.positions = joints_rad
            self._controller.publish(stamp_message(epoch_ns + now_ns))


class CameraTopics:
    def __init__(self, node: Any, rig: Rig, name: CameraName) -> None:
        topics, lens = rig.ros.cameras[name], rig.cameras[name].intrinsics
        if topics.compressed:
            raise InputError(f"The simulated {name} sends raw images. Drop /compressed in the rig.")
        size = {"width": lens.width, "height": lens.height}
        image = Image(encoding="rgb8", step=3 * lens.width, **size)
        info = CameraInfo(distortion_model="plumb_bob", d=[0.0] * 5, k=lens.matrix.ravel(), **size)
        image.header.frame_id = info.header.frame_id = optical_frame(name)
        self._image, self._info = _Topic(node, topics.image, image), _Topic(node, topics.info, info)

    def publish(self, rgb: RgbImage, stamp_ns: int) -> None:
        self._image.message.data = array("B", rgb.tobytes())
        stamp = stamp_message(stamp_ns)
        self._info.publish(stamp)
        self._image.publish(stamp)
