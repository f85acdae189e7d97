"""The trajectory controller's and the gripper's actions, on the simulated arm."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from control_msgs.action import FollowJointTrajectory
from franka_msgs.action import Grasp, Move
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import Parameter

from franka_vla_bringup.simulated_node.deferred_action import DeferredAction
from franka_vla_bringup.simulated_node.settings import InjectedFaults
from franka_vla_bringup.simulated_node.simulator_process import SimulatorProcess
from franka_vla_client.ros.controller_setup import SIMULATED_PARAMETER
from franka_vla_core.limits import FINGER_TRAVEL_M
from franka_vla_core.rig import Rig
from franka_vla_core.trajectory import NANOSECONDS

_RESULT = FollowJointTrajectory.Result


def nanoseconds(time: Any) -> int:
    return int(time.sec * NANOSECONDS + time.nanosec)


class Controller:
    """The trajectory controller. It takes only goals like the client's: stamped, and quintic."""

    def __init__(
        self,
        node: Any,
        rig: Rig,
        simulator: SimulatorProcess,
        faults: Callable[[], InjectedFaults],
        epoch_ns: Callable[[], int],
        is_active: Callable[[], bool],
    ) -> None:
        names = rig.driver_names
        self._node, self._joint_names = node, list(names.joints)
        self._tolerance_rad = math.inf
        self._simulator, self._faults = simulator, faults
        self._epoch_ns, self._is_active = epoch_ns, is_active
        self._action = DeferredAction(
            node, FollowJointTrajectory, names.follow_joint_trajectory, self._begin
        )
        node.create_service(GetParameters, f"{names.controller}/get_parameters", self._parameters)

    def update(self, state: Mapping[str, Any], faults: InjectedFaults) -> None:
        error_rad = np.abs(np.subtract(state["reference_rad"], state["joints_rad"])).max()
        if not self._is_active():
            self._abort(
                _RESULT.INVALID_GOAL, "Current goal cancelled during deactivate transition."
            )
        elif not state["is_playing"]:
            self._action.end(succeeded=True)
        elif faults.abort_goals or error_rad > self._tolerance_rad:
            self._simulator.call("hold")
            self._abort(_RESULT.PATH_TOLERANCE_VIOLATED, "The path tolerance was violated")

    def _begin(self, goal: Any) -> bool:
        faults = self._faults()
        if faults.clock_jump_s:
            jumped = {
                "clock_skew_s": faults.clock_skew_s + faults.clock_jump_s,
                "clock_jump_s": 0,
            }
            self._node.set_parameters(
                [Parameter(name, value=each) for name, each in jumped.items()]
            )
        rejection = self._objection(goal.trajectory) or self._play(goal.trajectory)
        if rejection:
            self._node.get_logger().error(rejection)
            return False
        self._abort(_RESULT.INVALID_GOAL, "The goal was preempted by a newer one")
        tolerances_rad = [each.position for each in goal.path_tolerance if each.position > 0]
        self._tolerance_rad = min(tolerances_rad, default=math.inf)
        return True

    def _objection(self, trajectory: Any) -> str | None:
        if self._faults().reject_goals or not self._is_active():
            return "The controller is inactive, or reject_goals is set."
        sizes = {
            len(values)
            for point in trajectory.points
            for values in (point.positions, point.velocities, point.accelerations)
        }
        if trajectory.joint_names != self._joint_names or sizes != {len(self._joint_names)}:
            return f"A goal needs positions, velocities and accelerations of {self._joint_names}."
        return None

    def _play(self, trajectory: Any) -> str | None:
        points = trajectory.points
        rejection: str | None = self._simulator.call(
            "follow",
            stamp_ns=nanoseconds(trajectory.header.stamp) - self._epoch_ns(),
            offsets_ns=np.array([nanoseconds(point.time_from_start) for point in points]),
            positions_rad=np.array([point.positions for point in points]),
            velocities_rad_s=np.array([point.velocities for point in points]),
            accelerations_rad_s2=np.array([point.accelerations for point in points]),
        )
        return rejection

    def _abort(self, code: int, reason: str) -> None:
        self._action.end(succeeded=False, error_code=code, error_string=reason)

    def _parameters(self, request: Any, response: Any) -> Any:
        known = {
            SIMULATED_PARAMETER: True,
            "interpolate_from_desired_state": self._faults().interpolate_from_desired_state,
            "interpolation_method": "splines",
            "command_interfaces": [self._faults().command_interface],
        }
        if known.keys() >= set(request.names):
            values = [Parameter(name, value=known[name]) for name in request.names]
            response.values = [value.get_parameter_value() for value in values]
        return response


class Hand:
    """The gripper's node. It opens fully or closes, and rejects what would hang the real one."""

    def __init__(self, node: Any, rig: Rig, simulator: SimulatorProcess) -> None:
        self._simulator = simulator
        self._goal: Any = None
        name = rig.driver_names.gripper
        self._grasp = DeferredAction(node, Grasp, f"{name}/grasp", self._begin)
        self._move = DeferredAction(node, Move, f"{name}/move", self._begin)

    def update(self, state: Mapping[str, Any]) -> None:
        if self._goal is None or state["gripper_busy"]:
            return
        goal, self._goal = self._goal, None
        if isinstance(goal, Grasp.Goal):
            holds = (
                -goal.epsilon.inner <= sum(state["fingers_m"]) - goal.width <= goal.epsilon.outer
            )
            self._grasp.end(holds, success=holds)
        else:
            self._move.end(succeeded=True, success=True)

    def _begin(self, goal: Any) -> bool:
        close = isinstance(goal, Grasp.Goal)
        if self._goal is not None or (not close and goal.width < FINGER_TRAVEL_M):
            return False
        self._goal = goal
        self._simulator.call("grip", close=close)
        return True
