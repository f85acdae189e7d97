"""Writing the folder that openpi trains in: one fixed script, and settings that are only data."""

import os
import shlex
from pathlib import Path
from typing import Literal

from franka_vla_core.camera import CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.documents import Document
from franka_vla_core.errors import InputError
from franka_vla_core.limits import FINGER_TRAVEL_M, JOINT_COUNT
from franka_vla_core.output import require_unused_folder, write_atomically
from franka_vla_core.policy_interface import PolicyInterface
from franka_vla_core.rig import Rig
from franka_vla_data.reader import Dataset
from franka_vla_policy.rig_check import require_rig_fits

SCRIPT_NAME = "franka_pi05.py"
SETTINGS_NAME = "settings.json"
JOINT_FLOOR_RAD = 0.05
HAND_FLOOR_SHARE = 0.25
_NEAR_DEPTH = 2


class Settings(Document):
    version: Literal[1] = 1
    dataset: str
    """From this folder, so that the two can be copied to another computer together. Only its
    name, if the way there would tell of the user's other folders."""
    lora: bool
    slots: dict[CameraName, str]
    """Which of the model's three pictures each camera is."""
    floors: dict[Literal["state", "actions"], list[float]]
    """The least range that each dimension is normalized by."""
    contract: Contract


def export(dataset: Path, out: Path, lora: bool, rig: Rig | None = None) -> Settings:
    contract = _contract_of(Dataset(dataset))
    if rig:
        require_rig_fits(contract, rig, dataset, cameras=True)
    require_unused_folder(out)
    settings = Settings(
        dataset=_near_path(dataset, out) or dataset.resolve().name,
        lora=lora,
        slots=_slots(contract.policy),
        floors=_floors(contract.policy),
        contract=contract,
    )
    write_atomically(out / SCRIPT_NAME, Path(__file__).with_name(SCRIPT_NAME).read_bytes())
    write_atomically(out / SETTINGS_NAME, settings.model_dump_json(indent=2) + "\n")
    return settings


def commands(dataset: Path, out: Path) -> list[str]:
    """Return the shell commands for statistics, training and serving, from openpi's checkout."""
    run = f"uv run {shlex.quote(str(out.absolute() / SCRIPT_NAME))}"
    data = "" if _near_path(dataset, out) else f" --dataset {shlex.quote(str(dataset.absolute()))}"
    training = f"XLA_PYTHON_CLIENT_MEM_FRACTION=0.9 {run} train{data}"
    return [f"{run} stats{data}", training, f"{run} serve"]


def _near_path(dataset: Path, out: Path) -> str | None:
    """Return the way from `out` to a dataset that lies in the same project's folder."""
    dataset, out = dataset.resolve(), out.resolve()
    shared = Path(os.path.commonpath([dataset, out]))
    is_near = len(dataset.relative_to(shared).parts) <= _NEAR_DEPTH
    return os.path.relpath(dataset, out) if is_near and shared not in Path.home().parents else None


def _contract_of(dataset: Dataset) -> Contract:
    if dataset.info.codebase_version != "v2.1":
        raise InputError(
            f"{dataset.root} is in LeRobot format {dataset.info.codebase_version}, and openpi "
            "reads only v2.1. Generate it again into a new folder with --format v2.1 "
            "and the same --seed, or use 'franka-vla train --policy pi05'."
        )
    if dataset.contract is None:
        raise InputError(
            f"{dataset.root} carries no contract, so its server could not announce one. "
            "Use a dataset that franka-vla generated or recorded."
        )
    return dataset.contract


def _slots(interface: PolicyInterface) -> dict[CameraName, str]:
    """openpi crops and turns only the base picture in training, so a fixed camera goes there."""
    fixed = [name for name in sorted(interface.cameras) if name != "wrist"]
    others = [name for name in sorted(interface.cameras) if name not in fixed[:1]]
    slots = dict(zip(fixed, ["base_0_rgb"], strict=False))
    return slots | dict(zip(others, ["left_wrist_0_rgb", "right_wrist_0_rgb"], strict=False))


def _floors(interface: PolicyInterface) -> dict[Literal["state", "actions"], list[float]]:
    gripper = HAND_FLOOR_SHARE * abs(interface.gripper.open - interface.gripper.closed)
    hand = [
        gripper if label == "gripper" else HAND_FLOOR_SHARE * FINGER_TRAVEL_M
        for label in interface.state_labels[JOINT_COUNT:]
    ]
    joints = [JOINT_FLOOR_RAD] * JOINT_COUNT
    return {"state": [*joints, *hand], "actions": [*joints, gripper]}
