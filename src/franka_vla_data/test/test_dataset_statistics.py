import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from synthetic_dataset import contents, describe, numbers, write

from franka_vla_data import frame_sample, statistics, summary
from franka_vla_data.frame_sample import FrameSample
from franka_vla_data.measurement import recompute_statistics
from franka_vla_data.quantiles import exact_quantiles
from franka_vla_data.statistics import QUANTILES, read_statistics

LENGTHS = (50, 7, 31, 90)
LEVELS = list(QUANTILES.values())
FINITE = st.floats(width=32, allow_nan=False, allow_infinity=False)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=FINITE))
def test_quantiles_of_batches_equal_those_of_the_whole(rows):
    found = exact_quantiles(lambda: np.array_split(rows, 3), rows.shape, LEVELS)
    error = np.abs(found - np.quantile(rows.astype(float), LEVELS, axis=0))
    assert (error <= 1e-12 * np.abs(rows).max(axis=0).astype(float)).all()


def assert_exact(root, names, lengths=LENGTHS):
    actions = np.concatenate([numbers(*each)[1] for each in enumerate(lengths)]).astype(float)
    exact = {name: getattr(actions, name)(axis=0) for name in ("min", "max", "mean", "std")}
    exact |= zip(QUANTILES, np.quantile(actions, LEVELS, axis=0), strict=True)
    stored = read_statistics(root)["action"]
    for name in ("min", "max", "mean", "std", *names):
        np.testing.assert_allclose(stored[name], exact[name], rtol=1e-9)
    assert stored["count"] == [sum(lengths)]


def test_stored_quantiles_are_over_all_frames_of_all_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(statistics, "SAMPLE_FRAMES", 16)
    for lengths in (LENGTHS[:2], LENGTHS):
        assert_exact(write(tmp_path, describe(cameras=["wrist"]), lengths), QUANTILES, lengths)


def test_a_sample_in_parts_is_saved_as_a_whole_one_is(tmp_path, monkeypatch):
    whole = write(tmp_path / "whole", describe(cameras=["wrist"]), LENGTHS)
    monkeypatch.setattr(frame_sample, "_PART_FRAMES", 20)
    parts = write(tmp_path / "parts", describe(cameras=["wrist"]), LENGTHS)
    assert contents(parts) == contents(whole)
    with np.load(parts / summary.SUMMARY_FILE) as saved:
        assert len(saved["rows"]) == sum(LENGTHS)


def test_past_the_limit_only_quantiles_are_estimates_until_they_are_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(statistics, "SAMPLE_FRAMES", 16)
    monkeypatch.setattr(summary, "EXACT_FRAMES", 64)
    assert_exact(write(tmp_path, describe(cameras=["wrist"]), LENGTHS), [])
    with pytest.raises(AssertionError):
        assert_exact(tmp_path, QUANTILES)
    recompute_statistics(tmp_path)
    assert_exact(write(tmp_path, describe(cameras=["wrist"]), LENGTHS), QUANTILES)


def test_the_sample_is_even_whatever_the_episodes_length_and_grouping(monkeypatch):
    monkeypatch.setattr(frame_sample, "_PART_FRAMES", 100)
    frames = np.arange(256 * 1000)
    rows = np.c_[frames, frames % 256].astype(np.float32)
    sample = FrameSample(1000)
    for part in np.array_split(frames, 331):
        sample = sample.plus(part, rows[part])
    whole = FrameSample(1000).plus(frames, rows)
    assert len(sample.rows) > 1
    np.testing.assert_array_equal(np.concatenate(sample.rows), whole.rows[0])
    assert 500 <= len(whole.rows[0]) <= 1000
    error = np.abs(sample.quantiles(LEVELS) - np.quantile(rows, LEVELS, axis=0))
    assert (error < 0.01 * rows.max(axis=0)).all()
