"""Opening a simulator. Only the one that is asked for is imported."""

import sys
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal, get_args

from franka_vla_core.errors import InputError

if TYPE_CHECKING:
    from franka_vla_core.rig import Rig
    from franka_vla_sim.world import World

WorldName = Literal["mujoco", "warp", "isaac"]
WARP_ON_CPU = (
    "Warp finds no NVIDIA GPU, so it runs on the CPU, where --world mujoco is many times "
    "quicker. It first compiles its kernels, which takes minutes."
)


def open_world(
    rig: "Rig", image_size: tuple[int, int] | None = None, world: WorldName = "mujoco"
) -> "World":
    """Return a simulator for a rig, which holds an empty table until its `reset`.

    With MuJoCo, OpenGL starts with the first picture, so physics alone does not need it.

    Args:
        rig: The robot, the table and the cameras.
        image_size: The (width, height) to draw at, or else each camera's own.
        world: Which simulator.

    Raises:
        InputError: That simulator, or the robot's meshes, are not installed.
    """
    require_fit(rig, world)
    _require_installed(world)
    from franka_vla_sim.flawed_world import FlawedWorld

    if world == "isaac":
        from franka_vla_sim.isaac_world import start_isaac_world

        return FlawedWorld(start_isaac_world(rig, image_size), rig)
    if world == "warp":
        from franka_vla_sim.batch.single import BatchOfOne

        return FlawedWorld(BatchOfOne(rig, image_size, world), rig)
    from franka_vla_sim.mujoco_world import MujocoWorld

    return FlawedWorld(MujocoWorld(rig, image_size), rig)


def require_fit(rig: "Rig", world: WorldName) -> None:
    if world != "mujoco":
        rig.require_arm_and_gripper(f"The world {world}")


def require_world(world: WorldName) -> None:
    """Say what to install if a simulator is missing, and say so if Warp finds no GPU."""
    _require_installed(world)
    if world == "warp":
        _say_if_on_cpu()


@cache
def _say_if_on_cpu() -> None:
    from franka_vla_sim.warp_world import has_gpu

    if not has_gpu():
        print(WARP_ON_CPU, file=sys.stderr, flush=True)


def _require_installed(world: WorldName) -> None:
    if world not in get_args(WorldName):
        raise InputError(
            f"There is no world '{world}'. Choose one of {', '.join(get_args(WorldName))}."
        )
    if world == "isaac":
        from franka_vla_sim.isaac_world import isaac_python

        isaac_python()
    elif find_spec("mujoco") is None:
        raise InputError(
            "MuJoCo is not installed in this Python. Run `make setup` in a clone, or in Isaac "
            "Sim's Python give --world isaac."
        )
    elif world == "warp" and find_spec("mujoco_warp") is None:
        raise InputError(
            "MuJoCo Warp is not installed in this Python. Run `make setup-warp` in a clone, or "
            "install franka-vla[warp]."
        )
