"""`franka-vla correct`."""

from pathlib import Path
from typing import Annotated

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import API_KEY_VARIABLE, RigOption
from franka_vla_core.support.documents import validated
from franka_vla_core.support.signals import exit_on_signals
from franka_vla_sim.worlds import WorldName
from sim_datagen.cli import DEFAULT_TASK, ArmStart, Objects, Tasks, UserObjects

DEFAULT_TRIALS = 100


def correct(
    server: Annotated[str, typer.Option(metavar="ws://HOST:PORT", help="The policy's server.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new dataset, or one to continue.")],
    task: Tasks = None,
    trials: Annotated[
        int | None,
        typer.Option(
            min=1, max=100_000, help="Scenes to try in all.", show_default="100, or the failed"
        ),
    ] = None,
    failures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Begin with the scenes that failed in this evaluation."),
    ] = None,
    seed: Annotated[int, typer.Option(help="It decides the other scenes.")] = 0,
    objects: Objects = "seen",
    start: ArmStart = "varied",
    user_objects: UserObjects = None,
    limit_scale: Annotated[float | None, typer.Option(help="As for run.")] = None,
    world: Annotated[WorldName, typer.Option(help="The simulator.")] = "mujoco",
    workers: Annotated[
        int | None, typer.Option(help="Scenes at once.", show_default="one a core")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this running Ray cluster.")
    ] = None,
    api_key: Annotated[
        str | None, typer.Option(help="The server's API key.", show_default=API_KEY_VARIABLE)
    ] = None,
    rig_file: RigOption = None,
) -> None:
    """Run a policy in simulation, let the expert take over where it goes wrong, and record that.

    Train on the new dataset beside the policy's own. The same command continues after an
    interruption, and with more --trials extends the dataset.
    """
    from franka_vla_core.rig import load_rig
    from franka_vla_eval.corrections.job import correct_policy, failed_scenes
    from franka_vla_eval.servers import identify_policies, keys_by_address
    from franka_vla_sim.worlds import require_world
    from sim_datagen.failure import tally
    from sim_datagen.settings import GenerationSettings

    rig = load_rig(
        rig_file, {} if limit_scale is None else {"motion": {"limit_scale": limit_scale}}
    )
    fields = {"seed": seed, "objects": objects.lower(), "start": start, "world": world}
    fields |= {"task": task or DEFAULT_TASK, "user_objects": user_objects}
    settings, failed = validated(GenerationSettings, fields, "An option is out of range"), []
    if failures:
        failed = failed_scenes(failures, settings)
        names = list(dict.fromkeys(name for name, _ in failed))
        if task:
            failed = [each for each in failed if each[0] in {Path(t).name for t in settings.tasks}]
        elif own := [name for name in names if name.endswith(".py")]:
            raise InputError(f"{failures} does not keep your {own[0]}. Give each task as --task.")
        elif names:
            settings = GenerationSettings.model_validate(fields | {"task": sorted(names)})
        if not failed and not trials:
            raise InputError(
                f"No scene of these tasks failed in {failures}. Give --trials for new ones."
            )
    if ray is None:
        require_world(world)
    keys = keys_by_address([server], api_key, [])
    (policy,) = identify_policies([server], rig, keys).values()
    count = trials or len(failed) or DEFAULT_TRIALS
    with exit_on_signals("No correction is lost: the same command continues."):
        report = correct_policy(
            rig, settings, policy, keys.get(policy.server), failed, count, out, workers, ray
        )
    ended = f" This time: {tally(report.endings.elements())}." if report.endings else ""
    print(f"{out}: {report.episodes} corrections from {count} trials.{ended}")
