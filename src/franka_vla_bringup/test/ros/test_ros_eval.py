"""`eval --real` against the simulated-robot node, with an operator at a pseudo-terminal."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
import rclpy
from ros_bench import Bench, read_summary, ros_arguments

from franka_vla_client.log.reader import read_log

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture
def bench(tmp_path):
    rclpy.init()
    bench = Bench(tmp_path)
    try:
        bench.start_robot()
        yield bench
    finally:
        bench.close()
        rclpy.shutdown()


def test_trials_are_scored_on_the_arm_until_a_reflex_ends_the_session(bench):
    server = bench.serve("turning", Path(__file__).with_name("turning_server.py"))
    out, (keyboard, terminal) = bench.folder / "scores", pty.openpty()
    options = ["--real", "--server", server, "--prompt", "turn", "--trials", "3", "--videos", "0"]
    files = ["--rig", bench.rig, "--out", out, *ros_arguments(use_sim_time="true")]
    command = [sys.executable, "-m", "franka_vla_bringup.cli", "eval", *options, *files]
    with (bench.folder / "client.log").open("w") as log:
        session = subprocess.Popen(command, stdin=terminal, stdout=log, stderr=log)
    bench.processes["client"] = session

    def answer(question, time, keys=""):
        bench.wait(lambda: bench.log("client").count(question) == time, "robot", "client")
        os.write(keyboard, f"{keys}\n".encode())

    def start_trial(number):
        answer("Open the gripper?", number)
        answer("Move home?", number)
        answer("Start the policy?", number)
        bench.wait(lambda: bench.log("client").count("Running.") == number, "robot", "client")
        bench.await_motion()

    bench.call("/simulated_robot/task_succeeded")
    start_trial(1)
    answer("Press Enter to end the trial", 1)
    answer("Verdict?", 1, "s")
    start_trial(2)
    assert json.loads((out / "results.json").read_text())["scores"][0]["successes"] == 1
    assert not bench.set("/simulated_robot", reflex=True)
    answer("Verdict?", 2, "f")

    assert bench.wait(session.poll, "robot") == 1
    assert "Nothing moves until" in bench.log("client")
    assert "Trial 3" not in bench.log("client")
    results = json.loads((out / "results.json").read_text())
    assert [(score["successes"], score["trials"]) for score in results["scores"]] == [(1, 2)]
    first, second = results["attempts"]
    assert read_summary(out / "runs" / first["id"])["result"]["at_rest"]
    assert "reflex" in second["fault"]
    ended, homed = (read_log(out / "runs" / each["id"] / "run.mcap") for each in (first, second))
    assert abs(homed.state.values[0, 0]) < 0.002 < abs(ended.state.values[-1, 0])
