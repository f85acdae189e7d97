"""The `serve` command, and the entry points of `serve` and `train` alone."""

import os
import shlex
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import API_KEY_VARIABLE, RigOption, new_app, run_app
from franka_vla_core.support.signals import interrupt_on_signals
from franka_vla_policy.learning.command import prepare_for_lerobot, train

if TYPE_CHECKING:
    from franka_vla_core.rig import Rig
    from franka_vla_policy.learning.manifest import Example
    from franka_vla_policy.server import PolicyServer


def serve(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="CHECKPOINT_OR_DATASET",
            help="A folder, or a checkpoint on the Hub as USER/NAME.",
        ),
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 8000,
    episode: Annotated[
        int | None, typer.Option(min=0, help="The dataset's episode to replay.", show_default="0")
    ] = None,
    host: Annotated[
        str,
        typer.Option(help="The address to listen on. 0.0.0.0 admits other computers, given a key."),
    ] = "127.0.0.1",
    api_key: Annotated[
        str | None,
        typer.Option(help="Admit only clients that send this key.", show_default=API_KEY_VARIABLE),
    ] = None,
    no_api_key: Annotated[
        bool, typer.Option("--no-api-key", help="Admit anybody who can reach --host.")
    ] = False,
    rig: RigOption = None,
) -> None:
    """Serve a checkpoint over openpi's protocol, or replay a dataset's episode in its place."""
    from franka_vla_core.rig import load_rig
    from franka_vla_policy.learning.manifest import is_checkpoint
    from franka_vla_policy.server import require_free_address
    from franka_vla_policy.sources import lerobot_folder, local_copy

    api_key, loaded_rig = _chosen_key(api_key, no_api_key, host), load_rig(rig) if rig else None
    require_free_address(host, port)  # Downloading and loading a checkpoint can take minutes.
    folder = local_copy(source)
    if not folder.exists():
        raise InputError(
            f"There is neither a dataset nor a checkpoint at {folder}: that folder does not "
            "exist. Check the path."
        )
    if not (is_checkpoint(folder) or lerobot_folder(folder)):
        server, example = _replay(folder, episode or 0, loaded_rig, host, port, api_key)
    elif episode is None:
        server, example = _checkpoint_server(folder, source, loaded_rig, host, port, api_key)
    else:
        raise InputError(f"{source} is a checkpoint, which has no episodes. Leave --episode out.")
    server.admit_anyone = no_api_key
    with suppress(KeyboardInterrupt), interrupt_on_signals(), server:
        lines = _introduction(server, rig, example)
        if api_key is not None:
            lines.append(f"Clients need the API key, in {API_KEY_VARIABLE}.")
        elif no_api_key:
            lines.append("Anybody who can reach that address can connect.")
        print(*lines, "Press Ctrl-C to stop.", sep="\n", flush=True)
        threading.Event().wait()
    print("Stopped.")


def _chosen_key(typed: str | None, no_api_key: bool, host: str) -> str | None:
    from franka_vla_core.transport.server_address import is_loopback

    if no_api_key:
        if typed is not None:
            raise InputError("--api-key and --no-api-key contradict each other. Give one of them.")
        return None
    key = (os.environ.get(API_KEY_VARIABLE) or None) if typed is None else typed
    if key is None and not is_loopback(host):
        raise InputError(
            f"With --host {host}, anybody on the network could use this server. Make a key with "
            f"'export {API_KEY_VARIABLE}=$(openssl rand -hex 16)' and give the clients the same, "
            "or add --no-api-key on a network that you trust."
        )
    return key


def _replay(
    folder: Path, episode: int, rig: "Rig | None", host: str, port: int, api_key: str | None
) -> tuple["PolicyServer", "Example"]:
    from franka_vla_data.info import INFO_FILE
    from franka_vla_data.reader import Dataset
    from franka_vla_policy.replay import replay_server
    from franka_vla_policy.suggestion import example_of

    if not (folder / INFO_FILE).exists():
        raise InputError(
            f"{folder} is not a LeRobot dataset with an episode in it, nor a checkpoint: it has no "
            f"{INFO_FILE}, checkpoint.json or config.json. Give the folder that holds one of them."
        )
    server = replay_server(folder, episode, port, host=host, api_key=api_key, rig=rig)
    return server, example_of(Dataset(folder), episode)


def _checkpoint_server(
    folder: Path, source: Path, rig: "Rig | None", host: str, port: int, api_key: str | None
) -> tuple["PolicyServer", "Example"]:
    """The policy is warm before anything listens, so a healthy server answers at full speed."""
    from franka_vla_policy.learning.manifest import Example, is_checkpoint, read_manifest
    from franka_vla_policy.rig_check import require_rig_fits
    from franka_vla_policy.suggestion import FIRST_RELEASE_SCENE

    example = Example(prompt="", scene={"task": "pick_place"})
    if is_checkpoint(folder):
        manifest = read_manifest(folder)
        example = manifest.example or Example(prompt="", scene=FIRST_RELEASE_SCENE)
        if rig:
            require_rig_fits(manifest.contract, rig, source)
    prepare_for_lerobot()
    print(f"Loading {source} and warming it up.", file=sys.stderr, flush=True)
    from franka_vla_policy.checkpoint import load_policy
    from franka_vla_policy.server import PolicyServer

    policy = load_policy(folder, rig)
    # The Hub's cache names a folder by its commit.
    label = policy.announcement.label.replace(folder.resolve().name, source.resolve().name, 1)
    announcement = policy.announcement.model_copy(update={"label": label})
    return PolicyServer(lambda: policy, announcement, host, port, api_key), example


def _introduction(server: "PolicyServer", rig: Path | None, example: "Example") -> list[str]:
    from franka_vla_policy.suggestion import run_command

    announcement = server.announcement
    lines = [f"Serving {announcement.label}, at {server.url}"]
    everywhere = server.host in ("0.0.0.0", "::")
    url = f"ws://{socket.gethostname()}:{server.port}" if everywhere else server.url
    if replay := announcement.replay:
        lines.append(f"Prompt: {replay.prompt!r} ({replay.steps} steps)")
        if replay.scene and replay.scene.get("task"):
            lines.append(f"Scene: task {replay.scene['task']}, seed {replay.scene.get('seed')}")
    if announcement.contract is None:
        lines.append("The dataset carries no contract, so the rig's keys and units apply.")
    words, lacking = run_command(url, announcement, example, rig)
    return [*lines, "Run it on the simulated arm with:", f"  {shlex.join(words)}", *lacking]


def main() -> None:
    app = new_app()
    app.command()(serve)
    run_app(app)


def train_main() -> None:
    app = new_app()
    app.command()(train)
    run_app(app)
