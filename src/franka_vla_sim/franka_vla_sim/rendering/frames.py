"""What any renderer needs besides the scenery: where each frame is, and the segments' numbers."""

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import InputError
from franka_vla_sim.layout import Layout
from franka_vla_sim.panda_description import ROBOT_BODIES, body_poses
from franka_vla_sim.rendering.scenery import BACKGROUND, BASE, part_frame
from franka_vla_sim.world import WorldState
from franka_vla_sim.wrist_camera import WRIST_CAMERA

FIXED_SEGMENTS = (BACKGROUND, "table", *ROBOT_BODIES, WRIST_CAMERA, "poster")
"""Their ids are the same in every scene. Parts follow, in the order of the layout."""
MAX_PARTS = 256 - len(FIXED_SEGMENTS)


def segment_names(layout: Layout) -> tuple[str, ...]:
    if len(layout.parts) > MAX_PARTS:
        raise InputError(f"A scene can show {MAX_PARTS} parts, not {len(layout.parts)}.")
    return (*FIXED_SEGMENTS, *(part.name for part in layout.parts))


def frame_poses(state: WorldState, flange_T_wrist_camera: FloatArray) -> dict[str, FloatArray]:
    """Return base_T_frame for each frame that an `Item` or a camera can follow."""
    poses = body_poses(state.joints_rad, state.fingers_m)
    poses |= {part_frame(name): pose for name, pose in state.part_poses.items()}
    return poses | {BASE: np.eye(4), WRIST_CAMERA: poses["flange"] @ flange_T_wrist_camera}
