"""The view of runs, evaluations and datasets, and the page in a real browser."""

import os
import shutil
import signal
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from browser import opened
from eval_bench import RIG, SEED, Fixed, demonstration, evaluate, served
from mcap.reader import make_reader
from selenium.webdriver import Keys

from franka_vla_bringup.simulated_run import SceneChoice, run_in_simulation
from franka_vla_client.log.figures import CUT_OFF
from franka_vla_client.log.run_log import RunLog
from franka_vla_client.log.summary import RunSetup
from franka_vla_client.run import RunOptions
from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.embodiment import stock_chain
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_core.support.live_view import live_view
from franka_vla_data.reader import Dataset
from franka_vla_eval import simulated
from franka_vla_view.cell import ViewedCell
from franka_vla_view.drawing import ASKED
from franka_vla_view.player import Player
from franka_vla_view.playlists import PLAYLISTS, playlist_of
from franka_vla_view.run_timeline import RunTimeline
from franka_vla_view.server import ViewServer
from franka_vla_view.timeline import row_at
from sim_datagen.job import GenerationSettings, generate_dataset

RELEASED = Path(__file__).parent / "released" / "v1"
PROMPT = "<img src=x onerror=document.write(1)> lift **it**"
KINEMATICS = RIG.embodiment.kinematics


def run(out, actions, steps=None, rig=RIG, task="pick_place"):
    policy, choice = Fixed(actions), SceneChoice(task, SEED, objects="blocks", start="home")
    with served(lambda: policy, contract=Contract.of_rig(rig)) as server:
        options = RunOptions(server.url, out, PROMPT, steps or len(actions))
        return run_in_simulation(rig, options, choice, 0.1), policy.requests


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("view") / "run"
    return out, run(out, demonstration()[1])[1]


@contextmanager
def playing(playlist, follows=False):
    server = ViewServer(port=0)
    try:
        yield Player(server, playlist, follows), server
    finally:
        server.stop()


def streamed_log(folder, write, rig=RIG):
    """Leave a log without a result, as a Gym script that was killed long ago does."""
    setup = RunSetup(
        server="", policy_label="", prompt="lift", robot="simulated", mode="streamed",
        exec_horizon=None, real_time_chunking=False,
    )  # fmt: skip
    log, home = RunLog(folder, rig, 0, setup), np.array(rig.home_rad)
    at_rest = {"velocities_rad_s": 0 * home, "fingers_m": (0, 0), "external_force_n": 0}
    for time_s in (0, 1):
        log.state(SimpleNamespace(time_s=time_s, joints_rad=home, **at_rest))
    log.images(0, {"wrist": np.zeros((8, 8, 3), np.uint8)}, sent=False)
    write(log)
    log._writer.close({})
    os.utime(folder / "run.mcap", (0, 0))


def test_a_run_shows_what_the_policy_got_and_asked_for_and_what_moved(finished):
    timeline, (request, *_) = playlist_of(finished[0], None).timeline(0), finished[1]
    assert timeline.ending == "Outcome: succeeded."
    assert timeline.cell.robot is RIG.embodiment
    for name, picture in timeline.pictures(0.05).items():
        sent = request["images"][RIG.policy.cameras[name]].transpose(1, 2, 0)
        assert np.abs(picture.astype(int) - sent).mean() < 5
    assert len(timeline.pictures(0)) == 3
    assert timeline.asked_path(0.05) is None
    np.testing.assert_allclose(timeline.asked_path(0.5).targets_rad, demonstration()[1][:, :7])
    names = [part.name for part in timeline.scene.parts]
    poses = row_at(timeline.part_poses, timeline.end_s).reshape(-1, 4, 4)
    thing_m, target_m = (poses[names.index(name), :2, 3] for name in ("object", "target"))
    assert np.linalg.norm(thing_m - target_m) < 0.03


def test_a_relative_chunk_is_drawn_from_its_request_and_a_refused_one_is_marked(tmp_path):
    rig = RIG.model_copy(update={"policy": RIG.policy.model_copy(update={"action_mode": "delta"})})
    summary, _ = run(tmp_path / "run", np.tile([1.0, 0, 0, 0, 0, 0, 0, 0.04], (5, 1)), rig=rig)
    timeline = playlist_of(tmp_path / "run", None).timeline(0)
    path = timeline.asked_path(timeline.end_s)
    assert (path.is_refused, timeline.ending) == (True, summary.result.fault)
    np.testing.assert_allclose(path.targets_rad[0] - rig.home_rad, np.eye(7)[0], atol=0.01)


def test_a_scripts_targets_are_joints_in_any_action_mode_and_a_missing_end_is_named(tmp_path):
    rig = RIG.model_copy(update={"policy": RIG.policy.model_copy(update={"action_mode": "delta"})})
    streamed_log(tmp_path, lambda log: log.chunk(0.5, [[*rig.home_rad, 0.04]]), rig)
    timeline = playlist_of(tmp_path, None).timeline(0)
    np.testing.assert_allclose(timeline.asked_path(1).targets_rad, [rig.home_rad])
    assert timeline.ending == CUT_OFF


def test_the_page_names_damage_once_and_goes_on_to_the_next_run(franka_vla, tmp_path):
    streamed_log(tmp_path / "0", lambda log: log.event(0, "scene"))
    assert "This run is damaged" in franka_vla("view", tmp_path, "--port", 0)[1]
    with playing(PLAYLISTS["runs"](tmp_path, None), follows=True) as (player, _):
        page = player.page
        player.step(0.5)
        assert "This run is damaged" in page._words.content
        streamed_log(tmp_path / "1", lambda log: None)
        player.step(0.5)
        assert (player.index, list(page._pictures)) == (1, ["wrist"])
        streamed_log(tmp_path / "2", lambda log: log.chunk(0.7, np.zeros((1, 2))))
        for elapsed_s in (0.5, 0.5, 0.5, 0.5):
            player.step(elapsed_s)
        assert (player.index, player.timeline, page._pictures) == (2, None, {})
        assert "This run is damaged" in page._words.content
        page.say("half an emoji: \ud83d")
        assert b"half an emoji: ?" in page._words.content.encode()


def test_a_stored_rig_that_is_not_understood_is_left_out_and_other_columns_are_refused(tmp_path):
    root = shutil.copytree(RELEASED / "dataset_v3.0", tmp_path / "data")
    cell = ViewedCell.of_record(Dataset(root).contract, {"workspace": {"newer": 1}}, None)
    assert (cell.workspace, cell.robot.chain) == (None, stock_chain("panda"))
    path = root / "meta/franka_vla.json"
    path.write_text(path.read_text().replace("joints_fingers", "joints_gripper"))
    with pytest.raises(InputError, match="not its contract's"):
        playlist_of(root, None).timeline(0)


def test_a_log_is_followed_through_any_cut(finished, tmp_path):
    whole, log = (finished[0] / "run.mcap").read_bytes(), tmp_path / "run.mcap"
    with playing(PLAYLISTS["run"](tmp_path, None), follows=True) as (player, _):
        ends_s = []
        for size in (0, 20, *range(9001, len(whole), len(whole) // 7), len(whole)):
            with log.open("ab") as file:
                file.write(whole[file.tell() : size])
            player.step(0.5)
            if timeline := player.timeline:
                ends_s.append(timeline.end_s)
                assert not timeline.is_live or timeline.end_s - player.time_s < 0.31
    assert ends_s == sorted(ends_s)
    assert timeline.ending
    assert (timeline.states.values == RunTimeline(log, None).states.values).all()


def test_damage_inside_a_log_is_named(finished, tmp_path):
    whole = bytearray((finished[0] / "run.mcap").read_bytes())
    with (finished[0] / "run.mcap").open("rb") as file:
        piece = make_reader(file).get_summary().chunk_indexes[-1]
    middle = piece.chunk_start_offset + piece.chunk_length // 2
    whole[middle : middle + 20] = bytes(20)
    (tmp_path / "run.mcap").write_bytes(whole)
    assert "damaged" in RunTimeline(tmp_path / "run.mcap", None).ending


def test_a_stuck_view_changes_nothing_of_a_run_and_yields_to_an_arm(tmp_path):
    before = set(psutil.Process().children())
    with live_view("run", tmp_path / "run", RIG, beside_an_arm=True):
        (viewer,) = set(psutil.Process().children()) - before
        assert {os.sched_getscheduler(each.id) for each in viewer.threads()} == {os.SCHED_IDLE}
        viewer.send_signal(signal.SIGSTOP)
        run(tmp_path / "run", demonstration()[1], steps=10)
    assert not viewer.is_running()
    run(tmp_path / "alone", demonstration()[1], steps=10)
    watched, alone = (RunTimeline(tmp_path / f / "run.mcap", None) for f in ("run", "alone"))
    assert (watched.states.values == alone.states.values).all()


def test_a_watched_evaluation_scores_alike_and_keeps_only_the_last_logs(tmp_path, monkeypatch):
    monkeypatch.setattr(simulated, "WATCHED_RUNS", 1)
    options = simulated.SimulationOptions(workers=0, watched_runs=tmp_path / "logs")
    with served(Fixed) as server:
        watched = evaluate(tmp_path / "watched", server.url, scenes=2, simulator=options)
        alone = evaluate(tmp_path / "alone", server.url, scenes=2)
    for key in ("outcome", "steps", "duration_s"):
        assert [a[key] for a in watched["attempts"]] == [a[key] for a in alone["attempts"]]
    assert PLAYLISTS["runs"](tmp_path / "logs", None).count() == 1
    assert not (tmp_path / "watched" / "runs").exists()


def test_a_growing_dataset_plays_its_newest_episode_with_any_robot(tmp_path):
    rig, out = load_rig(Path("mobile_hand")), tmp_path / "data"
    settings = GenerationSettings(task="mobile_pull", image_size=(32, 24), objects="blocks")
    with playing(PLAYLISTS["dataset"](out, None), follows=True) as (player, _):
        player.step(1)
        assert player.timeline is None
        generate_dataset(rig, settings, 1, out, 1)
        player.step(1)
    timeline, dataset = player.timeline, Dataset(out)
    frames = list(dataset.images(0, "observation.images.head"))
    for frame in (11, 13, 60, 2, len(frames) - 1):
        assert (timeline.pictures(frame / 10)["head"] == frames[frame]).all()
    assert (row_at(timeline.commands, 3.0)[:-1] == dataset.episode(0).actions[30]).all()
    assert timeline.scene.floor_plan
    assert np.ptp(timeline.part_poses.values[:, 3]) == pytest.approx(0.35, abs=0.02)


@pytest.mark.parametrize(
    "name", ["run", "run/run.mcap", "dataset_v2.1", "dataset_v3.0", "dataset_own_task"]
)
def test_what_the_first_release_stored_opens(name):
    playlist = playlist_of(RELEASED / name, None)
    with playing(playlist) as (player, _):
        player.open(0, playlist.timeline(0))
        player.step(0.5)
    assert player.timeline.cell.chain == stock_chain("panda")
    assert player.timeline.pictures(0.5)


def test_data_without_a_contract_and_an_unknown_robot_still_show(tmp_path):
    root = shutil.copytree(RELEASED / "dataset_v3.0", tmp_path / "data")
    contract = Dataset(root).contract
    (root / "meta/franka_vla.json").unlink()
    raw = playlist_of(root, None).timeline(0)
    chain = contract.chain.model_copy(update={"arm": "mine"})
    known = playlist_of(RELEASED / "dataset_v3.0", None).timeline(0)
    known.cell = ViewedCell.of_record(contract.model_copy(update={"robot": chain}), {}, None)
    assert (raw.cell, len(raw.columns), known.cell.robot) == (None, 9, None)
    with playing(playlist_of(root, None)) as (player, _):
        for timeline in (raw, known):
            player.open(0, timeline)
            player.step(0.5)
            assert player.timeline is timeline


def test_a_wrong_folder_or_episode_is_named(franka_vla, tmp_path):
    assert "There is no" in franka_vla("view", tmp_path / "none")[1]
    assert "--keep-runs" in franka_vla("view", RELEASED / "evaluation")[1]
    assert "Choose from 0 to 1" in franka_vla("view", RELEASED / "dataset_v3.0", "--episode", 2)[1]
    (tmp_path / "run.mcap").write_text("not a log")
    assert "is not a log" in franka_vla("view", tmp_path)[1]


def test_in_a_browser_the_slider_moves_the_scene_and_a_prompt_stays_text(finished):
    def blue_pixels():
        middle = browser.picture()[150:, 300:-420].astype(int)
        return (np.abs(middle - ASKED).max(axis=2) < 45).sum()

    def seek(text):
        field = next(
            each
            for each in browser.all("input")
            if each.get_attribute("inputmode") == "decimal" and each.is_displayed()
        )
        field.send_keys(Keys.CONTROL, "a")
        field.send_keys(text, Keys.ENTER)
        browser.until(lambda: player.time_s == float(text))

    playlist, stop = playlist_of(finished[0], None), threading.Event()
    with playing(playlist) as (player, server), opened(server.url) as browser:
        player.page.plays.value = False
        player.open(0, playlist.timeline(0))
        thread = threading.Thread(target=player.run, args=[stop])
        thread.start()
        try:
            browser.until(lambda: len(browser.all("img[src^=blob]")) == 3)
            browser.until(lambda: len(browser.all(".uplot")) == 2)
            assert PROMPT in browser.text
            assert blue_pixels() < 20
            seek("1")
            browser.until(lambda: blue_pixels() > 100)
            errors = [each for each in browser.get_log("browser") if each["level"] == "SEVERE"]
        finally:
            stop.set()
            thread.join()
    assert errors == []
