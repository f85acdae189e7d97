"""Moving to the rig's home pose, under the same limits and guards as a policy."""

import math
import threading

import numpy as np

from franka_vla_client.control.executor import UNCONFIRMED_REST, MotionExecutor, halting_on_error
from franka_vla_core.errors import Fault
from franka_vla_core.limits import FINGER_TRAVEL_M
from franka_vla_core.motion.chunk import Chunk
from franka_vla_core.rig import Rig
from franka_vla_core.robot import Robot

HOMING_LIMIT_SCALE = 0.1
"""Homing is never faster than this, whatever a policy is allowed."""
_STEP_RAD = 0.02


def move_home(robot: Robot, rig: Rig, stop: threading.Event) -> None:
    """Go home along a straight line in joint space. The gripper keeps whatever it holds."""
    motion = {
        "limit_scale": min(rig.motion.limit_scale, HOMING_LIMIT_SCALE),
        "grasp_tolerance_rad": 0.0002,
    }
    rig = rig.model_copy(update={"motion": rig.motion.model_copy(update=motion)})
    executor = MotionExecutor(robot, rig, stop)
    start_rad = robot.held_position_rad()
    home_rad = np.clip(rig.arm.home_rad, *rig.target_range_rad)
    steps = math.ceil(np.abs(home_rad - start_rad).max() / _STEP_RAD) + 1
    targets_rad = np.linspace(start_rad, home_rad, steps + 1)[1:]
    opening_m = 0.0 if executor.course.closed else FINGER_TRAVEL_M
    chunk = Chunk(targets_rad, np.full(len(targets_rad), opening_m))
    seen = executor.course.bookmark(robot.now_s())
    with halting_on_error(executor.halt, "Homing failed. "):
        executor.tick()
        executor.steer(lambda handover: executor.course.with_chunk(chunk, seen, handover))
        while not executor.is_finished:
            executor.wait()
            executor.tick()
    if not executor.halt():
        raise Fault(f"Homing ended. {UNCONFIRMED_REST}")
