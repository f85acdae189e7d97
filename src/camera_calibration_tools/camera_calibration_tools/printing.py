"""A ChArUco board as a vector PDF at true scale."""

import io
from typing import Literal

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from camera_calibration_tools.boards import Charuco, marker_dictionary
from franka_vla_core.errors import InputError

Paper = Literal["a4", "letter", "a3"]
PAPER_MM: dict[Paper, tuple[float, float]] = {
    "a4": (210, 297),
    "letter": (215.9, 279.4),
    "a3": (297, 420),
}
MARGIN_MM = 12
RULER_MM = 100
_MM_PER_INCH = 25.4


def board_pdf(board: Charuco, paper: Paper) -> bytes:
    pdf = io.BytesIO()
    board_page(board, paper).savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return pdf.getvalue()


def board_page(board: Charuco, paper: Paper) -> Figure:
    size_mm = np.array([board.columns, board.rows]) * board.square_m * 1000
    page_mm = np.array(sorted(PAPER_MM[paper], reverse=board.columns > board.rows))
    if np.any(size_mm + 2 * MARGIN_MM > page_mm):
        raise InputError(
            f"A board of {size_mm[0]:.0f}×{size_mm[1]:.0f} mm does not fit {paper} with "
            f"{MARGIN_MM} mm margins. Use smaller or fewer squares, or larger --paper."
        )
    figure = Figure(figsize=tuple(page_mm / _MM_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1))
    left, top = (page_mm - size_mm) / 2
    axes.set(xlim=(-left, page_mm[0] - left), ylim=(page_mm[1] - top, -top))
    axes.set_axis_off()

    # One compound shape, so that no hairline shows between neighbouring cells.
    unit = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    cells = [Outline(unit * side + (x, y), closed=True) for x, y, side in _dark_mm(board)]
    axes.add_patch(PathPatch(Outline.make_compound_path(*cells), color="black", linewidth=0))

    ruler_y = size_mm[1] + 7
    axes.plot([0, RULER_MM], [ruler_y] * 2, "|-", color="black", linewidth=0.5)
    axes.text(RULER_MM + 3, ruler_y, f"{RULER_MM} mm: print at actual size", size=7, va="center")
    about = ", ".join(f"{key}: {value}" for key, value in board if value is not None)
    axes.text(0, -6, f"board: {{{about}}}", size=7)
    return figure


def _dark_mm(board: Charuco) -> list[tuple[float, float, float]]:
    """Return the left, top and side of each black square, from the board's top-left corner."""
    square_mm = board.square_m * 1000
    starts_white = bool(board.legacy) and board.rows % 2 == 0
    squares = [
        (column * square_mm, row * square_mm, square_mm)
        for row, column in np.ndindex(board.rows, board.columns)
        if (row + column) % 2 == starts_white
    ]
    dictionary = marker_dictionary(board.dictionary)
    bits = dictionary.markerSize + 2
    bit_mm = board.marker_m * 1000 / bits
    for marker, corners_m in enumerate(board.opencv.getObjPoints()):
        left, top = np.asarray(corners_m, float)[0, :2] * 1000
        dark = np.argwhere(dictionary.generateImageMarker(marker, bits) == 0)
        squares += [(left + column * bit_mm, top + row * bit_mm, bit_mm) for row, column in dark]
    return squares
