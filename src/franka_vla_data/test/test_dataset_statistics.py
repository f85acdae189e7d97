import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from synthetic_dataset import describe, numbers, stage

from franka_vla_data import statistics
from franka_vla_data.quantiles import exact_quantiles
from franka_vla_data.statistics import QUANTILES, RunningStatistics, read_statistics
from franka_vla_data.writer import DatasetWriter

LEVELS = list(QUANTILES.values())
FINITE = st.floats(width=32, allow_nan=False, allow_infinity=False)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=FINITE))
def test_quantiles_of_batches_equal_those_of_the_whole(rows):
    found = exact_quantiles(lambda: np.array_split(rows, 3), rows.shape, LEVELS)
    error = np.abs(found - np.quantile(rows.astype(float), LEVELS, axis=0))
    assert (error <= 1e-12 * np.abs(rows).max(axis=0).astype(float)).all()


def test_stored_quantiles_are_over_all_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(statistics, "SAMPLE_FRAMES", 16)
    description, lengths = describe(cameras=["wrist"]), (50, 7, 31, 90)
    with DatasetWriter(tmp_path, description) as writer:
        for episode, length in enumerate(lengths):
            stage(writer, description, episode, length)
            writer.commit_next()
    actions = np.concatenate([numbers(*each)[1] for each in enumerate(lengths)]).astype(float)
    stored = read_statistics(tmp_path)["action"]
    found = [stored[name] for name in QUANTILES]
    np.testing.assert_allclose(found, np.quantile(actions, LEVELS, axis=0), rtol=1e-12)
    for name in ("min", "max", "mean", "std"):
        np.testing.assert_allclose(stored[name], getattr(actions, name)(axis=0), rtol=1e-9)
    assert stored["count"] == [sum(lengths)]


def test_the_running_estimate_is_of_evenly_spaced_frames():
    running, rows = RunningStatistics({"x": 1}), np.arange(100_000, dtype=np.float32)[:, None]
    for episode in np.array_split(rows, 331):
        running.add({"x": episode}, {})
    found = [running.estimate()["x"][name] for name in QUANTILES]
    np.testing.assert_array_equal(found, np.quantile(rows[::16].astype(float), LEVELS, axis=0))
