"""A batch of one as a `World`: that is `--world warp`, and how both engines are checked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.appearance.looks import Looks, plain_looks
from franka_vla_sim.batch.opening import BatchWorldName, open_physics, open_renderer
from franka_vla_sim.batch.physics import BatchedPhysics
from franka_vla_sim.batch.pictures import BatchRenderer
from franka_vla_sim.batch.scene_pool import ScenePool
from franka_vla_sim.cell import with_scenery
from franka_vla_sim.layout import ArmFlaws, Layout
from franka_vla_sim.world import Diverged, Labels, WorldState


class BatchOfOne:
    """The ideal `World` on a batch engine. It starts as an empty table with the arm at home."""

    def __init__(self, rig: Rig, image_size: tuple[int, int] | None, world: BatchWorldName) -> None:
        self._rig, self._image_size, self._name = rig, image_size, world
        self._renderer: BatchRenderer | None = None
        self._physics: BatchedPhysics | None = None
        self._scene = Layout(rig.arm.home_rad), plain_looks(rig)

    def reset(self, layout: Layout, looks: Looks) -> None:
        self.close()
        # `FlawedWorld` adds the delays and the noise.
        ideal = replace(layout, arm_flaws=ArmFlaws(friction_nm=layout.arm_flaws.friction_nm))
        self._scene = with_scenery(layout, self._rig), looks
        self._physics = open_physics(ScenePool(self._rig, [ideal]), 1, self._name)

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: float) -> None:
        references = position_rad[None, None], velocity_rad_s[None, None]
        if self._running().step(*references, np.array([close], float)).has_diverged[0]:
            raise Diverged(
                "The simulation diverged, or ran out of room for contacts. Check that no two parts "
                "start inside each other."
            )

    def state(self) -> WorldState:
        return self._running().world_state(0)

    def render(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        return next(self.render_all([state], cameras))

    def render_all(
        self, states: Sequence[WorldState], cameras: Sequence[CameraName]
    ) -> Iterator[dict[CameraName, CameraFrame]]:
        return self._loaded_renderer().pictures([(0, state) for state in states], cameras)

    def render_labels(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]:
        return self._loaded_renderer().labels(0, state, cameras)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
        self._renderer = None

    def _running(self) -> BatchedPhysics:
        if self._physics is None:
            self.reset(Layout(self._rig.arm.home_rad), self._scene[1])
        assert self._physics
        return self._physics

    def _loaded_renderer(self) -> BatchRenderer:
        if self._renderer is None:
            self._running()
            self._renderer = open_renderer(
                self._rig, self._image_size, [self._scene], 1, self._name
            )
        return self._renderer
