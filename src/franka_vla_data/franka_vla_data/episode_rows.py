"""Joining episodes' rows from several Parquet files, with few of them in memory at once."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from franka_vla_data.files import parquet_file

ROWS_PER_GROUP = 2048


def write_rows(episodes: Mapping[Path, Sequence[int]], target: Path) -> None:
    """Write the rows of each file's listed episodes. How they lay in the files leaves no trace."""
    schema = reduce(_wider, map(_schema, episodes))
    waiting = schema.empty_table()
    # Measured numbers seldom repeat, so a dictionary of them costs both memory and disk.
    with target.open("wb") as file, pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
        for path, indices in episodes.items():
            for rows in _rows(path, indices):
                waiting = pa.concat_tables([waiting, rows], promote_options="permissive")
                if len(waiting) >= ROWS_PER_GROUP:
                    writer.write_table(waiting.slice(0, ROWS_PER_GROUP).combine_chunks())
                    waiting = waiting.slice(ROWS_PER_GROUP)
            pa.default_memory_pool().release_unused()  # Arrow keeps freed memory for a while.
        if len(waiting):
            writer.write_table(waiting.combine_chunks())


def _schema(path: Path) -> pa.Schema:
    with parquet_file(path) as file:
        return file.schema_arrow


def _wider(one: pa.Schema, other: pa.Schema) -> pa.Schema:
    return pa.unify_schemas([one, other], promote_options="permissive")


def _rows(path: Path, indices: Sequence[int]) -> Iterator[pa.Table]:
    with parquet_file(path) as file:
        for batch in file.iter_batches(ROWS_PER_GROUP, use_threads=False):
            is_listed = pc.is_in(batch["episode_index"], pa.array(indices))
            yield pa.Table.from_batches([batch.filter(is_listed)])
