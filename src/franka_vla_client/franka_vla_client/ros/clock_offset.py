"""The controller's clock, as estimated from the stamps of its 1 kHz state messages.

A message arrives after it was stamped, so each stamp minus its arrival time is a lower bound of the
offset, and the best recent one is the estimate. The estimated clock thus never runs ahead of the
real one, and a goal stamped "now" never lies in the controller's future.
"""

from collections import deque
from collections.abc import Sequence

from franka_vla_core.trajectory import NANOSECONDS

_WINDOW_NS = 2 * NANOSECONDS
_LATE_FOR_NS = NANOSECONDS // 4

type Sample = tuple[int, int]
"""A stamp, and the local time at which it had arrived."""


class ClockOffset:
    """Follows slow drift, and notices a step."""

    def __init__(self, samples: Sequence[Sample], tolerance_ns: int) -> None:
        self._tolerance_ns = tolerance_ns
        self._recent = deque((local_ns, stamp_ns - local_ns) for stamp_ns, local_ns in samples)
        self._late: list[tuple[int, int]] = []
        self._last_stamp_ns = samples[-1][0]
        self.offset_ns = max(offset_ns for _, offset_ns in self._recent)
        """Add this to the local clock to get the controller's, as it ran before any step."""
        self.step_ns = 0
        """How far the controller's clock has jumped since the first samples."""
        self.has_stepped = False

    @property
    def is_confirmed(self) -> bool:
        """Whether the newest stamp bore the estimate out."""
        return not self._late and not self.has_stepped

    def observe(self, stamp_ns: int, local_ns: int) -> None:
        offset_ns = stamp_ns - self.step_ns - local_ns
        ran_backwards = stamp_ns < self._last_stamp_ns
        self._last_stamp_ns = stamp_ns
        if ran_backwards or offset_ns > self.offset_ns + self._tolerance_ns:
            self._step_to(offset_ns)
        elif offset_ns < self.offset_ns - self._tolerance_ns:
            # One late message is the network's doing. A small step back makes them all late.
            self._late.append((local_ns, offset_ns))
            if local_ns - self._late[0][0] > _LATE_FOR_NS and len(self._late) > 2:
                self._step_to(max(late_ns for _, late_ns in self._late))
        else:
            self._late.clear()
            self._recent.append((local_ns, offset_ns))
            while self._recent[0][0] < local_ns - _WINDOW_NS:
                self._recent.popleft()
            self.offset_ns = max(recent_ns for _, recent_ns in self._recent)

    def _step_to(self, offset_ns: int) -> None:
        self.step_ns += offset_ns - self.offset_ns
        self.has_stepped = True
        self._late.clear()
