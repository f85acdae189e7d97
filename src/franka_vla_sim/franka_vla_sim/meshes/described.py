"""An object in an MJCF or a URDF file: all that the file shows, as one rigid surface."""

from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image

from franka_vla_sim.assets.asset import Asset
from franka_vla_sim.meshes.common import Patch, triangle_soup
from franka_vla_sim.meshes.files import painted_surface
from franka_vla_sim.meshes.paint import shrunk
from franka_vla_sim.robot.surfaces import placed_triangles

WHAT = "an object's"


def described_surface(path: Path) -> list[Patch]:
    """Return what is drawn, or else what collides, with every joint at its start."""
    asset = Asset(path, WHAT)
    model = asset.model
    asset.pose_at(model.qpos0)
    geoms = np.flatnonzero(model.geom_type > int(mujoco.mjtGeom.mjGEOM_HFIELD))
    is_shown = (model.geom_contype | model.geom_conaffinity)[geoms] == 0
    return [each for geom in geoms[is_shown | ~is_shown.any()] for each in _patches(asset, geom)]


def _patches(asset: Asset, geom: int) -> list[Patch]:
    model = asset.model
    material = model.geom_matid[geom]
    colour = np.array((model.geom_rgba[geom] if material < 0 else model.mat_rgba[material])[:3])
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH and not asset.is_urdf:
        return [_compiled_mesh(asset, geom, colour)]
    geometry = asset.geometry(geom, np.eye(4))
    assert geometry
    if geometry.file is None:
        mesh = triangle_soup(placed_triangles(geometry)).process()
        return [Patch(np.array(mesh.vertices), np.array(mesh.faces)).coloured(colour)]
    # As in ROS, a mesh has the axes of its link, whatever up axis its file names.
    patches, _, metres_per_unit = painted_surface(asset.path.parent / geometry.file)
    pose = geometry.pose.matrix @ np.diag([*np.multiply(geometry.size, metres_per_unit), 1])
    return [
        (each if each.has_own_colours else each.coloured(colour)).moved(pose) for each in patches
    ]


def _compiled_mesh(asset: Asset, geom: int, colour: np.ndarray) -> Patch:
    model = asset.model
    mesh, material = model.geom_dataid[geom], model.geom_matid[geom]
    rows = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    faces, points = model.mesh_face[rows], model.mesh_vert[model.mesh_vertadr[mesh] :]
    texture = -1 if material < 0 else model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]
    patch = Patch(points[: model.mesh_vertnum[mesh]].astype(float), np.array(faces, np.int64))
    if texture < 0:
        return patch.coloured(colour).moved(asset.geom_pose(geom))
    size = (model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture])
    pixels = model.tex_data[model.tex_adr[texture] :][: np.prod(size)].reshape(size)
    picture = (shrunk(Image.fromarray(pixels.squeeze())) * colour).astype(np.uint8)
    if model.mesh_texcoordadr[mesh] < 0:
        return patch.coloured(picture.mean(axis=(0, 1)) / 255).moved(asset.geom_pose(geom))
    pairs = np.column_stack([faces.ravel(), model.mesh_facetexcoord[rows].ravel()])
    corners, of_corner = np.unique(pairs, axis=0, return_inverse=True)
    uv = model.mesh_texcoord[model.mesh_texcoordadr[mesh] + corners[:, 1]] * (1, -1) + (0, 1)
    patch = Patch(patch.vertices[corners[:, 0]], of_corner.reshape(-1, 3), uv=uv)
    return replace(patch, picture=picture).moved(asset.geom_pose(geom))
