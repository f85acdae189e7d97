"""Asking a policy about a demonstration's frames, and how far its answers are off."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from franka_vla_core.embodiment.kinematics import Kinematics
from franka_vla_core.embodiment.vectors import VectorLayout
from franka_vla_core.errors import Fault, InputError
from franka_vla_core.motion.chunk import actions_of
from franka_vla_core.policy import HISTORY_KEY, Policy
from franka_vla_core.support.arrays import FloatArray, IntArray
from franka_vla_core.support.documents import Document
from franka_vla_policy.learning.demonstrations import Demonstrations, Span

ASKING_PERIOD_S = 0.5

type Standing = Literal["held out", "trained on", "not known to be held out"]


@dataclass(frozen=True)
class Comparison:
    """A policy's answers in one episode.

    Rows hold the joints in rad, and one finger's opening in m.
    """

    kinematics: Kinematics
    span: Span
    standing: Standing
    measured_rad: FloatArray
    demonstrated: FloatArray
    chunks: dict[int, FloatArray]
    """By the frame that was asked about. None reaches past the episode's end."""

    def tcp_path_m(self, rows: FloatArray) -> FloatArray:
        return self.kinematics.tcp_pose(rows[:, : self.kinematics.joint_count])[:, :3, 3]


class Errors(Document):
    """Mean absolute errors, over all predicted steps."""

    joints_rad: list[float]
    joints_p95_rad: list[float]
    tcp_m: float
    tcp_p95_m: float
    tcp_by_step_m: list[float]
    """At each step of a chunk."""


class Accuracy(Document):
    """How near a policy's answers come to the demonstrations."""

    policy: Errors
    standing_still: Errors
    """Of a policy that only repeats the joints it is sent: the figure to beat."""
    gripper_agreement: float
    """The share of predicted steps that say open or closed as the demonstration does."""


def compare(
    policy: Policy,
    shown: Demonstrations,
    span: Span,
    standing: Standing,
    steps_ago: Sequence[int] = (),
) -> Comparison:
    """`steps_ago` names the past observations that the policy asks for."""
    interface, vectors = shown.contract.policy, shown.contract.vectors
    if not vectors.state_has_joints:
        raise InputError("The dataset's states hold no joints, and inspect compares joints.")
    states, actions = shown.states(span.rows), shown.actions(span.rows)
    measured_rad = states[:, vectors.joints]
    stride, chunks = max(round(ASKING_PERIOD_S * interface.step_rate_hz), 1), {}
    seen = deque[dict[str, Any]](maxlen=max(steps_ago, default=0))
    for frame, request in enumerate(shown.requests(span)):
        if frame % stride == 0:
            past = [seen[-ago] for ago in steps_ago if ago <= frame]
            reply = policy.infer(request | ({HISTORY_KEY: past} if past else {}))
            answer = actions_of(reply, vectors)[: len(span.rows) - frame]
            chunks[frame] = _targets(
                answer, measured_rad[frame], vectors, f"frame {frame} of episode {span.episode}"
            )
        seen.append(request)
    shown_rad = vectors.convention.joints_rad(
        vectors.recorded_places(states, actions), measured_rad
    )
    demonstrated = np.column_stack(
        [shown_rad, vectors.to_opening_m(vectors.gripper_values(actions))]
    )
    return Comparison(
        Kinematics(shown.contract.chain), span, standing, measured_rad, demonstrated, chunks
    )


def _targets(
    actions: FloatArray, start_rad: FloatArray, vectors: VectorLayout, asked: str
) -> FloatArray:
    remedy = "Check the checkpoint and its normalization statistics."
    if not np.isfinite(actions[:, : vectors.action_size]).all():
        raise Fault(f"The policy answers {asked} with NaN or inf. {remedy}")
    try:
        return vectors.decode_actions(actions, start_rad)
    except ValueError as error:
        raise Fault(f"The policy answers {asked} with no hand pose: {error}. {remedy}") from error


def accuracy_of(comparisons: Sequence[Comparison], threshold_m: float) -> Accuracy:
    asked = [(each, frame, chunk) for each in comparisons for frame, chunk in each.chunks.items()]
    steps = np.concatenate([np.arange(len(chunk)) for _, _, chunk in asked])
    predicted = np.vstack([chunk for _, _, chunk in asked])
    wanted = np.vstack([each.demonstrated[frame:][: len(chunk)] for each, frame, chunk in asked])
    still = np.vstack([each.measured_rad[[frame] * len(chunk)] for each, frame, chunk in asked])
    agrees = (predicted[:, -1] < threshold_m) == (wanted[:, -1] < threshold_m)
    return Accuracy(
        policy=_errors(comparisons[0], predicted[:, :-1], wanted[:, :-1], steps),
        standing_still=_errors(comparisons[0], still, wanted[:, :-1], steps),
        gripper_agreement=float(agrees.mean()),
    )


def _errors(
    robot: Comparison, predicted: FloatArray, wanted: FloatArray, steps: IntArray
) -> Errors:
    joints_rad = np.abs(predicted - wanted)
    tcp_m = np.linalg.norm(robot.tcp_path_m(predicted) - robot.tcp_path_m(wanted), axis=1)
    return Errors(
        joints_rad=joints_rad.mean(axis=0).tolist(),
        joints_p95_rad=np.percentile(joints_rad, 95, axis=0).tolist(),
        tcp_m=float(tcp_m.mean()),
        tcp_p95_m=float(np.percentile(tcp_m, 95)),
        tcp_by_step_m=(np.bincount(steps, tcp_m) / np.bincount(steps)).tolist(),
    )
