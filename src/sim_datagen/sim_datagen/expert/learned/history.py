"""What a training was asked for, how far it has come, and its curve."""

from pathlib import Path
from typing import Annotated, Literal

from matplotlib.figure import Figure
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from franka_vla_core.support.documents import Document
from franka_vla_core.support.output import atomic_path, write_atomically
from franka_vla_sim.batch.opening import MAX_SCENES, MAX_WORLDS
from franka_vla_sim.scene_options import ObjectSet


class TrainingSettings(Document):
    """Those options of `train-expert` that a training keeps when it is continued."""

    task: str
    seed: NonNegativeInt = 0
    objects: ObjectSet = "seen"
    user_objects: Path | None = None
    scenes: Annotated[int, Field(ge=1, le=MAX_SCENES)] = 256
    worlds: Annotated[int, Field(ge=8, le=MAX_WORLDS)] = 128
    hint: bool = True


class Point(Document):
    """How the episodes went since the point before. They were played with exploring noise."""

    step: PositiveInt
    success_share: float
    fault_share: float
    """Of collisions, too much force and refusals. The rest ran out of time."""
    mean_return: float
    cpu_s: NonNegativeFloat
    """So far, over all sittings, the building of scenes included."""


class History(Document):
    """What the resumable state of a training says of itself."""

    version: Literal[1] = 1
    settings: TrainingSettings
    """With checksums in place of the user's files."""
    rig_checksum: str
    commands: tuple[str, ...] = ()
    """Each that has played steps, once."""
    points: tuple[Point, ...] = ()

    @property
    def step(self) -> int:
        return self.points[-1].step if self.points else 0

    def write_curve(self, folder: Path) -> None:
        """Write curve.csv and curve.png."""
        rows = [",".join(f"{value:.9g}" for _, value in point) for point in self.points]
        write_atomically(folder / "curve.csv", "\n".join([",".join(Point.model_fields), *rows, ""]))
        figure = Figure(figsize=(7, 5), layout="constrained")
        shares, returns = figure.subplots(2, sharex=True, height_ratios=(2, 1))
        millions = [point.step / 1e6 for point in self.points]
        shares.plot(millions, [100 * p.success_share for p in self.points], ".-", label="succeeded")
        shares.plot(
            millions, [100 * p.fault_share for p in self.points], ".-", label="ended in a fault"
        )
        shares.set(ylabel="% of training episodes", ylim=(-2, 102))
        shares.legend()
        returns.plot(millions, [point.mean_return for point in self.points], ".-", color="grey")
        returns.set(xlabel="million steps", ylabel="mean return")
        for axes in (shares, returns):
            axes.grid(alpha=0.3)
        with atomic_path(folder / "curve.png") as scratch:
            figure.savefig(scratch, format="png")
