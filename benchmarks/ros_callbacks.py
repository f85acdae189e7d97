"""What it costs to follow the real cell's topics: three at 1 kHz and three cameras at 30 Hz.

    .venv/bin/python tools/ros_env ros benchmarks/ros_callbacks.py

Another process publishes. The client reads state and health at 50 Hz and pictures at 2 Hz, as in a
run. The usual way, a callback for each message, is measured beside it on fewer topics.
"""

import os
import struct
import subprocess
import sys
import time
from array import array
from contextlib import closing

import numpy as np
import rclpy
from control_msgs.msg import JointTrajectoryControllerState
from franka_msgs.msg import FrankaRobotState
from rclpy.executors import MultiThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, Image, JointState

from franka_vla_client.ros.arm import Arm
from franka_vla_client.ros.camera import Camera
from franka_vla_client.ros.goals import Goals
from franka_vla_client.ros.gripper import Gripper
from franka_vla_client.ros.link import Link
from franka_vla_client.ros.robot import RosRobot
from franka_vla_core.errors import Fault
from franka_vla_core.rig import load_rig

DURATION_S = 15
TICK_S, TICKS_A_REQUEST = 0.02, 25
LENIENT = {"motion": {"overlap_s": 0.5}, "guards": {"max_state_age_s": 1, "max_image_age_s": 2}}
RIG = load_rig(overrides=LENIENT)
NAMES = RIG.ros.driver_names(RIG.arm.prefix)
YARDSTICK = """
import argparse, time
started = time.process_time()
for _ in range(1500):
    argparse.ArgumentParser().parse_args([])
print(time.process_time() - started)
"""


def streams():
    """Yield each topic with a message of the real size, and its rate."""
    zeros, joints = [0.0] * 7, RIG.arm.joint_names
    state = JointState(name=joints, position=zeros, velocity=zeros, effort=zeros)
    yield RIG.ros.joint_states, state, 1000
    yield NAMES.controller_state, JointTrajectoryControllerState(joint_names=joints), 1000
    status = FrankaRobotState(robot_mode=FrankaRobotState.ROBOT_MODE_MOVE)
    status.measured_joint_state = status.desired_joint_state = state
    status.measured_joint_motor_state = status.tau_ext_hat_filtered = state
    yield RIG.ros.robot_state, status, 1000
    yield NAMES.finger_states, JointState(name=RIG.arm.finger_names, position=[0.04] * 2), 15
    size = {"width": 640, "height": 480}
    for topics in RIG.ros.cameras.values():
        pixels = array("B", bytes(640 * 480 * 3))
        yield topics.image, Image(encoding="rgb8", step=640 * 3, data=pixels, **size), 30
        yield topics.info, CameraInfo(k=np.diag([600.0, 600, 1]).ravel(), **size), 30


def publish():
    """Publish ready-made bytes, and print the rates reached each second."""
    node = rclpy.create_node("cell")
    sources = [
        (node.create_publisher(type(message), topic, 1), serialize_message(message), rate_hz)
        for topic, message, rate_hz in streams()
    ]
    due_s, sent, report_s = [0.0] * len(sources), [0] * len(sources), time.monotonic()
    while True:
        for index, (publisher, data, rate_hz) in enumerate(sources):
            if (now_s := time.monotonic()) >= due_s[index]:
                due_s[index] = max(due_s[index] + 1 / rate_hz, now_s - 0.05)
                stamp = struct.pack("<iI", *divmod(time.time_ns(), 10**9))
                publisher.publish(b"".join([data[:4], stamp, memoryview(data)[12:]]))
                sent[index] += 1
        if now_s - report_s >= 1:
            print(sent[0] / (now_s - report_s), sent[4] / (now_s - report_s), flush=True)
            sent, report_s = [0] * len(sources), now_s
        time.sleep(max(min(due_s) - time.monotonic(), 0))


def shares_of_a_core(work):
    """Return the CPU share of the calling thread and of the whole process."""
    clocks = (time.thread_time, time.process_time, time.monotonic)
    before = np.array([clock() for clock in clocks])
    work(time.monotonic() + DURATION_S)
    thread_s, process_s, wall_s = [clock() for clock in clocks] - before
    return thread_s / wall_s, process_s / wall_s


def ours():
    with closing(Link()) as link:
        arm, gripper = Arm(link, RIG), Gripper(link, RIG)
        cameras = {name: Camera(link, RIG, name) for name in RIG.cameras}
        for part in (arm, *cameras.values()):
            part.require_live()
        robot = RosRobot(link, RIG, arm, gripper, Goals(link, RIG), cameras)
        ticks, faults = 0, []

        def loop(until_s):
            nonlocal ticks
            while time.monotonic() < until_s:
                next_s, ticks = robot.now_s() + TICK_S, ticks + 1
                robot.state()
                try:
                    robot.check_health()
                except Fault as fault:
                    faults.append(fault)
                if ticks % TICKS_A_REQUEST == 0:
                    robot.snapshots()
                robot.wait_until(next_s)

        thread, process = shares_of_a_core(loop)
    print(f"Ours: {thread:.1%} of a core in Python, {process:.1%} with DDS's threads")
    print(f"  {ticks / DURATION_S:.0f} ticks a second, {len(faults)} with a fault", *faults[:1])
    return thread, process


def usual():
    node, executor, received = rclpy.create_node("usual"), MultiThreadedExecutor(2), []
    node.create_subscription(
        JointState, RIG.ros.joint_states, lambda _: received.append(1), qos_profile_sensor_data
    )
    for topics in RIG.ros.cameras.values():
        node.create_subscription(Image, topics.image, lambda _: None, 1)
    executor.add_node(node)

    def spin(until_s):
        while time.monotonic() < until_s:
            executor.spin_once(timeout_sec=0.1)

    _, process = shares_of_a_core(spin)
    executor.shutdown()
    print(f"A callback a message, for joint states and images alone: {process:.1%} of a core")
    print(f"  {len(received) / DURATION_S:.0f} joint states a second reached their callback")


def main():
    cell = subprocess.Popen(
        [sys.executable, __file__, "publish"], stdout=subprocess.PIPE, text=True
    )
    try:
        cell.stdout.readline()
        thread, process = ours()
        usual()
    finally:
        cell.kill()
    joints_hz, images_hz = np.median(np.loadtxt(cell.stdout, ndmin=2)[:DURATION_S], axis=0)
    print(f"Published: each 1 kHz topic at {joints_hz:.0f} Hz, each camera at {images_hz:.0f} Hz")
    here_s, native_s = (
        float(subprocess.check_output([python, "-c", YARDSTICK]))
        for python in (sys.executable, os.environ["FRANKA_VLA_FULL_PYTHON"])
    )
    if (slowdown := here_s / native_s) > 2:
        print(f"This Python is emulated, and {slowdown:.1f} times slower than the native one.")
        print(
            f"  Scaled by that, an estimate: {thread / slowdown:.1%} and {process / slowdown:.1%}"
        )


if __name__ == "__main__":
    rclpy.init()
    publish() if sys.argv[1:] == ["publish"] else main()
