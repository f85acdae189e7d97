"""The node /simulated_robot."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from std_srvs.srv import Trigger

from franka_vla_bringup.simulated_node.controller import SimulatedController
from franka_vla_bringup.simulated_node.driver import JOINT_BROADCASTER, SimulatedGeneralDriver
from franka_vla_bringup.simulated_node.franka_driver import SimulatedFrankaDriver
from franka_vla_bringup.simulated_node.grippers import SimulatedGripperController, SimulatedHand
from franka_vla_bringup.simulated_node.pacing import LockstepPacing, WallClockPacing
from franka_vla_bringup.simulated_node.settings import InjectedFaults, NodeSetup
from franka_vla_bringup.simulated_node.simulator_process import SimulatorProcess
from franka_vla_bringup.simulated_node.topics import CameraPublisher, JointTopics
from franka_vla_client.ros import parameters
from franka_vla_client.ros.goals import stamp_message
from franka_vla_core.motion.trajectory import NANOSECONDS
from franka_vla_core.rig import Rig, load_rig

_CAMERA_DELAY_NS = 40_000_000
"""A real camera's stamp is about this old when its picture arrives."""


class SimulatedRobotNode:
    """The drivers of a rig, on a simulation. Its own times are nanoseconds since that began."""

    def __init__(self, node: Any, rig: Rig, setup: NodeSetup, simulator: SimulatorProcess) -> None:
        self._simulator = simulator
        self._faults = faults = parameters.declare(node, InjectedFaults)
        is_franka = rig.arm.description.driver == "franka"
        kind = SimulatedFrankaDriver if is_franka else SimulatedGeneralDriver
        self._driver = driver = kind(node, rig, simulator, faults)
        self._controller = SimulatedController(
            node,
            rig,
            simulator,
            faults,
            epoch_ns=lambda: self._skewed_epoch_ns(faults()),
            is_active=lambda: driver.controller in driver.active,
        )
        self._gripper = (
            SimulatedGripperController(node, rig, simulator, setup.gripper_action)
            if rig.ros.gripper_command
            else SimulatedHand(node, rig, simulator)
        )
        self._joints = JointTopics(node, rig)
        self._cameras = {name: CameraPublisher(node, rig, name) for name in rig.policy.cameras}
        self._frame_period_ns = round(NANOSECONDS / setup.camera_rate_hz)
        self._next_frame_ns = 0
        node.create_service(Trigger, "~/task_succeeded", self._judge_task)
        self.epoch_ns = time.time_ns()

    def advance(self, time_ns: int) -> None:
        """Simulate up to this time, and publish what is then measured."""
        faults = self._faults()
        state = self._simulator.call("advance", time_ns=time_ns)
        if time_ns >= self._next_frame_ns:
            self._next_frame_ns = (time_ns // self._frame_period_ns + 1) * self._frame_period_ns
            for name, rgb in self._simulator.call("render").items():
                if name != faults.silent_camera:
                    taken_ns = self.epoch_ns + state["measured_ns"] - _CAMERA_DELAY_NS
                    self._cameras[name].publish(rgb, taken_ns)
        epoch_ns = self._skewed_epoch_ns(faults)
        driver, measured = self._driver, stamp_message(epoch_ns + state["measured_ns"])
        driver.update(state, measured, faults)
        self._controller.update(state, faults, driver.is_paused)
        self._gripper.update(state, measured, faults)
        if JOINT_BROADCASTER in driver.active:
            self._joints.publish_joints(state, measured)
        if driver.controller in driver.active:
            now = stamp_message(epoch_ns + time_ns)
            self._joints.publish_controller(state, now, driver.speed_scaling)

    def _skewed_epoch_ns(self, faults: InjectedFaults) -> int:
        return self.epoch_ns + round(faults.clock_skew_s * NANOSECONDS)

    def _judge_task(self, request: Any, response: Any) -> Any:
        response.success = self._simulator.call("succeeded")
        return response


def serve(shutdown: threading.Event) -> None:
    node = rclpy.create_node("simulated_robot")
    setup = parameters.declare(node, NodeSetup, read_only=True)()
    rig = load_rig(setup.rig_path)
    rig.require_arm_and_gripper("ROS")
    with closing(SimulatorProcess(setup.python)) as simulator:
        scene = setup.model_dump(include={"task", "seed", "dataset"})
        prompt = simulator.call("open", rig=rig.model_dump_json(), **scene)
        simulator.call("render")  # The first picture is slow.
        cell = SimulatedRobotNode(node, rig, setup, simulator)
        node.get_logger().info(f"Ready. The scene's prompt: {prompt!r}")
        pacing = LockstepPacing if setup.lockstep else WallClockPacing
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
