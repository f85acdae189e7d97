"""From a capture folder to an extrinsics file and its reports."""

from pathlib import Path

from camera_calibration_tools.capture_folder import Capture, capture_folders, read_capture
from camera_calibration_tools.report import write_report
from camera_calibration_tools.results import (
    calibrated_camera,
    earlier_cameras,
    summary,
    update_extrinsics,
)
from camera_calibration_tools.solving.solver import solve
from franka_vla_core.errors import InputError
from franka_vla_core.extrinsics import Extrinsics


def calibrate_folder(root: Path, out: Path, *, refine: bool = False) -> Extrinsics:
    """Solve every camera under `root`. If one is refused, `out` stays as it was."""
    earlier_cameras(out)
    captures: dict[str, Capture] = {}
    for folder in capture_folders(root):
        capture = read_capture(folder)
        if capture.camera.name in captures:
            raise InputError(
                f"{root} holds two captures of camera {capture.camera.name}. "
                "Give the folder of the one to solve, or rename one in its capture.yaml."
            )
        captures[capture.camera.name] = capture

    solutions = solve([capture.camera for capture in captures.values()], refine=refine)
    entries = {}
    for (name, capture), solution in zip(captures.items(), solutions, strict=True):
        print("\n  ".join(summary(solution)), flush=True)
        entries[name] = calibrated_camera(solution, capture.skipped)
    extrinsics = update_extrinsics(out, entries)
    for capture, solution in zip(captures.values(), solutions, strict=True):
        print(f"Report: {write_report(out, solution, capture.skipped, extrinsics)}")
    return extrinsics
