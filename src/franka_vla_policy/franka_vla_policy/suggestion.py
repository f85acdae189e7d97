"""The command that `serve` prints for a first run in simulation, and the rig that it needs."""

import hashlib
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.policy import Announcement
from franka_vla_core.rig import Rig, load_rig
from franka_vla_core.support.output import cache_folder, write_atomically
from franka_vla_data.local_paths import values_without_paths
from franka_vla_data.reader import Dataset
from franka_vla_policy.learning.manifest import Example

FIRST_RELEASE_SCENE: dict[str, Any] = {"task": "pick_place", "objects": "blocks", "start": "home"}
"""What a checkpoint that names no scene was most likely trained on."""
_SIMULATED_SECTIONS = ("arm", "gripper", "workspace", "randomization")


def example_of(dataset: Dataset, index: int) -> Example:
    episode = dataset.episode(index)
    scene = values_without_paths(episode.scene or {})
    kept = {
        key: scene[key] for key in ("task", "objects", "start", "user_objects") if scene.get(key)
    }
    if scene and episode.details and "scene_version" not in episode.details.notes:
        kept = FIRST_RELEASE_SCENE | {key: kept[key] for key in kept.keys() - {"objects"}}
    cell = dataset.description.source.get("rig") if dataset.description else None
    return Example(prompt=episode.prompt, scene=kept, cell=cell if isinstance(cell, dict) else {})


def run_command(
    url: str, announcement: Announcement, example: Example, rig_file: Path | None
) -> tuple[list[str], list[str]]:
    """Return the command's words, and what the user must add to it."""
    words, lacking, scene = ["franka-vla", "run", "--server", url, "--sim"], [], example.scene
    contract, replay = announcement.contract, announcement.replay
    if task := scene.get("task"):
        words += ["--task", str(task)]
    if replay:  # The client takes the rest of the scene from the server.
        words += ["--seed", str(replay.scene.get("seed"))] if task and replay.scene else []
    elif task:
        for key, usual in (("objects", "seen"), ("start", "varied")):
            words += [f"--{key}", str(scene[key])] if scene.get(key, usual) != usual else []
    else:
        words += ["--prompt", example.prompt]
    if objects := scene.get("user_objects"):
        words += ["--user-objects", str(objects)]
    files = [str(each) for each in (task, objects) if each and Path(str(each)).suffix]
    lacking += [f"Give it the path of your {file}." for file in files if not Path(file).exists()]
    if rig_file is None and contract and not _is_packaged(contract, example):
        rig_file = _rig_file(contract, example)
        lacking += [] if rig_file else ["Give it the --rig that the data was made with."]
    words += ["--rig", str(rig_file)] if rig_file else []
    name = "replay" if replay else "policy"
    folders = (Path("runs", name if number == 1 else f"{name}-{number}") for number in count(1))
    return [*words, "--out", str(next(each for each in folders if not each.exists()))], lacking


def _fits(contract: Contract, rig: Rig) -> bool:
    return not (contract.interface_mismatches(rig) or contract.camera_mismatches(rig))


def _cell(example: Example) -> dict[str, Any]:
    """A checkpoint from elsewhere must not choose a rig's guards or its robot's address."""
    return {key: example.cell[key] for key in _SIMULATED_SECTIONS if key in example.cell}


def _is_packaged(contract: Contract, example: Example) -> bool:
    with suppress(InputError):
        return _fits(contract, rig := load_rig()) and load_rig(overrides=_cell(example)) == rig
    return False


def _rig_file(contract: Contract, example: Example) -> Path | None:
    """Write the data's cell into the user's cache. With no robot's address, it moves none."""
    cameras: dict[str, Any] = dict.fromkeys(load_rig().cameras)
    for name, camera in contract.cameras.items():
        cameras[name] = camera.model_dump(mode="json", include={"intrinsics", "pose"})
    policy = contract.policy.model_dump(mode="json")
    # The rig must have each camera that the interface names, even one that the policy ignores.
    stand_in = cameras[next(iter(contract.cameras))]
    cameras |= dict.fromkeys(policy["camera_keys"].keys() - contract.cameras.keys(), stand_in)
    chain = contract.chain
    models = {"arm": {"model": chain.arm, "home_rad": None}, "gripper": {"model": chain.gripper}}
    if chain.base:
        models["base"] = {"model": chain.base}
    text = yaml.safe_dump(models | _cell(example) | {"cameras": cameras, "policy": policy})
    path = cache_folder("rigs") / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.yaml"
    with suppress(InputError, OSError):
        write_atomically(
            path, f"# For simulation only: the cell that a contract describes.\n{text}"
        )
        return path if _fits(contract, load_rig(path)) else None
    return None
