"""What a writer must know of a dataset's episodes, so that it need not read them again.

It depends only on the episodes, never on when a run stopped. Its file is a cache: without it, or
if it does not fit the dataset, the episodes are read once more.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from franka_vla_core.support.output import atomic_path
from franka_vla_data.columns import Columns
from franka_vla_data.description import EpisodeDetails, image_key
from franka_vla_data.frame_sample import FrameSample
from franka_vla_data.info import Info
from franka_vla_data.statistics import RunningStatistics

SUMMARY_FILE = ".summary.npz"
EXACT_FRAMES = 262_144
"""Up to this many frames, the summary holds every frame's numbers: about 100 MB of them."""
COUNTED_NOTES = ("failed_attempts", "scene_version")
"""The notes of which a recorder reports totals."""
_VERSION = 2

type EpisodeColumns = Callable[[int], Columns]


@dataclass(frozen=True)
class Summary:
    """The statistics of a dataset's first episodes, and a large sample for their quantiles."""

    episodes: int
    statistics: RunningStatistics
    sample: FrameSample
    note_counts: Mapping[str, Counter[str]]

    @classmethod
    def empty(cls, info: Info) -> Self:
        widths = {key: info.features[key].shape[0] for key in info.numeric_keys}
        notes = {name: Counter[str]() for name in COUNTED_NOTES}
        return cls(0, RunningStatistics.empty(widths), FrameSample(EXACT_FRAMES), notes)

    def plus(self, columns: Columns, details: EpisodeDetails) -> Self:
        """Return the summary after one more episode."""
        pixels = {image_key(camera): counts for camera, counts in details.pixel_counts.items()}
        statistics = self.statistics.plus(columns, pixels)
        frames = np.arange(self.statistics.count, statistics.count)
        sample = self.sample.plus(frames, statistics.rows(columns))
        notes = {
            name: counts + _counted(details.notes.get(name, []))
            for name, counts in self.note_counts.items()
        }
        return type(self)(self.episodes + 1, statistics, sample, notes)

    def save(self, root: Path, columns_of: EpisodeColumns) -> None:
        statistics, sample = self.statistics, self.sample
        arrays: dict[str, Any] = {
            "seal": _seal(self.episodes, columns_of),
            "counts": [self.episodes, statistics.count, sample.halvings],
            "moments": statistics.moments,
            "videos": list(statistics.pixel_counts),
            "pixel_counts": list(statistics.pixel_counts.values()),
            "notes": json.dumps(self.note_counts),
            "frames": np.concatenate(sample.frames),
        }
        with atomic_path(root / SUMMARY_FILE) as scratch:
            with scratch.open("wb") as file:
                np.savez(file, **arrays)
            _append_joined(scratch, "rows", sample.rows)

    @classmethod
    def load(cls, root: Path, info: Info, columns_of: EpisodeColumns) -> Self:
        """Return the saved summary, or the empty one if none fits the dataset."""
        empty = cls.empty(info)
        try:
            with (root / SUMMARY_FILE).open("rb") as file, np.load(file) as saved:
                episodes, count, halvings = saved["counts"].tolist()
                if episodes > info.total_episodes or saved["seal"] != _seal(episodes, columns_of):
                    return empty
                frames, rows, moments = saved["frames"], saved["rows"], saved["moments"]
                pixels = dict(zip(saved["videos"].tolist(), saved["pixel_counts"], strict=True))
                stored = json.loads(saved["notes"].item())
                notes = {name: Counter(stored[name]) for name in COUNTED_NOTES}
        except Exception:  # a damaged archive can raise nearly anything
            return empty
        statistics = replace(
            empty.statistics,
            sample=empty.statistics.sample.plus(frames, rows),
            count=count,
            moments=moments,
            pixel_counts=pixels,
        )
        sample = FrameSample(EXACT_FRAMES, halvings, (frames,), (rows,))
        return cls(episodes, statistics, sample, notes)


def _append_joined(archive: Path, name: str, parts: Sequence[NDArray[np.float32]]) -> None:
    """Store what `np.concatenate(parts)` would give, without the memory for it."""
    shape = (sum(map(len, parts)), parts[0].shape[1])
    header = {"descr": parts[0].dtype.str, "fortran_order": False, "shape": shape}
    with ZipFile(archive, "a") as arrays, arrays.open(f"{name}.npy", "w", force_zip64=True) as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(part.tobytes() for part in parts)


def _counted(note: object) -> Counter[str]:
    return Counter(map(str, note if isinstance(note, list) else [note]))


def _seal(episodes: int, columns_of: EpisodeColumns) -> str:
    """Another dataset in its place, or a script that rewrote every episode, changes this."""
    numbers = b"".join(values.tobytes() for values in columns_of(episodes - 1).values())
    return f"{_VERSION} {hashlib.sha256(numbers).hexdigest()}"
