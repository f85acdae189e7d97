"""The `openpi` command."""

from pathlib import Path
from typing import Annotated

import typer

from franka_vla_core.support.command_line import RigOption


def openpi(
    datasets: Annotated[
        list[Path], typer.Argument(metavar="DATASET", help="In format v2.1, of one contract.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder for the configuration and its runs.")
    ],
    lora: Annotated[
        bool, typer.Option(help="Train adapters (a GPU of 24 GB or more), or all weights (80 GB).")
    ] = True,
    rig: RigOption = None,
) -> None:
    """Write openpi's configuration for Pi 0.5 on some datasets, and the commands that use it."""
    from franka_vla_core.rig import load_rig
    from franka_vla_policy.openpi_route.export import commands, export

    settings = export(datasets, out, lora, load_rig(rig) if rig else None)
    cameras = ", ".join(f"{camera} as {slot}" for camera, slot in settings.slots.items())
    print(f"Wrote {out}: Pi 0.5{' with LoRA' if lora else ''}, {cameras}.")
    print("In a checkout of openpi, compute the statistics, train and serve with:")
    print(*(f"  {command}" for command in commands(datasets, out)), sep="\n")
