"""An arm's model: first guesses at its settings, and all that follows from them."""

from itertools import product

import mujoco
import numpy as np
from scipy.spatial.distance import cdist

from franka_vla_core.embodiment.collision import moved_spheres
from franka_vla_core.embodiment.description import (
    ArmSettings,
    BakedArm,
    Driver,
    Link,
    Motors,
    settings_checksum,
)
from franka_vla_core.embodiment.embodiment import chain_joints
from franka_vla_core.embodiment.kinematics import Chain, Kinematics
from franka_vla_core.embodiment.limits import LEAST_JERK_PER_S, Limits
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.assets.asset import Asset
from franka_vla_sim.objects.shapes import from_above
from franka_vla_sim.robot.baking import dynamics
from franka_vla_sim.robot.baking.chain import arm_links, base_name, usual_flange
from franka_vla_sim.robot.baking.spheres import with_spheres
from franka_vla_sim.robot.bodies import located

OVERHANG_M = 0.018
# For what an asset does not say. They are below what any common arm allows.
CAUTIOUS_SPEED_RAD_S = 1.0
CAUTIOUS_ACCELERATION_RAD_S2 = 3.0
_WIDEST_RAD, _FASTEST_RAD_S = 4 * np.pi + 0.01, 15.0
_SAG_AT_FULL_TORQUE_RAD = 0.05
_USUAL_TORQUE_NM = 100.0
_USUAL_REACH_M = 0.85
_REACH_FLANGE_M, _HOME_FLANGE_M = (0.5, 0.0, 0.28), (0.36, 0.0, 0.52)
_FLANGE_YAWS_RAD = (0.0, np.pi, np.pi / 2, -np.pi / 2)
"""Tried in turn, since the last joint may not reach them all."""
_POSTURE_SEEDS = 120
_NEIGHBOURS_M = 0.02


def guessed_arm(asset: Asset, name: str, flange: str | None) -> ArmSettings:
    """Return settings that the asset gives, and cautious ones where it is silent."""
    model = asset.model
    flange = flange or usual_flange(asset)
    links, last_T_flange = arm_links(asset, flange)
    joints = [model.joint(link.joint.name) for link in links if link.joint]
    names = tuple(joint.name for joint in joints)
    ranges = np.array([_range_rad(asset, name) for name in names])
    limits = Limits(
        lower_rad=(np.ceil((ranges[:, 0] * 1e4).round(6)) / 1e4).tolist(),
        upper_rad=(np.floor((ranges[:, 1] * 1e4).round(6)) / 1e4).tolist(),
        velocity_rad_s=tuple(_speed_rad_s(asset, name) for name in names),
        acceleration_rad_s2=(CAUTIOUS_ACCELERATION_RAD_S2,) * len(joints),
        jerk_rad_s3=(LEAST_JERK_PER_S * CAUTIOUS_ACCELERATION_RAD_S2,) * len(joints),
    )
    torques_nm = np.array([_torque_nm(model, joint.id) for joint in joints])
    stiffness = torques_nm / _SAG_AT_FULL_TORQUE_RAD
    arm = dynamics.BareArm([located(link, asset.path) for link in links], last_T_flange, limits)
    home_rad, reach_rad = _postures(_kinematics(links, last_T_flange, limits), arm, asset)
    return ArmSettings(
        name=name,
        kind="arm",
        asset=str(asset.path),
        flange=flange,
        driver=_driver(asset, names),
        joint_names=names,
        limits=limits,
        motors=Motors(
            stiffness_nm_rad=stiffness.round().tolist(),
            damping_nm_s_rad=arm.critical_damping(stiffness).round(1).tolist(),
            torque_nm=torques_nm.tolist(),
        ),
        home_rad=(home_rad.round(3) + 0.0).tolist(),
        reach_rad=(reach_rad.round(3) + 0.0).tolist(),
    )


def baked_arm(asset: Asset, settings: ArmSettings) -> BakedArm:
    links, last_T_flange = arm_links(asset, settings.flange)
    if len(links) - 1 != len(settings.joint_names):
        raise InputError(
            f"{asset.path} has {len(links) - 1} joints up to the flange, and joint_names has "
            f"{len(settings.joint_names)}. Correct flange or joint_names."
        )
    links = with_spheres(links, asset.path, settings.spheres, OVERHANG_M)
    arm = dynamics.BareArm(
        [located(link, asset.path) for link in links], last_T_flange, settings.limits
    )
    kinematics = _kinematics(links, last_T_flange, settings.limits)
    jacobian = kinematics.tcp_pose_and_jacobian(np.array(settings.reach_rad))[1]
    # The first joint aims the whole arm, so the elbow is known by another.
    freedom = np.linalg.norm(np.linalg.svd(jacobian)[2][6:, 1:], axis=0)
    redundant = np.sort(np.argsort(-freedom)[: kinematics.joint_count - 6]) + 1
    postures = kinematics.link_poses(np.array([settings.home_rad, settings.reach_rad]))
    return BakedArm(
        settings_sha256=settings_checksum(settings),
        base=base_name(asset, settings.flange),
        links=tuple(links),
        flange=last_T_flange,
        collision_pairs=tuple(
            pair for pair in arm.pairs_that_meet() if not _are_neighbours(pair, links, postures)
        ),
        redundant_joints=redundant.tolist(),
        overshoot=settings.overshoot or arm.overshoot(settings.motors),
    )


def _driver(asset: Asset, joint_names: tuple[str, ...]) -> Driver:
    """Each maker's description has names of its own."""
    if joint_names[0].endswith("shoulder_pan_joint") and joint_names[-1].endswith("wrist_3_joint"):
        return "ur"
    is_xarm = all(any(f.endswith(n) for f in asset.frames()) for n in ("link_base", "link_eef"))
    return "xarm" if is_xarm else "ros2_control"


def _range_rad(asset: Asset, name: str) -> tuple[float, float]:
    joint = asset.model.joint(name)
    lower, upper = joint.range if joint.limited[0] else (-2 * np.pi, 2 * np.pi)
    for stated in asset.urdf_ranges.get(name, ()):
        lower, upper = max(lower, stated[0]), min(upper, stated[1])
    if not -_WIDEST_RAD <= lower < upper <= _WIDEST_RAD:
        raise InputError(
            f"{asset.path} gives {name} the range {lower:g} to {upper:g}. Give it the joint's real "
            "ends, in radians."
        )
    return lower, upper


def _speed_rad_s(asset: Asset, name: str) -> float:
    """Exporters write 0 or 1000 for a speed that they do not know."""
    stated = asset.urdf_speeds.get(name, 0.0)
    return stated if 0 < stated <= _FASTEST_RAD_S else CAUTIOUS_SPEED_RAD_S


def _are_neighbours(pair: tuple[str, str], links: list[Link], postures: FloatArray) -> bool:
    """Two links around one short link are too close for spheres. Only joint ranges part them."""
    first, later = ([link.name for link in links].index(name) for name in pair)
    gaps_m = []
    for poses in postures:
        one, other = (moved_spheres(poses[i], np.array(links[i].spheres)) for i in (first, later))
        gaps_m.append((cdist(one[:, :3], other[:, :3]) - one[:, 3:] - other[:, 3]).min())
    return later - first == 2 and min(gaps_m) < _NEIGHBOURS_M


def _torque_nm(model: mujoco.MjModel, joint: int) -> float:
    its_own = model.actuator_trnid[:, 0] == joint
    of_motors = model.actuator_forcerange[its_own, 1] * np.abs(model.actuator_gear[its_own, 0])
    return float(model.jnt_actfrcrange[joint, 1] or of_motors.sum() or _USUAL_TORQUE_NM)


def _kinematics(links: list[Link], last_T_flange: Pose, limits: Limits) -> Kinematics:
    """Its tool centre point is the flange."""
    return Kinematics(
        Chain(
            arm="bare",
            gripper="none",
            joints=chain_joints(links),
            flange=last_T_flange,
            tcp=Pose(),
            limits=limits,
            redundant_joints=(),
            finger_travel_m=0,
        )
    )


def _postures(
    kinematics: Kinematics, arm: dynamics.BareArm, asset: Asset
) -> tuple[FloatArray, FloatArray]:
    """Return home and reach: of the ways to point down ahead, the highest and least wound."""
    limits, random = kinematics.limits, np.random.default_rng(0)
    lower, upper = limits.lower_rad.clip(-np.pi, np.pi), limits.upper_rad.clip(-np.pi, np.pi)
    middle = (limits.lower_rad + limits.upper_rad) / 2
    seeds = random.uniform(lower, upper, (_POSTURE_SEEDS, kinematics.joint_count))
    reach_m = np.linalg.norm(kinematics.flange_pose(seeds)[:, :2, 3], axis=1).max()
    scale = min(reach_m / _USUAL_REACH_M * 1.15, 1.0)
    found: list[tuple[float, FloatArray, FloatArray, float]] = []
    for yaw, seed in product(_FLANGE_YAWS_RAD, seeds):
        if found and yaw != found[0][3]:
            break
        places_m = scale * np.array([_REACH_FLANGE_M, _HOME_FLANGE_M])
        low, high = (from_above(*each, yaw=yaw) for each in places_m)
        if (reach := kinematics.solve(low, seed)) is None:
            continue
        reach = kinematics.settle(
            low, (reach - middle + np.pi) % (2 * np.pi) - np.pi + middle, middle
        )
        if (home := kinematics.solve(high, reach)) is None:
            continue
        home = kinematics.settle(high, home, middle)
        heights_m = kinematics.link_poses(np.array([reach, home]))[..., 2, 3]
        if heights_m.min() > -1e-6 and not (arm.touches_itself(reach) or arm.touches_itself(home)):
            merit = heights_m[0].mean() - 0.003 * np.linalg.norm(reach - middle)
            found.append((merit, home, reach, yaw))
    if not found:
        raise InputError(
            f"The arm of {asset.path} cannot point its flange down at a table ahead of it. Check "
            "that z points up from its base and out of its flange, or name another with --flange."
        )
    _, home, reach, _ = max(found, key=lambda each: each[0])
    return home, reach
