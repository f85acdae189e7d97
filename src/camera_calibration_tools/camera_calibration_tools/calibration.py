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
from camera_calibration_tools.report import write_report
from camera_calibration_tools.results import (
    calibrated_camera,
    earlier_cameras,
    in_one_place,
    summary,
    update_extrinsics,
)
from camera_calibration_tools.solving.solver import solve
from camera_calibration_tools.views import parent_of
from franka_vla_core.camera import CAMERA_NAMES, CameraName
from franka_vla_core.errors import InputError
from franka_vla_core.extrinsics import CalibratedCamera, Extrinsics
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
    cameras, the robot may be any.
    """
    earlier = earlier_cameras(out)
    is_for_a_rig = rig is not None or any(
        name in CAMERA_NAMES and not camera.unusable for name, camera in earlier.items()
    )
    folders = [root / name for name in only] or capture_folders(root)
    _require_fitting_names(folders, is_for_a_rig)
    captures = [read_capture(folder) for folder in folders]
    solutions = solve([capture.camera for capture in captures], refine=refine)
    entries = {}
    for capture, solution in zip(captures, solutions, strict=True):
        print("\n  ".join(summary(solution)), flush=True)
        found = calibrated_camera(solution, capture.skipped)
        entries[capture.camera.name] = _judged(capture, found, rig, is_for_a_rig)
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
    found = read_easy_handeye(path)
    if reason := plausibility.against_the_mount(name, found.parent):
        fitting = "wrist" if found.parent == "flange" else "front_1 or front_2"
        raise InputError(f"{path}: {reason}. Give --camera {fitting}.")
    table_z_m = _table_z_m(rig)
    if reason := (
        plausibility.against_any_arm(found, table_z_m)
        or plausibility.against_a_franka(found, table_z_m)
        or plausibility.against_a_named_frame(found)
    ):
        raise InputError(f"{path} cannot be true of camera {name}: {reason}")
    return update_extrinsics(out, {name: found}, replace=replace)


def _require_fitting_names(folders: Sequence[Path], is_for_a_rig: bool) -> None:
    """Before any picture is read, so that the refusal is quick."""
    taken: dict[str, Path] = {}
    for folder in folders:
        about, path = read_description(folder), folder / DESCRIPTION
        if about.camera in taken:
            raise InputError(
                f"{taken[about.camera]} and {folder} are two captures of camera {about.camera}. "
                f"Give the folder of the one to solve, or rename one in its {DESCRIPTION}."
            )
        taken[about.camera] = folder
        if reason := plausibility.against_the_mount(about.camera, parent_of(about.mount)):
            raise InputError(f"{path}: {reason} ({about.mount}). Correct its camera or its mount.")
        if is_for_a_rig and about.camera not in CAMERA_NAMES:
            raise InputError(
                f"{path}: a rig has no camera '{about.camera}', and could not read the extrinsics "
                f"file with it. Rename it to one of {', '.join(CAMERA_NAMES)}, or give --out a "
                "new file and no --rig."
            )


def _judged(
    capture: Capture, found: CalibratedCamera, rig: Rig | None, is_for_a_rig: bool
) -> CalibratedCamera:
    """Refuse what cannot be true. Mark what is true only of another frame or robot."""
    table_z_m = _table_z_m(rig)
    reason = plausibility.against_any_arm(found, table_z_m)
    doubt = None if capture.names_its_frame else plausibility.against_the_flange(found)
    if rig is not None or found.parent == "flange":
        doubt = doubt or plausibility.against_a_franka(found, table_z_m)
    if reason or (doubt and is_for_a_rig):
        raise InputError(f"Camera {capture.camera.name}: {reason or doubt} Nothing was written.")
    if doubt:
        print(f"  This is in the frame of poses.csv. No rig will use it, since {doubt}")
    return found.model_copy(update={"unusable": doubt})


def _table_z_m(rig: Rig | None) -> float:
    return (rig or load_rig()).workspace.table_z_m
