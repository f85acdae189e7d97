"""Opening the real robot. This module imports without ROS, and says so if ROS is missing."""

import gc
import importlib.util
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig

if TYPE_CHECKING:
    from franka_vla_client.ros.robot import RosRobot

_INTERFACES = ("control_msgs", "controller_manager_msgs", "franka_msgs")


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
            f"ROS lacks {', '.join(missing)}. Build the arm's driver and source its workspace "
            "(see docs/deployment.md)."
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

    `prepare` sets the collision thresholds and the payload; without it nothing is changed.
    """
    with ros_context():
        from franka_vla_client.ros.cell import Cell
        from franka_vla_client.ros.link import Link

        with closing(Link()) as link:
            yield Cell(link, rig).robot(prepare=prepare)


def work_gripper(rig: Rig, close: bool) -> float:
    """Open or close the hand, which needs only its own node, and return its width in m."""
    with ros_context():
        from franka_vla_client.ros.gripper import Gripper
        from franka_vla_client.ros.link import Link

        with closing(Link()) as link:
            link.catch_up()
            return Gripper(link, rig).work(close)
