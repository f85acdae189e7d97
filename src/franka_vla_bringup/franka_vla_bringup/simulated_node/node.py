"""The node /simulated_robot."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from std_srvs.srv import Trigger

from franka_vla_bringup.simulated_node.actions import Controller, Hand
from franka_vla_bringup.simulated_node.driver import Driver
from franka_vla_bringup.simulated_node.pacing import Lockstep, RealTime
from franka_vla_bringup.simulated_node.settings import InjectedFaults, Setup
from franka_vla_bringup.simulated_node.simulator_process import SimulatorProcess
from franka_vla_bringup.simulated_node.topics import ArmTopics, CameraTopics
from franka_vla_client.ros import parameters
from franka_vla_core.rig import Rig, load_rig
from franka_vla_core.trajectory import NANOSECONDS

_CAMERA_DELAY_NS = 40_000_000
"""A real camera's stamp is about this old when its picture arrives."""


class SimulatedCell:
    """Its own times are nanoseconds since the simulation began."""

    def __init__(self, node: Any, rig: Rig, setup: Setup, simulator: SimulatorProcess) -> None:
        self._simulator = simulator
        self._faults = faults = parameters.declare(node, InjectedFaults)
        self._driver = driver = Driver(node, rig, simulator, faults)
        self._controller = Controller(
            node,
            rig,
            simulator,
            faults,
            epoch_ns=lambda: self._skewed_epoch_ns(faults()),
            is_active=lambda: driver.controller in driver.active,
        )
        self._hand = Hand(node, rig, simulator)
        self._arm_topics = ArmTopics(node, rig)
        self._cameras = {name: CameraTopics(node, rig, name) for name in rig.policy.cameras}
        self._frame_period_ns = round(NANOSECONDS / setup.camera_rate_hz)
        self._next_frame_ns = 0
        node.create_service(Trigger, "~/task_succeeded", self._judge_task)
        self.epoch_ns = time.time_ns()

    def advance(self, time_ns: int) -> None:
        """Simulate up to this time, and publish what is then measured."""
        faults = self._faults()
        state = self._simulator.call("advance", time_ns=time_ns)
        self._driver.update(state["reflex"], faults)
        self._controller.update(state, faults)
        self._hand.update(state)
        if time_ns >= self._next_frame_ns:
            self._next_frame_ns = (time_ns // self._frame_period_ns + 1) * self._frame_period_ns
            for name, rgb in self._simulator.call("render").items():
                if name != faults.silent_camera:
                    taken_ns = self.epoch_ns + state["measured_ns"] - _CAMERA_DELAY_NS
                    self._cameras[name].publish(rgb, taken_ns)
        epoch_ns = self._skewed_epoch_ns(faults)
        self._arm_topics.publish(state, epoch_ns, time_ns, self._driver.active, faults.link_lost)

    def _skewed_epoch_ns(self, faults: InjectedFaults) -> int:
        return self.epoch_ns + round(faults.clock_skew_s * NANOSECONDS)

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
        pacing = Lockstep if setup.lockstep else RealTime
        turn = threading.Lock()

        def advance(time_ns: int) -> None:
            with turn:
                cell.advance(time_ns)

        # Requests have a thread of their own, since rclpy is slow to go over so many services.
        with ThreadPoolExecutor(1) as pool:
            requests = pool.submit(_answer_requests, node, turn, shutdown)
            try:
                pacing(cell.epoch_ns, advance).run(lambda: shutdown.is_set() or requests.done())
            finally:
                shutdown.set()
            requests.result()


def _answer_requests(node: Any, turn: threading.Lock, shutdown: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not shutdown.is_set():
        with suppress(TimeoutException):
            handler, _, _ = executor.wait_for_ready_callbacks(timeout_sec=1.0)
            with turn:
                handler()
            handler.result()
