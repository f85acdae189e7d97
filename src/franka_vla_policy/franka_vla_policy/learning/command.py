"""The `train` command."""

import os
import shlex
import signal
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from franka_vla_core.command_line import RigOption
from franka_vla_core.errors import InputError

if TYPE_CHECKING:
    from franka_vla_policy.learning.history import History

INTERRUPTED_STATUS = 130
_FROM_PRESET = "the preset's"


def train(
    datasets: Annotated[
        list[Path], typer.Argument(metavar="DATASET...", help="Datasets of one contract, to mix.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to continue.")],
    policy: Annotated[
        str, typer.Option(metavar="act|diffusion|pi05", help="Only Pi 0.5 reads the prompt.")
    ] = "act",
    steps: Annotated[
        int | None, typer.Option(min=1, help="How many in all.", show_default=_FROM_PRESET)
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="cpu|full",
            help="A small network, or lerobot's own size.",
            show_default="full if there is a GPU",
        ),
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="Frames in a step.", show_default=_FROM_PRESET)
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="At its peak.", show_default=_FROM_PRESET)
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the first weights and every batch.")] = 0,
    pretrained: Annotated[
        str | None,
        typer.Option(
            metavar="REPO|DIR",
            help="The ResNet-18 or Pi 0.5 weights that the full preset starts from.",
            show_default=_FROM_PRESET,
        ),
    ] = None,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="REPO|DIR", help="For Pi 0.5.", show_default="PaliGemma's")
    ] = None,
    rig: RigOption = None,
) -> None:
    """Train one of lerobot's policies, on the GPU if there is one. Nothing is uploaded.

    The same command continues after an interruption, and with more --steps trains further.
    """
    prepare_for_lerobot()
    from franka_vla_core.rig import load_rig
    from franka_vla_policy.learning.demonstrations import Demonstrations

    shown = Demonstrations(datasets)
    if rig and (mismatches := shown.contract.interface_mismatches(load_rig(rig))):
        raise InputError(
            f"A policy trained on this data could not run with {rig}: {mismatches[0]}. "
            "Generate the data with that rig."
        )
    from franka_vla_policy.learning.planning import chosen_recipe
    from franka_vla_policy.learning.recipe import DEFAULT_STEPS

    changes = {"batch_size": batch_size, "learning_rate": learning_rate, "pretrained": pretrained}
    recipe = chosen_recipe(policy, preset, shown.contract.policy, out, seed=seed, **changes)
    steps = steps or DEFAULT_STEPS[recipe.policy, recipe.preset]
    print(
        f"Training {recipe.policy} ({recipe.preset} preset) for {steps} steps on "
        f"{len(shown.training_rows)} frames, with {len(shown.held_out_rows)} more held out.",
        flush=True,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from franka_vla_policy.learning.training import train_policy

        history = train_policy(shown, recipe, steps, out, _stop_after_this_step, tokenizer)
        if history.step >= steps:
            print(_summary(history, out))
            return
    print("Stopped. The same command continues from the last save.", file=sys.stderr)
    raise typer.Exit(INTERRUPTED_STATUS)


def prepare_for_lerobot() -> None:
    """Call this before anything imports lerobot."""
    if find_spec("lerobot") is None:
        raise InputError(
            "Training and serving a checkpoint need lerobot and PyTorch. Install them with "
            "'make setup-train', or with this package's 'train' extra."
        )
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def _stop_after_this_step() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _summary(history: "History", out: Path) -> str:
    last = history.points[-1]
    held_out = "" if last.held_out_loss is None else f" ({last.held_out_loss:.3g} held out)"
    return (
        f"{out}: {last.step} steps in {last.wall_s:.0f} s, loss {last.loss:.3g}{held_out}. "
        f"The curve is {out / 'loss.png'}.\nServe it with:\n"
        f"  {shlex.join(['franka-vla', 'serve', str(out)])}"
    )
