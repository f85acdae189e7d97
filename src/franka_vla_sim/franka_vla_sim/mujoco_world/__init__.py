"""The `World` whose physics is MuJoCo's."""

from franka_vla_sim.mujoco_world.world import MujocoWorld

__all__ = ["MujocoWorld"]
