"""Whether the Parquet files under `data/` hold what `info.json` declares, in lerobot's order."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import progress
from franka_vla_data.check.issue import UNREADABLE, DatasetIssue, KindsAndTexts
from franka_vla_data.check.metadata import NUMBERING, arrow_type
from franka_vla_data.columns import is_number, read_columns, unnested
from franka_vla_data.files import parquet_file
from franka_vla_data.info import Feature, Info, read_info
from franka_vla_data.pictures import ROWS_PER_BATCH, decode_picture
from franka_vla_data.reader import Dataset

_BYTES_PER_BATCH = 20_000_000
_PASSED_OVER = ("README.md", "config.json", "dataset_info.json", "dataset_infos.json")
"""lerobot 0.3 reads every other file under `data/` as Parquet, unless it is hidden."""
_STRAY = "stray data"
_COLUMNS, _TYPE, _SHAPE = "wrong columns", "wrong type", "wrong shape"


def table_findings(dataset: Dataset) -> Iterator[DatasetIssue]:
    """lerobot reads every file that it finds as one table, whether or not `meta/` names it."""
    root, first = dataset.root, None
    paths = []
    for path in _files_lerobot_reads(dataset):
        if path.suffix == ".parquet" and not path.name.startswith("."):
            paths.append(path)
        else:
            text = f"lerobot takes {path.relative_to(root)} for frames. Move it out of data/"
            yield DatasetIssue(_STRAY, text)
    with progress("Checking data files", max(len(paths), 1)) as show:
        for done, path in enumerate(paths, start=1):
            try:
                with parquet_file(path) as file:
                    first = first or file.schema_arrow
                problems = dict.fromkeys(_file_problems(path, dataset.info, first))
                for kind, text in problems:
                    yield DatasetIssue(kind, f"{path.relative_to(root)}: {text}")
            except InputError as error:
                yield DatasetIssue(UNREADABLE, str(error))
            show(done)
    try:
        yield from _order_findings(dataset, paths)
    except InputError as error:
        yield DatasetIssue(UNREADABLE, str(error))


def _files_lerobot_reads(dataset: Dataset) -> list[Path]:
    data = dataset.root / "data"
    if dataset.info.codebase_version == "v3.0":
        return sorted(data.glob("*/*.parquet"))
    return sorted(
        folder / name
        for folder, _, names in data.walk(follow_symlinks=True)
        for name in names
        if name not in _PASSED_OVER
        if not any(part.startswith(".") for part in (folder / name).relative_to(data).parts)
    )


def _order_findings(dataset: Dataset, paths: list[Path]) -> Iterator[DatasetIssue]:
    """The table's rows must be the listed episodes, one after another."""
    listed, episode = dataset.entries, -1
    for path in paths:
        name, indices = path.relative_to(dataset.root), read_columns(path, ["episode_index"])
        numbers = indices["episode_index"].ravel()
        for index in numbers[np.diff(numbers, prepend=np.nan) != 0].tolist():
            if index == episode + 1 and index not in listed:
                if read_info(dataset.root).total_episodes > dataset.episode_count:
                    return  # a generator has added it since the check began
                text = (
                    f"{name} holds episode {index}, which meta/ does not list. After an "
                    "interrupted write the same command mends this; otherwise remove those frames"
                )
                # lerobot 0.3 looks for the ends of episodes in all frames, listed or not.
                is_error = dataset.info.codebase_version != "v3.0"
                yield DatasetIssue(_STRAY, text, is_error)
            elif _is_copy_after_the_end(dataset, index, episode):
                text = (
                    f"{name} repeats episode {index}, as after an interrupted write. The same "
                    "command mends this"
                )
                yield DatasetIssue(_STRAY, text, is_error=False)
                return
            elif index in listed and not _lies_in(dataset, index, name):
                text = (
                    f"{name} has frames of episode {index}, which meta/ places in another file. "
                    "lerobot reads them too, so remove any copy or leftover from data/"
                )
                yield DatasetIssue(_STRAY, text)
                return
            elif index != episode + 1:
                text = (
                    f"lerobot reads the data files in the order of their names, and so takes "
                    f"episode {index} of {name} for episode {episode + 1}"
                )
                yield DatasetIssue("numbering", text)
                return
            episode += 1
    if episode + 1 in listed:
        text = f"lerobot finds no frame of episode {episode + 1} in the folders under data/"
        yield DatasetIssue("frame count", text)


def _is_copy_after_the_end(dataset: Dataset, index: int, last_found: int) -> bool:
    """Until a gathered episode's own file is deleted, lerobot reads it last and never uses it."""
    return _is_gathered(dataset) and index <= last_found == dataset.episode_count - 1


def _lies_in(dataset: Dataset, index: int, name: Path) -> bool:
    """A shared file is written before the lists are pointed to it."""
    listed = Path(dataset.located(dataset.entries[index]).data_file)
    own = dataset.catalog.place(dataset.catalog.data_path, index).relative_to(dataset.root)
    return listed == name or (_is_gathered(dataset) and listed == own and name < own)


def _is_gathered(dataset: Dataset) -> bool:
    described = dataset.description
    return described is not None and described.format == "v3.0" and described.version > 1


def _file_problems(path: Path, info: Info, first: pa.Schema) -> KindsAndTexts:
    features = {key: each for key, each in info.features.items() if each.dtype != "video"}
    is_v3 = info.codebase_version == "v3.0"
    with parquet_file(path) as file:
        schema = file.schema_arrow
        yield from _column_problems(schema, first, info)
        if file.metadata.num_rows == 0:
            yield _STRAY, "it has no row, which lerobot refuses. Remove it"
            return
        row_bytes = 8 * max(sum(int(np.prod(each.shape)) for each in features.values()), 1)
        rows = min(_BYTES_PER_BATCH // row_bytes, ROWS_PER_BATCH if info.picture_keys else 65536)
        start, faulty = 0, set()
        for batch in file.iter_batches(max(rows, 1)):
            for key in [key for key in schema.names if key not in faulty]:
                feature = features.get(key)
                # lerobot 0.3 goes by the first file's types, and later ones by info.json's.
                kind = arrow_type(feature) if is_v3 and feature else _leaf_type(first, key)
                if problem := _value_problem(batch[key], key, feature, kind, is_v3, start):
                    faulty.add(key)
                    yield problem
            start += len(batch)


def _column_problems(schema: pa.Schema, first: pa.Schema, info: Info) -> KindsAndTexts:
    is_v3 = info.codebase_version == "v3.0"
    declared = [key for key in info.features if key not in info.video_keys]
    for key in declared:
        if key not in schema.names and not key.startswith("language_"):
            yield _COLUMNS, f"it has no column {key}, which info.json declares"
    for key in first.names:
        if not is_v3 and key not in (*schema.names, *declared):
            yield _COLUMNS, f"it has no column {key}, which the first data file has"
    for key in schema.names:
        if key in info.video_keys:
            yield _COLUMNS, f"it has a column {key}, which info.json declares as a video"
        elif key not in (declared if is_v3 else first.names):
            where = "info.json does not declare" if is_v3 else "the first data file has not"
            yield _COLUMNS, f"it has a column {key}, which {where}"
    if not is_v3 and schema.equals(first, check_metadata=True):
        yield from _annotation_problems(schema, info)


def _annotation_problems(schema: pa.Schema, info: Info) -> KindsAndTexts:
    """lerobot 0.3 takes the kind of each column from a note that `datasets` leaves in the file."""
    note = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    kinds = note.get("info", {}).get("features", {})
    if '"_type": "List"' in json.dumps(kinds):
        yield _TYPE, "datasets 4 or later wrote it, and lerobot 0.3 needs it from datasets 3"
    for key in info.picture_keys:
        if kinds.get(key, {}).get("_type") != "Image":
            yield _TYPE, f"{key} is not marked as a datasets.Image, so lerobot cannot decode it"


def _leaf_type(schema: pa.Schema, key: str) -> pa.DataType | None:
    if key not in schema.names:
        return None
    kind = schema.field(key).type
    kind = getattr(kind, "storage_type", kind)
    while hasattr(kind, "value_field"):
        kind = kind.value_type
    return kind


def _value_problem(
    column: pa.Array,
    key: str,
    feature: Feature | None,
    kind: pa.DataType | None,
    is_v3: bool,
    first_row: int,
) -> tuple[str, str] | None:
    """`kind` is what lerobot converts the values to. `feature` is None if it is not declared."""
    if feature and feature.dtype == "image":
        return _picture_problem(column, key, feature, first_row)
    if is_v3 and (feature is None or key.startswith("language_")):
        return None
    values, shape = unnested(column, key)
    is_text = values.type in (pa.string(), pa.large_string())
    if not is_number(values.type) and (shape or not is_text):
        return _TYPE, f"{key} holds {column.type}, of which lerobot cannot make a tensor"
    if feature is None:
        return None
    if (is_text and feature.holds_numbers) or (feature.dtype == "string" and shape):
        return _TYPE, f"{key} holds {column.type}, and info.json says {feature.dtype}"
    # One value may lie in a list of its own only where lerobot neither converts nor compares it.
    allowed = {feature.shape} if feature.shape != (1,) else {()}
    if not is_v3 and key not in NUMBERING and feature.shape in ((), (1,)):
        allowed = {(), (1,)}
    if shape not in allowed and not (is_text and not is_v3):
        found = f"lists of shape {list(shape)}" if shape else "single values"
        wanted = "single values" if feature.shape == (1,) else f"the shape {list(feature.shape)}"
        return _SHAPE, f"{key} holds {found}, and info.json declares {wanted}"
    if key in NUMBERING and key != "timestamp" and kind and not pa.types.is_integer(kind):
        return _TYPE, f"{key} must be whole numbers, not {kind}"
    try:
        converted = values.cast(kind or values.type)
    except pa.ArrowException:
        return _TYPE, f"{key} holds {values.type}, which lerobot cannot convert to {kind}"
    is_told_by_episode = len(shape) <= 1 and converted.type == values.type
    is_float = pa.types.is_floating(converted.type)
    if is_float and not is_told_by_episode and not np.isfinite(converted.to_numpy()).all():
        return "not a number", f"{key} is NaN or infinite as {converted.type}"
    return None


def _picture_problem(
    column: pa.Array, key: str, feature: Feature, first_row: int
) -> tuple[str, str] | None:
    for row, cell in enumerate(column, start=first_row):
        try:
            picture = decode_picture(cell.as_py())
        except ValueError as error:
            return UNREADABLE, f"row {row} of {key} {error}"
        if not feature.fits(picture.height, picture.width, len(picture.getbands())):
            found = [picture.height, picture.width, len(picture.getbands())]
            return _SHAPE, f"row {row} of {key} has the shape {found}, not {list(feature.shape)}"
    return None
