"""What a real lerobot release makes of datasets. `probe` runs this file in its Python."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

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


if __name__ == "__main__":
    for number, (root, frames) in enumerate(json.loads(sys.argv[1]).items()):
        print("Loading", root, file=sys.stderr)
        np.savez(Path(sys.argv[2]) / f"{number}.npz", **_read(root, frames))
