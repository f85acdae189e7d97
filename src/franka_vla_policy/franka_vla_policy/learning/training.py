"""A training from start to end: decode, step, save, and go on after an interruption."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import torch

from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.support.command_line import progress
from franka_vla_core.support.output import locked, require_unused_folder, write_atomically
from franka_vla_policy.learning import frames as frame_cache
from franka_vla_policy.learning import pretrained
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.learning.frames import Frames
from franka_vla_policy.learning.history import History, Point
from franka_vla_policy.learning.lerobot_files import write_lerobot_files
from franka_vla_policy.learning.lora import merged
from franka_vla_policy.learning.manifest import (
    FRAMES_FILE,
    MANIFEST_FILE,
    STATE_FILE,
    TOKENIZER_FOLDER,
    WEIGHTS_FILE,
    Manifest,
    is_checkpoint,
)
from franka_vla_policy.learning.preparation import planned
from franka_vla_policy.learning.recipe import LANGUAGE_POLICIES, Recipe
from franka_vla_policy.learning.resources import (
    Footprint,
    require_memory,
    smaller_choices,
    spare_disk_bytes,
)
from franka_vla_policy.learning.team import Team
from franka_vla_policy.learning.tensor_files import fitting, read_notes, read_tensors, write_tensors
from franka_vla_policy.learning.trainer import Trainer, weights_in
from franka_vla_policy.sources import require_folder_or_hub

_CURVE_POINTS = 50
_LEAST_STEPS_A_POINT = 10
_SAVE_PERIOD_S = 60.0
_MOST_SHARE_SAVING = 0.05


def train_policy(
    shown: Demonstrations,
    recipe: Recipe,
    steps: int,
    out: Path,
    listen_for_stop: Callable[[], threading.Event] = threading.Event,
    tokenizer: str | None = None,
    team: Team | None = None,
) -> History:
    """Train until the checkpoint in `out` has had `steps` steps.

    `listen_for_stop` is called when the steps begin. Setting its event saves and ends them early.
    This process leads the `team`.
    """
    team = team or Team()
    if tokenizer and recipe.policy not in LANGUAGE_POLICIES:
        raise InputError(
            f"--tokenizer is for Pi 0.5 and SmolVLA, and {recipe.policy} has none. Leave it out."
        )
    if tokenizer:
        require_folder_or_hub("--tokenizer", tokenizer)
    if recipe.batch_size < team.size:
        raise InputError(f"{team.size} processes need a --batch-size of at least {team.size}.")
    if not is_checkpoint(out) and not _holds_only_leftovers(out):
        require_unused_folder(out)
    out.mkdir(parents=True, exist_ok=True)
    with locked(out), _explaining_failed_writes(out):
        manifest = planned(recipe, shown, out)
        state, history = _saved_state(out)
        if state and tokenizer:
            pretrained.require_same_tokenizer(tokenizer, out / TOKENIZER_FOLDER)
        _finish_last_save(state, history, out)
        if history.step >= steps:
            if history.step == steps:
                (out / FRAMES_FILE).unlink(missing_ok=True)
            return history
        write_atomically(out / MANIFEST_FILE, manifest.model_dump_json(indent=2))
        if recipe.policy in LANGUAGE_POLICIES and not state:
            source = tokenizer or _usual_tokenizer(manifest, recipe.pretrained)
            is_smolvla = recipe.policy == "smolvla"
            pretrained.copy_tokenizer(source, out / TOKENIZER_FOLDER, with_model_files=is_smolvla)
        del state
        with closing(Frames(shown, recipe, out / FRAMES_FILE)) as frames:
            try:
                trainer = _prepared(manifest, out, shown, frames, team, recipe.pretrained)
                history = _run(trainer, team, history, steps, out, listen_for_stop())
            except torch.OutOfMemoryError as error:
                raise InputError(
                    f"The training does not fit in the GPU's memory. {smaller_choices(recipe)}"
                ) from error
        if history.step == steps:
            (out / FRAMES_FILE).unlink(missing_ok=True)
        return history


def _usual_tokenizer(manifest: Manifest, start: str | None) -> str:
    # lerobot's own checkpoints of SmolVLA hold a tokenizer, and not the files beside it.
    is_whole = start and (manifest.recipe.policy == "pi05" or is_checkpoint(Path(start)))
    if start and is_whole and (Path(start) / TOKENIZER_FOLDER).is_dir():
        return str(Path(start) / TOKENIZER_FOLDER)
    return str(manifest.architecture.get("vlm_model_name", pretrained.PALIGEMMA))


def _prepared(
    manifest: Manifest,
    out: Path,
    shown: Demonstrations,
    frames: Frames,
    team: Team,
    start: str | None,
) -> Trainer:
    """All that can fail comes before the decoding, which may take long."""
    needs = Footprint.of(manifest, out)
    require_memory(needs, manifest.recipe, team.device, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
    spare_bytes = spare_disk_bytes(needs, out)
    trainer = Trainer(manifest, out, shown, frames, team, start)
    if manifest.recipe.preset == "full" and manifest.recipe.fit == "stretch":
        write_lerobot_files(manifest, out, torch.device(team.device).type)
    if not frames.is_cached and frames.cache_bytes <= min(frame_cache.MAX_CACHE_BYTES, spare_bytes):
        frames.fill_cache()
    team.order(1)
    return trainer


def _holds_only_leftovers(out: Path) -> bool:
    """Tell whether a training was killed while it wrote its very first file."""
    pattern = f".*.{MANIFEST_FILE}.partial"
    return out.is_dir() and all(path.match(pattern) for path in out.iterdir())


@contextmanager
def _explaining_failed_writes(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename and not Path(error.filename).is_relative_to(out):
            raise
        raise InputError(
            f"Cannot write in {out} ({error.strerror or error}). Check the disk's space and your "
            "rights. The same command then continues from the last save."
        ) from error


def _saved_state(out: Path) -> tuple[dict[str, torch.Tensor], History]:
    path = out / STATE_FILE
    if path.exists():
        state, notes = read_tensors(path)
        try:
            return state, History.model_validate_json(notes["history"])
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{path} does not say how far its training has come. Copy the checkpoint again."
            ) from error
    if (out / WEIGHTS_FILE).exists():
        raise InputError(
            f"{out} has trained weights but no {STATE_FILE}, so its training cannot go on, and "
            "nothing in it was changed. Give --out a new folder."
        )
    return {}, History()


def _finish_last_save(state: dict[str, torch.Tensor], history: History, out: Path) -> None:
    for leftover in out.glob(".*.partial"):
        leftover.unlink()
    served_step = 0
    with suppress(InputError, KeyError, ValueError):
        served_step = int(read_notes(out / WEIGHTS_FILE)["step"])
    if served_step < history.step:
        with fitting(out / STATE_FILE):
            weights = weights_in(state)
        _publish(weights, history, out)


def _run(
    trainer: Trainer, team: Team, history: History, steps: int, out: Path, stop: threading.Event
) -> History:
    spacing = max(steps // _CURVE_POINTS, _LEAST_STEPS_A_POINT)
    save_at_s = time.monotonic() + _SAVE_PERIOD_S
    with progress("Training steps", steps) as show:
        while True:
            until = min((history.step // spacing + 1) * spacing, steps)
            began_s, began_cpu_s, losses = time.monotonic(), time.process_time(), []
            for number in range(history.step + 1, until + 1):
                losses.append(trainer.step(*team.order(number, steps)))
                _require_finite(losses[-1], number)
                show(number)
                if stop.is_set() or time.monotonic() >= save_at_s:
                    break
            before = history.points[-1] if history.points else None
            point = Point(
                step=history.step + len(losses),
                loss=sum(losses) / len(losses),
                wall_s=(before.wall_s if before else 0) + time.monotonic() - began_s,
                cpu_s=(before.cpu_s if before else 0) + time.process_time() - began_cpu_s,
                held_out_loss=trainer.held_out_loss(),
            )
            history = History(points=(*history.points, point))
            ended = stop.is_set() or history.step == steps
            if ended or time.monotonic() >= save_at_s:
                save_at_s = _save(trainer, history, out)
            if ended:
                return history


def _require_finite(loss: float, number: int) -> None:
    if not math.isfinite(loss):
        raise FrankaVlaError(
            f"The loss is {loss} at step {number}, and what was last saved is unchanged. "
            "Run 'franka-vla check' on the data, or train with another --seed."
        )


def _save(trainer: Trainer, history: History, out: Path) -> float:
    """Return when to save next."""
    began_s = time.monotonic()
    # First, since the other files can be made again from it if they fail to be written.
    write_tensors(out / STATE_FILE, trainer.state(), {"history": history.model_dump_json()})
    _publish(trainer.network.state_dict(), history, out)
    now_s = time.monotonic()
    return now_s + max(_SAVE_PERIOD_S, (now_s - began_s) / _MOST_SHARE_SAVING)


def _publish(weights: Mapping[str, torch.Tensor], history: History, out: Path) -> None:
    history.write(out)
    # Last, so that its step shows whether a save is whole.
    write_tensors(out / WEIGHTS_FILE, merged(weights), {"step": str(history.step)})
