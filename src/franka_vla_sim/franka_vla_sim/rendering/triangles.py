"""Meshes in the form that the shaders read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import fast_simplification
import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from franka_vla_core.arrays import FloatArray
from franka_vla_sim.layout import Rgb, Shape
from franka_vla_sim.mesh_files import fitted, read_mesh

WHITE: Rgb = (1.0, 1.0, 1.0)
_OBJECT_TOLERANCE = 0.005
"""As a share of the object's diagonal."""
_FEWEST_FACES = 4
_UNIT_ERROR_AGGRESSION = 4.5
"""At this setting the simplifier gives up where the squared error of a merge reaches 1."""
_CREASE_COSINE = np.cos(np.radians(38))
_AROUND = 32


@dataclass(frozen=True)
class Triangles:
    vertices: NDArray[np.float32]
    """(n, 11): position, normal, colour, and two texture coordinates in metres."""
    faces: NDArray[np.int32]


def joined(pieces: Sequence[Triangles]) -> Triangles:
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces[:-1])])
    faces = [piece.faces + start for piece, start in zip(pieces, starts, strict=True)]
    vertices = np.concatenate([piece.vertices for piece in pieces])
    return Triangles(vertices, np.concatenate(faces).astype(np.int32))


def decimated(mesh: trimesh.Trimesh, tolerance: float) -> trimesh.Trimesh:
    """Merge faces for as long as the surface moves by less than about `tolerance`."""
    points, faces = fast_simplification.simplify(
        mesh.vertices / tolerance,
        mesh.faces,
        target_count=_FEWEST_FACES,
        agg=_UNIT_ERROR_AGGRESSION,
        preserve_border=True,
    )
    return trimesh.Trimesh(points * tolerance, faces)


def shaded(mesh: trimesh.Trimesh, colour: Rgb = WHITE, *, mapped: bool = True) -> Triangles:
    """Smooth all but the creases and, if `mapped`, project a texture onto the six sides."""
    corners = np.zeros((len(mesh.faces), 3, 11), np.float32)
    corners[..., :3], corners[..., 3:6], corners[..., 6:9] = mesh.triangles, _normals(mesh), colour
    if mapped:
        along = np.array([(1, 2), (0, 2), (0, 1)])[np.abs(mesh.face_normals).argmax(axis=1)]
        corners[..., 9:] = np.take_along_axis(mesh.triangles, along[:, None], axis=2)
    vertices, faces = np.unique(corners.reshape(-1, 11), axis=0, return_inverse=True)
    return Triangles(vertices, faces.reshape(-1, 3).astype(np.int32))


def shape_triangles(shape: Shape, colour: Rgb = WHITE) -> Triangles:
    """Return a shape in the frame of its part."""
    form = _form(shape)
    pose = shape.pose.matrix
    vertices = fitted(form.vertices, shape.size_m) @ pose[:3, :3].T + pose[:3, 3]
    return shaded(trimesh.Trimesh(vertices, form.faces, process=False), colour)


def _form(shape: Shape) -> trimesh.Trimesh:
    if shape.mesh_file is not None:
        whole = read_mesh(shape.mesh_file)
        mesh = decimated(whole, _OBJECT_TOLERANCE * whole.scale)
        if mesh.is_volume:
            return mesh
        # Back faces are not drawn, so an open or inside-out mesh gets both sides.
        return trimesh.Trimesh(
            mesh.vertices, np.vstack([mesh.faces, mesh.faces[:, ::-1]]), process=False
        )
    width, _, length = shape.size_m
    if shape.kind == "capsule" and length > width:
        rings = (_AROUND // 2, _AROUND)
        return trimesh.creation.capsule(length - width, width / 2, rings)
    return _primitive(shape.kind)


@cache
def _primitive(kind: str) -> trimesh.Trimesh:
    mesh: trimesh.Trimesh
    if kind == "box":
        mesh = trimesh.creation.box()
    elif kind == "cylinder":
        mesh = trimesh.creation.cylinder(1, 1, sections=_AROUND)
    else:
        mesh = trimesh.creation.icosphere(3)
    return mesh


def _normals(mesh: trimesh.Trimesh) -> FloatArray:
    """Average, at each corner, the faces around its vertex that meet its own without a crease."""
    count, normals = mesh.faces.size, mesh.face_normals.repeat(3, axis=0)
    incidence = csr_matrix((np.ones(count), (np.arange(count), mesh.faces.ravel())))
    corner, neighbour = (incidence @ incidence.T).nonzero()
    smooth = np.einsum("ij,ij->i", normals[corner], normals[neighbour]) > _CREASE_COSINE
    weights = (mesh.face_angles * np.sqrt(mesh.area_faces)[:, None]).reshape(-1, 1)
    sums = csr_matrix((smooth, (corner, neighbour)), (count, count)) @ (normals * weights)
    return np.asarray(trimesh.util.unitize(sums).round(3).reshape(-1, 3, 3))
