"""Whether the lists, the frames and the videos of a dataset agree with each other."""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.command_line import progress
from franka_vla_core.errors import InputError
from franka_vla_data.catalog import Entry, VideoSpan
from franka_vla_data.check.finding import Finding
from franka_vla_data.columns import Columns
from franka_vla_data.info import Info
from franka_vla_data.labels import label_count, labels_path
from franka_vla_data.reader import Dataset
from franka_vla_data.video import frame_times_s

TOLERANCE_S = 1e-4
"""lerobot refuses a frame whose time is further off than this."""
_COUNT, _UNREADABLE = "frame count", "unreadable"
_NUMBERING = ("timestamp", "frame_index", "index", "task_index")


def total_findings(dataset: Dataset) -> Iterator[Finding]:
    info, listed = dataset.info, _counted_entries(dataset)
    if info.total_episodes == 0:
        yield Finding("episode count", "the dataset has no episode")
    if len(listed) < info.total_episodes:
        text = f"info.json counts {info.total_episodes} episodes, and meta/ lists {len(listed)}"
        yield Finding("episode count", text)
    elif (frames := sum(entry.length for entry in listed)) != info.total_frames:
        text = f"info.json counts {info.total_frames} frames, and the episodes have {frames}"
        yield Finding(_COUNT, text)
    if surplus := len(dataset.entries) - len(listed):
        text = f"meta/ lists {surplus} more than info.json counts, as after an interrupted write"
        yield Finding("episode count", text, is_error=False)
    if absent := [key for key in _NUMBERING if key not in info.numeric_keys]:
        yield Finding("missing feature", f"info.json does not declare {', '.join(absent)}")


def episode_findings(dataset: Dataset) -> Iterator[Finding]:
    prompts: Collection[int] | None = None
    try:
        prompts = dataset.catalog.prompts().keys()
    except InputError as error:
        yield Finding(_UNREADABLE, str(error))
    # Episodes may share their videos, one for each camera.
    times_of = lru_cache(len(dataset.info.video_keys))(frame_times_s)
    entries = _counted_entries(dataset)
    with progress("Checking episodes", len(entries)) as show:
        for done, entry in enumerate(entries, start=1):
            try:
                for kind, text in _episode_problems(dataset, entry, prompts, times_of):
                    yield Finding(kind, f"episode {entry.index}: {text}")
            except InputError as error:
                yield Finding(_UNREADABLE, str(error))
            show(done)


def _counted_entries(dataset: Dataset) -> list[Entry]:
    return [entry for index, entry in dataset.entries.items() if 0 <= index < dataset.episode_count]


def _episode_problems(
    dataset: Dataset,
    entry: Entry,
    prompts: Collection[int] | None,
    times_of: Callable[[Path], FloatArray],
) -> Iterator[tuple[str, str]]:
    columns = dataset.episode(entry.index).columns
    yield from _value_problems(columns, dataset.info)
    if not all(key in columns for key in _NUMBERING):
        return
    yield from _numbering_problems(columns, entry, dataset.info.fps)
    if prompts is not None and (unknown := set(columns["task_index"].flat).difference(prompts)):
        yield "missing prompt", f"no prompt has the task_index {min(unknown)}"
    for key, span in entry.videos.items():
        times_s = times_of(dataset.root / span.file)
        if problem := _video_problem(times_s, span, entry.length, dataset.info.fps):
            yield problem[0], f"{key} {problem[1]}"
    if dataset.description and dataset.description.labels:
        for camera in dataset.description.contract.cameras:
            count = label_count(labels_path(dataset.root, entry.index, camera))
            if count != entry.length:
                yield _COUNT, f"{camera} has labels of {count} frames, not {entry.length}"


def _value_problems(columns: Columns, info: Info) -> Iterator[tuple[str, str]]:
    for key in info.numeric_keys:
        values, width = columns[key], info.features[key].shape[0]
        if values.shape[1] != width:
            yield "wrong shape", f"{key} has {values.shape[1]} values, and info.json says {width}"
        elif len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
            yield "not a number", f"{key} is NaN or infinite in frame {bad[0]}"


def _numbering_problems(columns: Columns, entry: Entry, fps: float) -> Iterator[tuple[str, str]]:
    times_s = columns["timestamp"][:, 0]
    frames = np.arange(len(times_s))
    if len(frames) != entry.length:
        yield _COUNT, f"{entry.data_file} has {len(frames)} frames, and meta/ says {entry.length}"
    for key, first in (("frame_index", 0), ("index", entry.first_frame)):
        if len(bad := np.flatnonzero(columns[key][:, 0] != frames + first)):
            frame = bad[0]
            yield (
                "numbering",
                f"frame {frame} has {key} {columns[key][frame, 0]}, not {frame + first}",
            )
    is_off = np.abs(times_s - frames / fps) > TOLERANCE_S + np.spacing(times_s)
    if is_off.any():
        frame = is_off.argmax()
        yield (
            "timestamp gap",
            f"frame {frame} is at {times_s[frame]:.4f} s, not {frame / fps:.4f} s",
        )


def _video_problem(
    times_s: FloatArray, span: VideoSpan, length: int, fps: float
) -> tuple[str, str] | None:
    end_s = np.inf if span.end_s is None else span.end_s
    start, stop = np.searchsorted(times_s, np.array([span.start_s, end_s]) - 0.5 / fps)
    if stop - start != length:
        return _COUNT, f"has {stop - start} frames in {span.file}, not {length}"
    off_s = np.abs(times_s[start:stop] - span.start_s - np.arange(length) / fps)
    if length and off_s.max() > TOLERANCE_S:
        return "timestamp gap", f"is {off_s.max():.4f} s off at frame {off_s.argmax()}"
    return None
