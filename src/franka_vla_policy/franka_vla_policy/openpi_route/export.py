"""Writing the folder that openpi trains in: one fixed script, and settings that are only data."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.embodiment.vectors import VectorLayout
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.documents import Document
from franka_vla_core.support.output import require_unused_folder, write_atomically
from franka_vla_data.info import ACTION, OPENPI_KEYS
from franka_vla_data.reader import Dataset
from franka_vla_policy.foreign.dataset import BoundDataset
from franka_vla_policy.learning.demonstrations import shared_contract
from franka_vla_policy.openpi_route.franka_pi05 import fingerprint

SCRIPT_NAME = "franka_pi05.py"
SETTINGS_NAME = "settings.json"
JOINT_FLOOR_RAD = 0.05
HAND_FLOOR_SHARE = 0.25
_NEAR_DEPTH = 2
_SLOTS = ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb")


class OpenpiSettings(Document):
    """All that the script in an openpi folder needs to know of its dataset."""

    version: Literal[2] = 2
    datasets: tuple[str, ...]
    """From this folder, so that all can be copied to another computer together. Only its name, for
    one whose way would tell of the user's other folders."""
    fingerprints: tuple[str, ...]
    """Of each dataset's rate and features, its contract among them."""
    keys: dict[Literal["state", "actions"], str]
    image_keys: dict[CameraName, str]
    lora: bool
    slots: dict[CameraName, str]
    """Which of the model's three pictures each camera is."""
    floors: dict[Literal["state", "actions"], list[float]]
    """The least range that each dimension is normalized by."""
    contract: Contract


def export(
    datasets: Sequence[Path], out: Path, lora: bool, rig: Rig | None = None
) -> OpenpiSettings:
    """`rig` must match the datasets' contracts, and supplies one where there is none."""
    bound = [BoundDataset.of(_in_openpis_format(Dataset(path)), rig) for path in datasets]
    contract, first = shared_contract(bound), bound[0]
    if len({path.resolve() for path in datasets}) < len(datasets):
        raise InputError("A dataset is given twice. Give each only once.")
    for other in bound:
        if (_keys(other), other.image_keys) != (_keys(first), first.image_keys):
            raise InputError(
                f"{first.dataset.root} and {other.dataset.root} name their features differently. "
                "Mix only datasets with the same keys."
            )
    require_unused_folder(out)
    settings = OpenpiSettings(
        datasets=tuple(_near_path(path, out) or path.resolve().name for path in datasets),
        fingerprints=tuple(map(fingerprint, datasets)),
        keys=_keys(first),
        image_keys=first.image_keys,
        lora=lora,
        slots=_slots(contract),
        floors=_floors(contract.vectors),
        contract=contract,
    )
    write_atomically(out / SCRIPT_NAME, Path(__file__).with_name(SCRIPT_NAME).read_bytes())
    write_atomically(out / SETTINGS_NAME, settings.model_dump_json(indent=2) + "\n")
    return settings


def commands(datasets: Sequence[Path], out: Path) -> list[str]:
    """Return the shell commands for statistics, training and serving, from openpi's checkout."""
    # Without `python`, uv would take the project that the script lies in, and not openpi.
    run = f"uv run python {shlex.quote(str(out.absolute() / SCRIPT_NAME))}"
    paths = shlex.join(str(path.absolute()) for path in datasets)
    data = "" if all(_near_path(path, out) for path in datasets) else f" --dataset {paths}"
    training = f"XLA_PYTHON_CLIENT_MEM_FRACTION=0.9 {run} train{data}"
    return [f"{run} stats{data}", training, f"{run} serve"]


def _near_path(dataset: Path, out: Path) -> str | None:
    """Return the way from `out` to a dataset that lies in the same project's folder."""
    dataset, out = dataset.resolve(), out.resolve()
    shared = Path(os.path.commonpath([dataset, out]))
    is_near = len(dataset.relative_to(shared).parts) <= _NEAR_DEPTH
    return os.path.relpath(dataset, out) if is_near and shared not in Path.home().parents else None


def _in_openpis_format(dataset: Dataset) -> Dataset:
    if dataset.info.codebase_version != "v2.1":
        raise InputError(
            f"{dataset.root} is in LeRobot format {dataset.info.codebase_version}, and openpi "
            f"reads only v2.1. Run 'franka-vla convert {dataset.root} --format v2.1 --out DIR', "
            "or use 'franka-vla train --policy pi05'."
        )
    return dataset


def _keys(bound: BoundDataset) -> dict[Literal["state", "actions"], str]:
    features = bound.dataset.info.features
    state, actions = (
        key if key in features else OPENPI_KEYS[key] for key in (bound.state_key, ACTION)
    )
    return {"state": state, "actions": actions}


def _slots(contract: Contract) -> dict[CameraName, str]:
    """openpi crops and turns only the base picture in training, so a fixed camera goes there."""
    names = sorted(contract.policy.cameras)
    if len(names) > len(_SLOTS):
        raise InputError(
            f"The dataset has {len(names)} cameras, and Pi 0.5 in openpi sees {len(_SLOTS)}. "
            "Generate one whose rig sets the others to null in policy.camera_keys."
        )
    base = [name for name in names if not contract.cameras[name].pose.is_on_the_arm][:1]
    slots = _SLOTS if base else (*_SLOTS[1:], _SLOTS[0])
    return dict(zip([*base, *(name for name in names if name not in base)], slots, strict=False))


def _floors(vectors: VectorLayout) -> dict[Literal["state", "actions"], list[float]]:
    gripper = HAND_FLOOR_SHARE * abs(
        vectors.interface.gripper.open - vectors.interface.gripper.closed
    )
    hand = [
        gripper if label == "gripper" else HAND_FLOOR_SHARE * vectors.finger_travel_m
        for label in vectors.state_labels[vectors.state_gripper]
    ]
    is_step = vectors.interface.action_mode.endswith("step_delta")
    actions = [JOINT_FLOOR_RAD * (vectors.interface.step_s if is_step else 1)] * vectors.gripper
    state = [JOINT_FLOOR_RAD] * (len(vectors.state_labels) - len(hand))
    return {"state": [*state, *hand], "actions": [*actions, gripper][: vectors.action_size]}
