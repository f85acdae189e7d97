"""Holding a rig against what the numbers of foreign data reveal.

This finds other units, another action convention and a reversed gripper. It cannot prove a match.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray

_BEYOND_RAD = 0.1
_SAME_RAD = 0.3
_SAME_M = 0.25
_GRIPPER_MARGIN = 0.3
_GAINS = (0.5, 2.0)
"""How far the arm may have moved, as a share of what the rig takes its actions to ask for."""
_HAND_SPEED_M_S = 1.7
_MOST_OF_FULL_SPEED = 1.5
_LEAST_MOTION = 1e-3
_WINDOW_STEPS = 8


@dataclass(frozen=True)
class Spread:
    """The lowest, the mean and the highest value of each column."""

    low: FloatArray
    mean: FloatArray
    high: FloatArray

    @classmethod
    def of(cls, rows: FloatArray) -> Self:
        return cls(rows.min(axis=0), rows.mean(axis=0), rows.max(axis=0))


def require_sizes_fit(state_size: int, action_size: int, rig: Rig, source: Path) -> None:
    vectors = rig.vectors
    for what, size, labels, key in (
        ("state", state_size, vectors.state_labels, "state_layout"),
        ("action", action_size, vectors.action_labels, "action_mode"),
    ):
        if size != len(labels):
            raise InputError(
                f"{source} has {size} numbers in each {what}, and the rig has {len(labels)}: "
                f"{', '.join(labels)}. Set arm.model and policy.{key} in the rig to the data's."
            )


def require_spreads_fit(state: Spread, action: Spread | None, rig: Rig, source: Path) -> None:
    """`action` is None where its statistics are not of what a server returns."""
    of_actions = _action_problems(state, action, rig) if action else ()
    _refuse(next(chain(_state_problems(state, rig), of_actions), None), source)


def require_frames_fit(
    episodes: list[tuple[FloatArray, FloatArray]], rig: Rig, source: Path
) -> None:
    """Take the states and the actions of some episodes."""
    states, actions = (np.concatenate(each) for each in zip(*episodes, strict=True))
    require_spreads_fit(Spread.of(states), Spread.of(actions), rig, source)
    vectors = rig.vectors
    asked_m = vectors.to_opening_m(vectors.gripper_values(actions))
    seen_m = vectors.state_opening_m(states)
    varies = min(asked_m.std(), seen_m.std()) > _LEAST_MOTION
    if varies and np.corrcoef(asked_m, seen_m)[0, 1] < -0.5:
        _refuse(
            "the fingers close where its actions say open. Swap open and closed in policy.gripper",
            source,
        )
    try:
        gain = _gain(episodes, rig)
    except ValueError as error:
        raise InputError(
            f"{source} does not fit --rig: {error}. Set policy.hand_pose.rotation in the rig."
        ) from error
    if not _GAINS[0] <= gain <= _GAINS[1]:
        _refuse(
            f"its arm moved {gain:.2g} times as far as its actions would ask as "
            f"{rig.policy.action_mode}. Set policy.action_mode and its scales",
            source,
        )


def _refuse(problem: str | None, source: Path) -> None:
    if problem:
        raise InputError(f"{source} does not fit --rig: {problem} in the rig.")


def _state_problems(state: Spread, rig: Rig) -> Iterator[str]:
    vectors, limits = rig.vectors, rig.embodiment.limits
    if vectors.state_has_joints:
        low, high = state.low[vectors.joints], state.high[vectors.joints]
        beyond = np.maximum(limits.lower_rad - low, high - limits.upper_rad)
        if beyond[joint := beyond.argmax()] > _BEYOND_RAD:
            is_degrees = max(-low.min(), high.max()) > 4 * np.pi
            yield (
                f"joint {joint + 1} goes from {low[joint]:.3g} to {high[joint]:.3g}, and the "
                f"{rig.arm.model}'s from {limits.lower_rad[joint]} to {limits.upper_rad[joint]} "
                f"rad. {'Convert degrees to radians, or check' if is_degrees else 'Check'} "
                "arm.model and policy.state_layout"
            )
    elif (form := rig.policy.hand_pose) and form.rotation.startswith(("quaternion", "rotation")):
        mean = dict(zip(vectors.state_labels, state.mean, strict=True))
        lead = mean.get("qx", 0) + mean.get("qw", 0) + mean.get("rx", 0) / np.pi
        if lead * form.state_sign < -0.5:
            yield (
                "its states write each rotation with the other sign. Set "
                f"policy.hand_pose.state_sign to {-form.state_sign}"
            )
    if vectors.state_has_gripper:
        gripper = rig.policy.gripper
        in_metres = rig.policy.state_layout == "joints_fingers"
        ends = (0, vectors.finger_travel_m) if in_metres else (gripper.closed, gripper.open)
        yield from _gripper_problems(state, vectors.state_gripper, ends, "state")


def _gripper_problems(
    spread: Spread, columns: slice, ends: tuple[float, float], what: str
) -> Iterator[str]:
    low, high, travel = spread.low[columns].min(), spread.high[columns].max(), abs(np.ptp(ends))
    is_beyond = max(min(ends) - low, high - max(ends)) > _GRIPPER_MARGIN * travel
    # Metres, where the rig expects shares, lie inside its range and move in a corner of it.
    is_in_metres = travel >= 1 and 0.01 < high < 0.1 and low > -0.01
    if is_beyond or is_in_metres:
        yield (
            f"the gripper in its {what}s goes from {low:.3g} to {high:.3g}, and not from "
            f"{min(ends):g} to {max(ends):g}. Set policy.gripper and policy.state_layout"
        )


def _action_problems(state: Spread, action: Spread, rig: Rig) -> Iterator[str]:
    vectors, mode, gripper = rig.vectors, rig.policy.action_mode, rig.policy.gripper
    if rig.policy.hand_pose is None:
        apart, near = (
            np.abs(action.mean[vectors.joints] - state.mean[vectors.joints]).max(),
            _SAME_RAD,
        )
        places = "joint angles"
    else:
        hand_m = state.mean[:3]
        if vectors.state_has_joints:
            hand_m = vectors.convention.places(state.mean[vectors.joints])[:3, 3]
        apart, near, places = np.linalg.norm(action.mean[:3] - hand_m), _SAME_M, "hand positions"
    if (apart < near) != (mode in ("absolute", "pose")):
        yield (
            f"its actions lie {'near' if apart < near else 'far from'} the arm's {places}, so they "
            f"are not {mode}. Set policy.action_mode"
        )
    largest, step_s = np.maximum(-action.low, action.high)[: vectors.gripper], rig.policy.step_s
    speeds_rad_s, form = rig.embodiment.limits.velocity_rad_s, rig.policy.hand_pose
    full = {"step_delta": speeds_rad_s * step_s, "velocity": speeds_rad_s, "droid_velocity": 1.0}
    if form and mode == "pose_step_delta":
        largest, full[mode] = largest[:3], _HAND_SPEED_M_S * step_s / form.scale_m
    if mode in full and (share := np.max(largest / full[mode])) > _MOST_OF_FULL_SPEED:
        yield (
            f"as {mode}, its actions reach {share:.2g} times the arm's full speed. Set "
            "policy.action_mode and its scales"
        )
    if vectors.has_gripper:
        ends = gripper.closed, gripper.open
        yield from _gripper_problems(action, slice(-1, None), ends, "action")


def _gain(episodes: list[tuple[FloatArray, FloatArray]], rig: Rig) -> float:
    """Compare how far the arm went in a few steps with how far its actions would have sent it."""
    vectors, convention = rig.vectors, rig.vectors.convention
    asked, moved = [], []
    for states, actions in episodes:
        places = vectors.state_places(states)
        for first in range(0, len(states) - _WINDOW_STEPS, _WINDOW_STEPS):
            chunk = actions[first : first + _WINDOW_STEPS, : vectors.gripper]
            ends = (convention.decode(chunk, places[first])[-1], places[first + _WINDOW_STEPS])
            start, wanted, reached = convention.landmarks(np.array([places[first], *ends]))
            asked.append(wanted - start)
            moved.append(reached - start)
    # An absolute joint target is safe however far the arm lagged behind it.
    if rig.policy.action_mode == "absolute" or np.abs(moved).max(initial=0) < _LEAST_MOTION:
        return 1.0
    return float(np.sum(np.multiply(asked, moved)) / max(np.sum(np.square(asked)), 1e-12))
