"""Pools on this machine."""

import os
import sys
from collections.abc import Sequence
from multiprocessing.connection import wait
from pathlib import Path

from franka_vla_core.support.child_process import ChildProcess, ProcessEnded
from franka_vla_sim.rendering.gpus import environment_for, usable_gpus, visible_gpus
from sim_datagen.workers.pool import MAX_WORKERS_ON_A_GPU, THREAD_LIMITS, Death, Workload

WORKER_BYTES = 1_500_000_000
MAX_DEFAULT_WORKERS = 16
_COMMAND = (sys.executable, "-P", "-m", "sim_datagen.workers")
"""Unlike `multiprocessing`, this does not run the user's script again."""


def default_worker_count() -> int:
    """One a core, as far as memory allows."""
    cores = len(os.sched_getaffinity(0))
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(min(cores, memory_bytes // WORKER_BYTES, MAX_DEFAULT_WORKERS), 1)


def worker_environments(count: int, gpus: Sequence[int]) -> list[dict[str, str]]:
    """Give the workers the GPUs in turn."""
    return [
        THREAD_LIMITS
        | dict(os.environ)
        | (environment_for(gpus[index % len(gpus)]) if gpus else {})
        for index in range(count)
    ]


class LocalPool[Request, Result]:
    """A `Pool` of child processes, each started when a request needs it."""

    def __init__(self, workload: Workload[Request, Result], workers: int | None) -> None:
        if workload.gpu_use == "needed":
            gpus = visible_gpus()
            count = workers or len(gpus)
        else:
            gpus = usable_gpus() if workload.gpu_use == "shared" else []
            count = workers or min(
                default_worker_count(), len(gpus) * MAX_WORKERS_ON_A_GPU or MAX_DEFAULT_WORKERS
            )
        self._workload, self._environments = workload, worker_environments(count, gpus)
        self._children: dict[int, ChildProcess] = {}
        self._running: dict[int, Request] = {}

    @property
    def has_room(self) -> bool:
        return len(self._running) < len(self._environments)

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def submit(self, request: Request, out: Path | None = None) -> None:
        slot = next(each for each in range(len(self._environments)) if each not in self._running)
        if slot not in self._children:
            self._children[slot] = ChildProcess(_COMMAND, self._environments[slot])
        self._running[slot] = request
        self._children[slot].send(self._workload.setup, request, self._workload.files, out)

    def finished(self, timeout_s: float | None = None) -> list[tuple[Request, Result | Death]]:
        busy = {self._children[slot].connection: slot for slot in self._running}
        ready = wait(list(busy), timeout_s) if busy else []
        # One at a time, so that an error in another does not lose this one's result.
        return [self._collect(busy[each]) for each in busy if each in ready[:1]]

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1].close(patience_s=0)

    def _collect(self, slot: int) -> tuple[Request, Result | Death]:
        request = self._running.pop(slot)
        try:
            return request, self._children[slot].receive()
        except ProcessEnded as ended:
            self._children.pop(slot).close(patience_s=0)
            return request, Death(str(ended))


class InProcessPool[Request, Result]:
    """A `Pool` with no workers, which saves the seconds that one takes to start."""

    def __init__(self, workload: Workload[Request, Result]) -> None:
        self._runner, self._files = workload.open_runner(), workload.files
        self._waiting: list[tuple[Request, Path | None]] = []

    @property
    def has_room(self) -> bool:
        return not self._waiting

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def submit(self, request: Request, out: Path | None = None) -> None:
        self._waiting.append((request, out))

    def finished(self, timeout_s: float | None = None) -> list[tuple[Request, Result | Death]]:
        waiting, self._waiting = self._waiting, []
        return [
            (each, self._runner.run(each, self._files, out, lambda: None)) for each, out in waiting
        ]

    def close(self) -> None:
        self._runner.close()
