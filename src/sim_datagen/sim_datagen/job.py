"""Generating a dataset: workers stage episodes in any order, and they are committed in order."""

import errno
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from franka_vla_core.cameras.photos import read_photo
from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.command_line import count_of, progress
from franka_vla_data.description import read_description
from franka_vla_data.info import read_info
from franka_vla_data.writer import DatasetWriter
from franka_vla_sim.worlds import require_world
from sim_datagen.dataset_spec import DatasetSpec
from sim_datagen.effects import require_effects
from sim_datagen.failure import tally
from sim_datagen.failure_log import FailureLog, FailureReport
from sim_datagen.planning.planners import require_planner
from sim_datagen.production import FAILURES_NOTE, EpisodeRequest, EpisodeRunner
from sim_datagen.settings import GenerationSettings
from sim_datagen.workers import open_pool
from sim_datagen.workers.pool import Death, Pool, Workload, gpu_use_of
from sim_datagen.workers.retries import Retries

__all__ = ["GenerationReport", "GenerationSettings", "generate_dataset"]

MAX_EPISODES = 1_000_000
"""The formats' file names have six digits."""
MAX_ATTEMPTS = 100
MAX_FIRST_ATTEMPTS = 25
"""At a task's first episode, so that one which never succeeds is found out soon."""


@dataclass(frozen=True)
class GenerationReport:
    """A dataset's size and yield after `generate_dataset`. Only `added` is of that one call."""

    episodes: int
    frames: int
    added: int
    failures: Sequence[str]
    """Why each failed attempt failed."""
    scene_versions: Mapping[int, int]
    """How many episodes each scene version drew."""

    def __str__(self) -> str:
        attempts = self.episodes + len(self.failures)
        versions = ", ".join(f"{count} of version {v}" for v, count in self.scene_versions.items())
        return (
            f"{count_of(self.episodes, 'episode')} ({self.added} new), "
            f"{self.frames} frames. "
            f"Yield: {self.episodes} of {attempts} attempts ({self.episodes / attempts:.0%})."
            + (f" Failed: {tally(self.failures)}." if self.failures else "")
            + (f" Scenes: {versions}." if len(self.scene_versions) > 1 else "")
        )


def generate_dataset(
    rig: Rig,
    settings: GenerationSettings,
    episodes: int,
    out: Path,
    workers: int | None = None,
    ray_address: str | None = None,
    rig_file: Path | None = None,
) -> GenerationReport:
    """Start, resume or extend the dataset in `out`, until it has at least `episodes` episodes.

    The first failed attempts of each kind are printed, and pictured in `OUT.failures/`.

    Args:
        rig: The arm, the cameras and the policy interface.
        settings: What the episodes show. A dataset is only continued with the settings it has.
        episodes: How many the dataset is to have in all, from 1 to 1,000,000.
        out: A new or empty folder, or the dataset to continue.
        workers: Episodes made at once, from 1 to 1,024. By default one a core, or one a GPU.
        ray_address: A running Ray cluster to work on, in place of this machine.
        rig_file: Where the rig is from, for the command that is printed with a failure.

    Raises:
        InputError: An argument, a user's file or the folder is not as it must be.
        FrankaVlaError: An episode kept failing or its workers kept dying, or the disk is full.
            No finished episode is lost.
    """
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"--episodes must be from 1 to {MAX_EPISODES}, not {episodes}.")
    if settings.scene_seed is not None and episodes > 1:
        raise InputError("One scene makes one episode. Leave --episodes out, or give --task.")
    if ray_address is None:  # a cluster's nodes may have what this machine lacks
        require_world(settings.world)
        require_planner(settings.planner)
    spec = DatasetSpec.checked(rig, settings)
    if stored := read_description(out):  # It can only go on as it began.
        spec = spec.model_copy(update={"description": spec.description.stored_as(stored)})
    else:
        require_effects(rig, spec.settings, episodes)
        for picture in spec.settings.files.pictures():
            read_photo(picture, (1, 1))  # or the job would end at the first scene that draws it
    workload = Workload[EpisodeRequest, FailureReport | None](
        partial(EpisodeRunner, spec),
        spec.settings.files,
        gpu_use_of(settings.world, settings.planner),
        fault_is_death=settings.world == "isaac",
    )
    try:
        with (
            closing(open_pool(workload, workers, ray_address)) as pool,
            DatasetWriter(out.absolute(), spec.description) as writer,
            closing(pool),  # before the writer tidies up after the workers
        ):
            before = writer.episode_count
            _produce(pool, writer, episodes, settings, FailureLog(settings, out, rig_file))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise FrankaVlaError(
            f"There is no room left for {out}. No finished episode is lost: free some space, and "
            "the same command continues."
        ) from error
    return _report(out, writer, before)


def _produce(
    pool: Pool[EpisodeRequest, FailureReport | None],
    writer: DatasetWriter,
    episodes: int,
    settings: GenerationSettings,
    log: FailureLog,
) -> None:
    missing = range(writer.episode_count, episodes)
    waiting = deque(EpisodeRequest(i) for i in missing if not writer.staging_folder(i).exists())
    retries = Retries()
    with progress("Episodes", episodes) as show:
        while True:
            while waiting and pool.has_room:  # first, so that no worker waits for a commit
                request = waiting.popleft()
                request = replace(request, unpictured=log.shown_enough(request.index))
                pool.submit(request, writer.staging_folder(request.index))
            while writer.episode_count < episodes and writer.commit_next():
                pass
            show(min(writer.episode_count, episodes))
            if not pool.is_busy:
                return
            for request, result in pool.finished():
                index = request.index
                # A worker may have died between staging the episode and saying so.
                is_made = index < writer.episode_count or writer.staging_folder(index).exists()
                if isinstance(result, Death) and not is_made:
                    retries.announce(f"episode {index}", result)
                    waiting.appendleft(request)
                elif isinstance(result, FailureReport):
                    log.add(index, len(request.failures), result)
                    waiting.appendleft(_next_attempt(request, result, settings))


def _next_attempt(
    failed: EpisodeRequest, last: FailureReport, settings: GenerationSettings
) -> EpisodeRequest:
    index, failures = failed.index, (*failed.failures, last.reason)
    task = settings.scene_spec(index).task
    is_first = task not in settings.tasks[:index]
    if settings.scene_seed is not None:
        problem = f"The expert fails in {task}@{settings.scene_seed},"
    elif len(failures) < (MAX_FIRST_ATTEMPTS if is_first else MAX_ATTEMPTS):
        return EpisodeRequest(index, failures)
    else:
        problem = (
            f"The task {task} {'never succeeded' if is_first else 'kept failing'}: all "
            f"{len(failures)} attempts at episode {index} failed ({tally(failures)}), the last"
        )
    suspect = "the task's steps" if settings.expert == "scripted" else "the expert's training"
    raise FrankaVlaError(
        f"{problem} {last.account}. Look at the pictures named above, and check {suspect}, "
        "its objects and the rig's workspace."
    )


def _report(out: Path, writer: DatasetWriter, episodes_before: int) -> GenerationReport:
    info, failures = read_info(out), list(writer.note_counts(FAILURES_NOTE).elements())
    versions = Counter({int(v): n for v, n in writer.note_counts("scene_version").items()})
    versions += Counter({1: info.total_episodes - versions.total()})  # 0.1.0 noted none.
    added, in_order = info.total_episodes - episodes_before, dict(sorted(versions.items()))
    return GenerationReport(info.total_episodes, info.total_frames, added, failures, in_order)
