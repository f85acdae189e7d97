"""The native vector environment, as Gymnasium and stable-baselines3 see it."""

from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from franka_vla_bringup import FrankaVectorEnv
from franka_vla_core.errors import InputError
from sim_datagen.expert import shipped_expert

QUICK = {"task": "push", "scenes": 2, "substeps": 2, "threads": 1}
QUICK |= {"scene": {"randomization": {"distractors": False, "textures": False}}}


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_episodes_end_and_begin_as_gymnasium_says(mode):
    envs = gymnasium.make_vec("franka_vla_bringup:FrankaBatch-v0", 3, autoreset_mode=mode, **QUICK)
    envs, expert, successes = RecordEpisodeStatistics(envs), shipped_expert("push"), 0
    observations, _ = envs.reset(seed=0)
    starts = np.vstack([envs.unwrapped.reset(seed=seed)[0] for seed in (1, 2, 0)])
    had_ended = np.zeros(3, bool)
    for _ in range(151):
        actions = expert.act(observations) * [[1], [1], [0]]
        observations, rewards, terminated, truncated, info = envs.step(actions)
        assert observations in envs.observation_space
        ends = terminated | truncated
        assert (info["is_success"] == terminated).all()
        assert not truncated[:2].any()
        is_new = had_ended if mode is AutoresetMode.NEXT_STEP else ends
        for world in np.flatnonzero(is_new):
            assert np.abs(observations[world, :16] - starts[:, :16]).max(axis=1).min() < 0.02
        if mode is AutoresetMode.NEXT_STEP:
            assert not rewards[had_ended].any()
        elif terminated.any():
            assert np.abs(info["final_obs"][terminated][0] - observations[terminated][0]).max() > 1
        if terminated.any():
            assert info["episode"]["r"][terminated].min() > 8
        successes, had_ended = successes + terminated.sum(), ends
        if truncated[2]:
            assert info["episode"]["l"][2] == 150
            break
    assert truncated[2]
    assert successes >= 4


def test_a_seed_repeats():
    envs, actions = FrankaVectorEnv(4, **QUICK), np.random.default_rng(0).uniform(-1, 1, (5, 4, 7))
    first, again, other = (
        np.array([envs.reset(seed=seed)[0], *(envs.step(each)[0] for each in actions)])
        for seed in (1, 1, 2)
    )
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_envs": 0}, "num_envs"),
        ({"observations": "depth"}, "observations"),
        ({"world": "isaac"}, "world"),
        ({"autoreset_mode": AutoresetMode.DISABLED}, "autoreset_mode"),
        ({"task": "clear_table", "scene": {"objects": "blocks"}}, "has no goal"),
        ({"num_envs": 65, "observations": "pictures"}, "at most 64"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        FrankaVectorEnv(**QUICK | options)


def test_bad_actions_move_nothing():
    envs = FrankaVectorEnv(2, **QUICK)
    with pytest.raises(InputError, match="Call reset"):
        envs.step(np.zeros((2, 7)))
    envs.reset()
    for actions, message in (
        (np.zeros(7), "shape"),
        (np.full((2, 7), np.nan), "NaN"),
        ("up", "not"),
    ):
        with pytest.raises(InputError, match=message):
            envs.step(actions)


@pytest.mark.parametrize(("observations", "policy"), [("state", "Mlp"), ("pictures", "MultiInput")])
def test_stable_baselines_trains_on_it(observations, policy, monkeypatch):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecMonitor

    from franka_vla_env.stable_baselines import StableBaselinesEnv

    monkeypatch.setattr("sim_datagen.goals.episodes.MAX_ACTIONS", 5)
    envs = StableBaselinesEnv(2, observations=observations, image_size=(48, 36), **QUICK)
    with closing(envs):
        model = PPO(
            f"{policy}Policy", VecMonitor(envs), n_steps=12, batch_size=12, seed=0, device="cpu"
        )
        before = model.policy.parameters_to_vector()
        model.learn(24)
    assert [episode["l"] for episode in model.ep_info_buffer] == [5] * 4
    assert (model.policy.parameters_to_vector() != before).any()
