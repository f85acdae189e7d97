"""Which part of a new chunk is played, and how it joins the path that the arm is on."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from franka_vla_core.motion.chunk import Chunk
from franka_vla_core.motion.config import MotionConfig
from franka_vla_core.motion.path import JointPath
from franka_vla_core.motion.plan import KNOT_S
from franka_vla_core.support.arrays import FloatArray, IntArray

BLEND_STEPS = 8
_TIGHTENING_STEPS = 4
"""The tolerance narrows to the grasp tolerance over this many steps around a gripper change."""


@dataclass(frozen=True)
class ChunkSlice:
    """The steps of a chunk that are played: `first` up to but not including `stop`."""

    first: int
    stop: int
    changes: tuple[int, ...]
    """The steps among them at which the gripper changes."""


def choose_slice(
    length: int, behind: int, changes: list[int], changes_made: int, most_steps: int
) -> ChunkSlice | None:
    """Skip the `behind` steps that the arm has passed, or return None if the chunk is outdated.

    `changes_made` gripper changes were begun on the old path without the policy having seen their
    result. The chunk's first changes are those same ones; if it lacks them, it describes a gripper
    that no longer exists. Any further change is played, even if the arm must go back for it.
    """
    if len(changes) < changes_made:
        return None
    fresh = changes[changes_made:]
    first = min([behind, *fresh[:1]])
    stop = min(length, first + most_steps)
    if stop <= first:
        return None
    return ChunkSlice(first, stop, tuple(step for step in fresh if step < stop))


def spliced(
    path: JointPath, index: int, chunk: Chunk, played: ChunkSlice, config: MotionConfig
) -> JointPath:
    """Return `path` up to control point `index`, blending from there into the played slice."""
    all_targets, junction_rad = chunk.targets_rad, path.controls_rad[index - path.first_index]
    if played.first > 0:
        expected_rad = all_targets[played.first - 1]
    else:
        before_rad = 2 * all_targets[0] - all_targets[min(1, len(all_targets) - 1)]
        expected_rad = np.median([before_rad, all_targets[0], junction_rad], axis=0)
    offset_rad = junction_rad - expected_rad

    targets = all_targets[played.first : played.stop]
    changes = np.array(played.changes, dtype=np.int64) - played.first
    blend_steps = min(BLEND_STEPS, len(targets), *(changes[:1] + 1))
    done = np.minimum(np.arange(1, len(targets) + 1) / blend_steps, 1)[:, None]
    blended = targets + offset_rad * (1 - done**2 * (3 - 2 * done))
    # An arm that is ahead of the new chunk would otherwise carry its lead past the chunk's goal.
    corners_rad = np.unique(np.vstack([junction_rad, targets]), axis=0)
    for step in range(blend_steps - 1):
        blended[step] = _nearest_between(corners_rad, blended[step])
    joint_range = config.target_range_rad
    return path.continued(
        index,
        np.clip(blended, *joint_range),
        _tolerances(len(targets), changes, config),
        joint_range,
    )


def _nearest_between(corners_rad: FloatArray, joints_rad: FloatArray) -> FloatArray:
    """Return the nearest point of the corners' convex hull.

    A range for each joint would not do: its corners are poses that the policy never asked for.
    """
    system = np.vstack([(corners_rad - joints_rad).T, np.ones(len(corners_rad))])
    try:
        weights = nnls(system, np.r_[np.zeros(len(joints_rad)), 1.0])[0]
    except (RuntimeError, np.linalg.LinAlgError):  # Corners in a line can defeat it.
        return np.asarray(corners_rad[np.abs(system[:-1]).sum(axis=0).argmin()])
    return np.asarray(weights @ corners_rad / weights.sum())


def _tolerances(count: int, changes: IntArray, config: MotionConfig) -> FloatArray:
    loose = config.path_tolerance_rad
    tight = min(config.grasp_tolerance_rad, loose)
    steps_away = np.abs(np.arange(count)[:, None] - changes).min(axis=1, initial=count + 99)
    tolerances = np.interp(steps_away, [0, _TIGHTENING_STEPS], [tight, loose])
    tolerances[-1] = tight  # Or every stop would fall short, always on the same side.
    # Sampling the path into a goal rounds it off by up to this much more.
    sampling_rad = config.limits.acceleration_rad_s2.max() * KNOT_S**2 / 6
    return np.asarray(np.maximum(tolerances - sampling_rad, tolerances / 4))
