"""What a real lerobot release makes of datasets. `probe` runs this file in its Python."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

THEIRS = "written by lerobot"
"""A dataset that each probe leaves in its scratch folder."""
PYTHONS = {
    "v3.0": Path(sys.executable),
    "v2.1": Path(__file__).parents[3] / ".venv-lerobot-v21/bin/python",
}


def probe(format, frames_by_root, scratch):
    """Return arrays for each dataset: the given frames (None: all), statistics and policy keys."""
    assert PYTHONS[format].exists(), "Run scripts/setup_lerobot_v21.sh"
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": str(scratch)}
    request = json.dumps({str(root): frames for root, frames in frames_by_root.items()})
    run = subprocess.run(
        [PYTHONS[format], "-I", __file__, request, scratch],
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr[-3000:]
    return {
        root: dict(np.load(scratch / f"{number}.npz")) for number, root in enumerate(frames_by_root)
    }


def _read(root, frames):
    from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset

    if CODEBASE_VERSION == "v2.1":
        from lerobot.datasets.utils import dataset_to_policy_features
    else:
        from lerobot.utils.feature_utils import dataset_to_policy_features

    dataset = LeRobotDataset("local/test", root, video_backend="pyav")
    items = [dataset[index % len(dataset)] for index in frames or range(len(dataset))]
    found = {key: np.array([np.asarray(item[key]) for item in items]) for key in items[0]}
    for key in dataset.meta.video_keys:
        found[key] = np.rint(found[key].transpose(0, 2, 3, 1) * 255).astype(np.uint8)
    for key, figures in dataset.meta.stats.items():
        found |= {f"{key}:{name}": values for name, values in figures.items()}
    policy_keys = list(dataset_to_policy_features(dataset.meta.features))
    return found | {"length": len(dataset), "fps": dataset.fps, "policy_keys": policy_keys}


def _write(root):
    """Record with lerobot's own writer: openpi's keys, AV1, pictures and odd features."""
    from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset

    kinds = {"state": ("float32", (4,)), "actions": ("float64", (3,)), "note": ("string", (1,))}
    kinds |= {"observation.touch": ("bool", (2,)), "observation.grid": ("float32", (2, 3))}
    kinds |= {"image": ("image", (64, 96, 3)), "video": ("video", (64, 96, 3))}
    features = {
        key: {"dtype": dtype, "shape": shape, "names": None}
        for key, (dtype, shape) in kinds.items()
    }
    for key in ("image", "video"):
        features[key]["names"] = ["height", "width", "channel"]
    dataset = LeRobotDataset.create("local/test", 10, root=root, features=features)
    for episode in range(2):
        for step in range(4):
            level = 100 * episode + 20 * step
            frame = {
                key: np.full(shape, level, "uint8" if len(shape) == 3 else dtype)
                for key, (dtype, shape) in kinds.items()
                if key != "note"
            }
            if CODEBASE_VERSION == "v2.1":
                dataset.add_frame(frame | {"note": "a"}, task=f"task {episode}")
            else:
                dataset.add_frame(frame | {"note": "a", "task": f"task {episode}"})
        dataset.save_episode()
    if CODEBASE_VERSION != "v2.1":
        dataset.finalize()


if __name__ == "__main__":
    _write(Path(sys.argv[2]) / THEIRS)
    for number, (root, frames) in enumerate(json.loads(sys.argv[1]).items()):
        print("Loading", root, file=sys.stderr)
        np.savez(Path(sys.argv[2]) / f"{number}.npz", **_read(root, frames))
