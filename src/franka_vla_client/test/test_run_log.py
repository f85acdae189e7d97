import errno
import io
import json
import subprocess
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from logged_run import (
    COLOURS,
    COMPLETED,
    EPOCH_NS,
    HOME,
    RIG,
    log_five_seconds,
    move,
    open_log,
    padded_images,
    state_at,
)
from mcap.reader import make_reader
from mcap.writer import Writer
from PIL import Image

from franka_vla_client.cli import report
from franka_vla_client.log import writer as log_writer
from franka_vla_client.log.reader import read_log
from franka_vla_client.log.summary import RunSummary
from franka_vla_client.run_folder import complete_run_folder
from franka_vla_core.errors import Fault, InputError

FILES = {"run.mcap", "summary.json", "report.html"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    log = open_log(tmp_path_factory.mktemp("run"))
    log_five_seconds(log)
    log.finish(COMPLETED)
    return log.folder


@pytest.fixture(scope="module")
def messages(folder):
    """Each topic's (log time, message), decoded by another library from the log's own schemas."""
    decoder = pytest.importorskip("mcap_ros2.decoder")
    found = defaultdict(list)
    with (folder / "run.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[decoder.DecoderFactory()])
        assert reader.get_header().profile == "ros2"
        for _, channel, record, message in reader.iter_decoded_messages():
            found[channel.topic].append((record.log_time, message))
    return found


def nanoseconds(stamp):
    return stamp.sec * 10**9 + stamp.nanosec


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_state_and_command_share_their_joints_and_exact_times(messages):
    expected_ns = [EPOCH_NS + tick * 20_000_000 for tick in range(251)]
    for topic in ("/vla/state", "/vla/command", "/vla/reference"):
        assert [time_ns for time_ns, _ in messages[topic]] == expected_ns
        assert [nanoseconds(each.header.stamp) for _, each in messages[topic]] == expected_ns
    state, command = messages["/vla/state"][0][1], messages["/vla/command"][0][1]
    assert state.name == command.name == [*RIG.arm.joint_names, *RIG.arm.finger_names]
    assert list(state.position[7:]) == [0.039, 0.04]
    assert list(command.position) == [*(HOME + 0.01), 0.02, 0.02]


def test_a_goal_is_logged_as_sent_and_a_rejected_one_apart(messages):
    [(sent_ns, goal)] = messages["/vla/goal"]
    assert sent_ns == nanoseconds(goal.header.stamp) == EPOCH_NS + 10**9
    assert goal.joint_names == list(RIG.arm.joint_names)
    assert [nanoseconds(point.time_from_start) for point in goal.points] == [10**8, 21 * 10**8]
    assert list(goal.points[1].positions) == list(HOME + 0.1)
    assert len(messages["/vla/rejected_goal"]) == 1


def test_chunks_images_and_events_are_ros_messages(messages):
    chunk = messages["/vla/chunk"][0][1]
    assert [dimension.size for dimension in chunk.layout.dim] == [50, 14]
    assert np.isnan(chunk.data).sum() == 700
    image = Image.open(io.BytesIO(bytes(messages["/vla/request/wrist/compressed"][0][1].data)))
    assert image.size == (224, 224)
    assert image.getpixel((100, 100)) == pytest.approx(COLOURS["wrist"], abs=3)
    events = [json.loads(event.data) for _, event in messages["/vla/event"]]
    assert {"kind": "grip", "close": True} in events


def test_our_reader_agrees_with_the_other_library(folder, messages):
    recording = read_log(folder / "run.mcap")
    for name in ("state", "command", "reference"):
        expected = [message.position for _, message in messages[f"/vla/{name}"]]
        np.testing.assert_array_equal(getattr(recording, name).values, expected)


def test_the_summary_has_the_runs_figures(folder):
    summary = RunSummary.model_validate_json((folder / "summary.json").read_text())
    assert (summary.result, summary.duration_s) == (COMPLETED, 5)
    assert (summary.goals, summary.rejected_goals, summary.gripper_changes) == (1, 1, 1)
    assert summary.idle_share == pytest.approx(0.4 / 4)
    assert summary.tracking_error.max_rad == pytest.approx(0.004)
    assert (summary.latency.first_s, summary.latency.median_s) == pytest.approx((1.0, 0.4))
    assert summary.limit_shares.velocity == pytest.approx(1.875 * 0.1 / 2 / 0.2175, rel=1e-4)
    assert summary.max_external_force_n == 1.5


def test_the_log_alone_rebuilds_the_same_summary(folder, tmp_path):
    (tmp_path / "run.mcap").write_bytes((folder / "run.mcap").read_bytes())
    report(tmp_path / "run.mcap")
    assert (tmp_path / "summary.json").read_text() == (folder / "summary.json").read_text()
    assert {path.name for path in tmp_path.iterdir()} == FILES


def test_a_folder_in_use_is_left_alone(folder):
    before = (folder / "run.mcap").read_bytes()
    with pytest.raises(InputError, match="already in use"):
        open_log(folder)
    assert (folder / "run.mcap").read_bytes() == before


def test_a_fault_before_anything_was_logged_leaves_a_complete_folder(tmp_path):
    summary = open_log(tmp_path).finish(COMPLETED.with_fault("The server died."))
    assert (summary.result.fault, summary.limit_shares) == ("The server died.", None)
    assert {path.name for path in tmp_path.iterdir()} == FILES
    assert "The server died." in (tmp_path / "report.html").read_text()


def test_a_killed_run_is_reported_up_to_its_last_moments(tmp_path, capsys):
    script = (
        "import sys, pathlib, logged_run as run; log = run.open_log(pathlib.Path(sys.argv[1]));"
        "run.log_five_seconds(log); log.event(6, 'note', message='last'); input('ready')"
    )
    search = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); "
    command = [sys.executable, "-c", search + script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        try:
            assert client.stdout.read(5) == b"ready"
            wait_for(lambda: read_log(tmp_path / "run.mcap").end_s == 6)
        finally:
            client.kill()
    report(tmp_path)
    summary = RunSummary.model_validate_json((tmp_path / "summary.json").read_text())
    assert (summary.result.outcome, summary.result.at_rest) == ("cut_off", False)
    assert (summary.duration_s, summary.goals, summary.result.chunks) == (6, 1, 3)
    assert "The run was cut off" in capsys.readouterr().out
    assert "Run cut off" in (tmp_path / "report.html").read_text()


def test_a_log_that_ends_at_any_byte_gives_what_came_before(tmp_path):
    log = open_log(tmp_path / "run")
    path = tmp_path / "run" / "run.mcap"
    header_bytes = path.stat().st_size
    for count in (1, 2):
        log.state(state_at(count))
        wait_for(lambda count=count: len(read_log(path).state) == count)
    log.finish(COMPLETED)
    whole, counts = path.read_bytes(), []
    for end in range(header_bytes, len(whole), 23):
        for rest in (b"", bytes(600)):  # After a power cut a file may end in zeros.
            (tmp_path / "cut.mcap").write_bytes(whole[:end] + rest)
            counts.append(len(read_log(tmp_path / "cut.mcap").state))
    assert counts[::2] == sorted(counts[::2])
    assert set(counts) == {0, 1, 2}


@pytest.mark.parametrize("content", [None, b"", b"not a log at all"])
def test_something_else_than_a_run_is_one_message(tmp_path, content):
    if content is not None:
        (tmp_path / "run.mcap").write_bytes(content)
    with pytest.raises(InputError, match="Give the folder that a run wrote"):
        complete_run_folder(tmp_path)


def test_a_full_disk_is_one_fault_and_never_interrupts_braking(tmp_path, monkeypatch):
    log = open_log(tmp_path)
    monkeypatch.setattr(Writer, "flush", no_space)
    wait_for(lambda: log._writer.failure)
    log.state(state_at(0))
    log.command(0, np.zeros(8))
    log.reference(0, HOME)
    log.goal(0, move(0, 1, HOME, HOME))
    log.event(0, "fault", message="Stopped.")
    with pytest.raises(Fault, match="No space left on device") as raised:
        log.chunk(0, np.zeros((50, 8)))
    log.images(0, padded_images(), sent=True)

    monkeypatch.setattr("franka_vla_client.run_folder.write_atomically", no_space)
    result = log.finish(COMPLETED.with_fault(str(raised.value))).result
    assert (result.outcome, result.at_rest) == ("fault", True)
    assert result.fault.count("run.mcap could not be written") == 1
    assert "The report could not be written" in result.fault


def test_rebuilding_keeps_a_result_that_the_failed_log_could_not_take(tmp_path, monkeypatch):
    log = open_log(tmp_path)
    monkeypatch.setattr(Writer, "flush", no_space)
    result = log.finish(COMPLETED).result
    assert "No space left on device" in result.fault
    assert complete_run_folder(tmp_path).result == result


def test_a_stalled_disk_costs_video_frames_first_and_bounded_memory(tmp_path, monkeypatch):
    stalled, released = threading.Event(), threading.Event()
    monkeypatch.setattr(log_writer, "MAX_OPTIONAL_BACKLOG_BYTES", 10**6)
    monkeypatch.setattr(log_writer, "MAX_BACKLOG_BYTES", 3 * 10**6)
    log = open_log(tmp_path)
    monkeypatch.setattr(Writer, "flush", lambda _: (stalled.set(), released.wait(60)))
    assert stalled.wait(60)
    for sent in [False] * 20 + [True] * 3:
        log.images(0, padded_images(), sent)
    with pytest.raises(Fault, match="does not keep up"):
        log.images(0, padded_images(), sent=True)
    released.set()
    assert log.finish(COMPLETED).result.outcome == "fault"


def test_arrays_may_be_reused_once_logged(tmp_path):
    log, joints_rad = open_log(tmp_path), HOME.copy()
    log.reference(0, joints_rad)
    joints_rad += 1
    log.finish(COMPLETED)
    np.testing.assert_array_equal(read_log(tmp_path / "run.mcap").reference.values, [HOME])
