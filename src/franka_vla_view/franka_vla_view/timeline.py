"""One run or one episode, as the view plays it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from franka_vla_client.log.series import Series
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.embodiment.kinematics import Chain, Kinematics
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_sim.stored.trace import RecordedScene
from franka_vla_view.cell import ViewedCell


@dataclass(frozen=True)
class Column:
    """One number of a state and of a command."""

    name: str
    group: str
    """Columns of one group share a chart. Its name ends with their unit."""
    scale: float = 1.0
    """From the stored value to that unit."""


@dataclass(frozen=True)
class AskedPath:
    """The joint targets (steps, joints) that the policy or the expert asks for next."""

    targets_rad: FloatArray
    is_refused: bool = False


class Timeline(ABC):
    """States, commands and pictures over time, in seconds from the start.

    With a `cell`, a state and a command hold its joints and then one finger's opening in m.
    """

    def __init__(self, cell: ViewedCell | None, columns: list[Column], prompt: str) -> None:
        self.cell, self.columns, self.prompt = cell, columns, prompt
        self.states, self.commands = Series(len(columns)), Series(len(columns))
        self.scene: RecordedScene | None = None
        self.part_poses = Series(1)
        """Each row holds the 4×4 poses of the scene's first parts, in the scene's frame."""
        self.ending = ""
        """How it ended, in a sentence."""

    @property
    def end_s(self) -> float:
        return float(self.states.times_s[-1]) if len(self.states) else 0.0

    @property
    def is_live(self) -> bool:
        """Whether it is still being written."""
        return False

    def update(self) -> None:  # noqa: B027
        """Take in what has been written since the last call."""

    @abstractmethod
    def pictures(self, time_s: float) -> dict[CameraName, RgbImage]:
        """Return what the policy last got. An unchanged picture is the same array as before."""

    @abstractmethod
    def asked_path(self, time_s: float) -> AskedPath | None: ...


def row_at(series: Series, time_s: float) -> FloatArray | None:
    return rows_at(series, np.array([time_s]))[0] if len(series) else None


def rows_at(series: Series, times_s: FloatArray) -> FloatArray:
    """Return the last row up to each time, or else the first. An empty series gives NaN."""
    if not len(series):
        return np.full((len(times_s), 1), np.nan)
    rows = np.searchsorted(series.times_s, times_s + 1e-9) - 1
    return np.asarray(series.values[rows.clip(0)])


def robot_columns(chain: Chain) -> list[Column]:
    joints, labels = Kinematics(chain), chain.joint_labels
    base = zip(labels[joints.base], ("Base, m", "Base, m", "Base's yaw, rad"), strict=False)
    opening = "" if chain.finger_joints else "One finger's opening, mm"
    return [
        *(Column(name, "Arm, rad") for name in labels[joints.arm]),
        *(Column(*each) for each in base),
        *(Column(name, "Fingers, rad") for name in labels[joints.fingers]),
        Column("gripper", opening, 1000),
    ]
