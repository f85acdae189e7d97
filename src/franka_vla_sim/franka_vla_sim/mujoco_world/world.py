"""MuJoCo's physics and the OpenGL renderer, joined as a `World`."""

from collections.abc import Sequence

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.appearance.looks import Looks, plain_looks
from franka_vla_sim.cell import with_scenery
from franka_vla_sim.layout import Layout
from franka_vla_sim.mujoco_world.model import compiled, layout_spec, robot_spec
from franka_vla_sim.mujoco_world.physics import MujocoPhysics
from franka_vla_sim.rendering.renderer import Renderer
from franka_vla_sim.world import Labels, WorldState


class MujocoWorld:
    """The `World` on MuJoCo and OpenGL. It starts as an empty table with the arm at home."""

    def __init__(self, rig: Rig, image_size: tuple[int, int] | None = None) -> None:
        self._rig, self._image_size = rig, image_size
        self._robot = robot_spec(rig)
        self._renderer: Renderer | None = None
        self.reset(Layout(rig.home_rad), plain_looks(rig))

    def reset(self, layout: Layout, looks: Looks) -> None:
        layout = with_scenery(layout, self._rig)
        model = compiled(layout_spec(self._robot, self._rig, layout))
        self._physics = MujocoPhysics(model, self._rig.embodiment, layout)
        self._layout, self._looks, self._scene_is_loaded = layout, looks, False

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: float) -> None:
        self._physics.step(position_rad, velocity_rad_s, close)

    def state(self) -> WorldState:
        return self._physics.state()

    def render(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        return self._loaded_renderer().pictures(state, cameras)

    def render_labels(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]:
        return self._loaded_renderer().labels(state, cameras)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
        self._renderer, self._scene_is_loaded = None, False

    def _loaded_renderer(self) -> Renderer:
        if self._renderer is None:
            self._renderer = Renderer(self._rig, self._image_size)
        if not self._scene_is_loaded:
            self._renderer.load(self._layout, self._looks)
            self._scene_is_loaded = True
        return self._renderer
