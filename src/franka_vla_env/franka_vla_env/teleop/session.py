"""A whole sitting: one attempt after another, and the dataset that the saved ones go into."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from franka_vla_core.errors import Fault
from franka_vla_data.description import Description
from franka_vla_data.info import Format
from franka_vla_data.writer import DatasetWriter
from franka_vla_env.backend import RobotBackend
from franka_vla_env.episode import StreamedEpisode
from franka_vla_env.teleop.attempt import RecordingAttempt
from franka_vla_env.teleop.intent import Command
from franka_vla_env.teleop.recording import EpisodeRecording
from franka_vla_env.teleop.window import Window

_FELL_BEHIND = (
    "This computer fell behind the step rate, so the episode was dropped. "
    "Close other programs, or record smaller pictures with --image-size."
)


@dataclass(frozen=True)
class TeleopOptions:
    """Where a teleoperation session records and logs, and the seed of its first scene."""

    out: Path | None = None
    format: Format = "v3.0"
    runs: Path | None = None
    seed: int = 0


def teleoperate(backend: RobotBackend, options: TeleopOptions, stop: threading.Event) -> None:
    """Run until the operator quits. A fault of the real arm is raised, once it is at rest."""
    backend.rig.require_arm_and_gripper("Teleoperation")
    seen = {name: backend.contract.cameras[name] for name in backend.rig.policy.cameras}
    description = Description(
        format=options.format,
        contract=backend.contract.model_copy(update={"cameras": seen}),
        source={"teleoperated": "simulated arm" if backend.is_simulated else "real arm"},
    )
    window = Window(None if backend.is_simulated else backend.rig)
    with closing(backend), _writer(options.out, description) as writer, window:
        session = _Session(backend, window, writer, description, options.runs, stop)
        seed, ending = options.seed + (writer.episode_count if writer else 0), None
        while ending != Command.QUIT:
            ending = session.attempt(seed, is_armed=ending == Command.REDO)
            seed += ending in (Command.SAVE, Command.DISCARD)


@contextmanager
def _writer(out: Path | None, description: Description) -> Iterator[DatasetWriter | None]:
    if out is None:
        yield None
        return
    description.contract.vectors.require_recordable()
    with DatasetWriter(out.absolute(), description) as writer:
        writer.commit_next()  # An episode that was saved just before a crash.
        yield writer


@dataclass
class _Session:
    backend: RobotBackend
    window: Window
    writer: DatasetWriter | None
    description: Description
    runs: Path | None
    stop: threading.Event
    status: str = ""

    def attempt(self, seed: int, is_armed: bool) -> Command | None:
        context = self.backend.begin(seed)
        if self.window.forget():
            return Command.QUIT
        episode = StreamedEpisode(self.backend, context, "teleoperation", self.runs)
        recording = None
        with ExitStack() as cleanup:
            try:
                with episode.guarded():
                    if self.writer:
                        recording = EpisodeRecording(self.writer, self.description, episode)
                        cleanup.enter_context(recording)
                    attempt = RecordingAttempt(
                        episode, self.backend.rig, self.window, recording, self._hint()
                    )
                    attempt.is_armed = is_armed
                    ending = attempt.play(self.stop)
            except Fault as fault:
                if not self.backend.is_simulated or episode.steps == 0:
                    raise
                self._tell(f"The scene starts again after a fault. {fault}")
                return None
            try:
                if recording and ending == Command.SAVE:
                    recording.save()
            finally:
                episode.end()
        self._report(ending, attempt.frame_count)
        return ending

    def _hint(self) -> str:
        return self.status or ("Press Options or N." if self.writer else "To record, give --out.")

    def _report(self, ending: Command | None, frame_count: int) -> None:
        if ending is None:
            self._tell(_FELL_BEHIND)
        elif self.writer and ending == Command.SAVE:
            self._tell(f"Saved episode {self.writer.episode_count - 1}, of {frame_count} frames.")
        elif frame_count:
            self._tell("Discarded the episode in hand.")

    def _tell(self, status: str) -> None:
        self.status = status
        print(status, flush=True)
