"""Training an expert into a folder, from which the same call continues."""

import hashlib
import math
import sys
import time
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.command_line import progress
from franka_vla_core.support.documents import differences
from franka_vla_core.support.output import atomic_path, locked, require_unused_folder
from franka_vla_sim.batch.opening import BatchWorldName
from franka_vla_sim.randomization import Randomization
from franka_vla_sim.scenes import build_scene
from franka_vla_sim.worlds import open_world
from sim_datagen.expert.learned.expert import LearnedExpert, task_name
from sim_datagen.expert.learned.history import History, Point, TrainingSettings
from sim_datagen.expert.learned.ppo import ROLLOUT_ACTIONS, Ppo
from sim_datagen.expert.learned.runner import demonstrate_learned
from sim_datagen.failure import AttemptFailed
from sim_datagen.goals.opening import goal_scenes, open_episodes
from sim_datagen.settings import GenerationSettings

STATE_FILE = "training.npz"
MAX_STATE_BYTES = 50_000_000
SUBSTEPS = 2
"""A quarter of those of a demonstration. An expert that sees its errors does not mind."""
_ROLLOUTS_A_POINT = 10
_TRAINING_ATTEMPT, _TRIAL_ATTEMPT = 1001, 1002
"""No dataset makes this many attempts at an episode, so none has these scenes."""
_UNSEEN_BY_THE_EXPERT = Randomization(
    lights=False, cameras=False, textures=False, noise=False, distractors=False
)


def train_expert(
    rig: Rig,
    settings: TrainingSettings,
    steps: int,
    out: Path,
    command: str = "",
    world: BatchWorldName = "mujoco",
    threads: int = 1,
) -> LearnedExpert:
    """Start, resume or extend the training in `out`, until it has played at least `steps` actions.

    Args:
        rig: The robot and its cell.
        settings: A training is only continued with the settings and the rig that it has.
        steps: The noise and the learning rate fall towards this number.
        out: A new or empty folder, or the training to continue.
        command: To keep with the expert.
        world: What steps the worlds. The network is on the GPU if Warp steps them and PyTorch
            finds one.
        threads: For MuJoCo.

    Raises:
        InputError: The task has no goal, or the folder holds something else.
    """
    started_s, drawn = time.process_time(), _scene_source(settings, _UNSEEN_BY_THE_EXPERT)
    specs = [drawn.scene_spec(index + 1, _TRAINING_ATTEMPT) for index in range(settings.scenes)]
    goal_scenes(rig, specs[:1])  # A bad task leaves no folder behind.
    if not (out / STATE_FILE).is_file():
        require_unused_folder(out)
    out.mkdir(parents=True, exist_ok=True)
    with locked(out):
        history, state = _stored(out, _fresh_history(rig, settings, drawn))
        with progress("Scenes", len(specs)) as show:
            scenes = goal_scenes(rig, specs if history.step < steps else specs[:1], show)
        episodes = open_episodes(rig, scenes, settings.worlds, world, SUBSTEPS, threads)
        torch.set_num_threads(1)  # The networks are too small to share out.
        ppo = Ppo(
            episodes,
            "cuda" if world == "warp" and torch.cuda.is_available() else "cpu",
            settings.seed,
        )
        if state:
            _restore(ppo, state, out)
            ppo.begin(history.step)
        cpu_s = (history.points[-1].cpu_s if history.points else 0) - started_s
        size, step = settings.worlds * ROLLOUT_ACTIONS, history.step
        commands = tuple(dict.fromkeys((*history.commands, command)))
        while step < steps:
            for _ in range(min(_ROLLOUTS_A_POINT, math.ceil((steps - step) / size))):
                ppo.improve(step / steps, settings.hint)
                step += size
            point = _point(ppo, step, steps, cpu_s + time.process_time())
            history = history.model_copy(
                update={"points": (*history.points, point), "commands": commands}
            )
            with atomic_path(out / STATE_FILE) as scratch, scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, history=history.model_dump_json(), **ppo.state())
            _publish(ppo, history, settings, out)
        return _publish(ppo, history, settings, out)


def trial_failures(
    rig: Rig, settings: TrainingSettings, expert: LearnedExpert, count: int
) -> list[str]:
    """Return why attempts failed, among `count` new scenes that are played as `generate` does."""
    drawn, failures = _scene_source(settings, Randomization()), []
    with closing(open_world(rig)) as world:
        for index in range(count):
            scene = build_scene(drawn.scene_spec(index + 1, _TRIAL_ATTEMPT), rig)
            try:
                demonstrate_learned(scene, world, rig, expert)
            except AttemptFailed as failure:
                failures.append(failure.reason)
    return failures


def stored_worlds(out: Path) -> int | None:
    """Return how many worlds the training in a folder has, if there is one."""
    return _read(out)[0].settings.worlds if (out / STATE_FILE).is_file() else None


def _scene_source(settings: TrainingSettings, randomization: Randomization) -> GenerationSettings:
    shared = settings.model_dump(include={"task", "seed", "objects", "user_objects"})
    drawn = GenerationSettings(**shared, randomization=randomization).with_absolute_paths()
    if len(drawn.tasks) > 1:
        raise InputError(f"An expert learns one task. Give a single --task, not '{settings.task}'.")
    return drawn


def _fresh_history(rig: Rig, settings: TrainingSettings, drawn: GenerationSettings) -> History:
    checksums = drawn.files.checksums()
    files = {"task": checksums.task(drawn.tasks[0]), "user_objects": checksums.objects}
    cell = rig.model_dump_json(include={"arm", "gripper", "workspace", "randomization", "guards"})
    return History(
        settings=settings.model_copy(update=files),
        rig_checksum=hashlib.sha256(cell.encode()).hexdigest(),
    )


def _stored(out: Path, fresh: History) -> tuple[History, dict[str, NDArray[Any]]]:
    if not (out / STATE_FILE).is_file():
        return fresh, {}
    history, state = _read(out)
    changed = differences(history.settings.model_dump(), fresh.settings.model_dump())
    options = [f"--{key.replace('_', '-')}" for key, _, _ in changed]
    if options := options + ["--rig"] * (history.rig_checksum != fresh.rig_checksum):
        raise InputError(
            f"The training in {out} began with another {' and '.join(options)}, and nothing in it "
            "was changed. Give what it began with, or a new --out."
        )
    return history, state


def _read(out: Path) -> tuple[History, dict[str, NDArray[Any]]]:
    try:
        with np.load(out / STATE_FILE, allow_pickle=False) as stored:
            if sum(member.file_size for member in stored.zip.infolist()) > MAX_STATE_BYTES:
                raise ValueError("it is too large")
            state = dict(stored)
        return History.model_validate_json(str(state.pop("history"))), state
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise _unreadable(out, error) from error


def _restore(ppo: Ppo, state: dict[str, NDArray[Any]], out: Path) -> None:
    try:
        ppo.restore(state)
    except (KeyError, RuntimeError, TypeError) as error:
        raise _unreadable(out, error) from error


def _unreadable(out: Path, error: Exception) -> InputError:
    return InputError(
        f"{out / STATE_FILE} is not a training that can be continued "
        f"({' '.join(str(error).split()):.120}). Give a new --out."
    )


def _point(ppo: Ppo, step: int, steps: int, cpu_s: float) -> Point:
    """Print and return how the episodes ended, and begin to count anew."""
    endings, count = Counter(ppo.endings), max(ppo.endings.total(), 1)
    faults = endings.total() - endings["success"] - endings["out of time"]
    point = Point(
        step=step,
        success_share=endings["success"] / count,
        fault_share=faults / count,
        mean_return=ppo.ended_return / count,
        cpu_s=cpu_s,
    )
    shares = ", ".join(f"{times / count:.0%} {how}" for how, times in endings.most_common())
    print(
        f"Step {min(step, steps):,} of {steps:,}: {shares or 'no episode has ended'}.",
        file=sys.stderr,
        flush=True,
    )
    ppo.endings.clear()
    ppo.ended_return = 0.0
    return point


def _publish(ppo: Ppo, history: History, settings: TrainingSettings, out: Path) -> LearnedExpert:
    weights = LearnedExpert.encoded(ppo.actor_weights())
    expert = LearnedExpert(
        task=task_name(settings.task),
        command=" && ".join(history.commands),
        steps=history.step,
        weights=weights,
    )
    expert.write(out)
    history.write_curve(out)
    return expert
