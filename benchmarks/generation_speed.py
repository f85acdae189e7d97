"""Frames a second into a LeRobot dataset: ours, stock MuJoCo's and robosuite's, on the same cores.

python benchmarks/generation_speed.py [--cores 2] [--against CHECKOUT] [--picture FILE.png]

A frame is three images of 640×480. Each contender runs one process a core. Ours makes an
episode of every task, and is timed from starting its workers to the finished dataset. So is the
code of another checkout, on its own tasks. The baselines' start-up is not counted.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import cv2
import numpy as np
from other_checkout import environment_of
from PIL import Image, ImageDraw, ImageFont

from franka_vla_core.rig import load_rig
from franka_vla_data.description import image_key
from franka_vla_data.reader import Dataset
from franka_vla_data.recorder import EpisodeRecorder
from franka_vla_data.writer import DatasetWriter
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world
from sim_datagen import production
from sim_datagen.dataset_spec import DatasetSpec
from sim_datagen.job import GenerationSettings, generate_dataset
from sim_datagen.workers.pool import THREAD_LIMITS

CAMERA_NAMES = ("front_1", "front_2", "wrist")
BASELINE_FRAMES = {"stock MuJoCo": 44, "robosuite": 48}
WANTED_SPEED_UPS = {"stock MuJoCo": 15, "robosuite": 2, "other checkout": 1.5}
SETTINGS, SHOWN = GenerationSettings(task="all"), GenerationSettings(task="pick_place")
ONE_OF_EACH_TASK = """
import sys, pathlib
from franka_vla_core.rig import load_rig
from franka_vla_sim.tasks.loading import TASK_NAMES
from sim_datagen.job import GenerationSettings, generate_dataset
place, places, out = int(sys.argv[1]), int(sys.argv[2]), pathlib.Path(sys.argv[3])
for task in TASK_NAMES[place::places]:
    generate_dataset(load_rig(), GenerationSettings(task=task), 1, out / task, 1)
"""


class Result(NamedTuple):
    frames: int
    wall_s: float
    cpu_s: float
    dataset: Path


def ours(cores: list[int], folder: Path) -> Result:
    start_s, start_cpu_s = time.monotonic(), sum(os.times()[:4])
    report = generate_dataset(
        load_rig(), SETTINGS, len(SETTINGS.tasks), folder / "ours", len(cores)
    )
    cpu_s = sum(os.times()[:4]) - start_cpu_s
    return Result(report.frames, time.monotonic() - start_s, cpu_s, folder / "ours")


def other_checkout(checkout: Path, cores: list[int], folder: Path) -> Result:
    """A process that is done early does not count the time for which it waits."""

    def work(place: int) -> float:
        command = [sys.executable, "-c", ONE_OF_EACH_TASK, str(place), str(len(cores)), out]
        subprocess.run(command, env=environment_of(checkout), check=True)
        return time.monotonic() - start_s

    out, start_s, start_cpu_s = folder / "other", time.monotonic(), sum(os.times()[:4])
    with ThreadPoolExecutor(len(cores)) as threads:
        wall_s = float(np.mean(list(threads.map(work, range(len(cores))))))
    frames = sum(
        Dataset(each).info.total_frames for each in out.iterdir() if (each / "meta").exists()
    )
    return Result(frames, wall_s, sum(os.times()[:4]) - start_cpu_s, out / SHOWN.task)


def baseline(name: str, cores: list[int], folder: Path) -> Result:
    command = [sys.executable, Path(__file__).with_name("generation_baselines.py"), name]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    with ExitStack() as cleanup:
        log = cleanup.enter_context((folder / "log").open("w"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        runs = []
        for place, core in enumerate(cores):
            numbers = (core, place, len(cores), BASELINE_FRAMES[name])
            arguments = [*map(str, numbers), folder / f"{name} {core}"]
            run = subprocess.Popen([*command, *arguments], env=os.environ | offline, **pipes)
            runs.append(cleanup.enter_context(run))

        def answers() -> list[bytes]:
            if not all(lines := [run.stdout.readline() for run in runs]):
                sys.exit(f"{name} failed:\n{(folder / 'log').read_text()[-2000:]}")
            return lines

        answers()
        for run in runs:
            run.stdin.write(b"\n")
            run.stdin.flush()
        wall_s, cpu_s = zip(*map(json.loads, answers()), strict=True)
    frames = BASELINE_FRAMES[name] * len(cores)
    return Result(frames, float(np.mean(wall_s)), sum(cpu_s), folder / f"{name} {cores[0]}")


def profile_one_episode(root: Path) -> Counter:
    """Return the CPU seconds that each stage takes, in a worker that has started up."""
    spent_s, spec = Counter(), DatasetSpec.checked(load_rig(), SHOWN)

    def timed(owner, name, stage):
        function, spent_s[stage] = getattr(owner, name), 0.0

        def call(*arguments):
            start_s = time.process_time()
            try:
                return function(*arguments)
            finally:
                spent_s[stage] += time.process_time() - start_s

        return mock.patch.object(owner, name, call)

    with closing(open_world(spec.rig)) as world:
        world.render(world.state(), CAMERA_NAMES)
        with (
            timed(world.ideal, "render", "loading the scene and drawing"),
            timed(world, "_taken", "the camera model"),
            timed(production, "demonstrate", "planning and physics"),
            timed(EpisodeRecorder, "add_frame", "colour conversion, encoding, image statistics"),
            timed(DatasetWriter, "commit_next", "committing"),
        ):
            start_s = time.process_time()
            with DatasetWriter(root, spec.description) as writer:
                production.produce_episode(
                    spec, world, production.EpisodeRequest(0), writer.staging_folder(0)
                )
                writer.commit_next()
        if unused := [stage for stage, stage_s in spent_s.items() if not stage_s]:
            sys.exit(f"Generation no longer calls what is timed as {unused[0]}.")
        spent_s["the rest"] = time.process_time() - start_s - spent_s.total()
    return spent_s


def worst_psnr_db(root: Path, every: int = 20) -> float:
    """Compare stored frames of one episode with the same frames rendered again."""
    rig, dataset, worst = load_rig(), Dataset(root), np.inf
    index = SETTINGS.tasks.index(SHOWN.task)
    scene = build_scene(SceneSpec.model_validate(dataset.episode(index).scene), rig)
    videos = [dataset.images(index, image_key(camera)) for camera in CAMERA_NAMES]
    with closing(open_world(rig)) as world:
        states = production.demonstrate(scene, world, rig).states
        for step, (state, *images) in enumerate(zip(states, *videos, strict=True)):
            if step % every == 0:
                drawn = (frame.rgb for frame in world.render(state, CAMERA_NAMES).values())
                worst = min(worst, *map(cv2.PSNR, images, drawn))
    return worst


def write_picture(results: dict[str, Result], path: Path) -> None:
    """A row for each contender: the first frame as its dataset holds it."""
    rows = []
    for name, result in results.items():
        dataset = Dataset(result.dataset)
        images = [next(dataset.images(0, image_key(camera))) for camera in CAMERA_NAMES]
        row = Image.fromarray(np.hstack(images)).reduce(2)
        font = ImageFont.load_default(18)
        ImageDraw.Draw(row).text((8, 6), name, "white", font, stroke_width=2, stroke_fill="black")
        rows.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.vstack(rows)).save(path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--picture", type=Path, default=Path("out/generation_speed.png"))
    options = parser.parse_args()
    subprocess.run([Path(__file__).parents[1] / "scripts/setup_robosuite.sh"], check=True)
    cores = sorted(os.sched_getaffinity(0))[: options.cores]
    os.sched_setaffinity(0, cores)
    os.environ.update(THREAD_LIMITS)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        spent_s = profile_one_episode(folder / "profile")
        results = {"franka-vla": (our := ours(cores, folder))}
        if options.against:
            results["other checkout"] = other_checkout(options.against, cores, folder)
        for name in BASELINE_FRAMES:
            print(f"Running {name}", file=sys.stderr)
            results[name] = baseline(name, cores, folder)
        write_picture(results, options.picture)
        psnr_db = worst_psnr_db(our.dataset)

    passed = psnr_db >= 35
    print(f"On {len(cores)} cores     frames  frames/s  CPU ms/frame  ours is faster (by CPU time)")
    for name, (frames, wall_s, cpu_s, _) in results.items():
        speed_up = (wall_s / frames) / (our.wall_s / our.frames)
        by_cpu = (cpu_s / frames) / (our.cpu_s / our.frames)
        figures = f"{frames:6} {frames / wall_s:9.2f} {cpu_s / frames * 1e3:13.0f}"
        print(f"{name:14} {figures} {speed_up:8.1f}× ({by_cpu:.1f}×)")
        passed &= speed_up >= WANTED_SPEED_UPS.get(name, 0)
    print(f"One episode of {SHOWN.task}, {spent_s.total():.1f} s of CPU:")
    for stage, stage_s in spent_s.most_common():
        print(f"  {stage_s / spent_s.total():6.1%}  {stage}")
    print(f"Worst PSNR: {psnr_db:.1f} dB. See {options.picture}")
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
