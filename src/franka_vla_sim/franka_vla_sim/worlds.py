"""Opening a simulator."""

from franka_vla_core.rig import Rig
from franka_vla_sim.mujoco_world import MujocoWorld
from franka_vla_sim.world import World


def open_world(rig: Rig, image_size: tuple[int, int] | None = None) -> World:
    """Return a world to `reset`. It draws at (width, height), or else at each camera's own size.

    OpenGL starts with the first picture, so physics alone does not need it.
    """
    return MujocoWorld(rig, image_size)
