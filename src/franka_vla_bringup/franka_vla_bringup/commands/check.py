"""`franka-vla check`."""

import os
import textwrap
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from franka_vla_bringup.commands.options import panel_option
from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.support.command_line import API_KEY_VARIABLE, RigOption
from franka_vla_sim.worlds import WorldName
from sim_datagen.planning.planners import PlannerName

if TYPE_CHECKING:
    from franka_vla_client.preflight import Finding
    from franka_vla_core.rig import Rig
    from franka_vla_core.robot import Robot

_MARKS = {True: "ok", False: "FAILED", None: "skipped"}
_JOBS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("DATASET",): ("--photos",),
    ("--robot-computer",): ("--rig",),
    ("--world", "--planner"): ("--task", "--seed", "--out", "--rig"),
}
"""The options that choose each job but the preflight, and the others that it takes."""
_NEEDS = {"--task": "--sim", "--seed": "--sim", "--prompt": "--server", "--api-key": "--server"}
_NEEDS["--photos"] = "DATASET"
_cell = partial(panel_option, "The cell, before a run")
_dataset = partial(panel_option, "A dataset")
_installation = partial(panel_option, "An installation")


def check(
    dataset: Annotated[
        Path | None,
        typer.Argument(help="A LeRobot dataset to check, and nothing else."),
    ] = None,
    server: Annotated[
        str | None, _cell("Also try this policy server.", metavar="ws://HOST:PORT")
    ] = None,
    prompt: Annotated[
        str | None, _cell("With --server: the instruction for the trial chunk.")
    ] = None,
    api_key: Annotated[
        str | None, _cell("With --server: its API key.", show_default=API_KEY_VARIABLE)
    ] = None,
    data: Annotated[
        Path | None,
        _cell("Do the live pictures lie within this dataset's?", metavar="DATASET"),
    ] = None,
    out: Annotated[
        Path | None,
        _cell("A new folder for each picture with the arm drawn over it.", metavar="DIR"),
    ] = None,
    sim: Annotated[bool, _cell("Use the simulated arm, not ROS.", "--sim")] = False,
    task: Annotated[
        str | None, _cell("With --sim, --world or --planner: the scene's task.")
    ] = None,
    seed: Annotated[int | None, _cell("And that scene's seed.", min=0)] = None,
    photos: Annotated[
        Path | None,
        _dataset("Instead: do these real photos lie within its pictures?", metavar="DIR"),
    ] = None,
    robot_computer: Annotated[
        bool, _installation("Can this computer run the arm's driver?", "--robot-computer")
    ] = False,
    world: Annotated[WorldName | None, _installation("Test this simulator.")] = None,
    planner: Annotated[PlannerName | None, _installation("Test this planner.")] = None,
    rig_file: RigOption = None,
) -> None:
    """Check the cell before a run, a dataset, or an installation. No real arm moves.

    \b
    The cell:         franka-vla check --rig FILE --server ws://HOST:PORT
    A dataset:        franka-vla check DATASET
    An installation:  franka-vla check --robot-computer, or --world W, or --planner P
    """
    given: dict[str, object] = {"DATASET": dataset, "--robot-computer": robot_computer or None}
    given |= {"--world": world, "--planner": planner, "--server": server, "--sim": sim or None}
    given |= {"--task": task, "--seed": seed, "--prompt": prompt, "--out": out, "--rig": rig_file}
    given |= {"--api-key": api_key, "--photos": photos, "--data": data}
    _require_one_job([option for option, value in given.items() if value is not None])
    if dataset and photos:
        _require_passed(_photos(dataset, photos), "The photos lie outside the data")
        return
    if dataset is not None:
        from franka_vla_data.cli import check_dataset

        check_dataset(dataset)
        return

    from franka_vla_core.rig import load_rig
    from franka_vla_core.rig.schema import REAL_ROBOT
    from franka_vla_core.support.output import require_unused_folder

    if robot_computer:
        from franka_vla_client.robot_computer import check_robot_computer

        rig = load_rig(rig_file, apply_extrinsics=False)
        rig.require_arm_and_gripper(REAL_ROBOT)
        findings = check_robot_computer(rig)
        _require_passed(findings, "Not fit to run the driver")
        return
    rig = load_rig(rig_file)
    if out is not None:
        require_unused_folder(out)
    if world or planner:
        from franka_vla_bringup.back_ends import check_back_ends
        from franka_vla_bringup.simulated_run import SceneChoice

        scene = SceneChoice(task or "pick_place", seed).spec()
        _require_passed(check_back_ends(rig, world, planner, scene, out), "Not fit to make data")
        return
    api_key = api_key or os.environ.get(API_KEY_VARIABLE)
    robot = simulated_cell(rig, task, seed) if sim else None
    findings = _preflight(rig, robot, out, data, server, api_key, prompt or "")
    _require_passed(findings, "Not ready to run")


def _require_one_job(options: list[str]) -> None:
    """`check` has several jobs, and an option of another would be without effect."""
    for chosen_by, takes in _JOBS.items():
        if chooser := next((option for option in options if option in chosen_by), None):
            if others := [option for option in options if option not in chosen_by + takes]:
                raise InputError(
                    f"{chooser} is checked alone, so {' and '.join(others)} would have no effect. "
                    "Check the rest in a command of its own."
                )
            return
    for option, needed in _NEEDS.items():
        if option in options and needed not in options:
            raise InputError(f"{option} has no effect without {needed}. Add {needed}.")


def _preflight(
    rig: "Rig",
    simulated: AbstractContextManager["Robot"] | None,
    out: Path | None,
    data: Path | None,
    server: str | None,
    api_key: str | None,
    prompt: str,
) -> Iterator["Finding"]:
    from franka_vla_client import preflight, safeguards
    from franka_vla_client.ros.cell_check import check_cell
    from franka_vla_client.ros.connect import ros_robot

    yield preflight.check_rig(rig)
    with ExitStack() as stack:
        robot = over_ros = None
        try:
            if simulated:
                robot = stack.enter_context(simulated)
            else:
                robot = over_ros = stack.enter_context(ros_robot(rig, prepare=False))
        except FrankaVlaError as error:
            yield preflight.Finding("arm", False, str(error))
        if robot is not None:
            yield from preflight.check_robot(robot, rig, bool(simulated or rig.force_topic))
            yield _overlay(robot, rig, out)
            yield from _live_light(robot, rig, data)
        if not simulated:
            yield from check_cell(over_ros, rig)
        if server is None:
            yield preflight.Finding("server", None, "give --server to check it")
        else:
            is_real = not simulated and (robot is None or safeguards.is_real(robot))
            yield from preflight.check_server(robot, rig, server, api_key, prompt, is_real)


def _require_passed(findings: Iterator["Finding"], verdict: str) -> None:
    failed = [finding.subject for finding in findings if _shown(finding).passed is False]
    if failed:
        raise InputError(f"{verdict}. Mend what failed above: {', '.join(dict.fromkeys(failed))}.")


@contextmanager
def simulated_cell(rig: "Rig", task: str | None, seed: int | None) -> Iterator["Robot"]:
    from franka_vla_bringup.simulated_run import SceneChoice, simulated_robot
    from franka_vla_sim.randomization import Randomization
    from franka_vla_sim.scenes import build_scene

    # Cameras that randomization had moved would look bumped in the overlay.
    in_place = {"randomization": Randomization(cameras=False)}
    spec = SceneChoice(task, seed).spec().model_copy(update=in_place)
    with simulated_robot(build_scene(spec, rig), rig) as robot:
        yield robot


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


def _photos(dataset: Path, folder: Path) -> Iterator["Finding"]:
    from franka_vla_client.preflight import Finding
    from franka_vla_data.light_range import compare_photos
    from franka_vla_data.reader import Dataset

    for each in compare_photos(Dataset(dataset), folder):
        yield Finding(each.subject, each.passed, each.text)


def _live_light(robot: "Robot", rig: "Rig", data: Path | None) -> Iterator["Finding"]:
    from franka_vla_client.preflight import Finding

    if data is None:
        yield Finding("light", None, "give --data to see whether a dataset has pictures like these")
        return
    from franka_vla_core.observation import recorded_image
    from franka_vla_data.light_range import LightRange
    from franka_vla_data.reader import Dataset

    try:
        light, snapshots = LightRange(Dataset(data)), robot.snapshots()
        for name in rig.policy.cameras:
            found = light.compared(
                [name], [recorded_image(snapshots[name].frame, light.size(name))]
            )
            yield Finding("light", found.passed, f"{name} {found.text}")
    except FrankaVlaError as error:
        yield Finding("light", False, str(error))


def _shown(finding: "Finding") -> "Finding":
    heading = f"{_MARKS[finding.passed]:8}{finding.subject:15} "
    indent = " " * len(heading)
    print(textwrap.fill(finding.text, 100, initial_indent=heading, subsequent_indent=indent))
    return finding
