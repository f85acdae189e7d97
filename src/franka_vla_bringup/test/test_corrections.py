"""`franka-vla correct`, with policies whose mistakes are known."""

from contextlib import closing
from functools import partial

import numpy as np
import pytest
import trimesh
from eval_bench import RIG, SEED, Fixed, demonstration, evaluate, served

from franka_vla_core.errors import InputError
from franka_vla_data.reader import Dataset
from franka_vla_eval.corrections import job
from franka_vla_eval.corrections.mistakes import TapedWorld
from franka_vla_eval.folder import opened
from franka_vla_eval.records import Attempt, EvalConfig, PolicyEntry, TrialSettings
from franka_vla_policy.learning.demonstrations import Demonstrations
from franka_vla_policy.replay import replay_server
from franka_vla_sim.scenes import SCENE_VERSION, SceneSpec, build_scene
from franka_vla_sim.worlds import open_world
from sim_datagen.expert.takeover import take_over
from sim_datagen.job import GenerationSettings, generate_dataset
from sim_datagen.planning.cpu_planner import CpuPlanner
from sim_datagen.workers.local import InProcessPool

KINEMATICS = RIG.embodiment.kinematics
SCENE = build_scene(SceneSpec(task="pick_place", seed=SEED, objects="blocks", start="home"), RIG)


def flawed(flaw):
    """Return the expert's actions, with the hand shifted on its way to the grasp."""
    actions = demonstration()[1].astype(float)
    grasp = int(np.argmax(actions[:, 7] < 0.03))
    shift_m = {"missed grasp": (0, 0, 0.07), "too much force": (0, 0.035, 0), None: (0, 0, 0)}[flaw]
    hands = KINEMATICS.tcp_pose(actions[:, :7])
    sideways = hands[grasp, :3, :3] * (1, 1, -1) @ shift_m
    hands[:, :3, 3] += np.minimum(2 * np.arange(len(actions)) / grasp, 1)[:, None] * sideways
    actions[:, :7] = KINEMATICS.approach(hands, actions[:, :7])[0]
    return actions


def played(world, actions):
    taped, before_rad = TapedWorld(world, SCENE, RIG), np.array(SCENE.layout.start_rad)
    for *target_rad, opening_m in actions:
        for share in (0.5, 1):
            move_rad = target_rad - before_rad
            taped.step(before_rad + share * move_rad, 30 * move_rad, opening_m < 0.03)
        before_rad = np.array(target_rad)
        if taped.mistake:
            break
    return taped


@pytest.mark.parametrize("flaw", ["missed grasp", "too much force", None])
def test_a_mistake_is_named_and_the_expert_finishes_from_there(flaw):
    with closing(open_world(RIG)) as world:
        taped = played(world, flawed(flaw))
        assert (taped.mistake and taped.mistake.kind) == flaw
        if flaw is None:  # in the middle of the carry
            steps, switches = 2 * np.argmax(flawed(None)[:, 7] < 0.03) + 80, 1
        elif flaw == "too much force":
            steps, switches = taped.mistake.began - 20, 2
        else:  # with the fingers shut on nothing
            steps, switches = taped.mistake.noticed, 3
        shown = take_over(SCENE, world, RIG, CpuPlanner(RIG), partial(taped.wind_back, steps))
    assert SCENE.succeeded(shown.states[-1])
    assert shown.states[0].time_s > steps / 60
    assert np.count_nonzero(np.diff(shown.opening_m)) == switches
    assert np.abs(shown.targets_rad[0] - shown.states[0].joints_rad).max() < 0.01


@pytest.mark.parametrize("ticks_before_letting_go", [14, 40])
def test_what_is_carried_is_not_lifted_again(ticks_before_letting_go):
    actions = flawed(None)
    lets_go = np.flatnonzero(actions[:, 7] < 0.03)[-1]
    with closing(open_world(RIG)) as world:
        restore = partial(played(world, actions).wind_back, 2 * lets_go - ticks_before_letting_go)
        shown = take_over(SCENE, world, RIG, CpuPlanner(RIG), restore)
    heights_m = KINEMATICS.tcp_pose(shown.targets_rad[shown.opening_m < 0.03])[:, 2, 3]
    assert heights_m.max() < heights_m[0] + 0.005


def test_each_policy_has_its_own_scenes_and_other_cameras_are_refused(tmp_path):
    first = PolicyEntry(name="a", label="a", server="ws://127.0.0.1:1", checksum="0a")
    second, settings = first.model_copy(update={"checksum": "0b"}), GenerationSettings(task="push")
    seeds = [{s.seed for s in job._scenes(settings, [], 5, each)} for each in (first, second)]
    assert len(seeds[0] | seeds[1]) == 10
    moved = first.model_copy(update={"has_contract": True, "notes": ("cameras.wrist is off",)})
    with pytest.raises(InputError, match=r"wrist is off\. Give the --rig"):
        job.correct_policy(RIG, settings, moved, None, [], 1, tmp_path / "out")


def test_a_failure_in_rooms_of_the_other_split_is_not_taken_for_another_scene(tmp_path):
    def fail_in(rooms, seed):
        scenario = {"task": "mobile_pull", "objects": "seen", "condition": {"looks": "plain"}}
        scenario |= {"rooms": rooms, "scene_version": SCENE_VERSION}
        trial = {"player": {"policy": "a"}, "situation": scenario, "seed": seed}
        folder.save(Attempt(id=str(seed), trial=trial, outcome="dropped"))

    shared = TrialSettings(world="mujoco", rig=RIG, mode="blocking", exec_horizon=None, steps=None)
    settings = GenerationSettings(task="mobile_pull")
    with opened(tmp_path, EvalConfig(settings=shared, policies={}), []) as folder:
        fail_in("unseen", 1)
        with pytest.raises(InputError, match="without --rooms"):
            job.failed_scenes(tmp_path, settings)
        fail_in("seen", 2)
        fail_in(None, 3)
    assert job.failed_scenes(tmp_path, settings) == [("mobile_pull", 2), ("mobile_pull", 3)]


def test_failed_scenes_become_a_dataset_that_mixes_and_continues(franka_vla, tmp_path, monkeypatch):
    monkeypatch.setattr("franka_vla_core.rig.load_rig", lambda *_: RIG)
    monkeypatch.setattr(
        "franka_vla_eval.corrections.job.open_pool", lambda load, *_: InProcessPool(load)
    )
    out, scenes = tmp_path / "corrections", ("--objects", "blocks", "--start", "home")
    with served(lambda: Fixed(flawed("too much force"))) as server:
        evaluate(tmp_path / "scores", server.url)
        correct = (
            "correct",
            "--server",
            server.url,
            "--failures",
            tmp_path / "scores",
            "--out",
            out,
        )
        assert "Give --objects blocks --start home" in franka_vla(*correct)[1]
        (tmp_path / "objects.yaml").write_text("objects: [{name: die, mesh: die.stl}]")
        trimesh.creation.box((0.03,) * 3).export(tmp_path / "die.stl")
        others = ("--user-objects", tmp_path / "objects.yaml")
        assert "other --user-objects" in franka_vla(*correct, *scenes, *others)[1]
        assert not out.exists()
        output, error = franka_vla(*correct, *scenes)
        assert error is None
        assert "1 corrections from 1 trials. This time: 1 × too much force" in output
        assert "This time" not in franka_vla(*correct, *scenes)[0]
        assert "2 corrections from 2 trials" in franka_vla(*correct, *scenes, "--trials", 2)[0]
    with served(Fixed, label="another") as server:
        assert (
            "corrections.policy"
            in franka_vla("correct", "--server", server.url, *correct[3:], *scenes)[1]
        )
    first, second = (Dataset(out).episode(index) for index in range(2))
    assert (first.scene["seed"], first.prompt) == (SEED, SCENE.prompt)
    assert second.scene["seed"] < SEED
    assert np.abs(first.states[0, :7] - SCENE.layout.start_rad).max() > 0.2
    assert franka_vla("check", out)[1] is None
    with pytest.raises(InputError, match="cannot be replayed"):
        replay_server(out)
    generate_dataset(
        RIG, GenerationSettings(task="push", objects="blocks"), 1, tmp_path / "data", 1
    )
    mixed = Demonstrations([tmp_path / "data", out])
    times = np.bincount(mixed.drawn_rows)
    assert [(times[s.rows[0]], times[s.rows[-1]]) for s in mixed.spans] == [(1, 1), (6, 1), (6, 1)]
