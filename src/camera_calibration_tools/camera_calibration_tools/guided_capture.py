"""Taking views while an arm, real or simulated, is moved from pose to pose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from camera_calibration_tools import coaching
from camera_calibration_tools.boards import Board
from camera_calibration_tools.capture_folder import CaptureWriter, Description
from camera_calibration_tools.detection import Corners, find_corners
from camera_calibration_tools.stillness import Stillness
from camera_calibration_tools.views import CameraViews, Mount, View
from franka_vla_core.camera import CAMERA_NAMES, CameraFrame, CameraName
from franka_vla_core.errors import InputError
from franka_vla_core.kinematics import flange_pose

_STEADY_PX = 0.5


@dataclass(frozen=True)
class Guidance:
    saved: bool
    text: str


def camera_names(given: Sequence[str]) -> list[CameraName]:
    """Read names as typed, one each or between commas. None at all means the fixed cameras."""
    typed = " ".join(given).replace(",", " ").lower().split() or ["front_1", "front_2"]
    for name in typed:
        if name not in CAMERA_NAMES:
            raise InputError(f"There is no camera '{name}'. Use {', '.join(CAMERA_NAMES)}.")
    return [name for name in CAMERA_NAMES if name in typed]


class GuidedCapture:
    """Fills `folder/CAMERA/` for each camera. Feed it joints and frames as they arrive."""

    def __init__(
        self, folder: Path, cameras: Sequence[CameraName], board: Board, views_wanted: int
    ) -> None:
        if "wrist" in cameras and len(cameras) > 1:
            raise InputError(
                "Calibrate the wrist camera on its own: it needs the board on the table, and fixed "
                "cameras need it in the gripper."
            )
        if folder.exists() and (not folder.is_dir() or any((folder / c).exists() for c in cameras)):
            raise InputError(f"{folder} already holds a capture. Give --folder a new folder.")
        self.mount: Mount = "eye_in_hand" if "wrist" in cameras else "eye_to_hand"
        self.stillness = Stillness()
        self._folder, self._board, self._wanted = folder, board, views_wanted
        self._names = tuple(cameras)
        self._taken: dict[CameraName, CameraViews] = {}
        self._writers: dict[CameraName, CaptureWriter] = {}
        self._last_seen: dict[CameraName, Corners | None] = {}
        self._next: dict[CameraName, str] = {}

    @property
    def unfinished(self) -> list[CameraName]:
        return [
            name
            for name in self._names
            if name not in self._taken or not coaching.is_complete(self._taken[name], self._wanted)
        ]

    def offer(self, time_s: float, name: CameraName, frame: CameraFrame) -> Guidance:
        """Save the frame if the arm rests, the picture is steady and the view is new."""
        camera = self._camera(name, frame)
        previous = self._last_seen.pop(name, None)
        joints_rad = self.stillness.resting_joints_rad(time_s)
        if name not in self.unfinished:
            return Guidance(False, self._next[name])
        if joints_rad is None:
            return Guidance(False, "Waiting for the arm to stand still.")
        base_T_flange = flange_pose(joints_rad)
        if not coaching.adds_something(camera, base_T_flange, self._wanted):
            return Guidance(False, self._next[name])
        grey = np.asarray(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), np.uint8)
        corners = self._last_seen[name] = find_corners(grey, self._board)
        if corners is None:
            return Guidance(False, "The board is not in view. Bring it nearer, facing the camera.")
        if not _are_alike(corners, previous):
            return Guidance(False, "Waiting for a steady picture.")
        if camera.views and _are_alike(corners, camera.views[-1].corners):
            return Guidance(False, "The arm moved and the picture did not. Has the camera frozen?")

        if name not in self._writers:
            about = Description(camera=name, mount=self.mount, board=self._board)
            self._writers[name] = CaptureWriter(self._folder / name, about, camera.lens)
        view = View(self._writers[name].add(grey, base_T_flange), base_T_flange, corners)
        camera = self._taken[name] = replace(camera, views=(*camera.views, view))
        advice = coaching.advice(camera) if name in self.unfinished else "That is enough."
        self._next[name] = f"Saved view {len(camera.views)} of {self._wanted}. {advice}"
        return Guidance(True, self._next[name])

    def _camera(self, name: CameraName, frame: CameraFrame) -> CameraViews:
        lens = frame.intrinsics
        camera = self._taken.get(name) or CameraViews(name, self.mount, self._board, lens, ())
        height, width, _ = frame.rgb.shape
        if (width, height) != (lens.width, lens.height):
            raise InputError(
                f"Camera {name} sends {width}×{height} images, but its camera_info is for another "
                f"resolution, {lens.width}×{lens.height}. Check its two topics in the rig."
            )
        if lens != camera.lens:
            raise InputError(f"The intrinsics of camera {name} changed. Start a new capture.")
        return camera


def _are_alike(corners: Corners, other: Corners | None) -> bool:
    """Whether most corners lie where the other picture had one."""
    if other is None:
        return False
    distances = np.linalg.norm(corners.pixels[:, None] - other.pixels, axis=-1)
    return bool(np.median(distances.min(axis=1)) < _STEADY_PX)
