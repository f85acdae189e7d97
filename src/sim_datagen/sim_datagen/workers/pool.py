"""What every kind of pool offers, and what each of its workers does with a request."""

import faulthandler
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Protocol

from franka_vla_core.errors import Fault
from franka_vla_core.support.child_process import STANDARD_ERROR, ProcessEnded
from sim_datagen.user_files import UserFiles

MAX_STALL_S = 1800.0
"""Between two signs of progress. Isaac Sim may compile its shaders for many minutes."""
THREAD_LIMITS = {
    "LP_NUM_THREADS": "0",  # see `headless_context`
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}
"""The environment of a worker, which uses one core however many it has."""

GpuUse = Literal["none", "shared", "needed"]
"""With `needed` there is a worker for each GPU. With `shared` there is one for each core, on
whatever GPUs there are: Warp leaves the encoding of videos to the cores."""
MAX_WORKERS_ON_A_GPU = 8


def gpu_use_of(world: str, planner: str = "cpu") -> GpuUse:
    if world == "isaac" or planner == "curobo":
        return "needed"
    return "shared" if world == "warp" else "none"


class Runner[Request, Result](Protocol):
    """Answers requests in a worker, which keeps it, and so its world, between them."""

    def run(
        self, request: Request, files: UserFiles, out: Path | None, on_progress: Callable[[], None]
    ) -> Result:
        """`files` and the folder `out` are those of the machine that this runs on."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Workload[Request, Result]:
    """What all requests to a pool share."""

    open_runner: Callable[[], Runner[Request, Result]]
    """Is pickled, and called once in each worker. Ray may store it, so it holds no secret."""
    files: UserFiles
    gpu_use: GpuUse
    fault_is_death: bool
    """Whether a `Fault` means that the simulator is lost, as when Isaac Sim's process ends."""
    servers: Sequence[str] = ()
    """The policy servers that every worker must reach."""

    @cached_property
    def setup(self) -> bytes:
        """The first argument of `run_in_worker`."""
        return pickle.dumps((self.open_runner, self.fault_is_death))


@dataclass(frozen=True)
class Death:
    """Stands in for a result: the worker died or hung, and will be replaced."""

    cause: str


class Pool[Request, Result](Protocol):
    """Runs requests side by side. Whether to repeat one after a `Death` is the caller's choice."""

    @property
    def has_room(self) -> bool: ...

    @property
    def is_busy(self) -> bool: ...

    def submit(self, request: Request, out: Path | None = None) -> None:
        """Start a request, whose files end up in the folder `out` on this machine."""

    def finished(self, timeout_s: float | None = None) -> list[tuple[Request, Result | Death]]:
        """Wait for a request to end. Raise an error that its worker survived."""

    def close(self) -> None:
        """End all workers at once. Closing twice does no harm."""


def run_in_worker(setup: bytes, request: object, files: UserFiles, out: Path | None) -> object:
    """Return the result, or raise `ProcessEnded` if the worker's simulator is lost."""
    runner, fault_is_death = None, pickle.loads(setup)[1]
    with watchdog() as feed:
        feed()
        try:
            runner = _runner(setup)
            return runner.run(request, files, out, feed)
        except Fault as fault:
            if not fault_is_death:
                raise
            _runner.cache_clear()
            if runner:
                runner.close()
            raise ProcessEnded(str(fault)) from None


@contextmanager
def watchdog() -> Iterator[Callable[[], None]]:
    """Yield a function to call now and then. Without a call for `MAX_STALL_S`, the process ends.

    It prints where it hung. The timer needs no interpreter lock, so it works in stuck C code too.
    """
    try:
        yield lambda: faulthandler.dump_traceback_later(MAX_STALL_S, exit=True, file=STANDARD_ERROR)
    finally:
        faulthandler.cancel_dump_traceback_later()


@lru_cache(maxsize=1)
def _runner(setup: bytes) -> Runner[Any, Any]:
    runner: Runner[Any, Any] = pickle.loads(setup)[0]()
    return runner
