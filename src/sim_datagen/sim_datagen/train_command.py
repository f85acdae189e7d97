"""The command `train-expert`. Importing it loads no simulator, as `expert/` would."""

import os
import shlex
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import RigOption
from franka_vla_core.support.documents import validated
from franka_vla_core.support.signals import exit_on_signals
from franka_vla_core.support.yaml_files import home_expanded
from sim_datagen.cli import Objects, UserObjects

CPU_WORLDS, GPU_WORLDS = 128, 1024
STEPS_IN_A_WORLD = 8_000


def train_expert(
    task: Annotated[str, typer.Option(metavar="NAME", help="A built-in task, or your .py file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to continue.")],
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="Actions to play in all.", show_default="8,000 a world"),
    ] = None,
    seed: Annotated[int, typer.Option(help="It decides the scenes and the noise.")] = 0,
    scenes: Annotated[int, typer.Option(help="How many to train on.")] = 256,
    hint: Annotated[bool, typer.Option(help="At first, steer straight for the goal.")] = True,
    trials: Annotated[
        int, typer.Option(min=0, max=10_000, help="New scenes to try the expert on in the end.")
    ] = 20,
    world: Annotated[
        Literal["mujoco", "warp"] | None,
        typer.Option(help="The simulator.", show_default="warp if it has a GPU"),
    ] = None,
    worlds: Annotated[
        int | None, typer.Option(help="Simulated at once.", show_default="128, or 1024 on a GPU")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, max=1024, help="For MuJoCo.", show_default="one a core")
    ] = None,
    objects: Objects = "seen",
    user_objects: UserObjects = None,
    rig: RigOption = None,
) -> None:
    """Let PPO learn an expert from a task's goal, for `generate --expert learned`.

    The same command continues after an interruption, and with more --steps trains on.
    """
    if find_spec("torch") is None:
        raise InputError(
            "Training an expert needs PyTorch. Run `make setup-train` in a clone, or install "
            "franka-vla[train]."
        )
    from franka_vla_core.rig import load_rig
    from franka_vla_sim.worlds import require_world
    from sim_datagen.expert.learned import training
    from sim_datagen.expert.learned.history import TrainingSettings
    from sim_datagen.failure import tally

    is_on_gpu, out = world != "mujoco" and _warp_has_gpu(), home_expanded(out)
    world = world or ("warp" if is_on_gpu else "mujoco")
    require_world(world)
    if worlds is None:
        worlds = training.stored_worlds(out) or (GPU_WORLDS if is_on_gpu else CPU_WORLDS)
    chosen = {"task": task, "seed": seed, "objects": objects.lower(), "user_objects": user_objects}
    chosen |= {"scenes": scenes, "worlds": worlds, "hint": hint}
    settings = validated(TrainingSettings, chosen, "An option is out of range")
    steps, cell, start_s = steps or STEPS_IN_A_WORLD * worlds, load_rig(rig), time.monotonic()
    options = settings.model_dump(exclude_defaults=True, exclude={"hint"}) | {"steps": steps}
    options["world"] = world if world != "mujoco" else None
    # An expert may be shared, so it names files without their folders.
    files = {"task": Path(task), "user_objects": user_objects, "rig": rig}
    options |= {key: path.name for key, path in files.items() if path}
    words = [w for k, v in options.items() if v for w in (f"--{k.replace('_', '-')}", str(v))]
    command = shlex.join(
        ["franka-vla", "train-expert", *words, *["--no-hint"] * (not hint), "--out", "DIR"]
    )
    with exit_on_signals("The same command continues from the last line of progress."):
        cores = threads or len(os.sched_getaffinity(0))
        expert = training.train_expert(cell, settings, steps, out, command, world, cores)
        print(f"{out}: {expert.steps:,} steps. Took {time.monotonic() - start_s:.0f} s.")
        failures = training.trial_failures(cell, settings, expert, trials)
    if trials:
        failed = f" Failed: {tally(failures)}." if failures else ""
        print(f"It succeeds in {trials - len(failures)} of {trials} new scenes.{failed}")
    if trials and len(failures) == trials:
        print("Train on with more --steps, or check that the goal's grasp can be reached.")
        raise typer.Exit(1)
    use = ["--task", task, "--expert", "learned", "--expert-folder", str(out)]
    print(f"To record it, give `franka-vla generate` {shlex.join(use)}")


def _warp_has_gpu() -> bool:
    from franka_vla_sim.rendering.gpus import usable_gpus

    if not usable_gpus():
        return False
    if find_spec("mujoco_warp") is None:
        print("With `make setup-warp`, this would train on the GPU.")
        return False
    from franka_vla_sim.warp_world import has_gpu

    return has_gpu()
