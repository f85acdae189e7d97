"""Episodes that share files, and datasets that change their format."""

import json
import shutil
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from synthetic_dataset import PROMPTS, contents, describe, numbers, picture, psnr_db, stage, write

from franka_vla_core.errors import InputError
from franka_vla_data import episode_rows, gathering
from franka_vla_data.catalog import v30
from franka_vla_data.check import findings
from franka_vla_data.cli import convert
from franka_vla_data.conversion import convert_dataset
from franka_vla_data.reader import Dataset
from franka_vla_data.statistics import read_statistics
from franka_vla_data.video import VideoEncoder
from franka_vla_data.writer import DatasetWriter

WRIST = "observation.images.wrist"
LENGTHS = [5, 6, 7, 8, 9, 4, 3, 11, 5]
DESCRIPTION = describe(cameras=["wrist"])


@pytest.fixture
def small_files(monkeypatch):
    """A video takes the episodes that start within 20 frames, and a data file within 40."""
    monkeypatch.setattr(
        gathering, "FILE_BYTES", 20 * 32 * 16 * 3 * gathering._VIDEO_BYTES_PER_VALUE + 1
    )
    monkeypatch.setattr(gathering, "MAX_FILE_FRAMES", 40)
    monkeypatch.setattr(v30, "EPISODES_PER_LIST", 3)
    monkeypatch.setattr(episode_rows, "ROWS_PER_GROUP", 8)


def assert_whole(dataset, lengths=LENGTHS):
    for index, length in enumerate(lengths):
        episode = dataset.episode(index)
        np.testing.assert_array_equal(episode.actions, numbers(index, length)[1])
        assert (episode.scene, episode.prompt) == ({"seed": index}, PROMPTS[index % 3])
        for frame, image in zip(range(length), dataset.images(index, WRIST), strict=True):
            assert psnr_db(image, picture(index, frame, "wrist")) > 35


def packets(root):
    found = []
    for path in sorted(root.rglob("*.mp4")):
        with av.open(path) as video:
            found += [bytes(each) for each in video.demux() if each.size]
    return found


def test_episodes_share_files_with_the_same_bytes_wherever_a_run_stops(small_files, tmp_path):
    whole = write(tmp_path / "whole", DESCRIPTION, LENGTHS)
    names = {
        top: sorted(p.name for p in (whole / top).rglob("*.*") if p.is_file())
        for top in ("data", "details", "videos")
    }
    assert names == {
        "data": ["file-000.parquet", "file-007.parquet"],
        "details": ["file-000.jsonl", "file-007.jsonl"],
        "videos": ["file-000.mp4", "file-004.mp4", "file-007.mp4"],
    }
    assert_whole(Dataset(whole))
    assert list(findings(Dataset(whole))) == []
    for count in range(1, len(LENGTHS) + 1):
        write(tmp_path / "parts", DESCRIPTION, LENGTHS[:count])
    assert contents(tmp_path / "parts") == contents(whole)


def test_a_shared_file_is_written_a_few_rows_at_a_time(small_files, tmp_path):
    root = write(tmp_path, DESCRIPTION, LENGTHS)
    metadata = pq.read_metadata(root / "data/chunk-000/file-000.parquet")
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    assert sizes == [8, 8, 8, 8, 8, 2]


def test_extending_reads_no_finished_group(small_files, tmp_path):
    root = write(tmp_path / "ours", DESCRIPTION, LENGTHS[:8])
    hidden = {path: path.read_bytes() for path in root.glob("[dv]*/**/file-00[04].*")}
    assert len(hidden) == 4
    for path in hidden:
        path.write_bytes(b"")
    write(root, DESCRIPTION, LENGTHS)
    for path, content in hidden.items():
        path.write_bytes(content)
    assert contents(root) == contents(write(tmp_path / "whole", DESCRIPTION, LENGTHS))


def test_a_reader_finds_episodes_that_were_gathered_after_it_opened(tmp_path):
    with DatasetWriter(tmp_path, DESCRIPTION) as writer:
        for index, length in enumerate(LENGTHS[:3]):
            stage(writer, DESCRIPTION, index, length)
            writer.commit_next()
        dataset = Dataset(tmp_path)
        dataset.episode(0)
    assert_whole(dataset, LENGTHS[:3])


def test_no_picture_of_a_neighbour_in_the_file_is_given(tmp_path):
    dataset = Dataset(write(tmp_path, DESCRIPTION, LENGTHS[:3]))
    (last,) = dataset.images(1, WRIST, first=5)
    assert psnr_db(last, picture(1, 5, "wrist")) > 35
    for first in (-1, 6):
        with pytest.raises(InputError, match=f"no frame {first}. Choose from 0 to 5"):
            dataset.images(1, WRIST, first)


def test_a_gathered_dataset_without_its_counts_is_not_written_over(tmp_path):
    write(tmp_path, DESCRIPTION, LENGTHS[:3])
    for name in ("meta/info.json", ".summary.npz"):
        (tmp_path / name).unlink()
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"info\.json"):
        write(tmp_path, DESCRIPTION, [3])
    assert contents(tmp_path) == before


def test_videos_are_coded_as_browsers_need_them(tmp_path):
    (path,) = write(tmp_path, DESCRIPTION, LENGTHS[:2]).rglob("*.mp4")
    with av.open(path) as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.profile) == (
            "h264",
            "yuv420p",
            "Constrained Baseline",
        )
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_a_dataset_of_the_first_layout_keeps_it_and_its_codec(tmp_path):
    first = describe(cameras=["wrist"], version=1)
    extended = write(write(tmp_path / "old", first, LENGTHS[:1]), DESCRIPTION, LENGTHS[:3])
    assert contents(extended) == contents(write(tmp_path / "whole", first, LENGTHS[:3]))
    assert "pixel_format" not in (extended / "meta/franka_vla.json").read_text()
    for path in (videos := list(extended.rglob("*.mp4"))):
        with av.open(path) as video:
            assert video.streams.video[0].codec_context.pix_fmt == "yuv444p"
    assert len(videos) == 3


@pytest.mark.parametrize("version", [1, 2])
def test_converting_there_and_back_changes_no_number_and_no_packet(version, small_files, tmp_path):
    description = describe(cameras=["wrist"], version=version, source={"format": "v3.0"})
    source = write(tmp_path / "source", description, LENGTHS)
    (source / "meta/notes.txt").write_text("ours")
    before = contents(source)
    for start, to, name in ((source, "v2.1", "there"), (tmp_path / "there", "v3.0", "back")):
        out = tmp_path / name
        assert convert_dataset(start, to, out).encoded_again == 0
        assert_whole(dataset := Dataset(out))
        assert list(findings(dataset)) == []
        assert (dataset.info.codebase_version, dataset.contract) == (to, description.contract)
        assert packets(out) == packets(source)
        assert read_statistics(out) == read_statistics(source)
        assert (out / "meta/notes.txt").read_text() == "ours"
    assert contents(source) == before
    assert len(list(out.rglob("*.mp4"))) == 3
    assert_whole(Dataset(write(out, description, [*LENGTHS, 6])), [*LENGTHS, 6])


def test_only_episodes_that_begin_between_key_frames_are_encoded_again(tmp_path):
    (path,) = write(tmp_path / "source", DESCRIPTION, LENGTHS[:4]).rglob("*.mp4")
    encoder = VideoEncoder(path, (32, 16), 30)
    for index, length in enumerate(LENGTHS[:4]):
        for frame in range(length):
            encoder.add(picture(index, frame, "wrist"))
    encoder.finish()
    # They begin at the frames 0, 5, 11 and 18, and every even one is a key frame.
    assert convert_dataset(tmp_path / "source", "v2.1", tmp_path / "out").encoded_again == 2
    assert_whole(Dataset(tmp_path / "out"), LENGTHS[:4])


def test_a_conversion_that_cannot_be_made_leaves_nothing(tmp_path):
    source = write(tmp_path / "source", DESCRIPTION, LENGTHS[:3])
    for to, out, message in [
        ("v2", tmp_path / "out", "Give v3.0 or v2.1"),
        ("2.1", source, "already in use"),
        ("V3", source / "inner", "lies inside"),
    ]:
        with pytest.raises(InputError, match=message):
            convert(source, to, out)
    (video,) = source.rglob("*.mp4")
    video.write_bytes(video.read_bytes()[:-300])
    with pytest.raises(InputError, match=r"file-000\.mp4 cannot be read"):
        convert(source, "v2.1", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("info.json", '"shape": [\n                8', '"shape": [7', "action is not 5 rows of 7"),
        ("episodes_stats.jsonl", '"mean": [[[', '"mean": [0, [[', "Episode 0"),
        ("episodes_stats.jsonl", '"q10": [[[', '"other": [[[', "Episode 1"),
    ],
)
def test_metadata_that_does_not_fit_the_frames_is_not_converted(tmp_path, file, old, new, cause):
    source = write(tmp_path / "source", describe("v2.1", ["wrist"]), LENGTHS[:2])
    path = source / "meta" / file
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=f"{cause}.*franka-vla check"):
        convert_dataset(source, "v3.0", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [source]


def test_the_contract_outlasts_lerobots_own_edits(tmp_path, monkeypatch):
    tools = pytest.importorskip("lerobot.datasets.dataset_tools")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", Path(tmp_path, "cache"))
    root = write(tmp_path / "ours", DESCRIPTION, LENGTHS[:4])
    ours = tools.LeRobotDataset("lab/ours", root, video_backend="pyav")
    trimmed = tools.delete_episodes(ours, [1], tmp_path / "trimmed", "lab/trimmed")
    parts = tools.split_dataset(ours, {"a": [0], "b": [1, 2, 3]}, tmp_path / "split")
    merged = tools.merge_datasets([parts["a"], parts["b"]], "lab/merged", tmp_path / "merged")
    for edited in (trimmed, parts["b"], merged):
        dataset = Dataset(edited.root)
        assert (dataset.description, dataset.contract) == (None, DESCRIPTION.contract)
        assert not [each for each in findings(dataset) if each.is_error]
    convert_dataset(trimmed.root, "v2.1", tmp_path / "for openpi")
    converted = Dataset(tmp_path / "for openpi")
    assert converted.contract == DESCRIPTION.contract
    for frame, image in zip(range(7), converted.images(1, WRIST), strict=True):
        assert psnr_db(image, picture(2, frame, "wrist")) > 33
    other = shutil.copytree(root, tmp_path / "other")
    info = json.loads((other / "meta/info.json").read_text())
    info["features"]["observation.state"]["info"]["franka_vla.contract"]["arm_model"] = "fr3"
    (other / "meta/info.json").write_text(json.dumps(info))
    with pytest.raises(ValueError, match="Same features"):
        tools.merge_datasets(
            [ours, tools.LeRobotDataset("lab/other", other)], "lab/x", tmp_path / "x"
        )
