"""Producing episodes in worker processes on this machine."""

import json
import os
import selectors
import subprocess
import sys
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from franka_vla_core.errors import FrankaVlaError
from franka_vla_sim.gpus import environment_for, visible_gpus
from sim_datagen.deaths import Deaths, exit_cause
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


def thread_limits() -> dict[str, str]:
    """Return the environment of a worker, which uses one core however many it has."""
    return {
        "LP_NUM_THREADS": "0",  # see `headless_context`
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "OPENCV_FOR_THREADS_NUM": "1",
    }


def worker_environments(count: int, gpus: Sequence[int]) -> list[dict[str, str]]:
    """Give the workers the GPUs in turn."""
    return [
        thread_limits()
        | dict(os.environ)
        | (environment_for(gpus[index % len(gpus)]) if gpus else {})
        for index in range(count)
    ]


def produce_locally(
    recipe: Recipe, orders: Sequence[Order], workers: int | None
) -> Generator[None]:
    """Yield whenever one more episode is staged. Closing the generator ends the workers.

    A worker that dies is replaced by one that makes its episode again.
    """
    gpus = visible_gpus() if recipe.settings.needs_gpu else []
    count = min(workers or len(gpus) or default_worker_count(), len(orders))
    waiting, deaths = iter(orders), Deaths()
    with selectors.DefaultSelector() as busy:

        def start(environment: Mapping[str, str]) -> _Worker:
            worker = _Worker(environment)
            busy.register(worker.answers, selectors.EVENT_READ, worker)
            return worker

        def dismiss(worker: _Worker) -> None:
            busy.unregister(worker.answers)
            worker.close()

        try:
            for worker in [start(each) for each in worker_environments(count, gpus)]:
                worker.begin(recipe, next(waiting))
            while busy.get_map():
                worker = busy.select()[0][0].data
                if cause := worker.cause_of_death():
                    deaths.count(worker.last_order[0], cause)
                    dismiss(worker)
                    start(worker.environment).begin(recipe, worker.last_order)
                    continue
                if order := next(waiting, None):
                    worker.order(order)
                else:
                    dismiss(worker)
                yield
        finally:
            for key in list(busy.get_map().values()):
                dismiss(key.data)


class _Worker:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = environment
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

    def begin(self, recipe: Recipe, order: Order) -> None:
        self._send(recipe.model_dump_json())
        self.order(order)

    def order(self, order: Order) -> None:
        self.last_order = order
        self._send(json.dumps([order[0], str(order[1])]))

    def cause_of_death(self) -> str | None:
        """Read the answer to the last order. Return None if its episode is staged."""
        line = self.answers.readline()
        if not line.endswith(b"\n"):
            return exit_cause(self._process.wait())
        answer = json.loads(line)
        if not answer:
            return None
        if answer["died"]:
            return str(answer["error"])
        if answer["errno"]:
            raise OSError(answer["errno"], answer["error"])
        raise FrankaVlaError(answer["error"])

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _send(self, line: str) -> None:
        with suppress(BrokenPipeError):  # `cause_of_death` reports a dead worker
            self._orders.write(line.encode() + b"\n")
            self._orders.flush()
