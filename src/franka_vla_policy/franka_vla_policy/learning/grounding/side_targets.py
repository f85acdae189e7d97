"""What training tells the network besides the actions. None of it is given when it is served.

Any demonstration shows in hindsight where the gripper next closes, and where it lets go. A
simulated one also says where every loose thing lay, what it is called, and how its cameras stood.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pydantic import BaseModel, Field, ValidationError

from franka_vla_core.cameras.camera import CameraPose
from franka_vla_core.embodiment.kinematics import Kinematics
from franka_vla_core.pose import Pose
from franka_vla_core.support.arrays import FloatArray, IntArray
from franka_vla_policy.learning.demonstrations import Demonstrations, Span
from franka_vla_policy.learning.grounding import network
from franka_vla_policy.learning.grounding.text_encoder import token_features
from franka_vla_policy.learning.grounding.views import Views
from franka_vla_policy.learning.grounding.wordings import reworded, taking

_WORDINGS_OF_AN_EPISODE = 4
_THINGS_OF_A_FRAME = 3
_POINT_COLUMNS = {"extra.grasp_point", "extra.goal_point", "extra.tcp_pose"}
_HOLDING_M = 0.003
_ABOUT_AS_LOW_M = 0.01
_ABOVE_ORIGIN_M = 0.025


class _Item(BaseModel):
    noun: str
    mobility: object = None


class _Prop(BaseModel):
    item: _Item
    colour: str
    pose: Pose


class _Stage(BaseModel):
    props: list[_Prop] = Field(default_factory=list)
    distractors: list[_Prop] = Field(default_factory=list)


class _Looks(BaseModel):
    cameras: dict[str, CameraPose] = Field(default_factory=dict)
    picture_delay_s: float = 0.0


class _Notes(BaseModel):
    """The little that is read of a simulated episode's notes."""

    stage: _Stage = _Stage()
    looks: _Looks = _Looks()


@dataclass(frozen=True)
class _EpisodeLabels:
    """Arrays have a row for each frame."""

    points_m: FloatArray
    """(frames, 2, 3): where the gripper next closes, and where it next lets go; or NaN."""
    camera_poses: FloatArray
    names: list[tuple[str, int]]
    """Words that mean just one thing in the scene, and that thing's column."""
    things_m: FloatArray


class SideTargets:
    """Makes the words and the side targets of a batch of training frames."""

    def __init__(self, shown: Demonstrations, size: tuple[int, int]) -> None:
        self._shown, self._views = shown, Views(shown.contract, size)
        self._labels: dict[int, _EpisodeLabels] = {}

    def prompts(self, rows: IntArray, random: Generator) -> list[str]:
        """Each episode has only a few wordings, so that their features can be kept."""
        spans, which = (
            map(self._shown.span_of, rows),
            random.integers(_WORDINGS_OF_AN_EPISODE, size=len(rows)),
        )
        return [
            reworded(span.prompt, np.random.default_rng([span.rows.start, n])) if n else span.prompt
            for span, n in zip(spans, which, strict=True)
        ]

    def of(self, rows: IntArray, random: Generator, device: str) -> dict[str, Any]:
        points_m, poses, prompts = np.full((len(rows), 2 + _THINGS_OF_A_FRAME, 3), np.nan), [], []
        for number, row in enumerate(rows):
            span = self._shown.span_of(row)
            labels, frame = self._of_episode(span), row - span.rows.start
            points_m[number, :2] = labels.points_m[frame]
            poses.append(labels.camera_poses[frame])
            chosen = random.permutation(len(labels.names))[:_THINGS_OF_A_FRAME]
            for place, (name, thing) in enumerate(labels.names[i] for i in chosen):
                points_m[number, 2 + place] = labels.things_m[frame, thing]
                prompts.append(taking(name, random))
            prompts += [""] * (_THINGS_OF_A_FRAME - len(chosen))
        words, padding = token_features(prompts)
        arrays = {
            network.TRUE_PIXELS: self._views.pixels(np.array(poses), np.nan_to_num(points_m)),
            network.TRUE_HEIGHTS: points_m[..., 2],
        }
        tensors = {key: torch.tensor(value, dtype=torch.float32) for key, value in arrays.items()}
        tensors |= {network.NAME_WORDS: words, network.NAME_PADDING: padding}
        return {key: value.to(device) for key, value in tensors.items()}

    def _of_episode(self, span: Span) -> _EpisodeLabels:
        if span.rows.start not in self._labels:
            self._labels[span.rows.start] = self._read(span)
        return self._labels[span.rows.start]

    def _read(self, span: Span) -> _EpisodeLabels:
        contract, views = self._shown.contract, self._views
        episode, states = span.source.dataset.episode(span.episode), self._shown.states(span.rows)
        try:
            notes = _Notes.model_validate(episode.details.notes if episode.details else {})
        except ValidationError:  # Another tool's notes only mean fewer side targets.
            notes = _Notes()
        joints_rad = states[:, contract.vectors.joints]
        late = min(notes.looks.picture_delay_s / contract.policy.step_s, 1)
        pictured_rad = joints_rad - late * np.diff(joints_rad, axis=0, prepend=joints_rad[:1])
        mounts = views.mounts
        if notes.looks.cameras.keys() >= set(views.names):
            mounts = np.array([notes.looks.cameras[name].matrix for name in views.names])
        hands_m, columns = views.kinematics.tcp_pose(joints_rad)[:, :3, 3], episode.columns
        names, things_m = _things(notes.stage, columns.get("extra.object_poses"), len(states))
        points_m = self._next_points(span, states, hands_m)
        if columns.keys() >= _POINT_COLUMNS:  # They also serve where no gripper column tells.
            given_m = np.stack([columns["extra.grasp_point"], columns["extra.goal_point"]], axis=1)
            joints_T_world = _joints_T_world(views.kinematics, joints_rad[0], columns)
            if given_m.any():
                points_m = given_m @ joints_T_world[:3, :3].T + joints_T_world[:3, 3]
            things_m = things_m @ joints_T_world[:3, :3].T + joints_T_world[:3, 3]
        return _EpisodeLabels(
            points_m, views.poses(pictured_rad, mounts).astype(np.float32), names, things_m
        )

    def _next_points(self, span: Span, states: FloatArray, hands_m: FloatArray) -> FloatArray:
        vectors = self._shown.contract.vectors
        commanded_m = vectors.to_opening_m(vectors.gripper_values(self._shown.actions(span.rows)))
        is_closed = commanded_m < vectors.threshold_m
        changes = np.diff(is_closed.astype(int), prepend=int(is_closed[0]))
        # Fingers that open on nothing only begin another try.
        holds = np.array(True)
        if vectors.state_has_gripper:
            holds = vectors.state_opening_m(states) > _HOLDING_M
        points_m = np.full((len(states), 2, 3), np.nan)
        events = [np.flatnonzero(changes > 0), np.flatnonzero((changes < 0) & holds)]
        if not changes.any():  # A push begins and ends where the hand is lowest.
            low = np.flatnonzero(hands_m[:, 2] < hands_m[:, 2].min() + _ABOUT_AS_LOW_M)
            events = [low[:1], low[-1:]]
        for kind, frames in enumerate(events):
            for frame in frames[::-1]:
                points_m[: frame + 1, kind] = hands_m[frame]
        return points_m


def _joints_T_world(
    kinematics: Kinematics, first_rad: FloatArray, columns: Mapping[str, Any]
) -> FloatArray:
    """A mobile base's joints count from its start, and the simulator's columns from the scene."""
    row = columns["extra.tcp_pose"][0].tolist()
    in_world = Pose(translation=row[:3], quaternion_xyzw=row[3:]).matrix
    return np.asarray(kinematics.tcp_pose(first_rad) @ np.linalg.inv(in_world))


def _things(stage: _Stage, poses: Any, frames: int) -> tuple[list[tuple[str, int]], FloatArray]:
    if poses is None or poses.shape[1] < 7 * len(stage.props):
        return [], np.zeros((frames, 0, 3))
    tracks = [poses[:, 7 * slot : 7 * slot + 3] for slot in range(len(stage.props))]
    tracks += [np.tile(each.pose.translation, (frames, 1)) for each in stage.distractors]
    names = [
        (name, column)
        for column, prop in enumerate((*stage.props, *stage.distractors))
        if prop.item.mobility == "free"
        for name in dict.fromkeys((f"{prop.colour} {prop.item.noun}".strip(), prop.item.noun))
    ]
    counts = Counter(name for name, _ in names)
    places_m = np.array(tracks, np.float32).reshape(-1, frames, 3).swapaxes(0, 1) + np.array(
        [0, 0, _ABOVE_ORIGIN_M], np.float32
    )
    return [each for each in names if counts[each[0]] == 1], places_m.astype(float)
