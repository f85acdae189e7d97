"""The grasps of a measured item: searched once for each gripper, and then read from the cache."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from franka_vla_core.embodiment.description import GripperModel, checksum
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, pose_distance
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.cache import Arrays, cached_arrays
from franka_vla_sim.grasping.hand import SIDE_GAP_M, Hand
from franka_vla_sim.grasping.proposals import TABLE_GAP_M, Proposal, Proposer
from franka_vla_sim.objects.item import Item
from franka_vla_sim.objects.measured import shapes_key
from franka_vla_sim.objects.shapes import at

MAX_GRASPS = 4
MAX_TRIALS = 48
_CACHE = "grasps-v3"
_ALIKE = (0.008, 0.3)
"""In metres and radians."""
_WORSE_BY = 1.0
_LEAST_BITE_M = 0.002
_HALF_TURN = at(yaw=np.pi)
_hands: dict[str, Hand] = {}


def with_grasps(item: Item, rig: Rig) -> Item:
    """Return a loose, measured item with `found_grasps`, or with `why_ungraspable` if none holds.

    Any other item is returned as it is.
    """
    if not item.is_measured or item.mobility != "free" or item.found_grasps or item.why_ungraspable:
        return item
    key = shapes_key(item.shapes, item.mass_kg, item.friction, _gripper_key(rig))
    found = cached_arrays(_CACHE, key, lambda: _searched(item, rig))
    poses = [
        Pose.from_matrix(pose @ turn) for pose in found["poses"] for turn in (np.eye(4), _HALF_TURN)
    ]
    return replace(item, found_grasps=tuple(poses), why_ungraspable=str(found["reason"]) or None)


def _gripper_key(rig: Rig) -> str:
    """A new calibration moves a camera too little to matter."""
    on_arm = [pose for pose in rig.carried_cameras.values() if pose.is_on_the_arm]
    cameras = [(pose.parent, (pose.matrix.round(2) + 0.0).tolist()) for pose in on_arm]
    settings = rig.gripper.force_n, rig.gripper.mount, rig.workspace.wrist_camera_radius_m
    return repr((_checksum(rig.embodiment.gripper), settings, cameras))


@cache
def _checksum(gripper: GripperModel) -> str:
    return checksum(gripper, "asset")


def _searched(item: Item, rig: Rig) -> Arrays:
    try:
        from franka_vla_sim.grasping.trial import GraspTrial, Hold
    except ImportError as error:
        raise InputError(
            f"Trying grasps on '{item.noun}' needs {error.name}, which this Python lacks. "
            "Run the command from the project's .venv."
        ) from error
    if (key := _gripper_key(rig)) not in _hands:
        _hands[key] = Hand(rig)
    hand = _hands[key]
    proposer, trial = Proposer(item.shapes, hand), GraspTrial(item, rig)
    tried: list[Proposal] = []
    held: dict[Hold, list[Proposal]] = {hold: [] for hold in Hold}
    firm = held[Hold.FIRM]
    for each in proposer.proposals():
        if firm and each.cost > firm[0].cost + _WORSE_BY:
            break
        if not any(_alike(each.pose, other.pose) for other in tried):
            tried.append(each)
            held[trial.hold(each.pose)].append(each)
        if len(firm) == MAX_GRASPS or len(tried) == MAX_TRIALS:
            break
    best = sorted(firm or held[Hold.LIGHT], key=lambda each: each.cost)[:MAX_GRASPS]
    poses = [each.pose for each in best if each.cost <= best[0].cost + _WORSE_BY]
    reason = "" if poses else _reason(item, rig, hand, len(tried))
    return {"poses": np.reshape(poses, (-1, 4, 4)), "reason": np.array(reason)}


def _alike(first: FloatArray, second: FloatArray) -> bool:
    if math.dist(first[:3, 3], second[:3, 3]) >= _ALIKE[0]:  # Most are told apart this cheaply.
        return False
    ways = (second, second @ _HALF_TURN)
    return any(np.less(pose_distance(first, way), _ALIKE).all() for way in ways)


def _reason(item: Item, rig: Rig, hand: Hand, trials: int) -> str:
    if item.height_m < TABLE_GAP_M + _LEAST_BITE_M:
        return (
            f"it lies {1000 * item.height_m:.1f} mm high, and the fingertips stay "
            f"{1000 * TABLE_GAP_M:.0f} mm above the table"
        )
    if trials:
        return (
            f"it slips or turns in all {trials} grasps that fit, at {item.mass_kg:g} kg and with "
            f"{rig.gripper.force_n:g} N of grip"
        )
    return (
        "the fingers can reach no two opposite faces of it that are less than "
        f"{1000 * (hand.opening_m - 2 * SIDE_GAP_M):.0f} mm apart"
    )
