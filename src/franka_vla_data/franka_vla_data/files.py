"""Reading a dataset's files, with one message for any that is missing or damaged."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import pyarrow as pa

from franka_vla_core.errors import InputError

_REMEDY = "Copy or download the dataset again."


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while `path` is read and taken apart into an InputError."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. {_REMEDY}") from error
    except KeyError as error:
        raise InputError(f"{path} lacks {error}. {_REMEDY}") from error
    except (
        OSError,
        ValueError,
        TypeError,
        IndexError,
        RecursionError,
        pa.ArrowException,
        av.FFmpegError,
    ) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path} cannot be read ({cause}). {_REMEDY}") from error


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes())


def read_json_lines(path: Path) -> Iterator[Any]:
    with reading(path), path.open("rb") as lines:
        yield from (json.loads(line) for line in lines if line.strip())
