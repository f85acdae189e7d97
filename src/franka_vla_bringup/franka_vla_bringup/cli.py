"""The `franka-vla` command."""

from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import franka_vla_core
from camera_calibration_tools.cli import app as calibrate
from franka_vla_bringup.commands.backdrops import backdrops
from franka_vla_bringup.commands.bake import bake
from franka_vla_bringup.commands.benchmark import benchmark
from franka_vla_bringup.commands.check import check
from franka_vla_bringup.commands.correct import correct
from franka_vla_bringup.commands.demo import demo
from franka_vla_bringup.commands.eval import evaluate
from franka_vla_bringup.commands.gripper import gripper
from franka_vla_bringup.commands.run import run
from franka_vla_bringup.commands.teleop import teleop
from franka_vla_bringup.commands.try_policy import try_policy
from franka_vla_client.cli import report
from franka_vla_core.support.command_line import new_app, run_app
from franka_vla_data.cli import convert, push, recompute_stats
from franka_vla_policy.cli import serve
from franka_vla_policy.inspection.command import inspect
from franka_vla_policy.learning.command import train
from franka_vla_policy.openpi_route.command import openpi
from franka_vla_view.cli import view
from sim_datagen.cli import generate, preview
from sim_datagen.train_command import train_expert

_COMMANDS: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Start here": {"demo": demo, "try": try_policy},
    "1. Describe your cell": {
        "calibrate": calibrate,
        "check": check,
        "backdrops": backdrops,
        "bake": bake,
    },
    "2. Make demonstrations": {
        "preview": preview,
        "generate": generate,
        "view": view,
        "teleop": teleop,
        "train-expert": train_expert,
    },
    "3. Train a policy": {"train": train, "inspect": inspect, "openpi": openpi},
    "4. Serve and score it": {
        "serve": serve,
        "eval": evaluate,
        "correct": correct,
        "benchmark": benchmark,
    },
    "5. Run it": {"run": run, "report": report, "gripper": gripper},
    "Look after datasets": {"convert": convert, "recompute-stats": recompute_stats, "push": push},
}

app = new_app("From a bare Franka to a vision-language-action policy running on it.")
for panel, commands in _COMMANDS.items():
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)


class _InOrderOfTheLoop(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        """typer would put a group of commands, as `calibrate` is, after all single ones."""
        return [name for commands in _COMMANDS.values() for name in commands]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"franka-vla {franka_vla_core.__version__}")
        raise typer.Exit


@app.callback(cls=_InOrderOfTheLoop)
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    run_app(app)


if __name__ == "__main__":
    main()
