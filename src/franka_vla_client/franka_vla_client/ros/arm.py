"""What the driver says about the arm: its joints, its controller's reference, and its mode."""

import math
from typing import Any

import numpy as np
from control_msgs.msg import JointTrajectoryControllerState
from sensor_msgs.msg import JointState

from franka_vla_client.ros import franka_interfaces
from franka_vla_client.ros.feed import Feed
from franka_vla_client.ros.joint_order import by_name
from franka_vla_client.ros.link import Link
from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import ControlLost, Fault, FaultKind, InputError
from franka_vla_core.rig import Rig

RECOVER = "When the arm is free and the stop button released, call /vla/recover."

_STATUS_PERIOD_S = 0.035
"""A FrankaRobotState is slow to decode, so every other tick has to do."""
_MAX_DISAGREEMENT_RAD = 0.01
_MOVE_MODE, _REFLEX_MODE = 2, 4
_MODES = {
    1: "is not under the controller",
    3: "is being guided by hand",
    _REFLEX_MODE: "stopped in a reflex",
    5: "was stopped with the stop button",
    6: "is recovering from an error",
}
"""By libfranka's RobotMode."""


class Arm:
    def __init__(self, link: Link, rig: Rig) -> None:
        self._rig = rig
        ros, names = rig.ros, rig.driver_names
        self._names = names.joints
        naming = names.joints[0] if ros.joint_states == names.finger_states else None
        self._joints = Feed(link, JointState, ros.joint_states, naming=naming)
        self.controller = Feed(link, JointTrajectoryControllerState, names.controller_state)
        self._status: Feed | None = None
        if ros.robot_state:
            kinds = ("FrankaRobotState", "FrankaState")
            kind = franka_interfaces.interface("robot_state", "msg", *kinds)
            self._status = Feed(link, kind, ros.robot_state)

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
        return by_name(self._names, message.name, message.position)

    @property
    def velocities_rad_s(self) -> FloatArray:
        message = self._joints.message
        return by_name(self._names, message.name, message.velocity)

    @property
    def reference_rad(self) -> FloatArray:
        message = self.controller.message
        return by_name(self._names, message.joint_names, message.reference.positions)

    @property
    def external_force_n(self) -> float:
        if self._status is None:
            return 0.0
        return math.hypot(*franka_interfaces.external_force_n(self._status.message))

    @property
    def is_silent(self) -> bool:
        return self.controller.silence_s > self._rig.guards.max_state_age_s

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
        names, message = self._names, self.controller.message
        if not np.isfinite([self.joints_rad, self.velocities_rad_s]).all():
            raise InputError(
                f"{self._joints.topic} lacks a position or velocity of {names[0]} to {names[-1]}; "
                f"it lists {', '.join(self._joints.message.name)}. "
                "Check arm.model, ros.joint_prefix and ros.joint_states in the rig."
            )
        feedback_rad = by_name(names, message.joint_names, message.feedback.positions)
        if not np.abs(self.joints_rad - feedback_rad).max() <= _MAX_DISAGREEMENT_RAD:
            raise InputError(
                f"{self._joints.topic} disagrees with what the controller measures. "
                "Set ros.joint_states in the rig to the joint state broadcaster's own topic."
            )

    def require_move_mode(self) -> None:
        if self._status and self._status.message.robot_mode != _MOVE_MODE:
            status = self._status.message
            kind: FaultKind = "collision" if status.robot_mode == _REFLEX_MODE else "other"
            raise ControlLost(f"The arm {_condition(status)}. {RECOVER}", kind=kind)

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
