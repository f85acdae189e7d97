"""Reading run.mcap piece by piece while it is written, and reading a piece again."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path

from mcap.exceptions import EndOfFile, McapError
from mcap.records import McapRecord
from mcap.stream_reader import MAGIC_SIZE, StreamReader
from zstandard import ZstdError

from franka_vla_client.log.reader import MAX_RECORD_BYTES

_PREFIX = struct.Struct("<BQ")
"""Each of the file's own records starts with its kind and its length."""


class LogFollower:
    """A reader of a growing log. A piece is one top-level record, which may hold many messages."""

    def __init__(self, path: Path) -> None:
        self._file, self._offset = path.open("rb", buffering=0), MAGIC_SIZE
        self.has_damage = False
        """Whether a piece could not be read, and was left out."""

    def __del__(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()

    def new_records(self) -> Iterator[tuple[int, McapRecord]]:
        """Yield each record that has been written whole since the last call, with its piece."""
        while piece := self._piece(self._offset):
            offset, self._offset = self._offset, self._offset + len(piece)
            yield from ((offset, record) for record in self._records(piece))

    def records_at(self, offset: int) -> Iterator[McapRecord]:
        return self._records(self._piece(offset))

    def _piece(self, offset: int) -> bytes:
        self._file.seek(offset)
        prefix = self._file.read(_PREFIX.size)
        if len(prefix) < _PREFIX.size or (length := _PREFIX.unpack(prefix)[1]) > MAX_RECORD_BYTES:
            return b""
        content = self._file.read(length)
        return prefix + content if len(content) == length else b""

    def _records(self, piece: bytes) -> Iterator[McapRecord]:
        reader = StreamReader(io.BytesIO(piece), skip_magic=True, validate_crcs=True)
        try:
            yield from reader.records
        except (McapError, ZstdError, struct.error, ValueError) as error:
            self.has_damage |= not isinstance(error, EndOfFile)
