"""A capture folder: `images/`, `poses.csv`, `camera.yaml` and `capture.yaml` of one camera."""

from collections.abc import Iterable, Iterator, Mapping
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
from camera_calibration_tools.frames import (
    X_FORWARD,
    Frames,
    frames_on,
    has_plain_names,
    named_frame,
)
from camera_calibration_tools.lens_file import LENS, lens_path, read_lens, write_lens
from camera_calibration_tools.poses_csv import read_poses, write_poses
from camera_calibration_tools.views import CameraViews, Mount, View
from franka_vla_core.cameras.camera import CameraName, Intrinsics
from franka_vla_core.embodiment.embodiment import BASE, FLANGE
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.command_line import progress
from franka_vla_core.support.documents import Document, read_yaml, validated
from franka_vla_core.support.output import atomic_path, write_atomically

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


class CaptureDescription(BoardFile):
    """What `capture.yaml` says of a capture: the camera, its mount, the board and the frames."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)
    version: Literal[1] = 1
    camera: Annotated[str, Field(min_length=1, max_length=64)]
    mount: Mount
    pose_frame: Any = None
    """The frame that `poses.csv` follows: a name, or a pose in the flange or the camera's link."""
    base_frame: Any = None
    """The frame that `poses.csv` is given in: a name, or a pose in the base."""

    @field_validator("mount", mode="before")
    @classmethod
    def _mount_as_typed(cls, mount: Any) -> Any:
        return (
            "_".join(mount.lower().replace("-", " ").split()) if isinstance(mount, str) else mount
        )


@dataclass(frozen=True)
class Capture:
    """The views that a capture folder gave, with poses of the rig's own frames."""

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


def rig_camera(typed: str, rig: Rig) -> CameraName | None:
    """Return the rig's spelling of a camera's name, or None if it has no such camera."""
    return next((name for name in rig.cameras if name.lower() == typed.lower()), None)


def read_description(folder: Path, rig: Rig) -> CaptureDescription:
    about = validated(CaptureDescription, read_yaml(folder / DESCRIPTION), folder / DESCRIPTION)
    return about.model_copy(update={"camera": rig_camera(about.camera, rig) or about.camera})


def read_capture(folder: Path, rig: Rig) -> Capture:
    """Find the board in each image, and print which images are of no use."""
    about, lens_file = read_description(folder, rig), lens_path(folder)
    carried = rig.carried_cameras.get(about.camera)
    link = carried.parent if carried else FLANGE
    base_T_origin, link_T_frame = _frames(about, link, rig, folder / DESCRIPTION)
    poses = read_poses(folder / POSES)
    lens = read_lens(lens_file, about.camera, _image_size(folder, poses))
    board = about.board
    if isinstance(board, Charuco):
        board = with_layout(board, _readable(folder, poses, lens, lens_file))
    views, skipped = [], {}
    with progress(f"{about.camera}: finding the board", len(poses)) as show:
        for done, (image, origin_T_frame) in enumerate(poses.items(), start=1):
            try:
                grey = _read_grey(_image_path(folder, image), lens, lens_file)
                corners = find_corners(grey, board)
            except _UNREADABLE as error:
                skipped[image] = f"it cannot be read ({getattr(error, 'strerror', 0) or error})"
            else:
                if corners is None:
                    skipped[image] = "the board is not found in it"
                else:
                    base_T_link = base_T_origin @ origin_T_frame @ np.linalg.inv(link_T_frame)
                    views.append(View(image, base_T_link, corners))
            show(done)
    for image, reason in skipped.items():
        print(f"{about.camera}: skipped {image}: {reason}.")
    if poses and not views:
        raise InputError(
            f"{folder}: no image shows the board in {DESCRIPTION}. Check its type, dictionary, "
            "columns and rows: a chessboard counts inner corners, and a ChArUco board squares. "
            "Its columns and rows may be swapped, since calib.io prints the rows first."
        )
    camera = CameraViews(about.camera, about.mount, board, lens, tuple(views), link)
    return Capture(camera, about.pose_frame is not None, skipped)


def _frames(
    about: CaptureDescription, link: str, rig: Rig, path: Path
) -> tuple[FloatArray, FloatArray]:
    """Return where the two frames of `poses.csv` lie in the base and in the moving link.

    Only that on the camera's side bears on its pose, and it may be left unsaid only if it is plain.
    """
    on_base, on_link = frames_on(BASE, rig), frames_on(link, rig)
    base_frame, pose_frame = about.base_frame, about.pose_frame or FLANGE
    if about.mount == "eye_to_hand":
        on_link[FLANGE] = np.eye(4)
        if base_frame is None and not has_plain_names(rig):
            raise InputError(
                f"{path} does not say which base frame {POSES} is in, and this arm's controller "
                "may have one that is turned against the rig's. Add `base_frame: link0` for the "
                "rig's own, which is a UR's base_link. For a UR's pendant or RTDE, add "
                "`base_frame: base`."
            )
    elif FLANGE in on_link and frames_on(FLANGE, rig).get(FLANGE) is X_FORWARD:
        del on_link[FLANGE]  # The rig and the driver each have one.
        if isinstance(pose_frame, str) and named_frame(pose_frame, {FLANGE: X_FORWARD}) is not None:
            raise InputError(
                f"{path}: the {rig.arm.model} has two frames that are called flange. If {POSES} "
                "follows the one whose z points out, write `pose_frame: tool0`. For the driver's, "
                "whose x points out, write `pose_frame: {quaternion_xyzw: [0.5, 0.5, 0.5, -0.5]}`."
            )

    def placed(key: str, frame: Any, parent: str, known: Frames) -> FloatArray:
        if not isinstance(frame, str):
            return validated(Pose, frame, f"{path}, {key}").matrix
        if (found := named_frame(frame, known)) is None:
            raise InputError(
                f"{path}: {key} must name a frame that is fixed to the {parent} frame, and on "
                f"this robot ({rig.arm.model}, {rig.gripper.model}) '{frame}' is not known to be. "
                f"Use {', '.join(known)}, or give the frame's translation and quaternion_xyzw in "
                f"{parent}. For another robot, give its rig with --rig."
            )
        return found

    origin = placed("base_frame", base_frame or "link0", BASE, on_base)
    return origin, placed("pose_frame", pose_frame, link, on_link)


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

    def __init__(self, folder: Path, camera: CameraViews, rig: Rig) -> None:
        self._folder = folder
        self._poses: dict[str, FloatArray] = {}
        # The driver's names keep a capture of another arm's flange from passing for a Franka's.
        base_frame, pose_frame = (
            next((n for n, at in frames_on(frame, rig).items() if np.allclose(at, np.eye(4))), None)
            for frame in (BASE, camera.link)
        )
        about = CaptureDescription(
            camera=camera.name,
            mount=camera.mount,
            board=camera.board,
            base_frame=base_frame,
            pose_frame=pose_frame or Pose(),
        )
        text = yaml.safe_dump(
            about.model_dump(mode="json", exclude_none=True), default_flow_style=None
        )
        write_lens(folder / LENS, camera.name, camera.lens)
        write_poses(folder / POSES, self._poses)
        write_atomically(folder / DESCRIPTION, text)

    def add(self, grey: GreyImage, base_T_link: FloatArray) -> str:
        """Return the name that the image was given."""
        image = f"{IMAGES}/{len(self._poses):03}.png"
        with atomic_path(self._folder / image) as scratch:
            Image.fromarray(grey).save(scratch, "PNG", compress_level=1)
        self._poses[image] = base_T_link
        write_poses(self._folder / POSES, self._poses)
        return image
