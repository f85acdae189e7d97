"""What every gripper has in common, and what its driver's profile must add."""

import threading
from abc import ABC, abstractmethod
from typing import Any

from sensor_msgs.msg import JointState

from franka_vla_client.control.watchdog import require_no_stop
from franka_vla_client.ros.feed import Feed, by_name
from franka_vla_client.ros.link import RosLink
from franka_vla_core.errors import Fault, InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray

ANSWER_S = 1.0
NEARLY_OPEN_M = 0.002
"""What each finger may lack of its full opening."""
_MAX_SILENCE_S = 0.5
"""The node of a Franka Hand that is cut off repeats the old width once a second."""


class RosGripper(ABC):
    """A gripper that opens and closes. It outlives a run, so a goal in flight holds up the next."""

    def __init__(self, link: RosLink, rig: Rig) -> None:
        self._link, self._rig = link, rig
        names = rig.driver_names
        self._name, self._joint_names = names.gripper, names.fingers
        self._travel_m = rig.embodiment.finger_travel_m
        self._joints = Feed(link, JointState, names.finger_states, naming=names.fingers[0])
        self._in_flight: Any = None
        self._failure: str | None = None
        self.closed: float = False

    @property
    def busy(self) -> bool:
        return self._in_flight is not None

    @property
    def fingers_m(self) -> FloatArray:
        message = self._joints.message
        return by_name(self._joint_names, message.name, message.position)

    def poll(self) -> bool:
        """Tell whether the gripper has spoken since the last look."""
        return self._joints.poll()

    def require_ready(self) -> None:
        self._connect()
        if not self._finishes():
            raise InputError(
                "The gripper has not finished its last goal. Free its fingers, or restart its "
                "node and call /vla/recover."
            )
        self._joints.require_live()
        self._failure = None
        self.closed = bool(self.fingers_m.mean() < self._travel_m - NEARLY_OPEN_M)
        if self.closed and self._rig.gripper.command == "width":
            self.closed = 1 - float(self.fingers_m.mean()) / self._travel_m

    def missing_limits(self) -> str | None:
        """Return why the rig's speed and force do not reach the gripper, once it is ready."""
        return None

    def forget_goal(self) -> None:
        """Stop waiting for an answer that a restarted node will never give."""
        self._in_flight = None

    def check_health(self) -> None:
        if self._failure:
            raise Fault(f"The gripper failed: {self._failure}. Check its fingers, or home it.")
        if self._joints.silence_s > _MAX_SILENCE_S:
            raise Fault(f"The gripper fell silent on {self._joints.topic}. Check its node.")

    def work(self, close: float, stop: threading.Event | None = None) -> float:
        """Open or close outside a run, and return the width at the end, in m."""
        stop = stop or threading.Event()
        self.require_ready()
        require_no_stop(stop)
        if close and (lack := self.missing_limits()):
            raise InputError(f"The gripper cannot close slowly beside a person's fingers. {lack}")
        self.send(close)
        answer = self._in_flight
        try:
            if not self._finishes(stop):
                timeout_s = self._rig.gripper.timeout_s
                raise Fault(f"The gripper did not finish in {timeout_s:g} s. Check its fingers.")
        except BaseException:
            # Ctrl-C and /vla/stop must stop the fingers, since a person's may be between them.
            self._stop(answer)
            raise
        self._joints.require_live()
        self.check_health()
        return float(self.fingers_m.sum())

    def send(self, close: float) -> None:
        if self.busy:
            raise Fault("The gripper has not finished its last goal. Check its fingers.")
        self._in_flight = answer = self._begin(close)
        self.closed = close
        answer.add_done_callback(self._on_answer)

    def _finishes(self, stop: threading.Event | None = None) -> bool:
        def is_idle() -> bool:
            if stop:
                require_no_stop(stop)
            self.poll()
            return not self.busy

        return self._link.poll_until(is_idle, self._rig.gripper.timeout_s)

    def _on_answer(self, answer: Any) -> None:
        if answer is not self._in_flight:
            return
        if answer.result().accepted:
            self._on_accepted(answer.result())
        else:
            self._in_flight, self._failure = None, "it rejected the goal"

    @abstractmethod
    def _connect(self) -> None:
        """Wait for the driver's actions."""

    @abstractmethod
    def _begin(self, close: float) -> Any:
        """Send a goal, and return the future of its answer."""

    @abstractmethod
    def _on_accepted(self, handle: Any) -> None:
        """See to it that `_in_flight` is cleared when the fingers have finished."""

    @abstractmethod
    def _stop(self, answer: Any) -> None:
        """Stop the fingers where they are."""
