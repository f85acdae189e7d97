"""Surroundings in cuRobo's terms: boxes for what stands, and balls for what is held."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import InputError
from sim_datagen.planning.clearance import covering_balls
from sim_datagen.planning.curobo_planner.robot import HELD_BALLS
from sim_datagen.planning.planner import Obstacle

MAX_CUBOIDS = 128
MARGIN_M = 0.006
"""Each box grows by this on every side, so that a path which grazes it is still clear."""

_ABSENT_RADIUS_M = -100.0
_CELLS_M = 0.02 * 1.25 ** np.arange(30)


def pose_row(pose: FloatArray) -> list[float]:
    """Return x, y, z, qw, qx, qy, qz."""
    quaternion_xyzw = Rotation.from_matrix(pose[:3, :3]).as_quat(canonical=True)
    return [*pose[:3, 3].tolist(), *np.roll(quaternion_xyzw, 1).tolist()]


def cuboids(obstacles: Sequence[Obstacle]) -> list[dict[str, Any]]:
    """Return the arguments of each `Cuboid`. cuRobo drops round obstacles without a word."""
    _require_few(obstacles, MAX_CUBOIDS, "in a scene")
    return [
        {
            "name": f"{obstacle.name} {index}",
            "pose": pose_row(obstacle.pose),
            "dims": [extent + 2 * MARGIN_M for extent in obstacle.shape.size_m],
        }
        for index, obstacle in enumerate(obstacles)
    ]


def held_balls(held: Sequence[Obstacle]) -> FloatArray:
    """Return (`HELD_BALLS`, 4) around the tool centre point: the finest cover that fits."""
    _require_few(held, HELD_BALLS, "in the hand")
    covers = (
        np.vstack([np.empty((0, 4)), *(covering_balls(piece, cell_m) for piece in held)])
        for cell_m in _CELLS_M
    )
    cover = next(balls for balls in covers if len(balls) <= HELD_BALLS)
    return np.vstack([cover, np.tile((0, 0, 0, _ABSENT_RADIUS_M), (HELD_BALLS - len(cover), 1))])


def _require_few(pieces: Sequence[Obstacle], most: int, where: str) -> None:
    if len(pieces) > most:
        raise InputError(
            f"--planner curobo takes {most} convex pieces {where}, not {len(pieces)}. "
            "Use simpler objects, or --planner cpu."
        )
