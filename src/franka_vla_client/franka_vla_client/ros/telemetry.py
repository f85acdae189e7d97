"""What the client node publishes: its state, and the command beside the measurement."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState

from franka_vla_client.control.rollout import Tick
from franka_vla_client.ros.goals import stamp_message
from franka_vla_client.ros.jobs import Status
from franka_vla_core.rig import Rig
from franka_vla_core.trajectory import NANOSECONDS

DIAGNOSTIC_NAME = "franka_vla: client"
_DEPTH = 10


class Telemetry:
    def __init__(self, node: Any, rig: Rig) -> None:
        self._node, self._hardware = node, rig.ros.robot_ip or "simulated"
        self._names = [*rig.arm.joint_names, *rig.arm.finger_names]
        self._commands = node.create_publisher(JointState, "command", _DEPTH)
        self._states = node.create_publisher(JointState, "state", _DEPTH)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", _DEPTH)

    def publish_tick(self, tick: Tick, epoch_ns: int) -> None:
        state = tick.state
        message = JointState(name=self._names)
        message.header.stamp = stamp_message(epoch_ns + round(state.time_s * NANOSECONDS))
        message.position = [*tick.command.tolist(), float(tick.command[-1])]
        self._commands.publish(message)
        message.position = [*state.joints_rad.tolist(), *state.fingers_m.tolist()]
        self._states.publish(message)

    def publish_status(self, status: Status, details: dict[str, str]) -> None:
        is_idle = status.activity == "idle"
        is_well = status.last.success or not is_idle
        values = {"state": status.activity, "last_result": status.last.message} | details
        report = DiagnosticStatus(
            name=DIAGNOSTIC_NAME,
            hardware_id=self._hardware,
            level=DiagnosticStatus.OK if is_well else DiagnosticStatus.ERROR,
            message=f"idle: {status.last.message}" if is_idle else status.activity,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[report])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(message)
