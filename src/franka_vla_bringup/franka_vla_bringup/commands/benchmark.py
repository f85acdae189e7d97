"""`franka-vla benchmark`."""

from pathlib import Path
from typing import Annotated

import typer

from franka_vla_bringup.commands.eval import MAX_TRIALS
from franka_vla_core.support.command_line import API_KEY_VARIABLE
from franka_vla_core.support.signals import exit_on_signals


def benchmark(
    server: Annotated[
        list[str],
        typer.Option(metavar="[NAME=]ws://HOST:PORT", help="Repeat it for the other platform."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to continue.")],
    task: Annotated[
        list[str] | None, typer.Option(help="A skill. May be repeated.", show_default="all five")
    ] = None,
    trials: Annotated[
        int, typer.Option(min=1, max=MAX_TRIALS, help="Scenes for each cell of the table.")
    ] = 25,
    blank_images: Annotated[
        bool, typer.Option("--blank-images", help="Also try each policy with black images.")
    ] = False,
    rig_file: Annotated[
        Path | None,
        typer.Option("--rig", metavar="FILE", help="Describes a server that has no contract."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Trials run at once.", show_default="one a core")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this running Ray cluster.")
    ] = None,
    api_key: Annotated[
        str | None, typer.Option(help="As for eval.", show_default=API_KEY_VARIABLE)
    ] = None,
    server_key: Annotated[
        list[str] | None, typer.Option(metavar="NAME=KEY", help="As for eval.")
    ] = None,
    same_policy: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="As for eval.")
    ] = None,
) -> None:
    """Score policies on the mobile benchmark: platform by skill, on seen and unseen scenes.

    The same command continues after an interruption.
    """
    from franka_vla_core.rig import load_rig
    from franka_vla_core.transport.remote_policy import RemotePolicy
    from franka_vla_eval.benchmark import Entrant, run_benchmark
    from franka_vla_eval.servers import keys_by_address, named_address
    from franka_vla_eval.simulated import SimulationOptions

    own = load_rig(rig_file) if rig_file else None
    keys = keys_by_address(server, api_key, server_key or [])
    entrants = []
    for text in server:
        address = named_address(text)[1]
        with RemotePolicy(address, keys.get(address)) as policy:
            entrants.append(Entrant.of(text, policy.announcement.contract, own))
    options = SimulationOptions(workers=workers, ray_address=ray)
    with exit_on_signals("No finished trial is lost: the same command continues."):
        run_benchmark(
            entrants, keys, out, task or [], trials, options, blank_images, same_policy or []
        )
