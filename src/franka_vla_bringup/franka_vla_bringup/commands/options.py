"""Options that several commands take."""

import os
from importlib.util import find_spec
from typing import Annotated, Any

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import API_KEY_VARIABLE

ApiKeyOption = Annotated[
    str | None,
    typer.Option(envvar=API_KEY_VARIABLE, help="The server's API key, if it wants one."),
]
SimOption = Annotated[bool, typer.Option("--sim", help="Use the simulated arm, not ROS.")]
TaskOption = Annotated[
    str | None, typer.Option(help="With --sim: the task's name or file. Default: an empty table.")
]
SeedOption = Annotated[
    int | None,
    typer.Option(min=0, help="With --sim: the scene's seed. Default: a replay's own, or 0."),
]


def panel_option(panel: str, description: str, *names: str, **options: Any) -> Any:
    """Return an option that `--help` lists under the heading `panel`."""
    return typer.Option(*names, help=description, rich_help_panel=panel, **options)


def require_pygame(purpose: str) -> None:
    """Call this before anything imports pygame."""
    if find_spec("pygame") is None:
        raise InputError(
            f"{purpose} needs pygame-ce. Run `make setup-teleop` in a clone, or install "
            "franka-vla[teleop]."
        )
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
