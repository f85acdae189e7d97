"""The process behind `--view`."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from franka_vla_core.rig import Rig
from franka_vla_core.support.child_process import answer_calls
from franka_vla_core.support.live_view import FolderKind
from franka_vla_view.cell import ViewedCell
from franka_vla_view.player import Player
from franka_vla_view.playlists import PLAYLISTS
from franka_vla_view.server import ViewServer

_NICENESS = 5


def _start(kind: FolderKind, folder: Path, rig: Rig, beside_an_arm: bool) -> str:
    """The command waits for this, and so all that takes long is over before anything moves."""
    server = ViewServer()
    player = Player(server, PLAYLISTS[kind](folder, rig), follows=True)
    player.page.show_cell(ViewedCell.of_rig(rig))
    for task in Path("/proc/self/task").iterdir():  # Later threads inherit from these.
        with suppress(ProcessLookupError):
            thread = int(task.name)
            os.setpriority(os.PRIO_PROCESS, thread, max(_NICENESS, os.nice(0)))
            if beside_an_arm:
                os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))
    threading.Thread(target=player.run, daemon=True).start()
    return server.url


if __name__ == "__main__":
    answer_calls(_start)
    os._exit(0)  # It has nothing to save, and the player may be in the middle of a frame.
