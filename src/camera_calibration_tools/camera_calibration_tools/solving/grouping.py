"""Which cameras can be solved jointly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from camera_calibration_tools.boards import lookalike_turns
from camera_calibration_tools.solving.linearization import BOARD, stations_of
from camera_calibration_tools.solving.screening import Screened
from camera_calibration_tools.transforms import adjoint, angle_between, turns_about_z

MIN_SHARED_POSES = 3
_MAX_BOARD_SURPRISE = 50.0


def groups_sharing_a_board(cameras: Sequence[Screened]) -> list[list[Screened]]:
    """Group cameras that saw one board, held one way, at the same poses of the arm."""
    groups: list[list[Screened]] = []
    for camera in cameras:
        for group in groups:
            if joined := _joined(group[0], camera):
                group.append(joined)
                break
        else:
            groups.append([camera])
    return groups


def _joined(first: Screened, other: Screened) -> Screened | None:
    """Return `other` with the board read as `first` reads it, or None if it saw another."""
    if (first.camera.mount, first.camera.board) != (other.camera.mount, other.camera.board):
        return None
    first_stations, other_stations = stations_of([first.camera, other.camera])
    if len(np.intersect1d(first_stations, other_stations)) < MIN_SHARED_POSES:
        return None
    target, found = (each.free_fit.placements[0].holder_T_board for each in (first, other))
    turns = turns_about_z(lookalike_turns(first.camera.board))
    turn = turns[angle_between(found @ turns, target).argmin()]

    gap = np.linalg.inv(target) @ found @ turn
    twist = np.concatenate([Rotation.from_matrix(gap[:3, :3]).as_rotvec(), gap[:3, 3]])
    carry = adjoint(turn.T)
    covariance = carry @ other.free_fit.covariance[BOARD, BOARD] @ carry.T
    covariance += first.free_fit.covariance[BOARD, BOARD]
    if twist @ np.linalg.solve(covariance, twist) > _MAX_BOARD_SURPRISE:
        return None
    views = tuple(view.turned(turn) for view in other.camera.views)
    return replace(other, camera=replace(other.camera, views=views))
