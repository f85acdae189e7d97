"""From a capture, or another tool's result, to the extrinsics file."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from camera_calibration_tools import plausibility
from camera_calibration_tools.capture_folder import (
    DESCRIPTION,
    Capture,
    capture_folders,
    read_capture,
    read_description,
)
from camera_calibration_tools.easy_handeye import read_easy_handeye
from camera_calibration_tools.report import report_path, write_report
from camera_calibration_tools.results import (
    calibrated_camera,
    earlier_cameras,
    in_one_place,
    summary,
    update_extrinsics,
)
from camera_calibration_tools.solving.solver import solve
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.cameras.extrinsics import CalibratedCamera, Extrinsics
from franka_vla_core.embodiment.embodiment import FLANGE
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig, load_rig


def calibrate_folder(
    root: Path,
    out: Path,
    *,
    rig: Rig | None = None,
    refine: bool = False,
    replace: bool = False,
    only: Sequence[str] = (),
) -> Extrinsics:
    """Solve each camera under `root`, or `only` those subfolders.

    If one is refused, `out` stays as it was. Without a rig, and until `out` holds a rig's
    cameras, the robot may be any; names of cameras and frames are then the packaged rig's.
    """
    cell, earlier = rig or load_rig(), earlier_cameras(out)
    is_for_a_rig = rig is not None or any(
        name in cell.cameras and not camera.unusable for name, camera in earlier.items()
    )
    folders = [root / name for name in only] or capture_folders(root)
    _require_fitting_names(folders, cell, is_for_a_rig)
    captures = [read_capture(folder, cell) for folder in folders]
    solutions = solve([capture.camera for capture in captures], refine=refine)
    entries = {}
    for capture, solution in zip(captures, solutions, strict=True):
        print("\n  ".join(summary(solution)), flush=True)
        found = calibrated_camera(solution, capture.skipped)
        entries[capture.camera.name] = _judged(capture, found, cell, rig is not None, is_for_a_rig)
    for (first, one), (second, other) in combinations(entries.items(), 2):
        if in_one_place(one, other):
            raise InputError(
                f"Cameras {first} and {second} come out at one place, so both captures are of one "
                "camera. Check the serials and topics in the rig. Nothing was written."
            )
    extrinsics = update_extrinsics(out, entries, replace=replace)
    for capture, solution in zip(captures, solutions, strict=True):
        print(f"Report: {write_report(out, solution, capture.skipped, extrinsics)}")
    return extrinsics


def import_result(
    path: Path, name: CameraName, out: Path, *, rig: Rig | None = None, replace: bool = False
) -> Extrinsics:
    """Take one camera's pose from a file of easy_handeye or easy_handeye2."""
    cell = rig or load_rig()
    found = read_easy_handeye(path, name, cell, is_own_rig=rig is not None)
    if reason := (
        plausibility.against_any_arm(found, cell)
        or plausibility.against_the_robot(found, cell)
        or plausibility.against_a_named_frame(name, found)
    ):
        raise InputError(f"{path} cannot be true of camera {name}: {reason}")
    extrinsics = update_extrinsics(out, {name: found}, replace=replace)
    if (report := report_path(out, name)).is_file():  # It vouches for the pose that was replaced.
        report.replace(report.with_suffix(".replaced.html"))
    return extrinsics


def _require_fitting_names(folders: Sequence[Path], rig: Rig, is_for_a_rig: bool) -> None:
    """Before any picture is read, so that the refusal is quick."""
    taken: dict[str, Path] = {}
    for folder in folders:
        about, path = read_description(folder, rig), folder / DESCRIPTION
        if about.camera in taken:
            raise InputError(
                f"{taken[about.camera]} and {folder} are two captures of camera {about.camera}. "
                f"Give the folder of the one to solve, or rename one in its {DESCRIPTION}."
            )
        taken[about.camera] = folder
        if about.camera not in rig.cameras:
            if is_for_a_rig:
                raise InputError(
                    f"{path}: the rig has no camera '{about.camera}', and could not read the "
                    f"extrinsics file with it. Rename it to one of {', '.join(rig.cameras)}, give "
                    "--rig a rig that has it, or give --out a new file and no --rig."
                )
            continue
        if reason := plausibility.against_the_mount(
            about.camera, about.mount == "eye_to_hand", rig
        ):
            raise InputError(f"{path}: {reason} ({about.mount}). Correct its camera or its mount.")
        if reason := plausibility.against_the_link(about.camera, rig):
            raise InputError(reason)


def _judged(
    capture: Capture, found: CalibratedCamera, rig: Rig, is_own_rig: bool, is_for_a_rig: bool
) -> CalibratedCamera:
    """Refuse what cannot be true. Mark what is true only of another frame or robot."""
    reason = plausibility.against_any_arm(found, rig)
    doubt = None if capture.names_its_frame else plausibility.against_the_flange(found)
    if is_own_rig or found.parent == FLANGE:
        doubt = doubt or plausibility.against_the_robot(found, rig)
    if reason or (doubt and is_for_a_rig):
        raise InputError(f"Camera {capture.camera.name}: {reason or doubt} Nothing was written.")
    if doubt:
        print(f"  This is in the frame of poses.csv. No rig will use it, since {doubt}")
    return found.model_copy(update={"unusable": doubt})
