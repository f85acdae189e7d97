"""The room that a command leaves for the arm, which follows it like a mass on a spring.

joint_trajectory_controller is a PD law with no feed-forward. So the arm falls behind while the
command accelerates, runs faster than it to catch up, and swings past the place where it stops. Both
overshoots grow in step with the acceleration. `benchmarks/overshoot.py` measures what is left.
"""

from dataclasses import replace

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.limits import JointLimits

# The gains that franka_ros2 gives joint_trajectory_controller. The figures below hold for them.
STIFFNESS_NM_RAD = np.array([600.0, 600.0, 600.0, 600.0, 250.0, 150.0, 50.0])
DAMPING_NM_S_RAD = np.array([30.0, 30.0, 30.0, 30.0, 10.0, 10.0, 5.0])

MAX_ACCELERATION_SCALE = 0.5
"""With more, an outstretched arm's lag alone trips the tracking guard."""

# At the full acceleration limits, when all joints start, stop or reverse at once in the posture
# that is worst for each. They come from the arm's mass matrix under those gains.
_POSITION_RAD = np.array([0.24, 0.22, 0.16, 0.14, 0.07, 0.12, 0.09])
_SPEED_RAD_S = np.array([2.0, 1.9, 1.65, 1.5, 0.9, 1.35, 0.7])


def command_limits(arm: JointLimits, limit_scale: float) -> JointLimits:
    """Return the scaled limits, lowered where the arm's overshoot would break its own."""
    scale = min(limit_scale, MAX_ACCELERATION_SCALE)
    with_room_rad_s = arm.velocity_rad_s - scale * _SPEED_RAD_S
    speeds_rad_s = np.minimum(limit_scale * arm.velocity_rad_s, with_room_rad_s)
    return replace(arm.scaled(scale), velocity_rad_s=speeds_rad_s)


def target_range_rad(arm: JointLimits, limit_scale: float) -> tuple[FloatArray, FloatArray]:
    """Return the lowest and highest target from which the arm cannot swing into a joint's stop."""
    at_rest_rad = 0.015 if arm.taper else 0.005  # At its very ends, the FR3 allows no speed at all.
    margin_rad = at_rest_rad + min(limit_scale, MAX_ACCELERATION_SCALE) * _POSITION_RAD
    return arm.lower_rad + margin_rad, arm.upper_rad - margin_rad
