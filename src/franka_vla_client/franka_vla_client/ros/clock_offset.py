"""The controller's clock, as estimated from the stamps of its 1 kHz state messages.

A message arrives after it was stamped, so each stamp minus its arrival time is a lower bound of the
offset, and the best recent one is the estimate. It runs ahead of the real clock only while that is
slowed or has been set back a little, and by no more than the tolerance. Every goal begins further
in the past than that.
"""

from collections import deque
from collections.abc import Sequence

from franka_vla_core.trajectory import NANOSECONDS

MAX_SLEW = 0.005
"""A clock that gains more than this share plays goals faster than their margin allows."""
_WINDOW_NS = 2 * NANOSECONDS
_LATE_FOR_NS = NANOSECONDS // 4

type Sample = tuple[int, int]
"""A stamp, and the local time at which it had arrived."""


class ClockOffset:
    """An estimate that follows slow drift, and notices a step or a fast slew."""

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
        self.may_be_delay = False
        """Whether the step showed only as lateness, which a slower network would explain too."""
        self.is_racing = False
        self._allowed = samples[-1][1], self.offset_ns
        """A local time, and the greatest offset that the allowed slew could have led to by then."""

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
                self.may_be_delay = True
                self._step_to(max(late_ns for _, late_ns in self._late))
        else:
            self._late.clear()
            self._recent.append((local_ns, offset_ns))
            while self._recent[0][0] < local_ns - _WINDOW_NS:
                self._recent.popleft()
            self.offset_ns = max(recent_ns for _, recent_ns in self._recent)
            self._watch_rate(local_ns)

    def _watch_rate(self, local_ns: int) -> None:
        allowed_ns = self._allowed[1] + round(MAX_SLEW * (local_ns - self._allowed[0]))
        self.is_racing |= self.offset_ns > allowed_ns + self._tolerance_ns
        self._allowed = local_ns, min(allowed_ns, self.offset_ns)

    def _step_to(self, offset_ns: int) -> None:
        self.step_ns += offset_ns - self.offset_ns
        self.has_stepped = True
        self._late.clear()


def slew(samples: Sequence[Sample]) -> float:
    """Return the share by which the stamps gain, from the quickest of the first and last ones."""
    few = max(len(samples) // 4, 1)
    (first_stamp_ns, first_ns), (last_stamp_ns, last_ns) = (
        max(part, key=lambda sample: sample[0] - sample[1])
        for part in (samples[:few], samples[-few:])
    )
    return (last_stamp_ns - first_stamp_ns) / (last_ns - first_ns) - 1
