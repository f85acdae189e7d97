"""Reading run.mcap in one pass, as far as it goes: a killed run's log has no index and no end."""

import json
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
from mcap.exceptions import McapError
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from zstandard import ZstdError

from franka_vla_client.log import log_format
from franka_vla_client.log.log_format import LogHeader, decode, decode_positions
from franka_vla_client.log.played_limits import PlayedLimits
from franka_vla_client.log.series import Series
from franka_vla_client.log.summary import RunResult
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.errors import InputError
from franka_vla_core.motion.trajectory import NANOSECONDS
from franka_vla_core.support.documents import validated

MAX_RECORD_BYTES = 256 * 2**20
MAX_KEPT_IMAGES = 480


class ImageTrack:
    """One camera's JPEG images, thinned evenly so that their number stays bounded."""

    def __init__(self) -> None:
        self.images: list[tuple[float, bytes]] = []
        self._spacing_s = 0.05

    def append(self, time_s: float, message: bytes, topic: str) -> None:
        if self.images and time_s < self.images[-1][0] + self._spacing_s:
            return
        self.images.append((time_s, decode(topic, message).data.tobytes()))
        if len(self.images) > MAX_KEPT_IMAGES:
            self.images = self.images[::2]
            self._spacing_s = (time_s - self.images[0][0]) / MAX_KEPT_IMAGES * 2


@dataclass(frozen=True, slots=True)
class Event:
    """Something that a run noted at one time, such as a reply, a splice or a fault."""

    time_s: float
    kind: str
    fields: dict[str, Any]


@dataclass
class Recording:
    """A log's content. Times are `Robot.now_s` seconds."""

    header: LogHeader
    result: RunResult | None = None
    """None if the log ends before the run did."""
    start_s: float = 0.0
    end_s: float = 0.0
    force_n: Series = field(default_factory=lambda: Series(1))
    chunk_times_s: list[float] = field(default_factory=list)
    rejected_goal_times_s: list[float] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    images: dict[CameraName, ImageTrack] = field(default_factory=dict)

    def __post_init__(self) -> None:
        chain = self.header.chain
        self.joint_count = count = len(chain.joint_labels)
        self.played = PlayedLimits(chain.limits.arrays().scaled(self.header.limit_scale))
        # The state and the command end with the openings of the two fingers.
        self.state, self.command, self.reference = (
            Series(count + 2),
            Series(count + 2),
            Series(count),
        )

    def events_of(self, kind: str) -> list[Event]:
        return [event for event in self.events if event.kind == kind]


def read_log(path: Path) -> Recording:
    """Return what a log holds up to its end, or up to where it was cut off."""
    with path.open("rb") as file:
        records = _intact_records(file)
        recording = Recording(_read_header(records, path))
        topics: dict[int, str] = {}
        first_s, last_s = np.inf, -np.inf
        for record in records:
            if isinstance(record, Message):
                time_s = _add_message(recording, topics[record.channel_id], record)
                first_s, last_s = min(first_s, time_s), max(last_s, time_s)
            elif isinstance(record, Channel):
                topics[record.id] = record.topic
            elif content := metadata_content(record, log_format.RESULT_RECORD):
                recording.result = validated(RunResult, content, path)
    if first_s <= last_s:
        recording.start_s, recording.end_s = first_s, last_s
    recording.played.finish()
    return recording


def _intact_records(file: IO[bytes]) -> Iterator[McapRecord]:
    reader = StreamReader(file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
    try:
        yield from reader.records
    except (McapError, ZstdError, struct.error, ValueError):
        return


def metadata_content(record: McapRecord, name: str) -> object:
    """Return the JSON of a metadata record of this name, unless the file ends inside it."""
    if isinstance(record, Metadata) and record.name == name:
        with suppress(KeyError, ValueError):
            return json.loads(record.metadata["json"])
    return None


def _read_header(records: Iterator[McapRecord], path: Path) -> LogHeader:
    for record in records:
        if content := metadata_content(record, log_format.HEADER_RECORD):
            return validated(LogHeader, content, path)
        if isinstance(record, Message):
            break
    raise InputError(f"{path} is not a log of `franka-vla run`. Give the folder that a run wrote.")


def _add_message(recording: Recording, topic: str, message: Message) -> float:
    """Put a message in its place, and return its time."""
    time_ns = message.log_time - recording.header.epoch_ns
    time_s, data = time_ns / NANOSECONDS, message.data
    match topic:
        case log_format.STATE:
            recording.state.append(time_s, decode_positions(topic, data, recording.joint_count + 2))
        case log_format.COMMAND:
            recording.command.append(
                time_s, decode_positions(topic, data, recording.joint_count + 2)
            )
        case log_format.REFERENCE:
            recording.reference.append(time_s, decode_positions(topic, data, recording.joint_count))
        case log_format.FORCE:
            recording.force_n.append(time_s, np.array(decode(topic, data).data))
        case log_format.GOAL:
            recording.played.add(time_ns, log_format.decode_goal(data, recording.header.epoch_ns))
        case log_format.REJECTED_GOAL:
            recording.rejected_goal_times_s.append(time_s)
        case log_format.CHUNK:
            recording.chunk_times_s.append(time_s)
        case log_format.EVENT:
            fields = json.loads(decode(topic, data).data)
            recording.events.append(Event(time_s, fields.pop("kind"), fields))
        case _ if camera := log_format.camera_of(topic):
            recording.images.setdefault(camera, ImageTrack()).append(time_s, data, topic)
    return time_s
