"""How a convex object lies on the table, and where two fingers can take it."""

import numpy as np
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.transform import Rotation

from franka_vla_core.arrays import FloatArray

_FLATNESS_M = 0.0004
_MIN_TIPPING_RAD = np.radians(8)
_MAX_FACES_TRIED = 400
_DOWN = np.array([0.0, 0.0, -1.0])


def centre_of_mass(hull: ConvexHull) -> FloatArray:
    """Return the centre of a solid hull of even density."""
    inside = hull.points[hull.vertices].mean(axis=0)
    triangles = hull.points[hull.simplices] - inside
    volumes = np.abs(np.linalg.det(triangles))
    return np.asarray(inside + volumes @ triangles.sum(axis=1) / (4 * volumes.sum()))


def resting_pose(hull: ConvexHull) -> FloatArray | None:
    """Return table_T_mesh for the stable face that turns the hull least, or None if it rolls.

    The centre of mass lies above the table frame's origin.
    """
    points, centre = hull.points[hull.vertices], centre_of_mass(hull)
    triangles = hull.points[hull.simplices]
    areas = np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1)
    largest = hull.equations[np.argsort(-areas)[:_MAX_FACES_TRIED], :3]
    for normal in (_DOWN, *largest[np.argsort(largest[:, 2], kind="stable")]):
        turn = Rotation.align_vectors([_DOWN], [normal])[0].as_matrix()
        turned = (points - centre) @ turn.T
        floor_m = turned[:, 2].min()
        foot = turned[turned[:, 2] < floor_m + _FLATNESS_M, :2]
        if _margin_m(foot) > -floor_m * np.tan(_MIN_TIPPING_RAD):
            pose = np.eye(4)
            pose[:3, :3], pose[:3, 3] = turn, -turn @ centre - (0, 0, floor_m)
            return pose
    return None


def narrowest_grip(points_m: FloatArray) -> tuple[float, float]:
    """Return the least width of points seen from above, and the yaw of a hand that spans it."""
    outline = ConvexHull(points_m[:, :2])
    normals = outline.equations[:, :2]
    normals = normals[:: max(1, len(normals) // _MAX_FACES_TRIED)]
    widths_m = np.ptp(outline.points[outline.vertices] @ normals.T, axis=0)
    x, y = normals[widths_m.argmin()]
    return float(widths_m.min()), float(np.arctan2(-x, y))


def _margin_m(foot_m: FloatArray) -> float:
    """Return how far inside the outline of these points the origin lies."""
    try:
        return float(-ConvexHull(foot_m).equations[:, 2].max())
    except QhullError:
        return 0.0
