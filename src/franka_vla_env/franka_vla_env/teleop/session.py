"""A whole sitting: one take after another, and the dataset that the saved ones go into."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from franka_vla_core.errors import Fault
from franka_vla_core.limits import JOINT_COUNT
from franka_vla_data.description import Description
from franka_vla_data.info import Format
from franka_vla_data.writer import DatasetWriter
from franka_vla_env.cell import Cell
from franka_vla_env.episode import Episode
from franka_vla_env.teleop.demonstration import Demonstration
from franka_vla_env.teleop.intent import Command
from franka_vla_env.teleop.take import Take
from franka_vla_env.teleop.window import Window

_FELL_BEHIND = (
    "This computer fell behind the step rate, so the episode was dropped. "
    "Close other programs, or record smaller pictures with --image-size."
)


@dataclass(frozen=True)
class TeleopOptions:
    out: Path | None = None
    format: Format = "v3.0"
    runs: Path | None = None
    seed: int = 0


def teleoperate(cell: Cell, options: TeleopOptions, stop: threading.Event) -> None:
    """Run until the operator quits. A fault of the real arm is raised, once it is at rest."""
    seen = {name: cell.contract.cameras[name] for name in cell.rig.policy.cameras}
    description = Description(
        format=options.format,
        contract=cell.contract.model_copy(update={"cameras": seen}),
        source={"teleoperated": "simulated arm" if cell.is_simulated else "real arm"},
    )
    window = Window(None if cell.is_simulated else cell.rig)
    with closing(cell), _writer(options.out, description) as writer, window:
        session = _Session(cell, window, writer, description, options.runs, stop)
        seed, ending = options.seed + (writer.episode_count if writer else 0), None
        while ending != Command.QUIT:
            ending = session.take(seed, is_armed=ending == Command.REDO)
            seed += ending in (Command.SAVE, Command.DISCARD)


@contextmanager
def _writer(out: Path | None, description: Description) -> Iterator[DatasetWriter | None]:
    if out is None:
        yield None
        return
    policy = description.contract.policy
    policy.encode_actions(np.zeros((1, JOINT_COUNT)), np.zeros(1))  # Refuses deltas.
    with DatasetWriter(out.absolute(), description) as writer:
        writer.commit_next()  # An episode that was saved just before a crash.
        yield writer


@dataclass
class _Session:
    cell: Cell
    window: Window
    writer: DatasetWriter | None
    description: Description
    runs: Path | None
    stop: threading.Event
    news: str = ""

    def take(self, seed: int, is_armed: bool) -> Command | None:
        setting = self.cell.begin(seed)
        if self.window.forget():
            return Command.QUIT
        episode = Episode(self.cell, setting, "teleoperation", self.runs)
        demonstration = None
        with ExitStack() as cleanup:
            try:
                with episode.guarded():
                    if self.writer:
                        demonstration = Demonstration(self.writer, self.description, episode)
                        cleanup.enter_context(demonstration)
                    take = Take(episode, self.cell.rig, self.window, demonstration, self._hint())
                    take.is_armed = is_armed
                    ending = take.play(self.stop)
            except Fault as fault:
                if not self.cell.is_simulated or episode.steps == 0:
                    raise
                self._tell(f"The scene starts again after a fault. {fault}")
                return None
            try:
                if demonstration and ending == Command.SAVE:
                    demonstration.save()
            finally:
                episode.end()
        self._report(ending, take.frame_count)
        return ending

    def _hint(self) -> str:
        return self.news or ("Press Options or N." if self.writer else "To record, give --out.")

    def _report(self, ending: Command | None, frame_count: int) -> None:
        if ending is None:
            self._tell(_FELL_BEHIND)
        elif self.writer and ending == Command.SAVE:
            self._tell(f"Saved episode {self.writer.episode_count - 1}, of {frame_count} frames.")
        elif frame_count:
            self._tell("Discarded the episode in hand.")

    def _tell(self, news: str) -> None:
        self.news = news
        print(news, flush=True)
