"""What must be true of the trajectory controller, and what is set on the arm before it moves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration
from controller_manager_msgs.srv import ListControllers, SwitchController
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from franka_vla_client.ros.arm import RECOVER
from franka_vla_client.ros.franka_interfaces import interface
from franka_vla_client.ros.link import Link
from franka_vla_core.errors import InputError
from franka_vla_core.overshoot import DAMPING_NM_S_RAD, STIFFNESS_NM_RAD
from franka_vla_core.rig import Rig
from franka_vla_core.trajectory import NANOSECONDS

SIMULATED_PARAMETER = "simulated"
"""Only the simulated robot's controller has it."""

_ROUND_TRIPS = 5
_PAYLOAD_RADIUS_M = 0.04
_SWITCH_TIMEOUT_S = 5


class ControllerSetup:
    """The controller manager and the arm's settings, as the client uses them."""

    def __init__(self, link: Link, rig: Rig) -> None:
        self._link, self._rig = link, rig
        self._names = rig.driver_names
        self.name = self._names.controller_name

    def controllers(self) -> dict[str, Any]:
        service = f"{self._rig.ros.controller_manager}/list_controllers"
        if not self._link.finds(self._link.client(ListControllers, service).service_is_ready):
            raise InputError(self._why_no_manager(service))
        response = self._link.call(ListControllers, service, ListControllers.Request())
        return {controller.name: controller for controller in response.controller}

    def switch(self, activate: Sequence[str] = (), deactivate: Sequence[str] = ()) -> None:
        request = SwitchController.Request(
            activate_controllers=activate,
            deactivate_controllers=deactivate,
            strictness=SwitchController.Request.STRICT,
            # Switch inside the 1 kHz loop. The Panda's driver has no lock against another thread.
            activate_asap=True,
            timeout=Duration(sec=_SWITCH_TIMEOUT_S),
        )
        service = f"{self._rig.ros.controller_manager}/switch_controller"
        if not self._link.call(SwitchController, service, request).ok:
            raise InputError(
                f"The controller manager could not switch {', '.join([*activate, *deactivate])}. "
                "Read its log, and check in Desk that the joints are unlocked and FCI is active."
            )

    @property
    def is_simulated(self) -> bool:
        return bool(self._parameter(SIMULATED_PARAMETER))

    def require_right_robot(self, will_change_it: bool) -> None:
        """Keep the packaged rig, and anything meant for a simulation, away from a real arm."""
        controllers = self.controllers()
        if self.name not in controllers:
            raise InputError(
                f"The controller manager has no {self.name}, only: {', '.join(controllers)}. "
                "Start real.launch.py, or set arm.model and ros.controller in the rig."
            )
        if self._link.node.count_publishers(self._names.controller_state) > 1:
            raise InputError(
                f"Two robots answer as {self._names.controller}. "
                "Stop one, or give each its own ROS_DOMAIN_ID."
            )
        if self.is_simulated:
            return
        if self._link.is_simulated:
            raise InputError("use_sim_time is set, but the robot is real. Unset it.")
        if will_change_it and self._rig.ros.robot_ip is None:
            raise InputError(
                "A real arm moves only with your lab's own rig file. Copy config/rig.yaml, check "
                "its workspace, set ros.robot_ip in it, and pass it as the rig."
            )

    def require_fit(self) -> None:
        """Refuse a controller that would not play the very curve that was checked."""
        if self.controllers()[self.name].state != "active":
            raise InputError(f"{self.name} is not active, as after a reflex. {RECOVER}")
        for name, needed in [
            ("interpolate_from_desired_state", True),
            ("interpolation_method", "splines"),
        ]:
            if self._parameter(name) != needed:
                raise InputError(
                    f"{self.name} needs `{name}: {str(needed).lower()}`, or each new goal would "
                    "jerk the arm. Start it with real.launch.py, or add that to its parameters."
                )
        self._require_effort_control()
        round_trip_s = min(self._round_trip_s() for _ in range(_ROUND_TRIPS))
        if round_trip_s > self._rig.motion.overlap_s / 2:
            raise InputError(
                f"A round trip to {self.name} takes {round_trip_s * 1e3:.0f} ms, over half of "
                "motion.overlap_s. Use a wired network, or raise that value in the rig."
            )

    def set_thresholds_and_payload(self) -> None:
        """The arm takes these only between motions, so the controller pauses. It must be still."""
        if self._rig.ros.service_server is None:
            if self._rig.ros.payload.mass_kg:
                raise InputError(
                    "ros.payload cannot be set, since ros.service_server is null. Add the payload "
                    "to the end effector in Desk, and remove it from the rig."
                )
            return
        load, thresholds = self._load(), self._thresholds()
        self.switch(deactivate=[self.name])
        try:
            self._set("set_load", *load)
            self._set("set_force_torque_collision_behavior", *thresholds)
        finally:
            self.switch(activate=[self.name])

    def _require_effort_control(self) -> None:
        commanded = self._parameter("command_interfaces")
        if commanded != ["effort"]:
            raise InputError(
                f"{self.name} has `command_interfaces: {commanded}`, and needs `[effort]`. A "
                "Franka differentiates any other command, and the loop's jitter alone would take "
                "it far past its acceleration limit. Start it with real.launch.py, or copy the "
                "controller's parameters from the config folder."
            )
        for term, needed in (("p", STIFFNESS_NM_RAD), ("d", DAMPING_NM_S_RAD)):
            names = [f"gains.{joint}.{term}" for joint in self._names.joints]
            for name, gain, least in zip(names, self._parameters(names), needed, strict=False):
                if isinstance(gain, float) and gain < least:
                    raise InputError(
                        f"{self.name} has `{name}: {gain:g}`, and needs Franka's own {least:g} or "
                        "more. A softer arm overshoots further than goals leave room for."
                    )

    def _why_no_manager(self, service: str) -> str:
        cannot_connect = (
            "In Desk, unlock the joints and activate FCI; check ros.robot_ip; run `franka-vla "
            "check --robot-computer` there. Then launch the driver again."
        )
        if self._link.has_node(self._rig.ros.controller_manager):
            return f"The driver runs, but could not connect to the arm. {cannot_connect}"
        return (
            f"Cannot find the service {service}. The launch ends if the driver cannot connect to "
            f"the arm. {cannot_connect} If it runs, check that ROS_DOMAIN_ID is the same on every "
            "computer, and the names in the rig's ros section."
        )

    def _load(self) -> tuple[Any, Any]:
        kind, payload = interface("service_server", "srv", "SetLoad"), self._rig.ros.payload
        ball_inertia = 0.4 * payload.mass_kg * _PAYLOAD_RADIUS_M**2 * np.eye(3)
        return kind, kind.Request(
            mass=payload.mass_kg, center_of_mass=payload.centre_m, load_inertia=ball_inertia.ravel()
        )

    def _thresholds(self) -> tuple[Any, Any]:
        kind = interface("service_server", "srv", "SetForceTorqueCollisionBehavior")
        collision = self._rig.ros.collision
        wrench = [collision.force_n] * 3 + [collision.torque_nm] * 3
        return kind, kind.Request(
            lower_torque_thresholds_nominal=collision.joint_torques_nm,
            upper_torque_thresholds_nominal=collision.joint_torques_nm,
            lower_force_thresholds_nominal=wrench,
            upper_force_thresholds_nominal=wrench,
        )

    def _set(self, name: str, kind: Any, request: Any) -> None:
        response = self._link.call(kind, f"{self._rig.ros.service_server}/{name}", request)
        if not response.success:
            raise InputError(
                f"The arm refused {name} ({response.error}). "
                "Check ros.payload and ros.collision in the rig, and the driver's log."
            )

    def _parameter(self, name: str) -> object:
        return next(iter(self._parameters([name])), None)

    def _parameters(self, names: list[str]) -> list[object]:
        """A node answers with no value at all if it lacks one of those asked for."""
        service = f"{self._names.controller}/get_parameters"
        values = self._link.call(GetParameters, service, GetParameters.Request(names=names)).values
        return [parameter_value_to_python(value) for value in values]

    def _round_trip_s(self) -> float:
        started_ns = self._link.now_ns()
        self._parameter("interpolation_method")
        return (self._link.now_ns() - started_ns) / NANOSECONDS
