"""The items of a scene, loaded into OpenGL when they are first needed."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from itertools import product
from typing import Any, Literal

import cv2
import moderngl
import numpy as np

from franka_vla_core.support.arrays import BoolArray, FloatArray, IntArray
from franka_vla_sim.rendering.scenery import BACKGROUND, Finish, RenderItem
from franka_vla_sim.rendering.triangles import coarsened

type Pass = Literal["colour", "labels", "shadow", "occlusion"]
type Programs = Callable[[str, Finish, bool], moderngl.Program]

CELLS_M = np.array([0.0, 0.003, 0.0055, 0.01, 0.02])
"""The levels of detail. Only what follows a link or a part has any but the first."""
_THINNEST_M = 0.002
_ATTRIBUTES = (("position", 3), ("normal", 3), ("colour", 3), ("place_m", 2))


class Drawables:
    """A scene's items in OpenGL's buffers, at each level of detail.

    `owner` frees what this loads. Both need the context to be current.
    """

    def __init__(
        self,
        gl: moderngl.Context,
        items: Sequence[RenderItem],
        segments: Sequence[str],
        programs: Programs,
        owner: ExitStack,
    ) -> None:
        self.items, self._gl, self._programs, self._owner = items, gl, programs, owner
        bounds = (
            (i.triangles.vertices[:, :3].min(0), i.triangles.vertices[:, :3].max(0)) for i in items
        )
        self._boxes = np.array(
            [list(product(*zip(*b, strict=True), [1])) for b in bounds]
        ).swapaxes(1, 2)
        self._materials = [
            np.array([1 / i.tile_m, i.gloss, i.is_metal, segments.index(i.name)], np.float32)
            for i in items
        ]
        self._has_levels = np.array(
            [
                i.finish is Finish.GLOSSY and i.name != BACKGROUND and len(i.triangles.faces) > 100
                for i in items
            ]
        )
        # Coarsened, a mark on the table would sink below the table's shadows.
        self._has_levels &= np.ptp(self._boxes[:, :3], axis=2).min(axis=1) > _THINNEST_M
        self._buffers: dict[tuple[int, int], tuple[moderngl.Buffer, moderngl.Buffer]] = {}
        self._calls: dict[tuple[int, int, Pass], tuple[Any, ...]] = {}
        self._pictures: dict[int, moderngl.Texture] = {}

    def move(self, poses: Mapping[str, FloatArray]) -> None:
        matrices = np.array([poses[item.frame] for item in self.items])
        self.corners_m = matrices @ self._boxes
        """Of each item's box, in the world frame: shape (items, 4, 8)."""
        self._matrices = np.ascontiguousarray(matrices.swapaxes(1, 2), np.float32)

    def in_view(self, clip_from_base: FloatArray) -> BoolArray:
        corners = clip_from_base @ self.corners_m
        xyz, w = corners[:, :3], corners[:, 3:]
        return np.asarray(~((xyz > w).all(axis=2) | (xyz < -w).all(axis=2)).any(axis=1))

    def levels(self, eye_m: FloatArray, cell_rad: float) -> IntArray:
        """Return the coarsest level of each item whose cells look no wider than this."""
        corners_m = self.corners_m[:, :3]
        distances_m = np.linalg.norm(eye_m - eye_m.clip(corners_m.min(2), corners_m.max(2)), axis=1)
        return np.asarray(np.searchsorted(CELLS_M, distances_m * cell_rad, "right") - 1)

    def draw(self, purpose: Pass, chosen: BoolArray, levels: IntArray | int = 0) -> None:
        indices = np.flatnonzero(chosen)
        for key in zip(
            indices.tolist(), (levels * self._has_levels)[indices].tolist(), strict=True
        ):
            call = self._calls.get((*key, purpose)) or self._load(*key, purpose)
            array, placement, material, picture = call
            placement.write(self._matrices[key[0]])
            if material:
                material.write(self._materials[key[0]])
            if picture:
                picture.use(0)
            array.render()

    def _load(self, index: int, level: int, purpose: Pass) -> tuple[Any, ...]:
        item, gl = self.items[index], self._gl
        if (index, level) not in self._buffers:
            mesh = coarsened(item.triangles, CELLS_M[level]) if level else item.triangles
            buffers = gl.buffer(mesh.vertices), gl.buffer(np.ascontiguousarray(mesh.faces))
            self._buffers[index, level] = self._owned(buffers[0]), self._owned(buffers[1])
        vertices, faces = self._buffers[index, level]
        picture = self._picture(item) if purpose == "colour" else None
        program = self._programs(purpose, item.finish, picture is not None)
        array = self._owned(gl.vertex_array(program, [(vertices, *_layout(program))], faces))
        call = array, program["base_from_item"], program.get("material", None), picture
        self._calls[index, level, purpose] = call
        return call

    def _picture(self, item: RenderItem) -> moderngl.Texture | None:
        if item.image is None:
            return None
        if id(item.image) not in self._pictures:
            rgba = cv2.cvtColor(np.ascontiguousarray(item.image), cv2.COLOR_RGB2RGBA)
            texture = self._owned(self._gl.texture((rgba.shape[1], rgba.shape[0]), 4, rgba))
            texture.build_mipmaps()
            texture.repeat_x = texture.repeat_y = item.finish is not Finish.PRINT
            if item.finish is not Finish.PRINT:  # Blending two sizes would cost twice as much.
                texture.filter = moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR
            self._pictures[id(item.image)] = texture
        return self._pictures[id(item.image)]

    def _owned[Loaded: Any](self, loaded: Loaded) -> Loaded:
        self._owner.callback(loaded.release)
        return loaded


def _layout(program: moderngl.Program) -> tuple[str, ...]:
    """Describe a vertex, skipping what the program does not read."""
    formats = (f"{size}f" if name in program else f"{size}x4" for name, size in _ATTRIBUTES)
    return " ".join(formats), *(name for name, _ in _ATTRIBUTES if name in program)
