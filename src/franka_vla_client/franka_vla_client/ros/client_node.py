"""The node /vla/client: the operator's services around the rollout loop."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import MultiThreadedExecutor
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from franka_vla_client.control.homing import move_home
from franka_vla_client.control.rollout import Tick
from franka_vla_client.ros import parameters
from franka_vla_client.ros.cell import Cell
from franka_vla_client.ros.jobs import Answer, Job, Jobs, Status
from franka_vla_client.ros.link import NAMESPACE, Link
from franka_vla_client.ros.run_parameters import RunParameters
from franka_vla_client.ros.telemetry import Telemetry
from franka_vla_client.run import run_policy
from franka_vla_core.rig import load_rig

_THREADS = 6
"""A command and any `stop` each hold one while they wait."""
_DIAGNOSTICS_PERIOD_S = 1.0
_SIGNAL_POLL_S = 0.02


class ClientNode:
    """It moves nothing until a service is called."""

    def __init__(self, link: Link) -> None:
        wall_clock = [Parameter("use_sim_time", value=False)]
        self.node = node = rclpy.create_node(
            "client", namespace=NAMESPACE, parameter_overrides=wall_clock
        )
        self._rig = load_rig(
            parameters.declare(node, parameters.RigParameter, read_only=True)().rig_path
        )
        self._run_parameters = parameters.declare(node, RunParameters)
        self._cell = Cell(link, self._rig)
        self._telemetry = Telemetry(node, self._rig)
        self._details: dict[str, str] = {}
        self.jobs = jobs = Jobs(self._announce)
        group = ReentrantCallbackGroup()
        commands: dict[str, Callable[[], Answer]] = {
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

    def _run(self, job: Job) -> Answer:
        options = self._run_parameters().options()
        robot = self._cell.robot(prepare=True)

        def on_tick(tick: Tick) -> None:
            job.reply(Answer(True, f"Started. The run goes to {options.out}"))
            self._details = {"run": str(options.out), "step": f"{tick.step}/{tick.total_steps}"}
            self._telemetry.publish_tick(tick, robot.epoch_ns)

        result = run_policy(robot, self._rig, options, job.stop, on_tick).result
        ending = result.fault or f"Completed {result.steps} steps."
        rest = " The arm is at rest." if result.at_rest else ""
        return Answer(result.fault is None, f"{ending}{rest} The run is in {options.out}")

    def _home(self, job: Job) -> Answer:
        move_home(self._cell.robot(prepare=True, with_cameras=False), self._rig, job.stop)
        return Answer(True, "The arm is at home.")

    def _open_gripper(self, job: Job) -> Answer:
        self._cell.open_gripper()
        return Answer(True, "The gripper is open.")

    def _recover(self, job: Job) -> Answer:
        self._cell.recover()
        return Answer(True, "Recovered. The arm holds still until /vla/home or /vla/start.")

    def _announce(self, status: Status) -> None:
        logger = self.node.get_logger()
        if status.activity != "idle":
            logger.info(f"{status.activity.capitalize()}.")
        elif status.last.success:
            logger.info(status.last.message)
        else:
            logger.error(status.last.message)
        self._telemetry.publish_status(status, self._details)


def serve(shutdown: threading.Event) -> Answer | None:
    """Serve until `shutdown`. Return how the command ended that this cut short, if any."""
    with closing(Link()) as link:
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


def _as_trigger(command: Callable[[], Answer]) -> Callable[[Any, Any], Any]:
    def respond(request: Any, response: Any) -> Any:
        answer = command()
        response.success, response.message = answer.success, answer.message
        return response

    return respond
