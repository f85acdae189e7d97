"""What the driver says about the arm: its joints, its controller's reference, and its mode."""

import math
from typing import Any

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from franka_msgs.msg import FrankaRobotState
from sensor_msgs.msg import JointState

from franka_vla_client.ros.feed import Feed
from franka_vla_client.ros.joint_order import by_name
from franka_vla_client.ros.link import Link
from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import ControlLost, Fault, InputError
from franka_vla_core.rig import Rig

RECOVER = "When the arm is free and the stop button released, call /vla/recover."

_STATUS_PERIOD_S = 0.035
"""A FrankaRobotState is slow to decode, so every other tick has to do."""
_MAX_DISAGREEMENT_RAD = 0.01
_MODES = {
    FrankaRobotState.ROBOT_MODE_IDLE: "is not under the controller",
    FrankaRobotState.ROBOT_MODE_GUIDING: "is being guided by hand",
    FrankaRobotState.ROBOT_MODE_REFLEX: "stopped in a reflex",
    FrankaRobotState.ROBOT_MODE_USER_STOPPED: "was stopped with the stop button",
    FrankaRobotState.ROBOT_MODE_AUTOMATIC_ERROR_RECOVERY: "is recovering from an error",
}


class Arm:
    def __init__(self, link: Link, rig: Rig) -> None:
        self._rig = rig
        ros, names = rig.ros, rig.ros.driver_names(rig.arm.prefix)
        naming = rig.arm.joint_names[0] if ros.joint_states == names.finger_states else None
        self._joints = Feed(link, JointState, ros.joint_states, naming=naming)
        self.controller = Feed(link, JointTrajectoryControllerState, names.controller_state)
        self._status = Feed(link, FrankaRobotState, ros.robot_state) if ros.robot_state else None

    @property
    def measured_ns(self) -> int:
        """The joints' stamp, but no later than the driver's own last word.

        joint_state_publisher puts new stamps on old values for as long as it runs.
        """
        first_hand = [feed.stamp_ns or 0 for feed in (self.controller, self._status) if feed]
        return min(self._joints.stamp_ns or 0, max(first_hand))

    @property
    def joints_rad(self) -> FloatArray:
        message = self._joints.message
        return by_name(self._rig.arm.joint_names, message.name, message.position)

    @property
    def velocities_rad_s(self) -> FloatArray:
        message = self._joints.message
        return by_name(self._rig.arm.joint_names, message.name, message.velocity)

    @property
    def reference_rad(self) -> FloatArray:
        message = self.controller.message
        return by_name(self._rig.arm.joint_names, message.joint_names, message.reference.positions)

    @property
    def external_force_n(self) -> float:
        if self._status is None:
            return 0.0
        force = self._status.message.o_f_ext_hat_k.wrench.force
        return math.hypot(force.x, force.y, force.z)

    def poll(self) -> None:
        self._joints.poll()
        if self._status and self._status.silence_s >= _STATUS_PERIOD_S:
            self._status.poll()

    def require_live(self) -> None:
        for feed in (self.controller, self._joints, self._status):
            if feed:
                feed.require_live()

    def require_true_joints(self) -> None:
        """Compare the joint topic with the controller's own reading, while the arm is still."""
        names, message = self._rig.arm.joint_names, self.controller.message
        if not np.isfinite([self.joints_rad, self.velocities_rad_s]).all():
            raise InputError(
                f"{self._joints.topic} lacks a position or velocity of {names[0]} to {names[-1]}; "
                f"it lists {', '.join(self._joints.message.name)}. "
                "Check arm.model and ros.joint_states in the rig."
            )
        feedback_rad = by_name(names, message.joint_names, message.feedback.positions)
        if not np.abs(self.joints_rad - feedback_rad).max() <= _MAX_DISAGREEMENT_RAD:
            raise InputError(
                f"{self._joints.topic} disagrees with what the controller measures. "
                "Set ros.joint_states in the rig to the joint state broadcaster's own topic."
            )

    def require_control(self) -> None:
        if self._status and self._status.message.robot_mode != FrankaRobotState.ROBOT_MODE_MOVE:
            raise ControlLost(f"The arm {_condition(self._status.message)}. {RECOVER}")
        if self.controller.silence_s > self._rig.guards.max_state_age_s:
            raise ControlLost(
                f"The controller fell silent on {self.controller.topic}. The driver does that "
                f"after a reflex or the stop button, so read its log. {RECOVER}"
            )

    def require_force_reading(self) -> None:
        limit_s = self._rig.guards.max_state_age_s + _STATUS_PERIOD_S
        if self._status and self._status.silence_s > limit_s:
            raise Fault(
                f"{self._status.topic} fell silent, so contact forces are unknown. "
                "Check franka_robot_state_broadcaster."
            )


def _condition(status: Any) -> str:
    errors = status.current_errors
    raised = [name for name in errors.get_fields_and_field_types() if getattr(errors, name)]
    condition = _MODES.get(status.robot_mode, "is locked or in an unknown mode")
    return f"{condition} ({', '.join(raised)})" if raised else condition
