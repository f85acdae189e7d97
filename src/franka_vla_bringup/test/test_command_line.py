"""The franka-vla command as a user runs it, against servers on real sockets."""

import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import yaml
from scripted_runs import SMALL_CAMERAS, Sweep, read_topic, worst_share
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from franka_vla_bringup.simulated_run import SceneChoice
from franka_vla_core.policy import Replay
from franka_vla_core.transport import wire

COMMAND = [sys.executable, "-m", "franka_vla_bringup.cli"]


@pytest.fixture
def rig(tmp_path):
    path = tmp_path / "rig.yaml"
    path.write_text(json.dumps({"cameras": SMALL_CAMERAS, "guards": {"reply_timeout_s": 3}}))
    return path


@contextmanager
def stock_server(second_reply=None, policy=None):
    """Like openpi's: empty metadata, then a reply a request. `second_reply` replaces one."""
    policy, asked_twice = policy or Sweep(), threading.Event()

    def converse(connection):
        with suppress(ConnectionClosed):
            connection.send(wire.pack({}))
            for number, frame in enumerate(connection):
                if number == 1:
                    asked_twice.set()
                if number == 1 and second_reply:
                    second_reply(connection)
                else:
                    connection.send(wire.pack(policy.infer(wire.unpack(frame))))

    with serve(converse, "127.0.0.1", 0, compression=None, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}", asked_twice


def result_of(run):
    return json.loads((run / "summary.json").read_text())["result"]


def test_a_recorded_episode_replays_to_success(franka_vla, rig, tmp_path):
    data, run = tmp_path / "data", tmp_path / "run"
    assert franka_vla("generate", "--episodes", 1, "--out", data, "--rig", rig)[1] is None
    serving = [*COMMAND, "serve", data, "--port", "0"]
    with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as server:
        try:
            words = (word for line in server.stdout for word in line.split())
            url = next(word.rstrip(".,:") for word in words if word.startswith("ws://"))
            arguments = ["--sim", "--task", "pick_place", "--server", url]
            out, error = franka_vla(
                "run", *arguments, "--out", run, "--rig", rig, "--latency", 0.45
            )
            _, mismatch = franka_vla(
                "run", *arguments, "--out", tmp_path / "no", "--rig", moved(rig)
            )
        finally:
            server.terminate()
    assert error is None
    assert str(run / "report.html") in out
    assert result_of(run)["outcome"] == "succeeded"
    assert worst_share(run) <= 1
    assert "cameras.front_1.pose is 100.0 mm" in mismatch


def moved(rig):
    data = yaml.safe_load(rig.read_text())
    data["cameras"]["front_1"]["pose"] = {"translation": [1.25, 0.45, 0.6]}
    rig.write_text(yaml.safe_dump(data))
    return rig


@pytest.mark.parametrize(
    ("second_reply", "cause"),
    [
        (lambda connection: connection.socket.shutdown(socket.SHUT_RDWR), "closed the connection"),
        (lambda connection: connection.send("ValueError: out of memory"), "out of memory"),
        (lambda connection: connection.send(bytes(wire.MAX_REPLY_BYTES + 1)), "larger than"),
        (lambda connection: None, "did not reply within 3 s"),
    ],
)
def test_a_failing_server_leaves_the_arm_at_rest(franka_vla, rig, tmp_path, second_reply, cause):
    with stock_server(second_reply) as (url, _):
        run = tmp_path / "run"
        _, error = franka_vla("run", "--sim", "--server", url, "--out", run, "--rig", rig)
    assert cause in error
    assert error.endswith("The arm is at rest.")
    assert result_of(run)["chunks"] == 1
    assert worst_share(run) <= 1


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_a_readable_run(franka_vla, rig, tmp_path, sent):
    run = tmp_path / "run"
    arguments = ["run", "--sim", "--out", run, "--rig", rig, "--steps", "100000"]
    with (
        stock_server(policy=Sweep(0.0)) as (url, asked_twice),
        subprocess.Popen([*COMMAND, *arguments, "--server", url], stderr=subprocess.PIPE) as client,
    ):
        assert asked_twice.wait(120)
        while (run / "run.mcap").stat().st_size < 200_000 and client.poll() is None:
            time.sleep(0.05)
        client.send_signal(sent)
        message = client.communicate(timeout=120)[1].decode()
    assert client.returncode != 0
    assert "Traceback" not in message
    if sent == signal.SIGKILL:
        assert franka_vla("report", run)[1] is None
        assert result_of(run)["outcome"] == "cut_off"
        assert result_of(run)["chunks"] >= 1
    else:
        assert "Stopped on request" in message
        assert np.abs(read_topic(run, "/vla/state")[-1][1].velocity).max() < 0.02
        assert worst_share(run) <= 1


def test_check_tries_everything_and_names_what_fails(franka_vla, rig, tmp_path):
    with stock_server() as (url, _):
        out, error = franka_vla(
            "check", "--sim", "--server", url, "--rig", rig, "--out", tmp_path / "o"
        )
    passed = [line[8:24].strip() for line in out.splitlines() if line.startswith("ok")]
    assert error is None
    assert passed == [
        "rig", "arm", "cameras", "goal delay", "overlay", "server", "policy latency", "trial chunk",
    ]  # fmt: skip
    with stock_server(policy=Sweep(1.0)) as (url, _):
        out, error = franka_vla("check", "--sim", "--server", url, "--rig", rig)
    assert "far from the arm" in out
    assert error.endswith("trial chunk.")


def test_the_trial_chunk_is_as_long_as_a_run_would_play(franka_vla, tmp_path):
    (tmp_path / "rig.yaml").write_text("motion: {exec_horizon: 7}")
    with stock_server() as (url, _):
        out, _ = franka_vla("check", "--sim", "--server", url, "--rig", tmp_path / "rig.yaml")
    assert " 7 steps pass the guards" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sim"], "Cannot reach a policy server"),
        (["--sim", "--rig", "missing.yaml"], "Cannot read missing.yaml"),
        (["--sim", "--limit-scale", "2"], "motion.limit_scale"),
        (["--sim", "--latency", "inf"], "--latency"),
        (["--task", "pick_place"], "Add --sim"),
        ([], "ros-jazzy"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(franka_vla, tmp_path, arguments, message):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"ws://127.0.0.1:{reserved.getsockname()[1]}"
        _, error = franka_vla("run", "--server", url, "--out", tmp_path / "run", *arguments)
    if not arguments and "packaged rig never moves" in error:
        return  # ROS is sourced here, so the next refusal applies.
    assert message in error
    assert "\n" not in error
    assert list(tmp_path.iterdir()) == []


def test_a_folder_in_use_is_left_alone(franka_vla, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "already in use" in franka_vla("demo", "--out", tmp_path)[1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_server_chooses_a_scenes_seed_but_never_a_file():
    def replay(**scene):
        return Replay(episode=0, steps=1, prompt="", scene={"seed": 7} | scene)

    foreign = replay(task="/elsewhere/pick_place", randomization={"texture_folder": "/elsewhere"})
    spec = SceneChoice("pick_place").spec(foreign)
    assert (spec.task, spec.seed, spec.randomization.texture_folder) == ("pick_place", 7, None)
    assert SceneChoice("pick_place", seed=3).spec(foreign).seed == 3
    assert SceneChoice().spec(replay(task="theirs.py")).task is None


def test_the_table_is_not_measured_with_another_robots_fingers(franka_vla):
    assert "Give --rig" in franka_vla("calibrate", "table")[1]


def test_help_lists_the_commands_in_the_order_of_the_loop(franka_vla):
    text = franka_vla("--help")[0]
    names = ("demo", "calibrate", "check", "generate", "train", "serve", "eval", "run")
    places = [re.search(rf"^\W+{name}  ", text, re.MULTILINE).start() for name in names]
    assert places == sorted(places)


def test_without_viser_the_view_is_refused_before_anything_runs(franka_vla, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "viser", None)
    run = ("run", "--sim", "--view", "--server", "ws://127.0.0.1:1", "--out", tmp_path / "run")
    for command in (run, ("view", tmp_path)):
        assert "The view needs viser" in franka_vla(*command)[1]
    assert not (tmp_path / "run").exists()
