"""One self-contained page for each solved camera."""

import io
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import numpy as np
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import Axes3D

from camera_calibration_tools.results import length_and_angle, summary
from camera_calibration_tools.solving.solver import Solution
from camera_calibration_tools.transforms import moved
from camera_calibration_tools.views import rms_px
from franka_vla_core.cameras.extrinsics import Extrinsics
from franka_vla_core.embodiment.embodiment import BASE
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.output import write_atomically
from franka_vla_core.support.reports import render_report

_BLUE, _ORANGE, _GREY = "#1f6fb2", "#d9730d", "#777777"
_FRUSTUM = np.array([[0, 0, 0], [-4, -3, 7], [4, -3, 7], [4, 3, 7], [-4, 3, 7]]) * 0.012
_FRUSTUM_PATH = [0, 1, 2, 0, 3, 2, 3, 4, 0, 1, 4]


def report_path(extrinsics_file: Path, camera: str) -> Path:
    """Return `NAME.CAMERA.html` beside `NAME.yaml`."""
    return extrinsics_file.with_suffix(f".{quote(camera, safe='')}.html")


def write_report(
    extrinsics_file: Path, solution: Solution, skipped: Mapping[str, str], extrinsics: Extrinsics
) -> Path:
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
    page = render_report(
        Path(__file__).with_name("report.html.jinja"),
        camera=camera,
        entry=entry,
        headline=headline,
        findings=findings,
        skipped=skipped,
        flange_noise=length_and_angle(solution.noise.flange_m, solution.noise.flange_rad),
        views=views,
        scene=_png(_scene_figure(solution, extrinsics)),
        residuals=_png(_residual_figure(solution)),
    )
    path = report_path(extrinsics_file, camera.name)
    write_atomically(path, page)
    return path


def _png(figure: Figure) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return png.getvalue()


def _residual_figure(solution: Solution) -> Figure:
    """Where in the image the corners lay and how far each is off; and all errors together."""
    camera, lens = solution.camera, solution.placement.lens
    pixels = np.concatenate([view.corners.pixels for view in camera.views])
    residuals = np.concatenate(
        [solution.placement.residuals_px(view, camera.board) for view in camera.views]
    )
    figure = Figure(figsize=(10, 4), layout="constrained")
    image, cloud = figure.subplots(1, 2, width_ratios=(3, 2))
    dots = image.scatter(*pixels.T, c=np.linalg.norm(residuals, axis=1), s=9, vmin=0)
    image.set(xlim=(0, lens.width), ylim=(lens.height, 0), aspect=1, title="Corners in the image")
    figure.colorbar(dots, label="error (px)", shrink=0.8)
    reach = 1.1 * np.abs(residuals).max()
    cloud.scatter(*residuals.T, s=6, color=_BLUE, alpha=0.5)
    cloud.set(xlim=(-reach, reach), ylim=(reach, -reach), aspect=1, title="Seen minus predicted")
    cloud.set(xlabel="right (px)", ylabel="down (px)")
    cloud.grid(alpha=0.3)
    return figure


def _scene_figure(solution: Solution, extrinsics: Extrinsics) -> Figure:
    """The cameras and the board in the base frame, from two sides."""
    camera, placement = solution.camera, solution.placement
    low, high = camera.board.points_m.min(axis=0), camera.board.points_m.max(axis=0)
    outline = np.array([low, [high[0], low[1], 0], high, [low[0], high[1], 0], low])
    links = camera.base_T_link
    is_carried = camera.mount == "eye_in_hand"
    boards = [placement.holder_T_board] if is_carried else links @ placement.holder_T_board
    lines = [(moved(board, outline), _ORANGE) for board in boards]
    lines += [
        (np.outer([0, 0.15], axis), colour) for axis, colour in zip(np.eye(3), "rgb", strict=True)
    ]
    labels = {"base": np.zeros(3)}
    for name, pose in extrinsics.cameras.items():
        is_this = name == camera.name
        if pose.parent != BASE and not is_this:
            continue
        places = links @ pose.matrix if pose.parent != BASE else pose.matrix[None]
        colour = _BLUE if is_this else _GREY
        lines += [(moved(place, _FRUSTUM[_FRUSTUM_PATH]), colour) for place in places]
        labels[name] = places[places[:, 2, 3].argmax(), :3, 3]

    figure = Figure(figsize=(10, 4.8), layout="constrained")
    for index, (elevation, azimuth) in enumerate([(22, -60), (55, 20)], start=1):
        axes = figure.add_subplot(1, 2, index, projection="3d", elev=elevation, azim=azimuth)
        _draw_scene(axes, lines, labels)
    return figure


def _draw_scene(
    axes: Axes3D, lines: list[tuple[FloatArray, str]], labels: dict[str, FloatArray]
) -> None:
    for points, colour in lines:
        axes.plot(*points.T, color=colour, linewidth=0.9)
    for text, (x, y, z) in labels.items():
        axes.text(x, y, z + 0.03, text, parse_math=False)
    axes.set(xlabel="x (m)", ylabel="y (m)", zlabel="z (m)")
    axes.locator_params(nbins=4)
    axes.set_box_aspect((1, 1, 0.8), zoom=0.88)
    axes.set_aspect("equal", adjustable="datalim")
