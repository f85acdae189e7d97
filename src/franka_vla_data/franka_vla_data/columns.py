"""Per-frame numbers: arrays of shape (frames, dimensions), and the Parquet files that hold them."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from franka_vla_data.files import reading

type Columns = Mapping[str, NDArray[Any]]


def write_columns(path: Path, columns: Columns) -> None:
    """Store one dimension as a plain value and several as a list, as lerobot does."""
    arrays = {
        key: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        if values.shape[1] > 1
        else pa.array(values.ravel())
        for key, values in columns.items()
    }
    pq.write_table(pa.table(arrays), path)


def read_columns(path: Path, keys: Collection[str]) -> Columns:
    columns = {}
    with reading(path), pq.ParquetFile(path) as file:
        table = file.read(list(keys), use_threads=False)
        for key in keys:
            values = table[key].combine_chunks()
            if values.type.num_fields:
                values = values.flatten()
            columns[key] = values.to_numpy(zero_copy_only=False).reshape(len(table), -1)
    return columns
