"""Why an attempt gave no demonstration."""

from collections import Counter
from collections.abc import Iterable

from franka_vla_core.errors import FrankaVlaError
from franka_vla_sim.world import WorldState

FORCE_GUARD_SHARE = 0.75
"""A demonstration presses with at most this share of the force at which the client stops."""


class AttemptFailed(FrankaVlaError):
    """`reason` is one of a few short phrases, to count by; the message adds the particulars."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail
        self.step: int | None = None
        """The index of the task's step that failed, or their number if all were done in vain."""
        self.states: list[WorldState] = []
        """What the attempt had come to: one for each policy step, and then the last."""

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


def tally(reasons: Iterable[str]) -> str:
    return ", ".join(f"{count} × {reason}" for reason, count in Counter(reasons).most_common())
