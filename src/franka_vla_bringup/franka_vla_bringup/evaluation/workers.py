"""Running trials in this process, or in several."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection
from multiprocessing.queues import SimpleQueue

from franka_vla_bringup.evaluation.simulated_trial import Brief, Delivery, Order, TrialRunner
from franka_vla_sim.gpus import environment_for, visible_gpus
from sim_datagen.local_workers import core_count, thread_limits

type Submit = Callable[[Order], Future[Delivery]]

_runner: TrialRunner
"""A worker process's own."""


@contextmanager
def trial_workers(brief: Brief, count: int, stop: threading.Event) -> Iterator[Submit]:
    """Yield a function that starts a trial. Leaving the block abandons those under way."""
    if count == 1:
        with closing(TrialRunner(brief, stop)) as runner:
            yield lambda order: _finished(runner.run(order))
        return
    for name, value in thread_limits(core_count() // count).items():
        os.environ.setdefault(name, value)
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    gpus = visible_gpus() if brief.world == "isaac" else []
    environments: SimpleQueue[dict[str, str]] = context.SimpleQueue()
    for index in range(count):
        environments.put(environment_for(gpus[index % len(gpus)]) if gpus else {})
    with (
        ProcessPoolExecutor(count, context, _start, (brief, lifeline, environments)) as pool,
        our_end,
    ):

        def submit(order: Order) -> Future[Delivery]:
            # A worker inherits this mask, so Ctrl-C reaches only the parent even while it starts.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                return pool.submit(_run, order)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)

        yield submit


def _finished(delivery: Delivery) -> Future[Delivery]:
    future: Future[Delivery] = Future()
    future.set_result(delivery)
    return future


def _start(brief: Brief, lifeline: Connection, environments: "SimpleQueue[dict[str, str]]") -> None:
    def end_with_the_parent() -> None:
        lifeline.poll(None)  # It closes however the parent ends, SIGKILL included.
        os._exit(0)

    global _runner
    os.environ.update(environments.get())
    threading.Thread(target=end_with_the_parent, daemon=True).start()
    _runner = TrialRunner(brief, threading.Event())


def _run(order: Order) -> Delivery:
    return _runner.run(order)
