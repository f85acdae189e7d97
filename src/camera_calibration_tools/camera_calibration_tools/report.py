"""One self-contained page for each solved camera."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from camera_calibration_tools.figures import residual_figure, scene_figure
from camera_calibration_tools.results import length_and_angle, summary
from camera_calibration_tools.solving.solver import Solution
from camera_calibration_tools.views import rms_px
from franka_vla_core.extrinsics import Extrinsics
from franka_vla_core.output import write_atomically


def write_report(
    extrinsics_file: Path, solution: Solution, skipped: Mapping[str, str], extrinsics: Extrinsics
) -> Path:
    """Write `NAME.CAMERA.html` beside `NAME.yaml`."""
    camera = solution.camera
    views = [
        {
            "image": view.image,
            "corners": len(view.corners.pixels),
            "fitted_px": rms_px(solution.placement.residuals_px(view, camera.board)),
            "held_out_px": held_out_px,
        }
        for view, held_out_px in zip(camera.views, solution.held_out_px, strict=True)
    ]
    headline, *findings = summary(solution)
    entry = extrinsics.cameras[camera.name]
    if entry.unusable:
        findings.insert(0, f"No rig will use this pose, since {entry.unusable}")
    pages = Environment(
        loader=PackageLoader("camera_calibration_tools", "."),
        autoescape=True,
        undefined=StrictUndefined,
    )
    page = pages.get_template("report.html.jinja").render(
        camera=camera,
        entry=entry,
        headline=headline,
        findings=findings,
        skipped=skipped,
        flange_noise=length_and_angle(solution.noise.flange_m, solution.noise.flange_rad),
        views=views,
        scene=_png_base64(scene_figure(solution, extrinsics)),
        residuals=_png_base64(residual_figure(solution)),
    )
    path = extrinsics_file.with_suffix(f".{quote(camera.name, safe='')}.html")
    write_atomically(path, page)
    return path


def _png_base64(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return base64.b64encode(png.getvalue()).decode()
