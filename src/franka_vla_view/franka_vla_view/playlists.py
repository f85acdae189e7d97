"""The runs or the episodes in a folder, of which there may come to be more."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from franka_vla_client.log.summary import LOG_NAME
from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.live_view import FolderKind
from franka_vla_data.info import INFO_FILE, read_info
from franka_vla_data.reader import Dataset
from franka_vla_policy.foreign.dataset import BoundDataset
from franka_vla_view.episode_timeline import EpisodeTimeline
from franka_vla_view.run_timeline import RunTimeline
from franka_vla_view.timeline import Timeline


class Playlist(Protocol):
    """Timelines, numbered from 0."""

    noun: str

    def count(self) -> int: ...

    def timeline(self, index: int) -> Timeline:
        """Call this, and read the timeline, within `damage_named`."""


@contextmanager
def damage_named(playlist: Playlist) -> Iterator[None]:
    """Raise only errors that have a message for the user, whatever is wrong inside a file."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FrankaVlaError) or (isinstance(error, OSError) and error.errno):
            raise
        raise InputError(
            f"This {playlist.noun.lower()} is damaged, or another program wrote it "
            f"({type(error).__name__}: {error}). Copy it again from where it was made."
        ) from error


class Episodes:
    """The episodes of a dataset."""

    noun = "Episode"

    def __init__(self, root: Path, rig: Rig | None) -> None:
        self._root, self._rig = root, rig
        self._opened: tuple[Dataset, BoundDataset | None] | None = None

    def count(self) -> int:
        return read_info(self._root).total_episodes if (self._root / INFO_FILE).is_file() else 0

    def timeline(self, index: int) -> Timeline:
        if self._opened is None or index >= self._opened[0].episode_count:
            dataset = Dataset(self._root)
            rig = None if dataset.contract else self._rig
            is_bound = dataset.contract or rig or not dataset.episode_count
            self._opened = dataset, BoundDataset.of(dataset, rig) if is_bound else None
        return EpisodeTimeline(self._opened[0], index, self._opened[1], self._rig)


class Runs:
    """The runs whose logs a pattern finds, in the order in which they appear."""

    noun = "Run"

    def __init__(self, folder: Path, rig: Rig | None, pattern: str = LOG_NAME) -> None:
        self._folder, self._rig, self._pattern = folder, rig, pattern
        self._logs: dict[Path, None] = {}

    def count(self) -> int:
        self._logs |= dict.fromkeys(sorted(self._folder.glob(self._pattern)))
        return len(self._logs)

    def timeline(self, index: int) -> Timeline:
        if index >= self.count():
            raise InputError(
                f"{self._folder} has no run {index}. Choose from 0 to {len(self._logs) - 1}."
            )
        if not (log := list(self._logs)[index]).is_file():
            raise InputError("This run is no longer kept. With --keep-runs, eval keeps them all.")
        return RunTimeline(log, self._rig)


PLAYLISTS: dict[FolderKind, Callable[[Path, Rig | None], Playlist]] = {
    "dataset": Episodes,
    "run": Runs,
    "runs": lambda folder, rig: Runs(folder, rig, f"*/{LOG_NAME}"),
}


def playlist_of(path: Path, rig: Rig | None) -> Playlist:
    """Return what a user's folder, or a run's log, holds."""
    if (path / INFO_FILE).is_file():
        return Episodes(path, rig)
    folder = path.parent if path.name == LOG_NAME and path.is_file() else path
    for within in ("", "runs/*/", "*/"):
        if (runs := Runs(folder, rig, within + LOG_NAME)).count():
            return runs
    if not path.exists():
        raise InputError(f"There is no {path}. Give the folder of a dataset or of a run.")
    raise InputError(
        f"{path} holds neither a dataset's {INFO_FILE} nor a run's {LOG_NAME}. Give the folder "
        "that generate or run wrote, or that of an eval with --keep-runs."
    )
