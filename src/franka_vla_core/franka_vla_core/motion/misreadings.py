"""Telling from a chunk's numbers that they mean something else than the rig says, and what.

A relative convention starts at the arm whatever the numbers are, so the guards on joint targets
would pass many such chunks. `misreading` refuses them. The others only explain a refusal.
"""

from contextlib import suppress

import numpy as np

from franka_vla_core.embodiment import rotation_forms
from franka_vla_core.embodiment.kinematics import rotation_vectors
from franka_vla_core.policy_interface import HandPoseConvention
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray

_NEAR_RAD = 0.3
_NEAR_M = 0.05
_MOST_OF_FULL_SPEED = 1.5
_NOISE_RAD = 0.05
"""No motion bends by this much from step to step, on average."""
_NOISE = (
    "The targets are as jagged as noise, so the policy is barely trained, or sees nothing like "
    "its training data."
)


def misreading(columns: FloatArray, observed_rad: FloatArray, rig: Rig) -> str | None:
    """Return why the arm's columns of a chunk cannot be in the rig's convention, if they cannot."""
    mode = rig.policy.action_mode
    if rig.policy.hand_pose:
        return _misread_pose(columns[0], observed_rad, rig, rig.policy.hand_pose)
    if mode == "absolute":
        return None
    if np.abs(columns[0] - observed_rad).max() < _NEAR_RAD and np.abs(observed_rad).max() > 1:
        return (
            f"The policy's first action is about the arm's own joint angles, so it is no {mode}. "
            "Set policy.action_mode to absolute in the rig."
        )
    full = {"velocity": rig.embodiment.limits.velocity_rad_s, "droid_velocity": 1.0}
    if mode in full and (shares := np.abs(columns) / full[mode]).max() > _MOST_OF_FULL_SPEED:
        step, joint = np.unravel_index(shares.argmax(), shares.shape)
        return (
            f"The policy's {mode} for {rig.embodiment.chain.called(int(joint))} at step {step} is "
            f"{columns[step, joint]:.3g}, which is {shares.max():.2g} times full speed. Check "
            "policy.action_mode in the rig, and the server's output transforms."
        )
    return None


def too_fast(targets_rad: FloatArray, observed_rad: FloatArray, rig: Rig) -> str | None:
    """Return why summed steps are none that an arm could have taken, if they are not."""
    mode = rig.policy.action_mode
    steps_rad = np.abs(np.diff(targets_rad, axis=0, prepend=observed_rad[None]))
    shares = steps_rad / (rig.embodiment.limits.velocity_rad_s * rig.policy.step_s)
    if not mode.endswith("step_delta") or shares.max() <= 1:
        return None
    step, joint = np.unravel_index(shares.argmax(), shares.shape)
    chain, joint_index = rig.embodiment.chain, int(joint)
    remedy = "They may be velocities: check policy.action_mode"
    if rig.policy.hand_pose:
        remedy = "They may be normalized: check scale_m and scale_rad under policy.hand_pose"
    return (
        f"As {mode}, the policy's actions move {chain.called(joint_index)} by "
        f"{steps_rad[step, joint]:.3g} {chain.unit(joint_index)} at step {step}, which is "
        f"{shares.max():.2g} times its full speed. {remedy} in the rig."
    )


def why_far(targets_rad: FloatArray, observed_rad: FloatArray, rig: Rig) -> str:
    """Explain a first target that is far from the arm."""
    if rig.policy.action_mode == "absolute":
        if np.abs(np.radians(targets_rad[0]) - observed_rad).max() < _NEAR_RAD:
            return "The actions are in degrees. Let the server convert them to radians."
        if np.abs(targets_rad).max() <= 1 < np.abs(observed_rad).max():
            return (
                "All actions lie between -1 and 1, so they are deltas or normalized, or "
                "velocities. Set policy.action_mode in the rig, or check the server's output "
                "transforms."
            )
    if _is_noise(targets_rad):
        return _NOISE
    if rig.policy.action_mode in ("absolute", "pose"):
        if len(targets_rad) == 1:
            return "Go there in smaller steps, or start the arm nearer to it."
        return (
            "The targets form a smooth path, so the policy expects the arm to start elsewhere. "
            "Start it where the demonstrations do."
        )
    return "That is too much for one step. Check policy.action_mode and its units in the rig."


def why_astray(targets_rad: FloatArray, step: int) -> str:
    """Explain a chunk that starts near the arm, and jumps or leaves the joint range at `step`."""
    if not targets_rad[step:].any():
        return "The chunk is padded with zeros from there. Let the server cut them off."
    if _is_noise(targets_rad):
        return _NOISE
    return "Check that it was trained for this arm, and for a scene like this one."


def _is_noise(targets_rad: FloatArray) -> bool:
    bends_rad = np.abs(np.diff(targets_rad, 2, axis=0))
    return bool(len(bends_rad) > 2 and np.median(bends_rad.max(axis=1)) > _NOISE_RAD)


def _misread_pose(
    first: FloatArray, observed_rad: FloatArray, rig: Rig, form: HandPoseConvention
) -> str | None:
    kinematics = rig.embodiment.kinematics
    hands = {
        "tcp": kinematics.tcp_pose(observed_rad),
        "flange": kinematics.flange_pose(observed_rad),
    }
    apart_m = {name: np.linalg.norm(first[:3] - pose[:3, 3]) for name, pose in hands.items()}
    nearest = min(apart_m, key=lambda name: apart_m[name])
    if rig.policy.action_mode != "pose":
        # A scaled shift may equal the hand's position by chance, since both are about 1.
        is_absolute = form.scale_m == 1 and apart_m[nearest] < _NEAR_M
        text = "The policy's first action is about the hand's own position, so it is no move."
        return f"{text} Set policy.action_mode to pose in the rig." if is_absolute else None
    if apart_m[nearest] < min(apart_m[form.frame] / 2, _NEAR_M):
        return (
            f"The policy's first position is {apart_m[nearest] * 1e3:.0f} mm from the {nearest}, "
            f"and {apart_m[form.frame] * 1e3:.0f} mm from the {form.frame}. "
            f"Set policy.hand_pose.frame to {nearest} in the rig."
        )
    if np.linalg.norm(first[:3]) < _NEAR_M:
        return (
            "The policy's first position is about zero, so it is a move and no pose. Set "
            "policy.action_mode to pose_delta or pose_step_delta in the rig."
        )
    fitting = []
    for name, labels in rotation_forms.LABELS.items():
        if len(labels) == len(first) - 3:
            with suppress(ValueError):
                turn = (
                    rotation_forms.to_matrices(first[None, 3:], name) @ hands[form.frame][:3, :3].T
                )
                fitting += [name] if np.linalg.norm(rotation_vectors(turn)) < _NEAR_RAD else []
    if fitting and form.rotation not in fitting:
        return (
            f"The policy's first rotation is the hand's own as {fitting[0]}, and not as "
            f"{form.rotation}. Set policy.hand_pose.rotation in the rig."
        )
    return None
