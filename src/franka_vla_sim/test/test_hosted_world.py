"""The child process that Isaac Sim runs in, tried with MuJoCo as its world, and the refusals."""

import os
import sys
from contextlib import closing
from importlib.util import find_spec

import pytest

from franka_vla_core.errors import Fault, InputError
from franka_vla_core.rig import load_rig
from franka_vla_sim.conformance import WORLD_CHECKS
from franka_vla_sim.isaac_world.hosting import HostedWorld
from franka_vla_sim.isaac_world.launching import PYTHON_VARIABLE, require_release
from franka_vla_sim.rendering.gpus import chosen_gpus, visible_gpus
from franka_vla_sim.worlds import open_world

RIG = load_rig()
HOST = "from franka_vla_sim.isaac_world.hosting import host\n"
MUJOCO = HOST + "from franka_vla_sim.worlds import open_world\nhost(open_world)"
LISTING = "0, GPU-aa11-0\n1, GPU-ab22-1\n2, GPU-cc33-2\n"


def hosted(program, *arguments):
    return HostedWorld("The simulator", [sys.executable, "-c", program], os.environ, arguments)


def test_a_hosted_world_conforms_and_passes_on_its_errors():
    with closing(hosted(MUJOCO, RIG)) as world:
        for name in ("reset", "grasp", "labels"):
            assert WORLD_CHECKS[name](world, RIG)
        joints_rad = world.state().joints_rad
        with pytest.raises(Fault, match="not a number"):
            world.step(joints_rad * float("nan"), joints_rad, False)
        assert world.state().time_s == 0
    assert world._child.close() == 0


def test_a_refusal_at_the_start_is_passed_on():
    with pytest.raises(InputError, match="Choose one of mujoco, warp, isaac"):
        hosted(MUJOCO, RIG, None, "gazebo")


def test_a_crash_is_reported_with_its_last_output():
    program = "print('noise\\n' * 10**5, 'no Vulkan device'); raise SystemExit(7)"
    with pytest.raises(Fault, match=r"(?s)ended \(exit status 7\).*no Vulkan device$") as fault:
        hosted(program)
    assert len(str(fault.value)) < 500


@pytest.mark.skipif(find_spec("isaacsim") is not None, reason="Isaac Sim is installed")
def test_a_missing_isaac_sim_is_refused(monkeypatch):
    monkeypatch.delenv(PYTHON_VARIABLE, raising=False)
    with pytest.raises(InputError, match=r"needs Isaac Sim 6\.0.*docs/isaac\.md"):
        open_world(RIG, world="isaac")
    command = [sys.executable, "-m", "franka_vla_sim.isaac_world.kit"]
    with pytest.raises(InputError, match="does not have Isaac Sim"):
        HostedWorld("Isaac Sim", command, os.environ, (RIG, None, 0))


def test_a_wrong_interpreter_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv(PYTHON_VARIABLE, str(tmp_path / "python.sh"))
    with pytest.raises(InputError, match="is not a program"):
        open_world(RIG, world="isaac")


@pytest.mark.parametrize("version", ["5.1.0-rc.19+release", "6.2.0", "6.01.0", ""])
def test_another_release_is_refused(version):
    require_release("6.0.1-rc.7+release.42383.gl\n")
    with pytest.raises(InputError, match=r"written for 6\.0"):
        require_release(version)


@pytest.mark.parametrize(
    ("choice", "numbers"), [(None, [0, 1, 2]), ("2, 0", [2, 0]), ("GPU-ab,2", [1, 2])]
)
def test_gpus_are_chosen_by_number_or_uuid(choice, numbers):
    assert chosen_gpus(LISTING, choice) == numbers


@pytest.mark.parametrize("choice", ["", "3", "-1", "GPU-a", "0,x"])
def test_a_gpu_that_is_not_there_is_refused(choice):
    with pytest.raises(InputError, match="the GPUs here are 0, 1, 2"):
        chosen_gpus(LISTING, choice)


def test_a_machine_without_the_driver_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="need an NVIDIA GPU"):
        visible_gpus()
