import errno
import itertools
import json
import shutil
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from interruptions import LENGTHS, before_each_step, killed_commits
from synthetic_dataset import (
    FORMATS,
    PROMPTS,
    contents,
    describe,
    numbers,
    picture,
    psnr_db,
    stage,
    write,
)

from franka_vla_core.errors import InputError
from franka_vla_data import statistics, summary
from franka_vla_data import writer as writer_module
from franka_vla_data.check import findings
from franka_vla_data.labels import FrameLabels
from franka_vla_data.measurement import recompute_statistics
from franka_vla_data.reader import Dataset
from franka_vla_data.recorder import EpisodeRecorder
from franka_vla_data.writer import DatasetWriter


@pytest.mark.parametrize("format", FORMATS)
def test_the_reader_returns_what_was_recorded(format, tmp_path):
    description = describe(format)
    dataset = Dataset(write(tmp_path, description, LENGTHS))
    assert (dataset.episode_count, dataset.contract) == (3, description.contract)
    episode = dataset.episode(1)
    states, actions, _ = numbers(1, 5)
    np.testing.assert_array_equal(episode.states, states)
    np.testing.assert_array_equal(episode.actions, actions)
    assert (episode.prompt, episode.scene) == (PROMPTS[1], {"seed": 1})
    images = list(dataset.images(1, "observation.images.front_2"))
    assert [psnr_db(each, picture(1, i, "front_2")) > 35 for i, each in enumerate(images)] == [
        1
    ] * 5
    assert list(findings(dataset)) == []
    with pytest.raises(InputError, match=r"no episode 3\. Choose from 0 to 2"):
        dataset.episode(3)


@pytest.mark.parametrize("size", [(16, 16), (75, 33), (128, 96)])
def test_even_noise_keeps_35_db_of_brightness_and_labels_every_bit(size, tmp_path):
    description = describe(cameras=["wrist"], size=size, labels=True)
    random, shape = np.random.default_rng(0), size[::-1]
    images = [random.normal(128, sigma, (*shape, 3)) for sigma in (2, 4, 7, 12, 60, 1000)]
    images = [image.clip(0, 255).astype(np.uint8) for image in images]
    labels = [
        FrameLabels(random.random(shape, np.float32), random.integers(256, size=shape, dtype="u1"))
        for _ in images
    ]
    states, actions, forces = numbers(0, len(images))
    with DatasetWriter(tmp_path, description) as writer:
        with EpisodeRecorder(writer.staging_folder(0), description) as recorder:
            for image, label in zip(images, labels, strict=True):
                recorder.add_frame({"wrist": image}, {"wrist": label})
            recorder.finish(states, actions, "look", extras={"force": forces})
        writer.commit_next()
    dataset = Dataset(tmp_path)
    decoded = dataset.images(0, "observation.images.wrist")
    luma = (0.299, 0.587, 0.114)
    errors_db = [psnr_db(a @ luma, b @ luma) for a, b in zip(decoded, images, strict=True)]
    assert min(errors_db[:-2]) >= 35
    assert min(errors_db) >= 30  # Where colours leave the range of RGB, brightness is clipped too.
    np.testing.assert_equal(list(dataset.labels(0, "wrist")), labels)
    with pytest.raises(InputError, match=r"no camera 'hand'\. Use .*wrist"):
        dataset.labels(0, "hand")
    assert dataset.info.video_keys == ["observation.images.wrist"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_commit_killed_at_any_step_resumes_to_the_same_bytes(format, tmp_path):
    description = describe(format)
    killed = killed_commits(tmp_path, description)
    assert len(killed) >= 8
    for root in killed:
        with DatasetWriter(root, description) as writer:
            writer.commit_next()
        assert contents(root) == contents(tmp_path / "whole")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("lasting", [True, False], ids=["full disk", "Ctrl+C"])
def test_a_commit_that_fails_at_any_step_loses_nothing(format, lasting, tmp_path):
    description = describe(format, ["wrist"])
    whole = contents(write(tmp_path / "whole", description, LENGTHS))
    start = write(tmp_path / "start", description, LENGTHS[:2])
    with DatasetWriter(start, description) as writer:
        stage(writer, description, 2, LENGTHS[2])
    for failing_step in itertools.count():
        root, steps = shutil.copytree(start, tmp_path / str(failing_step)), itertools.count()

        def fail(steps=steps, failing_step=failing_step):
            step = next(steps)
            if lasting and step >= failing_step:
                raise OSError(errno.ENOSPC, "No space left on device")
            if step == failing_step:
                raise KeyboardInterrupt

        try:
            with before_each_step(fail):
                write(root, description, LENGTHS)
        except (OSError, KeyboardInterrupt):
            assert not any(finding.is_error for finding in findings(Dataset(root)))
            with DatasetWriter(root, description) as writer:
                writer.commit_next()
            assert contents(root) == whole
        else:
            break
    assert failing_step > 10


def test_episodes_staged_out_of_order_wait_and_survive_a_restart(tmp_path):
    description = describe()
    with DatasetWriter(tmp_path, description) as writer:
        stage(writer, description, 1)
        assert not writer.commit_next()
    with DatasetWriter(tmp_path, description) as writer:
        stage(writer, description, 0)
        assert [writer.commit_next() for _ in range(3)] == [True, True, False]
    np.testing.assert_array_equal(Dataset(tmp_path).episode(1).states, numbers(1, 6)[0])


def test_an_unfinished_or_wrong_episode_leaves_nothing(tmp_path):
    description = describe()
    with DatasetWriter(tmp_path, description) as writer:
        with EpisodeRecorder(writer.staging_folder(0), description) as recorder:
            with pytest.raises(ValueError, match=r"front_1 must be uint8 of shape \(16, 32, 3\)"):
                recorder.add_frame({"front_1": np.zeros((3, 16, 32), np.uint8)})
            with pytest.raises(ValueError, match="needs frames"):
                recorder.finish(*numbers(0, 2)[:2], "two rows and no picture")
        with pytest.raises(ValueError, match="NaN"):
            stage(writer, description, 0, edit=lambda states, _: states.fill(np.nan))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"format": "v2.1", "source": {"seed": 1}}, "format is v3.0 there and v2.1 here"),
        ({"source": {"seed": 2}}, "seed is 1 there and 2 here"),
        ({"size": (64, 48), "source": {"seed": 1}}, "width is 32 there and 64 here"),
    ],
)
def test_other_settings_are_refused(other, message, tmp_path):
    before = contents(write(tmp_path, describe(source={"seed": 1}), [3]))
    with pytest.raises(InputError, match=message):
        write(tmp_path, describe(**other), [3, 3])
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "meta/info.json"])
def test_somebody_elses_folder_is_refused(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    for root in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match="already in use"):
            write(root, describe(), [3])
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize(
    "name", ["meta/info.json", "meta/tasks.jsonl", "data/chunk-000/episode_000002.parquet"]
)
def test_a_damaged_dataset_is_not_written_over(name, tmp_path):
    (write(tmp_path, describe("v2.1"), LENGTHS) / name).unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        write(tmp_path, describe("v2.1"), [3] * 4)
    assert contents(tmp_path) == before


def test_a_second_writer_is_refused(tmp_path):
    description = describe()
    with DatasetWriter(tmp_path, description) as writer:
        stage(writer, description, 0)
        with pytest.raises(InputError, match="Another process"):
            write(tmp_path, description, [3])
        assert writer.commit_next()


def test_the_card_follows_the_dataset_until_it_is_edited(tmp_path):
    description, card = describe(source={"task": "```\n# not a heading"}), tmp_path / "README.md"
    write(tmp_path, description, [3])
    write(tmp_path, description, [3, 4])
    assert "| 2 | 7 | 30 |" in card.read_text()
    assert json.loads(card.read_text().split("\n```")[1].removeprefix("json")) == description.source
    card.write_text(edited := card.read_text() + "Ours, by the lab.\n")
    write(tmp_path, description, [3, 4, 5])
    assert card.read_text() == edited


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(statistics, "SAMPLE_FRAMES", 4)
    monkeypatch.setattr(summary, "EXACT_FRAMES", 16)
    monkeypatch.setattr(writer_module, "EPISODES_PER_SAVE", 3)


@pytest.mark.parametrize("format", FORMATS)
def test_resuming_needs_no_earlier_episode_and_gives_the_same_bytes(format, small_limits, tmp_path):
    description, lengths = describe(format, ["wrist"], version=1), [5, 6, 7, 8, 9, 4]
    killed = []
    with DatasetWriter(tmp_path / "whole", description) as writer:
        for episode, length in enumerate(lengths):
            stage(writer, description, episode, length)
            writer.commit_next()
            killed.append(shutil.copytree(tmp_path / "whole", tmp_path / f"killed {episode}"))
    stopped = write(tmp_path / "stopped", description, lengths[:4])
    for root in (*killed[2:], stopped):
        early = [*sorted(root.glob("data/*/*"))[:2], *sorted(root.glob("details/*/*"))[:3]]
        hidden = {path: path.read_bytes() for path in early}
        for path in early:
            path.unlink()
        write(root, description, lengths)
        for path, content in hidden.items():
            path.write_bytes(content)
        assert contents(root) == contents(tmp_path / "whole")


@pytest.mark.parametrize("fault", ["missing", "cut short", "one bit", "of another dataset"])
def test_a_summary_that_does_not_fit_is_made_again(fault, small_limits, tmp_path):
    description, lengths = describe(cameras=["wrist"]), [5, 6, 7, 8, 9]
    path = write(tmp_path / "ours", description, lengths[:4]) / summary.SUMMARY_FILE
    content = bytearray(path.read_bytes())
    path.unlink()
    if fault == "of another dataset":
        shutil.copy(write(tmp_path / "other", description, [3]) / path.name, path)
    elif fault != "missing":
        content[-1000] ^= 1
        path.write_bytes(content[:2000] if fault == "cut short" else content)
    write(tmp_path / "ours", description, lengths)
    assert contents(tmp_path / "ours") == contents(write(tmp_path / "whole", description, lengths))


def test_edited_frames_count_once_their_statistics_are_recomputed(tmp_path):
    description = describe(cameras=["wrist"])
    table = pq.read_table(path := min(write(tmp_path, description, [3, 4]).glob("data/*/*")))
    actions = pa.array([[99.0] * 8] * 7, table["action"].type)
    pq.write_table(table.set_column(1, "action", actions), path)
    recompute_statistics(tmp_path)
    write(tmp_path, description, [3, 4, 5])
    assert statistics.read_statistics(tmp_path)["action"]["max"] == [99] * 8


def test_notes_are_counted_over_all_runs(tmp_path):
    description = describe(cameras=["wrist"])
    for notes in ({"failed_attempts": ["slip", "slip"]}, {"scene_version": 2}):
        with DatasetWriter(tmp_path, description) as writer:
            stage(writer, description, writer.episode_count, notes=notes)
            writer.commit_next()
    assert writer.note_counts("failed_attempts") == Counter(slip=2)
    assert writer.note_counts("scene_version") == {"2": 1}


def test_lists_saved_without_their_last_newline_are_extended(tmp_path):
    description = describe("v2.1", ["wrist"])
    for path in write(tmp_path / "edited", description, LENGTHS[:2]).glob("meta/*.jsonl"):
        path.write_bytes(path.read_bytes().rstrip())
    roots = (write(tmp_path / name, description, LENGTHS) for name in ("edited", "whole"))
    assert contents(next(roots)) == contents(next(roots))
