"""Judging a fit by views that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from camera_calibration_tools.solving.adjustment import Adjustment, adjust
from camera_calibration_tools.solving.linearization import station_count, stations_of
from camera_calibration_tools.views import CameraViews, rms_px
from franka_vla_core.arrays import FloatArray

MAX_FOLDS = 20
_SYSTEMATIC_FACTOR = 3.0
_CLEARLY_BETTER = 0.9


@dataclass(frozen=True)
class JointFit:
    cameras: Sequence[CameraViews]
    adjustment: Adjustment

    @cached_property
    def held_out_px(self) -> dict[str, FloatArray]:
        """Fit again without each pose of the arm in turn (or each twentieth); predict its views."""
        cameras, fit = self.cameras, self.adjustment
        folds = [stations % MAX_FOLDS for stations in stations_of(cameras)]
        errors = {camera.name: np.zeros(len(camera.views)) for camera in cameras}
        for fold in range(min(station_count(cameras), MAX_FOLDS)):
            rest = [each.only(np.flatnonzero(folds[n] != fold)) for n, each in enumerate(cameras)]
            placements = adjust(rest, fit.placements, fit.model).placements
            for camera, placement, own_folds in zip(cameras, placements, folds, strict=True):
                for index in np.flatnonzero(own_folds == fold):
                    residuals = placement.residuals_px(camera.views[index], camera.board)
                    errors[camera.name][index] = rms_px(residuals)
        return errors

    @property
    def held_out_rms_px(self) -> float:
        return rms_px(np.concatenate(list(self.held_out_px.values()))[:, None])


def better_predictor(allowing: JointFit) -> JointFit:
    """Return this fit, or one that trusts the robot's poses if that predicts clearly better.

    It can where the views disagree far more than their corners scatter: the fault then lies in the
    lens or the board, and to blame the robot for it bends the answer.
    """
    cameras, fit = allowing.cameras, allowing.adjustment
    if fit.noise.corner_px < _SYSTEMATIC_FACTOR * fit.scatter_px:
        return allowing
    trusting = JointFit(cameras, adjust(cameras, fit.placements, replace(fit.model, flange=False)))
    is_better = trusting.held_out_rms_px < _CLEARLY_BETTER * allowing.held_out_rms_px
    return trusting if is_better else allowing
