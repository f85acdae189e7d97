"""Drawing a state. Of a fixed camera's picture, only what can move is drawn for each frame."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from itertools import product
from typing import Any, cast

import cv2
import moderngl
import numpy as np
from numpy.typing import NDArray

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.embodiment.embodiment import BASE
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import BoolArray, FloatArray, RgbImage
from franka_vla_sim.appearance.backdrops import seen_from
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.appearance.room import Surroundings
from franka_vla_sim.layout import Layout
from franka_vla_sim.rendering import shaders
from franka_vla_sim.rendering.context import headless_context
from franka_vla_sim.rendering.drawable import Drawables, Pass
from franka_vla_sim.rendering.edges import darkened_in_corners, smoothed_along_edges
from franka_vla_sim.rendering.lamps import lighting_rows, table_light
from franka_vla_sim.rendering.projection import clip_from_camera
from franka_vla_sim.rendering.scenery import (
    Finish,
    SceneFrames,
    camera_frame,
    part_frame,
    scene_items,
    segment_names,
)
from franka_vla_sim.rendering.shadows import Planes, ShadowMap, ShadowPlane
from franka_vla_sim.rooms.drawing import surroundings
from franka_vla_sim.world import Labels, WorldState

_CELL_PIXELS = 2.8
"""A mesh is coarsened until its cells look this wide."""
_UNMOVED = 0.002
"""In metres, or in tens of radians. Scenery settles by less than this."""
_SHADOWED_M = ((-0.35, -0.8), (1.1, 0.8))
_GLOW = 0.35

type _Size = tuple[int, int]


class Renderer:
    """The OpenGL renderer of one rig. `load` gives it a scene, of which it draws any state."""

    def __init__(self, rig: Rig, image_size: _Size | None) -> None:
        self._rig = rig
        self._lenses = {
            name: camera.intrinsics.pinhole(image_size) for name, camera in rig.cameras.items()
        }
        self._clips = {name: clip_from_camera(lens) for name, lens in self._lenses.items()}
        self._gl = gl = headless_context()
        self._scene = ExitStack()
        self._programs = cache(partial(shaders.program, gl))
        self._target = cache(self._new_target)
        with gl:
            gl.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
            gl.front_face = "cw"  # clip y points down
            self._view, self._constants = (gl.buffer(reserve=16 * n, dynamic=True) for n in (5, 10))
            self._view.bind_to_uniform_block(0)
            self._constants.bind_to_uniform_block(1)
            self._tiles = gl.buffer(reserve=1 << 16, dynamic=True)
            darken = self._programs("darken", Finish.TABLE, False)
            darken["base_from_item"] = np.eye(4).ravel()
            self._darken = gl.vertex_array(darken, [(self._tiles, "3f", "position")])

    def load(self, layout: Layout, looks: Looks) -> None:
        rig, room = self._rig, surroundings(self._rig, layout, looks)
        self._looks, self._segments = looks, segment_names(rig, layout)
        self._frames = SceneFrames(rig, looks)
        items = scene_items(rig, layout, looks, room=room)
        self._scenery = {part_frame(p.name): p.pose.matrix for p in layout.parts if p.is_scenery}
        in_photo = {BASE} | {
            part_frame(p.name) for p in layout.parts if p.is_scenery and p.mobility == "fixed"
        }
        self._in_photo = np.array(
            [item.frame in in_photo and item.name != "poster" for item in items]
        )
        finishes = np.array([item.finish for item in items])
        self._over_table = (finishes == Finish.GLOSSY) | (finishes == Finish.PRINT)
        self._over_floor = (finishes == Finish.DISTANT) | (finishes == Finish.TABLE)
        low = [p for p in layout.parts if p.pose.translation[2] < room.floor_z_m + 0.1]
        on_floor = {rig.embodiment.arm_links[0], *(part_frame(part.name) for part in low)}
        self._rolls = np.array([bool(rig.base) and item.frame in on_floor for item in items])
        self._in_room = np.array([shaders.plane_of(finish) == 1 for finish in finishes])
        self._outline_m = room.outline_m.astype(np.float32)
        self._light_shares = table_light(looks.lighting) / table_light(looks.lighting).sum()
        planes = self._planes(room, looks)
        glow = (
            _GLOW
            * table_light(looks.lighting).sum()
            * np.array([*(looks.robot.lamp or (0, 0, 0)), 0])
        )
        rows = [
            lighting_rows(looks.lighting),
            glow,
            *(p.place for p in planes),
            *(p.sizes for p in planes),
        ]
        self._still_frames: frozenset[str] | None = None
        self._floor_shadows: Planes | None = None
        with self._gl:
            self._scene.close()
            self._constants.write(np.vstack(rows).astype(np.float32))
            self._drawables = Drawables(
                self._gl, items, self._segments, self._programs, self._scene
            )
            self._table, self._floor = (
                ShadowMap(self._gl, p, 1 + i, self._scene) for i, p in enumerate(planes)
            )
        self._on_table = self._table.covered_by(room.outline_m)

    def pictures(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        poses, rig = self._frames.poses(state), self._rig
        # Scenery that has all but stayed is drawn where it began, whichever state comes first.
        unmoved = {
            frame: pose
            for frame, pose in self._scenery.items()
            if (np.abs(poses[frame] - pose) * (0.1, 0.1, 0.1, 1)).max() < _UNMOVED
        }
        self._drawables.move(poses | unmoved)
        with self._gl:
            if frozenset(unmoved) != self._still_frames:
                self._hold_still(frozenset(unmoved))
            for camera in cameras:
                if camera in rig.fixed_cameras and camera not in self._baked:
                    self._bake(camera, poses)
            self._cast_moving_shadows()
            return {
                name: CameraFrame(self._picture(name, poses), self._lenses[name])
                for name in cameras
            }

    def labels(self, state: WorldState, cameras: Sequence[CameraName]) -> dict[CameraName, Labels]:
        poses, names, labels = self._frames.poses(state), dict(enumerate(self._segments)), {}
        self._drawables.move(poses)
        with self._gl:
            for camera in cameras:
                lens = self._lenses[camera]
                target = self._target((lens.width, lens.height), "labels")
                target.clear()
                self._draw(target, "labels", camera, poses, True)
                found = _read(target, 2, np.float32)
                labels[camera] = Labels(found[..., 0].copy(), found[..., 1].astype(np.uint8), names)
        return labels

    def close(self) -> None:
        self._gl.release()

    def _planes(self, room: Surroundings, looks: Looks) -> tuple[ShadowPlane, ShadowPlane]:
        """The table's is as fine as the sharpest camera can tell."""
        low_m, high_m = (
            ends.clip(*_SHADOWED_M) for ends in (room.outline_m.min(0), room.outline_m.max(0))
        )
        if looks.backdrops:
            low_m, high_m = np.array(_SHADOWED_M)
        side_m, lamp = float((high_m - low_m).max()) + 0.03, looks.lighting.key
        texels = 24 * int(
            np.clip(max(lens.width for lens in self._lenses.values()) / 40 + 2, 4, 14)
        )
        spread = lamp.size_m / max(float(np.linalg.norm(lamp.position_m)), 0.5)
        floor_m = np.maximum(room.walls_m[0], -2.5) - 0.2
        return (
            ShadowPlane(
                (low_m[0] - 0.015, low_m[1] - 0.015),
                side_m,
                room.table_z_m,
                texels,
                1.2,
                0.06,
                0.15,
                0.01 + 0.2 * spread,
            ),
            ShadowPlane(
                (floor_m[0], floor_m[1]),
                6.0,
                room.floor_z_m,
                288,
                2.5,
                1.1,
                0.3,
                0.05 + 0.7 * spread,
            ),
        )

    def _hold_still(self, frames: frozenset[str]) -> None:
        """Sort the items into still and moving. That is done again if scenery is pushed."""
        self._still_frames, self._baked = frames, set[CameraName]()
        frames |= {BASE} if self._rig.base else {BASE, self._rig.embodiment.arm_links[0]}
        self._is_still = np.array([item.frame in frames for item in self._drawables.items])
        if self._looks.backdrops:
            self._is_still &= self._in_photo
        self._still_shadows = self._table.cast(self._drawables, self._is_still & self._over_table)
        if self._floor_shadows is None:
            self._floor_shadows = self._floor.cast(self._drawables, self._over_floor)
            self._floor.show(self._floor_shadows)

    def _bake(self, camera: CameraName, poses: Mapping[str, FloatArray]) -> None:
        """Draw all that is still into a target of the camera's own, colour and depth."""
        size, backdrop = self._drawn_size(camera), self._looks.backdrops.get(camera)
        target, is_solid = self._target(size, "still", camera), np.array(True)
        self._table.show(self._still_shadows)
        target.clear()
        if backdrop:  # Only the obstacles in it can hide anything.
            is_solid = np.array([item.frame != BASE for item in self._drawables.items])
        self._draw(target, "colour", camera, poses, self._is_still & is_solid)
        if backdrop:
            lens, table_z_m = self._lenses[camera].pinhole(size), self._table.plane.z_m
            rgb = seen_from(backdrop, self._looks.cameras[camera], lens, table_z_m)
            rgb = cast(
                RgbImage,
                cv2.convertScaleAbs(
                    rgb, alpha=min(table_light(self._looks.lighting).sum(), 1) ** 0.45
                ),
            )
        else:
            rgba, depths = _read(target, 4, np.uint8), np.empty(size[::-1], np.float32)
            target.read_into(depths, components=1, attachment=-1, dtype="f4")
            rgb = smoothed_along_edges(darkened_in_corners(rgba, depths))
        # With no alpha, these pixels are not smoothed again.
        cast(moderngl.Texture, target.color_attachments[0]).write(
            np.dstack([rgb, np.zeros(size[::-1], np.uint8)])
        )
        self._baked.add(camera)

    def _cast_moving_shadows(self) -> None:
        table, still = self._table, self._still_shadows
        moving = table.cast(self._drawables, ~self._is_still & self._over_table)
        shadow, occlusion = (cv2.subtract(moving[i], still[i]) for i in range(2))
        darkening = cv2.addWeighted(
            shadow, self._light_shares[0], occlusion, self._light_shares[1], 0
        )
        if self._rig.workspace.table_edges or not self._looks.backdrops:
            darkening = cv2.min(darkening, self._on_table)
        table.show([cv2.max(*both) for both in zip(moving, still, strict=True)], darkening)
        points_m = table.tiles_m(darkening).astype(np.float32)
        self._tiles.write(points_m)
        self._tile_corners = len(points_m)
        if self._rolls.any() and self._floor_shadows:
            rolling = self._floor.cast(self._drawables, self._rolls)
            both = zip(rolling, self._floor_shadows, strict=True)
            self._floor.show([cv2.max(*each) for each in both])

    def _picture(self, camera: CameraName, poses: Mapping[str, FloatArray]) -> RgbImage:
        gl, lens, size = self._gl, self._lenses[camera], self._drawn_size(camera)
        target = self._target(size, "colour")
        if camera in self._baked:
            gl.copy_framebuffer(target, self._target(size, "still", camera))
            self._draw(target, "colour", camera, poses, ~self._is_still)
            if self._tile_corners:
                gl.enable_only(moderngl.DEPTH_TEST | moderngl.BLEND)
                gl.blend_func = moderngl.ZERO, moderngl.SRC_COLOR
                self._darken.render(vertices=self._tile_corners)
                gl.enable_only(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
        else:
            target.clear()
            sees_room = not self._sees_only_table(camera, poses[camera_frame(camera)])
            self._draw(target, "colour", camera, poses, sees_room | ~self._in_room)
        rgba: Any = _read(target, 4, np.uint8)
        if size[0] != lens.width:
            rgba = cv2.resize(rgba, (lens.width, lens.height), interpolation=cv2.INTER_AREA)
        elif (model := self._looks.camera_models.get(camera)) is None or model.defocus_pixels < 0.5:
            return smoothed_along_edges(rgba)  # Otherwise the lens will smooth them.
        return cast(RgbImage, cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB))

    def _sees_only_table(self, camera: CameraName, base_T_camera: FloatArray) -> bool:
        lens, eye_m = self._lenses[camera], base_T_camera[:3, 3]
        pixels = np.array(list(product((-1, lens.width), (-1, lens.height), (1,))))
        rays = pixels @ (base_T_camera[:3, :3] @ np.linalg.inv(lens.matrix)).T
        if (height_m := eye_m[2] - self._table.plane.z_m) <= 0 or rays[:, 2].max() >= 0:
            return False
        hits_m = eye_m[:2] - rays[:, :2] * height_m / rays[:, 2:]
        return all(cv2.pointPolygonTest(self._outline_m, hit, False) > 0 for hit in hits_m.tolist())

    def _drawn_size(self, camera: CameraName) -> _Size:
        """A real picture of under half the camera's size is an average of larger ones' pixels."""
        lens = self._lenses[camera]
        factor = 1 if 2 * lens.width > self._rig.cameras[camera].intrinsics.width else 2
        return factor * lens.width, factor * lens.height

    def _draw(
        self,
        target: moderngl.Framebuffer,
        purpose: Pass,
        camera: CameraName,
        poses: Mapping[str, FloatArray],
        chosen: BoolArray | bool,
    ) -> None:
        base_T_camera, drawables = poses[camera_frame(camera)], self._drawables
        clip_from_base = self._clips[camera] @ np.linalg.inv(base_T_camera)
        self._view.write(np.vstack([clip_from_base, base_T_camera[:, 3]]).astype(np.float32))
        target.use()
        levels = drawables.levels(base_T_camera[:3, 3], _CELL_PIXELS / self._lenses[camera].fx)
        drawables.draw(purpose, chosen & drawables.in_view(clip_from_base), levels)

    def _new_target(self, size: _Size, use: str, _camera: str = "") -> moderngl.Framebuffer:
        gl = self._gl
        colour = gl.texture(size, 2, dtype="f4") if use == "labels" else gl.texture(size, 4)
        return gl.framebuffer(colour, gl.depth_renderbuffer(size))


def _read(target: moderngl.Framebuffer, channels: int, kind: Any) -> NDArray[Any]:
    pixels = np.empty((*target.size[::-1], channels), kind)
    target.read_into(pixels, components=channels, dtype="f4" if kind is np.float32 else "f1")
    return pixels
