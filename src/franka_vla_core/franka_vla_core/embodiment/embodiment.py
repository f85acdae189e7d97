"""An arm, its gripper or hand, and any mobile base, joined into one robot."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, reduce

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.spatial.transform import Rotation

from franka_vla_core.embodiment.description import (
    FINGERS,
    HAND,
    ArmModel,
    Geometry,
    GripperModel,
    Link,
    MobileBase,
    Motors,
    Overshoot,
)
from franka_vla_core.embodiment.kinematics import Chain, ChainJoint, Kinematics
from franka_vla_core.embodiment.limits import JointLimits, Limits
from franka_vla_core.embodiment.model_files import shipped_arm, shipped_gripper
from franka_vla_core.pose import Pose
from franka_vla_core.support.arrays import FloatArray

BASE, FLANGE = "base", "flange"
STOCK_ARMS = ("panda", "fr3")
MAX_ACCELERATION_SCALE = 0.5
"""With more, an outstretched arm's lag alone trips the tracking guard."""
_LEAST_SPEED_SHARE = 0.5
_THINNEST_ADAPTER_M, _ADAPTER_RADIUS_M = 0.002, 0.04
_SOLID = ("collision", "visual", "spheres")
_SHOULDER_LINKS = 2
_WRIST_LINKS = 2
"""The last link carries the tool, and the one before only sees it turn about their common axis."""


class Embodiment:
    """A robot: its links, kinematics and limits. `rig.embodiment` is that of a rig.

    Poses are in the world frame, which for a fixed arm is that of its base, `link0`. A row of
    joints holds the arm's, then any base's, and then those of any hand's fingers.
    """

    def __init__(
        self, arm: ArmModel, gripper: GripperModel, mount: Pose, base: MobileBase | None = None
    ) -> None:
        """`mount` is the gripper's own flange frame in that of the arm."""
        self.arm, self.gripper, self.base, self.finger_joints = (
            arm, gripper, base, gripper.finger_joints
        )  # fmt: skip
        groups = [each for each in (base, self.finger_joints) if each]
        self.motors = _joined([arm.motors, *(each.motors for each in groups)])
        self._overshoot = _joined([arm.baked.overshoot, *(each.overshoot for each in groups)])
        self.finger_travel_m = gripper.baked.finger_travel_m
        hand, *fingers = gripper.baked.links
        self.flange_T_hand = mount.matrix @ hand.pose.matrix
        self.hand_T_tcp = Pose(translation=(0, 0, gripper.baked.tcp_m)).matrix
        self.chain = Chain(
            arm=arm.name,
            gripper=gripper.name,
            joints=chain_joints(arm.baked.links),
            flange=arm.baked.flange,
            tcp=Pose.from_matrix(self.flange_T_hand @ self.hand_T_tcp),
            limits=reduce(Limits.followed_by, (each.limits for each in groups), arm.limits),
            redundant_joints=arm.baked.redundant_joints,
            finger_travel_m=self.finger_travel_m,
            base=base and base.name,
            finger_joints=self.finger_joints.joint_names if self.finger_joints else (),
        )
        self.joint_names = arm.joint_names + self.chain.joint_labels[len(arm.joint_names) :]
        self.kinematics = Kinematics(self.chain)
        self.limits, self.joint_count = self.kinematics.limits, self.kinematics.joint_count
        self.arm_links = tuple(link.name for link in arm.baked.links)
        pose = Pose.from_matrix(arm.baked.flange.matrix @ self.flange_T_hand)
        hand = _with_adapter(hand, self.flange_T_hand, np.array(mount.translation))
        hand = hand.model_copy(update={"parent": self.arm_links[-1], "pose": pose})
        self.gripper_links = (hand, *fingers)
        root, *moving = arm.baked.links
        self.links = (_on_base(root, base) if base else root, *moving, *self.gripper_links)
        """Each follows its parent."""
        self.parts = (*self.arm_links, HAND, *FINGERS)
        """The robot's names in contacts and segments."""
        self.frames = (*self.arm_links, FLANGE)
        """The names of what `Kinematics.link_poses` returns."""
        self.collision_pairs = arm.baked.collision_pairs
        if base:  # Its mast stands within reach of links that the arm's own foot never meets.
            pairs = ((root.name, link.name) for link in moving[_SHOULDER_LINKS:])
            self.collision_pairs = tuple(dict.fromkeys((*self.collision_pairs, *pairs)))

    @property
    def grounded_links(self) -> tuple[str, ...]:
        """The links whose height no joint changes, so that the table cannot be driven into them."""
        jacobian = self.kinematics.tcp_pose_and_jacobian(np.zeros(self.joint_count))[1]
        is_upright = np.abs(jacobian[5, self.kinematics.arm]) > 1 - 1e-6
        return self.arm_links[: 1 + int(is_upright.argmin())]

    def links_met_by(self, frame: str) -> tuple[str, ...]:
        """Return the arm's links that can hit this link, or the tool on the flange."""
        if frame == FLANGE:
            return self.arm_links[:-_WRIST_LINKS]
        pairs = self.collision_pairs
        return tuple(name for pair in pairs if frame in pair for name in pair if name != frame)

    def with_arm_at(self, arm_rad: Sequence[float]) -> tuple[float, ...]:
        """Return a row of joints with any base at the origin, and any hand open."""
        open_rad = self.pinch_rad(self.finger_travel_m).tolist()
        return (*arm_rad, *((0.0,) * 3 if self.base else ()), *open_rad)

    def pinch_rad(self, opening_m: float | FloatArray) -> FloatArray:
        """Return a hand's finger joints for this half width between its fingertips.

        Below zero they press on each other. A gripper has no such joints.
        """
        joints = [link.joint for link in self.gripper_links if link.joint and self.finger_joints]
        return np.array([polyval(opening_m, joint.follows) for joint in joints])

    def pinch_opening_m(self, fingers_rad: FloatArray) -> float:
        """Return about the opening of the pinch that a hand's finger joints are nearest to."""
        closed_rad, stroke_rad = self._pinch_chord
        share = (fingers_rad - closed_rad) @ stroke_rad / (stroke_rad @ stroke_rad)
        return float(np.clip(share, 0, 1) * self.finger_travel_m)

    @cached_property
    def _pinch_chord(self) -> tuple[FloatArray, FloatArray]:
        return self.pinch_rad(0), self.pinch_rad(self.finger_travel_m) - self.pinch_rad(0)

    def reach_posture_rad(self, bearing_rad: float) -> FloatArray:
        """Return joints with the hand pointing down at the table in this direction, x outwards."""
        posture_rad = np.array(self.with_arm_at(self.arm.reach_rad))
        hand, jacobian = self.kinematics.tcp_pose_and_jacobian(posture_rad)
        eighths = np.round(np.arctan2(hand[1, 0], hand[0, 0]) / (np.pi / 4))
        # The first and the last joint each turn the hand as far as their axes are upright.
        ends = [0, self.kinematics.arm.stop - 1]
        posture_rad[ends] += jacobian[5, ends] * (bearing_rad, -eighths * np.pi / 4)
        return posture_rad

    def body_poses(self, joints_rad: FloatArray, fingers_m: FloatArray) -> dict[str, FloatArray]:
        """Return world_T_frame for each of `links`, for `flange`, and for `base`, which stays."""
        poses = dict(zip(self.frames, self.kinematics.link_poses(joints_rad), strict=True))
        hand = poses[FLANGE] @ self.flange_T_hand
        links = self.gripper.baked.links
        if self.finger_joints:
            fingers = jointed_poses(links, joints_rad[self.kinematics.fingers])
        else:
            fingers = finger_poses(links, fingers_m)
        return poses | {name: hand @ pose for name, pose in fingers.items()} | {BASE: np.eye(4)}

    # The arm follows its command like a mass on a spring. It falls behind while the command
    # accelerates, runs faster to catch up, and swings past where it stops. Both overshoots grow in
    # step with the acceleration. `benchmarks/overshoot.py` measures the room that is left.

    def command_limits(self, limit_scale: float) -> JointLimits:
        """Return the scaled limits, lowered where the arm's overshoot would break its own."""
        scale, speeds_rad_s = self._acceleration_scale(limit_scale), self.limits.velocity_rad_s
        with_room_rad_s = speeds_rad_s - scale * np.array(self._overshoot.speed_rad_s)
        speeds_rad_s = np.minimum(limit_scale * speeds_rad_s, with_room_rad_s)
        return replace(self.limits.scaled(scale), velocity_rad_s=speeds_rad_s)

    def target_range_rad(self, limit_scale: float) -> tuple[FloatArray, FloatArray]:
        """Return the lowest and highest targets from which the arm cannot swing into a stop."""
        at_rest_rad = 0.015 if self.limits.taper else 0.005  # A taper allows no speed at its ends.
        swing_rad = np.array(self._overshoot.position_rad)
        margin_rad = at_rest_rad + self._acceleration_scale(limit_scale) * swing_rad
        return self.limits.lower_rad + margin_rad, self.limits.upper_rad - margin_rad

    def swing_m(self, limit_scale: float) -> float:
        """Return how far the hand of the outstretched arm can swing past its command."""
        outer = (*self.chain.joints[_SHOULDER_LINKS:], self.chain.flange, self.chain.tcp)
        length_m = sum(math.hypot(*each.translation) for each in outer)
        swing_rad = max(self._overshoot.position_rad[self.kinematics.arm])
        return self._acceleration_scale(limit_scale) * swing_rad * length_m

    def _acceleration_scale(self, limit_scale: float) -> float:
        """A soft arm accelerates less, so that overshoot leaves it some of each speed limit."""
        overshoot = np.array(self._overshoot.speed_rad_s) / self.limits.velocity_rad_s
        most = (1 - _LEAST_SPEED_SHARE) / max(float(overshoot.max()), 1e-9)
        return min(limit_scale, MAX_ACCELERATION_SCALE, most)


@lru_cache(maxsize=32)
def embodiment_of(
    arm: ArmModel, gripper: GripperModel, mount: Pose | None, base: MobileBase | None
) -> Embodiment:
    """Return the robot made of these. Callers share it."""
    return Embodiment(arm, gripper, mount or Pose(), base)


def stock_chain(arm: str) -> Chain:
    """Return the robot that a contract or a log means if it names only one of `STOCK_ARMS`."""
    return embodiment_of(shipped_arm(arm), shipped_gripper("franka_hand"), None, None).chain


def chain_to_store(chain: Chain) -> Chain | None:
    """Return None for a robot that its arm's name describes."""
    return None if chain.arm in STOCK_ARMS and chain == stock_chain(chain.arm) else chain


def _joined[Lists: (Motors, Overshoot)](groups: list[Lists]) -> Lists:
    keys = type(groups[0]).model_fields
    lists = {key: sum((getattr(each, key) for each in groups), ()) for key in keys}
    return groups[0].model_copy(update=lists)


def _on_base(root: Link, base: MobileBase) -> Link:
    """The foot of an arm weighs next to nothing beside the base that it is bolted to."""
    both = {key: getattr(root, key) + getattr(base.body, key) for key in _SOLID}
    return root.model_copy(update=both | {"inertia": base.body.inertia})


def _with_adapter(hand: Link, flange_T_hand: FloatArray, offset_m: FloatArray) -> Link:
    """Fill the gap between the flange and a gripper that is mounted away from it."""
    length_m = float(np.linalg.norm(offset_m))
    if length_m < _THINNEST_ADAPTER_M:
        return hand
    hand_T_flange, along = np.linalg.inv(flange_T_hand), np.eye(4)
    along[:3, :3], along[:3, 3] = (
        Rotation.align_vectors(offset_m, (0, 0, 1))[0].as_matrix(),
        offset_m / 2,
    )
    size = (2 * _ADAPTER_RADIUS_M, 2 * _ADAPTER_RADIUS_M, length_m)
    pose = Pose.from_matrix(hand_T_flange @ along)
    adapter = (Geometry(kind="cylinder", pose=pose, size=size, colour=(0.6, 0.6, 0.62)),)
    count = math.ceil(length_m / _ADAPTER_RADIUS_M)
    centres_m = np.outer((np.arange(count) + 0.5) / count, offset_m)
    centres_m = centres_m @ hand_T_flange[:3, :3].T + hand_T_flange[:3, 3]
    radius_m = math.hypot(_ADAPTER_RADIUS_M, length_m / count / 2)
    spheres = tuple((*centre, radius_m) for centre in centres_m.tolist())
    more = {"collision": adapter, "visual": adapter, "spheres": spheres, "fine_spheres": spheres}
    return hand.model_copy(update={key: getattr(hand, key) + v for key, v in more.items()})


def chain_joints(links: Sequence[Link]) -> tuple[ChainJoint, ...]:
    return tuple(
        ChainJoint(**dict(each.pose), axis=each.joint.axis) for each in links if each.joint
    )


def finger_poses(links: Sequence[Link], fingers_m: FloatArray) -> dict[str, FloatArray]:
    """Return hand_T_link for each link of a gripper, from the openings of its two fingers."""
    positions = [
        polyval(fingers_m[FINGERS.index(link.part)], link.joint.follows)
        for link in links
        if link.joint
    ]
    return jointed_poses(links, np.array(positions))


def jointed_poses(links: Sequence[Link], positions: FloatArray) -> dict[str, FloatArray]:
    """Return hand_T_link (..., 4, 4) for each link of a gripper, from its joints (..., joints)."""
    poses = {HAND: np.eye(4)}
    for link, position in zip(links[1:], np.moveaxis(positions, -1, 0), strict=True):
        assert link.parent
        assert link.joint
        motion = np.tile(np.eye(4), (*position.shape, 1, 1))
        moved = position[..., None] * link.joint.axis
        if link.joint.kind == "slide":
            motion[..., :3, 3] = moved
        else:
            motion[..., :3, :3] = Rotation.from_rotvec(moved).as_matrix()
        poses[link.name] = poses[link.parent] @ link.pose.matrix @ motion
    return poses
