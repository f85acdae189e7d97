"""Statistics measured from a dataset's frames, whatever its own files claim."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from franka_vla_core.errors import InputError
from franka_vla_core.support.output import locked, write_atomically
from franka_vla_data.columns import Columns
from franka_vla_data.info import OPENPI_KEYS, STATS_FILE, Feature, Info, read_info
from franka_vla_data.reader import Dataset
from franka_vla_data.statistics import (
    MOMENTS,
    RunningStatistics,
    StoredStatistics,
    read_statistics,
    write_statistics,
)
from franka_vla_data.summary import SUMMARY_FILE

BACKUP_FILE = "meta/stats.original.json"
MAX_MEASURED_WIDTH = 1024
"""Exact quantiles take 0.3 MB a dimension. A wider feature is an embedding, not a state."""


def policy_features(info: Info) -> dict[str, Feature]:
    """Return the vectors that lerobot or openpi gives a policy, and so normalises."""
    return {
        key: info.features[key]
        for key in info.numeric_keys
        if key.startswith(("observation", "action")) or key in OPENPI_KEYS.values()
        if 0 < info.features[key].shape[0] <= MAX_MEASURED_WIDTH
    }


def measure(dataset: Dataset) -> StoredStatistics:
    """Return the exact statistics of the policy's numeric features, over all frames."""
    widths = {key: feature.shape[0] for key, feature in policy_features(dataset.info).items()}
    if not widths or dataset.episode_count == 0:
        return {}

    def episodes() -> Iterator[Columns]:
        return map(dataset.columns, range(dataset.episode_count))

    statistics = RunningStatistics.empty(widths)
    for index, columns in enumerate(episodes()):
        for key, width in widths.items():
            if columns[key].shape[1] != width or not np.isfinite(columns[key]).all():
                raise InputError(
                    f"{key} of episode {index} is not {width} finite numbers a frame. "
                    f"Run `franka-vla check {dataset.root}`."
                )
        statistics = statistics.plus(columns, {})
    return statistics.exact(episodes)


def recompute_statistics(root: Path) -> StoredStatistics:
    """Put measured figures into `stats.json`, and keep the first such file beside it."""
    read_info(root)  # refuses a wrong path before it is locked
    with locked(root):
        measured = measure(Dataset(root))
        if not measured:
            raise InputError(
                f"{root} has no frame with a state or an action, so nothing was changed. Their "
                "keys must be 'state', or start with 'observation' or 'action'."
            )
        stored: StoredStatistics = {}
        if (root / STATS_FILE).exists():
            stored = read_statistics(root)
            if not (root / BACKUP_FILE).exists():
                write_atomically(root / BACKUP_FILE, (root / STATS_FILE).read_bytes())
        if not _have_equal_moments(stored, measured):
            # The frames were edited, and a later writer must not bring the old figures back.
            (root / SUMMARY_FILE).unlink(missing_ok=True)
        write_statistics(root, stored | measured)
    return measured


def _have_equal_moments(stored: StoredStatistics, measured: StoredStatistics) -> bool:
    try:
        return all(
            np.allclose(stored[key][name], figures[name], rtol=1e-9, atol=1e-12)
            for key, figures in measured.items()
            for name in MOMENTS
        )
    except (KeyError, ValueError, TypeError):
        return False
