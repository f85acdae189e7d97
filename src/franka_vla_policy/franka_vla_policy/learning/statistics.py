"""The statistics that lerobot normalizes by, taken from what the network is really given."""

from typing import Self

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.documents import Document

LEAST_SPREAD = 0.02
"""In rad or m. Scaling a column that hardly moves by its own spread would magnify mere noise."""
MOST_SPREADS = 10
"""No training value lies further than this from the centre, once normalized."""


class Statistics(Document):
    """One value for each column, under the names that lerobot reads."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    min: tuple[float, ...]
    max: tuple[float, ...]
    q01: tuple[float, ...]
    q99: tuple[float, ...]

    @classmethod
    def of(cls, rows: FloatArray) -> Self:
        """Describe `rows`, shape (count, columns), with every spread widened to a safe size."""
        lowest, highest, mean = rows.min(axis=0), rows.max(axis=0), rows.mean(axis=0)
        least = np.maximum((highest - lowest) / MOST_SPREADS, LEAST_SPREAD)

        def widened(low: FloatArray, high: FloatArray) -> tuple[FloatArray, FloatArray]:
            centre, spread = (low + high) / 2, np.maximum((high - low) / 2, least)
            return centre - spread, centre + spread

        low, high = widened(lowest, highest)
        q01, q99 = widened(*np.quantile(rows, (0.01, 0.99), axis=0))
        columns = (mean, np.maximum(rows.std(axis=0), least), low, high, q01, q99)
        return cls.model_validate(
            {name: each.tolist() for name, each in zip(cls.model_fields, columns, strict=True)}
        )
