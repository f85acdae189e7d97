"""Picking joints out of a message by name, since drivers list them in any order."""

from collections.abc import Sequence

import numpy as np

from franka_vla_core.arrays import FloatArray


def by_name(wanted: Sequence[str], names: Sequence[str], values: Sequence[float]) -> FloatArray:
    """Return the wanted joints' values. A missing one is NaN, which the guards refuse."""
    found = dict(zip(names, values, strict=False))
    return np.array([found.get(name, np.nan) for name in wanted])
