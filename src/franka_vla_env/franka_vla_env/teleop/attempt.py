"""One attempt: the operator drives until they save, discard, redo or quit."""

import threading
import time

from franka_vla_core.rig import Rig
from franka_vla_env.episode import StreamedEpisode
from franka_vla_env.teleop.intent import Command, Intent
from franka_vla_env.teleop.recording import EpisodeRecording
from franka_vla_env.teleop.steering import Steering
from franka_vla_env.teleop.window import Window

_FASTEST = 1.01
"""No real arm's clock runs this much faster than ours, so none is ever held back."""
_CATCH_UP_S = 0.2
_VIEW_SHARE = 0.4


class RealTimePacer:
    """Holds a simulation back, which would otherwise run faster than a person can steer it."""

    def __init__(self, robot_s: float) -> None:
        self._offset_s = time.monotonic() - robot_s / _FASTEST

    def wait_for(self, robot_s: float) -> None:
        ahead_s = robot_s / _FASTEST + self._offset_s - time.monotonic()
        time.sleep(max(ahead_s, 0))
        self._offset_s += max(-ahead_s - _CATCH_UP_S, 0)


class ViewPacer:
    """Lets the view skip steps where it would take more than its share of the time."""

    def __init__(self) -> None:
        self.due_s = self._last_cost_s = 0.0

    def note(self, began_s: float, cost_s: float) -> None:
        """One slow picture, as a scene's first is, must not leave the operator driving blind."""
        self.due_s = began_s + min(cost_s, self._last_cost_s) / _VIEW_SHARE
        self._last_cost_s = cost_s


class RecordingAttempt:
    """One try at an episode, which lasts until the operator saves, discards, redoes or quits."""

    def __init__(
        self,
        episode: StreamedEpisode,
        rig: Rig,
        window: Window,
        recording: EpisodeRecording | None,
        status: str,
    ) -> None:
        """Without a recording nothing is recorded. `status` tells how the last attempt ended."""
        self._episode, self._window, self._recording = episode, window, recording
        self._steering, self._step_s, self._last_status = (
            Steering(episode, rig),
            rig.policy.step_s,
            status,
        )
        self._real_time = RealTimePacer(episode.time_s)
        self._view = ViewPacer()
        self.is_armed = False
        """An armed attempt records from the hand's first move, so that it does not begin idle."""

    @property
    def frame_count(self) -> int:
        return self._recording.frame_count if self._recording else 0

    def play(self, stop: threading.Event) -> Command | None:
        """Return the command that ended the attempt, or None if its recording missed a step."""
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
        return self._recording is not None and self._recording.has_missed_a_step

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
        if self._recording and (self.frame_count or (self.is_armed and intent.axes.any())):
            frames = self._episode.frames()
            self._recording.add(frames)
        began_s = time.monotonic()
        if began_s >= self._view.due_s:
            self._window.show(frames or self._episode.frames(), self._status(), bool(frames))
            self._view.note(began_s, time.monotonic() - began_s)
        self._episode.step()
        self._real_time.wait_for(self._episode.time_s)

    def _status(self) -> str:
        context = self._episode.context
        if self.frame_count:
            state = f"RECORDING {self.frame_count * self._step_s:.1f} s."
        elif self._recording and self.is_armed:
            state = "Recording starts when you move the hand."
        else:
            state = f"Not recording. {self._last_status}"
        task = f'"{context.prompt}"' if context.prompt else ""
        return f"{state}   {task}   {'Done!' if context.succeeded() else ''}"
