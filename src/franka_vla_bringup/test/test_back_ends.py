"""`--world` and `--planner` on the command line."""

from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from franka_vla_bringup import back_ends
from franka_vla_data.reader import Dataset
from franka_vla_sim import worlds
from franka_vla_sim.conformance.trial import within
from franka_vla_sim.isaac_world.launching import PYTHON_VARIABLE

SERVER = ("--server", "ws://127.0.0.1:1")


def test_check_runs_both_suites_and_the_expert(franka_vla, tmp_path):
    output, error = franka_vla("check", "--world", "mujoco", "--planner", "cpu", "--out", tmp_path)
    assert error is None
    for subject in (*back_ends.WORLD_CHECKS, *back_ends.PLANNER_CHECKS, "expert"):
        assert f"ok      {subject}" in output
    assert Image.open(tmp_path / "seed-0.png").size == (3 * 640, 3 * 480)


def test_a_failed_check_fails_the_command(franka_vla, monkeypatch):
    checks = {"reaching": lambda *_: within(0.1034, 1e-4, "the hand", "m")}
    monkeypatch.setattr(back_ends, "PLANNER_CHECKS", checks)
    output, error = franka_vla("check", "--planner", "cpu")
    assert "FAILED  reaching        the hand is off by 0.1 m" in output
    assert error == "Error: Not fit to make data. Mend what failed above: reaching."


@pytest.mark.skipif(any(map(find_spec, ("isaacsim", "curobo"))), reason="they are installed")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("generate", "--episodes", 1, "--world", "isaac"), "needs Isaac Sim 6.0"),
        (("generate", "--episodes", 1, "--planner", "curobo"), "needs cuRobo at commit a35a708"),
        (("run", *SERVER, "--sim", "--world", "isaac"), "needs Isaac Sim 6.0"),
        (("run", *SERVER, "--world", "isaac"), "Add --sim"),
        (("check", "--world", "isaac"), "needs Isaac Sim 6.0"),
        (("check", "--world", "mujoco", "--planner", "curobo"), "needs cuRobo"),
        (("check", "--world", "mujoco", "--sim"), "in a command of its own"),
    ],
)
def test_nothing_falls_back(franka_vla, monkeypatch, tmp_path, arguments, message):
    monkeypatch.delenv(PYTHON_VARIABLE, raising=False)
    assert message in franka_vla(*arguments, "--out", tmp_path / "out")[1]
    assert not (tmp_path / "out").exists()


def test_warp_generates_the_episode_that_mujoco_does(franka_vla, tmp_path):
    plain = ("--no-textures", "--no-noise", "--image-size", "32x24", "--workers", 1)
    generate = ("generate", "--scene", "open_drawer@3", "--expert", "learned", *plain)
    for world in ("mujoco", "warp"):
        assert franka_vla(*generate, "--world", world, "--out", tmp_path / world)[1] is None
    assert franka_vla("check", tmp_path / "warp")[1] is None
    ours, warp = (Dataset(tmp_path / world) for world in ("mujoco", "warp"))
    expected, found = ours.columns(0), warp.columns(0)
    assert abs(len(found["action"]) - len(expected["action"])) <= 6
    for column, tolerance in (("extra.tcp_pose", 0.01), ("extra.object_poses", 0.003)):
        assert found[column][-1] == pytest.approx(expected[column][-1], abs=tolerance)
    for key in ("observation.images.front_1", "observation.images.wrist"):
        first, traced = (next(each.images(0, key)).astype(float) for each in (ours, warp))
        assert np.corrcoef(first.ravel(), traced.ravel())[0, 1] > 0.85


def test_warp_says_once_that_it_has_no_gpu(monkeypatch, capsys):
    monkeypatch.setattr("franka_vla_sim.warp_world.has_gpu", lambda: False)
    worlds._say_if_on_cpu.cache_clear()
    worlds.require_world("warp")
    worlds.require_world("warp")
    assert capsys.readouterr().err.count("runs on the CPU") == 1
