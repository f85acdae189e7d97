"""The node /simulated_robot, and how its time passes."""

import threading
import time
from contextlib import closing
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

from franka_vla_bringup.simulated_node.actions import Controller, Hand, nanoseconds
from franka_vla_bringup.simulated_node.driver import Driver
from franka_vla_bringup.simulated_node.settings import Mishaps, Setup
from franka_vla_bringup.simulated_node.simulator_process import SimulatorProcess
from franka_vla_bringup.simulated_node.topics import ArmTopics, CameraTopics
from franka_vla_client.ros import parameters
from franka_vla_client.ros.goals import stamp_message
from franka_vla_client.ros.link import LATCHED, WAKE_TOPIC
from franka_vla_core.rig import Rig, load_rig
from franka_vla_core.trajectory import NANOSECONDS

_LONGEST_STEP_NS = NANOSECONDS // 50
_FREE_RUNNING_STEP_S = 0.005
_CLOCK_REPEAT_S = 0.25


class SimulatedCell:
    """Its own times are nanoseconds since the simulation began."""

    def __init__(self, node: Any, rig: Rig, setup: Setup, simulator: SimulatorProcess) -> None:
        self._simulator = simulator
        self._mishaps = mishaps = parameters.declare(node, Mishaps)
        self._driver = driver = Driver(node, rig, simulator, mishaps)
        self._controller = Controller(
            node,
            rig,
            simulator,
            mishaps,
            epoch_ns=lambda: self._controller_epoch_ns(mishaps()),
            is_active=lambda: driver.controller in driver.active,
        )
        self._hand = Hand(node, rig, simulator)
        self._arm_topics = ArmTopics(node, rig)
        self._cameras = {name: CameraTopics(node, rig, name) for name in rig.policy.cameras}
        self._frame_period_ns = round(NANOSECONDS / setup.camera_rate_hz)
        self.now_ns = self._next_frame_ns = 0
        node.create_service(Trigger, "~/task_succeeded", self._judge_task)
        self.epoch_ns = time.time_ns()

    def advance(self, time_ns: int) -> None:
        """Simulate up to this time, and publish what is then measured."""
        mishaps, self.now_ns = self._mishaps(), time_ns
        state = self._simulator.call("advance", time_ns=time_ns)
        if state["reflex"] or mishaps.reflex:
            self._driver.drop_hardware(state["reflex"] or "the parameter reflex is set")
        elif mishaps.stop_button:
            self._simulator.call("hold")
        self._controller.update(state, mishaps)
        self._hand.update(state)
        if time_ns >= self._next_frame_ns:
            self._next_frame_ns = (time_ns // self._frame_period_ns + 1) * self._frame_period_ns
            for name, rgb in self._simulator.call("render").items():
                if name != mishaps.silent_camera:
                    self._cameras[name].publish(rgb, self.epoch_ns + state["measured_ns"])
        epoch_ns = self._controller_epoch_ns(mishaps)
        self._arm_topics.publish(state, epoch_ns, time_ns, self._driver.active, mishaps.stop_button)

    def _controller_epoch_ns(self, mishaps: Mishaps) -> int:
        return self.epoch_ns + round(mishaps.clock_skew_s * NANOSECONDS)

    def _judge_task(self, request: Any, response: Any) -> Any:
        response.success = self._simulator.call("succeeded")
        return response


def serve(shutdown: threading.Event) -> None:
    node = rclpy.create_node("simulated_robot")
    setup = parameters.declare(node, Setup, read_only=True)()
    rig = load_rig(setup.rig_path)
    with closing(SimulatorProcess(setup.python)) as simulator:
        scene = setup.model_dump(include={"task", "seed", "dataset"})
        prompt = simulator.call("open", rig=rig.model_dump_json(), **scene)
        simulator.call("render")  # The first picture is slow.
        cell = SimulatedCell(node, rig, setup, simulator)
        node.get_logger().info(f"Ready. The scene's prompt: {prompt!r}")
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        if setup.lockstep:
            _run_in_lockstep(node, cell, executor, shutdown)
        while not shutdown.is_set():
            executor.spin_once(timeout_sec=_FREE_RUNNING_STEP_S)
            cell.advance(time.time_ns() - cell.epoch_ns)


def _run_in_lockstep(
    node: Any, cell: SimulatedCell, executor: Any, shutdown: threading.Event
) -> None:
    """Go as far as the client waits, and no faster than real time. /clock follows the data."""
    clock = node.create_publisher(Clock, "/clock", 1)
    woken_s = time.monotonic()

    def tell_time() -> None:
        clock.publish(Clock(clock=stamp_message(cell.epoch_ns + cell.now_ns)))

    def wake(message: Any) -> None:
        nonlocal woken_s
        while (left_ns := nanoseconds(message.clock) - cell.epoch_ns - cell.now_ns) > 0:
            step_ns = min(left_ns, _LONGEST_STEP_NS)
            if shutdown.wait(max(woken_s + step_ns / NANOSECONDS - time.monotonic(), 0)):
                return
            woken_s = time.monotonic()
            cell.advance(cell.now_ns + step_ns)
        tell_time()

    node.create_subscription(Clock, WAKE_TOPIC, wake, LATCHED)
    node.create_timer(_CLOCK_REPEAT_S, tell_time)  # For a client that starts later.
    while not shutdown.is_set():
        executor.spin_once(timeout_sec=_CLOCK_REPEAT_S)
