"""Workers that die or hang: each episode gets several tries, and the user hears of every one."""

import faulthandler
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from franka_vla_core.errors import Fault, FrankaVlaError
from franka_vla_sim.worlds import WorldName

MAX_TRIES = 5
MAX_STALL_S = 1800.0
"""For one attempt or one frame. Isaac Sim may compile its shaders for many minutes."""
_STANDARD_ERROR = 2


def is_death(error: object, world: WorldName) -> bool:
    """Isaac Sim has a process of its own, whose end its worker sees as a `Fault`."""
    return world == "isaac" and isinstance(error, Fault)


class Deaths:
    """How many workers each episode has cost in this run."""

    def __init__(self) -> None:
        self._counts = Counter[int]()

    def count(self, episode: int, cause: str) -> None:
        """Say that the episode is made again, or raise if it has had all its tries."""
        self._counts[episode] += 1
        tries = self._counts[episode]
        if tries == MAX_TRIES:
            raise FrankaVlaError(
                f"{tries} workers in a row died on episode {episode} (the last: {cause}). If they "
                "ran out of memory, give fewer --workers. No finished episode is lost: the same "
                "command continues."
            )
        print(
            f"A worker died on episode {episode} ({cause}). Starting another to retry it, "
            f"try {tries + 1} of {MAX_TRIES}.",
            file=sys.stderr,
            flush=True,
        )


@contextmanager
def watchdog() -> Iterator[Callable[[], None]]:
    """Yield a function to call now and then. Without a call for `MAX_STALL_S`, the process ends.

    It prints where it hung. The timer needs no interpreter lock, so it works in stuck C code too.
    """
    try:
        yield lambda: faulthandler.dump_traceback_later(
            MAX_STALL_S, exit=True, file=_STANDARD_ERROR
        )
    finally:
        faulthandler.cancel_dump_traceback_later()


def exit_cause(status: int) -> str:
    """Return how a process ended, in words. A negative status is a signal's number."""
    return f"{signal.strsignal(-status)}" if status < 0 else f"exit status {status}"
