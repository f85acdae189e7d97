"""One item of a scene, loaded into OpenGL."""

from collections.abc import Mapping
from contextlib import ExitStack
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
        self.name, self.frame = item.name, item.frame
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

    def draw(self, purpose: Pass, base_T_item: FloatArray) -> None:
        array = self._arrays.get(purpose)
        if array is None:
            return
        array.program["base_from_item"] = base_T_item.T.ravel()
        for name, value in self._settings.items():
            if name in array.program:
                array.program[name] = value
        if self._picture is not None and purpose == "colour":
            self._picture.use(0)
        array.render()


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
