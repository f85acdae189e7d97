"""Giving a joint path its speed: from rest to rest, within half of the arm's limits.

Unlike the client's time parameterization, this sees the whole path and bounds the hand's speed.
"""

import numpy as np
from scipy.interpolate import CubicHermiteSpline, CubicSpline

from franka_vla_core.embodiment.kinematics import Kinematics
from franka_vla_core.embodiment.limits import JointLimits
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.polyline import lengths

LIMIT_SHARE = 0.5
AIMED_SHARE = 0.45
HAND_ACCELERATION_M_S2 = 1.0
_LANDING_M_S = 0.02
_LANDING_S = 0.25
"""The hand slows as it nears its goal, about this far ahead in time. The arm is compliant, and
would overshoot into the table if it braked at the last moment."""
_EASING_S = 0.15
_FINE_STEP_S = 0.005
_TINY = 1e-12


def timed(
    paths: FloatArray,
    kinematics: Kinematics,
    step_s: float,
    speed_m_s: float,
    max_step_rad: float = np.inf,
) -> FloatArray:
    """Return a target for each step along paths that share one timing.

    `paths` has shape (points, paths, joints) and is densely and about evenly sampled. The result,
    (steps, paths, joints), leaves out the start and ends on the last point. No joint moves by more
    than `max_step_rad` in a step, which an action convention may demand.
    """
    limits, travel_m = kinematics.limits, lengths(kinematics.tcp_pose(paths[:, 0])[:, :3, 3])
    progress = _progress(paths, travel_m, limits, speed_m_s)
    curve = CubicSpline(np.arange(len(paths)), paths)
    duration_s = len(progress) * _FINE_STEP_S
    while True:
        shares = np.linspace(0, 1, int(np.ceil(duration_s / step_s)) + 1)
        targets = curve(np.interp(shares, np.linspace(0, 1, len(progress)), progress))
        slowdown = _slowdown_needed(targets, limits, step_s)
        slowdown = max(slowdown, np.abs(np.diff(targets, axis=0)).max() / max_step_rad)
        if slowdown <= 1:
            return np.asarray(targets[1:])
        duration_s *= 1.02 * slowdown


def _progress(
    paths: FloatArray, travel_m: FloatArray, limits: JointLimits, speed_m_s: float
) -> FloatArray:
    """Return the fractional index into the points at each fine step."""
    rates = np.sqrt(_squared_rates(paths, travel_m, limits.scaled(AIMED_SHARE), speed_m_s))
    times_s = np.append(0.0, np.cumsum(2 / (rates[:-1] + rates[1:])))
    fine_s = np.append(np.arange(0, times_s[-1], _FINE_STEP_S), times_s[-1])
    progress = CubicHermiteSpline(times_s, np.arange(len(paths)), rates)(fine_s)
    # A moving average turns each jump of acceleration into a ramp.
    width = round(_EASING_S / _FINE_STEP_S)
    return np.convolve(np.pad(progress, width, mode="edge"), np.full(width, 1 / width), "valid")


def _squared_rates(
    paths: FloatArray, travel_m: FloatArray, limits: JointLimits, speed_m_s: float
) -> FloatArray:
    """Return (points per second)² at each point: the most that can be gained and lost in time.

    Bends may take half of each acceleration limit, and speeding up takes what they leave.
    """
    count = len(paths)
    slope = np.gradient(np.column_stack([paths.reshape(count, -1), travel_m]), axis=0)
    bend = np.abs(np.gradient(slope, axis=0)) + _TINY
    speeds = _allowed_speeds(paths, slope[:, :-1].reshape(paths.shape), limits).reshape(count, -1)
    landing_m_s = _LANDING_M_S + (travel_m[-1] - travel_m) / _LANDING_S
    speeds = np.column_stack([speeds, np.minimum(landing_m_s, speed_m_s)])
    accelerations = np.append(
        np.tile(limits.acceleration_rad_s2, paths.shape[1]), HAND_ACCELERATION_M_S2
    )
    slope = np.abs(slope) + _TINY
    ceiling = np.minimum((speeds / slope) ** 2, accelerations / (2 * bend)).min(axis=1)
    ceiling[[0, -1]] = 0
    gains = 2 * ((accelerations - bend * ceiling[:, None]) / slope).min(axis=1)
    gained = np.append(0.0, np.minimum(gains[:-1], gains[1:]).cumsum())
    forward = gained + np.minimum.accumulate(ceiling - gained)
    backward = np.minimum.accumulate((ceiling + gained)[::-1])[::-1] - gained
    return np.asarray(np.minimum(forward, backward).clip(0))


def _allowed_speeds(joints: FloatArray, direction: FloatArray, limits: JointLimits) -> FloatArray:
    downward, upward = limits.allowed_speeds(joints)
    return np.asarray(np.where(direction < 0, downward, upward))


def _slowdown_needed(targets: FloatArray, limits: JointLimits, step_s: float) -> float:
    allowed = limits.scaled(LIMIT_SHARE)
    at_rest = np.concatenate([targets[:1], targets, targets[-1:]])
    velocities = np.diff(at_rest, axis=0) / step_s
    too_fast = np.abs(velocities) / _allowed_speeds(at_rest[1:], velocities, allowed)
    too_hard = np.abs(np.diff(velocities, axis=0)) / (step_s * allowed.acceleration_rad_s2)
    return float(max(too_fast.max(), np.sqrt(too_hard.max())))
