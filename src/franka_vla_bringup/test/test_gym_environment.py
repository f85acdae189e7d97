import json
import subprocess
import sys
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scripted_runs import HOME, worst_share
from small_cells import rig_file, stand_in_arm

from franka_vla_bringup import FrankaEnv
from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.errors import ControlLost, Fault, InputError
from franka_vla_core.rig import load_rig
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world
from franka_vla_view.playlists import playlist_of
from sim_datagen.expert import demonstrate

ID = "franka_vla_bringup:Franka-v0"
OPEN = 0.04
DROID = {
    "images_key": None,
    "image_layout": "hwc",
    "state_layout": "joints",
    "gripper_state_key": "gripper",
    "gripper": {"open": 0, "closed": 1, "threshold": 0.5},
}


def turn(env, info, steps=15):
    for _ in range(steps):
        info = env.step([*(info["target_rad"] + 0.005 * np.eye(7)[0]), OPEN])[-1]
    return info


def is_at_rest(robot):
    return not robot.controller.is_playing and np.abs(robot.state().velocities_rad_s).max() < 0.02


@pytest.fixture
def arm(monkeypatch):
    arm = stand_in_arm(monkeypatch, HOME + 0.05)
    with arm.cleanup:
        yield arm


@pytest.mark.filterwarnings("error", "ignore:.*symmetric and normalized space")
@pytest.mark.parametrize(("actions", "policy"), [("joints", None), ("end_effector", DROID)])
def test_gymnasiums_checker_passes(tmp_path, actions, policy):
    config = rig_file(tmp_path, policy)
    with gymnasium.make(ID, config=config, task="pick_place", actions=actions) as env:
        check_env(env.unwrapped)


def test_the_experts_actions_achieve_the_task_within_the_limits(tmp_path):
    config = rig_file(tmp_path, {"step_rate_hz": 15})
    rig = load_rig(config)
    scene = build_scene(SceneSpec(task="pick_place", seed=3), rig)
    with closing(open_world(rig)) as world:
        shown = demonstrate(scene, world, rig)
    with FrankaEnv(config=config, task="pick_place", runs=tmp_path / "runs") as env:
        assert env.reset(seed=3)[0]["prompt"] == scene.prompt
        steps = [env.step(row) for row in np.c_[shown.targets_rad, shown.opening_m]]
        _, reward, terminated, _, info = env.settle()
    assert not any(step[1] or step[2] for step in steps[: len(steps) // 2])
    assert (reward, terminated, info["is_success"], info["fault"]) == (1, True, True, "")
    assert worst_share(tmp_path / "runs/0000") <= 1.001
    summary = json.loads((tmp_path / "runs/0000/summary.json").read_text())
    assert summary["result"]["outcome"] == "succeeded"
    timeline = playlist_of(tmp_path / "runs/0000", None).timeline(0)
    names = [part.name for part in timeline.scene.parts]
    poses = timeline.part_poses.values[-1].reshape(-1, 4, 4)
    thing_m, target_m = (poses[names.index(name), :2, 3] for name in ("object", "target"))
    assert np.linalg.norm(thing_m - target_m) < 0.03


def test_moves_of_the_hand_add_up_at_the_step_rate(tmp_path):
    with FrankaEnv(config=rig_file(tmp_path), actions="end_effector") as env:
        before = env.reset()[1]["tcp_pose"]
        for _ in range(30):
            info = env.step([0.001, -0.002, 0, 0, 0, 0.003, OPEN])[-1]
        assert info["time_s"] == pytest.approx(1.0)
        after = env.settle()[-1]["tcp_pose"]
    np.testing.assert_allclose(after[:3, 3] - before[:3, 3], [0.03, -0.06, 0], atol=1e-3)
    turned = after[:3, :3] @ before[:3, :3].T
    np.testing.assert_allclose(turned[:, 0], [np.cos(0.09), np.sin(0.09), 0], atol=3e-3)


def test_wild_moves_at_the_table_never_touch_it_whatever_the_limit_scale(tmp_path):
    low = {"home_rad": [0, 0.55, 0, -2.1, 0, 2.65, 0.8]}
    config = rig_file(tmp_path, {"step_rate_hz": 15}, arm=low, motion={"limit_scale": 1})
    moves = np.random.default_rng(2).choice([-1, 0, 1], (15, 6)) - 2 * np.eye(6)[2]
    with FrankaEnv(config=config, actions="end_effector") as env:
        env.reset()
        steps = [env.step([*move / 100, OPEN]) for move in np.repeat(moves, 6, axis=0)]
        joints_rad = np.array([step[0]["state"][:7] for step in steps])
        assert 0.001 < CollisionModel(env.rig).clearances_m(joints_rad).min() < 0.006
    assert not any(step[2] for step in steps)


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_each_of_a_vector_matches_a_single_environment(tmp_path, mode):
    given = {"config": rig_file(tmp_path), "task": "pick_place", "actions": "end_effector"}
    actions = np.array([[0.001, 0, 0, 0, 0, 0, 0], [np.nan, 0, 0, 0, 0, 0, OPEN]])
    spawning = {"context": "spawn"} if mode == "async" else {}
    with closing(gymnasium.make_vec(ID, 2, mode, spawning, **given)) as vector:
        prompts = vector.reset(seed=4)[0]["prompt"]
        observations, _, terminated, _, infos = vector.step(actions)
        assert terminated.tolist() == [False, True]
        assert "NaN" in infos["fault"][1]
        assert not vector.step(actions)[2].any(), "the second was reset"
    with FrankaEnv(**given) as env:
        assert [env.reset(seed=seed)[0]["prompt"] for seed in (5, 4)] == list(prompts[::-1])
        single = env.step(actions[0])[0]
    assert (single["state"] == observations["state"][0]).all()
    key = "cam_right_wrist"
    assert (single["images"][key] == observations["images"][key][0]).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({0: np.nan}, "NaN"),
        ({3: 0.0}, "far from the arm"),
        ({7: 1.0}, "gripper value"),
        ({0: 0.39}, "workspace box"),
    ],
)
def test_a_refused_action_ends_a_simulated_episode(tmp_path, change, cause):
    with FrankaEnv(config=rig_file(tmp_path, workspace={"max_m": [0.9, 0.1, 1]})) as env:
        action = np.r_[turn(env, env.reset()[1], 3)["target_rad"], OPEN]
        action[list(change)] = list(change.values())
        _, reward, terminated, _, info = env.step(action)
        assert (reward, terminated) == (0, True)
        assert cause in info["fault"]
        with pytest.raises(InputError, match="reset"):
            env.step([*HOME, OPEN])


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"sim": False}, "packaged rig never moves"),
        ({"sim": None}, "sim"),
        ({"sim": "no"}, "sim"),
        ({"task": "juggle"}, "pick_place"),
        ({"actions": "torques"}, "end_effector"),
        ({"image_size": (0, 9)}, "image_size"),
        ({"scene": {"object": "seen"}}, "objects"),
        ({"render_mode": "human"}, "rgb_array"),
    ],
)
def test_bad_arguments_are_named(given, cause):
    with pytest.raises(InputError, match=cause):
        FrankaEnv(**given)


def test_the_real_arm_moves_only_from_reset_to_close(tmp_path, arm):
    env = FrankaEnv(sim=False, config=rig_file(tmp_path), task="pick_place", prompt="tidy up")
    with pytest.raises(InputError, match="reset"):
        env.step([*HOME, OPEN])
    assert arm.connections == 0
    observation, info = env.reset()
    np.testing.assert_allclose(observation["state"][:7], HOME, atol=2e-3)
    assert observation["prompt"] == "tidy up"
    with pytest.raises(InputError, match="already started"):
        FrankaEnv(sim=False, config=rig_file(tmp_path)).reset()
    info = turn(env, info)
    env.close()
    assert is_at_rest(arm.robot)
    assert arm.robot.held_position_rad()[0] < info["target_rad"][0] - 0.01, "it did not brake"
    assert not arm.is_connected


@pytest.mark.parametrize(
    ("action", "error", "cause"),
    [
        ([np.inf] * 8, Fault, "inf.*The arm is at rest"),
        ([0] * 7, InputError, r"8 numbers.*\(7,\)"),
        ("left", InputError, "8 numbers"),
    ],
)
def test_on_the_real_arm_an_error_brakes_and_raises(tmp_path, arm, action, error, cause):
    with FrankaEnv(sim=False, config=rig_file(tmp_path)) as env:
        turn(env, env.reset()[1], 8)
        with pytest.raises(error, match=cause):
            env.step(action)
        assert is_at_rest(arm.robot)
        with pytest.raises(InputError, match="reset"):
            env.step([*HOME, OPEN])
        env.reset()
        assert arm.connections == 2


def test_ctrl_c_in_a_step_brakes(tmp_path, arm, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    with FrankaEnv(sim=False, config=rig_file(tmp_path)) as env:
        info = turn(env, env.reset()[1], 8)
        monkeypatch.setattr(arm.robot, "snapshots", interrupt)
        with pytest.raises(KeyboardInterrupt):
            turn(env, info)
        assert is_at_rest(arm.robot)


@pytest.mark.parametrize("cause", ["reflex", "Something else moved joint"])
def test_what_happened_during_a_pause_is_seen_before_anything_is_sent(tmp_path, arm, cause):
    with FrankaEnv(sim=False, config=rig_file(tmp_path)) as env:
        info, robot = turn(env, env.reset()[1], 3), arm.robot
        robot.wait_until(robot.now_s() + 1.5)
        if cause == "reflex":
            robot.controller.trip("a collision")
        else:
            robot.controller.restart(robot.held_position_rad() + 0.01)
        robot.follow = pytest.fail
        with pytest.raises(ControlLost, match=cause):
            turn(env, info)


def test_importing_stays_light():
    script = """
import sys
import franka_vla_bringup.cli
from franka_vla_bringup import FrankaEnv
assert not {"mujoco", "moderngl", "torch", "pygame", "trimesh"} & set(sys.modules)
assert sys.modules["gymnasium"].spec("Franka-v0")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
