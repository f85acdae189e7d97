"""From ten actions a second to joint references that are smooth and within the limits."""

import numpy as np

from franka_vla_core.embodiment.kinematics import LIMIT_MARGIN_RAD
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import BoolArray, FloatArray, IntArray
from franka_vla_sim.world import PHYSICS_RATE_HZ
from sim_datagen.planning.clearance import Clearance
from sim_datagen.planning.timing import AIMED_SHARE, HAND_ACCELERATION_M_S2

ACTION_RATE_HZ = 10
ACTION_SIZE = 7
STEPS_PER_ACTION = PHYSICS_RATE_HZ // ACTION_RATE_HZ
TOP_SPEEDS = np.repeat([0.3, 1.0], 3)
"""Of the hand, along and about each axis: in m/s and rad/s."""
GRIP_THRESHOLD = 0.4

_ACTION_S = 1 / ACTION_RATE_HZ
_FINE_SHARE = 0.2
"""The slope of speed against action at zero. It leaves fine control for the last millimetres."""
_SMOOTHING = 0.7
_MOST_CHANGE = np.array([HAND_ACCELERATION_M_S2, 4.0]) * _ACTION_S
_LOOKAHEAD_S = 0.3
_PROBES_AMONG_OBSTACLES = 4
_SPARE_M = 0.0005
_DAMPING = 0.002
_POSTURE_GAIN_PER_M = 2.0
_NEAR_END_RAD = 0.3
_AT_REST_RAD_S = 0.03


class HandServo:
    """Moves the joint references of many arms as actions ask.

    An action is seven numbers from -1 to 1: the hand's velocity along and about the base's axes,
    and the gripper. That closes above 0.4, opens below -0.4, and stays as it is in between.

    The joints keep to the share of their limits that a scripted expert uses. The hand slows to a
    stop before anything that the client's guards refuse. As in a run, the arm first comes to rest
    and then waits while the fingers move.
    """

    def __init__(self, rig: Rig, size: int) -> None:
        self._kinematics, self._clearance = rig.embodiment.kinematics, Clearance(rig)
        self._limits = self._kinematics.limits.scaled(AIMED_SHARE)
        braking_s = (self._limits.velocity_rad_s / self._limits.acceleration_rad_s2).max()
        self._lookahead_s = max(_LOOKAHEAD_S, float(braking_s))
        # A single look ahead could pass over a thin obstacle.
        probes = _PROBES_AMONG_OBSTACLES if rig.workspace.obstacles else 1
        self._probes = np.arange(1, probes + 1)[:, None] / probes
        self._fastest_rad_s = rig.vectors.convention.max_step_rad / rig.policy.step_s
        lowest_rad, highest_rad = rig.target_range_rad
        self._lowest_rad = np.maximum(lowest_rad, self._limits.lower_rad + LIMIT_MARGIN_RAD)
        self._highest_rad = np.minimum(highest_rad, self._limits.upper_rad - LIMIT_MARGIN_RAD)
        self._home_rad = np.array(rig.arm.home_rad)
        self.joints_rad = np.tile(self._home_rad, (size, 1))
        self.velocities_rad_s = np.zeros_like(self.joints_rad)
        self.twist, self.room_m = np.zeros((size, 6)), np.zeros(size)
        self.closed, self.is_switching = np.zeros((2, size), bool)
        """The gripper's command, and whether the arm is stopping so that it can change."""

    @property
    def is_moving(self) -> BoolArray:
        return np.asarray(np.abs(self.velocities_rad_s).max(axis=1) > _AT_REST_RAD_S)

    def reset(self, arms: IntArray, joints_rad: FloatArray) -> None:
        self.joints_rad[arms], self.room_m[arms] = joints_rad, self._clearance.room_m(joints_rad)
        for cleared in (self.velocities_rad_s, self.twist, self.closed, self.is_switching):
            cleared[arms] = 0

    def move(self, actions: FloatArray, gripper_busy: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Return positions and velocities (arms, steps, joints), and set `closed` for them."""
        actions, start_rad, before = actions.clip(-1, 1), self.joints_rad, self.velocities_rad_s
        is_asked = np.where(self.closed, -actions[:, -1], actions[:, -1]) > GRIP_THRESHOLD
        self.is_switching |= is_asked & ~gripper_busy
        is_held = self.is_switching | gripper_busy
        switches = self.is_switching & ~self.is_moving
        self.closed ^= switches
        self.is_switching &= ~switches

        towards = _SMOOTHING * (twist_of(actions[:, :-1]) - self.twist)
        change = np.where(is_held[:, None], -self.twist, towards).reshape(-1, 2, 3)
        change /= np.maximum(np.linalg.norm(change, axis=2) / _MOST_CHANGE, 1)[..., None]
        twist = self.twist + change.reshape(-1, 6)
        jacobian = self._kinematics.tcp_pose_and_jacobian(start_rad)[1]
        wanted = self._guarded(self._joint_velocities(jacobian, twist))
        gain = (wanted - before) / (self._limits.acceleration_rad_s2 * _ACTION_S)
        after = before + (wanted - before) / np.maximum(np.abs(gain).max(axis=1), 1)[:, None]

        shares = np.arange(1, STEPS_PER_ACTION + 1)[:, None] / STEPS_PER_ACTION
        velocities = before[:, None] + shares * (after - before)[:, None]
        positions = start_rad[:, None] + (before[:, None] + velocities) / 2 * shares * _ACTION_S
        self.joints_rad, self.velocities_rad_s = positions[:, -1].copy(), after
        self.twist = (jacobian @ after[..., None])[..., 0]
        self.room_m = self._clearance.room_m(self.joints_rad)
        return positions, velocities

    def _joint_velocities(self, jacobian: FloatArray, twist: FloatArray) -> FloatArray:
        """Damped least squares. While the hand travels, a spare joint drifts towards home."""
        speed_m_s = np.linalg.norm(twist[:, :3], axis=1, keepdims=True)
        drift = (_POSTURE_GAIN_PER_M * speed_m_s * (self._home_rad - self.joints_rad))[..., None]
        velocities = _least_squares(jacobian, twist, drift)
        # A joint that nears the end of its range leaves the work to the others.
        left_rad = np.where(
            velocities > 0, self._highest_rad - self.joints_rad, self.joints_rad - self._lowest_rad
        )
        shares = (left_rad / _NEAR_END_RAD).clip(0, 1)
        if (near := (shares < 1).any(axis=1)).any():
            freed = _least_squares(jacobian[near] * shares[near, None], twist[near], drift[near])
            velocities[near] = freed * shares[near]
        return velocities

    def _guarded(self, velocities: FloatArray) -> FloatArray:
        """Slow all joints alike, so that the hand keeps its direction."""
        ahead_rad = self.joints_rad + self.velocities_rad_s * _ACTION_S / 2
        down, up = self._limits.allowed_speeds(ahead_rad, self._lookahead_s)
        down = np.minimum(down, (ahead_rad - self._lowest_rad) / self._lookahead_s)
        up = np.minimum(up, (self._highest_rad - ahead_rad) / self._lookahead_s)
        allowed = np.where(velocities > 0, up, down).clip(1e-9, self._fastest_rad_s)
        velocities = velocities / np.maximum((np.abs(velocities) / allowed).max(axis=1), 1)[:, None]
        later_rad = ahead_rad + self._probes[..., None] * velocities * self._lookahead_s
        later_m = self._clearance.room_m(np.concatenate(later_rad)).reshape(later_rad.shape[:2])
        lost_m, spare_m = self.room_m - later_m, (self.room_m - _SPARE_M).clip(0)
        shares = np.where(lost_m > spare_m, self._probes * spare_m / lost_m.clip(1e-9), 1)
        return np.asarray(velocities * shares.min(axis=0)[:, None])


def _least_squares(jacobian: FloatArray, twist: FloatArray, drift: FloatArray) -> FloatArray:
    transposed = jacobian.swapaxes(1, 2)
    normal = jacobian @ transposed + _DAMPING * np.eye(6)
    rest = transposed @ np.linalg.solve(normal, twist[..., None] - jacobian @ drift)
    return np.asarray((drift + rest)[..., 0])


def twist_of(actions: FloatArray) -> FloatArray:
    """Return the hand's velocity (..., 6) that the first six numbers of actions ask for."""
    return np.asarray(TOP_SPEEDS * actions * (_FINE_SHARE + (1 - _FINE_SHARE) * np.abs(actions)))


def actions_for(twist: FloatArray) -> FloatArray:
    """Undo `twist_of`."""
    steep = 1 - _FINE_SHARE
    root = np.sqrt(_FINE_SHARE**2 + 4 * steep * np.abs(twist) / TOP_SPEEDS)
    return np.asarray(np.sign(twist) * (root - _FINE_SHARE) / (2 * steep))
