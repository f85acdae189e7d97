"""The `train` command."""

import os
import shlex
import sys
from contextlib import ExitStack, closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import RigOption
from franka_vla_core.support.signals import exit_on_signals, stop_on_signals

if TYPE_CHECKING:
    from franka_vla_policy.learning.demonstrations import Demonstrations
    from franka_vla_policy.learning.history import History
    from franka_vla_policy.learning.recipe import Recipe

_FROM_PRESET = "the preset's"
_LAUNCHER = "env://"


def train(
    datasets: Annotated[
        list[Path], typer.Argument(metavar="DATASET", help="Datasets of one contract, to mix.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to continue.")],
    policy: Annotated[
        str | None,
        typer.Option(
            metavar="act|diffusion|smolvla|pi05",
            help="ACT, Diffusion Policy, SmolVLA or Pi 0.5.",
            show_default="act",
        ),
    ] = None,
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
            help="Weights to start from: a folder that train wrote, or those for a full preset.",
            show_default=_FROM_PRESET,
        ),
    ] = None,
    tokenizer: Annotated[
        str | None,
        typer.Option(metavar="REPO|DIR", help="For SmolVLA and Pi 0.5.", show_default="their own"),
    ] = None,
    tune: Annotated[
        str | None,
        typer.Option(
            metavar="all|lora|expert",
            help="Which weights of SmolVLA or Pi 0.5 to train.",
            show_default="SmolVLA's expert; all of Pi 0.5 from 48 GB on, else lora",
        ),
    ] = None,
    processes: Annotated[
        int, typer.Option(min=1, max=64, help="How many share each batch, one on each GPU.")
    ] = 1,
    ignore_prompts: Annotated[
        bool,
        typer.Option(
            "--ignore-prompts", help="Train plain ACT or Diffusion Policy, even on several tasks."
        ),
    ] = False,
    rig: RigOption = None,
) -> None:
    """Train one of lerobot's policies, on the GPU if there is one. Nothing is uploaded.

    The same command continues after an interruption, and with more --steps trains further.
    """
    prepare_for_lerobot()
    from franka_vla_core.rig import load_rig
    from franka_vla_policy.learning.dataset_places import remember_dataset
    from franka_vla_policy.learning.demonstrations import Demonstrations
    from franka_vla_policy.sources import lerobot_folder, unless_shipped

    loaded_rig = load_rig(rig) if rig else None
    pretrained = unless_shipped(pretrained)
    if pretrained and (inside := lerobot_folder(Path(pretrained))) not in (None, Path(pretrained)):
        pretrained = str(inside)
    following = (datasets, loaded_rig, out, pretrained)
    if _launched_rank(processes):
        from franka_vla_policy.learning.follower import follow

        with stop_on_signals(honour_nohup=True):  # The leader ends the steps.
            follow(_LAUNCHER, *following)
        return
    shown = Demonstrations(datasets, loaded_rig)
    from franka_vla_policy.learning.preparation import chosen_recipe
    from franka_vla_policy.learning.prompts import need_for_prompts
    from franka_vla_policy.learning.recipe import DEFAULT_STEPS

    changes = {"batch_size": batch_size, "learning_rate": learning_rate, "pretrained": pretrained}
    is_simulated = all(span.task for span in shown.spans)
    should_read = not ignore_prompts and (is_simulated or bool(need_for_prompts(shown.spans)))
    recipe = chosen_recipe(
        policy,
        preset,
        shown.contract,
        out,
        should_read,
        seed=seed,
        tune=tune and tune.lower(),
        **changes,
    )
    _require_usable_prompts(shown, recipe, ignore_prompts, out)
    asked_steps, steps = steps, steps or DEFAULT_STEPS[recipe.policy, recipe.preset]
    for source, path in zip(shown.sources, datasets, strict=True):
        remember_dataset(source, path)
    tuning = "" if recipe.tune == "all" else f", --tune {recipe.tune}"
    tuning += ", reading the prompt" if recipe.reads_prompt else ""
    print(
        f"Training {recipe.policy} ({recipe.preset} preset{tuning}) for {steps} steps on "
        f"{len(shown.training_rows)} frames, with {len(shown.held_out_rows)} more held out.",
        flush=True,
    )
    with exit_on_signals("The same command continues from the last save."), ExitStack() as cleanup:
        from franka_vla_policy.learning.team import Team, own_team
        from franka_vla_policy.learning.training import train_policy

        if processes > 1:
            team = cleanup.enter_context(own_team(processes, *following))
        else:
            rendezvous = None if _launched_rank(processes) is None else _LAUNCHER
            team = cleanup.enter_context(closing(Team(rendezvous)))
        stop_after_a_step = partial(cleanup.enter_context, stop_on_signals(honour_nohup=True))
        history = train_policy(shown, recipe, steps, out, stop_after_a_step, tokenizer, team)
        team.order()
        if asked_steps and history.step > asked_steps:
            raise InputError(
                f"{out} has already had {history.step} steps, and keeps no earlier weights. For "
                f"--steps {asked_steps}, give --out a new folder."
            )
        if history.step < steps:
            raise KeyboardInterrupt
    print(_summary(history, out))


def prepare_for_lerobot() -> None:
    """Call this before anything imports lerobot."""
    if find_spec("lerobot") is None:
        raise InputError(
            "Training and serving a checkpoint need lerobot and PyTorch. Install them with "
            "'make setup-train', or with this package's 'train' extra."
        )
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def _launched_rank(processes: int) -> int | None:
    """Return this process's rank, if `accelerate launch` or `torchrun` started several."""
    if os.environ.get("WORLD_SIZE", "1") == "1" or "RANK" not in os.environ:
        return None
    if processes > 1:
        raise InputError("A launcher has started the processes already. Leave --processes out.")
    return int(os.environ["RANK"])


def _require_usable_prompts(
    shown: "Demonstrations", recipe: "Recipe", ignore_prompts: bool, out: Path
) -> None:
    from franka_vla_policy.learning.manifest import has_trained
    from franka_vla_policy.learning.prompts import need_for_prompts
    from franka_vla_policy.learning.recipe import LANGUAGE_POLICIES, POLICY_TITLES

    policy = recipe.policy
    if policy in LANGUAGE_POLICIES or recipe.reads_prompt:
        if ignore_prompts:
            title = (
                f"This {POLICY_TITLES[policy]}" if recipe.reads_prompt else POLICY_TITLES[policy]
            )
            raise InputError(f"{title} always reads the prompt. Leave --ignore-prompts out.")
    elif need := need_for_prompts(shown.spans):
        problem = f"--policy {policy} cannot read a prompt, and {need}."
        # A begun training takes only the data that it began on, so the choice has been made.
        if not (ignore_prompts or has_trained(out)):
            raise InputError(
                f"{problem} Train one policy for each task, or choose --policy smolvla or pi05. "
                "With joint targets, a new --policy act --preset cpu reads prompts too. "
                "If the scene alone shows what to do, add --ignore-prompts."
            )
        print(f"Note: {problem} It must tell from the scene what to do.", file=sys.stderr)


def _summary(history: "History", out: Path) -> str:
    last = history.points[-1]
    held_out = "" if last.held_out_loss is None else f" ({last.held_out_loss:.3g} held out)"
    return (
        f"{out}: {last.step} steps in {last.wall_s:.0f} s, loss {last.loss:.3g}{held_out}. "
        f"The curve is {out / 'loss.png'}.\nServe it with:\n"
        f"  {shlex.join(['franka-vla', 'serve', str(out)])}"
    )
