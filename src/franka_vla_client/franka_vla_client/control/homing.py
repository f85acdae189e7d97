"""Moving to the rig's home pose, under the same limits and guards as a policy."""

import threading
from dataclasses import replace

import numpy as np

from franka_vla_client.control.executor import UNCONFIRMED_REST, MotionExecutor, halting_on_error
from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.errors import Fault
from franka_vla_core.motion import rrt
from franka_vla_core.motion.chunk import Chunk
from franka_vla_core.motion.config import MotionConfig
from franka_vla_core.rig import Rig
from franka_vla_core.robot import Robot
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.polyline import resampled, subdivided

HOMING_LIMIT_SCALE = 0.1
"""Homing is never faster than this, whatever a policy is allowed."""
_STEP_RAD = 0.02
_ARRIVAL_RAD = 0.0002
_ROOM_M = 0.02
"""A detour keeps this much more than the guards ask, since it is played only to a tolerance."""
_DETOUR_RAD = 1.0
"""No joint goes farther than this beyond where it starts and where it ends."""


def move_home(robot: Robot, rig: Rig, stop: threading.Event) -> None:
    """Go home along a straight line in joint space, or around the rig's obstacles.

    The gripper keeps whatever it holds.
    """
    config = replace(MotionConfig.of_rig(rig, HOMING_LIMIT_SCALE), grasp_tolerance_rad=_ARRIVAL_RAD)
    home_rad = np.clip(rig.home_rad, *config.target_range_rad)
    corners_rad = np.array([robot.held_position_rad(), home_rad])
    if rig.workspace.obstacles:
        corners_rad = _way_around(corners_rad, CollisionModel(rig), config)
    executor = MotionExecutor(robot, rig, stop, config=config)
    counts = np.ceil(np.abs(np.diff(corners_rad, axis=0)).max(axis=1) / _STEP_RAD).astype(np.int64)
    targets_rad = subdivided(corners_rad, counts + 1)[1:]
    opening_m = (1 - executor.motion.closed) * config.finger_travel_m
    chunk = Chunk(targets_rad, np.full(len(targets_rad), opening_m))
    seen = executor.motion.mark(robot.now_s())
    with halting_on_error(executor.halt, "Homing failed. "):
        executor.tick()
        executor.steer(lambda handover: executor.motion.with_chunk(chunk, seen, handover))
        while not executor.is_finished:
            executor.wait()
            executor.tick()
    if not executor.halt():
        raise Fault(f"Homing ended. {UNCONFIRMED_REST}")


def _way_around(
    ends_rad: FloatArray, collisions: CollisionModel, config: MotionConfig
) -> FloatArray:
    """Return corners from start to home. If none are found, the guards refuse the straight line."""
    at_start_m, at_home_m = collisions.clearances_m(ends_rad)
    needed_m = np.minimum(np.minimum(at_start_m, at_home_m), _ROOM_M) - 1e-6

    def is_free(corners_rad: FloatArray) -> bool:
        return bool((collisions.clearances_m(resampled(corners_rad, _STEP_RAD)) >= needed_m).all())

    if at_home_m.min() < 0 or is_free(ends_rad):
        return ends_rad
    lowest_rad, highest_rad = config.target_range_rad
    lower = np.maximum(ends_rad.min(axis=0) - _DETOUR_RAD, lowest_rad)
    upper = np.minimum(ends_rad.max(axis=0) + _DETOUR_RAD, highest_rad)
    found = rrt.search(ends_rad, lower, upper, is_free, np.random.default_rng(0))
    return ends_rad if found is None else rrt.shortened(found, is_free)
