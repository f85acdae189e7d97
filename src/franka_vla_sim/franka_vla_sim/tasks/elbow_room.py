"""Placing an object where no drawer, door or lid will come, and where the hand has room."""

from contextlib import suppress

import numpy as np

from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Joint
from franka_vla_sim.objects.item import Item
from franka_vla_sim.objects.shapes import at, corners
from franka_vla_sim.tasks.stage import ANY_YAW, NoRoom, Prop, Stage

HAND_ROOM_M = 0.135
"""From an object's middle: an open hand and its camera reach almost this far."""
_DISTANCES_M = (0.38, 0.6)
_MAX_BEARING_RAD = 0.5
_TRIES = 100
_JOINT_POSITIONS = 7


def place_clear(stage: Stage, name: str, item: Item) -> Prop:
    """Stand an item at a random place in reach, clear of all that is there and of its movements.

    Raises:
        InputError: No such place is left.
    """
    taken = [_swept(prop) for prop in stage.props]
    room_m = max(HAND_ROOM_M, item.radius_m + 0.05)
    for _ in range(_TRIES):
        bearing = stage.random.uniform(-_MAX_BEARING_RAD, _MAX_BEARING_RAD)
        distance_m = stage.random.uniform(*stage.reachable(*_DISTANCES_M))
        pose = at(z=stage.rig.workspace.table_z_m, yaw=bearing)
        pose @= at(x=distance_m, yaw=stage.random.uniform(*ANY_YAW))
        if all(_gap_m(pose, *area) > room_m for area in taken):
            with suppress(NoRoom):
                return stage.add(name, item, pose)
    raise NoRoom(
        f"The task finds no place for its {name} that is in reach, in view and {room_m} m from "
        "the other things. Place fewer, or use stage.place."
    )


def swept_corners(prop: Prop) -> FloatArray:
    """Return the corners (n, 3) of a prop in the world frame, all along its joint's range."""
    points_m = np.vstack([corners(shape) for shape in prop.item.shapes])
    if isinstance(joint := prop.item.mobility, Joint):
        moves = map(joint.motion, np.linspace(*joint.range, _JOINT_POSITIONS))
        points_m = np.vstack([points_m @ move[:3, :3].T + move[:3, 3] for move in moves])
    return np.asarray(points_m @ prop.pose[:3, :3].T + prop.pose[:3, 3])


def _swept(prop: Prop) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return a level frame, and the least and greatest x and y in it that the prop can cover."""
    frame = at(*prop.pose[:3, 3], yaw=np.arctan2(prop.pose[1, 0], prop.pose[0, 0]))
    plan_m = ((swept_corners(prop) - frame[:3, 3]) @ frame[:3, :3])[:, :2]
    return frame, plan_m.min(axis=0), plan_m.max(axis=0)


def _gap_m(pose: FloatArray, frame: FloatArray, low_m: FloatArray, high_m: FloatArray) -> float:
    point_m = np.linalg.solve(frame, pose)[:2, 3]
    return float(np.linalg.norm(point_m - point_m.clip(low_m, high_m)))
