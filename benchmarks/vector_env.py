"""Steps a second of the vector environment, of bare `Batch` on the same models, and of `Franka-v0`.

python benchmarks/vector_env.py [--task pick_place] [--worlds 256] [--substeps 8] [--no-distractors]

The environment plays the task's learned expert, so that it grasps and ends episodes as in use. Bare
`Batch` then plays the same inputs on the same models, and is reset at the same steps. It reads
nothing. The exit status is 1 if the environment reaches under 70% of it.
"""

import argparse
import os
import sys
import time
from contextlib import closing
from unittest import mock

import gymnasium
import numpy as np
from mujoco.batch import Batch

from franka_vla_bringup import FrankaVectorEnv
from franka_vla_sim.batch.engine import CpuEngine
from sim_datagen.expert import shipped_expert

WANTED_SHARE = 0.7
ONE_ARM_STEPS = 150


def vector_env(arguments: argparse.Namespace, scene: dict) -> tuple[float, list]:
    """Return its steps a second, and each call of its engine."""
    calls, expert, spent_s = [], shipped_expert(arguments.task), 0.0

    def noted(name: str):
        method = getattr(CpuEngine, name)

        def call(engine, *given):
            calls.append(
                (name, engine._pool, *(each.copy() if name == "load" else each for each in given))
            )
            return method(engine, *given)

        return mock.patch.object(CpuEngine, name, call)

    envs = FrankaVectorEnv(
        arguments.worlds,
        arguments.task,
        scene=scene,
        substeps=arguments.substeps,
        threads=arguments.threads,
    )
    with noted("load"), noted("advance"):
        observations, _ = envs.reset(seed=0)
        for _ in range(arguments.steps):
            actions, start_s = expert.act(observations), time.perf_counter()
            observations = envs.step(actions)[0]
            spent_s += time.perf_counter() - start_s
    return arguments.worlds * arguments.steps / spent_s, calls


def bare_batch(arguments: argparse.Namespace, calls: list) -> float:
    pool, spent_s = calls[0][1], 0.0
    models = [pool.models[0]] * arguments.worlds
    batch = Batch(pool.models[0], arguments.worlds, arguments.threads)
    for name, _, *given in calls:
        if name == "load":
            for world, scene in zip(given[0], given[1], strict=True):
                models[world] = pool.models[scene]
            batch.set_models(models)
            batch.reset(given[0])
            batch.qpos[given[0]] = pool.start_qpos[given[1]]
        else:
            start_s = time.perf_counter()
            batch.rollout(given[0].shape[1], given[0], record=[])
            spent_s += time.perf_counter() - start_s
    return arguments.worlds * arguments.steps / spent_s


def one_arm_each(arguments: argparse.Namespace, scene: dict) -> float:
    """Return steps a second. Each lasts 1/30 s, and draws the smallest pictures there are."""
    options = {
        "task": arguments.task,
        "scene": scene,
        "image_size": (16, 16),
        "actions": "end_effector",
    }
    name, count = "franka_vla_bringup:Franka-v0", arguments.threads
    with closing(gymnasium.make_vec(name, count, "async", {"context": "spawn"}, **options)) as envs:
        envs.reset(seed=0)
        start_s = time.perf_counter()
        for step in range(ONE_ARM_STEPS):
            envs.step(np.tile([0, 0.001 * np.sin(step / 10), 0, 0, 0, 0, 0.04], (count, 1)))
        return count * ONE_ARM_STEPS / (time.perf_counter() - start_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="pick_place")
    parser.add_argument("--worlds", type=int, default=256)
    parser.add_argument("--steps", type=int, default=80)
    parser.add_argument("--substeps", type=int, default=8)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--distractors", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    scene = {"randomization": {"distractors": arguments.distractors}}
    ours, calls = vector_env(arguments, scene)
    bare, single = bare_batch(arguments, calls), one_arm_each(arguments, scene)
    print(f"bare Batch             {bare:7.0f} steps/s  {bare / 10:6.1f} simulated s/s")
    print(f"FrankaVectorEnv        {ours:7.0f} steps/s  {ours / 10:6.1f} simulated s/s")
    print(f"make_vec of Franka-v0  {single:7.0f} steps/s  {single / 30:6.1f} simulated s/s")
    print(f"That is {ours / bare:.0%} of bare Batch.")
    sys.exit(ours < WANTED_SHARE * bare)


if __name__ == "__main__":
    main()
