"""Statistics as lerobot stores them: for each feature min, max, mean, std, count and quantiles."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from franka_vla_core.support.arrays import FloatArray, IntArray
from franka_vla_core.support.output import write_atomically
from franka_vla_data.columns import Columns
from franka_vla_data.files import read_json, reading
from franka_vla_data.frame_sample import FrameSample
from franka_vla_data.info import STATS_FILE
from franka_vla_data.quantiles import exact_quantiles

type StoredStatistics = dict[str, dict[str, list[Any]]]

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
SAMPLE_FRAMES = 8192
"""Few enough to take their quantiles at every commit."""
MOMENTS = ("min", "max", "mean", "std")
POOLED = (*MOMENTS, "count")
"""The figures that those of several episodes can be combined from."""
_LEVELS = list(QUANTILES.values())


def read_statistics(root: Path) -> StoredStatistics:
    with reading(root / STATS_FILE):
        stored = dict(read_json(root / STATS_FILE))
    return {key: figures for key, figures in stored.items() if isinstance(figures, dict)}


def write_statistics(root: Path, statistics: StoredStatistics) -> None:
    write_atomically(root / STATS_FILE, json.dumps(statistics, indent=4))


def pooled(first: StoredStatistics, second: StoredStatistics) -> StoredStatistics:
    """Return the statistics of the frames of both, without quantiles."""
    both = first | second
    for key in first.keys() & second.keys():
        if all(name in each[key] for each in (first, second) for name in POOLED):
            low, high, mean, std, count = (
                np.array([first[key][name], second[key][name]]) for name in POOLED
            )
            centre = np.average(mean, 0, count.ravel())
            spread = np.sqrt(np.average(std**2 + (mean - centre) ** 2, 0, count.ravel()))
            figures = (low.min(0), high.max(0), centre, spread, count.sum(0))
            both[key] = {name: each.tolist() for name, each in zip(POOLED, figures, strict=True)}
    return both


@dataclass(frozen=True)
class RunningStatistics:
    """Statistics of the frames added so far, in bounded memory and constant time per frame."""

    widths: Mapping[str, int]
    sample: FrameSample
    count: int
    moments: FloatArray
    """Rows of minima, maxima, means and sums of squared deviations."""
    pixel_counts: Mapping[str, IntArray]

    @classmethod
    def empty(cls, widths: Mapping[str, int]) -> Self:
        moments = np.tile([[np.inf], [-np.inf], [0], [0]], sum(widths.values()))
        return cls(widths, FrameSample(SAMPLE_FRAMES), 0, moments, {})

    def plus(self, columns: Columns, pixel_counts: Mapping[str, list[list[int]]]) -> Self:
        """Return them after one more episode, with the (3, 256) counts of each video's levels."""
        rows = np.concatenate([columns[key] for key in self.widths], axis=1, dtype=np.float64)
        count = self.count + len(rows)
        low, high, mean, squares = self.moments
        shift, share = rows.mean(axis=0) - mean, len(rows) / count
        moments = [
            np.minimum(low, rows.min(axis=0)),
            np.maximum(high, rows.max(axis=0)),
            mean + shift * share,
            squares + (rows.var(axis=0) * len(rows) + shift**2 * self.count * share),
        ]
        pixels = {
            key: self.pixel_counts.get(key, 0) + np.array(counts, np.int64)
            for key, counts in pixel_counts.items()
        }
        sample = self.sample.plus(np.arange(self.count, count), rows.astype(np.float32))
        return type(self)(self.widths, sample, count, np.array(moments), pixels)

    def estimate(self, sample: FrameSample | None = None) -> StoredStatistics:
        """Exact, but that the quantiles are those of its own sample or of a larger one."""
        return self._with_quantiles((sample or self.sample).quantiles(_LEVELS))

    def exact(self, episodes: Callable[[], Iterable[Columns]]) -> StoredStatistics:
        """With quantiles over all frames. `episodes()` yields again what was added."""
        if self.sample.is_whole:
            return self.estimate()
        shape = (self.count, self.moments.shape[1])
        quantiles = exact_quantiles(lambda: map(self.rows, episodes()), shape, _LEVELS)
        return self._with_quantiles(quantiles)

    def rows(self, columns: Columns) -> NDArray[np.float32]:
        return np.concatenate([columns[key] for key in self.widths], axis=1, dtype=np.float32)

    def _with_quantiles(self, quantiles: FloatArray) -> StoredStatistics:
        low, high, mean, squares = self.moments
        figures = {"min": low, "max": high, "mean": mean, "std": np.sqrt(squares / self.count)}
        figures |= zip(QUANTILES, quantiles, strict=True)
        statistics: StoredStatistics = {}
        start = 0
        for key, width in self.widths.items():
            statistics[key] = {
                name: values[start : start + width].tolist() for name, values in figures.items()
            }
            start += width
        statistics |= {key: _of_pixels(counts) for key, counts in self.pixel_counts.items()}
        return {key: each | {"count": [self.count]} for key, each in statistics.items()}


def _of_pixels(counts: IntArray) -> dict[str, list[Any]]:
    """Return the figures of one video: from 0 to 1, and of shape (3, 1, 1)."""
    levels = np.linspace(0, 1, 256)
    shares = counts / counts.sum(axis=1, keepdims=True)
    mean = shares @ levels
    figures = {
        "min": np.where(counts > 0, levels, 1).min(axis=1),
        "max": np.where(counts > 0, levels, 0).max(axis=1),
        "mean": mean,
        "std": np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(axis=1)),
    }
    for name, level in QUANTILES.items():
        figures[name] = levels[(shares.cumsum(axis=1) < level).sum(axis=1)]
    return {name: values.reshape(3, 1, 1).tolist() for name, values in figures.items()}
