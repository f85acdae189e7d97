"""A dataset's episode as a timeline."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_client.log.series import Series
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.embodiment.vectors import VectorLayout
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_data.description import CORRECTION_NOTE
from franka_vla_data.reader import Dataset, Episode
from franka_vla_policy.foreign.dataset import BoundDataset
from franka_vla_sim.stored.trace import RecordedScene
from franka_vla_view.cell import ViewedCell
from franka_vla_view.timeline import AskedPath, Column, Timeline, robot_columns

_AHEAD_S = 1.6
_FRAMES_TO_SKIP = 8
"""Up to here, decoding on is quicker than seeking."""
_MAX_RAW_COLUMNS = 32


class EpisodeTimeline(Timeline):
    """An episode. Without `bound` its numbers have no known meaning, and are charted as stored."""

    def __init__(
        self, dataset: Dataset, index: int, bound: BoundDataset | None, own_rig: Rig | None
    ) -> None:
        episode, info = dataset.episode(index), dataset.info
        self._dataset, self._index, self._fps = dataset, index, info.fps
        if bound:
            stored = dataset.description.source.get("rig") if dataset.description else None
            cell = ViewedCell.of_record(
                bound.contract, stored if isinstance(stored, dict) else {}, own_rig
            )
            super().__init__(cell, robot_columns(cell.chain), episode.prompt)
            rows = bound.states(episode).astype(float), episode.actions.astype(float)
            states, commands = _as_joints(*rows, bound.contract.vectors, cell)
            self._keys: Mapping[CameraName, str] = bound.image_keys
        else:
            states, commands = _side_by_side(episode)
            names = (f"column {number}" for number in range(states.shape[1]))
            super().__init__(None, [Column(name, "As stored") for name in names], episode.prompt)
            self._keys = {key: key for key in (*info.video_keys, *info.picture_keys)}
        self._fill(self.states, states)
        self._fill(self.commands, commands)
        self._frames: dict[CameraName, tuple[int, RgbImage, Iterator[RgbImage]]] = {}
        if bound and episode.details and episode.scene:
            self._add_scene(episode, episode.details.notes)

    def pictures(self, time_s: float) -> dict[CameraName, RgbImage]:
        frame = self._frame(time_s)
        for name, key in self._keys.items():
            last, _, coming = self._frames.get(name, (frame + 1, None, iter(())))
            if not 0 <= frame - last <= _FRAMES_TO_SKIP:
                last, coming = frame - 1, self._dataset.images(self._index, key, frame)
            if frame > last:
                self._frames[name] = frame, next(islice(coming, frame - last - 1, None)), coming
        return {name: picture for name, (_, picture, _) in self._frames.items()}

    def asked_path(self, time_s: float) -> AskedPath | None:
        coming = self.commands.values[self._frame(time_s) :][: round(_AHEAD_S * self._fps)]
        return AskedPath(coming[:, :-1]) if self.cell else None

    def _frame(self, time_s: float) -> int:
        return int(np.clip(time_s * self._fps + 1e-6, 0, len(self.states) - 1))

    def _fill(self, series: Series, rows: FloatArray) -> None:
        for frame, row in enumerate(rows):
            series.append(frame / self._fps, row)

    def _add_scene(self, episode: Episode, notes: Mapping[str, object]) -> None:
        if CORRECTION_NOTE in notes:
            self.ending = "A correction: the expert takes over from a policy."
        with suppress(InputError):  # Another tool's notes only mean that no objects are drawn.
            self.scene = RecordedScene.of(episode.scene, notes)
        if (stored := episode.columns.get("extra.object_poses")) is None:
            return
        rows = stored.astype(float).reshape(len(stored), -1, 7)
        rows = rows[:, np.linalg.norm(rows[..., 3:], axis=2).min(axis=0) > 0]  # Others are unused.
        if rows.size:
            poses = np.tile(np.eye(4), (rows.size // 7, 1, 1))
            poses[:, :3, :3] = Rotation.from_quat(rows.reshape(-1, 7)[:, 3:]).as_matrix()
            poses[:, :3, 3] = rows.reshape(-1, 7)[:, :3]
            self.part_poses = Series(poses.size // len(rows))
            self._fill(self.part_poses, poses.reshape(len(rows), -1))


def _as_joints(
    states: FloatArray, actions: FloatArray, vectors: VectorLayout, cell: ViewedCell
) -> tuple[FloatArray, FloatArray]:
    """Where states hold only the hand's pose, the joints are one posture that gives it."""
    if (states.shape[1], actions.shape[1]) != (len(vectors.state_labels), vectors.action_size):
        raise InputError("The episode's columns are not its contract's. Run `franka-vla check`.")
    if not (np.isfinite(states).all() and np.isfinite(actions).all()):
        raise InputError("The episode holds numbers that are not finite. Run `franka-vla check`.")
    convention, limits = vectors.convention, cell.chain.limits
    joints_rad = states[:, vectors.joints]
    if not vectors.state_has_joints:
        near_rad = np.add(limits.lower_rad, limits.upper_rad) / 2
        near_rad = np.array(cell.robot.arm.home_rad) if cell.robot else near_rad
        joints_rad = convention.joints_rad(vectors.state_places(states), near_rad)
    targets_rad = convention.joints_rad(vectors.recorded_places(states, actions), joints_rad)
    asked_m = vectors.to_opening_m(vectors.gripper_values(actions))
    opening_m = vectors.state_opening_m(states) if vectors.state_has_gripper else asked_m
    return np.c_[joints_rad, opening_m], np.c_[targets_rad, asked_m]


def _side_by_side(episode: Episode) -> tuple[FloatArray, FloatArray]:
    both = episode.states[:, :_MAX_RAW_COLUMNS], episode.actions[:, :_MAX_RAW_COLUMNS]
    padded = np.full((2, len(both[0]), max(each.shape[1] for each in both)), np.nan)
    for place, rows in zip(padded, both, strict=True):
        place[:, : rows.shape[1]] = rows
    return padded[0], padded[1]
