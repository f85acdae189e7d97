"""MuJoCo's physics and the OpenGL renderer, joined as a `World`."""

from franka_vla_core.arrays import FloatArray
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Layout
from franka_vla_sim.looks import Looks, plain_looks
from franka_vla_sim.mujoco_world.model import layout_spec, robot_spec
from franka_vla_sim.mujoco_world.physics import Physics
from franka_vla_sim.world import WorldState


class MujocoWorld:
    """Starts as an empty table with the arm at home."""

    def __init__(self, rig: Rig, image_size: tuple[int, int] | None = None) -> None:
        self._rig = rig
        self._robot = robot_spec(rig)
        self.reset(Layout(rig.arm.home_rad), plain_looks(rig))

    def reset(self, layout: Layout, looks: Looks) -> None:
        self._physics = Physics(layout_spec(self._robot, self._rig, layout).compile(), layout)

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: bool) -> None:
        self._physics.step(position_rad, velocity_rad_s, close)

    def state(self) -> WorldState:
        return self._physics.state()

    def close(self) -> None:
        pass
