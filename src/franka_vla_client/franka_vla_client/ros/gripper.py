"""The Franka Hand. Its node never preempts a goal, and its `stop` drops whatever it holds."""

from typing import Any

from action_msgs.msg import GoalStatus
from franka_msgs.action import Grasp, Move
from franka_msgs.msg import GraspEpsilon
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState

from franka_vla_client.ros.feed import Feed
from franka_vla_client.ros.joint_order import by_name
from franka_vla_client.ros.link import Link
from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import Fault, InputError
from franka_vla_core.limits import FINGER_TRAVEL_M
from franka_vla_core.rig import Rig

_OPEN_WIDTH_M = 2 * FINGER_TRAVEL_M
_NEARLY_OPEN_M = _OPEN_WIDTH_M - 0.004
_ANSWER_S = 1.0
_MAX_SILENCE_S = 0.5
"""The node of a hand that is cut off repeats the old width once a second."""


class Gripper:
    """It outlives a run, so that a goal which is still in flight holds up the next one."""

    def __init__(self, link: Link, rig: Rig) -> None:
        self._link, self._rig = link, rig
        names = rig.driver_names
        self._name, self._finger_names = names.gripper, names.fingers
        self._fingers = Feed(link, JointState, names.finger_states, naming=names.fingers[0])
        self._grasp = ActionClient(link.node, Grasp, f"{names.gripper}/grasp")
        self._move = ActionClient(link.node, Move, f"{names.gripper}/move")
        self._in_flight: Any = None
        self._failure: str | None = None
        self.closed = False

    @property
    def busy(self) -> bool:
        return self._in_flight is not None

    @property
    def fingers_m(self) -> FloatArray:
        message = self._fingers.message
        return by_name(self._finger_names, message.name, message.position)

    def poll(self) -> bool:
        """Tell whether the hand has spoken since the last look."""
        return self._fingers.poll()

    def require_ready(self) -> None:
        if not self._link.finds(self._grasp.server_is_ready):
            raise InputError(
                f"Cannot find the action {self._name}/grasp. The gripper's node ends if it cannot "
                "reach the hand: activate FCI in Desk, check ros.robot_ip, and launch again. If "
                "the node runs, check ROS_DOMAIN_ID and ros.gripper in the rig."
            )
        self._link.require(self._move.server_is_ready, f"the action {self._name}/move")
        if not self._link.poll_until(lambda: not self.busy, self._rig.gripper.timeout_s):
            raise InputError(
                "The gripper has not finished its last goal. Free its fingers, or restart its "
                "node and call /vla/recover."
            )
        self._fingers.require_live()
        self._failure = None
        self.closed = bool(self.fingers_m.sum() < _NEARLY_OPEN_M)

    def forget_goal(self) -> None:
        """Stop waiting for an answer that a restarted node will never give."""
        self._in_flight = None

    def check_health(self) -> None:
        if self._failure:
            raise Fault(f"The gripper failed: {self._failure}. Check its fingers, or home it.")
        if self._fingers.silence_s > _MAX_SILENCE_S:
            raise Fault(f"The gripper fell silent on {self._fingers.topic}. Check its node.")

    def work(self, close: bool) -> float:
        """Open or close outside a run, and return the width at the end, in m."""
        self.require_ready()
        self.send(close)
        timeout_s = self._rig.gripper.timeout_s
        answer = self._in_flight
        try:
            if not self._link.poll_until(lambda: not self.busy, timeout_s):
                raise Fault(f"The gripper did not finish in {timeout_s:g} s. Check its fingers.")
        except BaseException:
            # Ctrl-C must stop the fingers, since a person's may be between them.
            if (handle := self._link.answer(answer, _ANSWER_S)) and handle.accepted:
                self._link.answer(handle.cancel_goal_async(), _ANSWER_S)
            raise
        self._fingers.require_live()
        self.check_health()
        return float(self.fingers_m.sum())

    def send(self, close: bool) -> None:
        if self.busy:
            raise Fault("The gripper has not finished its last goal. Check its fingers.")
        settings = self._rig.gripper
        if close:
            # The object's width is unknown, so any final width counts as a grasp.
            anywhere = GraspEpsilon(inner=_OPEN_WIDTH_M, outer=_OPEN_WIDTH_M)
            goal = Grasp.Goal(
                width=0.0, epsilon=anywhere, speed=settings.speed_m_s, force=settings.force_n
            )
        else:
            goal = Move.Goal(width=_OPEN_WIDTH_M, speed=settings.speed_m_s)
        self._in_flight = answer = (self._grasp if close else self._move).send_goal_async(goal)
        self.closed = close
        answer.add_done_callback(self._on_answer)

    def _on_answer(self, answer: Any) -> None:
        if answer is not self._in_flight:
            return
        if answer.result().accepted:
            self._in_flight = outcome = answer.result().get_result_async()
            outcome.add_done_callback(self._on_outcome)
        else:
            self._in_flight, self._failure = None, "it rejected the goal"

    def _on_outcome(self, outcome: Any) -> None:
        if outcome is not self._in_flight:
            return
        self._in_flight = None
        if outcome.result().status != GoalStatus.STATUS_SUCCEEDED:
            self._failure = outcome.result().result.error or "its goal did not succeed"
