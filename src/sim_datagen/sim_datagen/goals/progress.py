"""How far each hand has come with its goal: what an expert observes, and what it is paid for.

It is the same for every skill: reach the grasp, take hold, move the part, let go, and back away.
"""

import numpy as np

from franka_vla_core.embodiment.kinematics import rotation_vectors
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import BoolArray, FloatArray
from franka_vla_sim.batch.physics import BatchState
from sim_datagen.goals.aim import Aims
from sim_datagen.goals.hand_servo import TOP_SPEEDS, HandServo, actions_for

OBSERVATION_SIZE, OBSERVATION_BOUND = 64, 5.0
CLEAR_M = 0.04
"""A hand this far from its grasp has left the part."""

_LEVER_M = 0.1
"""What a radian counts as, where angles and lengths are added."""
_WAY_IN_M, _WAY_IN_SLOPE, _ALIGNED_M = 0.11, 4.0, 0.004
_LIFT_M, _LIFT_SLOPE, _LIFTED_M = 0.09, 2.0, 0.06
_AT_GRASP_M, _PUSHING_SLACK = 0.008, 0.3
_PUSH_DEPTH_M = 0.07
_LOST = 3.0
"""A part that had arrived has left again at this many times its tolerance."""
_REWARD_PER_M = 10.0
_HINT_PER_S = 3.0
_CONTACT_SPEED_M_S = 0.12


class Progress:
    """One instant of many hands on their way. Vectors are in the world frame.

    `had_arrived` is the `has_arrived` of the instant before.
    """

    def __init__(
        self, state: BatchState, servo: HandServo, aims: Aims, had_arrived: BoolArray, rig: Rig
    ) -> None:
        self._state, self._servo, self._aims, self._rig = state, servo, aims, rig
        self._hand = hand = rig.embodiment.kinematics.tcp_pose(state.joints_rad)
        part, self._slides = state.part_pose, ~aims.grips & ~aims.is_jointed
        # Behind a pushed part is the same side, however it spins.
        frame = part.copy()
        frame[self._slides, :3, :3] = aims.start[self._slides, :3, :3]
        grasp = frame @ aims.grasp
        self._inwards = grasp[:, :3, 2]
        self._to_grasp_m = (grasp - hand)[:, :3, 3]
        self._to_grasp_rad = _turn(hand, grasp)
        self._to_goal_m, self._to_goal_rad = self._to_goal(part, grasp)
        self._heading = _unit((aims.goal - aims.start)[:, :3, 3]) * self._slides[:, None]
        self._depth_m = _dot(self._to_grasp_m, self._inwards)
        # Once it is down, a pushing hand goes on by as much as the part's shape lets it.
        ahead_m = _dot(self._to_grasp_m, self._heading).clip(-_PUSH_DEPTH_M, 0)
        self._to_grasp_m -= (ahead_m * (self._depth_m < _AT_GRASP_M))[:, None] * self._heading
        aside_m = _length(self._to_grasp_m - self._depth_m[:, None] * self._inwards)
        self._misaligned_m = aside_m + _LEVER_M * _length(self._to_grasp_rad)
        self.from_grasp_m = _length(self._to_grasp_m)
        self.from_goal_m, turn_rad = _length(self._to_goal_m), _length(self._to_goal_rad)
        slack = np.where(had_arrived, _LOST, 1)
        self.has_arrived = (self.from_goal_m < slack * aims.within_m) & (
            ~aims.is_pose | (turn_rad < slack * aims.within_rad)
        )
        # Pushing fingers must be all the way down, or they would land on top of the part.
        aside_m = self._misaligned_m * np.where(aims.grips, 1, _PUSHING_SLACK)
        self._is_at_grasp = np.hypot(aside_m, self._depth_m) < _AT_GRASP_M
        is_gripped = servo.closed & state.fingers_on_part.any(axis=1)
        self._has_hold = np.where(aims.grips, is_gripped, self._is_at_grasp)
        self._lifts = aims.grips & ~aims.is_jointed
        self._rise_m = (grasp - aims.start @ aims.grasp)[:, 2, 3]
        self._to_carry_m = _length(self._to_goal_m[:, :2]) + _LEVER_M * turn_rad * aims.is_pose

    def may_touch(self) -> BoolArray:
        """Return whether the fingers belong on the part, with the gripper's newest command.

        On their way to a grasp, they do not.
        """
        has_begun = ~self._aims.grips | self._servo.closed | self._state.gripper_busy
        return np.asarray((has_begun | self.has_arrived) & (self.from_grasp_m < CLEAR_M))

    @property
    def is_finished(self) -> BoolArray:
        """Whether the part is at its goal and the hand has left. The task's own test is to come."""
        return np.asarray(self.has_arrived & ~self._servo.closed & (self.from_grasp_m > CLEAR_M))

    def skimming_m_s(self) -> FloatArray:
        """Return how fast a part is carried too low to pass over what may lie beside it."""
        short_m = self._lift_m().clip(max=_LIFTED_M) + self._to_goal_m[:, 2]
        is_carried = self._lifts & self._has_hold
        return np.asarray(
            is_carried * (short_m / _LIFTED_M).clip(0, 1) * _length(self._servo.twist[:, :2])
        )

    def potential(self) -> FloatArray:
        """Return the height on the way to success. The reward is its rise, so detours earn none."""
        closed, grips = self._servo.closed, self._aims.grips
        to_hold_m = self._misaligned_m + np.abs(self._depth_m - self._way_in_m())
        to_hold_m += self._way_in_m()
        unlifted_m = self._lifts * (self._lift_m() + self._to_goal_m[:, 2]).clip(0)
        to_goal_m = self.from_goal_m + unlifted_m + _LEVER_M * _length(self._to_goal_rad)
        underway = np.where(grips, self._has_hold - 0.5 * (closed & ~self._has_hold), -0.5 * closed)
        underway -= _REWARD_PER_M * (np.where(grips & self._has_hold, 0, to_hold_m) + to_goal_m)
        away = ~closed * (0.5 + _REWARD_PER_M * self.from_grasp_m.clip(max=CLEAR_M))
        return np.asarray(
            np.where(self.has_arrived, 1.5 + away - _REWARD_PER_M * self.from_goal_m, underway)
        )

    def observation(self) -> FloatArray:
        """Return (n, `OBSERVATION_SIZE`), each about -1 to 1. Errors come at two scales."""
        state, servo, hand = self._state, self._servo, self._hand
        errors = [
            self._to_grasp_m,
            self._to_grasp_rad * _LEVER_M,
            self._to_goal_m,
            self._to_goal_rad * _LEVER_M,
            np.column_stack([self._misaligned_m, self._depth_m, self._to_carry_m, self._rise_m]),
        ]
        flags = [servo.closed, servo.is_switching | state.gripper_busy, self._has_hold]
        flags += [self._is_at_grasp, self.has_arrived, self._lifts, *state.fingers_on_part.T]
        levels = [
            state.fingers_m.mean(axis=1) / self._rig.embodiment.finger_travel_m,
            np.tanh(servo.room_m / 0.01),
            (hand[:, 2, 3] - self._rig.workspace.table_z_m) / 0.3,
        ]
        return np.column_stack(
            [
                np.tanh(np.hstack(errors) / 0.15),
                np.tanh(np.hstack(errors) / 0.02),
                servo.twist / TOP_SPEEDS * 2,
                np.tanh(state.external_force_n / 15),
                self._inwards,
                hand[:, :3, 1] * 0.5,
                self._heading[:, :2],
                (hand[:, :2, 3] - (0.5, 0)) / 0.3,
                np.tanh(self.from_goal_m / 0.02),
                np.tanh(self.from_grasp_m / 0.02),
                *flags,
                *levels,
            ]
        ).clip(-OBSERVATION_BOUND, OBSERVATION_BOUND)

    def hint(self) -> FloatArray:
        """Return the action that heads straight up the potential, blind to force and obstacles."""
        grips, has_hold = self._aims.grips[:, None], self._has_hold[:, None]
        to_grasp_m = self._to_grasp_m - self._way_in_m()[:, None] * self._inwards
        reaching = np.hstack([to_grasp_m, self._to_grasp_rad])
        moving = np.hstack([self._to_goal_m, self._to_goal_rad])
        lifted = np.maximum(self._rise_m / _LIFTED_M, 1 - self._to_carry_m / _LIFTED_M).clip(0, 1)
        moving[:, (0, 1, 3, 4, 5)] *= np.where(self._lifts, lifted**2, 1)[:, None]
        moving[:, 2] += self._lifts * self._lift_m()
        top = np.where(self._lifts, TOP_SPEEDS[0], _CONTACT_SPEED_M_S) / _HINT_PER_S
        moving /= np.maximum(_length(moving[:, :3]) / top, 1)[:, None]
        leaving = np.hstack([-CLEAR_M * (self._inwards + self._heading / 2), 0 * self._inwards])
        way = np.where(has_hold, moving + ~grips * reaching, reaching)
        twist = _HINT_PER_S * np.where(self.has_arrived[:, None], leaving, way)
        twist = (twist / TOP_SPEEDS).reshape(-1, 2, 3)
        twist /= np.maximum(np.linalg.norm(twist, axis=2, keepdims=True), 1)
        closes = self._aims.grips & (self._is_at_grasp | self._has_hold) & ~self.has_arrived
        return np.column_stack([actions_for(twist.reshape(-1, 6) * TOP_SPEEDS), 2 * closes - 1])

    def _way_in_m(self) -> FloatArray:
        """A hand that is not yet in line with its grasp should stand off by this much."""
        return np.asarray((_WAY_IN_SLOPE * (self._misaligned_m - _ALIGNED_M)).clip(0, _WAY_IN_M))

    def _lift_m(self) -> FloatArray:
        """A part that has still to travel or to turn should be this far above its goal."""
        return np.asarray((_LIFT_SLOPE * (self._to_carry_m - _ALIGNED_M)).clip(0, _LIFT_M))

    def _to_goal(self, part: FloatArray, grasp: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the shift and the turn that remain. On a joint, they are along its tangent."""
        aims = self._aims
        shift_m = np.where(
            aims.is_pose[:, None, None], aims.goal @ aims.grasp - grasp, aims.goal - part
        )[:, :3, 3]
        turn_rad = _turn(part, aims.goal) * (aims.grips | aims.is_pose)[:, None]
        remaining = (aims.goal_joint - self._state.part_joint)[:, None, None]
        along, about = np.moveaxis(
            remaining * aims.joint_motion.reshape(-1, 2, 3) @ part[:, :3, :3].swapaxes(1, 2), 1, 0
        )
        along = along + np.cross(about, (grasp - part)[:, :3, 3])
        is_jointed = aims.is_jointed[:, None]
        return np.where(is_jointed, along, shift_m), np.where(is_jointed, about, turn_rad)


def _turn(start: FloatArray, end: FloatArray) -> FloatArray:
    return rotation_vectors(end[:, :3, :3] @ start[:, :3, :3].swapaxes(1, 2))


def _dot(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.asarray(np.einsum("ni,ni->n", first, second))


def _length(vectors: FloatArray) -> FloatArray:
    return np.sqrt(_dot(vectors, vectors))


def _unit(vectors: FloatArray) -> FloatArray:
    return np.asarray(vectors / _length(vectors).clip(1e-9)[:, None])
