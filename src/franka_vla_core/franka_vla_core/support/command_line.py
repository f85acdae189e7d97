"""What every command shares: common options, progress, and one message for a failure."""

import io
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from franka_vla_core.errors import FrankaVlaError, InputError, with_notes
from franka_vla_core.support.options import StrictApp, not_utf8_message
from franka_vla_core.support.problems import describe

RigOption = Annotated[
    Path | None,
    typer.Option(
        "--rig",
        metavar="FILE",
        help="A rig file, or a shipped rig's name. Default: the packaged rig.",
    ),
]
API_KEY_VARIABLE = "FRANKA_VLA_API_KEY"
PLAIN_PROGRESS_PERIOD_S = 5.0
_ROS_OPTION = re.compile(r"--(remap|param|params-file|enclave|log-[a-z-]+|(en|dis)able-[a-z-]+)")


def new_app(description: str | None = None) -> typer.Typer:
    """Return an empty command group, whose commands drop no option."""
    return StrictApp(
        help=description, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
    )


def run_app(app: typer.Typer) -> None:
    """Run a command group, ignoring ROS arguments, and exit with its status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that it cannot show must not end a job
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args=without_ros_arguments(sys.argv[1:]))
    except Exception as error:
        if (message := _message_for_the_user(error)) is None:
            raise
        sys.exit(f"Error: {with_notes(message, error)}")


def _message_for_the_user(error: Exception) -> str | None:
    """Return None for a bug, which keeps its traceback."""
    if isinstance(error, FrankaVlaError):
        return str(error)
    if isinstance(error, ValidationError):
        return describe(error)
    if isinstance(error, UnicodeEncodeError) and error.encoding.startswith("utf"):
        return not_utf8_message("A name", error.object)
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        return (
            f"This needs the Python package {error.name}, which this installation lacks. Run "
            "`make setup` in a clone, and use its franka-vla."
        )
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror or error}{place}. Check the path, its rights and space."
    return None


def without_ros_arguments(arguments: list[str]) -> list[str]:
    """Drop each `--ros-args ... [--]` section, which `ros2 launch` appends to every command."""
    kept, inside = [], False
    for argument in arguments:
        if argument == "--ros-args":
            inside = True
        elif not inside:
            kept.append(argument)
        elif argument == "--":
            inside = False
        elif argument.startswith("--") and not _ROS_OPTION.fullmatch(argument):
            raise InputError(
                f"{argument.partition('=')[0]} comes after --ros-args, but is not an option of "
                "ROS. Put it before --ros-args."
            )
    return kept


def count_of(count: int, noun: str) -> str:
    """Return '1 episode' or '2 episodes'."""
    return f"{count} {noun}{'s' * (count != 1)}"


def image_size_of(text: str) -> tuple[int, int]:
    """Return the (width, height) that --image-size gives."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if match is None:
        raise InputError(f"--image-size takes a width and a height, as in 320x240, not '{text}'.")
    return int(match[1]), int(match[2])


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the count done: a bar on a terminal, else a line now and then."""
    console = Console(stderr=True)
    if console.is_terminal:
        with Progress(
            *Progress.get_default_columns(), MofNCompleteColumn(), console=console
        ) as bar:
            task = bar.add_task(label, total=total)
            yield lambda done: bar.update(task, completed=done)
        return
    shown, shown_s = None, time.monotonic()

    def show(done: int) -> None:
        nonlocal shown, shown_s
        is_due = done >= total or time.monotonic() - shown_s >= PLAIN_PROGRESS_PERIOD_S
        if is_due and done != shown:
            shown, shown_s = done, time.monotonic()
            print(f"{label}: {done}/{total}", file=sys.stderr, flush=True)

    yield show
