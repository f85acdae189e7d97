"""Whether lerobot can load the stored statistics, of every feature and not only a policy's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from franka_vla_data.info import Info
from franka_vla_data.statistics import Statistics

_COMBINED = ("min", "max", "mean", "std", "count")


def loading_problems(
    statistics: Statistics, info: Info, shapes: dict[tuple[str, str], tuple[int, ...]]
) -> Iterator[str]:
    """`shapes` remembers earlier episodes: in v2.1, lerobot stacks the figures of them all."""
    is_stacked = info.codebase_version == "v2.1"
    for key, figures in statistics.items():
        for name in dict.fromkeys([*figures, *_COMBINED * is_stacked]):
            shape = _shape(figures.get(name))
            if name not in figures:
                yield f"{key} has no {name} in some episode"
            elif shape is None:
                if is_stacked or isinstance(figures[name], list):
                    yield f"the {name} of {key} is not an array of numbers"
            elif is_stacked:
                fixed = (1,) if name == "count" else (3, 1, 1) if "image" in key else None
                wanted = fixed or shapes.setdefault((key, name), shape or (1,))
                if shape != wanted and (fixed or name in _COMBINED):
                    yield f"the {name} of {key} has the shape {list(shape)}, not {list(wanted)}"


def _shape(figure: Any) -> tuple[int, ...] | None:
    try:
        values = np.array(figure)
    except ValueError:
        return None
    return values.shape if values.dtype.kind in "biuf" else None
