"""The rig's arm as cuRobo reads a robot.

cuRobo's own Franka has no FR3 limits, no wrist camera and fingers that are always open. This one
has the rig's limits, and the balls that check every path afterwards.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.arrays import FloatArray
from franka_vla_core.collision import BALLS_MM
from franka_vla_core.inverse_kinematics import LIMIT_MARGIN_RAD
from franka_vla_core.kinematics import FLANGE, link_poses, tcp_pose
from franka_vla_core.limits import FINGER_TRAVEL_M, JOINT_COUNT
from franka_vla_core.rig import Rig
from sim_datagen.planning.clearance import hand_balls

JOINTS = [f"joint{number}" for number in range(1, JOINT_COUNT + 1)]
TCP, HELD = "tcp", "held"
HELD_BALLS = 128

_LINKS = [*(f"link{number}" for number in range(FLANGE)), TCP, HELD]
_FIRST_LINK_ABOVE_TABLE = 2
"""cuRobo tests every ball against every obstacle, and the links below stand in the table."""
_CAN_MEET = {"link2": ("link5", "link6", "link7", TCP), TCP: ("link3", "link4", "link5")}
_MAX_JERK_RAD_S3 = 500.0
_UNUSED_EFFORT_NM = "100"


def urdf(rig: Rig) -> str:
    """Return the chain alone. Its joints stop where the CPU planner's do."""
    limits, zero = rig.arm.limits, np.zeros(JOINT_COUNT)
    frames = [*link_poses(zero)[:FLANGE], tcp_pose(zero), tcp_pose(zero)]
    robot = ElementTree.Element("robot", name=rig.arm.model)
    for name in _LINKS:
        ElementTree.SubElement(robot, "link", name=name)
    for index, (parent, child) in enumerate(pairwise(_LINKS)):
        moves = index < JOINT_COUNT
        name, kind = (JOINTS[index], "revolute") if moves else (f"{child}_mount", "fixed")
        joint = ElementTree.SubElement(robot, "joint", name=name, type=kind)
        ElementTree.SubElement(joint, "parent", link=parent)
        ElementTree.SubElement(joint, "child", link=child)
        pose = np.linalg.solve(frames[index], frames[index + 1])
        roll_pitch_yaw = Rotation.from_matrix(pose[:3, :3]).as_euler("xyz")
        ElementTree.SubElement(joint, "origin", xyz=_text(pose[:3, 3]), rpy=_text(roll_pitch_yaw))
        if moves:
            ElementTree.SubElement(joint, "axis", xyz="0 0 1")
            ElementTree.SubElement(
                joint,
                "limit",
                lower=str(limits.lower_rad[index] + LIMIT_MARGIN_RAD),
                upper=str(limits.upper_rad[index] - LIMIT_MARGIN_RAD),
                velocity=str(limits.velocity_rad_s[index]),
                effort=_UNUSED_EFFORT_NM,
            )
    return ElementTree.tostring(robot, encoding="unicode")


def robot_config(rig: Rig, urdf_file: Path) -> dict[str, Any]:
    """Return what `MotionPlannerCfg.create` takes as `robot`. The file holds `urdf(rig)`."""
    balls = {
        f"link{number}": np.array(BALLS_MM[f"link {number}"]) / 1e3
        for number in range(_FIRST_LINK_ABOVE_TABLE, FLANGE)
    } | {TCP: hand_balls(rig, FINGER_TRAVEL_M)}
    solid = [*balls, HELD]
    kinematics = {
        "urdf_path": str(urdf_file),
        "base_link": _LINKS[0],
        "tool_frames": [TCP],
        "collision_link_names": solid,
        "collision_spheres": {
            link: [{"center": ball[:3], "radius": ball[3]} for ball in rows.tolist()]
            for link, rows in balls.items()
        },
        "extra_collision_spheres": {HELD: HELD_BALLS},
        "self_collision_buffer": dict.fromkeys(solid, 0.0),
        "self_collision_ignore": {
            link: [other for other in solid if not _can_meet(link, other)] for link in solid
        },
        "cspace": {
            "joint_names": list(JOINTS),
            "default_joint_position": list(rig.arm.home_rad),
            "null_space_weight": [1.0] * JOINT_COUNT,
            "cspace_distance_weight": [1.0] * JOINT_COUNT,
            "max_acceleration": rig.arm.limits.acceleration_rad_s2.tolist(),
            "max_jerk": _MAX_JERK_RAD_S3,
        },
    }
    return {"robot_cfg": {"kinematics": kinematics}}


def in_our_order(positions: FloatArray, names: Sequence[str]) -> FloatArray:
    """Return (n, 7) from joints (..., len(names))."""
    return positions.reshape(-1, len(names))[:, [names.index(joint) for joint in JOINTS]]


def _can_meet(link: str, other: str) -> bool:
    return other in _CAN_MEET.get(link, ()) or link in _CAN_MEET.get(other, ())


def _text(values: FloatArray) -> str:
    return " ".join(map(str, values.round(12).tolist()))
