"""What a dataset of ours says beyond the LeRobot format: once, and for each episode."""

import zlib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.support.documents import Document, validated
from franka_vla_data.files import read_json
from franka_vla_data.info import ACTION, FILES_PER_CHUNK, INFO_FILE, STATE, Feature, Format, Info
from franka_vla_data.video import KEY_FRAME_PERIOD, QUANTIZER, PixelFormat, fitting_format

DESCRIPTION_FILE = "meta/franka_vla.json"
CONTRACT_KEY = "franka_vla.contract"
"""In the state's entry of `info.json`, which lerobot's tools carry over to what they make."""
EXTRA_PREFIX = "extra."
"""lerobot gives a policy every image, and every key that starts with `observation` or `action`."""
CORRECTION_NOTE = "correction"
"""An episode with this note begins in the middle of its scene, where an expert took over."""
TASK_EXTRA = "task"
_REENCODING_RESERVE = 6


def image_key(camera: CameraName) -> str:
    return f"observation.images.{camera}"


def task_code(task: str) -> int:
    """Return the number in the column `extra.task`, which outlasts lerobot's edits in float32."""
    return zlib.crc32(Path(task).name.encode()) % 2**24


def details_path(root: Path, episode: int) -> Path:
    return root / f"details/chunk-{episode // FILES_PER_CHUNK:03d}/episode_{episode:06d}.json"


class Description(Document):
    """What all episodes share. A dataset is only ever extended under an equal description."""

    version: Literal[1, 2] = 2
    """From 2 on, `info.json` repeats the contract, and episodes in v3.0 share their files."""
    format: Format
    contract: Contract
    extras: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Further columns, each with the names of its dimensions."""
    labels: bool = False
    """Whether each frame has depth and segmentation."""
    source: dict[str, JsonValue] = Field(default_factory=dict)
    """The settings of whatever records the episodes."""
    pixel_format: PixelFormat = "yuv420p"

    @model_validator(mode="before")
    @classmethod
    def _as_version_1_coded(cls, data: Any) -> Any:
        is_first = isinstance(data, dict) and data.get("version") == 1
        return data | {"pixel_format": "yuv444p"} if is_first else data

    @model_serializer(mode="wrap")
    def _as_its_version(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {k: v for k, v in dump(self).items() if self.version > 1 or k != "pixel_format"}

    def stored_as(self, other: "Description") -> Self:
        """Return this description with the codec and the layout of a dataset that exists."""
        extras = {k: v for k, v in self.extras.items() if k != TASK_EXTRA or k in other.extras}
        return self.model_copy(
            update={"version": other.version, "pixel_format": other.pixel_format, "extras": extras}
        )

    def pixel_format_of(self, camera: CameraName) -> PixelFormat:
        lens = self.contract.cameras[camera].intrinsics
        return fitting_format(self.pixel_format, lens.width, lens.height)

    @property
    def fps(self) -> int:
        return self.contract.policy.step_rate_hz

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The float32 columns that an episode supplies, with the names of their dimensions."""
        extras = {EXTRA_PREFIX + name: labels for name, labels in self.extras.items()}
        vectors = self.contract.vectors
        return {STATE: vectors.state_labels, ACTION: vectors.action_labels, **extras}

    @property
    def features(self) -> dict[str, Feature]:
        features = {
            key: Feature(dtype="float32", shape=(len(labels),), names=list(labels))
            for key, labels in self.columns.items()
        }
        encoder: dict[str, JsonValue] = {}
        if self.version > 1:
            stored = {CONTRACT_KEY: self.contract.model_dump(mode="json")}
            features[STATE] = features[STATE].model_copy(update={"info": stored})
            # lerobot encodes a shared file again to take an episode out, by default at CRF 30.
            encoder = {"video.g": KEY_FRAME_PERIOD, "video.crf": QUANTIZER - _REENCODING_RESERVE}
        for name, camera in self.contract.cameras.items():
            height, width = camera.intrinsics.height, camera.intrinsics.width
            features[image_key(name)] = Feature(
                dtype="video",
                shape=(height, width, 3),
                names=["height", "width", "channels"],
                info={
                    "video.height": height,
                    "video.width": width,
                    "video.codec": "h264",
                    "video.pix_fmt": self.pixel_format_of(name),
                    "video.is_depth_map": False,
                    "video.fps": self.fps,
                    "video.channels": 3,
                    "has_audio": False,
                    **encoder,
                },
            )
        features["timestamp"] = Feature(dtype="float32", shape=(1,))
        for key in ("frame_index", "episode_index", "index", "task_index"):
            features[key] = Feature(dtype="int64", shape=(1,))
        return features


class EpisodeDetails(Document):
    """What is kept of one episode beside its columns and videos."""

    version: Literal[1] = 1
    prompt: str
    scene: dict[str, JsonValue] | None = None
    """What rebuilds a simulated episode's scene."""
    notes: dict[str, JsonValue] = Field(default_factory=dict)
    """Whatever else its recorder knows, such as the looks and the physics."""
    pixel_counts: dict[CameraName, list[list[int]]]
    """How often each of 256 levels occurs in red, green and blue, for the image statistics."""


def read_description(root: Path) -> Description | None:
    """Return None for a dataset that somebody else's tool wrote."""
    path = root / DESCRIPTION_FILE
    return validated(Description, read_json(path), path) if path.exists() else None


def contract_in(info: Info, root: Path) -> Contract | None:
    """Return the contract that `info.json` repeats, as it does after lerobot has edited it."""
    stored = ((state := info.features.get(STATE)) and state.info) or {}
    if CONTRACT_KEY not in stored:
        return None
    contract = validated(Contract, stored[CONTRACT_KEY], f"{root / INFO_FILE}, {CONTRACT_KEY}")
    removed = {name: None for name in contract.cameras if image_key(name) not in info.features}
    policy = contract.policy.model_copy(
        update={"camera_keys": contract.policy.camera_keys | removed}
    )
    cameras = {name: each for name, each in contract.cameras.items() if name not in removed}
    changes = {"policy": policy, "cameras": cameras} if removed else {}
    return contract.model_copy(update=changes) if policy.cameras else None


def read_details(path: Path) -> EpisodeDetails:
    return validated(EpisodeDetails, read_json(path), path)
