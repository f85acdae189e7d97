"""The ROS robot's parts on the wall clock, against publishers and servers made here.

No test depends on how fast the machine is: each waits for what it needs.
"""

import io
import itertools
import time
from array import array
from contextlib import closing, suppress
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import rclpy
from control_msgs.action import ParallelGripperCommand
from control_msgs.msg import JointTrajectoryControllerState
from controller_manager_msgs.msg import ControllerState, HardwareComponentState
from controller_manager_msgs.srv import (
    ListControllers,
    ListHardwareComponents,
    SetHardwareComponentState,
    SwitchController,
)
from franka_msgs.action import ErrorRecovery, Grasp
from franka_msgs.msg import FrankaRobotState
from PIL import Image as Picture
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionServer, CancelResponse
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from franka_vla_client.ros.camera import RosCamera
from franka_vla_client.ros.cell import RosCell
from franka_vla_client.ros.controller_setup import ControllerSetup
from franka_vla_client.ros.drivers.franka_arm import FrankaArm
from franka_vla_client.ros.drivers.franka_hand import FrankaHand
from franka_vla_client.ros.drivers.franka_recovery import FrankaRecovery
from franka_vla_client.ros.drivers.general_gripper import GeneralGripper
from franka_vla_client.ros.feed import Feed, by_name
from franka_vla_client.ros.goals import stamp_message
from franka_vla_client.ros.link import RosLink, optional_interface
from franka_vla_core.errors import ControlLost, Fault, InputError
from franka_vla_core.rig import load_rig

JOINTS = [f"fer_joint{number}" for number in range(1, 8)]
CONTROLLER_STATE = "/fer_arm_controller/controller_state"
PATIENCE_S = 120


@pytest.fixture
def link(monkeypatch):
    monkeypatch.setattr("franka_vla_client.ros.link.DISCOVERY_S", PATIENCE_S)
    rclpy.init()
    with closing(RosLink()) as link:
        yield link
    rclpy.shutdown()


def repeat(link, topic, message, stamp_ns=time.time_ns):
    """Publish while the link waits, until the timer that is returned is cancelled."""
    publisher = link.node.create_publisher(type(message), topic, 1)

    def publish():
        message.header.stamp = stamp_message(stamp_ns())
        publisher.publish(message)

    return link.node.create_timer(0.1, publish)


def live_arm(link, names=JOINTS, positions=range(7), status=None, gripper="franka_hand"):
    """Return an arm on a merged /joint_states, and the timers of its driver's own topics."""
    topics = {"joint_states": "/joint_states", "finger_states": "/joint_states"}
    arm = FrankaArm(link, load_rig(overrides={"ros": topics, "gripper": {"model": gripper}}))
    controller = JointTrajectoryControllerState(joint_names=JOINTS)
    controller.feedback.positions = controller.reference.positions = [*map(float, range(7))]
    status = status or FrankaRobotState(robot_mode=FrankaRobotState.ROBOT_MODE_MOVE)
    joints = JointState(name=names, position=[*map(float, positions)], velocity=[0.0] * len(names))
    repeat(link, "/joint_states", joints)
    repeat(link, "/joint_states", JointState(name=["fer_finger_joint1"], position=[0.04]))
    driver = [
        repeat(link, CONTROLLER_STATE, controller),
        repeat(link, "/franka_robot_state_broadcaster/robot_state", status),
    ]
    arm.require_live()
    return arm, driver


def test_sleeping_lets_that_much_time_pass(link):
    started_s = time.monotonic()
    link.sleep(0.05)
    assert time.monotonic() - started_s >= 0.05


def test_joints_are_found_by_name_on_a_shared_topic(link):
    arm, _ = live_arm(link, names=JOINTS[::-1], positions=range(6, -1, -1))
    arm.require_true_joints()
    assert arm.joints_rad.tolist() == arm.reference_rad.tolist() == list(range(7))


def test_a_restamped_copy_does_not_hide_a_dead_driver(link):
    arm, driver = live_arm(link)
    for timer in driver:
        timer.cancel()
    died_ns = time.time_ns()
    for _ in range(5):
        link.sleep(0.1)
        arm.poll()
        arm.controller.poll()
    assert arm.measured_ns <= died_ns
    assert link.poll_until(lambda: not arm.controller.poll() and arm.controller.silence_s > 0.1, 60)
    assert arm.is_silent


def test_a_copy_that_publishes_default_positions_is_refused(link):
    arm, _ = live_arm(link, positions=[0] * 7)
    with pytest.raises(InputError, match="disagrees"):
        arm.require_true_joints()


def test_a_reported_reflex_is_named_with_its_errors(link):
    status = FrankaRobotState(robot_mode=FrankaRobotState.ROBOT_MODE_REFLEX)
    status.current_errors.cartesian_reflex = True
    force = status.o_f_ext_hat_k.wrench.force
    force.x, force.z = 30.0, -40.0
    arm, _ = live_arm(link, status=status)
    assert arm.external_force_n == 50
    with pytest.raises(ControlLost, match=r"reflex \(cartesian_reflex\)"):
        raise arm.reported_stop()


def red_image(compressed):
    if not compressed:
        data = array("B", ([0, 0, 255] * 16 + [7] * 4) * 16)
        return Image(encoding="bgr8", width=16, height=16, step=52, data=data)
    file = io.BytesIO()
    Picture.new("RGB", (16, 16), "red").save(file, "PNG")
    return CompressedImage(format="png", data=array("B", file.getvalue()))


def live_camera(link, compressed=False, stamp_ns=time.time_ns):
    topics = {"image": "/image/compressed" if compressed else "/image", "info": "/info"}
    camera = RosCamera(link, load_rig(overrides={"ros": {"cameras": {"wrist": topics}}}), "wrist")
    repeat(link, topics["image"], red_image(compressed), stamp_ns)
    repeat(link, "/info", CameraInfo(width=16, height=16, k=np.diag([9.0, 9, 1]).ravel()), int)
    camera.require_live()
    return camera


@pytest.mark.parametrize("compressed", [False, True])
def test_red_reaches_the_policy_as_red_and_is_converted_only_then(link, monkeypatch, compressed):
    camera = live_camera(link, compressed)
    assert (camera.snapshot(0).frame.rgb == (255, 0, 0)).all()
    monkeypatch.setattr("franka_vla_client.ros.feed.deserialize_message", None)
    camera.require_live()
    with suppress(Fault):  # A starved test may find it stale.
        camera.check_health(0)


def test_images_that_keep_coming_with_one_stamp_are_stale(link):
    first = itertools.count(time.time_ns())
    stamps = [first]
    camera = live_camera(link, stamp_ns=lambda: next(stamps[0]))
    stamps[0] = itertools.repeat(next(first))

    def complaint():
        try:
            camera.check_health(0)
        except Fault as fault:
            return "no new image" in str(fault)

    assert link.poll_until(complaint, PATIENCE_S)


def test_one_grasp_is_in_flight_and_its_failure_is_a_fault(link):
    goals = []

    def fail(handle):
        goals.append(handle.request)
        handle.abort()
        return Grasp.Result(error="Command failed")

    gripper = FrankaHand(link, load_rig())
    ActionServer(link.node, Grasp, "/fer_gripper/grasp", fail)
    link.require(lambda: link.node.count_publishers("/fer_gripper/grasp/_action/status"), "it")
    gripper.send(close=True)
    with pytest.raises(Fault, match="not finished"):
        gripper.send(close=False)
    assert link.poll_until(lambda: not gripper.busy, PATIENCE_S)
    with pytest.raises(Fault, match="Command failed"):
        gripper.check_health()
    (goal,) = goals
    assert (goal.width, goal.epsilon.outer, goal.force, goal.speed) == (0, 0.08, 30, 0.1)


def real_controller(link, robot_ip, name="fer_arm_controller", parameters=None, **ros):
    def listed(request, response):
        response.controller = [ControllerState(name=name, state="active")]
        return response

    def answer(request, response):
        if (parameters or {}).keys() >= set(request.names):
            values = [Parameter(each, value=parameters[each]) for each in request.names]
            response.values = [value.get_parameter_value() for value in values]
        return response

    link.node.create_service(ListControllers, "/controller_manager/list_controllers", listed)
    link.node.create_service(GetParameters, f"/{name}/get_parameters", answer)
    return ControllerSetup(
        link, load_rig(overrides={"ros": {"robot_ip": robot_ip} | ros}), FrankaArm.remedies
    )


def test_the_packaged_rig_may_look_at_a_real_arm_but_not_change_it(link):
    setup = real_controller(link, robot_ip=None)
    setup.require_right_robot(will_change_it=False)
    with pytest.raises(InputError, match="own rig file"):
        setup.require_right_robot(will_change_it=True)


def test_a_client_meant_for_simulation_refuses_a_real_arm(link):
    setup = real_controller(link, robot_ip="robot.invalid")
    setup.require_right_robot(will_change_it=True)
    link.is_simulated = True
    with pytest.raises(InputError, match="the robot is real"):
        setup.require_right_robot(will_change_it=True)


def test_two_robots_under_one_name_are_refused(link):
    setup = real_controller(link, robot_ip="robot.invalid")
    for _ in range(2):
        link.node.create_publisher(JointTrajectoryControllerState, CONTROLLER_STATE, 1)
    with pytest.raises(InputError, match="Two robots"):
        setup.require_right_robot(will_change_it=False)


def offer(link, kind, name, **fields):
    """Offer a service of the controller manager, and return the list of its requests."""
    requests = []

    def respond(request, _):
        requests.append(request)
        return kind.Response(**fields)

    link.node.create_service(kind, f"/controller_manager/{name}", respond)
    return requests


def test_a_softer_controller_than_frankas_is_refused(link):
    parameters = {"interpolate_from_desired_state": True, "interpolation_method": "splines"}
    parameters |= {f"gains.{joint}.p": 100.0 for joint in JOINTS} | {
        "command_interfaces": ["effort"]
    }
    with pytest.raises(InputError, match=r"gains\.fer_joint1\.p: 100`, and needs the model's 600"):
        real_controller(link, "robot.invalid", parameters=parameters).require_fit()


@pytest.mark.parametrize(
    ("ros", "remedy"), [({"robot_state": None}, "force_guard"), ({}, "calibration")]
)
def test_a_real_arm_is_refused_before_anything_is_set(link, ros, remedy):
    real_controller(link, "robot.invalid")
    cell = RosCell(link, load_rig(overrides={"ros": {"robot_ip": "robot.invalid"} | ros}))
    with pytest.raises(InputError, match=rf"add `waive: \[{remedy}\]`"):
        cell.robot(prepare=True)


def test_a_driver_that_could_not_connect_is_not_blamed_on_the_domain(link, monkeypatch):
    manager = rclpy.create_node("controller_manager")
    assert link.poll_until(lambda: link.has_node("/controller_manager"), PATIENCE_S)
    monkeypatch.setattr("franka_vla_client.ros.link.DISCOVERY_S", 0.1)
    with pytest.raises(InputError, match=r"could not connect to the arm.*activate FCI") as refused:
        ControllerSetup(link, load_rig(), FrankaArm.remedies).controllers()
    assert "ROS_DOMAIN_ID" not in str(refused.value)
    manager.destroy_node()


@pytest.mark.parametrize("model", ["fr3", "panda"])
def test_recovery_activates_the_hardware_of_an_fr3_and_never_of_a_panda(link, model):
    def succeed(handle):
        handle.succeed()
        return ErrorRecovery.Result()

    setup = real_controller(link, "robot.invalid")
    ActionServer(link.node, ErrorRecovery, "/action_server/error_recovery", succeed)
    dropped = [HardwareComponentState(name="FrankaHardwareInterface")]
    offer(link, ListHardwareComponents, "list_hardware_components", component=dropped)
    activations = offer(link, SetHardwareComponentState, "set_hardware_component_state", ok=True)
    switches = offer(link, SwitchController, "switch_controller", ok=True)
    with suppress(InputError):
        FrankaRecovery(link, load_rig(overrides={"arm": {"model": model}}), setup).run()
    assert (len(activations), len(switches)) == ((1, 2) if model == "fr3" else (0, 1))
    assert all(switch.activate_asap for switch in switches)


def test_another_panda_bring_up_needs_only_its_names(link):
    names = {"joint_prefix": "panda", "service_server": None}
    setup = real_controller(link, "robot.invalid", "panda_arm_controller", **names)
    switches = offer(link, SwitchController, "switch_controller", ok=True)
    setup.require_right_robot(will_change_it=True)
    arm = FrankaArm(link, load_rig(overrides={"ros": names}))
    arm.prepare()
    assert not switches
    arm._status = SimpleNamespace(message=SimpleNamespace(o_f_ext_hat_k=np.arange(2.0, 8.0)))
    assert arm.external_force_n == pytest.approx(np.linalg.norm([2, 3, 4]))
    assert optional_interface("franka_msgs.msg", "Other", "FrankaRobotState") is FrankaRobotState


@pytest.mark.parametrize(
    ("dropped", "cause"), [(0, "its cable and its node"), (900, "UDP buffers")]
)
def test_missing_images_are_never_blamed_on_the_clock(link, monkeypatch, dropped, cause):
    """The stamp is too old before the silence is too long, since pictures take time to arrive."""
    camera = live_camera(link)
    monkeypatch.setattr("franka_vla_client.ros.camera.dropped_datagrams", lambda: 10**6 * dropped)
    camera._images = SimpleNamespace(
        poll=bool, topic="/image", silence_s=0.27, stamp_ns=time.time_ns() - 310_000_000
    )
    camera._info = SimpleNamespace(poll=bool, silence_s=0.01)
    with pytest.raises(Fault, match=f"no new image for 0.27 s.*{cause}"):
        camera.check_health(0)


def test_ctrl_c_stops_a_gripper_that_a_person_closes(link, monkeypatch):
    cancelled, gripper = [], FrankaHand(link, load_rig())
    ActionServer(
        link.node,
        Grasp,
        "/fer_gripper/grasp",
        execute_callback=lambda _: None,
        handle_accepted_callback=lambda _: None,
        cancel_callback=lambda handle: cancelled.append(handle) or CancelResponse.REJECT,
    )
    link.require(gripper._grasp.server_is_ready, "it")
    monkeypatch.setattr("franka_vla_client.ros.drivers.franka_hand.ANSWER_S", PATIENCE_S)
    monkeypatch.setattr(gripper, "require_ready", lambda: None)
    monkeypatch.setattr(link, "poll_until", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        gripper.work(close=True)
    assert len(cancelled) == 1


def test_joints_are_matched_by_name_and_a_missing_one_is_nan():
    np.testing.assert_array_equal(
        by_name(["a", "b", "c"], ["x", "b", "a"], [9, 2, 1]), [1, 2, np.nan]
    )
    assert np.isnan(by_name(["a"], ["a"], [])).all()


def test_a_joint_is_not_found_inside_the_name_of_another(link):
    feed = Feed(link, JointState, "/joint_states", naming="joint1")
    repeat(link, "/joint_states", JointState(name=["joint1"]))
    repeat(link, "/joint_states", JointState(name=["finger_joint1"]))
    for _ in range(3):
        feed.require_live()
        assert feed.message.name == ["joint1"]


def test_a_franka_that_is_told_of_its_own_hand_does_not_carry_a_robotiq(link):
    status = FrankaRobotState()
    status.inertia_ee.inertia.m = 0.73
    arm, _ = live_arm(link, status=status, gripper="robotiq_2f85")
    with pytest.raises(InputError, match=r"Desk gives the end effector 0\.73 kg"):
        arm.require_sound_rest()


def test_ctrl_c_stops_a_robotiq_whose_goal_has_ended_early(link, monkeypatch):
    goals, knuckle = [], "robotiq_85_left_knuckle_joint"

    def stall(handle):
        goals.append(handle.request.command)
        handle.succeed()
        return ParallelGripperCommand.Result(stalled=True)

    def interrupt_once_sent(stop=None):
        if gripper.busy:
            link.require(lambda: goals, "the goal")
            raise KeyboardInterrupt
        return True

    rig = load_rig(overrides={"gripper": {"model": "robotiq_2f85", "speed_m_s": 0.02}})
    ActionServer(link.node, ParallelGripperCommand, rig.ros.gripper, stall)
    repeat(link, rig.ros.finger_states, JointState(name=[knuckle], position=[0.4]))
    interfaces = [f"{knuckle}/set_gripper_max_{each}" for each in ("velocity", "effort")]
    gripper = GeneralGripper(link, rig)
    monkeypatch.setattr(link, "parameters", lambda *_: interfaces)
    monkeypatch.setattr(gripper, "_finishes", interrupt_once_sent)
    with pytest.raises(KeyboardInterrupt):
        gripper.work(close=True)
    link.require(lambda: len(goals) == 2, "the second goal")
    assert [goal.position[0] for goal in goals] == [0.7929, 0.4]
    # The registers' zeros are 20 mm/s and 20 N.
    assert (goals[0].velocity[0], goals[0].effort[0]) == pytest.approx((0, 235 * 10 / 215))
