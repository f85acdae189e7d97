"""What committing, resuming, stopping, `check` and the start of `train` cost as a dataset grows.

python benchmarks/dataset_scale.py [--episodes 2000 20000] [--frames 20] [--out DIR]

Episodes are made up: 97 numbers a frame, about what `generate` stores, a tiny video, and one of 500
prompts. Each stage runs in a process of its own, whose CPU time and peak memory are printed.
"""

import argparse
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from franka_vla_core.contract import Contract
from franka_vla_core.rig import load_rig
from franka_vla_data import staging
from franka_vla_data.check import findings
from franka_vla_data.columns import write_columns
from franka_vla_data.description import Description
from franka_vla_data.measurement import measure
from franka_vla_data.reader import Dataset
from franka_vla_data.recorder import EpisodeRecorder
from franka_vla_data.statistics import read_statistics
from franka_vla_data.writer import DatasetWriter

SMALL = {"camera_keys": {"front_1": None, "front_2": None}, "image_width": 32, "image_height": 24}
CONTRACT = Contract.of_rig(load_rig(overrides={"policy": SMALL}), (32, 24))
DESCRIPTION = Description(
    format="v3.0",
    contract=CONTRACT.model_copy(update={"cameras": {"wrist": CONTRACT.cameras["wrist"]}}),
    extras={"rest": tuple(map(str, range(80)))},
)
PROMPTS = 500


def numbers(episode: int, frames: int) -> dict[str, np.ndarray]:
    """Random walks, each from a start of its own."""
    random = np.random.default_rng(episode)
    return {
        key: (
            random.normal(size=len(names)) + random.normal(0, 0.03, (frames, len(names))).cumsum(0)
        ).astype(np.float32)
        for key, names in DESCRIPTION.columns.items()
    }


def extend(root: Path, episodes: int, frames: int) -> dict[str, float]:
    times_s = [time.process_time()]
    with DatasetWriter(root, DESCRIPTION) as writer, tempfile.TemporaryDirectory() as scratch:
        times_s.append(time.process_time())
        with EpisodeRecorder(pattern := Path(scratch, "episode"), DESCRIPTION) as recorder:
            for _ in range(frames):
                recorder.add_frame({"wrist": np.zeros((24, 32, 3), np.uint8)})
            states, actions, rest = numbers(0, frames).values()
            recorder.finish(states, actions, "wander", extras={"rest": rest})
        details, added = (
            (pattern / staging.DETAILS_FILE).read_text(),
            range(writer.episode_count, episodes),
        )
        for index in added:
            folder = shutil.copytree(pattern, writer.staging_folder(index))
            write_columns(folder / staging.COLUMNS_FILE, numbers(index, frames))
            (folder / staging.DETAILS_FILE).write_text(
                details.replace("wander", f"go to {index % PROMPTS}")
            )
            writer.commit_next()
        times_s.append(time.process_time())
    opening_s, adding_s, closing_s = np.diff([*times_s, time.process_time()])
    return {
        "resuming": opening_s,
        "each commit": adding_s / max(len(added), 1),
        "stopping": closing_s,
    }


def check(root: Path) -> dict[str, float]:
    started_s = time.process_time()
    errors = [each.text for each in findings(Dataset(root)) if each.is_error]
    assert not errors, errors[0]
    return {"check": time.process_time() - started_s}


def train(root: Path) -> dict[str, float]:
    """Up to the end of the first step, with the decoding of every frame."""
    from franka_vla_policy.learning.demonstrations import Demonstrations
    from franka_vla_policy.learning.preparation import chosen_recipe
    from franka_vla_policy.learning.training import train_policy

    started_s = time.process_time()
    shown = Demonstrations([root])
    read_s = time.process_time()
    with tempfile.TemporaryDirectory(dir=root.parent) as out:
        train_policy(shown, chosen_recipe("act", "cpu", shown.contract, Path(out)), 1, Path(out))
    return {"train reads": read_s - started_s, "decodes and steps": time.process_time() - read_s}


def measured(stage, *arguments) -> str:
    costs = ", ".join(f"{name} {cpu_s:.3g} s" for name, cpu_s in stage(*arguments).items())
    return f"{costs}; {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"


def quantile_error(root: Path) -> float:
    stored = read_statistics(root)
    return max(
        np.max(
            np.abs(np.subtract(stored[key][end], true[end])) / np.subtract(true["q99"], true["q01"])
        )
        for key, true in measure(Dataset(root)).items()
        for end in ("q01", "q99")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, nargs="+", default=[2000, 20000])
    parser.add_argument("--frames", type=int, default=20)
    parser.add_argument("--out", type=Path, help="Keep the dataset here, or go on with one.")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as temporary,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        root = options.out or Path(temporary, "dataset")
        for count in sorted(options.episodes):
            # The measured run resumes and stops in a nearly full file, which costs the most.
            fresh.submit(extend, root, count - 101, options.frames).result()
            for stage in ((extend, root, count - 1, options.frames), (check, root), (train, root)):
                print(f"{count} episodes: {fresh.submit(measured, *stage).result()}", flush=True)
            print(
                f"{count} episodes: {sum(path.is_file() for path in root.rglob('*'))} files",
                flush=True,
            )
        print(f"The stored q01 and q99 are off by up to {quantile_error(root):.2%} of their gap.")


if __name__ == "__main__":
    main()
