import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from synthetic_dataset import FORMATS, PROMPTS, contents, describe, numbers, picture, psnr_db, write

from franka_vla_core.errors import InputError
from franka_vla_data.check import findings
from franka_vla_data.cli import check_dataset, recompute_stats
from franka_vla_data.reader import Dataset
from franka_vla_data.statistics import read_statistics
from franka_vla_data.video import VideoEncoder

LENGTHS = (8, 9, 10)
WRIST = "observation.images.wrist"


def made(root, format="v3.0", edit=None):
    """In the first layout, where one episode's files can be damaged alone."""
    return write(root, describe(format, ["wrist"], version=1), LENGTHS, edit)


def found(root):
    return [(each.kind, each.text, each.is_error) for each in findings(Dataset(root))]


def edit_json(path, edit):
    data = json.loads(path.read_text())
    edit(data)
    path.write_text(json.dumps(data))


def edit_table(path, edit):
    table = pq.read_table(path)
    columns = table.to_pydict()
    edit(columns)
    pq.write_table(pa.table(columns, table.schema), path)


def data_file(root):
    return root / Dataset(root).entry(1).data_file


def video_file(root):
    return root / Dataset(root).entry(1).videos[WRIST].file


def set_value(key, value):
    return lambda root: edit_table(data_file(root), lambda table: table[key].__setitem__(4, value))


def drop_a_row(root):
    edit_table(data_file(root), lambda table: [column.pop() for column in table.values()])


def use_a_shorter_video(root):
    shutil.copy(root / Dataset(root).entry(0).videos[WRIST].file, video_file(root))


def cut_off(path):
    path.write_bytes(path.read_bytes()[:-400])


def set_info(**fields):
    return lambda root: edit_json(root / "meta/info.json", lambda info: info.update(fields))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("damage", "kind", "words"),
    [
        (set_info(features={}), "missing feature", "does not declare timestamp"),
        (set_value("timestamp", 0.2), "timestamp gap", "episode 1: frame 4 is at 0.2000 s"),
        (set_value("index", 3), "numbering", "frame 4 has index 3, not 12"),
        (set_value("task_index", 7), "missing prompt", "task_index 7"),
        (set_value("action", [np.nan] * 8), "not a number", "action is NaN or infinite in frame 4"),
        (drop_a_row, "frame count", "has 8 frames, and meta/ says 9"),
        (use_a_shorter_video, "frame count", f"episode 1: {WRIST} has 8 frames"),
        (set_info(total_frames=28), "frame count", "counts 28 frames, and the episodes have 27"),
        (set_info(total_episodes=4), "episode count", "counts 4 episodes, and meta/ lists 3"),
        (lambda root: cut_off(data_file(root)), "unreadable", ".parquet cannot be read"),
        (lambda root: cut_off(video_file(root)), "unreadable", ".mp4 cannot be read"),
        (lambda root: video_file(root).unlink(), "unreadable", ".mp4 is missing"),
    ],
)
def test_damage_is_named(format, damage, kind, words, tmp_path):
    damage(made(tmp_path, format))
    errors = [(its_kind, text) for its_kind, text, is_error in found(tmp_path) if is_error]
    assert (errors[0][0], words in errors[0][1]) == (kind, True), errors


def test_missing_quantiles_are_found_and_mended(tmp_path, capsys):
    whole = read_statistics(made(tmp_path))

    def keep_only_moments(statistics):
        for key, figures in statistics.items():
            statistics[key] = {name: figures[name] for name in figures if name[0] != "q"}

    edit_json(tmp_path / "meta/stats.json", keep_only_moments)
    before = (tmp_path / "meta/stats.json").read_bytes()
    with pytest.raises(InputError, match="2 errors"):
        check_dataset(tmp_path)
    assert "error: missing statistics: action has no q01 and q99" in capsys.readouterr().out
    recompute_stats(tmp_path)
    check_dataset(tmp_path)
    assert read_statistics(tmp_path)["action"] == whole["action"]
    assert WRIST in read_statistics(tmp_path)
    assert (tmp_path / "meta/stats.original.json").read_bytes() == before


@pytest.mark.parametrize(
    ("format", "name"), [("v3.0", "stats.json"), ("v2.1", "episodes_stats.jsonl")]
)
def test_a_missing_statistics_file_is_an_error(format, name, tmp_path):
    (made(tmp_path, format) / "meta" / name).unlink()
    kind, text, is_error = found(tmp_path)[0]
    assert (kind, f"{name} is missing" in text, is_error) == ("missing statistics", True, True)


def test_quantiles_that_are_not_over_all_frames_are_found(tmp_path):
    averaged = np.mean([np.quantile(numbers(*e)[1], 0.01, axis=0) for e in enumerate(LENGTHS)], 0)
    path = made(tmp_path) / "meta/stats.json"
    edit_json(path, lambda statistics: statistics["action"].update(q01=averaged.tolist()))
    [(kind, text, is_error)] = found(tmp_path)
    assert (kind, "a q01 of" in text, is_error) == ("inexact statistics", True, False)


@pytest.mark.parametrize(("centre", "jitter"), [(1.569, 0.0005), (0.0, 0.0005), (0.04, 0.0)])
def test_a_joint_that_hardly_moves_is_found(centre, jitter, tmp_path):
    def hold_joint_6(_, actions):
        actions[:, 5] = centre + np.linspace(-jitter, jitter, len(actions))

    [(kind, text, _)] = found(made(tmp_path, edit=hold_joint_6))
    assert (kind, text.startswith("action joint6 stays at")) == ("constant dimension", True)


def as_lerobot_packs_it(root, drift_s=0.0):
    """Put all episodes in one data file and one video, with no file of ours."""
    shutil.rmtree(made(root) / "details")
    (root / "meta/franka_vla.json").unlink()
    data = sorted(root.glob("data/*/*"))
    pq.write_table(pa.concat_tables(map(pq.read_table, data)), data[0])
    videos = sorted(root.glob("videos/*/*/*"))
    encoder = VideoEncoder(videos[0], (32, 16), 30, "yuv444p")
    for episode, length in enumerate(LENGTHS):
        for frame in range(length):
            encoder.add(picture(episode, frame, "wrist"))
    encoder.finish()
    for path in data[1:] + videos[1:]:
        path.unlink()
    edges_s = np.cumsum([0, *LENGTHS]) / 30 + [0, 0, drift_s, drift_s]
    shared = {"data/file_index": [0] * 3, f"videos/{WRIST}/file_index": [0] * 3}
    shared |= {f"videos/{WRIST}/from_timestamp": edges_s[:-1]}
    shared |= {f"videos/{WRIST}/to_timestamp": edges_s[1:]}
    edit_table(root / "meta/episodes/chunk-000/file-000.parquet", lambda rows: rows.update(shared))
    path = root / "meta/tasks.parquet"
    layout = pq.read_schema(path).metadata[b"pandas"].replace(b'"task"', b'"__index_level_0__"')
    prompts = {"task_index": [0, 1, 2], "__index_level_0__": PROMPTS}
    pq.write_table(pa.table(prompts, metadata={"pandas": layout}), path)
    return root


def test_episodes_that_share_files_are_read_and_pass(tmp_path):
    dataset = Dataset(as_lerobot_packs_it(tmp_path))
    assert found(tmp_path) == []
    episode = dataset.episode(2)
    assert (dataset.contract, episode.scene, episode.prompt) == (None, None, PROMPTS[2])
    np.testing.assert_array_equal(episode.actions, numbers(2, 10)[1])
    for frame, image in zip(range(10), dataset.images(2, WRIST), strict=True):
        assert psnr_db(image, picture(2, frame, "wrist")) > 35


@pytest.mark.parametrize(("drift_s", "kind"), [(0.002, "timestamp gap"), (1 / 30, "frame count")])
def test_offsets_that_drift_from_the_video_are_found(drift_s, kind, tmp_path):
    problems = found(as_lerobot_packs_it(tmp_path, drift_s))
    assert (problems[-1][0], problems[-1][1].startswith(f"episode 2: {WRIST}")) == (kind, True)


@pytest.mark.parametrize("names", [[list("abcdefgh")], {"motors": list("abcdefgh")}])
def test_names_are_read_in_each_form(names, tmp_path):
    path = made(tmp_path, "v2.1") / "meta/info.json"
    edit_json(path, lambda info: info["features"]["action"].update(names=names))
    assert Dataset(tmp_path).info.features["action"].labels == list("abcdefgh")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (set_info(codebase_version="v1.6"), "format v1.6, and only v3.0, v2.1 and v2.0"),
        (set_info(data_path="../{chunk_index}.parquet"), "inside the dataset"),
        (set_info(fps=0), "fps"),
        (lambda root: (root / "meta/info.json").write_text("{"), "info.json cannot be read"),
        (lambda root: shutil.rmtree(root / "meta"), "not a LeRobot dataset"),
        (lambda root: cut_off(next(root.glob("meta/episodes/*/*"))), "parquet cannot be read"),
    ],
)
def test_unreadable_metadata_gets_one_message(damage, message, tmp_path):
    damage(made(tmp_path))
    before = contents(tmp_path)
    for command in (check_dataset, recompute_stats):
        with pytest.raises(InputError, match=message):
            command(tmp_path)
    assert contents(tmp_path) == before
