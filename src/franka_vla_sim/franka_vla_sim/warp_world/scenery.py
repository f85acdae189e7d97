"""What scenes look like, as the one MuJoCo model that Warp's ray tracer draws from.

That tracer knows textures but no colours at vertices. A painted mesh therefore gets a texture
with one pixel for each of its colours.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from franka_vla_core.cameras.camera import CameraName, Intrinsics
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_sim.appearance.looks import Lighting, Looks
from franka_vla_sim.appearance.room import Surroundings
from franka_vla_sim.layout import Layout
from franka_vla_sim.mujoco_world.model import compiled
from franka_vla_sim.rendering.lamps import lamp_colour
from franka_vla_sim.rendering.projection import FAR_M, NEAR_M, STAGE_CENTRE_M
from franka_vla_sim.rendering.scenery import (
    Finish,
    RenderItem,
    SceneFrames,
    scene_items,
    segment_names,
)

_PALETTE_SIDE = 256
_TINT_LEVELS = 16
_SHINE = 0.25
_GLOW = 50.0
"""What glows is this much darker, and shines that much more, so lamps add nothing to it."""
_KEY_LAMP_WITHIN_M, _SHARE_TO_WALL = 1.4, 0.7


@dataclass(frozen=True)
class DrawnScene:
    """One scene's share of the model: an entry for each geom that it uses."""

    frames: SceneFrames
    followed: list[str]
    mesh_ids: list[int]
    material_ids: list[int]
    segments: NDArray[np.uint8]
    segment_names: dict[int, str]
    lamps: dict[str, FloatArray]
    """Warp's arrays of these names."""


class Scenery:
    """The meshes and materials of some scenes. Those that scenes share are kept once."""

    def __init__(
        self,
        rig: Rig,
        lenses: Mapping[CameraName, Intrinsics],
        scenes: Sequence[tuple[Layout, Looks]],
    ) -> None:
        self._spec = spec = mujoco.MjSpec()
        self._names: dict[str, int] = {}
        self.scenes = [self._drawn(rig, layout, looks) for layout, looks in scenes]
        # Warp lays out its search tree for these places, so the room should already stand there.
        for mesh in max((scene.mesh_ids for scene in self.scenes), key=len):
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=spec.meshes[mesh].name,
                contype=0,
                conaffinity=0,
            )
        for kind, casts in (("POINT", True), ("DIRECTIONAL", False)):
            spec.worldbody.add_light(
                type=getattr(mujoco.mjtLightType, f"mjLIGHT_{kind}"), castshadow=casts
            )
        for name in lenses:
            spec.worldbody.add_camera(name=name)
        spec.visual.headlight.active = 0
        spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1, NEAR_M, FAR_M
        self.model = model = compiled(spec)
        for camera, lens in enumerate(lenses.values()):  # in pixels, from the picture's middle
            centre = (lens.width - 1) / 2 - lens.cx, (lens.height - 1) / 2 - lens.cy
            model.cam_sensorsize[camera] = lens.width, lens.height
            model.cam_intrinsic[camera] = lens.fx, lens.fy, *centre

    def _drawn(self, rig: Rig, layout: Layout, looks: Looks) -> DrawnScene:
        names, room = segment_names(rig, layout), Surroundings(rig, layout, looks)
        pieces = [
            (item, self._mesh(item, faces, uv, uv_of_faces), self._material(item, image, tint))
            for item in scene_items(rig, layout, looks, room=room)
            for faces, uv, uv_of_faces, image, tint in _textured(
                item, _dimming(item, looks.lighting, room.table_z_m)
            )
        ]
        return DrawnScene(
            SceneFrames(rig, looks),
            [item.frame for item, _, _ in pieces],
            [mesh for _, mesh, _ in pieces],
            [material for _, _, material in pieces],
            np.array([names.index(item.name) for item, _, _ in pieces], np.uint8),
            dict(enumerate(names)),
            _lamps(looks.lighting, room.walls_m),
        )

    def _mesh(self, item: RenderItem, faces: Any, uv: Any, uv_of_faces: Any) -> int:
        vertices = item.triangles.vertices
        name = _name("mesh", vertices[:, :6], faces, uv, uv_of_faces)
        if name not in self._names:
            self._names[name] = len(self._spec.meshes)
            # MuJoCo wants four vertices or more.
            vertices = np.pad(vertices, ((0, max(4 - len(vertices), 0)), (0, 0)), "edge")
            self._spec.add_mesh(
                name=name,
                uservert=vertices[:, :3].ravel(),
                usernormal=vertices[:, 3:6].ravel(),
                userface=faces.ravel(),
                userfacenormal=faces.ravel(),
                usertexcoord=uv.ravel(),
                userfacetexcoord=uv_of_faces.ravel(),
                inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
            )
        return self._names[name]

    def _material(self, item: RenderItem, image: RgbImage, tint: FloatArray) -> int:
        spec, texture = self._spec, _name(f"texture {image.shape}", image)
        if texture not in self._names:
            self._names[texture] = len(spec.textures)
            height, width = image.shape[:2]
            kind = mujoco.mjtTexture.mjTEXTURE_2D
            added = spec.add_texture(
                name=texture, type=kind, width=width, height=height, nchannel=3
            )
            added.data = image.tobytes()
        shine = _SHINE * (item.gloss + item.is_metal) * (item.finish is Finish.GLOSSY)
        glow = _GLOW if item.finish is Finish.GLOWING else 0.0
        tint = tint / max(glow, 1)
        name = _name(f"material {texture} {shine} {glow}", tint)
        if name not in self._names:
            self._names[name] = len(spec.materials)
            material = spec.add_material(name=name, rgba=(*tint, 1), specular=shine, emission=glow)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = texture
        return self._names[name]


def _dimming(item: RenderItem, lighting: Lighting, table_z_m: float) -> FloatArray:
    """Return the factor on each face's colour where the lamps reach only so far into the room."""
    vertices, faces = item.triangles.vertices, item.triangles.faces
    if lighting.lit_radius_m is None or item.finish not in (
        Finish.DISTANT,
        Finish.WALL,
        Finish.FLOOR,
    ):
        return np.ones(len(faces))
    away_m = np.linalg.norm(vertices[faces, :3].mean(axis=1) - (0.45, 0, table_z_m), axis=1)
    factors = (1 + (away_m / lighting.lit_radius_m) ** 3) ** -0.5
    return np.asarray(factors if item.image is None else np.full(len(faces), factors.mean()))


def _textured(
    item: RenderItem, dimming: FloatArray
) -> Iterator[tuple[Any, Any, Any, RgbImage, FloatArray]]:
    """Yield faces, texture coordinates, each face's three of them, a picture and its tint."""
    vertices, faces = item.triangles.vertices, item.triangles.faces
    colours = vertices[faces, 6:9].mean(axis=1).clip(0, 1) * dimming[:, None]
    if item.image is None:
        packed = np.rint(63 * colours).astype(int) @ (4096, 64, 1)
        _, first, index = np.unique(packed, return_index=True, return_inverse=True)
        width = min(len(first), _PALETTE_SIDE)
        height = -(-len(first) // width)
        palette = np.resize(np.rint(255 * colours[first]).astype(np.uint8), (height, width, 3))
        rows, columns = np.divmod(np.arange(len(first)), width)
        uv = np.column_stack([(columns + 0.5) / width, (rows + 0.5) / height])
        yield faces, uv, np.repeat(index, 3), palette, np.ones(3)
        return
    packed = np.rint(_TINT_LEVELS * colours).astype(int) @ (1024, 32, 1)
    for tint in np.unique(packed):
        chosen = faces[packed == tint]
        tiles = vertices[:, 9:] / item.tile_m
        yield chosen, tiles, chosen, item.image, colours[packed == tint].mean(axis=0)


def _lamps(lighting: Lighting, walls_m: FloatArray) -> dict[str, FloatArray]:
    """The tracer adds its lights to sRGB values, so each gives the rise of the sum's root."""
    key, fill = lighting.key, lighting.fill
    to_key, to_fill = (lamp.position_m - STAGE_CENTRE_M for lamp in (key, fill))
    # A lamp may stand beyond a wall or in a shelf, which would then shade the whole table.
    walls_m = np.abs(np.where(to_key[:2] > 0, walls_m[1], walls_m[0]) - STAGE_CENTRE_M[:2])
    outwards = np.abs(to_key[:2]) / (_SHARE_TO_WALL * walls_m)
    to_key /= max(1.0, float(np.linalg.norm(to_key)) / _KEY_LAMP_WITHIN_M, *outwards)
    key_colour, fill_colour = (lamp_colour(lamp.temperature_k) for lamp in (key, fill))
    ambient = 0.7 * lighting.ambient * key_colour + 0.2 * fill.intensity * fill_colour
    soft = ambient + 0.3 * lighting.ambient * key_colour + 0.8 * fill.intensity * fill_colour
    whole = soft + key.intensity * key_colour
    diffuse = np.sqrt([whole, soft]) - np.sqrt([soft, ambient])
    return {
        "light_xpos": STAGE_CENTRE_M + np.array([to_key, to_fill]),
        "light_xdir": -np.array([each / np.linalg.norm(each) for each in (to_key, to_fill)]),
        "light_ambient": np.sqrt([ambient, 0 * ambient]),
        "light_diffuse": diffuse,
        "light_specular": np.array([key.intensity * key_colour, 0 * key_colour]),
    }


def _name(kind: str, *arrays: NDArray[Any]) -> str:
    content = b"".join(each.tobytes() for each in arrays)
    return hashlib.sha256(kind.encode() + content).hexdigest()
