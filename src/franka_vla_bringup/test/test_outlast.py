"""A driver outlives its terminal for as long as the arm needs to stop, and no longer."""

import os
import signal
import subprocess
import sys
import time

import pytest

from franka_vla_bringup.launching import outlast

# Like a C++ node, it leaves SIGPIPE as it finds it. It notes when it is asked to end.
DRIVER = """
trap 'date +%s.%N > "$0"; exit 0' TERM
echo ready
while true; do echo logging; sleep 0.05; done
"""


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_the_driver_runs_on_while_the_client_brakes(tmp_path, number):
    ended = tmp_path / "ended"
    command = [sys.executable, "-I", outlast.__file__, "sh", "-c", DRIVER, ended]
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, start_new_session=True, **quiet) as launch:
        assert launch.stdout.readline() == b"ready\n"
        asked_s = time.time()
        os.killpg(launch.pid, number)  # As a terminal does.
        launch.stdout.close()  # The launch is gone, and the driver's log goes nowhere.
        assert launch.wait() == 0
    assert float(ended.read_text()) - asked_s >= outlast.BRAKING_S


def test_a_driver_that_fails_fails_the_wrapper():
    assert subprocess.run([sys.executable, outlast.__file__, "sh", "-c", "exit 7"]).returncode == 7
