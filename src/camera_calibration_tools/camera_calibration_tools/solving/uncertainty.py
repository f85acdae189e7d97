"""How far from the truth a fitted camera may be."""

import numpy as np
from scipy.special import fdtri

from camera_calibration_tools.solving.adjustment import Adjustment
from camera_calibration_tools.solving.linearization import SCALE, lens_columns, pose_columns
from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import PoseRange
from franka_vla_core.pose import pose_distance

CONFIDENCE = 0.95
_DRAWS = 20_000
_FALSE_ALARM_RATE = 0.01


def pose_range(fit: Adjustment, camera: int, around: FloatArray) -> PoseRange:
    """Return a distance and an angle from the pose `around` that together hold the truth 95% of
    the time, if `fit` describes the measurements.

    The noise was estimated too, so the error follows Student's t.
    """
    columns = pose_columns(camera)
    random = np.random.default_rng(0)
    errors = random.multivariate_normal(np.zeros(6), fit.covariance[columns, columns], _DRAWS)
    degrees = fit.degrees_of_freedom
    errors /= np.sqrt(random.chisquare(degrees, (_DRAWS, 1)) / degrees)
    sizes = np.linalg.norm(errors.reshape(_DRAWS, 2, 3), axis=2)
    ranks = sizes.argsort(axis=0).argsort(axis=0)
    rotation_rad, translation_m = np.sort(sizes, axis=0)[
        int(np.quantile(ranks.max(axis=1), CONFIDENCE))
    ]
    apart_m, apart_rad = pose_distance(around, fit.placements[camera].parent_T_camera)
    return PoseRange(translation_m=translation_m + apart_m, rotation_rad=rotation_rad + apart_rad)


def doubts_lens(free_fit: Adjustment) -> bool:
    """Whether chance cannot explain the change that a one-camera fit made to the lens."""
    terms = lens_columns(0)
    return _is_significant(free_fit, free_fit.change[terms], free_fit.covariance[terms, terms])


def size_sigma(free_fit: Adjustment) -> float:
    """How well the views measure the board's size, as a share of it."""
    return float(np.sqrt(free_fit.covariance[SCALE, SCALE]))


def doubts_size(free_fit: Adjustment) -> bool:
    if not free_fit.model.board_scale:
        return False
    change = np.log([free_fit.placements[0].board_scale])
    return _is_significant(free_fit, change, free_fit.covariance[np.ix_([SCALE], [SCALE])])


def _is_significant(fit: Adjustment, change: FloatArray, covariance: FloatArray) -> bool:
    statistic = change @ np.linalg.solve(covariance, change) / len(change)
    return bool(statistic > fdtri(len(change), fit.degrees_of_freedom, 1 - _FALSE_ALARM_RATE))
