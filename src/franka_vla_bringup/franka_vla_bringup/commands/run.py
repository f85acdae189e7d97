"""`franka-vla run`."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from franka_vla_bringup.commands.options import (
    ApiKeyOption,
    SeedOption,
    SimOption,
    TaskOption,
)
from franka_vla_core.errors import Fault, InputError
from franka_vla_core.support.command_line import RigOption, progress
from franka_vla_core.support.live_view import ViewOption, live_view
from franka_vla_sim.scene_options import ObjectSet, Split, Start
from franka_vla_sim.worlds import WorldName
from sim_datagen.scene_option import SceneOption, named_scene

if TYPE_CHECKING:
    from franka_vla_client.control.rollout import Tick
    from franka_vla_client.log.summary import RunSummary
    from franka_vla_client.run import RunOptions
    from franka_vla_core.rig import Rig

_OUTCOMES = {
    "succeeded": "The task succeeded",
    "completed": "The run completed",
    "task_not_achieved": "The task was not achieved",
}


def run(
    context: typer.Context,
    server: Annotated[str, typer.Option(metavar="ws://HOST:PORT", help="An openpi server.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the run.")],
    sim: SimOption = False,
    world: Annotated[
        WorldName | None, typer.Option(help="With --sim: the simulator.", show_default="mujoco")
    ] = None,
    task: TaskOption = None,
    seed: SeedOption = None,
    scene: SceneOption = None,
    objects: Annotated[
        ObjectSet | None,
        typer.Option(
            metavar="SET", help="With --sim: as for generate. Default: a replay's own, or seen."
        ),
    ] = None,
    start: Annotated[
        Start | None,
        typer.Option(help="With --sim: where the arm starts. Default: as replayed, or varied."),
    ] = None,
    rooms: Annotated[
        Split | None,
        typer.Option(help="With --sim and a mobile base: its rooms. Default: as the objects."),
    ] = None,
    user_objects: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --sim: objects from your meshes.")
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(help="The instruction. Default: the scene's or the replay's.")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1, help="Policy steps to play. Default: a replay's length, or 60 s worth."
        ),
    ] = None,
    mode: Annotated[
        Literal["continuous", "blocking"],
        typer.Option(help="Ask for the next chunk while moving, or only at rest."),
    ] = "continuous",
    exec_horizon: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Play at most K steps of each chunk.")
    ] = None,
    limit_scale: Annotated[
        float | None, typer.Option(help="Share of the arm's limits, in place of the rig's.")
    ] = None,
    latency: Annotated[
        float | None,
        typer.Option(min=0, help="With --sim: seconds that a call costs. Default: what it took."),
    ] = None,
    view: ViewOption = False,
    api_key: ApiKeyOption = None,
    rig_file: RigOption = None,
) -> None:
    """Run a server's policy on the arm, or on the simulated arm, and write a report."""
    from franka_vla_client.run import RunOptions
    from franka_vla_core.rig import load_rig
    from franka_vla_core.support.output import require_unused_folder

    rig = load_rig(
        rig_file, {} if limit_scale is None else {"motion": {"limit_scale": limit_scale}}
    )
    require_unused_folder(out)
    if latency is not None and not math.isfinite(latency):
        raise InputError(f"--latency must be a number of seconds, not {latency}.")
    if scene is not None:
        task, seed = named_scene(context, scene)
    if sim and task is None and (objects or user_objects or start):
        name = "--objects" if objects else "--start" if start else "--user-objects"
        raise InputError(f"{name} has no effect on an empty table. Add --task.")
    options = RunOptions(server, out, prompt, steps, mode, exec_horizon, api_key)
    if not sim and (world, task, seed, objects, start, rooms, user_objects, latency) != (None,) * 8:
        raise InputError(
            "--world, --task, --seed, --scene, --objects, --start, --rooms, --user-objects and "
            "--latency are for a simulation. Add --sim."
        )
    with live_view("run", out, rig, beside_an_arm=not sim) if view else nullcontext():
        if sim:
            from franka_vla_bringup.simulated_run import SceneChoice, run_in_simulation

            with step_progress() as on_tick:
                choice = SceneChoice(task, seed, user_objects, objects, start, rooms)
                summary = run_in_simulation(
                    rig, options, choice, latency, on_tick, world or "mujoco"
                )
        else:
            summary = _run_on_the_arm(rig, rig_file, options)
        announce(summary, out)


def announce(summary: "RunSummary", out: Path) -> None:
    """Say how a run ended and where its report is, and raise its fault."""
    result, report = summary.result, f"Report: {out.absolute() / 'report.html'}"
    if result.fault:
        print(report, flush=True)
        raise Fault(f"{result.fault} The arm is at rest." if result.at_rest else result.fault)
    print(f"{_OUTCOMES[result.outcome]} after {result.steps} steps in {result.chunks} chunks.")
    print(report)


@contextmanager
def step_progress() -> Iterator[Callable[["Tick"], None]]:
    """Yield a callback that shows a run's progress; its first tick tells the total."""
    with ExitStack() as stack:
        show = None

        def on_tick(tick: "Tick") -> None:
            nonlocal show
            show = show or stack.enter_context(progress("Policy steps", tick.total_steps))
            show(tick.step)

        yield on_tick


def _run_on_the_arm(rig: "Rig", rig_file: Path | None, options: "RunOptions") -> "RunSummary":
    from franka_vla_client.ros.connect import require_ros, ros_robot
    from franka_vla_client.run import run_policy
    from franka_vla_core.rig import require_own_rig
    from franka_vla_core.rig.schema import REAL_ROBOT
    from franka_vla_core.support.signals import stop_on_signals

    rig.require_arm_and_gripper(REAL_ROBOT)
    require_ros()
    require_own_rig(rig_file)
    with ros_robot(rig) as robot, stop_on_signals() as stop, step_progress() as on_tick:
        return run_policy(robot, rig, options, stop, on_tick)
