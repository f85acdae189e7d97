"""One operator's command at a time, each on a thread of its own so that `stop` is always heard."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from franka_vla_core.errors import FrankaVlaError


@dataclass(frozen=True)
class Answer:
    success: bool
    message: str


@dataclass(frozen=True)
class Job:
    """What a command's work is given."""

    stop: threading.Event = field(default_factory=threading.Event)
    answer: Future[Answer] = field(default_factory=Future)

    def reply(self, answer: Answer) -> None:
        """Answer the operator. Only the first answer counts, so work may answer early."""
        if not self.answer.done():
            self.answer.set_result(answer)


@dataclass(frozen=True)
class Status:
    activity: str = "idle"
    last: Answer = Answer(True, "Waiting for /vla/start.")


class Jobs:
    """A command that comes while another runs is refused, never queued."""

    def __init__(self, on_change: Callable[[Status], None]) -> None:
        self.status = Status()
        self._on_change = on_change
        self._lock = threading.Lock()
        self._current: tuple[Job, threading.Thread] | None = None
        self._is_closed = False

    def run(self, activity: str, work: Callable[[Job], Answer]) -> Answer:
        """Begin the work, and return its first answer."""
        with self._lock:
            if self._is_closed:
                return Answer(False, "The client is shutting down.")
            if self._current:
                return Answer(False, f"The client is {self.status.activity}. Wait, or stop it.")
            job = Job()
            self._current = job, threading.Thread(target=self._work, args=(job, work))
            self._set(Status(activity, self.status.last))
            self._current[1].start()
        return job.answer.result()

    def stop(self) -> Answer:
        """Stop the current command, and return once it has ended."""
        with self._lock:
            current = self._current
        if current is None:
            return Answer(True, "Nothing was running.")
        current[0].stop.set()
        current[1].join()
        return Answer(True, self.status.last.message)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self.stop()

    def _work(self, job: Job, work: Callable[[Job], Answer]) -> None:
        answer = Answer(False, "The client failed, and its log has the traceback.")
        try:
            answer = work(job)
        except (FrankaVlaError, OSError) as error:
            answer = Answer(False, str(error))
        finally:
            with self._lock:
                self._current = None
                self._set(Status(last=answer))
            job.reply(answer)

    def _set(self, status: Status) -> None:
        self.status = status
        self._on_change(status)
