"""Per-frame numbers: arrays of shape (frames, dimensions), and the Parquet files that hold them."""

from collections.abc import Collection, Mapping
from math import prod
from pathlib import Path
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from franka_vla_data.files import parquet_file, write_table

type Columns = Mapping[str, NDArray[Any]]


def write_columns(path: Path, columns: Columns) -> None:
    """Store one dimension as a plain value and several as a list, as lerobot does."""
    arrays = {
        key: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        if values.shape[1] > 1
        else pa.array(values.ravel())
        for key, values in columns.items()
    }
    write_table(path, pa.table(arrays))


def read_columns(path: Path, keys: Collection[str]) -> Columns:
    columns = {}
    with parquet_file(path) as file:
        table = file.read(list(keys), use_threads=False)
        for key in keys:
            if key not in table.column_names:
                raise KeyError(key)
            values, shape = unnested(table[key].combine_chunks(), key)
            if not is_number(values.type):
                raise ValueError(f"{key} holds {values.type} in place of numbers")
            columns[key] = values.to_numpy(zero_copy_only=False).reshape(len(table), prod(shape))
    return columns


def unnested(values: pa.Array, key: str) -> tuple[pa.Array, tuple[int, ...]]:
    """Return the values inside any lists, and the shape that each frame's lists have."""
    shape: list[int] = []
    while True:
        if isinstance(values, pa.ExtensionArray):
            values = values.storage
        if values.null_count:
            raise ValueError(f"{key} has an empty (null) value")
        if not isinstance(values, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
            return values, tuple(shape)
        lengths = values.value_lengths().unique().to_pylist() or [0]
        if len(lengths) > 1:
            raise ValueError(f"{key} has lists of both {lengths[0]} and {lengths[1]} values")
        shape.append(lengths[0])
        values = values.flatten()


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or kind == pa.bool_())
