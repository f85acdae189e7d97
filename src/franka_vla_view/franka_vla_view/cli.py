"""The `view` command."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from franka_vla_core.support.live_view import announce_view, require_viser


def view(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DATASET_OR_RUN", help="A dataset, a run, or an evaluation that kept its runs."
        ),
    ],
    episode: Annotated[
        int, typer.Option(min=0, help="The episode, or the evaluation's run, to begin with.")
    ] = 0,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Whoever reaches it sees the cameras.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, show_default="8080, or any free one")
    ] = None,
    rig_file: Annotated[
        Path | None,
        typer.Option(
            "--rig", metavar="FILE", help="For your own robot's meshes, or data without a contract."
        ),
    ] = None,
) -> None:
    """Look through a dataset or a run in the browser, with a time slider. Ctrl-C ends it.

    The folder may still be being written. Nothing in it is changed.
    """
    require_viser()
    from franka_vla_core.rig import load_rig
    from franka_vla_view.player import Player
    from franka_vla_view.playlists import damage_named, playlist_of
    from franka_vla_view.server import ViewServer

    playlist = playlist_of(folder, load_rig(rig_file) if rig_file else None)
    with damage_named(playlist):  # A fault in the first belongs on the terminal.
        first = playlist.timeline(episode)
    server = ViewServer(host, port)
    player = Player(server, playlist, follows=False)
    player.open(episode, first)
    announce_view(server.url)
    with suppress(KeyboardInterrupt):
        player.run()
