"""`meta/info.json`: a LeRobot dataset's features, totals and file names."""

import re
from pathlib import Path
from typing import Literal, get_args

from pydantic import (
    ConfigDict,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from franka_vla_core.documents import Document, validated
from franka_vla_core.errors import InputError
from franka_vla_data.files import read_json

Format = Literal["v3.0", "v2.1"]
FORMATS: tuple[Format, ...] = get_args(Format)

INFO_FILE = "meta/info.json"
STATS_FILE = "meta/stats.json"
FILES_PER_CHUNK = 1000
STATE = "observation.state"
ACTION = "action"

_PATH_TEMPLATE = re.compile(r"(?!/)(?!.*\.\.)([\w./-]|\{\w+(:0?\dd)?\})+")


class Feature(Document):
    model_config = ConfigDict(extra="ignore")

    dtype: str
    shape: tuple[NonNegativeInt, ...]
    names: JsonValue = None
    info: dict[str, JsonValue] | None = None

    @property
    def is_numeric(self) -> bool:
        return self.dtype.startswith(("float", "int", "uint", "bool")) and len(self.shape) == 1

    @property
    def labels(self) -> list[str]:
        """One name a dimension. Datasets hold a list, a list in a list, or a list in a mapping."""
        names = list(self.names.values()) if isinstance(self.names, dict) else self.names
        if isinstance(names, list) and len(names) == 1 and isinstance(names[0], list):
            names = names[0]
        if isinstance(names, list) and len(names) == self.shape[0]:
            return [str(name) for name in names]
        return [str(dimension) for dimension in range(self.shape[0])]


class Info(Document):
    model_config = ConfigDict(extra="ignore")

    codebase_version: Format
    robot_type: str | None = None
    fps: PositiveInt | PositiveFloat
    total_episodes: NonNegativeInt
    total_frames: NonNegativeInt
    total_tasks: NonNegativeInt
    chunks_size: PositiveInt = FILES_PER_CHUNK
    data_path: str
    video_path: str | None = None
    features: dict[str, Feature]

    @field_validator("data_path", "video_path")
    @classmethod
    def _stays_inside(cls, template: str | None) -> str | None:
        if template is not None and not _PATH_TEMPLATE.fullmatch(template):
            raise ValueError("must be a file name pattern inside the dataset")
        return template

    @property
    def video_keys(self) -> list[str]:
        return [key for key, feature in self.features.items() if feature.dtype == "video"]

    @property
    def numeric_keys(self) -> list[str]:
        return [key for key, feature in self.features.items() if feature.is_numeric]


def read_info(root: Path) -> Info:
    path = root / INFO_FILE
    if not path.is_file():
        raise InputError(
            f"{root} is not a LeRobot dataset with an episode in it: it has no {INFO_FILE}. "
            "Give the folder that holds meta/ and data/."
        )
    data = read_json(path)
    if isinstance(data, dict) and data.get("codebase_version", FORMATS[0]) not in FORMATS:
        raise InputError(
            f"{root} is in LeRobot format {data['codebase_version']!s:.20}, and only "
            f"{' and '.join(FORMATS)} can be read. Convert it with lerobot's converter."
        )
    return validated(Info, data, path)
