"""Statistics as lerobot stores them: for each feature min, max, mean, std, count and quantiles."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from franka_vla_core.arrays import FloatArray, IntArray
from franka_vla_core.output import write_atomically
from franka_vla_data.columns import Columns
from franka_vla_data.files import read_json, reading
from franka_vla_data.info import STATS_FILE
from franka_vla_data.quantiles import exact_quantiles

type Statistics = dict[str, dict[str, list[Any]]]

QUANTILES = {"q01": 0.01, "q10": 0.10, "q50": 0.50, "q90": 0.90, "q99": 0.99}
SAMPLE_FRAMES = 8192
_LEVELS = list(QUANTILES.values())


def read_statistics(root: Path) -> Statistics:
    with reading(root / STATS_FILE):
        return {key: dict(figures) for key, figures in dict(read_json(root / STATS_FILE)).items()}


def write_statistics(root: Path, statistics: Statistics) -> None:
    write_atomically(root / STATS_FILE, json.dumps(statistics, indent=4))


class RunningStatistics:
    """Statistics of the frames added so far, in constant memory and time per frame."""

    def __init__(self, widths: Mapping[str, int]) -> None:
        self._widths = widths
        width = sum(widths.values())
        self._count = 0
        self._min, self._max = np.full(width, np.inf), np.full(width, -np.inf)
        self._mean, self._squared_deviations = np.zeros(width), np.zeros(width)
        self._sample = np.empty((0, width), np.float32)
        self._stride = 1
        self._pixel_counts: dict[str, IntArray] = {}

    def add(self, columns: Columns, pixel_counts: Mapping[str, list[list[int]]]) -> None:
        """Take in one episode, with the (3, 256) counts of pixel levels in each of its videos."""
        rows = self._rows(columns)
        self._add_to_sample(rows)
        self._add_to_moments(rows.astype(np.float64))
        for key, counts in pixel_counts.items():
            self._pixel_counts[key] = self._pixel_counts.get(key, 0) + np.array(counts, np.int64)

    def estimate(self) -> Statistics:
        """Exact, but that past SAMPLE_FRAMES the quantiles are of evenly spaced frames."""
        return self._with_quantiles(np.quantile(self._sample.astype(np.float64), _LEVELS, axis=0))

    def exact(self, episodes: Callable[[], Iterable[Columns]]) -> Statistics:
        """With quantiles over all frames. `episodes()` yields again what was added."""
        if self._stride == 1:
            return self.estimate()
        shape = (self._count, len(self._mean))
        quantiles = exact_quantiles(lambda: map(self._rows, episodes()), shape, _LEVELS)
        return self._with_quantiles(quantiles)

    def _rows(self, columns: Columns) -> NDArray[np.float32]:
        return np.concatenate([columns[key] for key in self._widths], axis=1, dtype=np.float32)

    def _add_to_sample(self, rows: NDArray[np.float32]) -> None:
        first = -self._count % self._stride
        self._sample = np.concatenate([self._sample, rows[first :: self._stride]])
        while len(self._sample) > SAMPLE_FRAMES:
            self._sample, self._stride = self._sample[::2], self._stride * 2

    def _add_to_moments(self, rows: FloatArray) -> None:
        shift = rows.mean(axis=0) - self._mean
        share = len(rows) / (self._count + len(rows))
        self._squared_deviations += rows.var(axis=0) * len(rows) + shift**2 * self._count * share
        self._mean += shift * share
        self._min = np.minimum(self._min, rows.min(axis=0))
        self._max = np.maximum(self._max, rows.max(axis=0))
        self._count += len(rows)

    def _with_quantiles(self, quantiles: FloatArray) -> Statistics:
        std = np.sqrt(self._squared_deviations / self._count)
        figures = {"min": self._min, "max": self._max, "mean": self._mean, "std": std}
        figures |= zip(QUANTILES, quantiles, strict=True)
        statistics: Statistics = {}
        start = 0
        for key, width in self._widths.items():
            statistics[key] = {
                name: values[start : start + width].tolist() for name, values in figures.items()
            }
            start += width
        statistics |= {key: _of_pixels(counts) for key, counts in self._pixel_counts.items()}
        return {key: each | {"count": [self._count]} for key, each in statistics.items()}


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
