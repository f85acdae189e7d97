"""`--world` and `--planner` on the command line."""

from importlib.util import find_spec

import pytest
from PIL import Image

from franka_vla_bringup import back_ends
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
