"""How time and memory grow with the number of episodes.

python benchmarks/generation_scaling.py [--episodes 50] [--commits 500]

1. The peak memory of a worker at 640×480, with depth and segmentation.
2. N and 10 N episodes on two workers, at 5 Hz and 64×48. With fewer than 50, the workers'
   caches are still filling.
3. The cost of a commit as a dataset of full-length episodes grows.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from franka_vla_data.reader import Dataset
from franka_vla_data.recorder import EpisodeRecorder
from franka_vla_data.writer import DatasetWriter

MAX_WORKER_MB = 1500
MAX_TIME_RATIO = 11
MAX_MEMORY_RATIO = 1.1
MAX_COMMIT_RATIO = 1.25
EPISODE_FRAMES = 200


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    parent_mb: float
    worker_mb: float

    def __str__(self) -> str:
        return (
            f"{self.wall_s:5.1f} s, {self.cpu_s:5.1f} s of CPU, peak {self.parent_mb:.0f} MB in "
            f"the command and {self.worker_mb:.0f} MB in a worker"
        )


def peak_mb(pid: int) -> float:
    """The kernel's high-water mark of resident memory, which sampling cannot miss."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def generate(out: Path, episodes: int, *options: str | Path) -> Run:
    command = [sys.executable, "-m", "sim_datagen.cli", "--episodes", str(episodes), "--out", out]
    start_s, start_cpu_s, peaks_mb = time.monotonic(), sum(os.times()[2:4]), {}
    with psutil.Popen([*command, "--workers", "2", *options], stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):  # a process has just ended
                peaks_mb |= {
                    process.pid: peak_mb(process.pid) for process in (run, *run.children())
                }
            time.sleep(0.1)
    if run.returncode:
        sys.exit("Generating failed.")
    cpu_s = sum(os.times()[2:4]) - start_cpu_s
    return Run(time.monotonic() - start_s, cpu_s, peaks_mb.pop(run.pid), max(peaks_mb.values()))


def commit_costs_ms(like: Dataset, folder: Path, count: int) -> np.ndarray:
    """Commit copies of one episode, and return the CPU time of each commit."""
    description, random, costs_ms = like.description, np.random.default_rng(0), []
    images = {name: np.zeros((48, 64, 3), np.uint8) for name in description.contract.cameras}
    with EpisodeRecorder(folder / "episode", description) as recorder:
        for _ in range(EPISODE_FRAMES):
            recorder.add_frame(images)
        states, actions, *extras = (
            random.normal(size=(EPISODE_FRAMES, len(names)))
            for names in description.columns.values()
        )
        extras = dict(zip(description.extras, extras, strict=True))
        recorder.finish(states, actions, "a copy", extras=extras)
    with DatasetWriter(folder / "commits", description) as writer:
        for index in range(count):
            shutil.copytree(folder / "episode", writer.staging_folder(index))
            start_s = time.process_time()
            writer.commit_next()
            costs_ms.append((time.process_time() - start_s) * 1e3)
    return np.array(costs_ms)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=50)
    parser.add_argument("--commits", type=int, default=500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (rig := folder / "rig.yaml").write_text("policy: {step_rate_hz: 5}")
        full = generate(folder / "full", 1, "--rig", rig, "--labels")
        print(f"  1 episode at 640×480: {full}")
        few, many = (
            generate(folder / str(count), count, "--rig", rig, "--image-size", "64x48")
            for count in (options.episodes, 10 * options.episodes)
        )
        print(f"{options.episodes:3} episodes: {few}\n{10 * options.episodes:3} episodes: {many}")
        costs_ms = commit_costs_ms(Dataset(folder / str(options.episodes)), folder, options.commits)
    # One commit in each shared file also gathers its episodes, however large the dataset is.
    fifths_ms = [np.median(part) for part in np.array_split(costs_ms, 5)]
    print(
        "Median CPU ms a commit, in each fifth of the dataset:", *(f"{ms:.0f}" for ms in fifths_ms)
    )
    print(f"The slowest is number {costs_ms.argmax() + 1}, with {costs_ms.max():.0f} ms")
    time_ratio = many.wall_s / few.wall_s
    memory_ratio = max(many.worker_mb / few.worker_mb, many.parent_mb / few.parent_mb)
    print(f"Ten times the episodes: {time_ratio:.1f}× the time, {memory_ratio:.2f}× the memory")
    return int(
        full.worker_mb > MAX_WORKER_MB
        or time_ratio > MAX_TIME_RATIO
        or memory_ratio > MAX_MEMORY_RATIO
        or fifths_ms[-1] > MAX_COMMIT_RATIO * fifths_ms[1]
    )


if __name__ == "__main__":
    sys.exit(main())
