"""Trying a request again when its worker has died, for jobs that write a dataset."""

import sys
from collections import Counter

from franka_vla_core.errors import FrankaVlaError
from sim_datagen.workers.pool import Death

MAX_TRIES = 5
"""How many workers one piece may cost."""


class Retries:
    """Counts the deaths on each piece of a job, such as "episode 3"."""

    def __init__(self) -> None:
        self._tries = Counter[str]()

    def announce(self, piece: str, death: Death) -> None:
        """Say that it is tried again, or raise if it has been too often."""
        self._tries[piece] += 1
        if (tries := self._tries[piece]) == MAX_TRIES:
            raise FrankaVlaError(
                f"{tries} workers in a row died on {piece} (the last: {death.cause}). If they ran "
                "out of memory, give fewer --workers. No finished episode is lost: the same "
                "command continues."
            )
        print(
            f"A worker died on {piece} ({death.cause}). Starting another to retry it, "
            f"try {tries + 1} of {MAX_TRIES}.",
            file=sys.stderr,
            flush=True,
        )
