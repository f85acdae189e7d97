"""The services of ros2_control and franka_hardware, with the rules of the real ones."""

from collections.abc import Callable
from typing import Any

from controller_manager_msgs import msg, srv
from franka_msgs.action import ErrorRecovery
from franka_msgs.srv import SetForceTorqueCollisionBehavior, SetLoad
from lifecycle_msgs.msg import State
from rclpy.action import ActionServer
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from franka_vla_bringup.launching.driver import STATE_BROADCASTER
from franka_vla_bringup.simulated_node.settings import InjectedFaults
from franka_vla_bringup.simulated_node.simulator_process import SimulatorProcess
from franka_vla_core.errors import Fault
from franka_vla_core.rig import Rig

JOINT_BROADCASTER = "joint_state_broadcaster"


class Driver:
    """ros2_control_node with franka_hardware.

    A reflex, the stop button or a lost link drops the hardware and every controller. An FR3's can
    be activated again after the first two. Otherwise only `~/relaunch` helps, which stands for
    ending the driver and starting it again.
    """

    def __init__(
        self, node: Any, rig: Rig, simulator: SimulatorProcess, faults: Callable[[], InjectedFaults]
    ) -> None:
        self._node, self._simulator, self._faults = node, simulator, faults
        self.controller = rig.driver_names.controller_name
        self._types = {
            JOINT_BROADCASTER: "joint_state_broadcaster/JointStateBroadcaster",
            STATE_BROADCASTER: "franka_robot_state_broadcaster/FrankaRobotStateBroadcaster",
            self.controller: "joint_trajectory_controller/JointTrajectoryController",
        }
        self.active = set(self._types)
        self._hardware_is_active, self._has_error, self._has_lost_link = True, False, False
        self._is_panda = rig.arm.model == "panda"
        manager, settings = rig.ros.controller_manager, rig.ros.service_server
        for kind, name, respond in [
            (srv.ListControllers, f"{manager}/list_controllers", self._list_controllers),
            (srv.SwitchController, f"{manager}/switch_controller", self._switch),
            (
                srv.ListHardwareComponents,
                f"{manager}/list_hardware_components",
                self._list_hardware,
            ),
            (
                srv.SetHardwareComponentState,
                f"{manager}/set_hardware_component_state",
                self._set_hardware,
            ),
            (Trigger, "~/relaunch", self._relaunch),
        ]:
            node.create_service(kind, name, respond)
        if settings:
            node.create_service(SetLoad, f"{settings}/set_load", self._take_setting)
            thresholds = f"{settings}/set_force_torque_collision_behavior"
            node.create_service(SetForceTorqueCollisionBehavior, thresholds, self._take_setting)
        if rig.ros.error_recovery:
            self._action = ActionServer(node, ErrorRecovery, rig.ros.error_recovery, self._recover)

    def update(self, reflex: str | None, faults: InjectedFaults) -> None:
        self._has_lost_link |= faults.link_lost
        causes = [
            self._has_lost_link and "the link to the control box timed out",
            faults.stop_button and "the stop button is pressed",
            reflex,
            faults.reflex and "the parameter reflex is set",
        ]
        cause = next(filter(None, causes), None)
        if cause is None:
            return
        if not self._has_error:
            self._node.get_logger().error(f"Motion aborted: {cause}.")
            self._simulator.call("trip", reflex=cause)
        self._hardware_is_active, self._has_error = False, True
        self.active.clear()

    def _list_controllers(self, request: Any, response: Any) -> Any:
        response.controller = [
            msg.ControllerState(
                name=name, type=kind, state="active" if name in self.active else "inactive"
            )
            for name, kind in self._types.items()
        ]
        return response

    def _switch(self, request: Any, response: Any) -> Any:
        starting, stopping = set(request.activate_controllers), set(request.deactivate_controllers)
        startable = set(self._types) - self.active if self._hardware_is_active else set()
        response.ok = starting <= startable and stopping <= self.active
        if self._is_panda and not request.activate_asap:
            self._simulator.call("trip", reflex="a switch raced the control loop")
        if response.ok:
            self.active = self.active - stopping | starting
            if self.controller in starting | stopping:
                self._simulator.call("hold")
        return response

    def _list_hardware(self, request: Any, response: Any) -> Any:
        active, dropped = State.PRIMARY_STATE_ACTIVE, State.PRIMARY_STATE_UNCONFIGURED
        state = State(id=active if self._hardware_is_active else dropped)
        response.component = [
            msg.HardwareComponentState(name="FrankaHardwareInterface", state=state)
        ]
        return response

    def _set_hardware(self, request: Any, response: Any) -> Any:
        if self._is_panda:
            raise Fault("A Panda's real driver would now hang. Launch it again instead.")
        response.ok = request.target_state.id == State.PRIMARY_STATE_ACTIVE and not self._has_error
        self._hardware_is_active |= response.ok
        return response

    def _take_setting(self, request: Any, response: Any) -> Any:
        """The physics does not use the values."""
        response.success = self.controller not in self.active
        if response.success:
            self._node.get_logger().info(f"Took {request}")
        else:
            response.error = "command not possible in the current mode"
        return response

    def _recover(self, handle: Any) -> Any:
        if self._has_lost_link or self._faults().stop_button:
            cause = "Connection reset by peer" if self._has_lost_link else "User stopped"
            self._node.get_logger().error(f"Exception during automatic error recovery: {cause}")
            handle.abort()
        else:
            self._clear_error()
            handle.succeed()
        return ErrorRecovery.Result()

    def _relaunch(self, request: Any, response: Any) -> Any:
        self._clear_error()
        self._hardware_is_active, self._has_lost_link = True, False
        self.active = set(self._types)
        response.success = True
        return response

    def _clear_error(self) -> None:
        self._has_error = False
        self._node.set_parameters([Parameter("reflex", value=False)])
        self._simulator.call("hold")
