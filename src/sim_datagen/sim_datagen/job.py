"""Generating a dataset: workers stage episodes in any order, and they are committed in order."""

import errno
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from franka_vla_core.command_line import progress
from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.rig import Rig
from franka_vla_data.description import DESCRIPTION_FILE
from franka_vla_data.info import read_info
from franka_vla_data.writer import DatasetWriter
from franka_vla_sim.randomization import texture_files
from franka_vla_sim.textures import require_readable
from franka_vla_sim.worlds import require_world
from sim_datagen.effects import require_effects
from sim_datagen.local_workers import Order, produce_locally
from sim_datagen.planning.planners import require_planner
from sim_datagen.production import FAILURES_NOTE, tally
from sim_datagen.ray_workers import produce_on_ray, ray_cluster
from sim_datagen.recipe import Recipe
from sim_datagen.settings import GenerationSettings

__all__ = ["GenerationReport", "GenerationSettings", "generate_dataset"]

MAX_EPISODES = 1_000_000
"""The formats' file names have six digits."""
MAX_WORKERS = 1024

type Producer = Callable[[Recipe, Sequence[Order], int | None], Generator[None]]


@dataclass(frozen=True)
class GenerationReport:
    """Of the whole dataset, but for `added`."""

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
            f"{self.episodes} episodes ({self.added} new), {self.frames} frames. "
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
) -> GenerationReport:
    """Start, resume or extend the dataset in `out`, until it has at least `episodes` episodes."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"--episodes must be from 1 to {MAX_EPISODES}, not {episodes}.")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {workers}.")
    if ray_address is None:  # a cluster's nodes may have what this machine lacks
        require_world(settings.world)
        require_planner(settings.planner)
    recipe = Recipe.checked(rig, settings)
    if not (out / DESCRIPTION_FILE).exists():  # one that exists can only go on as it began
        require_effects(rig, recipe.settings, episodes)
        for picture in texture_files(recipe.settings.randomization.texture_folder):
            require_readable(picture)  # or the job would end at the first scene that draws it
    try:
        with ExitStack() as cleanup:
            produce: Producer = produce_locally
            if ray_address is not None:
                produce = partial(produce_on_ray, cleanup.enter_context(ray_cluster(ray_address)))
            writer = cleanup.enter_context(DatasetWriter(out.absolute(), recipe.description))
            before = writer.episode_count
            folders = ((index, writer.staging_folder(index)) for index in range(before, episodes))
            orders = [(index, folder) for index, folder in folders if not folder.exists()]
            _commit_as_staged(writer, produce(recipe, orders, workers), episodes)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise FrankaVlaError(
            f"There is no room left for {out}. No finished episode is lost: free some space, and "
            "the same command continues."
        ) from error
    return _report(out, writer, before)


def _commit_as_staged(writer: DatasetWriter, staged: Generator[None], episodes: int) -> None:
    with closing(staged), progress("Episodes", episodes) as show:

        def commit() -> None:
            while writer.episode_count < episodes and writer.commit_next():
                pass
            show(min(writer.episode_count, episodes))

        commit()
        for _ in staged:
            commit()


def _report(out: Path, writer: DatasetWriter, episodes_before: int) -> GenerationReport:
    info, failures = read_info(out), list(writer.note_counts(FAILURES_NOTE).elements())
    versions = Counter({int(v): n for v, n in writer.note_counts("scene_version").items()})
    versions += Counter({1: info.total_episodes - versions.total()})  # 0.1.0 noted none.
    added, in_order = info.total_episodes - episodes_before, dict(sorted(versions.items()))
    return GenerationReport(info.total_episodes, info.total_frames, added, failures, in_order)
