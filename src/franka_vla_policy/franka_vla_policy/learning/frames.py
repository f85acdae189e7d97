"""A training's pictures: decoded once into a file, or on demand if that is too big."""

import math
import os
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from franka_vla_core.support.arrays import IntArray
from franka_vla_core.support.command_line import progress
from franka_vla_core.support.output import atomic_path
from franka_vla_policy.learning.demonstrations import Demonstrations, Span
from franka_vla_policy.learning.pictures import network_images
from franka_vla_policy.learning.recipe import Recipe

MAX_CACHE_BYTES = 20_000_000_000
_PIXELS_A_THREAD = 25_000
"""With fewer of a frame's pixels each, threads lose more over Python's lock than they gain."""

type Pictures = NDArray[np.uint8]
"""Of shape (rows, cameras, height, width, 3)."""


class Frames:
    """The network's pictures by row: from the cache at `path` if it is whole, or else decoded."""

    def __init__(self, shown: Demonstrations, recipe: Recipe, path: Path) -> None:
        self._shown, self._recipe, self._path = shown, recipe, path
        width, height = recipe.image_size
        self._shape = (len(shown), len(shown.contract.policy.cameras), height, width, 3)
        self.cache_bytes = math.prod(self._shape)
        self._threads = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        self._coming: dict[int, Future[Pictures]] = {}

    @property
    def is_cached(self) -> bool:
        return self._path.exists() and self._path.stat().st_size == self.cache_bytes

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def fill_cache(self) -> None:
        spans, contract = self._shown.spans, self._shown.contract
        lenses = (contract.cameras[name].intrinsics for name in contract.policy.cameras)
        useful_threads = max(
            sum(lens.width * lens.height for lens in lenses) // _PIXELS_A_THREAD, 1
        )
        # A pool of its own, so that no thread still writes when a failure deletes the file.
        with (
            atomic_path(self._path) as scratch,
            ThreadPoolExecutor(min(useful_threads, len(os.sched_getaffinity(0)))) as threads,
            progress("Decoding episodes", len(spans)) as show,
        ):
            scratch.touch()
            for done, _ in enumerate(threads.map(self._store, spans, repeat(scratch)), start=1):
                show(done)

    def expect(self, rows: IntArray) -> None:
        """Begin to decode the rows that will be asked for next."""
        if self._cache is None:
            self._coming = {row: self._decoding(row) for row in rows.tolist()}

    def __getitem__(self, rows: IntArray) -> Pictures:
        if self._cache is not None:
            return self._cache[rows]
        return np.stack([each.result() for each in list(map(self._decoding, rows.tolist()))])

    @cached_property
    def _cache(self) -> Pictures | None:
        """Opened at the first step, by when it has been filled if it ever will be."""
        return np.memmap(self._path, np.uint8, "r", shape=self._shape) if self.is_cached else None

    def _decoding(self, row: int) -> Future[Pictures]:
        return self._coming.get(row) or self._threads.submit(self._decode, row)

    def _decode(self, row: int) -> Pictures:
        span, recipe = self._shown.span_of(row), self._recipe
        with closing(self._shown.requests(span, row - span.rows.start)) as requests:
            return network_images(
                self._shown.contract, next(requests), recipe.image_size, recipe.fit
            )

    def _store(self, span: Span, path: Path) -> None:
        shown, recipe = self._shown, self._recipe
        # Not through a memory map, where a disk that fills up would kill the process.
        with path.open("r+b") as file:
            for row, request in zip(span.rows, shown.requests(span), strict=True):
                images = network_images(shown.contract, request, recipe.image_size, recipe.fit)
                file.seek(row * images.nbytes)
                file.write(images.tobytes())
