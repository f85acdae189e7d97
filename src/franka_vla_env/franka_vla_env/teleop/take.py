"""One take: the operator drives until they save, discard, redo or quit."""

import threading
import time

from franka_vla_core.rig import Rig
from franka_vla_env.episode import Episode
from franka_vla_env.teleop.demonstration import Demonstration
from franka_vla_env.teleop.intent import Command, Intent
from franka_vla_env.teleop.real_time import RealTime
from franka_vla_env.teleop.steering import Steering
from franka_vla_env.teleop.window import Window

_VIEW_SHARE = 0.4
"""The view skips steps where it would take more than this share of the time."""


class Take:
    def __init__(
        self,
        episode: Episode,
        rig: Rig,
        window: Window,
        demonstration: Demonstration | None,
        news: str,
    ) -> None:
        """Without a demonstration nothing is recorded. `news` tells how the last take ended."""
        self._episode, self._window, self._demonstration = episode, window, demonstration
        self._steering, self._step_s, self._news = Steering(episode, rig), rig.policy.step_s, news
        self._real_time = RealTime(episode.time_s)
        self._view_due_s = 0.0
        self.is_armed = False
        """An armed take records from the first move of the hand, so that it does not begin idle."""

    @property
    def frame_count(self) -> int:
        return self._demonstration.frame_count if self._demonstration else 0

    def play(self, stop: threading.Event) -> Command | None:
        """Return the command that ended the take, or None if its recording missed a step."""
        while not self._has_missed_a_step:
            intent = self._window.read()
            if Command.SAVE in intent.commands and self.frame_count:
                return self._come_to_rest()
            if stop.is_set():
                return Command.QUIT
            for command in (Command.QUIT, Command.DISCARD, Command.REDO):
                if command in intent.commands:
                    return command
            self.is_armed |= Command.RECORD in intent.commands
            self._step(intent)
        return None

    @property
    def _has_missed_a_step(self) -> bool:
        return self._demonstration is not None and self._demonstration.has_missed_a_step

    def _come_to_rest(self) -> Command | None:
        """A saved episode ends at rest, as a generated one does."""
        while not self._has_missed_a_step:
            is_last = self._episode.stream.executor.is_finished
            self._step(Intent())
            if is_last:
                return Command.SAVE
        return None

    def _step(self, intent: Intent) -> None:
        self._steering.follow(intent)
        frames = None
        if self._demonstration and (self.frame_count or (self.is_armed and intent.axes.any())):
            frames = self._episode.frames()
            self._demonstration.add(frames)
        began_s = time.monotonic()
        if began_s >= self._view_due_s:
            self._window.show(frames or self._episode.frames(), self._status(), bool(frames))
            self._view_due_s = began_s + (time.monotonic() - began_s) / _VIEW_SHARE
        self._episode.step()
        self._real_time.wait_for(self._episode.time_s)

    def _status(self) -> str:
        setting = self._episode.setting
        if self.frame_count:
            state = f"RECORDING {self.frame_count * self._step_s:.1f} s."
        elif self._demonstration and self.is_armed:
            state = "Recording starts when you move the hand."
        else:
            state = f"Not recording. {self._news}"
        task = f'"{setting.prompt}"' if setting.prompt else ""
        return f"{state}   {task}   {'Done!' if setting.succeeded() else ''}"
