"""A run's log as a timeline, which grows while the run goes on."""

import io
import json
import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from mcap.records import Channel, McapRecord, Message
from PIL import Image

from franka_vla_client.log import log_format
from franka_vla_client.log.figures import CUT_OFF
from franka_vla_client.log.following import LogFollower
from franka_vla_client.log.log_format import LogHeader, decode, decode_positions, decode_rows
from franka_vla_client.log.reader import metadata_content
from franka_vla_client.log.series import Series
from franka_vla_client.log.summary import RunResult
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.motion.trajectory import NANOSECONDS
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_core.support.documents import validated
from franka_vla_sim.stored.trace import RecordedScene
from franka_vla_view.cell import ViewedCell
from franka_vla_view.timeline import AskedPath, Timeline, robot_columns, row_at

_SILENCE_S = 5.0
"""A log without an end that has not grown for this long is of a run that was killed."""


class RunTimeline(Timeline):
    """A run's log. Only numbers are kept: pictures and chunks are read when their time comes."""

    def __init__(self, log: Path, own_rig: Rig | None) -> None:
        self._log, self._follower = log, LogFollower(log)
        records = self._follower.new_records()
        header = validated(LogHeader, self._next_content(records, log_format.HEADER_RECORD), log)
        sections = self._next_content(records, log_format.RIG_RECORD)
        rig = validated(Rig, sections, log)
        cell = ViewedCell.of_record(Contract.of_rig(rig), sections, own_rig)
        # Nothing names the policy, since an operator who scores trials must not know it.
        super().__init__(cell, robot_columns(header.chain), header.setup.prompt)
        self._vectors, self._zero_ns = rig.vectors, -1
        self._is_streamed = header.setup.mode == "streamed"
        purpose = "video" if self._is_streamed else "request"  # A script makes no requests.
        self._picture_topics = {
            log_format.IMAGE.format(purpose=purpose, camera=name) for name in rig.cameras
        }
        self._result = ""
        self._topics: dict[int, str] = {}
        self._pieces: dict[str, list[tuple[float, int]]] = {}
        """By topic, the time of each message and the piece of the file that holds it."""
        self._has_refusal = False
        self._shown: dict[str, tuple[float, Any]] = {}
        self._grown_s = log.stat().st_mtime
        self.update()

    @property
    def is_live(self) -> bool:
        return not self._result and time.time() - self._grown_s < _SILENCE_S

    def update(self) -> None:
        for piece, record in self._follower.new_records():
            if isinstance(record, Message) and record.channel_id in self._topics:
                self._add(self._topics[record.channel_id], record, piece)
            elif isinstance(record, Channel):
                self._topics[record.id] = record.topic
            elif content := metadata_content(record, log_format.RESULT_RECORD):
                result = validated(RunResult, content, self._log)
                self._result = result.fault or f"Outcome: {result.outcome.replace('_', ' ')}."
        with suppress(FileNotFoundError):
            self._grown_s = self._log.stat().st_mtime
        self.ending = "" if self.is_live else self._result or CUT_OFF
        if self._follower.has_damage:
            self.ending += " Parts of the log are damaged, and are left out."

    def pictures(self, time_s: float) -> dict[CameraName, RgbImage]:
        pictures = {}
        for topic in self._pieces:
            if camera := log_format.camera_of(topic):
                sent_s, piece = self._last(topic, time_s) or self._pieces[topic][0]
                if self._shown.get(topic, (None,))[0] != sent_s:
                    jpeg = decode(topic, self._message(topic, sent_s, piece)).data
                    picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB")
                    self._shown[topic] = sent_s, np.asarray(picture)
                pictures[camera] = self._shown[topic][1]
        return pictures

    def asked_path(self, time_s: float) -> AskedPath | None:
        if not (reply := self._last(log_format.CHUNK, time_s)):
            return None
        if self._shown.get(log_format.CHUNK, (None,))[0] != reply[0]:
            self._shown[log_format.CHUNK] = reply[0], self._targets_rad(*reply)
        if (targets_rad := self._shown[log_format.CHUNK][1]) is None:
            return None
        # A refusal ends the run, so it is always of the last reply.
        is_last = reply == self._pieces[log_format.CHUNK][-1]
        return AskedPath(targets_rad, is_last and self._has_refusal)

    def _targets_rad(self, replied_s: float, piece: int) -> FloatArray | None:
        """A chunk counts from the joints that its request held."""
        actions = decode_rows(log_format.CHUNK, self._message(log_format.CHUNK, replied_s, piece))
        cameras = filter(log_format.camera_of, self._pieces)
        asked = self._last(next(cameras, log_format.CHUNK), replied_s - 1e-6)
        state, vectors = row_at(self.states, asked[0] if asked else replied_s), self._vectors
        if state is None or not np.isfinite(actions).all():
            return None
        with suppress(ValueError, IndexError):  # The run has refused it too.
            if self._is_streamed:  # Gym and teleoperation log joints, whatever the action mode.
                return actions[:, vectors.joints]
            return vectors.decode_actions(actions, state[vectors.joints])[:, vectors.joints]
        return None

    def _add(self, topic: str, message: Message, piece: int) -> None:
        if self._zero_ns < 0:
            self._zero_ns = message.log_time
        time_s, data = self._time_s(message), message.data
        if topic in (log_format.STATE, log_format.COMMAND):
            row = decode_positions(topic, data, len(self.columns) + 1)
            series = self.states if topic == log_format.STATE else self.commands
            series.append(time_s, np.append(row[:-2], row[-2:].mean()))
        elif topic == log_format.PARTS:
            poses = decode_rows(topic, data)
            self.part_poses = self.part_poses if len(self.part_poses) else Series(poses.size)
            self.part_poses.append(time_s, poses)
        elif topic == log_format.CHUNK or topic in self._picture_topics:
            self._pieces.setdefault(topic, []).append((time_s, piece))
        elif topic == log_format.EVENT:
            event = json.loads(decode(topic, data).data)
            if event["kind"] == "scene":
                self.scene = RecordedScene.of(event["spec"], event["notes"])
            elif event["kind"] == "refused":
                self._has_refusal = True

    def _time_s(self, message: Message) -> float:
        return (message.log_time - self._zero_ns) / NANOSECONDS

    def _last(self, topic: str, time_s: float) -> tuple[float, int] | None:
        pieces = self._pieces.get(topic, [])
        count = bisect_right(pieces, time_s, key=lambda each: each[0])
        return pieces[count - 1] if count else None

    def _message(self, topic: str, time_s: float, piece: int) -> bytes:
        for record in self._follower.records_at(piece):
            if not isinstance(record, Message):
                continue
            if (self._topics.get(record.channel_id), self._time_s(record)) == (topic, time_s):
                return record.data
        raise InputError(f"{self._log} has changed since it was opened. Open it again.")

    def _next_content(self, records: Iterator[tuple[int, McapRecord]], name: str) -> Any:
        for _, record in records:
            if content := metadata_content(record, name):
                return content
        raise InputError(
            f"{self._log} is not a log of `franka-vla run`. Give the folder that a run wrote."
        )
