"""Opening the real robot. This module imports without ROS, and says so if ROS is missing."""

import gc
import importlib.util
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.rig.schema import REAL_ROBOT

if TYPE_CHECKING:
    from franka_vla_client.ros.robot import RosRobot

_INTERFACES = ("control_msgs", "controller_manager_msgs")


def require_ros() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(
            "This needs ROS 2 Jazzy, and rclpy was not found. Install ros-jazzy-ros-base, source "
            "/opt/ros/jazzy/setup.bash, run `make setup-ros` and source install/setup.bash "
            "(see docs/deployment.md). Without ROS, `franka-vla run --sim` runs in simulation."
        )
    missing = [name for name in _INTERFACES if importlib.util.find_spec(name) is None]
    if missing:
        raise InputError(
            f"ROS lacks {', '.join(missing)}. Install ros-jazzy-ros2-control, or source the "
            "workspace of the arm's driver (see docs/drivers.md)."
        )


@contextmanager
def ros_context() -> Iterator[None]:
    """Start rclpy without its signal handlers, which would cut the connection before braking."""
    require_ros()
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()
        gc.unfreeze()


@contextmanager
def ros_robot(rig: Rig, prepare: bool = True) -> Iterator["RosRobot"]:
    """Yield the rig's robot: checked, at rest, and with its clock measured.

    `prepare` demands the safeguards, and sets a Franka's collision thresholds and payload. Without
    it nothing is changed. Raises `InputError` or `Fault` if the robot is absent or unfit.
    """
    rig.require_arm_and_gripper(REAL_ROBOT)
    with ros_context():
        from franka_vla_client.ros.cell import RosCell
        from franka_vla_client.ros.link import RosLink

        with closing(RosLink()) as link:
            yield RosCell(link, rig).robot(prepare=prepare)


def work_gripper(rig: Rig, close: bool) -> float:
    """Open or close the gripper, which needs only its own node, and return its width in m."""
    rig.require_arm_and_gripper(REAL_ROBOT)
    with ros_context():
        from franka_vla_client.ros.cell import gripper_of
        from franka_vla_client.ros.link import RosLink

        with closing(RosLink()) as link:
            link.catch_up()
            return gripper_of(link, rig).work(close)
