"""One item of scenery as USD meshes with preview materials."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pxr import Gf, Sdf, Usd, UsdGeom, UsdShade, Vt

from franka_vla_sim.isaac_world.conventions import linear_colour
from franka_vla_sim.isaac_world.stage.prims import add_mesh
from franka_vla_sim.rendering.scenery import Finish, Item

_ROUGHNESS = {Finish.GLOSSY: 0.4, Finish.MATTE: 0.7, Finish.DISTANT: 0.9, Finish.PRINT: 1.0}
_PRINT_LIFT_M = 0.0001
"""A ray tracer sees both sides of a face, so a poster's front must lie before its back."""
_TYPES = Sdf.ValueTypeNames


def add_item(stage: Usd.Stage, path: str, item: Item, picture_file: Path) -> None:
    """Add a mesh for each colour below `path`. The item's picture, if any, goes to the file."""
    if item.image is not None:
        Image.fromarray(item.image).save(picture_file, compress_level=1)
    vertices, faces = item.triangles.vertices, item.triangles.faces
    colours = vertices[faces[:, 0], 6:9]
    for index, colour in enumerate(np.unique(colours, axis=0)):
        used, renumbered = np.unique(faces[(colours == colour).all(axis=1)], return_inverse=True)
        mesh = _add_surface(stage, f"{path}/mesh{index}", item, vertices[used], renumbered)
        material = UsdShade.Material.Define(stage, f"{path}/material{index}")
        _paint(material, item, linear_colour(colour.tolist()), picture_file)
        UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()).Bind(material)


def _add_surface(
    stage: Usd.Stage, path: str, item: Item, vertices: NDArray[np.float32], faces: NDArray[np.intp]
) -> UsdGeom.Mesh:
    points_m, normals = vertices[:, :3], vertices[:, 3:6].copy()
    if item.finish is Finish.PRINT:
        points_m = points_m + _PRINT_LIFT_M * normals
    mesh = add_mesh(stage, path, points_m, faces.reshape(-1, 3))
    mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(normals))
    mesh.SetNormalsInterpolation(UsdGeom.Tokens.vertex)
    if item.image is not None:
        from_bottom_left = (0, 1) + vertices[:, 9:] * (1, -1) / item.tile_m
        UsdGeom.PrimvarsAPI(mesh).CreatePrimvar(
            "st", _TYPES.TexCoord2fArray, UsdGeom.Tokens.vertex
        ).Set(Vt.Vec2fArray.FromNumpy(from_bottom_left.astype(np.float32)))
    return mesh


def _paint(material: UsdShade.Material, item: Item, colour: list[float], file: Path) -> None:
    surface = _shader(material, "UsdPreviewSurface")
    material.CreateSurfaceOutput().ConnectToSource(surface.CreateOutput("surface", _TYPES.Token))
    surface.CreateInput("roughness", _TYPES.Float).Set(_ROUGHNESS[item.finish])
    diffuse = surface.CreateInput("diffuseColor", _TYPES.Color3f)
    if item.image is None:
        diffuse.Set(Gf.Vec3f(*colour))
        return
    place = _shader(material, "UsdPrimvarReader_float2")
    place.CreateInput("varname", _TYPES.String).Set("st")
    picture = _shader(material, "UsdUVTexture")
    picture.CreateInput("file", _TYPES.Asset).Set(str(file))
    picture.CreateInput("sourceColorSpace", _TYPES.Token).Set("sRGB")
    picture.CreateInput("scale", _TYPES.Float4).Set(Gf.Vec4f(*colour, 1))
    picture.CreateInput("st", _TYPES.Float2).ConnectToSource(
        place.CreateOutput("result", _TYPES.Float2)
    )
    wrap = "clamp" if item.finish is Finish.PRINT else "repeat"
    for direction in ("wrapS", "wrapT"):
        picture.CreateInput(direction, _TYPES.Token).Set(wrap)
    diffuse.ConnectToSource(picture.CreateOutput("rgb", _TYPES.Float3))


def _shader(material: UsdShade.Material, kind: str) -> UsdShade.Shader:
    shader = UsdShade.Shader.Define(material.GetPrim().GetStage(), f"{material.GetPath()}/{kind}")
    shader.CreateIdAttr(kind)
    return shader
