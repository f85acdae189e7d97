"""Simulated robot, policy server and client, each in its own process, over real DDS."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.signals import SignalHandlerOptions
from ros_bench import FULL_PYTHON, SKEW_S, Bench, read_summary, ros_arguments

pytestmark = pytest.mark.timeout(1800)

ROBOT, CLIENT = "/simulated_robot", "/vla/client"
FRANKA_VLA = ["-m", "franka_vla_bringup.cli"]
TURNING_SERVER = Path(__file__).with_name("turning_server.py")
NO_MISHAPS = {
    "silent_camera": "",
    "reject_goals": False,
    "abort_goals": False,
    "stop_button": False,
    "link_lost": False,
    "command_interface": "effort",
    "interpolate_from_desired_state": True,
    "clock_skew_s": SKEW_S,
}


@pytest.fixture(scope="module")
def processes(tmp_path_factory):
    """The tests share these, since a start takes long under emulation."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    bench = Bench(tmp_path_factory.mktemp("cell"))
    try:
        bench.start_client()
        bench.dataset = bench.folder / "dataset"
        generate = ["generate", "--task", "pick_place", "--episodes", "1", "--workers", "1"]
        files = ["--image-size", "64x48", "--rig", bench.rig, "--out", bench.dataset]
        subprocess.run([FULL_PYTHON, *FRANKA_VLA, *generate, *files], check=True)
        bench.start_robot(task="pick_place", dataset=bench.dataset)
        bench.turning = bench.serve("turning", TURNING_SERVER)
        bench.wait(lambda: "Ready" in bench.log("robot"), "robot")
        yield bench
    finally:
        bench.close()
        rclpy.shutdown()


@pytest.fixture
def bench(processes):
    assert not processes.set(CLIENT, server=processes.turning, prompt="turn")
    yield processes
    if processes.processes["client"].poll() is None:
        processes.call("/vla/stop")
    assert not processes.set(ROBOT, **NO_MISHAPS)
    assert processes.call(f"{ROBOT}/relaunch").success


def test_a_replayed_pick_and_place_succeeds(bench):
    replay = bench.serve("replay", *FRANKA_VLA, "serve", bench.dataset, "--port", "0")
    assert not bench.set(CLIENT, server=replay, prompt="put it away")
    assert not bench.call(f"{ROBOT}/task_succeeded").success
    assert "Took" not in bench.log("robot"), "the client touched the arm before any command"
    folder = bench.start_run()

    command, state = bench.next_message("/vla/command"), bench.next_message("/vla/state")
    joints = [f"fer_joint{n}" for n in range(1, 8)] + ["fer_finger_joint1", "fer_finger_joint2"]
    assert command.name == state.name == joints
    assert len(command.position) == len(state.position) == 9
    assert "is running" in bench.call("/vla/home").message

    summary = bench.summary(folder)
    assert summary["result"]["outcome"] == "completed", summary["result"]["fault"]
    assert bench.call(f"{ROBOT}/task_succeeded").success
    assert summary["gripper_changes"] == 2
    assert summary["goals"] > summary["result"]["chunks"] > 3
    assert summary["setup"]["prompt"] == "put it away"
    assert bench.status["level"] == DiagnosticStatus.OK
    assert "mass=0.125" in bench.log("robot")
    assert "47.5" in bench.log("robot")


def test_home_brings_the_arm_home(bench):
    answer = bench.call("/vla/home")
    assert answer.success, answer.message
    folder = bench.start_run()
    home = [0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785]
    np.testing.assert_allclose(bench.next_message("/vla/state").position[1:7], home[1:], atol=0.01)
    bench.await_motion()
    assert "The arm is at rest" in bench.call("/vla/stop").message
    assert "Stopped on request" in bench.summary(folder)["result"]["fault"]


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        ({"silent_camera": "wrist"}, "Camera wrist is stale"),
        ({"reject_goals": True}, "rejected a goal"),
        ({"abort_goals": True}, "aborted the running goal: The path tolerance"),
        ({"clock_skew_s": SKEW_S - 2.0}, "clock jumped by -2.000 s"),
        ({"clock_skew_s": SKEW_S + 0.008}, "clock jumped by a few milliseconds"),
        ({"clock_jump_s": 60.0}, "clock jumped by +60.000 s"),
    ],
    ids=["camera", "rejected", "aborted", "clock-back", "clock-nudged", "clock-in-flight"],
)
def test_a_mishap_in_motion_ends_at_rest_with_its_cause(bench, mishap, cause):
    folder = bench.start_moving()
    assert not bench.set(ROBOT, **mishap)
    result = bench.summary(folder)["result"]
    assert cause in result["fault"]
    assert result["at_rest"]
    assert cause in bench.status["last_result"]
    assert bench.status["level"] == DiagnosticStatus.ERROR


def test_a_goal_that_meets_a_jump_back_is_returned_to_its_checked_curve(bench):
    """Read by the new clock, the goal would keep the arm turning for an hour."""
    folder = bench.start_moving()
    assert not bench.set(ROBOT, clock_jump_s=-3600.0)
    summary = bench.summary(folder)
    assert "clock jumped by -3600.000 s" in summary["result"]["fault"]
    assert summary["result"]["at_rest"]


def test_a_goal_that_meets_a_jump_forward_is_the_last(bench):
    """The reference steps. That is a knock for a real arm, and a reflex for the simulated one."""
    folder = bench.start_moving()
    reflexes = bench.log("robot").count("the command broke")
    assert not bench.set(ROBOT, clock_jump_s=0.05)
    fault = bench.summary(folder)["result"]["fault"]
    assert bench.log("robot").count("the command broke") == reflexes + 1
    assert "clock jumped by +0.050 s" in fault or "reflex" in fault
    assert "/vla/recover" in bench.call("/vla/start").message


def test_the_gripper_is_closed_by_the_command_and_opened_by_the_service(bench):
    arguments = ["gripper", "close", "--rig", bench.rig, *ros_arguments(use_sim_time="true")]
    assert bench.spawn("close", sys.executable, *FRANKA_VLA, *arguments).wait() == 0
    assert "The fingers are 0 mm apart." in bench.log("close")
    answer = bench.call("/vla/open_gripper")
    assert answer.success, answer.message
    bench.start_run()
    assert bench.next_message("/vla/state").position[-1] == pytest.approx(0.04, abs=1e-3)


def test_a_server_that_dies_ends_at_rest(bench):
    assert not bench.set(CLIENT, server=bench.serve("doomed", TURNING_SERVER))
    folder = bench.start_moving()
    bench.processes["doomed"].kill()
    result = bench.summary(folder)["result"]
    assert "server" in result["fault"]
    assert result["at_rest"]


@pytest.mark.parametrize("mishap", ["reflex", "stop_button"])
def test_after_a_stop_nothing_moves_and_a_panda_is_told_to_relaunch(bench, mishap):
    folder = bench.start_moving()
    assert not bench.set(ROBOT, **{mishap: True})
    fault = bench.summary(folder)["result"]["fault"]
    assert fault.startswith("The arm was stopped by a reflex or the stop button")
    assert "/vla/recover" in fault
    assert "press the stop button" in fault, "a silent arm is not at rest"
    assert bench.summary(folder)["result"]["fault_kind"] == "collision"
    for command in ("/vla/start", "/vla/home"):
        answer = bench.call(command)
        assert not answer.success
        assert "/vla/recover" in answer.message

    if mishap == "stop_button":
        assert "failed (User stopped). Release the stop" in bench.call("/vla/recover").message
        assert not bench.set(ROBOT, stop_button=False)
    answer = bench.call("/vla/recover")
    assert not answer.success
    assert "cleared, but a Panda's driver cannot take the arm back" in answer.message
    assert bench.call(f"{ROBOT}/relaunch").success
    assert bench.call("/vla/home").success


def test_a_lost_link_is_not_blamed_on_the_stop_button(bench):
    folder = bench.start_moving()
    assert not bench.set(ROBOT, link_lost=True)
    fault = bench.summary(folder)["result"]["fault"]
    assert fault.startswith("The link to the arm is lost")
    assert bench.summary(folder)["result"]["fault_kind"] == "equipment"
    assert not bench.set(ROBOT, link_lost=False)
    message = bench.call("/vla/recover").message
    assert "has lost its link" in message
    assert "stop button" not in message


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        ({"interpolate_from_desired_state": False}, "interpolate_from_desired_state: true"),
        ({"command_interface": "position"}, "needs `[effort]`"),
    ],
    ids=["from-measured", "position"],
)
def test_an_unfit_robot_is_refused_before_anything_is_set(bench, mishap, cause):
    settings = bench.log("robot").count("Took")
    assert not bench.set(ROBOT, **mishap)
    answer = bench.call("/vla/start")
    assert not answer.success
    assert cause in answer.message
    assert bench.log("robot").count("Took") == settings


def test_wrong_parameters_are_refused(bench):
    assert "'continuous' or 'blocking'" in bench.set(CLIENT, mode="fast")
    assert "steps" in bench.set(CLIENT, steps=-1)
    assert "read-only" in bench.set(CLIENT, rig="other.yaml")


def test_ctrl_c_brakes_before_the_node_ends(bench):
    folder = bench.start_moving()
    client = bench.processes["client"]
    client.send_signal(signal.SIGINT)
    assert bench.wait(lambda: client.poll() is not None, "robot")
    assert client.returncode == 0
    result = read_summary(folder)["result"]
    assert "Stopped on request" in result["fault"]
    assert result["at_rest"]
    assert "Traceback" not in bench.log("client")


def test_the_run_command_drives_the_same_robot(processes):
    folder = processes.folder / "by_command"
    options = ["--server", processes.turning, "--prompt", "turn", "--steps", "15", "--out", folder]
    arguments = [*options, "--rig", processes.rig, *ros_arguments(use_sim_time="true")]
    run = processes.spawn("run", sys.executable, *FRANKA_VLA, "run", *arguments)
    assert run.wait() == 0, processes.log("run")
    assert read_summary(folder)["result"]["steps"] == 15
