"""Runs a robot's driver so that it ends only once the arm has had time to stop.

    python outlast.py COMMAND...

Ctrl-C and a closed terminal reach every process of a launch at once. The client then brakes, which
needs the driver. A client on another computer brakes too, since the gripper falls silent.

`ros2 launch` runs this on the system's Python, so it uses only the standard library.
"""

import signal
import subprocess
import sys
import time
from contextlib import suppress

BRAKING_S = 3.0
"""To notice the silence, for the longest overlap, and for the longest goal."""
_ENDING_S = 5.0
_POLL_S = 0.05


def outlast(command: list[str], braking_s: float = BRAKING_S) -> int:
    """Return the command's exit status."""
    asked_at_s: list[float] = []
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT):
        signal.signal(number, lambda *_: asked_at_s.append(time.monotonic()))
    # In a session of its own it hears nothing from the terminal. It keeps Python's deafness to
    # SIGPIPE, or its next log line would kill it once the launch is gone.
    driver = subprocess.Popen(command, start_new_session=True, restore_signals=False)
    while driver.poll() is None and not (
        asked_at_s and time.monotonic() > asked_at_s[0] + braking_s
    ):
        time.sleep(_POLL_S)
    driver.terminate()
    with suppress(subprocess.TimeoutExpired):
        driver.wait(_ENDING_S)
    driver.kill()
    status = driver.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(outlast(sys.argv[1:]))
