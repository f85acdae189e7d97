"""The trajectory controller's clock, read from the stamps of its state topic."""

from franka_vla_client.ros.clock_offset import ClockOffset, Sample, slew
from franka_vla_client.ros.feed import Feed
from franka_vla_client.ros.link import Link
from franka_vla_core.motion.plan import KNOT_S, LEAD_IN_KNOTS
from franka_vla_core.trajectory import NANOSECONDS

_FIRST_SAMPLES = 10
_SAMPLE_PERIOD_S = 0.01
_SLEW_SAMPLES = 250
_TOLERANCE_SHARE = 0.1
"""Of the overlap."""
_MOST_TOLERANCE_S = LEAD_IN_KNOTS * KNOT_S / 2


class ControllerClock:
    """Seconds on the controller's clock since `epoch_ns`, as it ran before any jump."""

    def __init__(self, link: Link, states: Feed, overlap_s: float) -> None:
        """Measure the clock, which takes a moment."""
        self._link, self._states = link, states
        tolerance_s = min(_TOLERANCE_SHARE * overlap_s, _MOST_TOLERANCE_S)
        self.estimate = ClockOffset(self._samples(_FIRST_SAMPLES), round(tolerance_s * NANOSECONDS))
        self.epoch_ns = self._latest_ns = self.now_ns()
        self.confirmed_s = 0.0
        """The newest stamp that bore the estimate out."""

    def now_ns(self) -> int:
        return self._link.now_ns() + self.estimate.offset_ns

    def now_s(self) -> float:
        """It never runs backwards, though the estimate may."""
        self._latest_ns = max(self._latest_ns, self.now_ns())
        return (self._latest_ns - self.epoch_ns) / NANOSECONDS

    def wait_until(self, time_s: float) -> None:
        wake_ns = self.epoch_ns + round(time_s * NANOSECONDS)
        self._link.sleep_until(wake_ns - self.estimate.offset_ns)

    def seconds(self, stamp_ns: int | None) -> float:
        return ((stamp_ns or 0) - self.estimate.step_ns - self.epoch_ns) / NANOSECONDS

    def poll(self) -> bool:
        """Take the newest stamp in, and tell whether there was one."""
        if not self._states.poll():
            return False
        self.estimate.observe(self._states.stamp_ns or 0, self._states.renewed_ns)
        if self.estimate.is_confirmed:
            self.confirmed_s = self.seconds(self._states.stamp_ns)
        return True

    def measure_slew(self) -> float:
        """Return the share by which the clock gains on this computer's. It takes about 3 s."""
        return slew(self._samples(_SLEW_SAMPLES))

    def _samples(self, count: int) -> list[Sample]:
        samples = []
        for _ in range(count):
            self._link.sleep(_SAMPLE_PERIOD_S)
            self._link.require(self._states.poll, f"new messages on {self._states.topic}")
            samples.append((self._states.stamp_ns or 0, self._states.renewed_ns))
        return samples
