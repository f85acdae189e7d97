"""Whether loose parts rest on something, judged by the drawn triangles and not by the physics."""

import numpy as np
import trimesh
from scipy.spatial import KDTree

from franka_vla_sim.rendering.scenery import part_frame, scene_items
from franka_vla_sim.tasks.success import between_fingers

MAX_GAP_M = MAX_OVERLAP_M = 0.0025
_SPACING_M = 0.001


def bowl_mesh():
    outline = [(0, 0), (50, 0), (72, 20), (80, 50), (75, 50), (68, 23), (48, 5), (0, 5)]
    return trimesh.creation.revolve(np.array(outline) / 1000, sections=48)


def misplacement(scene, state, rig):
    """Say which loose part floats, or is sunk into another or into the table; or return None."""
    if not any(part.mobility == "free" for part in scene.layout.parts):
        return None
    items, meshes, points = scene_items(rig, scene.layout, scene.looks), {}, {}
    for part in scene.layout.parts:
        if any(shape.collides for shape in part.shapes):
            drawn = [each.triangles for each in items if each.frame == part_frame(part.name)]
            corners = np.vstack([each.vertices[each.faces, :3] for each in drawn]).reshape(-1, 3)
            mesh = trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3), process=False)
            meshes[part.name] = mesh.apply_transform(state.part_poses[part.name])
            count = int(mesh.area / _SPACING_M**2)
            points[part.name] = np.vstack([mesh.vertices, mesh.sample(count, seed=0)])
    for name in (part.name for part in scene.layout.parts if part.mobility == "free"):
        gap_m = points[name][:, 2].min() - rig.workspace.table_z_m
        if gap_m < -MAX_OVERLAP_M:
            return f"{name} is {-1e3 * gap_m:.1f} mm in the table"
        for other in points.keys() - {name}:
            own, theirs = _near(points[name], points[other]), _near(points[other], points[name])
            if not len(own) or not len(theirs):
                continue
            apart_m = KDTree(theirs, compact_nodes=False).query(own, distance_upper_bound=0.01)[0]
            gap_m = min(gap_m, apart_m.min())
            deep = own[apart_m > MAX_OVERLAP_M]
            if _is_inside(deep[:: 1 + len(deep) // 300], meshes[other]).any():
                return f"{name} is sunk into {other}"
        if gap_m > MAX_GAP_M and not between_fingers(state, name):
            return f"{name} floats by {1e3 * gap_m:.1f} mm"
    return None


def _near(points, others):
    return points[((points > others.min(0) - 0.01) & (points < others.max(0) + 0.01)).all(axis=1)]


def _is_inside(points, mesh):
    """By the solid angle that the triangles fill, as seen from each point."""
    a, b, c = (
        trimesh.util.unitize((mesh.triangles[:, i] - points[:, None]).reshape(-1, 3))
        for i in range(3)
    )
    across = np.einsum("ij,ij->i", a, np.cross(b, c))
    along = 1 + np.einsum("ij,ij->i", a, b + c) + np.einsum("ij,ij->i", b, c)
    angles = np.arctan2(across, along).reshape(len(points), len(mesh.faces))
    return angles.sum(axis=1) > np.pi
