"""The Gym environment and teleoperation with `sim=False`, against the simulated-robot node."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pygame
import pytest
import yaml
from ros_bench import FULL_PYTHON, RIG, SKEW_S, read_summary, ros_arguments

from franka_vla_bringup.commands.teleop import teleop
from franka_vla_data.reader import Dataset

pytestmark = pytest.mark.timeout(1800)

SCRIPT = Path(__file__).parents[4] / "examples/gym_loop.py"
IN_SIMULATION = """
import numpy, runpy, sys
script, rig, out = sys.argv[1:]
numpy.save(out, runpy.run_path(script)["trace_circle"](sim=True, config=rig, steps=30))
"""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """The file of a rig whose robot node is running."""
    path = tmp_path_factory.mktemp("gym") / "rig.yaml"
    policy = RIG["policy"] | {"camera_keys": {"front_1": None, "front_2": None}}
    path.write_text(yaml.safe_dump(RIG | {"policy": policy}))
    arguments = ros_arguments(rig=path, python=FULL_PYTHON, camera_rate_hz=5, clock_skew_s=SKEW_S)
    command = [sys.executable, "-m", "franka_vla_bringup.simulated_node.cli", *arguments]
    with subprocess.Popen(command) as node:
        yield path
        node.kill()


@pytest.fixture(autouse=True)
def on_the_nodes_clock(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["script", *ros_arguments(use_sim_time="true")])


def test_one_script_moves_alike_in_process_and_over_ros(rig, tmp_path):
    out = tmp_path / "states.npy"
    subprocess.run([FULL_PYTHON, "-c", IN_SIMULATION, SCRIPT, rig, out], check=True)
    in_process = np.load(out)
    over_ros = runpy.run_path(str(SCRIPT))["trace_circle"](sim=False, config=rig, steps=30)
    apart_rad = np.abs(over_ros - in_process)[:, :7]
    print(f"At most {apart_rad.max():.4f} rad apart, and {apart_rad[-1].max():.4f} at the end.")
    assert np.ptp(in_process[:, :7], axis=0).max() > 0.025
    assert apart_rad.max() < 0.006
    assert apart_rad[-1].max() < 0.002
    assert max(over_ros[-1, 7:].max(), in_process[-1, 7:].max()) < 0.001


def test_the_keyboard_records_an_episode_over_ros(rig, tmp_path, monkeypatch):
    down, up, get = pygame.KEYDOWN, pygame.KEYUP, pygame.event.get
    events = {
        1: (pygame.WINDOWFOCUSGAINED, None),
        2: (down, pygame.K_n),
        3: (down, pygame.K_LEFT),
        13: (up, pygame.K_LEFT),
        14: (down, pygame.K_RETURN),
        15: (pygame.QUIT, None),
    }
    turns = iter(range(16))

    def type_and_get():
        if event := events.get(next(turns)):
            pygame.event.post(pygame.Event(event[0], key=event[1]))
        return get()

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(pygame.event, "get", type_and_get)
    teleop(prompt="go left", rig_file=rig, out=tmp_path / "data", runs=tmp_path / "runs")
    assert read_summary(tmp_path / "runs/0000")["result"]["outcome"] == "completed"
    episode = Dataset(tmp_path / "data").episode(0)
    assert episode.prompt == "go left"
    assert episode.states[-1, 0] - episode.states[0, 0] > 0.003
    np.testing.assert_allclose(episode.actions[:-1, :7], episode.states[1:, :7], atol=0.002)
