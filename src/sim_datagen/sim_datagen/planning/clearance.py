"""Is a pose of the arm free? The arm and what it holds are spheres; obstacles keep their shapes."""

from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
import trimesh
from scipy.spatial import ConvexHull

from franka_vla_core.embodiment.collision import (
    CollisionModel,
    camera_spheres,
    link_spheres,
    moved_spheres,
)
from franka_vla_core.embodiment.embodiment import FLANGE, Embodiment, finger_poses
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Shape
from franka_vla_sim.meshes.convex import heights_over, surface_points
from franka_vla_sim.meshes.solids import convex_pieces, own_corners, shape_content
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.planner import NO_FREE_PATH, Obstacle, Surroundings

GUARD_MARGIN_M = 0.006
"""Kept from all that the client refuses, since it plays a path only to within a tolerance."""
_TABLE_MARGIN_M = 0.003
"""In its place, from the table: a thin thing is grasped low down, where the arm stands still."""
_HELD_CELL_M = 0.02
_SHELL_SPACING_M = 0.002
_MAX_PLANES = 256
_LINKS_NEAR_OBJECTS = 5
"""Counted from the flange. Those before them stay at the base, and the guard watches them."""
_NEIGHBOURS = np.array([each for each in product((-1, 0, 1), repeat=3) if any(each)])
_DIRECTIONS = _NEIGHBOURS / np.linalg.norm(_NEIGHBOURS, axis=1, keepdims=True)


class Clearance:
    """The test of poses that every planner's paths must pass."""

    def __init__(self, rig: Rig) -> None:
        self._rig, robot = rig, rig.embodiment
        lower_m = rig.workspace.table_z_m - (GUARD_MARGIN_M - _TABLE_MARGIN_M)
        workspace = rig.workspace.model_copy(update={"table_z_m": lower_m})
        if rig.base:  # Its rig counts from its start. Obstacles are among a scene's surroundings.
            low_m, high_m = (
                (-np.inf, -np.inf, workspace.min_m[2]),
                (np.inf, np.inf, workspace.max_m[2]),
            )
            workspace = workspace.model_copy(
                update={"obstacles": (), "min_m": low_m, "max_m": high_m}
            )
        self._guard = CollisionModel(rig.model_copy(update={"workspace": workspace}))
        ends = FLANGE, robot.arm_links[0]
        groups = [
            *list(link_spheres(rig).values())[-_LINKS_NEAR_OBJECTS:],
            *(camera for camera in camera_spheres(rig) if camera.frame not in ends),
        ]
        self._links = [robot.frames.index(each.frame) for each in groups for _ in each.spheres]
        self._link_spheres = np.vstack([each.spheres for each in groups])
        self._kinematics = robot.kinematics
        self._link_names = [each.name for each in groups for _ in each.spheres]
        self._hand_names = [
            *(
                f"the {link.part.replace('_', ' ')}"
                for link in robot.gripper_links
                for _ in link.fine_spheres
            ),
            *(each.name for each in camera_spheres(rig) if each.frame == FLANGE),
        ]

    def refusal(self, joints_rad: FloatArray) -> str | None:
        """Say why the client would refuse poses (n, joints), or all but; or return None."""
        clearance_m, danger = self._guard.nearest(joints_rad)
        return None if clearance_m >= GUARD_MARGIN_M else f"it would {danger}"

    def room_m(self, joints_rad: FloatArray) -> FloatArray:
        """Return how far each of the poses (n, joints) is from a `refusal`."""
        return np.asarray(self._guard.clearances_m(joints_rad).min(axis=1) - GUARD_MARGIN_M)

    def obstruction(
        self, joints_rad: FloatArray, surroundings: Surroundings, margin_m: float = 0.0
    ) -> str | None:
        """Say what comes closer than the margin to which obstacle, in any of these poses."""
        if not surroundings.obstacles or not len(joints_rad):
            return None
        centres, radii = self._spheres(joints_rad, surroundings)
        for obstacle in surroundings.obstacles:
            needed_m = radii + margin_m
            too_near = (distances_m(centres, obstacle, needed_m) < needed_m).any(axis=0)
            if too_near.any():
                mover = self._mover(int(too_near.argmax()), surroundings)
                return f"{mover} would hit the {obstacle.name}"
        return None

    def require_free_ends(
        self, ends_rad: FloatArray, surroundings: Surroundings, margin_m: float
    ) -> None:
        """Fail at once if no path can join these two poses, because one is not free itself."""
        if problem := self.obstruction(ends_rad, surroundings, margin_m) or self.refusal(ends_rad):
            raise AttemptFailed(NO_FREE_PATH, f"at its start or its end, {problem}")

    def _mover(self, sphere: int, surroundings: Surroundings) -> str:
        held = [
            f"the held {each.name}" for each in surroundings.held for _ in covering_spheres(each)
        ]
        return [*self._hand_names, *held, *self._link_names][sphere]

    def _spheres(
        self, joints_rad: FloatArray, surroundings: Surroundings
    ) -> tuple[FloatArray, FloatArray]:
        """Return centres (n, spheres, 3) in the base frame, and radii (spheres,)."""
        hand = hand_spheres(self._rig, surroundings.opening_m)
        tool = np.vstack([hand, *map(covering_spheres, surroundings.held)])
        poses = self._kinematics.link_poses(joints_rad)
        tcp, links = poses[:, -1] @ self._kinematics.flange_T_tcp, poses[:, self._links]
        on_tool = tool[:, :3] @ tcp[:, :3, :3].swapaxes(1, 2) + tcp[:, None, :3, 3]
        on_links = np.einsum("nbij,bj->nbi", links[..., :3, :3], self._link_spheres[:, :3])
        centres = np.concatenate([on_tool, on_links + links[..., :3, 3]], axis=1)
        return centres, np.append(tool[:, 3], self._link_spheres[:, 3])


def hand_spheres(rig: Rig, opening_m: float) -> FloatArray:
    """Return (x, y, z, radius) around the tool centre point: the gripper and the cameras on it."""
    tcp_T_flange = np.linalg.inv(rig.embodiment.kinematics.flange_T_tcp)
    cameras = [each.spheres for each in camera_spheres(rig) if each.frame == FLANGE]
    gripper = _gripper_spheres(rig.embodiment, min(opening_m, rig.embodiment.finger_travel_m))
    return np.vstack([gripper, *(moved_spheres(tcp_T_flange, each) for each in cameras)])


@lru_cache(maxsize=8)
def _gripper_spheres(robot: Embodiment, opening_m: float) -> FloatArray:
    links, tcp_T_hand = robot.gripper_links, np.linalg.inv(robot.hand_T_tcp)
    poses = finger_poses(links, np.full(2, opening_m))
    return np.vstack(
        [
            moved_spheres(tcp_T_hand @ poses[link.name], np.array(link.fine_spheres))
            for link in links
        ]
    )


def covering_spheres(piece: Obstacle, cell_m: float = _HELD_CELL_M) -> FloatArray:
    """Return (x, y, z, radius) of spheres that cover a piece, one for each cell of a grid.

    They fill its box, or else lie on a model's surface.
    """
    if piece.shape.kind == "model":
        return moved_spheres(piece.pose, _shell(piece.shape, cell_m, shape_content(piece.shape)))
    size_m = np.array(piece.shape.size_m)
    counts = np.ceil(size_m / cell_m).astype(int)
    edges_m = size_m / counts
    centres = (np.indices(counts).reshape(3, -1).T + 0.5) * edges_m - size_m / 2
    centres = centres @ piece.pose[:3, :3].T + piece.pose[:3, 3]
    return np.column_stack([centres, np.full(len(centres), np.linalg.norm(edges_m) / 2)])


def distances_m(
    points_m: FloatArray, obstacle: Obstacle, enough_m: FloatArray | float = np.inf
) -> FloatArray:
    """Return the distance of each of points (..., 3). From `enough_m` on, it may be understated."""
    shape, local = obstacle.shape, (points_m - obstacle.pose[:3, 3]) @ obstacle.pose[:3, :3]
    if shape.kind in ("hull", "mesh", "model"):
        return _from_hulls_m(local, shape, np.broadcast_to(enough_m, local.shape[:-1]))
    x, y, z = np.moveaxis(np.abs(local), -1, 0)
    half_x, half_y, half_z = np.array(shape.size_m) / 2
    if shape.kind == "sphere":
        return np.asarray(np.sqrt(x * x + y * y + z * z) - max(half_x, half_y, half_z))
    if shape.kind in ("cylinder", "capsule"):
        across_squared = np.maximum(np.sqrt(x * x + y * y) - half_x, 0) ** 2
    else:
        across_squared = np.maximum(x - half_x, 0) ** 2 + np.maximum(y - half_y, 0) ** 2
    return np.asarray(np.sqrt(across_squared + np.maximum(z - half_z, 0) ** 2))


def pieces_of(obstacle: Obstacle) -> list[Obstacle]:
    """Return an obstacle's convex pieces."""
    pieces = convex_pieces([replace(obstacle.shape, pose=Pose())])
    return [Obstacle(obstacle.name, each, obstacle.pose @ each.pose.matrix) for each in pieces]


def _from_hulls_m(local_m: FloatArray, shape: Shape, enough_m: FloatArray) -> FloatArray:
    """Only what is near the shape's box is held against its pieces, and likewise for theirs."""
    found_m = np.linalg.norm(np.maximum(np.abs(local_m) - np.divide(shape.size_m, 2), 0), axis=-1)
    if (is_near := found_m < enough_m).any():
        near_m, within_m, least_m = local_m[is_near], enough_m[is_near], np.inf
        for low_m, high_m, planes in _hulls(shape, shape_content(shape)):
            apart_m = np.linalg.norm(near_m - near_m.clip(low_m, high_m), axis=1)
            close = apart_m < within_m
            apart_m[close] = np.maximum(apart_m[close], heights_over(planes, near_m[close]))
            least_m = np.minimum(least_m, apart_m)
        found_m[is_near] = least_m
    return np.asarray(found_m)


@lru_cache(maxsize=256)
def _hulls(shape: Shape, _content: str) -> list[tuple[FloatArray, FloatArray, FloatArray]]:
    """Return each piece's box and planes. Planes across its corners keep distances near true."""
    found = []
    for corners_m in _own_pieces(shape):
        normals = np.vstack([_DIRECTIONS, _DIRECTIONS @ shape.pose.matrix[:3, :3]])
        around = np.column_stack([normals, -(corners_m @ normals.T).max(axis=0)])
        planes = np.vstack([ConvexHull(corners_m).equations[:_MAX_PLANES], around])
        found.append((corners_m.min(axis=0), corners_m.max(axis=0), planes))
    return found


@lru_cache(maxsize=256)
def _shell(shape: Shape, cell_m: float, _content: str) -> FloatArray:
    hulls = [trimesh.convex.convex_hull(corners_m) for corners_m in _own_pieces(shape)]
    samples = [surface_points(hull, 1 + int(hull.area / _SHELL_SPACING_M**2)) for hull in hulls]
    points_m = np.vstack([*samples, *(hull.vertices for hull in hulls)])
    cells = np.unique(points_m // cell_m, axis=0, return_inverse=True)[1].ravel()
    spheres = []
    for group in np.split(points_m[cells.argsort()], np.bincount(cells).cumsum()[:-1]):
        centre_m = (group.min(axis=0) + group.max(axis=0)) / 2
        radius_m = np.linalg.norm(group - centre_m, axis=1).max() + _SHELL_SPACING_M
        spheres.append((*centre_m, radius_m))
    return np.array(spheres)


def _own_pieces(shape: Shape) -> list[FloatArray]:
    pieces = convex_pieces([replace(shape, pose=Pose())])
    return [own_corners(piece) + piece.pose.translation for piece in pieces]
