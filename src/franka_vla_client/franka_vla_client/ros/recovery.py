"""Bringing the arm back after a reflex or the stop button. Only the operator asks for this."""

from action_msgs.msg import GoalStatus
from controller_manager_msgs.srv import ListHardwareComponents, SetHardwareComponentState
from franka_msgs.action import ErrorRecovery
from lifecycle_msgs.msg import State
from rclpy.action import ActionClient

from franka_vla_client.ros.controller_setup import ControllerSetup
from franka_vla_client.ros.link import Link
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig

_RECOVERY_S = 20.0
_HARDWARE_NAME = "FrankaHardwareInterface"
_CHECK = (
    "Release the stop button, and check in Desk that the joints are unlocked and FCI is active."
)


class Recovery:
    def __init__(self, link: Link, rig: Rig, setup: ControllerSetup) -> None:
        self._link, self._ros, self._setup = link, rig.ros, setup
        self._action = ActionClient(link.node, ErrorRecovery, rig.ros.error_recovery)

    def run(self) -> None:
        """Leave the arm holding still where it is."""
        setup = self._setup
        if setup.controllers()[setup.name].state == "active":
            setup.switch(deactivate=[setup.name])  # Or it would pull towards its old reference.
        self._clear_error()
        self._activate_hardware()
        broadcasters = [
            name
            for name, controller in setup.controllers().items()
            if controller.state == "inactive" and controller.type.endswith("StateBroadcaster")
        ]
        setup.switch(activate=[*broadcasters, setup.name])

    def _clear_error(self) -> None:
        link = self._link
        link.require(self._action.server_is_ready, f"the action {self._ros.error_recovery}")
        handle = link.answer(self._action.send_goal_async(ErrorRecovery.Goal()), _RECOVERY_S)
        if handle is not None and handle.accepted:
            outcome = link.answer(handle.get_result_async(), _RECOVERY_S)
            if outcome is not None and outcome.status == GoalStatus.STATUS_SUCCEEDED:
                return
        raise InputError(f"The arm's error recovery failed. {_CHECK}")

    def _activate_hardware(self) -> None:
        manager, active = self._ros.controller_manager, State(id=State.PRIMARY_STATE_ACTIVE)
        listed = self._link.call(
            ListHardwareComponents,
            f"{manager}/list_hardware_components",
            ListHardwareComponents.Request(),
        )
        for component in listed.component:
            if component.name.endswith(_HARDWARE_NAME) and component.state.id != active.id:
                request = SetHardwareComponentState.Request(
                    name=component.name, target_state=active
                )
                service = f"{manager}/set_hardware_component_state"
                if not self._link.call(SetHardwareComponentState, service, request).ok:
                    raise InputError(f"{component.name} could not be activated. {_CHECK}")
