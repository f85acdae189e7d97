"""`franka-vla teleop`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from franka_vla_bringup.commands.options import SimOption, TaskOption, require_pygame
from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import RigOption, image_size_of
from franka_vla_sim.scene_options import ObjectSet


def teleop(
    sim: SimOption = False,
    task: TaskOption = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="With --sim: the first scene's seed. Default: 0.")
    ] = None,
    objects: Annotated[
        ObjectSet | None, typer.Option(metavar="SET", help="With --sim: as for generate.")
    ] = None,
    user_objects: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --sim: objects from your meshes.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Record into this dataset, or extend it.")
    ] = None,
    prompt: Annotated[
        str | None, typer.Option(help="What the episodes show. Default: the scene's prompt.")
    ] = None,
    format: Annotated[
        Literal["v3.0", "v2.1"] | None, typer.Option(help="LeRobot's version.", show_default="v3.0")
    ] = None,
    image_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="In pixels.", show_default="the rig's")
    ] = None,
    runs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep a run folder for each take in here.")
    ] = None,
    rig_file: RigOption = None,
) -> None:
    """Drive the arm by gamepad or keyboard, in a window, and record demonstrations."""
    from franka_vla_client.control.jogging import JOGGING_LIMIT_SCALE
    from franka_vla_core.support.documents import validated
    from franka_vla_core.support.signals import stop_on_signals
    from franka_vla_env.backend import BackendSettings

    if not sim and (task, seed, objects, user_objects) != (None,) * 4:
        raise InputError(
            "--task, --seed, --objects and --user-objects are for a simulation. Add --sim."
        )
    if task is None and (objects or user_objects):
        name = "--objects" if objects else "--user-objects"
        raise InputError(f"{name} has no effect on an empty table. Add --task.")
    if format is not None and out is None:
        raise InputError("--format has no effect unless a dataset is recorded. Add --out.")
    if out and not (task if prompt is None else prompt.strip()):
        raise InputError("A dataset must say what its episodes show. Give --prompt.")
    if out and runs and out.resolve() in (runs.resolve(), *runs.resolve().parents):
        raise InputError("A dataset's folder holds only the dataset. Give --runs another folder.")
    require_pygame("Teleoperation")
    from franka_vla_env.teleop.session import TeleopOptions, teleoperate

    given = {"sim": sim, "config": rig_file, "task": task, "prompt": prompt}
    scene = {"objects": objects or "seen", "user_objects": user_objects and user_objects.absolute()}
    size = None if image_size is None else image_size_of(image_size)
    settings = validated(BackendSettings, given | {"scene": scene, "image_size": size}, "An option")
    backend = settings.open(JOGGING_LIMIT_SCALE)
    with stop_on_signals() as stop:
        teleoperate(backend, TeleopOptions(out, format or "v3.0", runs, seed or 0), stop)
