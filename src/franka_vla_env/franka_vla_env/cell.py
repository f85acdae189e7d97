"""Where episodes take place, and the real arm as such a place."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Protocol

from pydantic import JsonValue

from franka_vla_client.ros.connect import require_ros, ros_robot
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.robot import Robot


@dataclass(frozen=True)
class Setting:
    """A robot at rest, and what a simulation knows of the scene around it."""

    robot: Robot
    prompt: str
    succeeded: Callable[[], bool] = lambda: False
    scene: dict[str, JsonValue] | None = None
    scene_notes: dict[str, JsonValue] = field(default_factory=dict)
    """With `scene`, what rebuilds it for a replay."""
    task: str | None = None
    seed: int | None = None


class Cell(Protocol):
    rig: Rig
    contract: Contract
    is_simulated: bool

    def begin(self, seed: int) -> Setting:
        """Build the scene of this seed, or take the real arm as it stands."""

    def close(self) -> None: ...


class RealCell:
    """Connects on first use, and again after `close`, each time with every check of the robot."""

    is_simulated = False

    def __init__(self, rig: Rig, image_size: tuple[int, int] | None, prompt: str) -> None:
        require_ros()
        self.rig, self.contract = rig, Contract.of_rig(rig, image_size)
        self._prompt = prompt
        self._connection = ExitStack()
        self._robot: Robot | None = None

    def begin(self, seed: int) -> Setting:
        if self._robot is None:
            import rclpy

            if rclpy.ok():
                raise InputError(
                    "ROS is already started in this process. Close the other environment, or run "
                    "your own nodes in another process: one arm takes one commander."
                )
            self._robot = self._connection.enter_context(ros_robot(self.rig))
        return Setting(self._robot, self._prompt)

    def close(self) -> None:
        self._robot = None
        self._connection.close()
