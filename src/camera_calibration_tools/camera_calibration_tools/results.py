"""Solutions as entries of the extrinsics file, and as words."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from camera_calibration_tools.solving.solver import Solution
from camera_calibration_tools.views import parent_of, rms_px
from franka_vla_core.errors import InputError
from franka_vla_core.extrinsics import (
    CalibratedCamera,
    Extrinsics,
    load_extrinsics,
    save_extrinsics,
)
from franka_vla_core.pose import pose_distance


def earlier_cameras(path: Path) -> dict[str, CalibratedCamera]:
    """Return what the file holds. A file that cannot be read is never replaced."""
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return {}
    try:
        return load_extrinsics(path).cameras
    except InputError as error:
        raise InputError(
            f"{str(error).rstrip('.')}. It was left as it is, since it may hold other cameras: "
            "correct it, or give --out another file."
        ) from error


def update_extrinsics(path: Path, cameras: Mapping[str, CalibratedCamera]) -> Extrinsics:
    """Add or replace these cameras, keep the others, and say what changed."""
    earlier = earlier_cameras(path)
    updated = Extrinsics(cameras=earlier | dict(cameras))
    save_extrinsics(path.resolve(), updated)
    for name in sorted(earlier.keys() & cameras.keys()):
        moved = length_and_angle(*pose_distance(earlier[name].matrix, cameras[name].matrix))
        print(f"{name}: {moved} from its earlier pose.")
    kept = ", ".join(name for name in earlier if name not in cameras)
    print(f"Wrote {', '.join(cameras)} to {path}" + (f", and kept {kept}." if kept else "."))
    return updated


def calibrated_camera(solution: Solution, skipped: Mapping[str, str]) -> CalibratedCamera:
    placement, noise = solution.placement, solution.noise
    quality: dict[str, JsonValue] = {
        "views": len(solution.camera.views),
        "fit_rms_px": round(fit_rms_px(solution), 3),
        "held_out_rms_px": round(held_out_rms_px(solution), 3),
        "flange_noise_m": round(noise.flange_m, 6),
        "flange_noise_rad": round(noise.flange_rad, 6),
        "rejected": dict(solution.rejected),
        "skipped": dict(skipped),
        "solved_with": list(solution.solved_with),
        "notes": list(solution.notes),
    }
    return CalibratedCamera.from_matrix(
        placement.parent_T_camera,
        parent=parent_of(placement.mount),
        uncertainty_95=solution.uncertainty,
        intrinsics=placement.lens,
        quality=quality,
    )


def fit_rms_px(solution: Solution) -> float:
    """With the robot's poses as given, so that it compares with the held-out error."""
    camera = solution.camera
    residuals = [solution.placement.residuals_px(view, camera.board) for view in camera.views]
    return rms_px(np.concatenate(residuals))


def held_out_rms_px(solution: Solution) -> float:
    corner_counts = [len(view.corners.pixels) for view in solution.camera.views]
    return float(np.sqrt(np.average(solution.held_out_px**2, weights=corner_counts)))


def summary(solution: Solution) -> list[str]:
    """Return a headline, then one line for each thing worth knowing."""
    camera, within = solution.camera, solution.uncertainty
    position = ", ".join(f"{value:.4f}" for value in solution.placement.parent_T_camera[:3, 3])
    jointly = f", jointly with {', '.join(solution.solved_with)}" if solution.solved_with else ""
    return [
        f"{camera.name}: at ({position}) m in the {parent_of(camera.mount)} frame, within "
        f"{length_and_angle(within.translation_m, within.rotation_rad)} (95%).",
        f"{len(camera.views)} views{jointly}: {fit_rms_px(solution):.2f} px RMS fitted, "
        f"{held_out_rms_px(solution):.2f} px held out.",
        *(f"Rejected {image}: {reason}." for image, reason in solution.rejected.items()),
        *solution.notes,
    ]


def length_and_angle(length_m: float, angle_rad: float) -> str:
    """To two significant figures."""
    millimetres, degrees = (
        np.format_float_positional(round(value, 4), precision=2, fractional=False, trim="-")
        for value in (length_m * 1000, np.degrees(angle_rad))
    )
    return f"{millimetres} mm and {degrees}°"
