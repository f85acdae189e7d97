"""Adding episodes to a LeRobot dataset, which stays loadable whenever the process stops.

An episode is first recorded whole in a folder under `.staging/`, by any process and in any order.
Committing moves its files into place and lists it; replacing `meta/info.json` makes it count.
An interrupted commit is undone and, since the folder is still there, done again.
A `Summary` of the earlier episodes is kept, so that none of this reads them again.
In v3.0, a `Gatherer` then moves committed episodes into files that they share.
"""

import json
import shutil
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import numpy as np

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import progress
from franka_vla_core.support.output import write_atomically
from franka_vla_data import staging
from franka_vla_data.card import write_card
from franka_vla_data.catalog import CATALOGS
from franka_vla_data.columns import Columns, read_columns, write_columns
from franka_vla_data.description import Description, details_path, image_key, read_details
from franka_vla_data.episode_files import EpisodeFiles, shared_details_path
from franka_vla_data.folder_lock import open_for_writing
from franka_vla_data.gathering import Gatherer
from franka_vla_data.info import INFO_FILE, Info, read_info
from franka_vla_data.labels import labels_path
from franka_vla_data.statistics import read_statistics, write_statistics
from franka_vla_data.summary import SUMMARY_FILE, Summary

STAGING_FOLDER = ".staging"
EPISODES_PER_SAVE = 1000
"""After SIGKILL, at most this many episodes are read again."""


class DatasetWriter:
    """A context manager that starts a dataset, or reopens one with an equal description.

    with DatasetWriter(root, description) as writer:
        with EpisodeRecorder(writer.staging_folder(writer.episode_count), description) as episode:
            episode.add_frame(images)
            episode.finish(states, actions, prompt)
        writer.commit_next()

    Args:
        root: A new or empty folder, or the dataset to extend.
        description: What all episodes share: the format, the contract and any further columns.
            A dataset that is extended keeps its own codec and layout, as `description` then shows.

    Raises:
        InputError: On entering, if `root` holds anything else or another process is writing to it.
    """

    def __init__(self, root: Path, description: Description) -> None:
        self._root, self._description = root, description
        self._catalog = CATALOGS[description.format](root)
        self._is_committing = False

    def __enter__(self) -> Self:
        with ExitStack() as lock:
            self._description = lock.enter_context(open_for_writing(self._root, self._description))
            is_gathered = self._description.format == "v3.0" and self._description.version > 1
            scratch = self._root / STAGING_FOLDER / "gathered"
            self._gatherer = Gatherer(self._root, scratch) if is_gathered else None
            self._read_info()
            self._files = EpisodeFiles(self._root, self._info.numeric_keys)
            self._summary = Summary.load(self._root, self._info, self._columns)
            self._saved_episodes = self._summary.episodes
            self._recover()
            self._lock = lock.pop_all()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *rest: object) -> None:
        # On a full disk the last estimate stays, and the first error is the one to report.
        with self._lock, suppress(OSError) if error_type else ExitStack():
            self._remove_leftovers()
            if self._is_committing:
                self._recover()
            if self.episode_count:
                self._conclude()
                self._gather()
            with suppress(OSError):
                (self._root / STAGING_FOLDER).rmdir()

    @property
    def description(self) -> Description:
        return self._description

    @property
    def episode_count(self) -> int:
        return self._info.total_episodes

    def note_counts(self, name: str) -> Counter[str]:
        """Count each value, as text, that episodes have or list under one of `COUNTED_NOTES`."""
        return self._summary.note_counts[name].copy()

    def staging_folder(self, index: int) -> Path:
        """Where episode `index` is to be recorded. If it exists, that episode is finished."""
        return self._root / STAGING_FOLDER / f"{index:06d}"

    def commit_next(self) -> bool:
        """Add the next episode if it is finished, and say whether it was."""
        if self._is_committing:
            self._recover()
        folder = self.staging_folder(self.episode_count)
        if not folder.exists():
            return False
        self._is_committing = True
        frames_before = self._info.total_frames
        self._commit(folder)
        shutil.rmtree(folder)
        if self._gatherer:
            self._gatherer.after_commit(self._info, self._info.total_frames - frames_before)
        self._is_committing = False
        if self.episode_count % EPISODES_PER_SAVE == 0:
            self._conclude()
        return True

    def _commit(self, folder: Path) -> None:
        details = read_details(folder / staging.DETAILS_FILE)
        self._move_files(folder)
        if details.prompt not in self._task_indices:
            self._task_indices[details.prompt] = len(self._prompts)
            self._prompts.append(details.prompt)
            self._catalog.add_prompts(self._prompts, len(self._prompts) - 1)
        recorded = read_columns(folder / staging.COLUMNS_FILE, self._description.columns)
        columns = self._numbered(recorded, self._task_indices[details.prompt])
        length = len(columns["index"])
        of_episode = Summary.empty(self._info).plus(columns, details).statistics
        summary = self._summary.plus(columns, details)
        with staging.scratch_folder(folder) as scratch:
            data = scratch / staging.COLUMNS_FILE
            write_columns(data, columns)
            staging.flush_to_disk(data)
            self._data_file(self.episode_count).parent.mkdir(parents=True, exist_ok=True)
            figures = of_episode.exact(lambda: [columns])
            self._catalog.add_episode(self._info, length, details.prompt, figures, data)
        write_statistics(self._root, summary.statistics.estimate())
        frames = self._info.total_frames + length
        self._write_info(self._info_with(self.episode_count + 1, frames, len(self._prompts)))
        self._summary = summary

    def _conclude(self) -> None:
        """Store the best quantiles, the card and, as the sign that this is done, the summary."""
        is_saved = self._saved_episodes == self.episode_count
        # An idle run must not replace what `recompute-stats` has measured.
        if not (is_saved and self._stored_frames() == [self._info.total_frames]):
            write_statistics(self._root, self._summary.statistics.estimate(self._summary.sample))
        write_card(self._root, self._description, self._info)
        if not is_saved:
            self._save_summary()

    def _stored_frames(self) -> object:
        with suppress(InputError):
            return read_statistics(self._root).get("index", {}).get("count")
        return None

    def _save_summary(self) -> None:
        self._summary.save(self._root, self._columns)
        self._saved_episodes = self._summary.episodes

    def _move_files(self, folder: Path) -> None:
        index, moves = self.episode_count, {}
        for camera in self._description.contract.cameras:
            video = self._catalog.place(self._catalog.video_path, index, image_key(camera))
            moves[staging.video_name(camera)] = video
            moves[staging.labels_name(camera)] = labels_path(self._root, index, camera)
        for name, target in moves.items():
            if (folder / name).exists():  # or else an interrupted commit has moved it
                target.parent.mkdir(parents=True, exist_ok=True)
                (folder / name).replace(target)
        details = (folder / staging.DETAILS_FILE).read_bytes()
        write_atomically(details_path(self._root, index), details)

    def _numbered(self, recorded: Columns, task_index: int) -> Columns:
        frames = np.arange(len(next(iter(recorded.values()))), dtype=np.int64)[:, None]
        return {
            **recorded,
            "timestamp": (frames / self._description.fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full_like(frames, self.episode_count),
            "index": frames + self._info.total_frames,
            "task_index": np.full_like(frames, task_index),
        }

    def _recover(self) -> None:
        """Go by what `info.json` counts, and undo whatever an interrupted commit added."""
        self._read_info()
        self._summarise_the_rest()
        self._remove_leftovers()
        self._prompts = self._catalog.truncate(self._info)
        self._task_indices = {prompt: index for index, prompt in enumerate(self._prompts)}
        self._gather()
        self._is_committing = False

    def _gather(self) -> None:
        if self._gatherer:
            self._gatherer.gather(self._info)

    def _read_info(self) -> None:
        gathered = shared_details_path(self._root, str(self._data_file(0).relative_to(self._root)))
        signs = (self._root / INFO_FILE, self._root / SUMMARY_FILE, self._data_file(1), gathered)
        has_episodes = any(path.exists() for path in signs)
        self._info = read_info(self._root) if has_episodes else self._info_with(0, 0, 0)

    def _summarise_the_rest(self) -> None:
        """Read the episodes that a killed run added, or all if the dataset has no summary."""
        indices = range(self._summary.episodes, self.episode_count)
        if indices:
            with progress("Reading earlier episodes", len(indices)) as show:
                for done, index in enumerate(indices, start=1):
                    self._summarise(index)
                    show(done)
        if self._summary.statistics.count != self._info.total_frames:
            raise InputError(
                f"{self._root / INFO_FILE} counts {self._info.total_frames} frames, and its "
                f"episodes have {self._summary.statistics.count}, so none was added. "
                f"Run `franka-vla check {self._root}`."
            )

    def _summarise(self, index: int) -> None:
        if index % EPISODES_PER_SAVE == 0 and index > self._saved_episodes:
            self._save_summary()
        file = self._catalog.data_file(self._info, index)
        # Without details anywhere, reading the episode's own file says that it is missing.
        details = self._files.details(index, file) or read_details(details_path(self._root, index))
        self._summary = self._summary.plus(self._files.columns(index, file), details)

    def _columns(self, index: int) -> Columns:
        return self._files.columns(index, self._catalog.data_file(self._info, index))

    def _remove_leftovers(self) -> None:
        for path in (self._root / STAGING_FOLDER).glob("*"):
            if not path.name.isdecimal() or int(path.name) < self.episode_count:
                shutil.rmtree(path, ignore_errors=True)
        details = details_path(Path(), self.episode_count).parent
        for pattern in ("", "meta/**/", f"{details}/"):
            for path in self._root.glob(f"{pattern}.????????.*.partial"):
                path.unlink()

    def _data_file(self, index: int) -> Path:
        return self._catalog.place(self._catalog.data_path, index)

    def _info_with(self, episodes: int, frames: int, prompts: int) -> Info:
        return Info(
            codebase_version=self._description.format,
            robot_type=self._description.contract.arm_model,
            fps=self._description.fps,
            total_episodes=episodes,
            total_frames=frames,
            total_tasks=prompts,
            data_path=self._catalog.data_path,
            video_path=self._catalog.video_path,
            features=self._description.features,
        )

    def _write_info(self, info: Info) -> None:
        data = info.model_dump(mode="json") | self._catalog.format_fields(info)
        data["splits"] = {"train": f"0:{info.total_episodes}"}
        for key in info.numeric_keys:
            if info.features[key].info is None:
                del data["features"][key]["info"]
        write_atomically(self._root / INFO_FILE, json.dumps(data, indent=4))
        self._info = info
