"""What it costs to add one episode to a dataset, as the dataset grows.

python benchmarks/dataset_resume.py [--episodes 500 2000 5000] [--out DIR]

Episodes are made up: 200 frames of 97 numbers, as many as `generate` stores, and a tiny video.
"""

import argparse
import resource
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from franka_vla_core.contract import Contract
from franka_vla_core.rig import load_rig
from franka_vla_data import staging
from franka_vla_data.columns import write_columns
from franka_vla_data.description import Description
from franka_vla_data.measurement import measure
from franka_vla_data.reader import Dataset
from franka_vla_data.recorder import EpisodeRecorder
from franka_vla_data.statistics import read_statistics
from franka_vla_data.writer import DatasetWriter

FRAMES = 200


def numbers(description: Description, episode: int) -> dict[str, np.ndarray]:
    """Random walks, each from a start of its own."""
    random = np.random.default_rng(episode)
    return {
        key: (
            random.normal(size=len(names)) + random.normal(0, 0.03, (FRAMES, len(names))).cumsum(0)
        ).astype(np.float32)
        for key, names in description.columns.items()
    }


def record_pattern(folder: Path) -> Description:
    contract = Contract.of_rig(load_rig(), (32, 24))
    contract = contract.model_copy(update={"cameras": {"wrist": contract.cameras["wrist"]}})
    extras = {"rest": tuple(map(str, range(80)))}
    description = Description(format="v3.0", contract=contract, extras=extras)
    with EpisodeRecorder(folder, description) as recorder:
        for _ in range(FRAMES):
            recorder.add_frame({"wrist": np.zeros((24, 32, 3), np.uint8)})
        states, actions, rest = numbers(description, 0).values()
        recorder.finish(states, actions, "wander", extras={"rest": rest})
    return description


def extend(root: Path, description: Description, pattern: Path, episodes: int) -> np.ndarray:
    """Return the CPU seconds of opening, committing and closing."""
    times_s = [time.process_time()]
    with DatasetWriter(root, description) as writer:
        times_s.append(time.process_time())
        for index in range(writer.episode_count, episodes):
            folder = shutil.copytree(pattern, writer.staging_folder(index))
            write_columns(folder / staging.COLUMNS_FILE, numbers(description, index))
            writer.commit_next()
        times_s.append(time.process_time())
    return np.diff([*times_s, time.process_time()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, nargs="+", default=[500, 2000, 5000])
    parser.add_argument("--out", type=Path, help="Keep the dataset here, or go on with one.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        pattern, root = Path(temporary, "episode"), options.out or Path(temporary, "dataset")
        description = record_pattern(pattern)
        for count in sorted(options.episodes):
            extend(root, description, pattern, count)
            costs_s = extend(root, description, pattern, count + 1)
            print(f"{count} episodes, CPU s to open, add one and close: {costs_s.round(2)}")
        print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")
        stored, start_s = read_statistics(root), time.process_time()
        exact = measure(Dataset(root))
        print(f"Measuring exact quantiles: {time.process_time() - start_s:.0f} CPU s")
    worst = max(
        np.max(
            np.abs(np.subtract(stored[key][end], true[end])) / np.subtract(true["q99"], true["q01"])
        )
        for key, true in exact.items()
        for end in ("q01", "q99")
    )
    print(f"The stored q01 and q99 are off by at most {worst:.4%} of their distance.")


if __name__ == "__main__":
    main()
