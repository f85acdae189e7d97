"""The node /vla/client: the operator's services around the rollout loop."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import MultiThreadedExecutor
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from franka_vla_client.control.homing import move_home
from franka_vla_client.control.rollout import Tick
from franka_vla_client.ros import parameters
from franka_vla_client.ros.cell import RosCell
from franka_vla_client.ros.goals import stamp_message
from franka_vla_client.ros.jobs import Job, JobAnswer, Jobs, JobStatus
from franka_vla_client.ros.link import NAMESPACE, RosLink
from franka_vla_client.run import run_policy
from franka_vla_core.motion.trajectory import NANOSECONDS
from franka_vla_core.rig import Rig, load_rig

DIAGNOSTIC_NAME = "franka_vla: client"
_DEPTH = 10
_THREADS = 6
"""A command and any `stop` each hold one while they wait."""
_DIAGNOSTICS_PERIOD_S = 1.0
_SIGNAL_POLL_S = 0.02


class Telemetry:
    """What the client node publishes: its state, and the command beside the measurement."""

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

    def publish_status(self, status: JobStatus, details: dict[str, str]) -> None:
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


class ClientNode:
    """The node that offers the operator's services. It moves nothing until a service is called."""

    def __init__(self, link: RosLink) -> None:
        wall_clock = [Parameter("use_sim_time", value=False)]
        self.node = node = rclpy.create_node(
            "client", namespace=NAMESPACE, parameter_overrides=wall_clock
        )
        self._rig = load_rig(
            parameters.declare(node, parameters.RigParameter, read_only=True)().rig_path
        )
        self._run_parameters = parameters.declare(node, parameters.RunParameters)
        self._cell = RosCell(link, self._rig)
        self._telemetry = Telemetry(node, self._rig)
        self._details: dict[str, str] = {}
        self.jobs = jobs = Jobs(self._announce)
        group = ReentrantCallbackGroup()
        commands: dict[str, Callable[[], JobAnswer]] = {
            "start": lambda: jobs.run("running", self._run),
            "home": lambda: jobs.run("homing", self._home),
            "recover": lambda: jobs.run("recovering", self._recover),
            "open_gripper": lambda: jobs.run("opening", self._open_gripper),
            "stop": jobs.stop,
        }
        for name, command in commands.items():
            node.create_service(Trigger, name, _as_trigger(command), callback_group=group)
        node.create_timer(
            _DIAGNOSTICS_PERIOD_S,
            lambda: self._telemetry.publish_status(jobs.status, self._details),
        )
        self._announce(jobs.status)

    def _run(self, job: Job) -> JobAnswer:
        options = self._run_parameters().options()
        robot = self._cell.robot(prepare=True)

        def on_tick(tick: Tick) -> None:
            job.reply(JobAnswer(True, f"Started. The run goes to {options.out}"))
            self._details = {"run": str(options.out), "step": f"{tick.step}/{tick.total_steps}"}
            self._telemetry.publish_tick(tick, robot.epoch_ns)

        result = run_policy(robot, self._rig, options, job.stop, on_tick).result
        ending = result.fault or f"Completed {result.steps} steps."
        rest = " The arm is at rest." if result.at_rest else ""
        return JobAnswer(result.fault is None, f"{ending}{rest} The run is in {options.out}")

    def _home(self, job: Job) -> JobAnswer:
        move_home(self._cell.robot(prepare=True, with_cameras=False), self._rig, job.stop)
        return JobAnswer(True, "The arm is at home.")

    def _open_gripper(self, job: Job) -> JobAnswer:
        self._cell.open_gripper(job.stop)
        return JobAnswer(True, "The gripper is open.")

    def _recover(self, job: Job) -> JobAnswer:
        self._cell.recover(job.stop)
        return JobAnswer(True, "Recovered. The arm holds still until /vla/home or /vla/start.")

    def _announce(self, status: JobStatus) -> None:
        logger = self.node.get_logger()
        if status.activity != "idle":
            logger.info(f"{status.activity.capitalize()}.")
        elif status.last.success:
            logger.info(status.last.message)
        else:
            logger.error(status.last.message)
        self._telemetry.publish_status(status, self._details)


def serve(shutdown: threading.Event) -> JobAnswer | None:
    """Serve until `shutdown`. Return how the command ended that this cut short, if any."""
    with closing(RosLink()) as link:
        client = ClientNode(link)
        executor = MultiThreadedExecutor(_THREADS)
        executor.add_node(client.node)
        has_stopped = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            spinning = pool.submit(_spin, executor, has_stopped)
            # Python runs a signal's handler only while the main thread is awake.
            while not shutdown.is_set() and not spinning.done():
                time.sleep(_SIGNAL_POLL_S)
            was_busy = client.jobs.status.activity != "idle"
            client.jobs.close()  # The arm brakes and the run is written while ROS is still up.
            has_stopped.set()
        # rclpy leaves callbacks in its pool, which would then run on a destroyed node.
        executor._executor.shutdown()
        executor.shutdown()
        spinning.result()
        return client.jobs.status.last if was_busy else None


def _spin(executor: Any, until: threading.Event) -> None:
    while not until.is_set():
        executor.spin_once(timeout_sec=_DIAGNOSTICS_PERIOD_S)


def _as_trigger(command: Callable[[], JobAnswer]) -> Callable[[Any, Any], Any]:
    def respond(request: Any, response: Any) -> Any:
        answer = command()
        response.success, response.message = answer.success, answer.message
        return response

    return respond
