"""The pictures of a batch's worlds, through each scene's own camera model."""

from collections.abc import Sequence

import numpy as np

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.support.arrays import IntArray, RgbImage
from franka_vla_sim.appearance.camera_model import SimulatedCamera
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.batch.opening import BatchWorldName, open_renderer
from franka_vla_sim.batch.physics import BatchedPhysics


class BatchedCameras:
    """The policy's cameras in every world of a batch. Their pictures are never late.

    Args:
        physics: The worlds.
        looks: For each scene of their pool.
        image_size: The (width, height) to draw at, or else each camera's own.
        world: `mujoco` draws with OpenGL, one world after the other, and `warp` many at once.
    """

    def __init__(
        self,
        physics: BatchedPhysics,
        looks: Sequence[Looks],
        image_size: tuple[int, int] | None,
        world: BatchWorldName,
    ) -> None:
        self._physics, rig = physics, physics.pool.rig
        scenes = list(zip(physics.pool.layouts, looks, strict=True))
        self._renderer = open_renderer(rig, image_size, scenes, physics.size, world)
        self._names = list(rig.policy.cameras)
        self._models = [{n: SimulatedCamera(rig, n, each) for n in self._names} for each in looks]

    def pictures(self, worlds: IntArray) -> dict[CameraName, RgbImage]:
        """Return (worlds, height, width, 3) for each camera."""
        physics = self._physics
        shown = [
            (int(physics.scenes[w]), physics.world_state(w, with_contacts=False)) for w in worlds
        ]
        drawn = zip(shown, self._renderer.pictures(shown, self._names), strict=True)
        taken = [
            {
                name: self._models[scene][name].taken(frame, state).rgb
                for name, frame in frames.items()
            }
            for (scene, state), frames in drawn
        ]
        return {name: np.stack([each[name] for each in taken]) for name in self._names}

    def close(self) -> None:
        self._renderer.close()
