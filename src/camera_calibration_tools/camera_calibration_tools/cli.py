"""The `calibrate` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from franka_vla_core.command_line import RigOption, new_app, run_app
from franka_vla_core.errors import InputError

if TYPE_CHECKING:
    from camera_calibration_tools.boards import Board

app = new_app("Find where the cameras and the table are.")

OutOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Extrinsics file to create or update. Without it, the one that the rig names.",
    ),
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
    rig: RigOption = None,
) -> None:
    """Write a ChArUco board as a PDF at true scale."""
    from camera_calibration_tools.boards import Charuco
    from camera_calibration_tools.printing import RULER_MM, board_pdf
    from franka_vla_core.output import write_atomically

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
        typer.Option(metavar="NAME", help="wrist, or fixed cameras. Without it, both fixed ones."),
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

    from camera_calibration_tools.guided_capture import GuidedCapture, camera_names
    from camera_calibration_tools.results import earlier_cameras
    from camera_calibration_tools.ros.sessions import capture_views
    from franka_vla_core.rig import load_rig

    out = _extrinsics_file(out, rig)
    earlier_cameras(out)
    folder = folder or Path("captures", f"{datetime.now():%Y-%m-%d_%H-%M-%S}")
    session = GuidedCapture(folder, camera_names(camera or ()), _board(board_file), views)
    if not capture_views(load_rig(rig, apply_extrinsics=False), session):
        solve_later = f" To use its views: franka-vla calibrate solve {folder} --out {out}"
        print(f"Stopped. {out} is unchanged." + (solve_later if folder.exists() else ""))
        raise typer.Exit(130)
    solve(folder, out, rig=rig)


@app.command()
def solve(
    capture: Annotated[Path, typer.Argument(help="A capture folder, or a folder of them.")],
    out: OutOption = None,
    refine: Annotated[
        bool, typer.Option("--refine", help="Fit the lens and the board's size too.")
    ] = False,
    rig: RigOption = None,
) -> None:
    """Solve the pose of each camera in a capture, with its uncertainty and a report."""
    from camera_calibration_tools.calibration import calibrate_folder

    calibrate_folder(capture, _extrinsics_file(out, rig), refine=refine)


@app.command()
def table(
    touches: Annotated[int, typer.Option(min=3, max=10, help="Places to touch.")] = 4,
    rig: RigOption = None,
) -> None:
    """Measure the table's height over ROS, by touching it with the closed fingertips."""
    from camera_calibration_tools.ros.sessions import touch_table
    from camera_calibration_tools.table import table_height_m
    from franka_vla_core.rig import load_rig

    height_m = table_height_m(touch_table(load_rig(rig, apply_extrinsics=False), touches))
    print(f"Put this in {rig or 'your rig file'}:\n\nworkspace:\n  table_z_m: {height_m:.4f}")


@app.command("import")
def import_result(
    result: Annotated[Path, typer.Argument(help="A .calib file that easy_handeye2 saved.")],
    camera: Annotated[str, typer.Option(metavar="NAME", help="front_1, front_2 or wrist.")],
    out: OutOption = None,
    rig: RigOption = None,
) -> None:
    """Take a camera's pose from easy_handeye2."""
    from camera_calibration_tools.easy_handeye2 import read_easy_handeye2
    from camera_calibration_tools.guided_capture import camera_names
    from camera_calibration_tools.results import update_extrinsics

    (name, *others), found = camera_names([camera]), read_easy_handeye2(result)
    if others or (name == "wrist") != (found.parent == "flange"):
        fitting = "wrist" if found.parent == "flange" else "front_1 or front_2"
        raise InputError(f"{result} is of a camera on the {found.parent}. Give --camera {fitting}.")
    update_extrinsics(_extrinsics_file(out, rig), {name: found})


def _extrinsics_file(out: Path | None, rig: Path | None) -> Path:
    from franka_vla_core.rig import load_rig

    in_rig = load_rig(rig, apply_extrinsics=False).extrinsics
    path = out or in_rig
    if path is None:
        raise InputError("Give --out FILE, or name the file under 'extrinsics' in your rig.")
    return path


def _board(path: Path | None) -> "Board":
    from camera_calibration_tools.boards import DEFAULT_BOARD
    from camera_calibration_tools.capture_folder import BoardFile
    from franka_vla_core.documents import read_yaml, validated

    return DEFAULT_BOARD if path is None else validated(BoardFile, read_yaml(path), path).board


def main() -> None:
    """The calibration node, `ros2 run camera_calibration_tools calibrate`."""
    node = new_app()
    node.command()(capture)
    run_app(node)
