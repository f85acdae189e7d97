"""A bounded sample of a growing dataset's frames, from which its quantiles are taken."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from franka_vla_core.support.arrays import FloatArray, IntArray

# Multiples of the golden ratio spread evenly and have no period. Every 256th frame, by contrast,
# would be only the first frame of episodes that are 256 frames long.
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_PART_FRAMES = 4096


@dataclass(frozen=True)
class FrameSample:
    """All frames up to `limit`, and past it an even spread of between half as many and as many.

    Which frames it holds depends only on how many were added, not on how they were grouped.
    """

    limit: int
    halvings: int = 0
    frames: tuple[IntArray, ...] = ()
    """The numbers in the dataset of the frames that are kept, in parts."""
    rows: tuple[NDArray[np.float32], ...] = ()
    """Their values, in the same parts."""

    @property
    def is_whole(self) -> bool:
        return self.halvings == 0

    def plus(self, frames: IntArray, rows: NDArray[np.float32]) -> Self:
        """Return the sample after these further frames."""
        kept = _is_kept(frames, self.halvings)
        halvings, numbers = self.halvings, _extended(self.frames, frames[kept])
        values = _extended(self.rows, rows[kept])
        while sum(map(len, numbers)) > self.limit:
            halvings += 1
            masks = [_is_kept(part, halvings) for part in numbers]
            numbers = tuple(part[mask] for part, mask in zip(numbers, masks, strict=True))
            values = tuple(part[mask] for part, mask in zip(values, masks, strict=True))
        return replace(self, halvings=halvings, frames=numbers, rows=values)

    def quantiles(self, levels: Sequence[float]) -> FloatArray:
        """Return `np.quantile(rows, levels, axis=0)`, with the memory of only one more column."""
        positions = np.asarray(levels) * (sum(map(len, self.rows)) - 1)
        ranks = np.array([np.floor(positions), np.ceil(positions)], np.int64)
        columns = map(np.concatenate, zip(*(part.T for part in self.rows), strict=True))
        below, above = np.stack([np.sort(each)[ranks] for each in columns], -1, dtype=np.float64)
        quantiles: FloatArray = below + (above - below) * (positions % 1)[:, None]
        return quantiles


def _extended[T: np.generic](
    parts: tuple[NDArray[T], ...], more: NDArray[T]
) -> tuple[NDArray[T], ...]:
    """Fill a small last part, so that parts are few and the whole sample is never copied."""
    if parts and len(parts[-1]) < _PART_FRAMES:
        return (*parts[:-1], np.concatenate([parts[-1], more]))
    return (*parts, more)


def _is_kept(frames: IntArray, halvings: int) -> NDArray[np.bool_]:
    return frames.astype(np.uint64) * _GOLDEN_RATIO <= np.uint64((2**64 - 1) >> halvings)
