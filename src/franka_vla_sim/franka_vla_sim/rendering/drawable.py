"""One item of a scene, loaded into OpenGL."""

from collections.abc import Mapping
from contextlib import ExitStack
from itertools import product
from typing import Literal

import cv2
import moderngl
import numpy as np

from franka_vla_core.arrays import FloatArray, RgbImage
from franka_vla_sim.rendering.scenery import Finish, Item

type Pass = Literal["shadow", "colour", "labels"]

_ATTRIBUTES = (("position", 3), ("normal", 3), ("colour", 3), ("place_m", 2))


class Drawable:
    """`owner` frees what this loads. Both need the context to be current."""

    def __init__(
        self,
        gl: moderngl.Context,
        item: Item,
        segment: int,
        programs: Mapping[Pass, moderngl.Program],
        owner: ExitStack,
    ) -> None:
        self.frame = item.frame
        points = item.triangles.vertices[:, :3]
        self._corners = np.array(
            list(product(*zip(points.min(0), points.max(0), strict=True), [1]))
        ).T
        vertices, faces = gl.buffer(item.triangles.vertices), gl.buffer(item.triangles.faces)
        self._arrays = {
            purpose: gl.vertex_array(program, [(vertices, *_layout(program))], faces)
            for purpose, program in programs.items()
        }
        self._picture = None if item.image is None else _picture(gl, item.image, item.finish)
        self._settings = {"tiles_per_m": 1 / item.tile_m, "segment": float(segment)}
        for loaded in (vertices, faces, self._picture, *self._arrays.values()):
            if loaded is not None:
                owner.callback(loaded.release)

    def draw(self, purpose: Pass, base_T_item: FloatArray, clip_from_base: FloatArray) -> None:
        array = self._arrays.get(purpose)
        if array is None or _out_of_view(clip_from_base @ base_T_item @ self._corners):
            return
        array.program["base_from_item"] = base_T_item.T.ravel()
        for name, value in self._settings.items():
            if name in array.program:
                array.program[name] = value
        if self._picture is not None and purpose == "colour":
            self._picture.use(0)
        array.render()


def _out_of_view(corners: FloatArray) -> bool:
    """Say whether points in clip space, shape (4, n), all lie beyond one side of the view."""
    xyz, w = corners[:3], corners[3]
    return bool((xyz > w).all(axis=1).any() or (xyz < -w).all(axis=1).any())


def _layout(program: moderngl.Program) -> tuple[str, ...]:
    """Describe a vertex, skipping what the program does not read."""
    formats = (f"{size}f" if name in program else f"{size}x4" for name, size in _ATTRIBUTES)
    return " ".join(formats), *(name for name, _ in _ATTRIBUTES if name in program)


def _picture(gl: moderngl.Context, image: RgbImage, finish: Finish) -> moderngl.Texture:
    rgba = cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2RGBA)
    texture = gl.texture((image.shape[1], image.shape[0]), 4, rgba)
    texture.build_mipmaps()
    texture.repeat_x = texture.repeat_y = finish is not Finish.PRINT
    return texture
