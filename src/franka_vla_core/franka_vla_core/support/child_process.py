"""Calling a function in a child process, which never outlives its parent.

The two exchange pickles over a socket pair that nothing else can open. They may be different
Pythons, with NumPy 1.26 on one side and NumPy 2 on the other.
"""

import faulthandler
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import IO, Any

from franka_vla_core.errors import Fault, FrankaVlaError

SHUTDOWN_S = 20.0
"""How long a child may take to clean up, once its parent has let go."""
STANDARD_ERROR = 2
_PROTOCOL = 4
"""From 5 on, NumPy 1.26 cannot read the arrays of NumPy 2."""


class ProcessEnded(Fault):
    """A child process gave no answer. The message says how it ended."""


class ChildProcess:
    """A running `command` that calls `answer_calls`. All that it prints goes to `output`."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str] | None = None,
        output: IO[bytes] | int = STANDARD_ERROR,
    ) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                pass_fds=[theirs.fileno()],
                process_group=0,  # so that Ctrl-C reaches only the parent
            )

    def call(self, *arguments: object) -> Any:
        self.send(*arguments)
        return self.receive()

    def send(self, *arguments: object) -> None:
        with suppress(OSError):  # `receive` reports a dead child
            self.connection.send_bytes(pickle.dumps(arguments, _PROTOCOL))

    def receive(self) -> Any:
        """Return the answer to the last call, or raise its error or `ProcessEnded`."""
        try:
            answer = self.connection.recv()
        except (EOFError, OSError) as error:
            status = self.close()
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise ProcessEnded(cause) from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self, patience_s: float = SHUTDOWN_S) -> int:
        """Let the child end, or kill it after `patience_s`. Return its exit status."""
        self.connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience_s)
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)  # it may be a shell around the program
        return self._process.wait()


def answer_calls(function: Callable[..., object], shutdown_s: float = SHUTDOWN_S) -> None:
    """Answer the `ChildProcess` that started this process, until it closes or its process dies.

    From then on this process has `shutdown_s` left, even in the middle of a call. An error that
    is meant for the user is raised in the parent, and any other is raised here.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.enable()
    with Connection(int(sys.argv.pop())) as parent:
        os.set_inheritable(parent.fileno(), False)  # or a grandchild would hide this one's death
        lifeline = (os.dup(parent.fileno()), shutdown_s)
        threading.Thread(target=_end_with_the_parent, args=lifeline, daemon=True).start()
        with suppress(EOFError, ConnectionError):
            while True:
                arguments = parent.recv()
                try:
                    answer = function(*arguments)
                except (FrankaVlaError, OSError) as error:
                    answer = error
                parent.send_bytes(pickle.dumps(answer, _PROTOCOL))


def _end_with_the_parent(socket: int, shutdown_s: float) -> None:
    hang_up = select.poll()
    hang_up.register(socket, select.POLLHUP)  # comes however the parent ends, SIGKILL included
    hang_up.poll()
    time.sleep(shutdown_s)
    os._exit(0)
