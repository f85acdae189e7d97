"""Where episodes take place: the choice between the simulated and the real arm, and the latter."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import Field, JsonValue

from franka_vla_client.ros.connect import require_ros, ros_robot
from franka_vla_client.run import SceneSource
from franka_vla_core.cameras.camera import Pixels
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig, load_rig, require_own_rig
from franka_vla_core.robot import Robot
from franka_vla_core.support.documents import Document, validated
from franka_vla_sim.worlds import WorldName

MAX_PROMPT_LENGTH = 1000


@dataclass(frozen=True)
class EpisodeContext:
    """A robot at rest, and what a simulation knows of the scene around it."""

    robot: Robot
    prompt: str
    succeeded: Callable[[], bool] = lambda: False
    scene: dict[str, JsonValue] | None = None
    scene_notes: dict[str, JsonValue] = field(default_factory=dict)
    """With `scene`, what rebuilds it for a replay."""
    task: str | None = None
    seed: int | None = None
    trace: SceneSource | None = None


class RobotBackend(Protocol):
    """A robot, simulated or real, on which one episode after another begins."""

    rig: Rig
    contract: Contract
    is_simulated: bool

    def begin(self, seed: int) -> EpisodeContext:
        """Build the scene of this seed, or take the real arm as it stands."""

    def close(self) -> None: ...


class RealBackend:
    """The arm over ROS. It connects on first use and after `close`, each time with every check."""

    is_simulated = False

    def __init__(self, rig: Rig, image_size: tuple[int, int] | None, prompt: str) -> None:
        require_ros()
        self.rig, self.contract = rig, Contract.of_rig(rig, image_size)
        self._prompt = prompt
        self._connection = ExitStack()
        self._robot: Robot | None = None

    def begin(self, seed: int) -> EpisodeContext:
        if self._robot is None:
            import rclpy

            if rclpy.ok():
                raise InputError(
                    "ROS is already started in this process. Close the other environment, or run "
                    "your own nodes in another process: one arm takes one commander."
                )
            self._robot = self._connection.enter_context(ros_robot(self.rig))
        return EpisodeContext(self._robot, self._prompt)

    def close(self) -> None:
        self._robot = None
        self._connection.close()


class BackendSettings(Document):
    """What the environment and teleoperation are told of the robot and its scene."""

    sim: Annotated[bool, Field(strict=True)]
    """Strict, so that nothing but False itself chooses the real arm."""
    config: Path | None = None
    task: str | Path | None = None
    prompt: Annotated[str, Field(max_length=MAX_PROMPT_LENGTH)] | None = None
    image_size: tuple[Pixels, Pixels] | None = None
    scene: dict[str, Any] | None = None
    """Further fields of a `SceneSpec`."""
    world: WorldName = "mujoco"

    def open(self, most_limit_scale: float = 1.0) -> RobotBackend:
        """Nothing is connected or moved yet. The real arm ignores what describes a scene."""
        if not self.sim:
            require_own_rig(self.config)
        rig = load_rig(self.config)
        if rig.motion.limit_scale > most_limit_scale:
            rig = load_rig(self.config, {"motion": {"limit_scale": most_limit_scale}})
        if not self.sim:
            return RealBackend(rig, self.image_size, self.prompt or "")
        from franka_vla_env.simulated_backend import SimulatedBackend
        from franka_vla_sim.scenes import SceneSpec

        fields = (self.scene or {}) | {"task": self.task and str(self.task), "seed": 0}
        spec = validated(SceneSpec, fields, "The scene")
        return SimulatedBackend(rig, self.image_size, self.prompt, spec, self.world)
