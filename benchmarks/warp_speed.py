"""Warp's physics steps and written frames a second over batch sizes, beside our CPU path.

python benchmarks/warp_speed.py [--worlds 1 64 1024 4096] [--at-once 1 8 32] [--image-size 640x480]

It uses the GPU, and without one the CPU. A physics step is 1/60 s of one world. A frame is three
pictures, from a scene's start to its videos on disk. The first compilation is not counted. The aim
on a GPU is that `generate` writes 100 times the frames a second of one core with MuJoCo.
"""

import argparse
import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from unittest import mock

import numpy as np

from franka_vla_core.rig import Rig, load_rig
from franka_vla_core.support.command_line import image_size_of
from franka_vla_sim.scenes import SceneSpec
from franka_vla_sim.warp_world import has_gpu, renderer
from sim_datagen.dataset_spec import DatasetSpec
from sim_datagen.expert import shipped_expert
from sim_datagen.goals.hand_servo import STEPS_PER_ACTION
from sim_datagen.goals.opening import goal_scenes, open_episodes
from sim_datagen.job import GenerationSettings, generate_dataset
from sim_datagen.production import EpisodeRequest, EpisodeRunner

TASK, SCENES, CORES = "pick_place", 16, len(os.sched_getaffinity(0))
AIM = 100


def physics_steps_per_s(rig: Rig, world: str, size: int, actions: int) -> float:
    """Count only the physics, while the learned expert works in every world."""
    scenes = goal_scenes(
        rig, [SceneSpec(task=TASK, seed=seed) for seed in range(min(SCENES, size))]
    )
    episodes, expert = open_episodes(rig, scenes, size, world, 8, CORES), shipped_expert(TASK)
    episodes.reset(np.arange(size), np.arange(size) % len(scenes))
    step, spent_s = episodes.physics.step, []

    def timed(*given):
        start_s = time.perf_counter()
        events = step(*given)
        spent_s.append(time.perf_counter() - start_s)
        return events

    with mock.patch.object(episodes.physics, "step", timed):
        for _ in range(actions + 1):
            episodes.step(expert.act(episodes.progress.observation()))
    return size * actions * STEPS_PER_ACTION / sum(spent_s[1:])


def one_worker_frames_per_s(rig: Rig, settings: GenerationSettings, out: Path) -> float:
    """Make two episodes, and time the second, with any kernels that its scene needs."""
    spec = DatasetSpec.checked(rig, settings)
    with closing(EpisodeRunner(spec)) as runner:
        for attempt in range(2):
            frames, start_s = mock.Mock(), time.perf_counter()
            failure = runner.run(
                EpisodeRequest(attempt), settings.files, out / str(attempt), frames
            )
            assert failure is None, failure
        return frames.call_count / (time.perf_counter() - start_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--worlds", type=int, nargs="+", default=[1, 64, 1024, 4096] if has_gpu() else [1, 16]
    )
    parser.add_argument("--at-once", type=int, nargs="+", default=[1, 8, 32] if has_gpu() else [2])
    parser.add_argument(
        "--image-size", type=image_size_of, default=(640, 480) if has_gpu() else (64, 48)
    )
    parser.add_argument("--actions", type=int, default=40)
    parser.add_argument("--episodes", type=int, default=4 * CORES if has_gpu() else CORES)
    arguments = parser.parse_args()
    rig, (width, height) = load_rig(), arguments.image_size
    print(f"Warp is on {'the GPU' if has_gpu() else 'the CPU'}, beside {CORES} cores.")
    for size in arguments.worlds:
        warp, cpu = (
            physics_steps_per_s(rig, world, count, arguments.actions)
            for world, count in (("warp", size), ("mujoco", min(size, 16 * CORES)))
        )
        print(
            f"{size:6} worlds: {warp:9.0f} physics steps/s, and {cpu:7.0f} with Batch", flush=True
        )
    on_cpu = GenerationSettings(task=TASK, image_size=(width, height))
    on_warp = on_cpu.model_copy(update={"world": "warp"})
    with tempfile.TemporaryDirectory() as scratch:
        a_core = one_worker_frames_per_s(rig, on_cpu, Path(scratch, "mujoco"))
        print(f"MuJoCo, one worker at {width}×{height}: {a_core:.1f} frames/s", flush=True)
        for count in arguments.at_once:
            with mock.patch.object(renderer, "states_at_once", return_value=count):
                rate = one_worker_frames_per_s(rig, on_warp, Path(scratch, f"warp {count}"))
            print(f"Warp, one worker, {count} frames a call: {rate:.1f} frames/s", flush=True)
        for settings in (on_cpu, on_warp):
            start_s = time.perf_counter()
            report = generate_dataset(
                rig, settings, arguments.episodes, Path(scratch, f"all {settings.world}")
            )
            rate = report.frames / (time.perf_counter() - start_s)
            print(f"generate, {settings.world}: {rate:.1f} frames/s, {rate / a_core:.2f}× a core")
    print(f"The aim on a GPU is {AIM}×.")


if __name__ == "__main__":
    main()
