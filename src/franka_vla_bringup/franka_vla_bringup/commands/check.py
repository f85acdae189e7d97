"""`franka-vla check`."""

import textwrap
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from franka_vla_bringup.commands.options import ApiKeyOption, SeedOption, SimOption, TaskOption
from franka_vla_core.command_line import RigOption
from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_sim.worlds import WorldName
from sim_datagen.planning.planners import PlannerName

if TYPE_CHECKING:
    from franka_vla_client.preflight import Finding
    from franka_vla_core.rig import Rig
    from franka_vla_core.robot import Robot

_MARKS = {True: "ok", False: "FAILED", None: "skipped"}


def check(
    dataset: Annotated[
        Path | None, typer.Argument(help="Check this LeRobot dataset, and nothing else.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="ws://HOST:PORT", help="Also try this policy server.")
    ] = None,
    sim: SimOption = False,
    task: TaskOption = None,
    seed: SeedOption = None,
    prompt: Annotated[str, typer.Option(help="The instruction for the trial chunk.")] = "",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="A new folder for each image with the simulated arm drawn over it."
        ),
    ] = None,
    world: Annotated[
        WorldName | None, typer.Option(help="Test this simulator, in place of a robot.")
    ] = None,
    planner: Annotated[
        PlannerName | None, typer.Option(help="Test this planner, in place of a robot.")
    ] = None,
    api_key: ApiKeyOption = None,
    rig_file: RigOption = None,
) -> None:
    """Check the rig, robot, cameras and server without moving anything, or check a dataset."""
    if (world or planner) and (dataset or server or sim):
        raise InputError(
            "--world and --planner test a simulator and a planner alone. Check a dataset, "
            "--server or --sim in a command of its own."
        )
    if (task, seed) != (None, None) and not (sim or world or planner):
        raise InputError("--task and --seed are for a simulation. Add --sim.")
    if dataset is not None:
        from franka_vla_data.cli import check_dataset

        check_dataset(dataset)
        return

    from franka_vla_client import preflight
    from franka_vla_core.output import require_unused_folder
    from franka_vla_core.rig import load_rig

    rig = load_rig(rig_file)
    if out is not None:
        require_unused_folder(out)
    if world or planner:
        from franka_vla_bringup.back_ends import check_back_ends
        from franka_vla_bringup.simulated_run import SceneChoice

        scene = SceneChoice(task or "pick_place", seed).spec()
        _require_passed(check_back_ends(rig, world, planner, scene, out), "Not fit to make data")
        return

    def findings() -> Iterator["Finding"]:
        yield preflight.check_rig(rig)
        with ExitStack() as stack:
            try:
                robot = stack.enter_context(_open_robot(rig, sim, task, seed))
            except FrankaVlaError as error:
                robot = None
                yield preflight.Finding("arm", False, str(error))
            if robot is not None:
                yield from preflight.check_robot(robot, rig)
                yield _overlay(robot, rig, out)
            if server is None:
                yield preflight.Finding("server", None, "give --server to check it")
            else:
                yield from preflight.check_server(robot, rig, server, api_key, prompt)

    _require_passed(findings(), "Not ready to run")


def _require_passed(findings: Iterator["Finding"], verdict: str) -> None:
    failed = [finding.subject for finding in findings if _shown(finding).passed is False]
    if failed:
        raise InputError(f"{verdict}. Mend what failed above: {', '.join(failed)}.")


def _open_robot(
    rig: "Rig", sim: bool, task: str | None, seed: int | None
) -> AbstractContextManager["Robot"]:
    if not sim:
        from franka_vla_client.ros.connect import ros_robot

        return ros_robot(rig, prepare=False)
    from franka_vla_bringup.simulated_run import SceneChoice, simulated_robot
    from franka_vla_sim.randomization import Randomization
    from franka_vla_sim.scenes import build_scene

    # Cameras that randomization had moved would look bumped in the overlay.
    in_place = {"randomization": Randomization(cameras=False)}
    spec = SceneChoice(task, seed).spec().model_copy(update=in_place)
    return simulated_robot(build_scene(spec, rig), rig)


def _overlay(robot: "Robot", rig: "Rig", out: Path | None) -> "Finding":
    from franka_vla_client.preflight import Finding, attempt

    if out is None:
        return Finding("overlay", None, "give --out to see whether a camera has been bumped")

    def draw() -> str:
        from franka_vla_bringup.overlay import write_overlays

        state = robot.state()
        frames = {name: snapshot.frame for name, snapshot in robot.snapshots().items()}
        write_overlays(rig, state.joints_rad, state.fingers_m, frames, out)
        return f"look at the pictures in {out}: the outline must follow the arm"

    return attempt("overlay", draw)


def _shown(finding: "Finding") -> "Finding":
    heading = f"{_MARKS[finding.passed]:8}{finding.subject:16}"
    indent = " " * len(heading)
    print(textwrap.fill(finding.text, 100, initial_indent=heading, subsequent_indent=indent))
    return finding
