"""Running trials in processes of their own, so that a crash costs one attempt."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait

from franka_vla_core.errors import Fault
from franka_vla_eval.simulated_trial import TrialRequest, TrialResult, TrialRunner, WorkerConfig
from franka_vla_sim.gpus import environment_for, visible_gpus
from sim_datagen.deaths import exit_cause
from sim_datagen.local_workers import thread_limits


@dataclass(frozen=True)
class Crash:
    """A request whose worker, or whose worker's simulator, died."""

    request: TrialRequest
    cause: str


class Workers:
    """Up to `count` processes, each started when a trial needs it. Closing ends them at once."""

    def __init__(self, config: WorkerConfig, count: int) -> None:
        for name, value in thread_limits().items():
            os.environ.setdefault(name, value)
        gpus = visible_gpus() if config.world == "isaac" else []
        self._workers = [
            _Worker(config, environment_for(gpus[index % len(gpus)]) if gpus else {})
            for index in range(count)
        ]

    @property
    def has_room(self) -> bool:
        return any(worker.request is None for worker in self._workers)

    @property
    def is_busy(self) -> bool:
        return any(worker.request for worker in self._workers)

    def submit(self, request: TrialRequest) -> None:
        next(worker for worker in self._workers if worker.request is None).begin(request)

    def finished(self, timeout_s: float) -> Iterator[TrialResult | Crash]:
        busy = {worker.pipe: worker for worker in self._workers if worker.request}
        ready = wait(list(busy), timeout_s)
        yield from (worker.result() for pipe, worker in busy.items() if pipe in ready)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class NoWorkers:
    """Runs each trial in this process, which saves the seconds that a worker takes to start."""

    def __init__(self, config: WorkerConfig, stop: threading.Event) -> None:
        self._runner = TrialRunner(config, stop)
        self._request: TrialRequest | None = None

    @property
    def has_room(self) -> bool:
        return self._request is None

    @property
    def is_busy(self) -> bool:
        return self._request is not None

    def submit(self, request: TrialRequest) -> None:
        self._request = request

    def finished(self, timeout_s: float) -> Iterator[TrialResult | Crash]:
        request, self._request = self._request, None
        if request:
            yield self._runner.run(request)

    def close(self) -> None:
        self._runner.close()


class _Worker:
    pipe: Connection

    def __init__(self, config: WorkerConfig, environment: Mapping[str, str]) -> None:
        self.request: TrialRequest | None = None
        self._config, self._environment = config, environment
        self._process: multiprocessing.process.BaseProcess | None = None

    def begin(self, request: TrialRequest) -> None:
        self.request = request
        with suppress(ConnectionError):  # `result` reports a dead worker.
            if self._process is None:
                self._start()
                self.pipe.send(self._config)
            self.pipe.send(request)

    def result(self) -> TrialResult | Crash:
        assert self.request
        request, self.request = self.request, None
        try:
            answer: TrialResult | Exception = self.pipe.recv()
        except (EOFError, OSError):
            return Crash(request, f"A worker died ({exit_cause(self.close(wait_s=1))}).")
        if isinstance(answer, Fault):  # Isaac Sim runs in a further process.
            self.close()
            return Crash(request, str(answer))
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self, wait_s: float = 0) -> int:
        """End the process, and return its exit status."""
        process, self._process = self._process, None
        if process is None:
            return 0
        process.join(wait_s)
        process.kill()
        process.join()
        self.pipe.close()
        return process.exitcode or 0

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        process = context.Process(target=_work, args=(far_end, self._environment))
        resource_tracker.ensure_running()  # Or its start would lift the mask below.
        # A worker inherits this mask, so Ctrl-C reaches only the parent even while it starts.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with far_end:
                process.start()
            self._process = process
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _work(pipe: Connection, environment: Mapping[str, str]) -> None:
    def end_with_the_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()  # This returns however the parent ends, SIGKILL included.
        os._exit(0)

    os.environ.update(environment)
    threading.Thread(target=end_with_the_parent, daemon=True).start()
    with (
        suppress(EOFError, ConnectionError),
        closing(TrialRunner(pipe.recv(), threading.Event())) as runner,
    ):
        while True:
            pipe.send(_attempted(runner, pipe.recv()))


def _attempted(runner: TrialRunner, request: TrialRequest) -> TrialResult | Exception:
    try:
        return runner.run(request)
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return error
