"""A policy's reply, checked and converted to joint targets and finger openings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import Fault
from franka_vla_core.limits import FINGER_TRAVEL_M, JOINT_COUNT
from franka_vla_core.policy_interface import ACTION_LABELS, ACTION_SIZE, PolicyInterface
from franka_vla_core.rig import Rig

MAX_CHUNK_STEPS = 1000
MAX_CHUNK_COLUMNS = 256
_GRIPPER_OVERSHOOT_M = 1.5 * FINGER_TRAVEL_M


@dataclass(frozen=True)
class Chunk:
    targets_rad: FloatArray
    """Absolute, shape (steps, 7), inside the rig's `target_range_rad`."""
    openings_m: FloatArray
    """One finger's opening at each step."""
    clamped: int = 0
    """How many targets had to be moved into that range."""


def actions_of(reply: Mapping[str, Any], interface: PolicyInterface) -> FloatArray:
    """Return the reply's table of numbers, whatever they are."""
    if interface.actions_key not in reply:
        raise Fault(
            f"The policy's reply has no '{interface.actions_key}', only {str(list(reply))[:200]}. "
            "Set policy.actions_key in the rig.",
            kind="server",
        )
    try:
        actions = np.asarray(reply[interface.actions_key])
    except ValueError as error:
        raise Fault(
            "The policy's actions have rows of unequal shape. Send one array.", kind="server"
        ) from error
    if actions.dtype.kind != "f":
        raise Fault(
            f"The policy's actions have the type {actions.dtype}. Send floats.", kind="server"
        )
    if actions.ndim == 3 and len(actions) == 1:
        actions = actions[0]  # A batch of one, as a network returns it.
    if (
        actions.ndim != 2
        or not 1 <= actions.shape[0] <= MAX_CHUNK_STEPS
        or not ACTION_SIZE <= actions.shape[1] <= MAX_CHUNK_COLUMNS
    ):
        raise Fault(
            f"The policy's actions have the shape {actions.shape}. Send 1 to {MAX_CHUNK_STEPS} "
            f"rows of {ACTION_SIZE} to {MAX_CHUNK_COLUMNS} columns: 7 joints, then the gripper.",
            kind="server",
        )
    return actions.astype(np.float64)


def checked_chunk(actions: FloatArray, observed_rad: FloatArray, rig: Rig) -> Chunk:
    """Convert the actions that answered a request made at `observed_rad`, or raise `Fault`."""
    used = actions[:, :ACTION_SIZE]
    if not np.isfinite(used).all():
        step, column = np.argwhere(~np.isfinite(used))[0]
        raise Fault(
            f"The policy sent NaN or inf ({ACTION_LABELS[column]} at step {step}). "
            "Check the checkpoint and its normalization statistics.",
            kind="bad_actions",
        )
    targets = used[:, :JOINT_COUNT] + (observed_rad if rig.policy.action_mode == "delta" else 0)
    _require_near(targets[0], observed_rad, rig)
    _require_in_range(targets, rig)
    _require_no_jump(targets, rig)
    openings_m = rig.policy.gripper.to_opening_m(used[:, JOINT_COUNT])
    _require_gripper_units(openings_m, used[:, JOINT_COUNT], rig.policy)
    usable = np.clip(targets, *rig.target_range_rad)
    return Chunk(usable, openings_m, clamped=int((usable != targets).any(axis=1).sum()))


def _require_near(first_rad: FloatArray, observed_rad: FloatArray, rig: Rig) -> None:
    distance = np.abs(first_rad - observed_rad)
    if distance.max() > rig.guards.max_jump_rad:
        other = "deltas" if rig.policy.action_mode == "absolute" else "absolute"
        raise Fault(
            f"The policy's first target is far from the arm: {distance.max():.3g} rad on joint "
            f"{distance.argmax() + 1}, and guards.max_jump_rad is {rig.guards.max_jump_rad}. The "
            f"actions may be {other} or normalized; check the server's output transforms and "
            "policy.action_mode in the rig.",
            kind="bad_actions",
        )


def _require_in_range(targets_rad: FloatArray, rig: Rig) -> None:
    limits = rig.arm.limits
    beyond = np.maximum(limits.lower_rad - targets_rad, targets_rad - limits.upper_rad)
    if beyond.max() > rig.guards.max_overshoot_rad:
        step, joint = np.argwhere(beyond > rig.guards.max_overshoot_rad)[0]
        raise Fault(
            f"The policy's target for joint {joint + 1} at step {step} is "
            f"{targets_rad[step, joint]:.4g} rad, outside the joint range "
            f"{limits.lower_rad[joint]} to {limits.upper_rad[joint]}. "
            "Check that it was trained for this arm, in radians.",
            kind="bad_actions",
        )


def _require_no_jump(targets_rad: FloatArray, rig: Rig) -> None:
    jumps = np.abs(np.diff(targets_rad, axis=0))
    if jumps.max(initial=0) > rig.guards.max_jump_rad:
        step, joint = np.argwhere(jumps > rig.guards.max_jump_rad)[0]
        raise Fault(
            f"The policy's targets jump by {jumps[step, joint]:.3g} rad on joint {joint + 1} at "
            f"step {step + 1}, and guards.max_jump_rad is {rig.guards.max_jump_rad}. "
            "Check the checkpoint, and that chunks are not padded with zeros.",
            kind="bad_actions",
        )


def _require_gripper_units(
    openings_m: FloatArray, sent: FloatArray, interface: PolicyInterface
) -> None:
    beyond = np.maximum(-openings_m, openings_m - FINGER_TRAVEL_M)
    if beyond.max() > _GRIPPER_OVERSHOOT_M:
        raise Fault(
            f"The policy's gripper value {sent[beyond.argmax()]:.3g} is far outside the rig's "
            f"{interface.gripper.closed} (closed) to {interface.gripper.open} (open). "
            "Set policy.gripper in the rig to the units that it was trained with.",
            kind="bad_actions",
        )
