"""`franka-vla try`."""

import sys
from itertools import chain, count, cycle, islice
from pathlib import Path
from typing import Annotated

import typer

from franka_vla_bringup.commands.options import require_pygame
from franka_vla_core.support.command_line import RigOption
from franka_vla_policy.learning.command import prepare_for_lerobot
from franka_vla_sim.scene_options import ObjectSet

_TASKS = ("pick_by_name", "open_drawer", "close_drawer")


def try_policy(
    checkpoint: Annotated[
        Path | None, typer.Argument(help="As for serve.", show_default="the shipped policy")
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(help="Whose scenes to set, in turn.", show_default=", ".join(_TASKS)),
    ] = None,
    objects: Annotated[ObjectSet, typer.Option(metavar="SET", help="As for generate.")] = "blocks",
    seed: Annotated[int, typer.Option(min=0, help="The first scene's seed.")] = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder. Default: out/try-<date and time>."),
    ] = None,
    rig_file: RigOption = None,
) -> None:
    """Type instructions, and watch a policy carry them out on the simulated arm."""
    from franka_vla_client.control.observing import agreed_contract
    from franka_vla_core.rig import load_rig
    from franka_vla_core.support.output import dated_folder, require_unused_folder
    from franka_vla_core.support.signals import exit_on_signals
    from franka_vla_policy.sources import SHIPPED_FOLDER, SHIPPED_POLICY, is_shipped, local_copy
    from franka_vla_sim.scenes import SceneSpec, build_scene

    its_own_rig = Path(SHIPPED_POLICY) if checkpoint is None or is_shipped(checkpoint) else None
    rig = load_rig(rig_file or its_own_rig)
    out = out or dated_folder("try")
    require_unused_folder(out)
    prepare_for_lerobot()
    require_pygame("Trying a policy")
    tasks = task or _TASKS
    scenes = (
        build_scene(SceneSpec(task=name, seed=number, objects=objects, start="home"), rig)
        for number, name in zip(count(seed), cycle(tasks))
    )
    first = list(islice(scenes, len(tasks)))  # A misspelt task is refused before the slow loading.
    with exit_on_signals(f"The finished runs are in {out}."):
        print("Loading the policy.", file=sys.stderr, flush=True)
        from franka_vla_bringup.trying.session import Session
        from franka_vla_policy.checkpoint import load_policy

        policy = load_policy(local_copy(checkpoint or SHIPPED_FOLDER), rig if rig_file else None)
        agreed_contract(policy.announcement, rig)
        Session(rig, policy, policy.announcement, out).run(chain(first, scenes))
    print()
