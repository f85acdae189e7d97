"""A simulated trial's video, drawn afterwards and only if its outcome is one to show."""

import io
import math

import av
import numpy as np

from franka_vla_core.camera import CameraName
from franka_vla_core.observation import recorded_image
from franka_vla_core.rig import Rig
from franka_vla_sim.world import World, WorldState

PERIOD_S = 0.4
MAX_FRAMES = 40
FRAME_RATE_HZ = 5
VIEW_WIDTH = 256
_CAMERAS: tuple[CameraName, ...] = ("front_1", "wrist")
_VP9_OPTIONS = {"deadline": "realtime", "cpu-used": "8", "crf": "30", "b": "300k"}


def view_size(rig: Rig) -> tuple[int, int]:
    lens = rig.cameras[_CAMERAS[0]].intrinsics
    return VIEW_WIDTH, 2 * round(VIEW_WIDTH * lens.height / lens.width / 2)


class Film:
    def __init__(self) -> None:
        self._states: list[WorldState] = []

    def observe(self, state: WorldState) -> None:
        if state.time_s >= len(self._states) * PERIOD_S:
            self._states.append(state)

    def develop(self, world: World, last: WorldState, size: tuple[int, int]) -> bytes:
        """Return WebM of a front and the wrist camera. `world` must still hold the scene."""
        stride = math.ceil(len(self._states) / MAX_FRAMES) or 1
        webm = io.BytesIO()
        with av.open(webm, "w", format="webm") as container:
            stream = container.add_stream("libvpx-vp9", FRAME_RATE_HZ, _VP9_OPTIONS)
            assert isinstance(stream, av.VideoStream)
            stream.width, stream.height, stream.thread_count = len(_CAMERAS) * size[0], size[1], 1
            for state in [*self._states[::stride], last]:
                frames = world.render(state, _CAMERAS).values()
                views = np.hstack([recorded_image(frame, size) for frame in frames])
                container.mux(stream.encode(av.VideoFrame.from_ndarray(views, format="rgb24")))
            container.mux(stream.encode())
        return webm.getvalue()
