"""What a simulator knows of each frame, besides the state and the action."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.embodiment.description import FINGERS
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_data.description import TASK_EXTRA
from franka_vla_sim.rendering.scenery import SceneFrames, camera_frame
from franka_vla_sim.scenes import Scene
from franka_vla_sim.world import WorldState

MIN_OBJECT_SLOTS = 8
"""Every task has this many, so that lerobot can merge the datasets of different tasks."""
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")


def extra_columns(rig: Rig, part_count: int) -> dict[str, tuple[str, ...]]:
    """Return each column's name, with the names of its dimensions."""
    slots = range(max(part_count, MIN_OBJECT_SLOTS))
    study = {
        "camera_poses": tuple(f"{name}.{axis}" for name in rig.policy.cameras for axis in _POSE),
        "object_joints": tuple(f"object{slot}" for slot in slots),
        "grasp_point": _POSE[:3],
        "goal_point": _POSE[:3],
    }
    return {
        "joint_velocities_rad_s": rig.vectors.joint_labels,
        "tcp_pose": _POSE,
        "base_pose": _POSE,
        "object_poses": tuple(f"object{slot}.{axis}" for slot in slots for axis in _POSE),
        "contact_force_n": _POSE[:3],
        "finger_forces_n": FINGERS,
        TASK_EXTRA: ("code",),
        **(study if rig.beyond_an_arm else {}),
    }


def extra_values(
    states: Sequence[WorldState],
    parts: Sequence[str],
    rig: Rig,
    columns: dict[str, tuple[str, ...]],
) -> dict[str, FloatArray]:
    """Poses are in the world frame, and the base's own is above the table top."""
    objects = np.zeros((len(states), len(columns["object_poses"]) // len(_POSE), len(_POSE)))
    if len(parts) > objects.shape[1]:
        raise InputError(
            f"A scene has {len(parts)} parts, and the dataset has room for {objects.shape[1]}. "
            f"Let the task place the same number in every scene, or at most {MIN_OBJECT_SLOTS}."
        )
    for slot, part in enumerate(parts):
        objects[:, slot] = _pose_rows(np.array([state.part_poses[part] for state in states]))
    kinematics = rig.embodiment.kinematics
    links = kinematics.link_poses(np.array([state.joints_rad for state in states]))
    return {
        "joint_velocities_rad_s": np.array([state.velocities_rad_s for state in states]),
        "tcp_pose": _pose_rows(links[:, -1] @ kinematics.flange_T_tcp),
        "base_pose": _pose_rows(links[:, 0]) - rig.workspace.table_z_m * np.eye(len(_POSE))[2],
        "object_poses": objects.reshape(len(states), -1),
        "contact_force_n": np.array([state.external_force_n for state in states]),
        "finger_forces_n": np.array([_finger_forces_n(state) for state in states]),
    }


def study_values(
    states: Sequence[WorldState], scene: Scene, rig: Rig, columns: dict[str, tuple[str, ...]]
) -> dict[str, FloatArray]:
    """Return the columns that only a robot with a base or a hand has, in the world frame."""
    frames, joints = (
        SceneFrames(rig, scene.looks),
        np.zeros((len(states), len(columns["object_joints"]))),
    )
    pictured = [frames.poses(state.pictured or state) for state in states]
    cameras = ([poses[camera_frame(name)] for poses in pictured] for name in rig.policy.cameras)
    for slot, part in enumerate(scene.layout.parts):
        joints[:, slot] = [state.part_joints.get(part.name, 0.0) for state in states]
    grasp_m, goal_m = _grasp_and_goal_m(states, scene, rig)
    return {
        "camera_poses": np.hstack([_pose_rows(np.array(each)) for each in cameras]),
        "object_joints": joints,
        "grasp_point": grasp_m,
        "goal_point": goal_m,
    }


def _grasp_and_goal_m(
    states: Sequence[WorldState], scene: Scene, rig: Rig
) -> tuple[FloatArray, FloatArray]:
    """Return the point of the part that the hand takes, and where that point is in the end.

    Both are zero for a task that does not move one part once.
    """
    if not (goal := scene.task and scene.task.learnable_goal):
        return np.zeros((len(states), 3)), np.zeros((len(states), 3))
    poses = np.array([state.part_poses[goal.part] for state in states])
    offered = np.asarray(goal.grasp, float)
    points_m = (offered if offered.ndim == 1 else offered[..., :3, 3]).reshape(-1, 3)
    tracks_m = poses[:, None, :3, 3] + points_m @ poses[:, :3, :3].swapaxes(1, 2)
    hands = rig.embodiment.kinematics.tcp_pose(np.array([state.joints_rad for state in states]))
    taken = np.linalg.norm(tracks_m - hands[:, None, :3, 3], axis=2).min(axis=0).argmin()
    return tracks_m[:, taken], np.tile(tracks_m[-1, taken], (len(states), 1))


def _pose_rows(poses: FloatArray) -> FloatArray:
    """Return (frames, 7) from (frames, 4, 4), with no jump in the quaternion's sign."""
    quaternions = Rotation.from_matrix(poses[:, :3, :3]).as_quat()
    is_flipped = np.sum(quaternions[1:] * quaternions[:-1], axis=1) < 0
    quaternions[1:] *= np.cumprod(np.where(is_flipped, -1, 1))[:, None]
    return np.hstack([poses[:, :3, 3], quaternions])


def _finger_forces_n(state: WorldState) -> list[float]:
    return [
        sum(each.force_n for each in state.contacts if finger in (each.first, each.second))
        for finger in FINGERS
    ]
