"""A policy's reply, checked and converted to joint targets and finger openings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from franka_vla_core.embodiment.vectors import VectorLayout
from franka_vla_core.errors import ChunkRefused, Fault
from franka_vla_core.motion import misreadings
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray

MAX_CHUNK_STEPS = 1000
MAX_CHUNK_COLUMNS = 256
_GRIPPER_OVERSHOOT_SHARE = 1.5
_POSE_TOLERANCE_M, _POSE_TOLERANCE_RAD = 0.002, 0.02
_MAX_POSE_VALUE = 1e6
"""Far beyond any unit. A greater angle wraps round to an arbitrary turn, or overflows."""


@dataclass(frozen=True)
class Chunk:
    """A policy's actions as joint targets and openings, one row for each step."""

    targets_rad: FloatArray
    """Absolute, shape (steps, joints), inside the rig's `target_range_rad`."""
    openings_m: FloatArray
    """One finger's opening at each step."""
    clamped: int = 0
    """How many targets had to be moved into that range."""

    @property
    def rows(self) -> FloatArray:
        """Each step's targets, followed by its opening."""
        return np.column_stack([self.targets_rad, self.openings_m])


def actions_of(reply: Mapping[str, Any], vectors: VectorLayout) -> FloatArray:
    """Return the reply's table of numbers, whatever they are."""
    interface = vectors.interface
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
        or not vectors.action_size <= actions.shape[1] <= MAX_CHUNK_COLUMNS
    ):
        raise Fault(
            f"The policy's actions have the shape {actions.shape}. Send 1 to {MAX_CHUNK_STEPS} "
            f"rows of {vectors.action_size} to {MAX_CHUNK_COLUMNS} columns: "
            f"{', '.join(vectors.action_labels)}.",
            kind="server",
        )
    return actions.astype(np.float64)


def checked_chunk(actions: FloatArray, observed_rad: FloatArray, rig: Rig) -> Chunk:
    """Convert the actions that answered a request made at `observed_rad`, or raise `Fault`."""
    vectors, convention = rig.vectors, rig.vectors.convention
    used = _finite(actions[:, : vectors.action_size], vectors.action_labels)
    if rig.policy.hand_pose and (largest := np.abs(used).max()) > _MAX_POSE_VALUE:
        raise ChunkRefused(
            f"The policy sent a value as large as {largest:.3g}, which is no part of a hand pose. "
            "Check the checkpoint and its normalization statistics."
        )
    try:
        places = convention.decode(used[:, : vectors.gripper], convention.places(observed_rad))
    except ValueError as error:
        raise ChunkRefused(
            f"The policy's actions hold no hand poses: {error}. Set policy.hand_pose.rotation in "
            "the rig to the form that it was trained with."
        ) from error
    targets_rad = convention.joints_rad(places, observed_rad)
    steps = _steps_worth_judging(targets_rad, rig)
    used, places, targets_rad = used[:steps], places[:steps], targets_rad[:steps]
    cause = misreadings.misreading(used[:, : vectors.gripper], observed_rad, rig)
    cause = cause or misreadings.too_fast(targets_rad, observed_rad, rig)
    if cause is None and rig.policy.hand_pose:
        cause = _unreached_pose(places, convention.places(targets_rad))
    return _guarded(targets_rad, vectors.gripper_values(used), observed_rad, rig, cause)


def checked_targets(actions: FloatArray, observed_rad: FloatArray, rig: Rig) -> Chunk:
    """As `checked_chunk`, for joint targets and a gripper value, whatever the action mode."""
    vectors = rig.vectors
    used = _finite(actions, (*vectors.joint_labels, "gripper"))
    gripper = used[:, -1] if vectors.has_gripper else vectors.gripper_values(used)
    return _guarded(used[:, vectors.joints], gripper, observed_rad, rig, None)


def _steps_worth_judging(targets_rad: FloatArray, rig: Rig) -> int:
    """Summed velocities may pass a joint's end long after the policy has been asked again."""
    limits, horizon = rig.embodiment.limits, rig.motion.exec_horizon
    is_out = ((targets_rad < limits.lower_rad) | (targets_rad > limits.upper_rad)).any(axis=1)
    if horizon and rig.policy.action_mode.endswith("velocity") and is_out.argmax() >= horizon:
        return int(is_out.argmax())
    return len(targets_rad)


def _finite(actions: FloatArray, labels: tuple[str, ...]) -> FloatArray:
    if not np.isfinite(actions).all():
        step, column = np.argwhere(~np.isfinite(actions))[0]
        raise ChunkRefused(
            f"The policy sent NaN or inf ({labels[column]} at step {step}). "
            "Check the checkpoint and its normalization statistics."
        )
    return actions


def _guarded(
    targets_rad: FloatArray,
    gripper: FloatArray,
    observed_rad: FloatArray,
    rig: Rig,
    cause: str | None,
) -> Chunk:
    openings_m = rig.vectors.to_opening_m(gripper)
    if cause := (
        cause
        or _far_start(targets_rad, observed_rad, rig)
        or _out_of_range(targets_rad, rig)
        or _jump(targets_rad, rig)
        or _wrong_gripper_units(openings_m, gripper, rig.vectors)
    ):
        raise ChunkRefused(cause, rows=Chunk(targets_rad, openings_m).rows)
    usable = np.clip(targets_rad, *rig.target_range_rad)
    return Chunk(usable, openings_m, clamped=int((usable != targets_rad).any(axis=1).sum()))


def _unreached_pose(wanted: FloatArray, reached: FloatArray) -> str | None:
    for step, poses in enumerate(zip(wanted, reached, strict=True)):
        distance_m, angle_rad = pose_distance(*poses)
        if distance_m > _POSE_TOLERANCE_M or angle_rad > _POSE_TOLERANCE_RAD:
            return (
                f"The arm cannot reach the policy's hand pose at step {step} from its present "
                f"posture: it stays {distance_m * 1e3:.0f} mm and {np.degrees(angle_rad):.0f}° "
                "away. Check policy.hand_pose in the rig, and that it was trained for this arm."
            )
    return None


def _far_start(targets_rad: FloatArray, observed_rad: FloatArray, rig: Rig) -> str | None:
    distance = np.abs(targets_rad[0] - observed_rad)
    bounds, chain = rig.jump_bounds, rig.embodiment.chain
    if (joint := bounds.worst_beyond(distance)) is None:
        return None
    return (
        f"The policy's first target is far from the arm: {distance[joint]:.3g} {chain.unit(joint)} "
        f"on {chain.called(joint)}, and {bounds.stated(joint)}. "
        + misreadings.why_far(targets_rad, observed_rad, rig)
    )


def _out_of_range(targets_rad: FloatArray, rig: Rig) -> str | None:
    limits, chain = rig.embodiment.limits, rig.embodiment.chain
    beyond = np.maximum(limits.lower_rad - targets_rad, targets_rad - limits.upper_rad)
    if beyond.max() <= rig.guards.max_overshoot_rad:
        return None
    step, joint = np.argwhere(beyond > rig.guards.max_overshoot_rad)[0]
    return (
        f"The policy's target for {chain.called(joint)} at step {step} is "
        f"{targets_rad[step, joint]:.4g} {chain.unit(joint)}, outside the joint range "
        f"{limits.lower_rad[joint]} to {limits.upper_rad[joint]}. "
        + misreadings.why_astray(targets_rad, step)
    )


def _jump(targets_rad: FloatArray, rig: Rig) -> str | None:
    jumps = np.abs(np.diff(targets_rad, axis=0))
    bounds, chain = rig.jump_bounds, rig.embodiment.chain
    if not (jumps > bounds.values).any():
        return None
    step, joint = np.argwhere(jumps > bounds.values)[0]
    return (
        f"The policy's targets jump by {jumps[step, joint]:.3g} {chain.unit(joint)} on "
        f"{chain.called(joint)} at step {step + 1}, and {bounds.stated(joint)}. "
        + misreadings.why_astray(targets_rad, step + 1)
    )


def _wrong_gripper_units(
    openings_m: FloatArray, sent: FloatArray, vectors: VectorLayout
) -> str | None:
    interface, travel_m = vectors.interface, vectors.finger_travel_m
    beyond = np.maximum(-openings_m, openings_m - travel_m)
    if beyond.max() <= _GRIPPER_OVERSHOOT_SHARE * travel_m:
        return None
    return (
        f"The policy's gripper value {sent[beyond.argmax()]:.3g} is far outside the rig's "
        f"{interface.gripper.closed} (closed) to {interface.gripper.open} (open). "
        "Set policy.gripper in the rig to the units that it was trained with."
    )
