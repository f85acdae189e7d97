"""A finished episode that is not yet in a dataset: a folder that appears whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from franka_vla_core.cameras.camera import CameraName

COLUMNS_FILE = "columns.parquet"
DETAILS_FILE = "details.json"


def video_name(camera: CameraName) -> str:
    return f"{camera}.mp4"


def labels_name(camera: CameraName) -> str:
    return f"{camera}.labels.parquet"


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """Yield a new folder beside `folder`, which is deleted unless `publish` has moved it."""
    scratch = folder.with_name(f".{uuid.uuid4().hex[:8]}.{folder.name}.partial")
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def publish(scratch: Path, folder: Path) -> None:
    """Rename `scratch` to `folder`, once its files are on the disk."""
    for path in scratch.iterdir():
        flush_to_disk(path)
    scratch.rename(folder)


def flush_to_disk(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())
