"""Mobile bases and hands through the whole loop: experts, data, the client, Gym and scores."""

import json
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from eval_bench import Fixed, served

from franka_vla_bringup import FrankaEnv
from franka_vla_bringup.simulated_run import SceneChoice, run_in_simulation
from franka_vla_client.run import RunOptions
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_data.reader import Dataset
from franka_vla_eval import benchmark
from franka_vla_eval.corrections.mistakes import TapedWorld
from franka_vla_eval.simulated import SimulationOptions
from franka_vla_policy.learning.action_spaces import action_space
from franka_vla_policy.learning.grounding.views import Views
from franka_vla_policy.replay import replay_server
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world
from sim_datagen.expert import demonstrate
from sim_datagen.expert.takeover import take_over
from sim_datagen.job import GenerationSettings, generate_dataset
from sim_datagen.planning.cpu_planner import CpuPlanner

LENS = {"intrinsics": {"width": 32, "height": 24, "fx": 18, "fy": 18, "cx": 15.5, "cy": 11.5}}
GRIPPER, HAND = (
    load_rig(Path(name), {"cameras": {"head": LENS, "wrist": LENS}}) for name in benchmark.PLATFORMS
)
FIXED_HAND = load_rig(None, {"gripper": {"model": "leap_hand"}})


@pytest.mark.parametrize(
    ("rig", "tasks"),
    [
        (GRIPPER, (*benchmark.SKILLS, "pick_place")),
        (HAND, benchmark.SKILLS),
        (FIXED_HAND, ("pick_place",)),
    ],
)
def test_the_expert_grasps_with_both_sides_and_drives_only_the_way_that_it_faces(rig, tasks):
    with closing(open_world(rig)) as world:
        for seed, task in enumerate(tasks):
            scene = build_scene(SceneSpec(task=task, seed=seed, objects="blocks"), rig)
            states = demonstrate(scene, world, rig).states
            assert scene.succeeded(states[-1])
            assert not scene.succeeded(states[0])
            touching = [{c.first for c in state.contacts} for state in states]
            assert any(each >= {"left_finger", "right_finger"} for each in touching)
            if rig.base:
                assert max(abs(state.joints_rad[8]) for state in states) < 0.002


def test_a_hands_dataset_holds_the_study_and_replays_through_the_client(tmp_path):
    settings = GenerationSettings(task="mobile_pull", labels=True)
    generate_dataset(HAND, settings, 1, tmp_path / "data", 1)
    episode = Dataset(tmp_path / "data").episode(0)
    extra = {key.removeprefix("extra."): each for key, each in episode.columns.items()}
    assert episode.states.shape[1] == episode.actions.shape[1] == 26
    np.testing.assert_allclose(episode.states[0, 7:10], 0, atol=0.002)
    assert 1 <= np.hypot(*(extra["object_poses"][0, :2] - extra["base_pose"][0, :2])) <= 1.5
    assert extra["base_pose"][:, 0].max() == pytest.approx(0, abs=0.005)
    assert extra["object_joints"][-1, 0] == pytest.approx(-0.35, abs=0.02)
    np.testing.assert_allclose(
        extra["goal_point"][0] - extra["grasp_point"][0], (-0.35, 0, 0), atol=0.02
    )
    assert np.linalg.norm(extra["grasp_point"] - extra["tcp_pose"][:, :3], axis=1).min() < 0.005
    head_m = extra["camera_poses"][:, 7:10] - extra["base_pose"][:, :3]
    np.testing.assert_allclose(np.linalg.norm(head_m, axis=1), 0.459, atol=0.04)
    with replay_server(tmp_path / "data") as server:
        options = RunOptions(server.url, tmp_path / "run")
        summary = run_in_simulation(HAND, options, SceneChoice("mobile_pull"), 0.1)
    assert summary.result.outcome == "succeeded"
    assert max(share for _, share in summary.limit_shares) <= 1
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Base x <span>m</span>" in page
    assert "Th ipl <span>rad</span>" in page
    assert "Gripper, one finger" not in page


@pytest.mark.parametrize("rig", [GRIPPER, HAND])
@pytest.mark.parametrize("name", ["joints", "hand"])
def test_a_networks_actions_decode_to_the_targets(rig, name):
    random, space = np.random.default_rng(0), action_space(name, Contract.of_rig(rig))
    joints = rig.home_rad + random.uniform(-0.05, 0.05, (4, len(rig.home_rad)))
    joints[:, 7:10] = random.uniform(-2, 2, (4, 3))
    targets = joints[:, None] + random.uniform(-0.01, 0.01, joints[:, None].shape) * np.c_[1:5]
    states = rig.vectors.encode_state(joints, np.full((4, 2), 0.04)).astype(float)
    actions = rig.vectors.with_gripper(targets, np.zeros((4, 4)))
    np.testing.assert_allclose(
        space.decode(states, space.encode(states, actions)), actions, atol=1e-3
    )
    if name == "hand":  # Where the base stands says nothing of what to do.
        told = space.inputs(states)
        states[:, 7:10] += 1
        assert (space.inputs(states) == told).all()


def test_gym_drives_the_base_and_a_bump_ends_the_episode():
    scene = {"objects": "blocks"}
    with FrankaEnv(
        config="mobile_hand", task="mobile_push", image_size=(32, 24), scene=scene
    ) as env:
        observation, _ = env.reset(seed=0)
        assert observation in env.observation_space
        assert env.action_space.shape == (26,)
        action = observation["state"].astype(float)
        env._observed = lambda episode: ({"state": episode.state.joints_rad}, {})  # No pictures.
        for _ in range(100):
            action[7] -= 0.05
            observation, _, is_over, _, info = env.step(action)
            if is_over:
                break
    assert observation["state"][7] < -0.3
    assert "external force" in info["fault"]


def test_the_benchmark_scores_a_server_on_its_own_platform(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("franka_vla_eval.simulated_trial.trial_steps", lambda *_: 2)
    rig = load_rig(Path("mobile_gripper"), {"policy": {"image_width": 32, "image_height": 32}})
    contract, still = Contract.of_rig(rig, (32, 24)), np.tile([*rig.home_rad, 0.04], (5, 1))
    with served(lambda: Fixed(still), "still", contract) as server:
        entrant = benchmark.Entrant.of(server.url, contract, None)
        options = SimulationOptions(workers=0)
        benchmark.run_benchmark([entrant], {}, tmp_path, ["mobile_push"], 1, options)
        with pytest.raises(InputError, match="names 'typo'"):
            benchmark.run_benchmark([entrant], {}, tmp_path, [], 1, options, False, ["typo"])
    table = json.loads((tmp_path / "benchmark.json").read_text())
    assert table["benchmark_version"] == 1
    assert {(c["platform"], c["trials"], c["successes"]) for c in table["cells"]} == {
        ("mobile_gripper", 1, 0)
    }
    assert len({(cell["objects"], cell["rooms"]) for cell in table["cells"]}) == 4
    assert "| unseen  | seen    |         |         |         | 0/1 " in capsys.readouterr().out
    with pytest.raises(InputError, match="another robot"):
        benchmark.Entrant.of("ws://127.0.0.1:1", Contract.of_rig(FIXED_HAND), None)
    with pytest.raises(InputError, match="no contract"):
        benchmark.Entrant.of("ws://127.0.0.1:1", None, None)


def test_the_benchmark_refuses_an_edited_platform(monkeypatch, tmp_path):
    assert all(map(benchmark.platform_rig, benchmark.PLATFORMS))
    text = benchmark.SHIPPED_RIGS["mobile_hand"].read_text()
    (tmp_path / "rig.yaml").write_text(text + "guards: {max_external_force_n: 80}")
    monkeypatch.setitem(benchmark.SHIPPED_RIGS, "mobile_hand", tmp_path / "rig.yaml")
    with pytest.raises(InputError, match="has been edited"):
        benchmark.platform_rig("mobile_hand")


def test_a_real_base_is_refused_by_name(franka_vla, tmp_path):
    run = ("run", "--server", "ws://127.0.0.1:1", "--prompt", "go", "--out", tmp_path / "run")
    assert "the mobile base omni_base" in franka_vla(*run, "--rig", "mobile_gripper")[1]
    with pytest.raises(InputError, match="the mobile base omni_base"):
        FrankaEnv(sim=False, config="mobile_gripper")


@pytest.mark.parametrize("ticks", [60, 270])
def test_the_expert_takes_over_a_base_wherever_it_stands(ticks):
    scene = build_scene(SceneSpec(task="mobile_open", seed=0, objects="blocks"), GRIPPER)
    with closing(open_world(GRIPPER)) as world:
        targets_rad = demonstrate(scene, world, GRIPPER).targets_rad
        taped = TapedWorld(world, scene, GRIPPER)
        times = np.arange(ticks + 1) / 6
        knots = np.vstack([scene.layout.start_rad, targets_rad]).T
        path = np.column_stack([np.interp(times, range(len(each)), each) for each in knots])
        path[:, 8] += np.minimum(times / 200, 0.04)
        for position, move in zip(path[1:], np.diff(path, axis=0), strict=True):
            taped.step(position, 60 * move, False)
        restore = partial(taped.wind_back, ticks)
        shown = take_over(scene, world, GRIPPER, CpuPlanner(GRIPPER), restore)
    assert scene.succeeded(shown.states[-1])
    assert (np.ptp(shown.targets_rad[:, 7]) > 0.3) == (ticks == 60)


def test_a_policy_is_told_where_a_point_is_from_the_base_too():
    views = Views(Contract.of_rig(GRIPPER), (32, 24))
    joints = np.array([[*GRIPPER.arm.home_rad, 1.0, 2.0, np.pi / 2]])
    hand, base = views.mover_poses(joints)[0]
    np.testing.assert_allclose(np.linalg.solve(base, [1, 3, 0, 1]), [1, 0, 0, 1], atol=1e-9)
    np.testing.assert_allclose(hand, GRIPPER.embodiment.kinematics.tcp_pose(joints[0]))
    assert views.is_on_the_arm == [name == "wrist" for name in views.names]


def test_rooms_are_chosen_for_a_run_and_refused_without_a_base():
    choice = SceneChoice("pick_place", objects="blocks", rooms="unseen")
    plan = build_scene(choice.spec(), GRIPPER).layout.floor_plan
    assert plan.counter_kind in ("island", "workbench")
    with pytest.raises(InputError, match="--rooms is for a mobile base"):
        build_scene(choice.spec(), FIXED_HAND)
