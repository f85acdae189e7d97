"""Writing a LeRobot dataset again in another format, with the very same numbers and pictures."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import progress
from franka_vla_core.support.output import locked, require_unused_folder, write_atomically
from franka_vla_data import staging
from franka_vla_data.card import CARD_FILE, write_card
from franka_vla_data.catalog import CATALOGS, Entry
from franka_vla_data.description import DESCRIPTION_FILE, Description, details_path
from franka_vla_data.files import read_json, read_table, write_table
from franka_vla_data.frame_sample import FrameSample
from franka_vla_data.gathering import Gatherer
from franka_vla_data.info import FILES_PER_CHUNK, INFO_FILE, STATE, STATS_FILE, Format, read_info
from franka_vla_data.reader import Dataset
from franka_vla_data.statistics import (
    RunningStatistics,
    StoredStatistics,
    pooled,
    read_statistics,
    write_statistics,
)
from franka_vla_data.summary import EXACT_FRAMES
from franka_vla_data.video import VideoEncoder, fitting_format
from franka_vla_data.video_clips import Clip, NotCuttable, frame_rate, write_clips

_FORMAT_FILES = ("episodes", "episodes_stats", "tasks", "info", "stats", "franka_vla")


@dataclass(frozen=True)
class Conversion:
    """What a conversion wrote."""

    episodes: int
    encoded_again: int
    """How many videos of episodes could not be copied, since they began between key frames."""


def convert_dataset(source: Path, to: Format, out: Path) -> Conversion:
    """Write the dataset at `source` into the new folder `out`, which appears whole or not at all.

    Raises:
        InputError: The source is damaged or being written, or `out` is in use or has no room.
    """
    is_empty = read_info(source).total_episodes == 0
    require_unused_folder(out)
    if out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} lies inside {source}. Give --out a folder beside it.")
    if is_empty:
        raise InputError(f"{source} has no episode yet. Generate or record some first.")
    with locked(source), staging.scratch_folder(out.resolve()) as scratch:
        dataset = Dataset(source)
        converter = _Converter(dataset, to, scratch)
        with progress("Converting episodes", dataset.episode_count) as show:
            for done, (entry, statistics) in enumerate(converter.episodes(), start=1):
                try:
                    converter.add(entry, statistics)
                except (ValueError, TypeError) as error:  # also NumPy's and Arrow's, of statistics
                    cause = str(error).partition("\n")[0][:120]
                    raise InputError(
                        f"Episode {entry.index} of {source} does not agree with meta/ ({cause}). "
                        f"Run `franka-vla check {source}`."
                    ) from error
                show(done)
        converter.finish()
        scratch.replace(out.resolve())
    return Conversion(dataset.episode_count, converter.encoded_again)


class _Converter:
    """Adds the episodes of one dataset to a folder, in order."""

    def __init__(self, source: Dataset, to: Format, root: Path) -> None:
        self._source, self._root, self._to = source, root, to
        self._catalog = catalog = CATALOGS[to](root)
        self._gatherer = Gatherer(root, root / "gathered") if to == "v3.0" else None
        self._task_indices = {old: new for new, old in enumerate(sorted(source.prompts))}
        self._info = source.info.model_copy(
            update={
                "codebase_version": to,
                "total_episodes": 0,
                "total_frames": 0,
                "total_tasks": len(source.prompts),
                "chunks_size": FILES_PER_CHUNK,
                "data_path": catalog.data_path,
                "video_path": catalog.video_path if source.info.video_keys else None,
            }
        )
        widths = {key: source.info.features[key].shape[0] for key in source.info.numeric_keys}
        self._running = self._none_yet = RunningStatistics.empty(widths)
        self._sample = FrameSample(EXACT_FRAMES)
        self._pooled: StoredStatistics = {}
        self._stored = read_statistics(source.root) if (source.root / STATS_FILE).exists() else {}
        self._table: tuple[str, pa.Table] | None = None
        self.encoded_again = 0
        (root / "meta").mkdir()
        catalog.add_prompts([source.prompts[old] for old in self._task_indices], 0)

    def episodes(self) -> Iterator[tuple[Entry, StoredStatistics]]:
        """v2.0 has no statistics of single episodes, so those of the whole stand in."""
        source = self._source
        statistics = chain(source.catalog.episode_statistics(source.info), repeat({}))
        for index, own in zip(range(source.episode_count), statistics, strict=False):
            yield source.entry(index), self._stored | own

    def add(self, entry: Entry, statistics: StoredStatistics) -> None:
        source, info = self._source, self._info
        episode = source.episode(entry.index)
        tasks = [self._task_indices.get(each) for each in episode.columns["task_index"].flat]
        if None in tasks:
            raise ValueError("a frame's prompt is not listed")
        for key, width in self._running.widths.items():
            if episode.columns[key].shape != (entry.length, width):
                raise ValueError(f"{key} is not {entry.length} rows of {width} numbers")
        columns = {**episode.columns, "task_index": np.array(tasks)[:, None]}
        for key in entry.videos:
            self._add_video(entry, key)
        if episode.details and (text := source.files.details_text(entry.index, entry.data_file)):
            write_atomically(details_path(self._root, entry.index), text)
        others = {
            key: _as_floats(figures)
            for key, figures in statistics.items()
            if key in info.features and key not in info.numeric_keys
        }
        others = {key: each | {"count": [entry.length]} for key, each in others.items()}
        self._pooled = pooled(self._pooled, others)
        figures = self._none_yet.plus(columns, {}).exact(lambda: [columns]) | others
        data = self._root / staging.COLUMNS_FILE
        write_table(data, self._frames(entry, columns["task_index"][:, 0]))
        self._catalog.place(info.data_path, entry.index).parent.mkdir(parents=True, exist_ok=True)
        self._catalog.add_episode(info, entry.length, episode.prompt, figures, data)
        frames = np.arange(info.total_frames, info.total_frames + entry.length)
        self._running = self._running.plus(columns, {})
        self._sample = self._sample.plus(frames, self._running.rows(columns))
        totals = {"total_episodes": entry.index + 1, "total_frames": self._running.count}
        self._info = info.model_copy(update=totals)
        if self._gatherer:
            self._gatherer.after_commit(self._info, entry.length)

    def finish(self) -> None:
        source, root = self._source, self._root
        if self._gatherer:
            self._gatherer.gather(self._info)
        with_quantiles = {key: each for key, each in self._stored.items() if "q01" in each}
        measured = self._running.estimate(self._sample)
        write_statistics(root, self._pooled | self._stored | measured | with_quantiles)
        self._copy_the_rest()
        description = source.description and self._described(source.description)
        write_atomically(root / INFO_FILE, json.dumps(self._stored_info(description), indent=4))
        if description:
            write_atomically(root / DESCRIPTION_FILE, description.model_dump_json(indent=2))
            write_card(root, description, self._info)

    def _add_video(self, entry: Entry, key: str) -> None:
        source, span = self._source, entry.videos[key]
        target = self._catalog.place(self._catalog.video_path, entry.index, key)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            clip = Clip(source.root / span.file, span.start_s, entry.length)
            write_clips([clip], target, source.info.fps)
        except NotCuttable:
            images = source.images(entry.index, key)
            height, width = (first := next(images)).shape[:2]
            colours = fitting_format("yuv420p", width, height)
            rate = frame_rate(source.info.fps)
            with closing(VideoEncoder(target, (width, height), rate, colours)) as encoder:
                for image in chain([first], images):
                    encoder.add(image)
                encoder.finish()
            self.encoded_again += 1

    def _frames(self, entry: Entry, task_indices: Any) -> pa.Table:
        if self._table is None or self._table[0] != entry.data_file:
            self._table = (entry.data_file, read_table(self._source.root / entry.data_file))
        table = self._table[1].take(self._source.files.rows(entry.index, entry.data_file))
        field = table.field("task_index")
        column = pa.array(task_indices).cast(field.type)
        table = table.set_column(table.schema.get_field_index(field.name), field, column)
        # lerobot needs this note to decode pictures. `datasets` 3 knows a list by its older name.
        note = (table.schema.metadata or {}).get(b"huggingface", b"")
        note = note.replace(b'"_type": "List"', b'"_type": "Sequence"')
        return table.replace_schema_metadata({b"huggingface": note} if note else None)

    def _described(self, old: Description) -> Description:
        settings = old.source | ({"format": self._to} if "format" in old.source else {})
        return old.model_copy(update={"version": 2, "format": self._to, "source": settings})

    def _stored_info(self, description: Description | None) -> dict[str, Any]:
        source, info = self._source, self._info
        own = source.catalog.format_fields(source.info)
        stored = {k: v for k, v in read_json(source.root / INFO_FILE).items() if k not in own}
        stored |= info.model_dump(mode="json", exclude={"features"})
        stored |= self._catalog.format_fields(info)
        stored.setdefault("splits", {"train": f"0:{info.total_episodes}"})
        if description and STATE in stored["features"]:
            stored["features"][STATE]["info"] = description.features[STATE].info
        return stored

    def _copy_the_rest(self) -> None:
        source = self._source.root
        notes = (each for each in source.glob("meta/*") if each.stem not in _FORMAT_FILES)
        for path in (*notes, source / CARD_FILE, *source.glob("LICENSE*"), source / "labels"):
            if path.exists() and not path.name.startswith("."):
                copy = shutil.copytree if path.is_dir() else shutil.copyfile
                copy(path, self._root / path.relative_to(source))


def _as_floats(figures: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """A column of a list takes its type from its first value, which JSON may give as 0."""
    return {name: np.array(values, np.float64).tolist() for name, values in figures.items()}
