"""`--view`: a process of its own that shows in the browser what a command is writing.

It reads the command's files and is sent nothing else, so the command never waits for it.
"""

import os
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.child_process import ChildProcess, ProcessEnded

if TYPE_CHECKING:
    from franka_vla_core.rig import Rig

ViewOption = Annotated[bool, typer.Option("--view", help="Watch it live in the browser.")]
type FolderKind = Literal["run", "runs", "dataset"]

_CLOSING_S = 2.0


@contextmanager
def live_view(
    kind: FolderKind, folder: Path, rig: "Rig", beside_an_arm: bool = False
) -> Iterator[None]:
    """Show a folder, which need not exist yet. On a terminal, the view outlasts a good end.

    Beside a real arm, the view gets only the processor time that nothing else wants, and no
    browser is started, since that would load the computer just as the arm sets off.
    """
    require_viser()
    command = [sys.executable, "-m", "franka_vla_view"]
    child = ChildProcess(command, os.environ | {"OMP_NUM_THREADS": "1"})
    try:
        try:
            url = child.call(kind, folder.absolute(), rig, beside_an_arm)
        except ProcessEnded as error:
            raise InputError(f"The view did not start ({error}). Leave --view out.") from error
        announce_view(url, opens=not beside_an_arm)
        yield
        if sys.stdin.isatty() and sys.stdout.isatty():
            with suppress(KeyboardInterrupt, EOFError):
                input(f"The view stays at {url} until you press Enter. ")
    finally:
        child.close(_CLOSING_S)


def require_viser() -> None:
    """An installation of the robot's side alone, as in the client's container, has no view."""
    if find_spec("viser") is None:
        raise InputError(
            "The view needs viser, which this installation lacks. Leave --view out, and open the "
            "folder with `franka-vla view` where `make setup` or `make setup-ros` has run."
        )


def announce_view(url: str, opens: bool = True) -> None:
    """Print the address, and open it for somebody who sits at this computer's screen."""
    print(f"View: {url}", flush=True)
    has_desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if opens and has_desktop and sys.stdout.isatty():
        webbrowser.open(url)
