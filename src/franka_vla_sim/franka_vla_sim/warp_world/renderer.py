"""Drawing many states, of any of some scenes, in each call of Warp's batch renderer."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any, cast

import cv2
import mujoco_warp as mjw
import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import RgbImage
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.layout import Layout
from franka_vla_sim.rendering.scenery import camera_frame
from franka_vla_sim.warp_world import has_gpu
from franka_vla_sim.warp_world.scenery import Scenery
from franka_vla_sim.world import Labels, WorldState

_GPU_PIXELS_AT_ONCE = 1 << 25
_CPU_STATES_AT_ONCE = 2
_MOST_STATES_AT_ONCE = 1024
_OPTICAL_TO_MUJOCO = np.diag([1.0, -1.0, -1.0])
_PER_WORLD = ("geom_dataid", "geom_matid", "light_ambient", "light_diffuse", "light_specular")


def states_at_once(pixels: int) -> int:
    """Return how many states of this many pixels are drawn in each call."""
    if not has_gpu():
        return _CPU_STATES_AT_ONCE
    return min(max(_GPU_PIXELS_AT_ONCE // pixels, 1), _MOST_STATES_AT_ONCE)


class WarpRenderer:
    """The ray tracer of some scenes. A state is given with the number of its scene.

    Args:
        rig: The robot, its cell and its cameras.
        image_size: The (width, height) to draw at, or else each camera's own.
        scenes: Layouts with their scenery, and their looks.
    """

    def __init__(
        self,
        rig: Rig,
        image_size: tuple[int, int] | None,
        scenes: Sequence[tuple[Layout, Looks]],
    ) -> None:
        self._lenses = {
            name: each.intrinsics.pinhole(image_size) for name, each in rig.cameras.items()
        }
        self._scenery = Scenery(rig, self._lenses, scenes)
        pixels = sum(lens.width * lens.height for lens in self._lenses.values())
        self._at_once = states_at_once(pixels)
        # A real picture of under half the camera's size is an average of larger ones' pixels.
        is_small = all(
            2 * self._lenses[n].width <= c.intrinsics.width for n, c in rig.cameras.items()
        )
        self._samples = 2 if is_small else 1
        self._tracers: dict[tuple[int, tuple[CameraName, ...], bool], Any] = {}
        self._batch_size = 1

    def pictures(
        self, shown: Sequence[tuple[int, WorldState]], cameras: Sequence[CameraName]
    ) -> Iterator[dict[CameraName, CameraFrame]]:
        """Yield each state's. While the caller works on one batch, a GPU draws the next."""
        if len(shown) > 1 and self._batch_size == 1:  # Each size needs its own copy of the meshes.
            self._batch_size = min(self._at_once, len(shown))
        size = self._batch_size if len(shown) > 1 else 1
        tracer, batches = self._tracer(size, tuple(cameras), False), list(batched(shown, size))
        self._launch(tracer, batches[0])
        for number, batch in enumerate(batches):
            packed = np.array(tracer[2].rgb_data.numpy()[: len(batch)])
            if number + 1 < len(batches):
                self._launch(tracer, batches[number + 1])
            for pixels in packed:
                yield {
                    name: CameraFrame(_unpacked(part), self._lenses[name])
                    for name, part in self._by_camera(pixels, cameras).items()
                }

    def labels(
        self, scene: int, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]:
        tracer, drawn = self._tracer(1, tuple(cameras), True), self._scenery.scenes[scene]
        self._launch(tracer, [(scene, state)])
        geoms = self._by_camera(tracer[2].seg_data.numpy()[0, :, 0], cameras)
        depths_m = self._by_camera(np.array(tracer[2].depth_data.numpy()[0]), cameras)
        segments = np.append(drawn.segments, np.uint8(0))  # A ray that hits nothing reads -1.
        return {n: Labels(depths_m[n], segments[geoms[n]], drawn.segment_names) for n in cameras}

    def close(self) -> None:
        self._tracers.clear()

    def _tracer(self, size: int, cameras: tuple[CameraName, ...], labels: bool) -> Any:
        if (key := (size, cameras, labels)) not in self._tracers:
            self._tracers[key] = self._new_tracer(*key)
        return self._tracers[key]

    def _new_tracer(self, size: int, cameras: tuple[CameraName, ...], labels: bool) -> Any:
        model, lenses = self._scenery.model, [self._lenses[name] for name in cameras]
        context = mjw.create_render_context(
            model,
            size,
            cam_res=[(lens.width, lens.height) for lens in lenses],
            cam_active=list(cameras),
            render_rgb=not labels,
            render_depth=labels,
            render_seg=labels,
            use_textures=not labels,
            use_shadows=not labels,
            shadow_light_fraction=0.0,
            samples_per_pixel=1 if labels else self._samples,
        )
        on_device = mjw.put_model(model, dict.fromkeys(_PER_WORLD, size))
        return on_device, mjw.make_data(model, size, nconmax=0, njmax=0), context

    def _launch(self, tracer: Any, shown: Sequence[tuple[int, WorldState]]) -> None:
        model, data, context = tracer
        rows = [self._row(*each) for each in shown]
        rows += rows[-1:] * (data.nworld - len(rows))
        for name in rows[0]:
            array = getattr(model if name in _PER_WORLD else data, name)
            array.assign(np.array([row[name] for row in rows]))
        mjw.refit_bvh(model, data, context)
        mjw.render(model, data, context)

    def _row(self, scene: int, state: WorldState) -> dict[str, Any]:
        """Return what Warp's arrays hold for a world that shows this state."""
        model, drawn = self._scenery.model, self._scenery.scenes[scene]
        poses, meshes = drawn.frames.poses(state), drawn.mesh_ids
        followed = np.array([poses[frame] for frame in drawn.followed])
        # MuJoCo has moved each mesh to its centre of mass and its principal axes.
        turns = Rotation.from_matrix(followed[:, :3, :3])
        places_m = followed[:, :3, 3] + turns.apply(model.mesh_pos[meshes])
        turns = turns * Rotation.from_quat(model.mesh_quat[meshes][:, [1, 2, 3, 0]])
        lenses = np.array([poses[camera_frame(name)] for name in self._lenses])
        unused = model.ngeom - len(meshes)
        return drawn.lamps | {
            "geom_dataid": np.pad(meshes, (0, unused), constant_values=-1),
            "geom_matid": np.pad(drawn.material_ids, (0, unused), "edge"),
            "geom_xpos": np.pad(places_m, ((0, unused), (0, 0)), "edge"),
            "geom_xquat": np.pad(turns.as_quat()[:, [3, 0, 1, 2]], ((0, unused), (0, 0)), "edge"),
            "cam_xpos": lenses[:, :3, 3],
            "cam_xmat": lenses[:, :3, :3] @ _OPTICAL_TO_MUJOCO,
        }

    def _by_camera(self, pixels: Any, cameras: Sequence[CameraName]) -> dict[CameraName, Any]:
        shapes = [(self._lenses[name].height, self._lenses[name].width) for name in cameras]
        parts = np.split(pixels, np.cumsum(np.prod(shapes, axis=1))[:-1])
        return {n: p.reshape(shape) for n, p, shape in zip(cameras, parts, shapes, strict=True)}


def _unpacked(pixels: Any) -> RgbImage:
    return cast(RgbImage, cv2.cvtColor(pixels[..., None].view(np.uint8), cv2.COLOR_BGRA2RGB))
