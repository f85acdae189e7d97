"""Whether a policy can normalise a dataset's states and actions with its statistics."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import FloatArray
from franka_vla_data.check.issue import DatasetIssue
from franka_vla_data.info import STATS_FILE, Feature, Info
from franka_vla_data.measurement import measure, policy_features
from franka_vla_data.reader import Dataset
from franka_vla_data.statistics import MOMENTS, POOLED, StoredStatistics, read_statistics

NARROW_SHARE = 0.002
"""A dimension is nearly constant if q99 - q01 is below this share of its value, or of the widest
such spread in its feature."""
STALE_SHARE = 0.02
"""A stored figure may be off by this share of its dimension's range."""
_ENDS = ("q01", "q99")
_MISSING = "missing statistics"
_REPAIR = "`franka-vla recompute-stats DATASET` mends this"


def normalisation_findings(dataset: Dataset) -> Iterator[DatasetIssue]:
    features = policy_features(dataset.info)
    yield from _stored_findings(dataset, features)
    stored: StoredStatistics = {}
    measured: StoredStatistics = {}
    # Other checks report a file that cannot be read.
    with suppress(InputError):
        stored = read_statistics(dataset.root)
    with suppress(InputError):
        measured = measure(dataset)
    for key, feature in features.items():
        if any(_figure(stored, key, name, feature) is None for name in _ENDS):
            text = f"{key} has no q01 and q99, which lerobot's Pi 0.5 needs. {_REPAIR}"
            # openpi, which reads v2, computes its own.
            yield DatasetIssue(_MISSING, text, is_error=dataset.info.codebase_version == "v3.0")
        yield from _stale(stored, measured, key, feature)
        yield from _narrow(measured or stored, key, feature)


def _stored_findings(dataset: Dataset, features: Mapping[str, Feature]) -> Iterator[DatasetIssue]:
    info, found = dataset.info, dict[DatasetIssue, None]()
    shapes: dict[tuple[str, str], tuple[int, ...]] = {}
    # In v2.1, lerobot normalises with each episode's figures, which recompute-stats leaves alone.
    remedy = " in episodes_stats.jsonl" if info.codebase_version == "v2.1" else f". {_REPAIR}"
    try:
        for statistics in dataset.catalog.statistics(info):
            for key, feature in features.items():
                absent = [
                    name for name in MOMENTS if _figure(statistics, key, name, feature) is None
                ]
                if absent:
                    text = f"{key} has no {', '.join(absent)} of {feature.shape[0]} finite numbers"
                    found[DatasetIssue(_MISSING, text + remedy)] = None
            for text in _loading_problems(statistics, info, shapes):
                found[DatasetIssue("unusable statistics", text)] = None
            for key in (*info.video_keys, *info.picture_keys):
                if key not in statistics and info.codebase_version != "v3.0":
                    text = f"{key} has none, which lerobot 0.3's trainer needs and openpi does not"
                    found[DatasetIssue(_MISSING, text, is_error=False)] = None
    except InputError as error:
        is_absent = info.codebase_version != "v2.1" and not (dataset.root / STATS_FILE).exists()
        text = f"{STATS_FILE} is missing. {_REPAIR}" if is_absent else str(error)
        found[DatasetIssue(_MISSING, text)] = None
    yield from found


def _stale(
    stored: StoredStatistics, measured: StoredStatistics, key: str, feature: Feature
) -> Iterator[DatasetIssue]:
    low, high = (_figure(measured, key, name, feature) for name in ("min", "max"))
    if low is None or high is None:
        return
    allowed = STALE_SHARE * (high - low) + 1e-4 * np.abs(high) + 1e-6
    for name in (*MOMENTS, *_ENDS):
        claimed, true = _figure(stored, key, name, feature), np.array(measured[key][name])
        if claimed is not None and (is_off := np.abs(claimed - true) > allowed).any():
            worst = is_off.argmax()
            text = (
                f"{STATS_FILE} gives {key} {feature.labels[worst]} a {name} of "
                f"{claimed[worst]:.4g}, and over all frames it is {true[worst]:.4g}. {_REPAIR}"
            )
            yield DatasetIssue("inexact statistics", text, is_error=False)
            return


def _narrow(statistics: StoredStatistics, key: str, feature: Feature) -> Iterator[DatasetIssue]:
    low, high = (_figure(statistics, key, name, feature) for name in _ENDS)
    if low is None or high is None:
        return
    spreads = high - low
    sizes = np.maximum(np.abs(high), spreads.max(initial=0))
    for dimension in np.flatnonzero(spreads <= NARROW_SHARE * sizes):
        text = (
            f"{key} {feature.labels[dimension]} stays at {low[dimension]:.4g} (q99 - q01 is "
            f"{spreads[dimension]:.2g}), so normalising makes any other value huge. "
            "Add episodes that move it, or widen its range for training"
        )
        yield DatasetIssue("constant dimension", text, is_error=False)


def _figure(
    statistics: StoredStatistics, key: str, name: str, feature: Feature
) -> FloatArray | None:
    """Return one finite number a dimension, or None."""
    stored: Any = statistics.get(key, {}).get(name)
    try:
        values = np.array(stored, np.float64).reshape(feature.shape)
    except (ValueError, TypeError, OverflowError):
        return None
    return values if np.isfinite(values).all() else None


def _loading_problems(
    statistics: StoredStatistics, info: Info, shapes: dict[tuple[str, str], tuple[int, ...]]
) -> Iterator[str]:
    """Yield why lerobot cannot load these statistics.

    `shapes` remembers earlier episodes: in v2.1, lerobot stacks the figures of them all.
    """
    is_stacked = info.codebase_version == "v2.1"
    for key, figures in statistics.items():
        for name in dict.fromkeys([*figures, *POOLED * is_stacked]):
            shape = _shape(figures.get(name))
            if name not in figures:
                yield f"{key} has no {name} in some episode"
            elif shape is None:
                if is_stacked or isinstance(figures[name], list):
                    yield f"the {name} of {key} is not an array of numbers"
            elif is_stacked:
                fixed = (1,) if name == "count" else (3, 1, 1) if "image" in key else None
                wanted = fixed or shapes.setdefault((key, name), shape or (1,))
                if shape != wanted and (fixed or name in POOLED):
                    yield f"the {name} of {key} has the shape {list(shape)}, not {list(wanted)}"


def _shape(figure: Any) -> tuple[int, ...] | None:
    try:
        values = np.array(figure)
    except ValueError:
        return None
    return values.shape if values.dtype.kind in "biuf" else None
