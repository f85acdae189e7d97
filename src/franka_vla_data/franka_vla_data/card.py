"""The dataset card: the README.md that the Hugging Face Hub shows."""

import hashlib
import json
from pathlib import Path

import yaml

from franka_vla_core.embodiment.embodiment import STOCK_ARMS
from franka_vla_core.support.output import write_atomically
from franka_vla_data.description import DESCRIPTION_FILE, Description
from franka_vla_data.info import Info
from franka_vla_data.summary import EXACT_FRAMES

CARD_FILE = "README.md"
_SIGNATURE = "<!-- Kept up to date until it is edited. Checksum: "


def write_card(root: Path, description: Description, info: Info) -> None:
    """Write the card or bring it up to date. One that somebody has edited is left alone."""
    path = root / CARD_FILE
    card = card_of(description, info)
    if not path.exists() or ((old := path.read_bytes()) != card and is_unedited(old)):
        write_atomically(path, card)


def card_of(description: Description, info: Info) -> bytes:
    return _signed(_body(description, info).encode())


def is_unedited(card: bytes) -> bool:
    return card == _signed(card.partition(_SIGNATURE.encode())[0])


def _signed(body: bytes) -> bytes:
    return body + f"{_SIGNATURE}{hashlib.sha256(body).hexdigest()[:16]} -->\n".encode()


def _body(description: Description, info: Info) -> str:
    gripper, vectors = description.contract.policy.gripper, description.contract.vectors
    robot = description.contract.robot
    title = f"{robot.arm} and {robot.gripper}" if robot else f"Franka {info.robot_type}"
    features = "\n".join(
        f"| `{key}` | {feature.dtype} | {' × '.join(map(str, feature.shape))} |"
        for key, feature in info.features.items()
    )
    labels = "`labels/` holds each frame's depth and segmentation.\n" if description.labels else ""
    mode = description.contract.policy.action_mode
    arm = f"the absolute target of the {vectors.joint_count} joints"
    if mode != "absolute":
        arm = f"{', '.join(vectors.convention.labels)} under the action mode `{mode}`"
    if vectors.has_gripper:
        arm += f", then the gripper: {gripper.open} is open and {gripper.closed} is closed"
    units = "joints in radians"
    if robot and robot.base:
        units += ", and the base in metres and radians from where it started"
    quantiles = (
        "over all frames"
        if info.total_frames <= EXACT_FRAMES
        else "estimated from an even spread of frames, unless `franka-vla recompute-stats` has run"
    )
    tag = robot.arm if robot and robot.arm not in STOCK_ARMS else "franka"
    header = {
        "task_categories": ["robotics"],
        "tags": ["LeRobot", tag, "franka-vla"],
        "configs": [{"config_name": "default", "data_files": "data/*/*.parquet"}],
    }
    return f"""---
{yaml.safe_dump(header, sort_keys=False)}---

# {title} demonstrations

Recorded with franka-vla in LeRobot format {info.codebase_version}.

| episodes | frames | frames a second | minutes | different prompts |
|---|---|---|---|---|
| {info.total_episodes} | {info.total_frames} | {info.fps} \
| {info.total_frames / info.fps / 60:.1f} | {info.total_tasks} |

## Features

| key | type | shape |
|---|---|---|
{features}

The state is {", ".join(vectors.state_labels)}, with {units}.
An action is {arm}.
lerobot does not give the `extra.` features to a policy. Quantiles are {quantiles}.

`{DESCRIPTION_FILE}` holds the contract: units, keys, and each camera's lens and pose.
`details/` holds what is known of each episode, such as its scene.
{labels}
## How it was recorded

```json
{json.dumps(description.source, indent=2)}
```

"""
