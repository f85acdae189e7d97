"""Is a pose of the arm free? The arm and what it holds are balls; obstacles keep their shapes."""

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.collision import BALLS_MM, CollisionModel
from franka_vla_core.kinematics import FLANGE, FLANGE_T_TCP, link_poses
from franka_vla_core.rig import Rig
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.distances import distances_m
from sim_datagen.planning.planner import NO_FREE_PATH, Obstacle, Surroundings

GUARD_MARGIN_M = 0.006
"""Kept from all that the client refuses, since it plays a path only to within a tolerance."""
_FIRST_LINK_IN_REACH = 3
_HELD_CELL_M = 0.02
_TCP_T_FLANGE = np.linalg.inv(FLANGE_T_TCP)

# Balls (x, y, z, radius) around the tool centre point. The client's are too coarse to work among
# objects. A finger's y counts from its gripping face.
_HAND_M = [
    *((0.0, y, -0.0594, 0.028) for y in np.linspace(-0.082, 0.082, 7)),
    *((0.0, y, -0.0954, 0.036) for y in np.linspace(-0.07, 0.07, 4)),
]
_FINGER_M = [(0.0, 0.008, -0.001, 0.013), (0.0, 0.012, -0.016, 0.016), (0.0, 0.014, -0.031, 0.018)]


class Clearance:
    def __init__(self, rig: Rig) -> None:
        self._guard = CollisionModel(rig)
        links = range(_FIRST_LINK_IN_REACH, FLANGE)
        self._links = [link for link in links for _ in BALLS_MM[f"link {link}"]]
        self._link_balls = np.vstack([BALLS_MM[f"link {link}"] for link in links]) / 1e3
        self._rig = rig

    def passes_guard(self, joints_rad: FloatArray) -> bool:
        """Return whether the client would accept poses (n, 7), with a margin to spare."""
        return bool(self._guard.clearances_m(joints_rad).min() >= GUARD_MARGIN_M)

    def obstruction(
        self, joints_rad: FloatArray, surroundings: Surroundings, margin_m: float = 0.0
    ) -> str | None:
        """Return the name of an obstacle that is closer than the margin in any of poses (n, 7)."""
        if not surroundings.obstacles or not len(joints_rad):
            return None
        centres, radii = self._balls(joints_rad, surroundings)
        for obstacle in surroundings.obstacles:
            if (distances_m(centres, obstacle) < radii + margin_m).any():
                return obstacle.name
        return None

    def require_free_ends(
        self, ends_rad: FloatArray, surroundings: Surroundings, margin_m: float
    ) -> None:
        """Fail at once if no path can join these poses (2, 7), because one is not free itself."""
        near = self.obstruction(ends_rad, surroundings, margin_m)
        if near or not self.passes_guard(ends_rad):
            near = near or "table, the arm or the edge of the workspace"
            raise AttemptFailed(NO_FREE_PATH, f"it would start or end too close to the {near}")

    def _balls(
        self, joints_rad: FloatArray, surroundings: Surroundings
    ) -> tuple[FloatArray, FloatArray]:
        """Return centres (n, balls, 3) in the base frame, and radii (balls,)."""
        hand = hand_balls(self._rig, surroundings.opening_m)
        tool = np.vstack([hand, *map(covering_balls, surroundings.held)])
        poses = link_poses(joints_rad)
        tcp, links = poses[:, FLANGE] @ FLANGE_T_TCP, poses[:, self._links]
        on_tool = tool[:, :3] @ tcp[:, :3, :3].swapaxes(1, 2) + tcp[:, None, :3, 3]
        on_links = np.einsum("nbij,bj->nbi", links[..., :3, :3], self._link_balls[:, :3])
        centres = np.concatenate([on_tool, on_links + links[..., :3, 3]], axis=1)
        return centres, np.append(tool[:, 3], self._link_balls[:, 3])


def hand_balls(rig: Rig, opening_m: float) -> FloatArray:
    """Return (x, y, z, radius) around the tool centre point: hand, wrist camera and fingers."""
    lens_m = (_TCP_T_FLANGE @ (*rig.cameras["wrist"].pose.translation, 1.0))[:3]
    fingers = [
        (x, side * (y + opening_m), z, radius) for side in (1, -1) for x, y, z, radius in _FINGER_M
    ]
    return np.array([*_HAND_M, (*lens_m, rig.workspace.wrist_camera_radius_m), *fingers])


def covering_balls(piece: Obstacle, cell_m: float = _HELD_CELL_M) -> FloatArray:
    """Return (x, y, z, radius) of balls that cover a piece's box, one for each cell of a grid."""
    size_m = np.array(piece.shape.size_m)
    counts = np.ceil(size_m / cell_m).astype(int)
    edges_m = size_m / counts
    centres = (np.indices(counts).reshape(3, -1).T + 0.5) * edges_m - size_m / 2
    centres = centres @ piece.pose[:3, :3].T + piece.pose[:3, 3]
    return np.column_stack([centres, np.full(len(centres), np.linalg.norm(edges_m) / 2)])
