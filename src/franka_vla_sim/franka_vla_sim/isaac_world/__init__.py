"""The `World` of Isaac Sim: PhysX moves it, and RTX draws it.

The application runs in a process of its own. Only `kit` imports Isaac Sim, and `stage` needs
nothing but USD.
"""

from franka_vla_sim.isaac_world.launching import isaac_python, start_isaac_world

__all__ = ["isaac_python", "start_isaac_world"]
