"""A capture folder: `images/`, `poses.csv`, `camera.yaml` and `capture.yaml` of one camera."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from PIL import Image
from pydantic import ConfigDict, Field, field_validator, model_validator

from camera_calibration_tools.boards import Board, Charuco, Circles
from camera_calibration_tools.detection import GreyImage, find_corners, with_layout
from camera_calibration_tools.frames import FLANGE_T_FRAME, known_frame
from camera_calibration_tools.lens_file import LENS, lens_path, read_lens, write_lens
from camera_calibration_tools.poses_csv import read_poses, write_poses
from camera_calibration_tools.views import CameraViews, Mount, View
from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import CAMERA_NAMES, Intrinsics
from franka_vla_core.command_line import progress
from franka_vla_core.documents import Document, read_yaml, validated
from franka_vla_core.errors import InputError
from franka_vla_core.output import atomic_path, write_atomically
from franka_vla_core.pose import Pose

DESCRIPTION, POSES, IMAGES = "capture.yaml", "poses.csv", "images"
_IMAGE_FORMATS = ["PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP"]
_BOARD_KEYS = Charuco.model_fields.keys() | Circles.model_fields.keys()
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class BoardFile(Document):
    """Any YAML file with a `board`, such as an earlier `capture.yaml`."""

    model_config = ConfigDict(extra="ignore")
    board: Board

    @model_validator(mode="before")
    @classmethod
    def _board_keys_under_board(cls, data: Any) -> Any:
        """Other keys are passed over, and a `legacy` that lost its indent must not be."""
        if isinstance(data, Mapping) and (stray := [key for key in data if key in _BOARD_KEYS]):
            raise ValueError(f"indent {', '.join(stray)} under a line 'board:'")
        return data

    @field_validator("board", mode="before")
    @classmethod
    def _type_in_any_case(cls, board: Any) -> Any:
        if not isinstance(board, Mapping):
            return board
        if "type" not in board:
            raise ValueError("it needs a 'type': charuco, chessboard, circles or marker")
        return {**board, "type": str(board["type"]).strip().lower()}


class Description(BoardFile):
    """`capture.yaml`."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)
    version: Literal[1] = 1
    camera: Annotated[str, Field(min_length=1, max_length=64)]
    mount: Mount
    pose_frame: Pose | None = None
    """The frame that `poses.csv` follows, in the flange: Franka's F_T_EE. Files may name it."""

    @field_validator("pose_frame", mode="before")
    @classmethod
    def _frame_by_name(cls, frame: Any) -> Any:
        if not isinstance(frame, str):
            return frame
        if (flange_T_frame := known_frame(frame, FLANGE_T_FRAME)) is None:
            raise ValueError(
                "use flange, hand, hand_tcp or O_T_EE, or give the frame's translation and "
                "quaternion_xyzw in the flange"
            )
        return Pose.from_matrix(flange_T_frame)

    @field_validator("camera")
    @classmethod
    def _rig_names_in_any_case(cls, camera: str) -> str:
        return camera.lower() if camera.lower() in CAMERA_NAMES else camera

    @field_validator("mount", mode="before")
    @classmethod
    def _mount_as_typed(cls, mount: Any) -> Any:
        return (
            "_".join(mount.lower().replace("-", " ").split()) if isinstance(mount, str) else mount
        )


@dataclass(frozen=True)
class Capture:
    """The views that a capture folder gave, with poses of the flange."""

    camera: CameraViews
    names_its_frame: bool
    skipped: dict[str, str]
    """Image to the reason why it gave no view."""


def capture_folders(root: Path) -> list[Path]:
    """Return the folder itself, or the folders in it if it holds one for each camera."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the folder that holds {DESCRIPTION}.")

    def is_capture(folder: Path) -> bool:
        return (folder / DESCRIPTION).exists() or (folder / POSES).exists()

    folders = [root] if is_capture(root) else sorted(filter(is_capture, root.iterdir()))
    if not folders:
        raise InputError(
            f"Neither {root} nor a folder in it holds {DESCRIPTION}. "
            f"A capture has {IMAGES}/, {POSES}, {LENS} and {DESCRIPTION}."
        )
    return folders


def read_description(folder: Path) -> Description:
    return validated(Description, read_yaml(folder / DESCRIPTION), folder / DESCRIPTION)


def read_capture(folder: Path, on_skip: Callable[[str], None] = print) -> Capture:
    """Find the board in each image. `on_skip` is told of each image that is of no use."""
    about, lens_file = read_description(folder), lens_path(folder)
    poses = read_poses(folder / POSES)
    lens = read_lens(lens_file, about.camera, _image_size(folder, poses))
    frame_T_flange = np.linalg.inv((about.pose_frame or Pose()).matrix)
    board = about.board
    if isinstance(board, Charuco):
        board = with_layout(board, _readable(folder, poses, lens, lens_file))
    views, skipped = [], {}
    with progress(f"{about.camera}: finding the board", len(poses)) as show:
        for done, (image, base_T_frame) in enumerate(poses.items(), start=1):
            try:
                grey = _read_grey(_image_path(folder, image), lens, lens_file)
                corners = find_corners(grey, board)
            except _UNREADABLE as error:
                skipped[image] = f"it cannot be read ({getattr(error, 'strerror', 0) or error})"
            else:
                if corners is None:
                    skipped[image] = "the board is not found in it"
                else:
                    views.append(View(image, base_T_frame @ frame_T_flange, corners))
            show(done)
    for image, reason in skipped.items():
        on_skip(f"{about.camera}: skipped {image}: {reason}.")
    if poses and not views:
        raise InputError(
            f"{folder}: no image shows the board in {DESCRIPTION}. Check its type, dictionary, "
            "columns and rows: a chessboard counts inner corners, and a ChArUco board squares. "
            "Its columns and rows may be swapped, since calib.io prints the rows first."
        )
    camera = CameraViews(about.camera, about.mount, board, lens, tuple(views))
    return Capture(camera, about.pose_frame is not None, skipped)


def _image_path(folder: Path, image: str) -> Path:
    return folder / image if "/" in image or (folder / image).exists() else folder / IMAGES / image


def _image_size(folder: Path, images: Iterable[str]) -> tuple[int, int] | None:
    for image in images:
        path = _image_path(folder, image)
        with suppress(*_UNREADABLE), Image.open(path, formats=_IMAGE_FORMATS) as picture:
            return picture.size
    return None


def _readable(
    folder: Path, images: Iterable[str], lens: Intrinsics, lens_file: Path
) -> Iterator[GreyImage]:
    for image in images:
        with suppress(*_UNREADABLE):
            yield _read_grey(_image_path(folder, image), lens, lens_file)


def _read_grey(path: Path, lens: Intrinsics, lens_file: Path) -> GreyImage:
    with Image.open(path, formats=_IMAGE_FORMATS) as picture:
        if picture.size != (lens.width, lens.height):
            raise InputError(
                f"{path} is {picture.width}×{picture.height}, but the intrinsics in "
                f"{lens_file.name} are for another resolution, {lens.width}×{lens.height}. "
                "Save the camera_info of the stream that took the images."
            )
        if not picture.mode.startswith("I"):
            return np.asarray(picture.convert("L"))
        # Pillow would clip 16 bits to white. A sensor may fill only 10 or 12 of them.
        levels = np.asarray(picture, float)
        return np.asarray(levels * 255 / max(levels.max(), 1), np.uint8)


class CaptureWriter:
    """Adds views to a new folder, which can be solved after any of them."""

    def __init__(self, folder: Path, about: Description, lens: Intrinsics) -> None:
        self._folder = folder
        self._poses: dict[str, FloatArray] = {}
        fields = about.model_dump(mode="json", exclude_none=True) | {"pose_frame": "flange"}
        text = yaml.safe_dump(fields, default_flow_style=None)
        write_lens(folder / LENS, about.camera, lens)
        write_poses(folder / POSES, self._poses)
        write_atomically(folder / DESCRIPTION, text)

    def add(self, grey: GreyImage, base_T_flange: FloatArray) -> str:
        """Return the name that the image was given."""
        image = f"{IMAGES}/{len(self._poses):03}.png"
        with atomic_path(self._folder / image) as scratch:
            Image.fromarray(grey).save(scratch, "PNG", compress_level=1)
        self._poses[image] = base_T_flange
        write_poses(self._folder / POSES, self._poses)
        return image
