"""One operator's command at a time, each on a thread of its own so that `stop` is always heard."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from franka_vla_core.errors import FrankaVlaError, with_notes


@dataclass(frozen=True)
class JobAnswer:
    """What the operator is told of a command."""

    success: bool
    message: str


@dataclass(frozen=True)
class Job:
    """What a command's work is given."""

    stop: threading.Event = field(default_factory=threading.Event)
    answer: Future[JobAnswer] = field(default_factory=Future)

    def reply(self, answer: JobAnswer) -> None:
        """Answer the operator. Only the first answer counts, so work may answer early."""
        if not self.answer.done():
            self.answer.set_result(answer)


@dataclass(frozen=True)
class JobStatus:
    """What the client is doing, and how its last command ended."""

    activity: str = "idle"
    last: JobAnswer = JobAnswer(True, "Waiting for /vla/start.")


class Jobs:
    """The runner of commands. One that comes while another runs is refused, never queued."""

    def __init__(self, on_change: Callable[[JobStatus], None]) -> None:
        self.status = JobStatus()
        self._on_change = on_change
        self._lock = threading.Lock()
        self._current: tuple[Job, threading.Thread] | None = None
        self._is_closed = False

    def run(self, activity: str, work: Callable[[Job], JobAnswer]) -> JobAnswer:
        """Begin the work, and return its first answer."""
        with self._lock:
            if self._is_closed:
                return JobAnswer(False, "The client is shutting down.")
            if self._current:
                return JobAnswer(False, f"The client is {self.status.activity}. Wait, or stop it.")
            job = Job()
            self._current = job, threading.Thread(target=self._work, args=(job, work))
            self._set(JobStatus(activity, self.status.last))
            self._current[1].start()
        return job.answer.result()

    def stop(self) -> JobAnswer:
        """Stop the current command, and return once it has ended."""
        with self._lock:
            current = self._current
        if current is None:
            return JobAnswer(True, "Nothing was running.")
        current[0].stop.set()
        current[1].join()
        return JobAnswer(True, self.status.last.message)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self.stop()

    def _work(self, job: Job, work: Callable[[Job], JobAnswer]) -> None:
        answer = JobAnswer(False, "The client failed, and its log has the traceback.")
        try:
            answer = work(job)
        except (FrankaVlaError, OSError) as error:
            answer = JobAnswer(False, with_notes(str(error), error))
        except Exception as error:
            answer = JobAnswer(False, with_notes(answer.message, error))
            raise
        finally:
            with self._lock:
                self._current = None
                self._set(JobStatus(last=answer))
            job.reply(answer)

    def _set(self, status: JobStatus) -> None:
        self.status = status
        self._on_change(status)
