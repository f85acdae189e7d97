"""The `calibrate` commands."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import RigOption, new_app, run_app

if TYPE_CHECKING:
    from camera_calibration_tools.boards import Board
    from franka_vla_core.rig import Rig

DEFAULT_EXTRINSICS = "extrinsics.yaml"

app = new_app("Find where the cameras and the table are.")

OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Extrinsics file to create or update. Without it, the one that the rig names, "
        f"or {DEFAULT_EXTRINSICS} beside the rig.",
    ),
]
ReplaceOption = Annotated[
    bool,
    typer.Option("--replace", help="Take the new pose even where the earlier one looks better."),
]
BoardOption = Annotated[
    Path | None,
    typer.Option(
        "--board", metavar="FILE", help="YAML file with a 'board'. Without it, the default board."
    ),
]


@app.command()
def board(
    out: Annotated[Path, typer.Option(metavar="FILE", help="PDF to create.")] = Path("board.pdf"),
    paper: Annotated[Literal["a4", "letter", "a3"], typer.Option(case_sensitive=False)] = "a4",
    board_file: BoardOption = None,
) -> None:
    """Write a ChArUco board as a PDF at true scale."""
    from camera_calibration_tools.boards import Charuco
    from camera_calibration_tools.printing import RULER_MM, board_pdf
    from franka_vla_core.support.output import write_atomically

    if out.suffix.lower() not in ("", ".pdf"):
        raise InputError(f"Only a PDF keeps the board's scale. Give --out {out.stem}.pdf.")
    chosen = _board(board_file)
    if not isinstance(chosen, Charuco):
        raise InputError(f"Only ChArUco boards are printed. Set 'type: charuco' in {board_file}.")
    pdf = board_pdf(chosen, paper)
    if out.exists() and out.read_bytes() != pdf:
        raise InputError(f"{out} exists and was left as it is. Give --out another file.")
    write_atomically(out, pdf)
    print(
        f"Wrote {out}. Print it at actual size, check that its ruler is {RULER_MM} mm long, "
        "and glue it to something flat and stiff."
    )


@app.command()
def capture(
    camera: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Fixed cameras, or those on the arm. Default: all fixed ones.",
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the views go. Without it, captures/DATE_TIME."),
    ] = None,
    out: OutOption = None,
    views: Annotated[int, typer.Option(min=8, max=100, help="Views for each camera.")] = 20,
    board_file: BoardOption = None,
    rig: RigOption = None,
) -> None:
    """Take views over ROS while you guide the arm by hand, then solve them."""
    from datetime import datetime

    from camera_calibration_tools.calibration import calibrate_folder
    from camera_calibration_tools.guided_capture import GuidedCapture, camera_names
    from camera_calibration_tools.results import earlier_cameras
    from camera_calibration_tools.ros.sessions import capture_views
    from franka_vla_core.rig import load_rig

    cell, out = _cell_and_file(rig, out)
    earlier_cameras(out)
    folder = folder or Path("captures", f"{datetime.now():%Y-%m-%d_%H-%M-%S}")
    cell = cell or load_rig()
    names = camera_names(camera or (), cell)
    session = GuidedCapture(cell, folder, names, _board(board_file), views)
    words = ["franka-vla", "calibrate", "solve", str(folder), "--out", str(out)]
    solve_later = f" To use the views: {shlex.join(words + (['--rig', str(rig)] if rig else []))}"
    if not capture_views(cell, session):
        print(f"Stopped. {out} is unchanged." + (solve_later if folder.exists() else ""))
        raise typer.Exit(130)
    try:
        calibrate_folder(folder, out, rig=cell, only=names)
    except InputError as error:
        raise InputError(f"{error}{solve_later}") from error
    _say_if_unused(out, cell, rig)


@app.command()
def solve(
    capture: Annotated[Path, typer.Argument(help="A capture folder, or a folder of them.")],
    out: OutOption = None,
    refine: Annotated[
        bool, typer.Option("--refine", help="Fit the lens and the board's size too.")
    ] = False,
    replace: ReplaceOption = False,
    rig: RigOption = None,
) -> None:
    """Solve the pose of each camera in a capture, with its uncertainty and a report."""
    from camera_calibration_tools.calibration import calibrate_folder

    cell, out = _cell_and_file(rig, out)
    calibrate_folder(capture, out, rig=cell, refine=refine, replace=replace)
    _say_if_unused(out, cell, rig)


@app.command()
def table(
    touches: Annotated[int, typer.Option(min=3, max=10, help="Places to touch.")] = 4,
    rig: RigOption = None,
) -> None:
    """Measure the table's height over ROS, by touching it with the closed fingertips."""
    from camera_calibration_tools.ros.sessions import touch_table
    from camera_calibration_tools.table import table_height_m

    if rig is None:
        raise InputError("The table's height depends on your arm and its fingers. Give --rig.")
    height_m = table_height_m(touch_table(_own_rig(rig), touches))
    print(f"Put this in {rig}:\n\nworkspace:\n  table_z_m: {height_m:.4f}")


@app.command("import")
def import_result(
    result: Annotated[
        Path, typer.Argument(help="A file that easy_handeye or easy_handeye2 saved.")
    ],
    camera: Annotated[str, typer.Option(metavar="NAME", help="The camera's name in the rig.")],
    out: OutOption = None,
    replace: ReplaceOption = False,
    rig: RigOption = None,
) -> None:
    """Take a camera's pose from easy_handeye or easy_handeye2."""
    from camera_calibration_tools import calibration
    from camera_calibration_tools.guided_capture import camera_names
    from franka_vla_core.rig import load_rig

    cell, out = _cell_and_file(rig, out)
    name, *others = camera_names([camera], cell or load_rig())
    if others or not camera.strip(", "):
        raise InputError("A result is of one camera. Give --camera one name.")
    calibration.import_result(result, name, out, rig=cell, replace=replace)
    _say_if_unused(out, cell, rig)


def _own_rig(path: Path) -> "Rig":
    from franka_vla_core.rig import load_rig, require_own_rig

    require_own_rig(path)
    return load_rig(path, apply_extrinsics=False)


def _cell_and_file(rig: Path | None, out: Path | None) -> tuple["Rig | None", Path]:
    """Return the user's own rig, if one is given, and the extrinsics file to write."""
    if rig is not None:
        cell = _own_rig(rig)
        return cell, out or cell.extrinsics or rig.with_name(DEFAULT_EXTRINSICS)
    if out is None:
        raise InputError("Give your rig with --rig FILE, or the file to write with --out FILE.")
    return None, out


def _say_if_unused(out: Path, cell: "Rig | None", rig: Path | None) -> None:
    if cell and rig and (cell.extrinsics is None or cell.extrinsics.resolve() != out.resolve()):
        line = f"extrinsics: {os.path.relpath(out.resolve(), rig.parent.resolve())}"
        print(f"{rig} does not use this file yet. Put this in it:\n\n{line}")


def _board(path: Path | None) -> "Board":
    from camera_calibration_tools.boards import DEFAULT_BOARD
    from camera_calibration_tools.capture_folder import BoardFile
    from franka_vla_core.support.documents import read_yaml, validated

    return DEFAULT_BOARD if path is None else validated(BoardFile, read_yaml(path), path).board


def main() -> None:
    """The calibration node, `ros2 run camera_calibration_tools calibrate`."""
    node = new_app()
    node.command()(capture)
    run_app(node)
