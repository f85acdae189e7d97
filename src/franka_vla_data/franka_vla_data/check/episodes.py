"""Whether each episode's frames, videos, details and labels agree with its entry in `meta/`."""

import os
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import batched
from threading import Event

import numpy as np
from numpy.typing import NDArray

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import progress
from franka_vla_data.catalog import Entry, VideoSpan
from franka_vla_data.check.issue import UNREADABLE, DatasetIssue, KindsAndTexts
from franka_vla_data.check.metadata import REQUIRED
from franka_vla_data.columns import Columns
from franka_vla_data.info import Feature, Info
from franka_vla_data.labels import label_count, labels_path
from franka_vla_data.reader import Dataset
from franka_vla_data.video import VideoSurvey, survey_video

TOLERANCE_S = 1e-4
"""lerobot refuses a frame whose time is further off than this."""
_EPISODES_PER_BATCH = 64
_COUNT, _GAP = "frame count", "timestamp gap"

type Surveys = dict[str, Future[VideoSurvey]]


def episode_findings(dataset: Dataset) -> Iterator[DatasetIssue]:
    prompts: Collection[int] | None = None
    try:
        prompts = dataset.prompts.keys()
    except InputError as error:
        yield DatasetIssue(UNREADABLE, str(error))
    with progress("Checking episodes", max(len(dataset.entries), 1)) as show:
        for done, (entry, surveys) in enumerate(_with_surveys(dataset), start=1):
            try:
                for kind, text in _episode_problems(dataset, entry, prompts, surveys):
                    yield DatasetIssue(kind, f"episode {entry.index}: {text}")
                if dataset.description and dataset.details(entry.index) is None:
                    text = f"details/ has nothing of episode {entry.index}, so its scene is unknown"
                    yield DatasetIssue("missing details", text, is_error=False)
            except InputError as error:
                yield DatasetIssue(UNREADABLE, str(error))
            show(done)


def _with_surveys(dataset: Dataset) -> Iterator[tuple[Entry, Surveys]]:
    """Decode videos on all cores. One that episodes share is decoded once."""
    surveys: Surveys = {}
    with ExitStack() as cleanup:
        pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
        cleanup.callback((stop := Event()).set)
        for listed in batched(list(dataset.entries.values()), _EPISODES_PER_BATCH):
            entries = [dataset.located(each) for each in listed]
            files = dict.fromkeys(span.file for each in entries for span in each.videos.values())
            surveys = {
                file: surveys.get(file) or pool.submit(survey_video, dataset.root / file, stop)
                for file in files
            }
            yield from ((entry, surveys) for entry in entries)


def _episode_problems(
    dataset: Dataset, entry: Entry, prompts: Collection[int] | None, surveys: Surveys
) -> KindsAndTexts:
    info, columns = dataset.info, dataset.frames_of(entry)
    for key, values in columns.items():
        if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=1))):
            yield "not a number", f"{key} is NaN or infinite in frame {bad[0]}"
    if not all(key in columns and columns[key].shape[1] == 1 for key in REQUIRED):
        return
    yield from _numbering_problems(columns, entry)
    times_s = columns["timestamp"][:, 0]
    if problem := _clock_problem(times_s, info):
        yield _GAP, problem
    if prompts is not None and (unknown := set(columns["task_index"].flat).difference(prompts)):
        yield "missing prompt", f"no prompt has the task_index {min(unknown)}"
    for key, span in entry.videos.items():
        survey = surveys[span.file].result()
        if found := _video_problem(survey, span, info.features[key], times_s, info.fps):
            yield found[0], f"{key} {found[1]}"
    if dataset.description and dataset.description.labels:
        for camera in dataset.description.contract.cameras:
            count = label_count(labels_path(dataset.root, entry.index, camera))
            if count != entry.length:
                yield _COUNT, f"{camera} has labels of {count} frames, not {entry.length}"


def _numbering_problems(columns: Columns, entry: Entry) -> KindsAndTexts:
    frames = np.arange(len(columns["index"]))
    if len(frames) != entry.length:
        yield _COUNT, f"{entry.data_file} has {len(frames)} frames, and meta/ says {entry.length}"
    for key, first in (("frame_index", 0), ("index", entry.first_frame)):
        if key in columns and len(bad := np.flatnonzero(columns[key][:, 0] != frames + first)):
            frame = bad[0]
            yield (
                "numbering",
                f"frame {frame} has {key} {columns[key][frame, 0]}, not {frame + first}",
            )


def _clock_problem(times_s: NDArray[np.floating], info: Info) -> str | None:
    if info.codebase_version == "v3.0":
        due_s = times_s[0] + np.arange(len(times_s)) / info.fps
        allowed_s = TOLERANCE_S + np.spacing(times_s)
    else:  # lerobot 0.3 judges each step, in float32
        times_s = times_s.astype(np.float32)
        due_s = np.r_[times_s[0], times_s[:-1].astype(float) + 1 / info.fps]
        allowed_s = np.full_like(due_s, TOLERANCE_S)
    if not (is_off := np.abs(times_s - due_s) > allowed_s).any():
        return None
    frame = is_off.argmax()
    return f"frame {frame} is at {times_s[frame]:.4f} s, not {due_s[frame]:.4f} s"


def _video_problem(
    survey: VideoSurvey,
    span: VideoSpan,
    feature: Feature,
    times_s: NDArray[np.floating],
    fps: float,
) -> tuple[str, str] | None:
    for height, width in survey.sizes:
        if not feature.fits(height, width):
            return (
                "wrong shape",
                f"has frames of {width}×{height} in {span.file}, "
                f"and info.json declares the shape {list(feature.shape)}",
            )
    end_s = np.inf if span.end_s is None else span.end_s
    start, stop = np.searchsorted(survey.times_s, np.array([span.start_s, end_s]) - 0.5 / fps)
    if stop - start != len(times_s):
        return _COUNT, f"has {stop - start} frames in {span.file}, not {len(times_s)}"
    off_s = np.abs(survey.times_s[start:stop] - span.start_s - times_s.astype(np.float32))
    if off_s.max() > TOLERANCE_S:
        return _GAP, f"is {off_s.max():.4f} s off at frame {off_s.argmax()}"
    return None
