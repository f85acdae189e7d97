"""What a real arm does not start without, and what ends a run before the next request."""

import gc
import socket
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from scripted_runs import Sweep, play, small_rig

from franka_vla_bringup.simulated_run import simulated_robot
from franka_vla_client import preflight, safeguards
from franka_vla_client.ros.cell_check import check_cell
from franka_vla_client.run import RunOptions, run_connected
from franka_vla_core.cameras.extrinsics import CalibratedCamera, Extrinsics, save_extrinsics
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.policy import Announcement
from franka_vla_core.rig.loading import with_extrinsics
from franka_vla_core.transport.remote_policy import RemotePolicy
from franka_vla_policy.server import PolicyServer
from franka_vla_sim.scenes import SceneSpec, build_scene


def run_as_if_real(out, rig, announcement, prompt="turn"):
    """Without a `Simulation`, the client takes the robot for a real one."""
    options = RunOptions("here", out / "run", prompt, steps=3)
    with simulated_robot(build_scene(SceneSpec(task=None, seed=0), rig), rig) as robot:
        wait = robot.wait_until
        robot.wait_until = lambda time_s: (time.sleep(0.002), wait(time_s))
        return run_connected(robot, rig, options, Sweep(), announcement, threading.Event())


def test_a_server_with_no_contract_needs_one_line_in_the_rig(tmp_path):
    with pytest.raises(InputError, match=r"stock openpi server.*add `waive: \[contract\]`"):
        run_as_if_real(tmp_path, small_rig(), Announcement())
    assert not list(tmp_path.iterdir())
    waived = small_rig(guards={"waive": ["contract"]})
    assert run_as_if_real(tmp_path, waived, Announcement()).result.outcome == "completed"


@pytest.mark.parametrize("prompt", [None, "", " \n"])
def test_a_real_arm_is_not_run_on_an_empty_prompt(tmp_path, prompt):
    announcement = Announcement(contract=Contract.of_rig(small_rig()))
    with pytest.raises(InputError, match="prompt is empty"):
        run_as_if_real(tmp_path, small_rig(), announcement, prompt)


def test_an_empty_simulated_table_takes_an_empty_prompt(tmp_path):
    assert play(tmp_path, Sweep(), prompt="", steps=3).summary.result.outcome == "completed"


def calibrated(rig, path, *names):
    poses = {name: CalibratedCamera(**rig.cameras[name].pose.model_dump()) for name in names}
    save_extrinsics(path, Extrinsics(cameras=poses))
    return with_extrinsics(rig, path)


def test_every_camera_that_the_policy_sees_must_be_calibrated(tmp_path):
    rig, path = small_rig(policy={"camera_keys": {"front_2": None}}), tmp_path / "extrinsics.yaml"
    assert "front_1, wrist (the rig names no" in safeguards.missing_calibration(rig)
    assert ": wrist (" in safeguards.missing_calibration(calibrated(rig, path, "front_1"))
    assert "which lacks wrist'" in repr(preflight.check_rig(calibrated(rig, path, "front_1")))
    assert safeguards.missing_calibration(calibrated(rig, path, "front_1", "wrist")) is None


@pytest.mark.parametrize(("waive", "passed"), [([], False), (["force_guard", "calibration"], None)])
def test_check_tells_a_missing_safeguard_from_a_waived_one(waive, passed):
    rig = small_rig(ros={"robot_state": None}, guards={"waive": waive})
    findings = list(preflight.check_safeguards(rig, is_real=True))
    assert [(each.subject, each.passed) for each in findings] == [
        ("force guard", passed),
        ("calibration", passed),
    ]


@pytest.mark.parametrize("key", ["robot_state", "speed_scaling"])
def test_an_arm_whose_stops_go_unseen_needs_a_waiver(key):
    def stop_guard(**sections):
        findings = preflight.check_safeguards(small_rig(arm={"model": "ur5e"}, **sections), False)
        return next(each for each in findings if each.subject == "stop guard")

    assert stop_guard().passed
    assert f"ros.{key} is null" in stop_guard(ros={key: None}).text
    assert stop_guard(ros={key: None}, guards={"waive": ["stop_guard"]}).passed is None


def test_a_force_that_is_not_measured_is_not_reported_as_zero(tmp_path):
    rig = small_rig(ros={"robot_state": None}, guards={"waive": ["contract", "force_guard"]})
    assert run_as_if_real(tmp_path, rig, Announcement()).max_external_force_n is None
    with simulated_robot(build_scene(SceneSpec(task=None, seed=0), rig), rig) as robot:
        arm = next(preflight.check_robot(robot, rig, measures_force=False))
    assert arm.text.endswith("force not measured")


def test_a_server_that_dies_is_noticed_before_the_next_request(tmp_path):
    policy, died_s = Sweep(0.02), []
    server = PolicyServer(lambda: policy, Announcement(), port=0).__enter__()
    with RemotePolicy(server.url) as remote:

        def kill(robot, _):
            if robot.now_s() > 1 and not died_s:
                died_s.append(robot.now_s())
                server.__exit__(None, None, None)
                remote._connection.recv_events_thread.join()

        run = play(tmp_path, remote, meddle=kill)
    assert "closed the connection" in run.fault
    assert run.summary.result.at_rest
    assert len(policy.requests) == 1
    assert run.ticks[-1].state.time_s <= died_s[0]


def test_the_kernel_probes_an_idle_connection_to_the_server():
    with PolicyServer(Sweep, Announcement(), port=0) as server, RemotePolicy(server.url) as remote:
        option = remote._connection.socket.getsockopt
        assert option(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        idle_s, period_s, probes = (
            option(socket.IPPROTO_TCP, name)
            for name in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT)
        )
    assert idle_s + period_s * probes <= 4


@pytest.mark.parametrize(("slew", "passed"), [(-0.0004, True), (0.083, False)])
def test_check_refuses_a_clock_that_is_being_slewed(slew, passed):
    robot = SimpleNamespace(
        is_rehearsal=True,
        missing_gripper_limits=None,
        clock=SimpleNamespace(measure_slew=lambda: slew),
    )
    findings = {each.subject: each.passed for each in check_cell(robot, small_rig())}
    assert findings == {"force guard": True, "gripper limits": True, "clock": passed}


def test_the_robot_computer_is_checked_without_ros_and_alone(franka_vla, monkeypatch):
    for variable in ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH"):
        monkeypatch.delenv(variable, raising=False)
    output, error = franka_vla("check", "--robot-computer")
    assert "joint_trajectory_controller is not installed" in output
    assert "Not fit to run the driver" in error
    assert "--sim would have no effect" in franka_vla("check", "--robot-computer", "--sim")[1]
    assert "--api-key has no effect" in franka_vla("check", "--sim", "--api-key", "k")[1]


def test_a_reply_with_a_batch_axis_of_one_plays_as_without(tmp_path):
    class Batched(Sweep):
        def infer(self, request):
            return {"actions": super().infer(request)["actions"][None]}

    plain, batched = (play(tmp_path / kind.__name__, kind(), steps=20) for kind in (Sweep, Batched))
    np.testing.assert_array_equal(
        batched.ticks[-1].state.joints_rad, plain.ticks[-1].state.joints_rad
    )


def test_no_garbage_is_collected_between_planning_a_goal_and_its_acceptance(tmp_path):
    collecting = []

    def spy(robot, _):
        robot.follow = lambda goal: (
            collecting.append(gc.isenabled()),
            type(robot).follow(robot, goal),
        )[1]

    play(tmp_path, Sweep(), meddle=spy, steps=30)
    assert set(collecting) == {False}
    assert gc.isenabled()
