import multiprocessing
import os
import signal
import time
from dataclasses import replace

import numpy as np
import pygame
import pytest
from scripted_operator import (
    CIRCLE,
    CROSS,
    DOWN,
    L1,
    LEFT,
    LEFT_X,
    LEFT_Y,
    OPTIONS,
    R1,
    R2,
    RIGHT,
    RIGHT_X,
    SQUARE,
    TRIANGLE,
    UP,
    VirtualPad,
    operate,
    operated,
    post,
)
from scripted_runs import HOME, SMALL_CAMERAS, SMALL_LENS, worst_share
from small_cells import rig_file, stand_in_arm

from franka_vla_bringup.cli import app
from franka_vla_core.errors import ControlLost, InputError
from franka_vla_core.observation import recorded_image
from franka_vla_core.rig import load_rig
from franka_vla_data.cli import check_dataset
from franka_vla_data.reader import Dataset
from franka_vla_env.backend import BackendSettings
from franka_vla_env.teleop import gamepad
from franka_vla_env.teleop.attempt import RealTimePacer, ViewPacer
from franka_vla_env.teleop.session import TeleopOptions, teleoperate
from franka_vla_env.teleop.window import Window
from franka_vla_sim.scenes import SCENE_VERSION
from sim_datagen.dataset_spec import DatasetSpec
from sim_datagen.settings import GenerationSettings

WRIST = "observation.images.wrist"


def teleop(*words):
    app(["teleop", *map(str, words)], standalone_mode=False)


def cell_in(folder, policy=None, sim=True, **sections):
    return BackendSettings(sim=sim, config=rig_file(folder, policy, **sections), prompt="go").open()


def record(operator, button=UP):
    yield from operator.press(OPTIONS)
    yield from operator.drive(button, 0.3)


def save(operator):
    yield from operator.press(CROSS)
    yield from operator.wait(2)
    yield from operator.wait(0.1)


def test_the_gamepad_picks_an_object_up_and_lerobot_loads_the_episode(tmp_path):
    def script(operator):
        yield from operator.press(OPTIONS)
        yield from operator.wait(0.5)
        yield from operator.pick_up("object")
        assert operator.robot.world_state.part_poses["object"][2, 3] > 0.05
        yield from save(operator)

    config, out = rig_file(tmp_path, {"step_rate_hz": 15}), tmp_path / "data"
    files = ["--rig", config, "--out", out, "--runs", tmp_path / "runs"]
    with operated(script):
        teleop("--sim", "--task", "pick_place", "--objects", "blocks", *files)
    assert worst_share(tmp_path / "runs/0000") <= 1.001
    check_dataset(out)

    dataset = Dataset(out)
    states, actions = dataset.episode(0).states, dataset.episode(0).actions
    generated = DatasetSpec.checked(load_rig(config), GenerationSettings(task="pick_place"))
    assert dataset.contract == generated.description.contract
    assert dataset.episode(0).scene["seed"] == 0
    assert dataset.episode(0).details.notes["scene_version"] == SCENE_VERSION
    assert np.abs(states[6, :7] - states[0, :7]).max() > 1e-3, "it began idle"
    misses = [np.abs(actions[:-2, :7] - states[k:][: len(states) - 2, :7]).mean() for k in range(3)]
    assert np.argmin(misses) == 1, "an action is where the arm is one step later"
    (closes,) = np.flatnonzero(np.diff(actions[:, 7])) + 1
    assert actions[[0, -1], 7].tolist() == [np.float32(0.04), 0]
    assert states[closes, 7] > 0.038 > states[closes + 2, 7]
    assert np.ptp(actions[closes : closes + 4, :7], axis=0).max() < 2e-3
    assert (actions[-1] == actions[-2]).all(), "it ends at rest"

    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    loaded = LeRobotDataset("local/teleop", out, video_backend="pyav")
    last = loaded[len(states) - 1]
    assert len(loaded) == len(states)
    assert last["task"] == dataset.episode(0).prompt
    assert last[WRIST].shape == (3, 24, 32)
    assert last["timestamp"] == pytest.approx((len(states) - 1) / 15)
    assert (last["action"].numpy() == actions[-1]).all()


def test_each_control_has_its_axis(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with Window() as window:
        post(pygame.WINDOWFOCUSGAINED)
        pad = VirtualPad()
        pad.lean(LEFT_X, 0.15)
        assert not window.read().moves, "a worn stick"
        for axis, pair in enumerate([(UP, DOWN), (LEFT, RIGHT), (R1, L1)]):
            for sign, button in zip((1, -1), pair, strict=True):
                pad.hold(button)
                assert (window.read().axes == sign * np.eye(6)[axis]).all()
        pad.hold()
        for axis, stick, share in [(3, LEFT_X, -1), (4, LEFT_Y, 1), (5, RIGHT_X, -1)]:
            pad.lean(stick, share)
            np.testing.assert_allclose(window.read().axes, np.eye(6)[axis], atol=1e-3)
            pad.lean(stick, 0)
        for axis, pair in enumerate(["up down", "left right", "w s", "j l", "k i", "a d"]):
            for sign, name in zip((1, -1), pair.split(), strict=True):
                post(pygame.KEYDOWN, key=pygame.key.key_code(name))
                assert (window.read().axes == sign * np.eye(6)[axis]).all()
                post(pygame.KEYUP, key=pygame.key.key_code(name))
        grips = 0
        for share in (0.3, 0.1, 0.3, 0.1, 1, -1, 1):
            pad.lean(R2, share)
            grips += len(window.read().commands)
        assert grips == 2, "a trembling trigger counts once"


@pytest.mark.parametrize("event", ["release", "unplug", "focus", "key release", "key focus"])
def test_the_arm_stops_promptly_keeps_its_grip_and_stays(tmp_path, event):
    def script(operator):
        yield from operator.grip()
        if "key" in event:
            post(pygame.KEYDOWN, key=pygame.K_LEFT)
        else:
            operator.pad.hold(LEFT)
        yield from operator.wait(1.6)
        start_m = operator.tcp_m
        assert start_m[1] > 0.06
        {
            "release": operator.pad.hold,
            "unplug": operator.pad.unplug,
            "key release": lambda: post(pygame.KEYUP, key=pygame.K_LEFT),
        }.get(event, lambda: post(pygame.WINDOWFOCUSLOST))()
        assert (yield from operator.until_rest()) < 0.6
        rest_m = operator.tcp_m
        assert np.linalg.norm(rest_m - start_m) < 0.035
        post(pygame.WINDOWFOCUSGAINED)
        if event == "unplug":
            operator.pad = VirtualPad()
            operator.pad.hold(LEFT)
        yield from operator.wait(0.6)
        assert np.abs(operator.tcp_m - rest_m).max() < 1e-9, "a control held throughout moved it"
        assert operator.robot.state().gripper_closed
        operator.pad.hold()
        yield
        yield from operator.drive(RIGHT, 0.4)
        assert operator.is_moving

    operate(cell_in(tmp_path), script)


def test_the_workspace_stops_the_hand_without_a_fault_and_home_is_held(tmp_path, capsys):
    def script(operator):
        yield from operator.drive(L1, 3.0)
        assert 0.41 < operator.tcp_m[2] < 0.418
        operator.pad.hold(L1, LEFT)
        yield from operator.wait(1.5)
        assert operator.tcp_m[1] > 0.05
        yield from operator.drive(TRIANGLE, 0.4)
        yield from operator.until_rest()
        assert operator.tcp_m[1] > 0.04
        yield from operator.drive(TRIANGLE, 3.0)
        np.testing.assert_allclose(operator.robot.held_position_rad(), HOME, atol=2e-3)

    cell = cell_in(tmp_path, {"step_rate_hz": 15}, workspace={"min_m": [0, -0.7, 0.408]})
    operate(cell, script)
    assert "fault" not in capsys.readouterr().out


def test_only_saved_episodes_are_kept_and_a_dataset_can_be_extended(tmp_path):
    def script(operator):
        yield from operator.drive(UP, 0.2)
        yield from operator.press(CROSS)
        assert operator.setting.seed == 0, "there was nothing to save"
        yield from record(operator)
        yield from operator.press(CIRCLE)
        assert operator.setting.seed == 1
        yield from record(operator)
        yield from operator.press(SQUARE)
        yield from operator.drive(LEFT, 0.3)
        yield from save(operator)
        yield from record(operator)

    def more(operator):
        yield from record(operator, RIGHT)
        yield from save(operator)

    for each in (script, more):
        operate(cell_in(tmp_path), each, out=tmp_path / "data")
    dataset = Dataset(tmp_path / "data")
    assert dataset.episode_count == 2
    assert dataset.episode(0).scene["seed"] == 1
    assert dataset.episode(0).actions[-1, 0] > 1e-3 > -1e-3 > dataset.episode(1).actions[-1, 0]


def killed_in_the_second_episode(folder):
    def script(operator):
        yield from record(operator)
        yield from save(operator)
        yield from record(operator)
        os.kill(os.getpid(), signal.SIGKILL)

    operate(cell_in(folder), script, out=folder / "data")


def test_a_crash_loses_only_the_episode_in_hand(tmp_path):
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=killed_in_the_second_episode, args=(tmp_path,))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert Dataset(tmp_path / "data").episode_count == 1
    check_dataset(tmp_path / "data")


@pytest.mark.parametrize(("stall_s", "episodes"), [(0.09, 1), (0.2, 0)])
def test_frames_are_evenly_spaced_or_not_kept(tmp_path, capsys, stall_s, episodes):
    def script(operator):
        yield from operator.press(OPTIONS)
        operator.pad.hold(LEFT)
        yield from operator.wait(1.0)
        operator.robot.wait_until(operator.robot.now_s() + stall_s)
        yield from operator.wait(0.3)
        yield from save(operator)

    operate(cell_in(tmp_path), script, out=tmp_path / "data")
    assert ("fell behind" in capsys.readouterr().out) == (episodes == 0)
    assert (tmp_path / "data/meta/info.json").exists() == (episodes == 1)
    if episodes:
        turns_rad = np.diff(Dataset(tmp_path / "data").episode(0).states[25:38, 0])
        np.testing.assert_allclose(turns_rad[1:], turns_rad[:-1], rtol=0.25)


def test_a_real_arm_is_recorded_undistorted_and_a_fault_ends_the_sitting(tmp_path, monkeypatch):
    arm, seen = stand_in_arm(monkeypatch, HOME + 0.05), []
    cell = cell_in(tmp_path, sim=False, cameras=SMALL_CAMERAS)
    lens = cell.rig.cameras["wrist"].intrinsics.model_copy(update={"distortion": (0.9, 0, 0, 0, 0)})
    stripes = np.zeros((SMALL_LENS["height"], SMALL_LENS["width"], 3), np.uint8)
    stripes[:, ::4] = 255

    def script(operator):
        snapshot = arm.robot.snapshots()["wrist"]
        seen.append(replace(snapshot.frame, rgb=stripes, intrinsics=lens))
        arm.robot.snapshots = lambda: {"wrist": replace(snapshot, frame=seen[0])}
        yield from record(operator)
        yield from save(operator)
        assert np.abs(arm.robot.held_position_rad() - HOME).min() > 0.02, "it homed unasked"
        yield from record(operator)
        yield from operator.until_rest()
        arm.robot.controller.trip("a collision")
        yield

    with arm.cleanup, operated(script) as operator:
        operator.setting = cell.begin(0)
        with pytest.raises(ControlLost, match="reflex"):
            teleoperate(cell, TeleopOptions(out=tmp_path / "data"), operator.stop)
    dataset = Dataset(tmp_path / "data")
    assert (dataset.episode_count, dataset.episode(0).scene) == (1, None)
    image = next(dataset.images(0, WRIST)).astype(int)
    assert np.abs(image - recorded_image(seen[0], (32, 24))).mean() < 5
    assert np.abs(image - stripes).mean() > 20


def test_a_simulated_fault_drops_the_episode_and_restarts_the_scene(tmp_path, capsys):
    def script(operator):
        yield from record(operator)
        yield from operator.until_rest()
        operator.robot.controller.trip("a collision")
        yield from operator.wait(0.1)
        assert (operator.setting.seed, operator.robot.controller.reflex) == (0, None)

    operate(cell_in(tmp_path), script, out=tmp_path / "data")
    assert "a collision" in capsys.readouterr().out
    assert not any((tmp_path / "data").iterdir())


def test_ctrl_c_brakes_and_ends(tmp_path):
    def script(operator):
        operator.pad.hold(LEFT)
        yield from operator.wait(0.6)
        signal.raise_signal(signal.SIGINT)
        yield
        pytest.fail("it went on")

    with operated(script) as operator:
        teleop("--sim", "--rig", rig_file(tmp_path))
    assert operator.robot.now_s() < 1.8
    assert not operator.robot.controller.is_playing


def test_a_simulation_is_held_back_and_a_real_arm_is_not(monkeypatch):
    clock_s = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: sum(clock_s))
    monkeypatch.setattr(time, "sleep", clock_s.append)
    RealTimePacer(5.0).wait_for(7.0)
    assert sum(clock_s) == pytest.approx(102, abs=0.03)
    real_time = RealTimePacer(0.0)
    clock_s.append(600)
    real_time.wait_for(600.1)
    assert clock_s[-1] == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "packaged rig never moves"),
        (["--task", "stack"], "Add --sim"),
        (["--sim", "--out", "data"], "--prompt"),
        (["--sim", "--image-size", "big"], "320x240"),
        (["--sim", "--prompt", "go", "--out", "data", "--runs", "data/runs"], "another folder"),
        (["--sim", "--prompt", "go", "--out", "."], "already in use"),
        (["--sim"], "window cannot open"),
    ],
)
def test_bad_options_are_named(tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "none that exists")
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=cause):
        teleop(*words)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def driven_upwards(tmp_path, monkeypatch, **sections):
    """Hold R1 for 4 s on a stand-in for the real arm. Return its rise, and that of the last 1 s."""
    arm, heights_m = stand_in_arm(monkeypatch, HOME), []
    cell = cell_in(tmp_path, sim=False, cameras=SMALL_CAMERAS, **sections)

    def script(operator):
        operator.pad.hold(R1)
        for duration_s in (0, 3, 1):
            yield from operator.wait(duration_s)
            heights_m.append(operator.tcp_m[2])
            operator.pad.lean(LEFT_X, 0.01 * duration_s)  # A stick's noise must not start it again.

    with arm.cleanup, operated(script) as operator:
        operator.setting = cell.begin(0)
        teleoperate(cell, TeleopOptions(), operator.stop)
    return heights_m[2] - heights_m[0], heights_m[2] - heights_m[1]


def test_a_pad_that_reports_nothing_stops_driving_a_real_arm(tmp_path, monkeypatch):
    risen_m, lately_m = driven_upwards(tmp_path, monkeypatch)
    assert risen_m > 0.05
    assert abs(lately_m) < 0.001


def test_a_wired_pad_that_the_rig_vouches_for_may_be_held_for_long(tmp_path, monkeypatch):
    assert driven_upwards(tmp_path, monkeypatch, guards={"waive": ["wired_gamepad"]})[1] > 0.01


@pytest.mark.parametrize(("waive", "moves"), [([], False), (["wired_gamepad"], True)])
def test_a_bluetooth_pad_drives_a_real_arm_only_by_choice(tmp_path, monkeypatch, waive, moves):
    monkeypatch.setattr(gamepad, "_BLUETOOTH", "ff00")  # The bus of SDL's virtual pad.
    risen_m, lately_m = driven_upwards(tmp_path, monkeypatch, guards={"waive": waive})
    assert abs(lately_m) < 0.001
    assert (risen_m > 0.001) == moves


def test_the_view_skips_steps_only_while_it_stays_slow():
    pacer, waits_s = ViewPacer(), []
    for cost_s in (1.2, 0.004, 0.5, 0.04, 0.04):
        pacer.note(10, cost_s)
        waits_s.append(pacer.due_s - 10)
    assert waits_s == pytest.approx([0, 0.01, 0.01, 0.1, 0.1])
