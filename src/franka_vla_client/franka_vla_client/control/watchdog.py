"""What must stay true of the arm while it moves, and how its rest is confirmed."""

import threading

import numpy as np

from franka_vla_core.errors import ControlLost, Fault
from franka_vla_core.motion.trajectory import Trajectory
from franka_vla_core.rig import Rig
from franka_vla_core.robot import ArmState, Robot
from franka_vla_core.support.arrays import FloatArray

REST_SPEED_RAD_S = 0.02
REST_TIME_S = 0.1
_HELD_RAD = 1e-4
REFERENCE_DELAY_S = 0.2
"""By this long after a goal's end, the controller has reported its last point."""


def require_no_stop(stop: threading.Event) -> None:
    if stop.is_set():
        raise Fault("Stopped on request (Ctrl-C, SIGTERM or the stop service).", kind="stopped")


def require_sole_command(robot: Robot, last_goal: Trajectory) -> None:
    """Raise if a resting controller has left our last point, since the next goal starts there."""
    if robot.now_s() < last_goal.end_s + REFERENCE_DELAY_S:
        return
    moved_rad = np.abs(robot.held_position_rad() - last_goal.positions_rad[-1])
    if not moved_rad.max() <= _HELD_RAD:  # NaN too
        raise ControlLost(
            f"Something else moved joint {moved_rad.argmax() + 1} by {moved_rad.max():.3g} rad "
            "since the last step. Let one program at a time command the arm."
        )


def is_fresh(state: ArmState, now_s: float, rig: Rig) -> bool:
    return abs(now_s - state.time_s) <= rig.guards.max_state_age_s


def is_still(state: ArmState) -> bool:
    return bool(np.abs(state.velocities_rad_s).max() < REST_SPEED_RAD_S)


def require_sound(state: ArmState, reference_rad: FloatArray, now_s: float, rig: Rig) -> None:
    """Raise if the state is stale, or the arm is not where it should be, or something pushes it."""
    guards = rig.guards
    if not is_fresh(state, now_s, rig):
        raise Fault(
            f"The joint state is stale: it is stamped {now_s - state.time_s:.2f} s ago, and "
            f"guards.max_state_age_s is {guards.max_state_age_s}. A reflex can show as this "
            "silence; check the arm, its driver and the network."
        )
    if not np.isfinite([*state.joints_rad, *state.fingers_m, state.external_force_n]).all():
        raise Fault("The joint state holds NaN or inf. Restart the arm's driver.")
    if state.external_force_n > guards.max_external_force_n:
        raise Fault(
            f"An external force of {state.external_force_n:.0f} N acts on the arm, and "
            f"guards.max_external_force_n is {guards.max_external_force_n}. "
            "Clear what it touches, and check the payload.",
            kind="collision",
        )
    errors, bounds = np.abs(state.joints_rad - reference_rad), rig.tracking_bounds
    if (joint := bounds.worst_beyond(errors)) is not None:
        chain = rig.embodiment.chain
        raise Fault(
            f"The tracking error of {chain.called(joint)} is {errors[joint]:.3f} "
            f"{chain.unit(joint)}, and {bounds.stated(joint)}. "
            "Check whether something blocks the arm.",
            kind="collision",
        )
