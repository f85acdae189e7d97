"""A simulated trial's video, drawn afterwards and only if its outcome is one to show."""

import math

import numpy as np

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.observation import recorded_image
from franka_vla_core.rig import Rig
from franka_vla_core.support.reports import encode_webm
from franka_vla_sim.world import World, WorldState, rendered

PERIOD_S = 0.4
MAX_FRAMES = 40
FRAME_RATE_HZ = 5
VIEW_WIDTH = 256
_CRF = 30


def shown_cameras(rig: Rig) -> list[CameraName]:
    """Return the first fixed camera and the first that the arm carries, as far as there are any."""
    return [*rig.fixed_cameras[:1], *list(rig.carried_cameras)[: 2 if rig.base else 1]]


def view_size(rig: Rig) -> tuple[int, int]:
    lens = rig.cameras[shown_cameras(rig)[0]].intrinsics
    return VIEW_WIDTH, 2 * round(VIEW_WIDTH * lens.height / lens.width / 2)


class TrialVideo:
    """The states of a trial, kept so that its video can be drawn afterwards."""

    def __init__(self, rig: Rig) -> None:
        self._cameras = shown_cameras(rig)
        self._states: list[WorldState] = []

    def observe(self, state: WorldState) -> None:
        if state.time_s >= len(self._states) * PERIOD_S:
            self._states.append(state)

    def encode(self, world: World, last: WorldState, size: tuple[int, int]) -> bytes:
        """Return WebM of the cameras side by side. `world` must still hold the scene."""
        stride = math.ceil(len(self._states) / MAX_FRAMES) or 1
        frames = rendered(world, [*self._states[::stride], last], self._cameras)
        views = (np.hstack([recorded_image(one, size) for one in each.values()]) for each in frames)
        return encode_webm(views, FRAME_RATE_HZ, _CRF)
