"""The node's handle on the process that `simulator.py` describes."""

import multiprocessing
import subprocess
from typing import Any

from franka_vla_core.errors import InputError
from franka_vla_core.wire import pack, unpack


class SimulatorProcess:
    def __init__(self, python: str) -> None:
        self._connection, far_end = multiprocessing.Pipe()
        with far_end:
            command = [python, "-m", f"{__package__}.simulator", str(far_end.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[far_end.fileno()])

    def call(self, method: str, **arguments: object) -> Any:
        try:
            self._connection.send_bytes(pack({"method": method, **arguments}))
            reply = unpack(self._connection.recv_bytes())
        except (EOFError, ConnectionError) as error:
            raise InputError(
                "The simulator ended; its own message is above. If it lacks MuJoCo, set the "
                "parameter `python` to one that has it, such as .venv/bin/python."
            ) from error
        if "error" in reply:
            raise InputError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        self._connection.close()
        self._process.wait()
