"""RTX pictures of a state, through Replicator."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import omni.replicator.core as rep
from isaacsim.core.simulation_manager import SimulationManager

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.errors import Fault
from franka_vla_sim.isaac_world.conventions import renumbered
from franka_vla_sim.isaac_world.lens import centred, labels_through, picture_through
from franka_vla_sim.isaac_world.stage.scenery import Scenery, camera_path
from franka_vla_sim.world import Labels, WorldState

_COLOUR, _DEPTH, _PRIMS = "rgb", "distance_to_image_plane", "instance_id_segmentation_fast"
# RTX blends each frame with those before it. Drawing a state again and again washes them out.
_SUBFRAMES = 4
_SUBFRAMES_AFTER_A_JUMP = 32
_JUMP = 0.05
"""In metres or radians."""
_MAX_EMPTY_FRAMES = 10


class RtxCameras:
    """One scene's cameras in RTX. `owner` frees their render products before the stage goes."""

    def __init__(
        self,
        scenery: Scenery,
        image_size: tuple[int, int] | None,
        owner: ExitStack,
    ) -> None:
        self._scenery, self._image_size = scenery, image_size
        self._owner = owner
        self._annotators: dict[CameraName, dict[str, Any]] = {}
        rep.orchestrator.set_capture_on_play(False)

    def pictures(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        self._draw(state, cameras)
        frames = {}
        for camera in cameras:
            lens = self._scenery.lenses[camera]
            rgb = picture_through(lens, self._image_size, self._read(camera, _COLOUR)[..., :3])
            frames[camera] = CameraFrame(rgb, lens.pinhole(self._image_size))
        return frames

    def labels(self, state: WorldState, cameras: Sequence[CameraName]) -> dict[CameraName, Labels]:
        self._draw(state, cameras)
        names, labels = dict(enumerate(self._scenery.segments)), {}
        for camera in cameras:
            lens, prims = self._scenery.lenses[camera], self._read(camera, _PRIMS)
            segment_by_id = {
                int(number): self._scenery.segment_of(path)
                for number, path in prims["info"]["idToLabels"].items()
            }
            depth_m = np.nan_to_num(self._read(camera, _DEPTH), posinf=0.0)
            segments = renumbered(prims["data"].reshape(depth_m.shape), segment_by_id)
            labels[camera] = Labels(
                labels_through(lens, self._image_size, depth_m),
                labels_through(lens, self._image_size, segments),
                names,
            )
        return labels

    def _read(self, camera: CameraName, kind: str) -> Any:
        return self._annotators[camera][kind].get_data()

    def _attach(self, camera: CameraName) -> None:
        """Every attached camera is drawn in every frame, so each waits until it is asked for."""
        drawn = centred(self._scenery.lenses[camera])
        product = rep.create.render_product(camera_path(camera), (drawn.width, drawn.height))
        self._owner.callback(product.destroy)
        self._annotators[camera] = {}
        product.hydra_texture.set_updates_enabled(False)  # a half-built graph can crash Kit
        for kind in (_COLOUR, _DEPTH, _PRIMS):
            annotator = rep.AnnotatorRegistry.get_annotator(kind)
            annotator.attach(product)
            self._owner.callback(annotator.detach)
            self._annotators[camera][kind] = annotator
        product.hydra_texture.set_updates_enabled(True)
        self._owner.callback(rep.orchestrator.wait_until_complete)

    def _draw(self, state: WorldState, cameras: Sequence[CameraName]) -> None:
        change = self._scenery.show(state)
        for camera in cameras:
            if camera not in self._annotators:
                self._attach(camera)
                change = math.inf
        if change == 0:
            return
        subframes = _SUBFRAMES if change < _JUMP else _SUBFRAMES_AFTER_A_JUMP
        physics_steps = SimulationManager.get_num_physics_steps()
        for _ in range(_MAX_EMPTY_FRAMES):
            rep.orchestrator.step(rt_subframes=subframes, delta_time=0.0, pause_timeline=False)
            if SimulationManager.get_num_physics_steps() > physics_steps:
                raise Fault("Isaac Sim advanced the physics while drawing. Use version 6.0.1.")
            if all(np.size(self._read(camera, _COLOUR)) for camera in cameras):
                return
        raise Fault(
            "Isaac Sim draws no picture. Check that the GPU has RT cores and free memory, and "
            "give fewer --workers."
        )
