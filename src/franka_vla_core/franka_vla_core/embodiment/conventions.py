"""Action conventions: what the arm's columns of a policy's actions say of where it is to go.

A convention speaks of places. A place is a row of joint angles, or a 4×4 hand pose in the base
frame. `decode` turns a chunk's columns into a place for each step, and `encode` does the reverse.
Both take `start`, the place at which the chunk was asked for.
"""

from abc import ABC, abstractmethod
from functools import partial
from itertools import accumulate

import numpy as np

from franka_vla_core.embodiment import rotation_forms
from franka_vla_core.embodiment.kinematics import Chain, Kinematics
from franka_vla_core.policy_interface import HandPoseConvention, PolicyInterface
from franka_vla_core.support.arrays import FloatArray

# DROID sets a target 0.2 rad × v from the measured joints, and replaces it 15 times a second. Its
# soft controller covers only a part of that, and less of a small offset, which friction holds back.
# Both figures are fitted to recordings by benchmarks/droid_velocities.py.
DROID_STEP_RAD = 0.066
DROID_FRICTION = 0.11
_IK_ITERATIONS = 20
_ELBOW_WEIGHT = 0.1


class ActionConvention(ABC):
    """The meaning of an action's columns before the gripper's."""

    labels: tuple[str, ...]
    max_step_rad = np.inf
    """How far it can move a joint in one step."""

    @abstractmethod
    def decode(self, columns: FloatArray, start: FloatArray) -> FloatArray:
        """Return a place for each row of `columns`."""

    @abstractmethod
    def encode(self, places: FloatArray, start: FloatArray) -> FloatArray:
        """Return the columns of a chunk that visits `places`."""

    def places(self, joints_rad: FloatArray) -> FloatArray:
        """Return where the arm is with joints (..., joints)."""
        return joints_rad

    def joints_rad(self, places: FloatArray, near_rad: FloatArray) -> FloatArray:
        """Return the joints that come nearest to each place, from the posture `near_rad`."""
        return places

    def landmarks(self, places: FloatArray) -> FloatArray:
        """Return a row for each place, in which a distance counts about as radians do."""
        return places


class JointConvention(ActionConvention):
    """Joint targets, offsets from the start or from the step before, or velocities."""

    def __init__(self, labels: tuple[str, ...], interface: PolicyInterface) -> None:
        self.labels = labels
        self._mode = interface.action_mode
        self._unit_rad = interface.step_s if self._mode == "velocity" else 1.0

    def decode(self, columns: FloatArray, start: FloatArray) -> FloatArray:
        if self._mode == "absolute":
            return columns
        return start + (columns if self._mode == "delta" else columns.cumsum(0) * self._unit_rad)

    def encode(self, places: FloatArray, start: FloatArray) -> FloatArray:
        if self._mode == "absolute":
            return places
        if self._mode == "delta":
            return places - start
        return np.diff(places, axis=0, prepend=start[None]) / self._unit_rad


class DroidConvention(JointConvention):
    """DROID's velocities from -1 to 1, as the path that its own arm would take under them."""

    max_step_rad = DROID_STEP_RAD / (1 + DROID_FRICTION)

    def decode(self, columns: FloatArray, start: FloatArray) -> FloatArray:
        return start + droid_steps_rad(columns).cumsum(axis=0)

    def encode(self, places: FloatArray, start: FloatArray) -> FloatArray:
        """What a step at full speed leaves undone is made up for in the next."""
        most_rad = self.max_step_rad
        reached = accumulate(
            places, lambda at, to: at + (to - at).clip(-most_rad, most_rad), initial=start
        )
        shares = np.diff(list(reached), axis=0) / DROID_STEP_RAD
        root = np.sqrt(shares**2 + 4 * DROID_FRICTION * np.abs(shares))
        return np.asarray((shares + np.sign(shares) * root) / 2)


def droid_steps_rad(
    velocities: FloatArray, step_rad: float = DROID_STEP_RAD, friction: float = DROID_FRICTION
) -> FloatArray:
    """Return how far DROID's arm moves in one step. openpi's example clips each velocity too."""
    velocities = velocities.clip(-1, 1)
    return step_rad * velocities * np.abs(velocities) / (np.abs(velocities) + friction)


class PoseConvention(ActionConvention):
    """Hand poses in the base frame, or moves from the start or from the step before."""

    def __init__(self, chain: Chain, mode: str, form: HandPoseConvention) -> None:
        self.labels = ("x", "y", "z", *rotation_forms.LABELS[form.rotation])
        self._kinematics, self._mode, self._form = Kinematics(chain), mode, form
        self._elbow = list(chain.redundant_joints)
        self._hand_T_tcp = self._kinematics.flange_T_tcp if form.frame == "flange" else np.eye(4)
        self._units = np.repeat([form.scale_m, form.scale_rad], [3, len(self.labels) - 3])

    def decode(self, columns: FloatArray, start: FloatArray) -> FloatArray:
        poses = self.from_rows(columns * self._units)
        if self._mode == "pose":
            return poses
        if self._mode == "pose_delta":
            return self._moved(start, poses)
        return np.array(list(accumulate(poses, self._moved, initial=start))[1:])

    def encode(self, places: FloatArray, start: FloatArray) -> FloatArray:
        if self._mode == "pose":
            rows = self.to_rows(places, self._form.state_sign)
            if self._form.rotation == "euler_xyz":
                # A hand that points down would jump between π and -π, whose mean points up.
                rows[:, 3] = (rows[:, 3] + np.pi / 2) % (2 * np.pi) - np.pi / 2
            return rows
        before = start if self._mode == "pose_delta" else np.concatenate([start[None], places[:-1]])
        if self._form.axes == "hand":
            moves = np.linalg.inv(before) @ places
        else:
            moves = places @ np.linalg.inv(before)
            moves[:, :3, 3] = (places - before)[:, :3, 3]
        return np.asarray(self.to_rows(moves) / self._units)

    def places(self, joints_rad: FloatArray) -> FloatArray:
        return np.asarray(self._kinematics.tcp_pose(joints_rad) @ np.linalg.inv(self._hand_T_tcp))

    def joints_rad(self, places: FloatArray, near_rad: FloatArray) -> FloatArray:
        """The elbow stays where it is as far as it can, so that successive chunks agree on it."""
        base_T_tcp, elbow = places @ self._hand_T_tcp, self._elbow
        pinned_rad = near_rad[..., elbow] + np.zeros((len(places), 1))
        weights = np.r_[np.ones(6), np.full(len(elbow), _ELBOW_WEIGHT)]
        approach = partial(self._kinematics.approach, base_T_tcp, iterations=_IK_ITERATIONS)
        return approach(
            approach(near_rad, pinned=elbow, pinned_rad=pinned_rad, weights=weights)[0]
        )[0]

    def landmarks(self, places: FloatArray) -> FloatArray:
        # A radian at the shoulder moves the hand by about half a metre.
        return np.concatenate([2 * places[..., :3, 3], places[..., :3, 0], places[..., :3, 1]], -1)

    def to_rows(self, poses: FloatArray, sign: int = 1) -> FloatArray:
        """Write poses (count, 4, 4) as the policy does, in metres and radians."""
        turns = rotation_forms.to_rows(poses[:, :3, :3], self._form.rotation, sign)
        return np.column_stack([poses[:, :3, 3], turns])

    def state_rows(self, poses: FloatArray) -> FloatArray:
        return self.to_rows(poses, self._form.state_sign)

    def from_rows(self, rows: FloatArray) -> FloatArray:
        """Undo `to_rows`. Raises ValueError for a row that holds no rotation."""
        poses = np.tile(np.eye(4), (len(rows), 1, 1))
        poses[:, :3, 3] = rows[:, :3]
        poses[:, :3, :3] = rotation_forms.to_matrices(rows[:, 3:], self._form.rotation)
        return poses

    def _moved(self, pose: FloatArray, moves: FloatArray) -> FloatArray:
        if self._form.axes == "hand":
            return np.asarray(pose @ moves)
        moved = np.asarray(moves @ pose)
        moved[..., :3, 3] = pose[:3, 3] + moves[..., :3, 3]  # It turns about the hand.
        return moved


def convention_of(chain: Chain, interface: PolicyInterface) -> ActionConvention:
    if interface.hand_pose:
        return PoseConvention(chain, interface.action_mode, interface.hand_pose)
    kind = DroidConvention if interface.action_mode == "droid_velocity" else JointConvention
    return kind(chain.joint_labels, interface)
