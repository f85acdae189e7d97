"""Writing an MCAP file on a thread, so that the caller waits for neither encoding nor the disk."""

# mcap leaves `flush` and `finish` unannotated.
# mypy: allow-untyped-calls

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from mcap.writer import Writer

from franka_vla_client.log import log_format

FLUSH_INTERVAL_S = 0.2
"""About the most that a killed process loses."""
MAX_BACKLOG_BYTES = 128 * 2**20
MAX_OPTIONAL_BACKLOG_BYTES = 24 * 2**20
_ENTRY_BYTES = 1000


class LogWriter:
    """An MCAP file with a queue in front of it. Only one thread may call `put`.

    After a failure nothing more is written, and `failure` says why.
    """

    def __init__(self, path: Path, records: Mapping[str, str]) -> None:
        self.failure: str | None = None
        self._file = path.open("xb")
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2")
        for name, text in records.items():
            self._mcap.add_metadata(name, {"json": text})
        self._mcap.flush()
        self._definitions = {
            name: log_format.definition(name) for name in set(log_format.MESSAGE_TYPES.values())
        }
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._backlog: deque[tuple[str, int, Callable[[], bytes], int]] = deque()
        # Each thread adds to a count of its own, so neither needs a lock.
        self._bytes_put = self._bytes_taken = 0
        self._closing = threading.Event()
        self._last_records: Mapping[str, str] = {}
        self._thread = threading.Thread(target=self._write_until_closed, name="log", daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        """Whether messages that the log can do without should be left out."""
        return self._bytes_put - self._bytes_taken > MAX_OPTIONAL_BACKLOG_BYTES

    def put(self, topic: str, time_ns: int, encode: Callable[[], bytes], size: int = 0) -> None:
        """Queue a message. `size` is the bytes that `encode` keeps alive until it is called."""
        if self.failure is not None:
            return
        size += _ENTRY_BYTES
        if self._bytes_put + size - self._bytes_taken > MAX_BACKLOG_BYTES:
            self.failure = "the disk does not keep up"
            return
        self._bytes_put += size
        self._backlog.append((topic, time_ns, encode, size))

    def close(self, records: Mapping[str, str]) -> None:
        """Write what is queued, these last records and the index."""
        self._last_records = records
        self._closing.set()
        self._thread.join()

    def _write_until_closed(self) -> None:
        try:
            while not self._closing.wait(FLUSH_INTERVAL_S):
                self._write_backlog()
            self._write_backlog()
            for name, text in self._last_records.items():
                self._mcap.add_metadata(name, {"json": text})
            self._mcap.finish()
            self._file.close()
        except Exception as error:
            self.failure = getattr(error, "strerror", None) or repr(error)
            self._backlog.clear()
            with suppress(OSError):
                self._file.close()

    def _write_backlog(self) -> None:
        flush_at_s = time.monotonic() + FLUSH_INTERVAL_S
        for _ in range(len(self._backlog)):
            topic, time_ns, encode, size = self._backlog.popleft()
            self._mcap.add_message(self._channel(topic), time_ns, encode(), time_ns)
            self._bytes_taken += size
            if time.monotonic() > flush_at_s:
                self._mcap.flush()
                flush_at_s = time.monotonic() + FLUSH_INTERVAL_S
        self._mcap.flush()

    def _channel(self, topic: str) -> int:
        if topic not in self._channels:
            name = log_format.message_type_of(topic)
            if name not in self._schemas:
                schema = self._mcap.register_schema(name, "ros2msg", self._definitions[name])
                self._schemas[name] = schema
            self._channels[topic] = self._mcap.register_channel(topic, "cdr", self._schemas[name])
        return self._channels[topic]
