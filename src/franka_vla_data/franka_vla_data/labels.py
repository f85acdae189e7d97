"""Depth and segmentation, bit for bit: a Parquet file a camera and episode, a row a frame.

They lie outside the LeRobot features, since lerobot feeds a policy every image it is told of.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from franka_vla_core.cameras.camera import CameraName
from franka_vla_data.files import parquet_file
from franka_vla_data.info import FILES_PER_CHUNK


class FrameLabels(NamedTuple):
    """One camera's depth and segmentation in one frame, both of shape (height, width)."""

    depth_m: NDArray[np.float32]
    segments: NDArray[np.uint8]


def labels_path(root: Path, episode: int, camera: CameraName) -> Path:
    chunk = episode // FILES_PER_CHUNK
    return root / f"labels/{camera}/chunk-{chunk:03d}/episode_{episode:06d}.parquet"


class LabelEncoder:
    """Writes one camera's labels, a frame at a time."""

    def __init__(self, path: Path, size: tuple[int, int]) -> None:
        pixels = size[0] * size[1]
        self._schema = pa.schema(
            {"depth_m": pa.list_(pa.float32(), pixels), "segments": pa.list_(pa.uint8(), pixels)}
        )
        self._writer = pq.ParquetWriter(
            path.absolute(),
            self._schema,
            compression="zstd",
            use_dictionary=["segments.list.element"],
            use_byte_stream_split=["depth_m.list.element"],
            write_statistics=False,
        )

    def add(self, labels: FrameLabels) -> None:
        row = [pa.FixedSizeListArray.from_arrays(image.ravel(), image.size) for image in labels]
        self._writer.write_table(pa.table(row, schema=self._schema))

    def close(self) -> None:
        self._writer.close()


def decode_labels(path: Path, size: tuple[int, int]) -> Iterator[FrameLabels]:
    with parquet_file(path) as file:
        for frame in range(file.num_row_groups):
            row = file.read_row_group(frame)
            images = (row[key][0].values.to_numpy() for key in FrameLabels._fields)
            yield FrameLabels(*(image.reshape(size[::-1]) for image in images))


def label_count(path: Path) -> int:
    with parquet_file(path) as file:
        return int(file.metadata.num_rows)
