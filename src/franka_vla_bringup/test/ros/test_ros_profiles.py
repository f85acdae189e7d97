"""The general profiles against the simulated-robot node, with the client in this process."""

import threading
from contextlib import closing

import numpy as np
import pytest
import rclpy
from ros_bench import Bench, ros_arguments, shipped_rig

from franka_vla_client.control.homing import move_home
from franka_vla_client.ros.cell import RosCell, gripper_of
from franka_vla_client.ros.link import RosLink
from franka_vla_core.errors import ControlLost, Fault, FrankaVlaError, InputError
from franka_vla_core.rig import load_rig

pytestmark = pytest.mark.timeout(1800)

ROBOT = "/simulated_robot"
NO_MISHAPS = {
    "reflex": False,
    "stop_button": False,
    "speed_scaling": 1.0,
    "force_bias_n": 3.0,
    "silent_wrench": False,
    "gripper_cut_off": False,
}


def on(*names):
    return pytest.mark.parametrize("processes", names, indirect=True)


@pytest.fixture(scope="module")
def processes(request, tmp_path_factory):
    """The xArm's gripper has the older action."""
    rclpy.init(args=ros_arguments(use_sim_time="true"))
    bench = Bench(tmp_path_factory.mktemp("cell"), shipped_rig(request.param))
    try:
        bench.start_robot(
            **{"gripper_action": "GripperCommand"} if request.param == "xarm7" else {}
        )
        bench.wait(lambda: "Ready" in bench.log("robot"), "robot")
        with closing(RosLink()) as bench.link:
            waive = ["gripper_limits"] if request.param == "xarm7" else []
            bench.settings = load_rig(bench.rig, {"guards": {"waive": waive}})
            bench.cell = RosCell(bench.link, bench.settings)
            yield bench
    finally:
        bench.close()
        rclpy.shutdown()


@pytest.fixture
def bench(processes):
    yield processes
    assert not processes.set(ROBOT, **NO_MISHAPS)
    processes.link.sleep(0.1)


def turn(bench, by_rad, robot=None, **mishap):
    """Turn the first joint, and let the mishap strike once it moves."""
    robot = robot or bench.cell.robot(prepare=True, with_cameras=False)
    target_rad, wait = robot.held_position_rad().copy(), robot.wait_until
    target_rad[0] += by_rad

    def wait_and_meddle(time_s):
        if mishap and abs(robot.state().velocities_rad_s[0]) > 0.05:
            assert not bench.set(ROBOT, **mishap)
            mishap.clear()
        wait(time_s)

    robot.wait_until = wait_and_meddle
    rig = load_rig(bench.rig, {"arm": {"home_rad": target_rad.tolist()}})
    move_home(robot, rig, threading.Event())
    return target_rad


def assert_a_stop_is_final(bench, cause, **mishap):
    robot = bench.cell.robot(prepare=True, with_cameras=False)
    with pytest.raises(ControlLost, match=cause):
        turn(bench, 0.5, robot, **mishap)
    with pytest.raises(FrankaVlaError, match=cause):
        bench.cell.robot(prepare=True, with_cameras=False)
    stopped_rad = robot.state().joints_rad
    assert not bench.set(ROBOT, **NO_MISHAPS)
    bench.link.sleep(0.2)
    assert "resumes" not in bench.log("robot")
    np.testing.assert_allclose(robot.state().joints_rad, stopped_rad, atol=1e-3)
    with pytest.raises(ControlLost, match=cause):
        robot.check_health()


@on("ur5e")
class TestUr:
    def test_it_moves_six_joints_and_takes_off_the_sensors_bias(self, bench):
        robot = bench.cell.robot(prepare=True)
        assert set(robot.snapshots()) == {"front_1", "front_2", "wrist"}
        target_rad = turn(bench, 0.02, robot)
        np.testing.assert_allclose(robot.state().joints_rad, target_rad, atol=2e-3)
        assert robot.state().external_force_n == pytest.approx(0, abs=0.01)

    def test_a_protective_stop_does_not_resume(self, bench):
        assert_a_stop_is_final(bench, "in a protective stop", reflex=True)

    def test_a_lowered_speed_slider_ends_the_motion(self, bench):
        assert_a_stop_is_final(bench, "at 50% of their speed", speed_scaling=0.5)

    @pytest.mark.parametrize(
        ("mishap", "cause"),
        [
            ({"force_bias_n": 60.0}, "force of 57 N"),
            ({"silent_wrench": True}, "forces are unknown"),
            ({"force_bias_n": 0.0}, "now gives zeros"),
        ],
    )
    def test_a_push_or_a_silent_sensor_brakes(self, bench, mishap, cause):
        with pytest.raises(Fault, match=f"{cause}.*The arm is at rest"):
            turn(bench, -0.5, **mishap)

    @pytest.mark.parametrize(("bias_n", "cause"), [(0.0, "only zeros"), (25.0, "reads 25 N")])
    def test_a_missing_or_loaded_sensor_is_refused(self, bench, bias_n, cause):
        assert not bench.set(ROBOT, force_bias_n=bias_n)
        with pytest.raises(InputError, match=cause):
            bench.cell.robot(prepare=True, with_cameras=False)

    def test_it_does_not_start_without_word_of_stops(self, bench):
        blind = load_rig(bench.rig, {"ros": {"robot_state": None}})
        with pytest.raises(InputError, match=r"waive: \[stop_guard\]"):
            RosCell(bench.link, blind).robot(prepare=True, with_cameras=False)

    def test_the_gripper_goes_to_a_width_from_either_side(self, bench):
        gripper = gripper_of(bench.link, bench.settings)
        widths_m = [gripper.work(close) for close in (0.6, 0.3, False)]
        assert widths_m == pytest.approx([0.034, 0.0595, 0.085], abs=0.003)

    def test_a_stop_keeps_the_fingers_from_opening(self, bench):
        gripper, stop = gripper_of(bench.link, bench.settings), threading.Event()
        gripper.work(close=True)
        begin = gripper._begin
        gripper._begin = lambda close: (stop.set(), begin(close))[1]
        with pytest.raises(Fault, match="Stopped on request"):
            gripper.work(close=False, stop=stop)
        bench.link.sleep(2)
        gripper.poll()
        assert gripper.fingers_m.sum() < 0.04
        assert gripper_of(bench.link, bench.settings).work(close=False) > 0.08

    def test_the_gripper_is_judged_by_its_position_alone(self, bench):
        """Each goal ends as stalled at once."""
        gripper = gripper_of(bench.link, bench.settings)
        assert not bench.set(ROBOT, gripper_cut_off=True)
        with pytest.raises(Fault, match="did not move"):
            gripper.work(close=True)
        assert not bench.set(ROBOT, gripper_cut_off=False)
        assert gripper.work(close=True) < 0.002


@on("xarm7")
class TestXarm:
    def test_an_error_that_the_controller_knows_nothing_of_does_not_resume(self, bench):
        assert_a_stop_is_final(bench, "error C31", reflex=True)
        bench.cell.recover(threading.Event())

    def test_a_gripper_that_takes_no_speed_needs_a_waiver(self, bench):
        with pytest.raises(InputError, match=r"waive: \[gripper_limits\]"):
            RosCell(bench.link, load_rig(bench.rig)).robot(prepare=True)
        with pytest.raises(InputError, match="cannot close slowly"):
            gripper_of(bench.link, bench.settings).work(close=True)

    def test_a_goal_that_never_ends_holds_nothing_up(self, bench):
        assert not bench.set(ROBOT, gripper_result="never")
        robot = bench.cell.robot(prepare=True, with_cameras=False)
        robot.grip(close=True)
        assert bench.link.poll_until(lambda: not robot.state().gripper_busy, 4)
        robot.check_health()
        assert robot.state().fingers_m.sum() < 0.002
