"""A `World` that lives in a child process.

Isaac Sim's application takes over the process that starts it: its arguments, Ctrl+C, its exit
status, and its copies of Warp and websockets. It also cannot start twice. In a child, none of that
reaches a command, cuRobo or the policy's connection. The two talk over a socket pair that nothing
else can open.
"""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, cast

from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import CameraFrame, CameraName
from franka_vla_core.errors import Fault, FrankaVlaError
from franka_vla_sim.layout import Layout
from franka_vla_sim.looks import Looks
from franka_vla_sim.world import Labels, World, WorldState

_SHUTDOWN_S = 20.0
_LAST_LINES = 15
_LAST_BYTES = 8000


class HostedWorld:
    """`command` runs a program that calls `host`, whose world is made from `arguments`."""

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        environment: Mapping[str, str],
        arguments: tuple[object, ...],
    ) -> None:
        self._name = name
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                env=environment,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        try:
            self._ask(*arguments)
        except BaseException:
            self._stop(patience_s=0)
            self._output.close()
            raise

    def reset(self, layout: Layout, looks: Looks) -> None:
        self._ask("reset", layout, looks)

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: bool) -> None:
        self._ask("step", position_rad, velocity_rad_s, close)

    def state(self) -> WorldState:
        return cast(WorldState, self._ask("state"))

    def render(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        return dict(self._ask("render", state, list(cameras)))

    def render_labels(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]:
        return dict(self._ask("render_labels", state, list(cameras)))

    def close(self) -> None:
        self._stop(_SHUTDOWN_S)
        self._output.close()

    def _ask(self, *message: object) -> Any:
        try:
            self._connection.send(message)
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            self._stop(_SHUTDOWN_S)
            raise Fault(
                f"{self._name} ended with status {self._process.returncode}. Its last output may "
                f"name the cause:\n{self._last_output()}"
            ) from error
        if isinstance(answer, FrankaVlaError):
            raise answer
        return answer

    def _stop(self, patience_s: float) -> None:
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience_s)
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)  # python.sh is a shell around the program
            self._process.wait()

    def _last_output(self) -> str:
        self._output.seek(max(self._output.seek(0, os.SEEK_END) - _LAST_BYTES, 0))
        return "\n".join(self._output.read().decode(errors="replace").splitlines()[-_LAST_LINES:])


def host(make_world: Callable[..., World]) -> None:
    """Answer the `HostedWorld` that started this process, until it closes or its process dies."""
    with Connection(int(sys.argv.pop())) as parent, suppress(EOFError, ConnectionError):
        os.set_inheritable(parent.fileno(), False)  # or a grandchild would hide this one's death
        try:
            world = make_world(*parent.recv())
        except FrankaVlaError as error:
            parent.send(error)
            return
        with closing(world):
            parent.send(None)
            while True:
                method, *arguments = parent.recv()
                try:
                    parent.send(getattr(world, method)(*arguments))
                except FrankaVlaError as error:
                    parent.send(error)
