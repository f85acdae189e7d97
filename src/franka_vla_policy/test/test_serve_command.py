import os
import re
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from small_demonstrations import without_contract

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_core.transport.remote_policy import RemotePolicy
from franka_vla_data.description import Description
from franka_vla_data.recorder import EpisodeRecorder
from franka_vla_data.writer import DatasetWriter
from franka_vla_policy import cli
from franka_vla_policy.learning.manifest import read_manifest
from franka_vla_policy.replay import replay_server

CONTRACT = Contract.of_rig(load_rig(), (32, 24))
STATES = np.linspace(0, 0.04, 5 * 9, dtype=np.float32).reshape(5, 9)
IMAGES = dict.fromkeys(CONTRACT.policy.cameras.values(), np.zeros((3, 8, 8), np.uint8))


@pytest.fixture
def dataset(tmp_path):
    description = Description(format="v3.0", contract=CONTRACT)
    with DatasetWriter(tmp_path / "cubes", description) as writer:
        for number in range(2):
            with EpisodeRecorder(writer.staging_folder(number), description) as episode:
                for _ in STATES:
                    episode.add_frame(dict.fromkeys(CONTRACT.cameras, np.zeros((24, 32, 3), "u1")))
                scene = {"task": "pick_place", "seed": 40 + number}
                episode.finish(STATES, STATES[:, :8] + number, f"prompt {number}", scene=scene)
            writer.commit_next()
    return tmp_path / "cubes"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_serve_announces_the_episode_replays_it_and_stops_cleanly(dataset, stop):
    command = [sys.executable, "-c", "from franka_vla_policy.cli import main; main()", dataset]
    with subprocess.Popen(
        [*command, "--port", "0", "--episode", "1"],
        env=os.environ | {"FRANKA_VLA_API_KEY": "s3cret"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as server:
        try:
            said = ""
            while "Ctrl-C" not in said and (line := server.stdout.readline()):
                said += line
            url = re.search(r"ws://127\.0\.0\.1:\d+", said)[0]
            with RemotePolicy(url, "s3cret") as policy:
                reply = policy.infer({"state": STATES[0], "images": IMAGES})
                server.send_signal(stop)
                assert server.wait(60) == 0
        finally:
            server.kill()
        assert server.stdout.read() == "Stopped.\n"
    assert "a replay of episode 1 of cubes, not a learned policy" in said
    assert f"franka-vla run --server {url} --sim --task pick_place --seed 41 --out" in said
    assert "s3cret" not in said
    assert policy.announcement.contract == CONTRACT
    replay = policy.announcement.replay
    assert (replay.steps, replay.prompt, replay.scene["seed"]) == (5, "prompt 1", 41)
    np.testing.assert_array_equal(reply["actions"], (STATES[:, :8] + 1)[[*range(5), *[4] * 45]])


def test_a_dataset_from_elsewhere_is_served_under_the_rigs_interface(dataset):
    without_contract(dataset)
    with replay_server(dataset) as server, RemotePolicy(server.url) as policy:
        assert policy.announcement.contract is None
        assert policy.infer({"state": STATES[3]})["replay_frame"] == 3
    rig = load_rig(overrides={"policy": {"state_layout": "joints"}})
    with pytest.raises(InputError, match="has 9 numbers in each state, and the rig has 7"):
        replay_server(dataset, rig=rig)


def test_an_episode_that_is_not_there_is_one_message(dataset):
    with pytest.raises(InputError, match="no episode 2"):
        replay_server(dataset, 2)


def test_a_folder_that_is_not_there_is_told_from_an_empty_one(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        cli.serve(tmp_path / "slip", 0)
    with pytest.raises(InputError, match="no such folder"):
        read_manifest(tmp_path / "slip")
    with pytest.raises(InputError, match=r"has no meta/info\.json"):
        cli.serve(tmp_path, 0)
    with pytest.raises(InputError, match=r"has no checkpoint\.json"):
        read_manifest(tmp_path)


def test_a_busy_port_is_refused_before_a_checkpoint_is_read(tmp_path):
    (tmp_path / "checkpoint.json").write_text("damaged")
    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        pytest.raises(InputError, match="already in use"),
    ):
        cli.serve(tmp_path, other.getsockname()[1])


def test_a_host_beyond_loopback_needs_a_key_or_an_explicit_choice(dataset, monkeypatch, capsys):
    def introduce_and_stop(server, *_):
        with RemotePolicy(f"ws://127.0.0.1:{server.port}"):
            raise KeyboardInterrupt

    # This is loopback too, but written so that it is taken for any other host.
    host = "127.1"
    monkeypatch.delenv("FRANKA_VLA_API_KEY", raising=False)
    monkeypatch.setattr(cli, "_introduction", introduce_and_stop)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(InputError, match=r"FRANKA_VLA_API_KEY.*--no-api-key"):
        cli.serve(dataset, 0, host=host)
    with pytest.raises(InputError, match="admit_anyone"):
        replay_server(dataset, host=host).__enter__()
    with pytest.raises(InputError, match="contradict"):
        cli.serve(dataset, 0, host=host, api_key="s3cret", no_api_key=True)
    monkeypatch.setenv("FRANKA_VLA_API_KEY", "s3cret")
    with pytest.raises(InputError, match="needs an API key"):
        cli.serve(dataset, 0, host=host)
    cli.serve(dataset, 0, host=host, no_api_key=True)
    assert capsys.readouterr().out == "Stopped.\n"


def test_a_rig_that_the_contract_overrules_is_refused(dataset, tmp_path):
    (tmp_path / "rig.yaml").write_text("policy: {step_rate_hz: 10}")
    with pytest.raises(InputError, match=r"does not match --rig: policy\.step_rate_hz"):
        cli.serve(dataset, 0, rig=tmp_path / "rig.yaml")
