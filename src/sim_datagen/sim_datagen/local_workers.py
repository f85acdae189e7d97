"""Producing episodes in worker processes on this machine."""

import json
import os
import selectors
import subprocess
import sys
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from franka_vla_core.errors import FrankaVlaError
from franka_vla_sim.gpus import environment_for, visible_gpus
from sim_datagen.recipe import Recipe

type Order = tuple[int, Path]
"""An episode's index, and the folder to stage it in."""

WORKER_BYTES = 1_500_000_000
MAX_DEFAULT_WORKERS = 16


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def default_worker_count() -> int:
    """One a core, as far as memory allows."""
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(min(core_count(), memory_bytes // WORKER_BYTES, MAX_DEFAULT_WORKERS), 1)


def thread_limits(cores: int) -> dict[str, str]:
    """Return the environment of a worker that has this many cores to itself."""
    return {
        "LP_NUM_THREADS": str(cores if cores > 1 else 0),  # 0: Mesa draws in the calling thread
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "OPENCV_FOR_THREADS_NUM": "1",
    }


def worker_environments(count: int, gpus: Sequence[int]) -> list[dict[str, str]]:
    """Share out the cores, and give the workers the GPUs in turn."""
    return [
        thread_limits(core_count() // count)
        | dict(os.environ)
        | (environment_for(gpus[index % len(gpus)]) if gpus else {})
        for index in range(count)
    ]


def produce_locally(
    recipe: Recipe, orders: Sequence[Order], workers: int | None
) -> Generator[None]:
    """Yield whenever one more episode is staged. Closing the generator ends the workers."""
    gpus = visible_gpus() if recipe.settings.needs_gpu else []
    count = min(workers or len(gpus) or default_worker_count(), len(orders))
    waiting = iter(orders)
    with ExitStack() as cleanup:
        busy = cleanup.enter_context(selectors.DefaultSelector())
        for environment in worker_environments(count, gpus):
            worker = cleanup.enter_context(closing(_Worker(environment)))
            busy.register(worker.answers, selectors.EVENT_READ, worker)
        for key in busy.get_map().values():
            key.data.send(recipe.model_dump_json())
            key.data.order(next(waiting))
        while busy.get_map():
            for key, _ in busy.select():
                key.data.read_answer()
                if order := next(waiting, None):
                    key.data.order(order)
                else:
                    busy.unregister(key.fileobj)
                yield


class _Worker:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "sim_datagen.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            process_group=0,  # so that Ctrl+C reaches only the parent
        )
        assert self._process.stdin
        assert self._process.stdout
        self._orders, self.answers = self._process.stdin, self._process.stdout

    def send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # `read_answer` reports a dead worker
            self._orders.write(line.encode() + b"\n")
            self._orders.flush()

    def order(self, order: Order) -> None:
        self.send(json.dumps([order[0], str(order[1])]))

    def read_answer(self) -> None:
        line = self.answers.readline()
        if not line:
            raise FrankaVlaError(
                f"A worker ended with status {self._process.wait()}; if it ran out of memory, "
                "give fewer --workers. No finished episode is lost: the same command continues."
            )
        if answer := json.loads(line):
            if answer["errno"]:
                raise OSError(answer["errno"], answer["error"])
            raise FrankaVlaError(answer["error"])

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
