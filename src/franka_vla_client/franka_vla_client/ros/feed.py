"""The newest message of a topic, at no cost for the messages that nobody looks at.

A Python callback for each of the driver's three 1 kHz topics would fill a core. Here DDS keeps the
newest message as bytes; it is taken when asked for, and decoded only if its fields are needed.
"""

import struct
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from franka_vla_client.ros.link import Link
from franka_vla_core.trajectory import NANOSECONDS

_SHARED_TOPIC_DEPTH = 200


class _NeverRun(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, entity: object) -> bool:
        return False


class Feed:
    """For message types that begin with a Header."""

    def __init__(
        self, link: Link, kind: Any, topic: str, reliable: bool = False, naming: str | None = None
    ) -> None:
        """On a topic that several nodes share, `naming` picks the messages that hold this text."""
        self.topic = topic
        self.stamp_ns: int | None = None
        self.renewed_ns = 0
        """The local time at which the stamp last changed."""
        self._link, self._kind = link, kind
        self._naming = (naming or "").encode()
        self._bytes = b""
        self._message: Any = None
        quality = QoSProfile(
            depth=_SHARED_TOPIC_DEPTH if naming else 1,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        )
        self._depth = quality.depth
        self._subscription = link.node.create_subscription(
            kind,
            topic,
            lambda _: None,
            quality,
            callback_group=_NeverRun(),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )

    @property
    def silence_s(self) -> float:
        return (self._link.now_ns() - self.renewed_ns) / NANOSECONDS

    @property
    def message(self) -> Any:
        """What the last `poll` found."""
        if self._message is None:
            self._message = deserialize_message(self._bytes, self._kind)
        return self._message

    def poll(self) -> bool:
        """Take what has arrived, and tell whether it bears a new stamp."""
        newest = None
        with self._subscription.handle:
            for _ in range(self._depth):
                taken = self._subscription.handle.take_message(self._kind, True)
                if taken is None:
                    break
                if self._naming in taken[0]:
                    newest = taken[0]
        if newest is None:
            return False
        # CDR: four bytes, of which the second gives the byte order, then the header's stamp.
        seconds, nanoseconds = struct.unpack_from("<iI" if newest[1] & 1 else ">iI", newest, 4)
        stamp_ns = seconds * NANOSECONDS + nanoseconds
        if stamp_ns == self.stamp_ns:
            return False
        self.stamp_ns, self.renewed_ns = stamp_ns, self._link.now_ns()
        self._bytes, self._message = newest, None
        return True

    def require_live(self) -> None:
        """Wait for two new stamps, since the first may have lain here for any time."""
        for _ in range(2):
            self._link.require(self.poll, f"new messages on {self.topic}")
