"""Where a step wants the tool centre point, given the state in which it starts."""

from collections.abc import Mapping

import numpy as np

from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Joint, Part
from franka_vla_sim.objects.shapes import at, turned
from franka_vla_sim.tasks.steps import Bring, Operate, Reach, Shift, Withdraw
from franka_vla_sim.world import WorldState

_KNOT_SPACING_M = 0.03
_KNOT_SPACING_RAD = 0.15
_YAWS_RAD = np.radians(np.arange(0, 360, 30))


def goals(
    step: Reach, state: WorldState, held: str | None, hand: FloatArray, home: FloatArray
) -> list[FloatArray]:
    """Return the poses that would do, those turned least from the home pose first.

    `hand` and `home` are the tool centre point now, and at home.
    """
    subject_T_tcp = np.eye(4)
    if held is not None:
        subject_T_tcp = np.linalg.solve(state.part_poses[held], hand)
    subjects = [state.part_poses[step.anchor] @ pose for pose in step.poses]
    if step.any_yaw:
        subjects = [
            turned(subject, _yaw(home) + yaw - _yaw(subject @ subject_T_tcp))
            for subject in subjects
            for yaw in _YAWS_RAD
        ]
    poses = [subject @ subject_T_tcp for subject in subjects]
    return sorted(poses, key=lambda pose: -round(np.vdot(pose[:3, :3], home[:3, :3]), 6))


def stroke(
    step: Shift | Bring | Operate | Withdraw,
    hand: FloatArray,
    state: WorldState,
    parts: Mapping[str, Part],
) -> list[FloatArray]:
    """Return closely spaced poses along a step's line or arc, after its start at `hand`."""
    match step:
        case Shift():
            return line(hand, np.array(step.offset_m))
        case Withdraw():
            return backwards(hand, step.distance_m)
        case Bring():
            goal_m = state.part_poses[step.anchor] @ at(*step.point_m)
            return line(hand, (goal_m - state.part_poses[step.part])[:3, 3])
        case Operate():
            return _along_joint(step, hand, state, parts[step.part])


def line(hand: FloatArray, offset_m: FloatArray) -> list[FloatArray]:
    shares = _shares(float(np.linalg.norm(offset_m)) / _KNOT_SPACING_M)
    return [at(*offset_m * share) @ hand for share in shares]


def backwards(hand: FloatArray, distance_m: float) -> list[FloatArray]:
    return line(hand, -distance_m * hand[:3, 2])


def _along_joint(
    step: Operate, hand: FloatArray, state: WorldState, part: Part
) -> list[FloatArray]:
    if not isinstance(part.mobility, Joint):
        raise InputError(f"The task operates '{part.name}', which has no joint. Give it one.")
    travel, pose = step.position - state.part_joints[part.name], state.part_poses[part.name]
    spacing = _KNOT_SPACING_M if part.mobility.kind == "slide" else _KNOT_SPACING_RAD
    grip = np.linalg.solve(pose, hand)
    shares = _shares(abs(travel) / spacing)
    return [pose @ part.mobility.motion(travel * share) @ grip for share in shares]


def _shares(spacings: float) -> FloatArray:
    return np.linspace(0, 1, max(int(np.ceil(spacings)), 1) + 1)[1:]


def _yaw(pose: FloatArray) -> float:
    return float(np.arctan2(pose[1, 0], pose[0, 0]))
