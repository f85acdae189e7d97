"""Drawing a state: one shadow map, and then each camera."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from typing import Any, cast

import cv2
import moderngl
import numpy as np
from numpy.typing import NDArray

from franka_vla_core.arrays import FloatArray, RgbImage
from franka_vla_core.camera import CameraFrame, CameraName
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Layout
from franka_vla_sim.looks import Looks
from franka_vla_sim.rendering import shaders
from franka_vla_sim.rendering.context import headless_context
from franka_vla_sim.rendering.drawable import Drawable, Pass
from franka_vla_sim.rendering.edges import smoothed_along_edges
from franka_vla_sim.rendering.frames import frame_poses, segment_names
from franka_vla_sim.rendering.lamps import lighting_rows
from franka_vla_sim.rendering.projection import clip_from_camera, lamp_clip_from_base
from franka_vla_sim.rendering.scenery import Finish, Item, scene_items
from franka_vla_sim.sensor_noise import with_noise
from franka_vla_sim.world import Labels, WorldState

_PIXEL_FORMATS = {"colour": (4, "f1", np.uint8), "labels": (2, "f4", np.float32)}


class Renderer:
    def __init__(self, rig: Rig, image_size: tuple[int, int] | None) -> None:
        self._rig = rig
        self._lenses = {
            name: camera.intrinsics.pinhole(image_size) for name, camera in rig.cameras.items()
        }
        self._gl = gl = headless_context()
        self._scene = ExitStack()
        self._colour_program = cache(partial(shaders.colour_program, gl))
        self._label_program = cache(partial(shaders.label_program, gl))
        self._target = cache(self._new_target)
        with gl:
            gl.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
            gl.front_face = "cw"  # clip y points down
            self._shadow_program = shaders.shadow_program(gl)
            self._frame = gl.buffer(reserve=14 * 16, dynamic=True)
            self._frame.bind_to_uniform_block(0)
            self._shadows = gl.depth_texture((shaders.SHADOW_PIXELS,) * 2)
            self._shadows.repeat_x = self._shadows.repeat_y = False
            self._shadow_target = gl.framebuffer(depth_attachment=self._shadows)

    def load(self, layout: Layout, looks: Looks) -> None:
        self._segments = segment_names(layout)
        self._noise = looks.noise
        self._mounts = {name: (pose.parent, pose.matrix) for name, pose in looks.cameras.items()}
        self._lamp = lamp_clip_from_base(looks.lighting.key.position_m)
        self._lighting = lighting_rows(looks.lighting)
        items = scene_items(self._rig, layout, looks)
        with self._gl:
            self._scene.close()
            self._drawables = [self._drawable(item) for item in items]

    def pictures(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        poses, frames = self._poses(state), {}
        with self._gl:
            self._draw(self._shadow_target, "shadow", poses, self._lamp, np.zeros(4))
            self._shadows.use(1)
            for camera in cameras:
                rgb = self._picture(camera, poses)
                if self._noise is not None:
                    rgb = with_noise(rgb, self._noise, camera, state.time_s)
                frames[camera] = CameraFrame(rgb, self._lenses[camera])
        return frames

    def labels(self, state: WorldState, cameras: Sequence[CameraName]) -> dict[CameraName, Labels]:
        poses, names, labels = self._poses(state), dict(enumerate(self._segments)), {}
        with self._gl:
            for camera in cameras:
                lens = self._lenses[camera]
                found = self._look(camera, (lens.width, lens.height), "labels", poses)
                labels[camera] = Labels(found[..., 0].copy(), found[..., 1].astype(np.uint8), names)
        return labels

    def close(self) -> None:
        self._gl.release()

    def _poses(self, state: WorldState) -> dict[str, FloatArray]:
        return frame_poses(state, self._mounts["wrist"][1])

    def _picture(self, camera: CameraName, poses: Mapping[str, FloatArray]) -> RgbImage:
        lens = self._lenses[camera]
        size = (lens.width, lens.height)
        if 2 * lens.width > self._rig.cameras[camera].intrinsics.width:
            return smoothed_along_edges(self._look(camera, size, "colour", poses))
        # A real picture this small is an average of larger ones' pixels.
        rgba = self._look(camera, (2 * lens.width, 2 * lens.height), "colour", poses)
        small = cv2.resize(rgba, size, interpolation=cv2.INTER_AREA)
        return cast(RgbImage, cv2.cvtColor(small, cv2.COLOR_RGBA2RGB))

    def _look(
        self,
        camera: CameraName,
        size: tuple[int, int],
        purpose: Pass,
        poses: Mapping[str, FloatArray],
    ) -> NDArray[Any]:
        parent, parent_T_camera = self._mounts[camera]
        base_T_camera = poses[parent] @ parent_T_camera
        clip_from_base = clip_from_camera(self._lenses[camera]) @ np.linalg.inv(base_T_camera)
        channels, gl_type, numpy_type = _PIXEL_FORMATS[purpose]
        target = self._target(size, channels, gl_type)
        self._draw(target, purpose, poses, clip_from_base, base_T_camera[:, 3])
        pixels = np.empty((*size[::-1], channels), numpy_type)
        target.read_into(pixels, components=channels, dtype=gl_type)
        return pixels

    def _draw(
        self,
        target: moderngl.Framebuffer,
        purpose: Pass,
        poses: Mapping[str, FloatArray],
        clip_from_base: FloatArray,
        eye: FloatArray,
    ) -> None:
        rows = np.vstack([clip_from_base, self._lamp, eye, self._lighting])
        self._frame.write(rows.astype(np.float32))
        target.use()
        target.clear()
        for drawable in self._drawables:
            drawable.draw(purpose, poses[drawable.frame], clip_from_base)

    def _drawable(self, item: Item) -> Drawable:
        programs: dict[Pass, moderngl.Program] = {
            "colour": self._colour_program(item.finish, item.image is not None),
            "labels": self._label_program(item.finish),
        }
        if item.finish in (Finish.GLOSSY, Finish.PRINT):
            programs["shadow"] = self._shadow_program
        return Drawable(self._gl, item, self._segments.index(item.name), programs, self._scene)

    def _new_target(self, size: tuple[int, int], channels: int, dtype: str) -> moderngl.Framebuffer:
        colour = self._gl.renderbuffer(size, channels, dtype=dtype)
        return self._gl.framebuffer(colour, self._gl.depth_renderbuffer(size))
