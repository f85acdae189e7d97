"""`franka-vla eval`."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from franka_vla_bringup.commands.options import panel_option
from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import API_KEY_VARIABLE, RigOption
from franka_vla_core.support.live_view import ViewOption, live_view
from franka_vla_core.support.signals import exit_on_signals
from franka_vla_eval.latency import DEFAULT_LATENCY_S
from franka_vla_sim.scene_options import Start
from franka_vla_sim.worlds import WorldName
from sim_datagen.scene_option import SceneOption, named_scene

MAX_TRIALS = 10_000
_IN_SIMULATION = (
    "task", "objects", "looks", "sweep", "blank_images", "seed", "latency", "user_objects", "world",
    "workers", "ray", "keep_runs", "scene", "start", "blank_prompts", "rooms",
)  # fmt: skip
_simulation = partial(panel_option, "In simulation")


def evaluate(
    context: typer.Context,
    server: Annotated[
        list[str],
        typer.Option(metavar="[NAME=]ws://HOST:PORT", help="An openpi server. Repeat to compare."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to continue.")],
    trials: Annotated[
        int, typer.Option(min=1, max=MAX_TRIALS, help="Scenes for each task and condition.")
    ] = 20,
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="Policy steps a trial may take.", show_default="by the task"),
    ] = None,
    mode: Annotated[
        Literal["continuous", "blocking"], typer.Option(help="As for run.")
    ] = "continuous",
    exec_horizon: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="As for run.")
    ] = None,
    limit_scale: Annotated[float | None, typer.Option(help="As for run.")] = None,
    videos: Annotated[
        int, typer.Option(min=0, help="Videos of each outcome, for each policy and condition.")
    ] = 1,
    view: ViewOption = False,
    task: Annotated[
        list[str] | None,
        _simulation("A name, a .py file, or all. May be repeated.", show_default="pick_place"),
    ] = None,
    objects: Annotated[
        list[str] | None,
        _simulation("A set, as for generate, or both. May be repeated.", show_default="seen"),
    ] = None,
    rooms: Annotated[
        list[str] | None,
        _simulation(
            "For a mobile base: seen or unseen. May be repeated.", show_default="as objects"
        ),
    ] = None,
    start: Annotated[Start, _simulation("Where the arm starts.")] = "varied",
    looks: Annotated[
        list[str] | None,
        _simulation("randomized, plain or shifted. May be repeated.", show_default="randomized"),
    ] = None,
    sweep: Annotated[
        list[str] | None,
        _simulation(
            "camera-shift, camera-turn, wrist-shift, wrist-turn, brightness, light-colour, "
            "light-height, or all. May be repeated.",
            metavar="NAME[=LEVEL,...]",
        ),
    ] = None,
    blank_images: Annotated[
        bool, _simulation("Also try each policy with black images.", "--blank-images")
    ] = False,
    blank_prompts: Annotated[
        bool, _simulation("Also try each policy with empty prompts.", "--blank-prompts")
    ] = False,
    seed: Annotated[
        int | None,
        _simulation("The first scene's seed.", min=0, show_default="2^48, beyond generate's"),
    ] = None,
    scene: SceneOption = None,
    latency: Annotated[
        float, _simulation("Seconds that a call to the policy costs.")
    ] = DEFAULT_LATENCY_S,
    user_objects: Annotated[
        Path | None, _simulation("Objects from your meshes.", metavar="FILE")
    ] = None,
    world: Annotated[WorldName, _simulation("The simulator.")] = "mujoco",
    workers: Annotated[
        int | None, _simulation("Trials run at once.", min=1, show_default="one a core")
    ] = None,
    ray: Annotated[
        str | None, _simulation("Work on this running Ray cluster.", metavar="ADDRESS")
    ] = None,
    keep_runs: Annotated[
        bool, _simulation("Keep each trial's log and report.", "--keep-runs")
    ] = False,
    real: Annotated[
        bool, typer.Option("--real", help="Use the arm.", rich_help_panel="On the arm")
    ] = False,
    prompt: Annotated[
        list[str] | None,
        typer.Option(help="The instruction. May be repeated.", rich_help_panel="On the arm"),
    ] = None,
    api_key: Annotated[
        str | None,
        typer.Option(help="The API key of the only server.", show_default=API_KEY_VARIABLE),
    ] = None,
    server_key: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=KEY",
            help="The API key of one server among several. May be repeated.",
            show_default=f"{API_KEY_VARIABLE}_NAME",
        ),
    ] = None,
    same_policy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Vouch that this server has the policy which the folder knows by that name. "
            "May be repeated.",
        ),
    ] = None,
    rig_file: RigOption = None,
) -> None:
    """Score policies on the same scenes, in simulation or on the arm, and write a report.

    The same command continues after an interruption. Further servers, tasks, conditions and
    trials join those in the folder.
    """
    from franka_vla_core.rig import load_rig
    from franka_vla_eval.evaluation import Evaluation
    from franka_vla_eval.folder import RUNS_NAME
    from franka_vla_eval.servers import keys_by_address

    _refuse_misplaced_options(context, real)
    if scene is not None:
        only_task, seed = named_scene(context, scene, "trials")
        task, trials = [only_task], 1
    scale = {} if limit_scale is None else {"motion": {"limit_scale": limit_scale}}
    rig = load_rig(rig_file, scale)
    keys = keys_by_address(server, api_key, server_key or [])
    evaluation = Evaluation(
        server, keys, rig, out, trials, steps, mode, exec_horizon, videos, same_policy or []
    )
    with ExitStack() as stack:
        watched = None
        if view and not (real or keep_runs):
            watched = Path(stack.enter_context(TemporaryDirectory(prefix="franka-vla-")))
        if view:
            stack.enter_context(live_view("runs", watched or out / RUNS_NAME, rig, real))
        stack.enter_context(
            exit_on_signals("No finished trial is lost: the same command continues.")
        )
        if real:
            from franka_vla_eval.real import evaluate_on_the_arm

            evaluate_on_the_arm(evaluation, prompt or [], rig_file)
        else:
            from franka_vla_eval.scenes import SceneSelection
            from franka_vla_eval.simulated import SimulationOptions, evaluate_in_simulation

            selection = SceneSelection(
                task or [],
                objects or [],
                looks or [],
                sweep or [],
                seed,
                user_objects,
                start,
                rooms or [],
            )
            options = SimulationOptions(world, latency, workers, keep_runs, ray, watched)
            evaluate_in_simulation(evaluation, selection, options, blank_images, blank_prompts)


def _refuse_misplaced_options(context: typer.Context, real: bool) -> None:
    for name in _IN_SIMULATION if real else ["prompt"]:
        source = context.get_parameter_source(name)
        if source and source.name == "COMMANDLINE":
            remedy = "a simulation. Leave it out" if real else "the arm. Add --real"
            raise InputError(f"--{name.replace('_', '-')} is for {remedy}.")
