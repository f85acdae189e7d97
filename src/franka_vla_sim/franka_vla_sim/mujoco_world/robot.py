"""A robot's links, motors and gripper as a MuJoCo model."""

from typing import Any

import mujoco
import numpy as np

from franka_vla_core.embodiment.description import BASE_JOINTS, FINGERS, HAND, Link
from franka_vla_core.embodiment.embodiment import FLANGE, Embodiment
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_sim.mujoco_world.geoms import (
    MAX_HULL_VERTICES,
    PALM_BIT,
    STIFF_IMPEDANCE,
    STIFF_REFERENCE,
    TOOL_BIT,
    add_shape,
    friction,
    placed,
)
from franka_vla_sim.robot.bodies import (
    CAMERA_MASS_KG,
    FINGER_DRIVE_MASS_KG,
    FINGER_LEVER_M,
    FINGER_ROTOR_KG_M2,
    PAD_FRICTION,
    ROTOR_INERTIA_KG_M2,
    SHELL_FRICTION,
    camera_bodies,
    finger_slides,
    located_links,
    primitive_shape,
)
from franka_vla_sim.robot.surfaces import convex_hull

_FINGER_BRAKING_M = 0.0005
_LINKAGE_MASS_KG = 1.0
"""What each joint of a linkage weighs at the fingertip. A constraint on less would be soft."""
_RUBBER = {
    "friction": friction(PAD_FRICTION),
    "condim": 4,
    "solref": STIFF_REFERENCE,
    "solimp": STIFF_IMPEDANCE,
}


def add_robot(spec: mujoco.MjSpec, rig: Rig) -> None:
    """Add the robot. Its actuators are those of its joints, and then of a gripper's openings."""
    robot = rig.embodiment
    for link in located_links(robot):
        add_link(spec, link, **_collision_bits(robot, link.name))
    for index, name in enumerate(robot.arm_links[1:]):
        _add_motor(spec, robot, index, name, ROTOR_INERTIA_KG_M2)
    if robot.base:
        _add_base_drives(spec, robot)
    _add_finger_drives(spec, rig)
    for camera in camera_bodies(rig):
        pose = placed(Pose.from_matrix(camera.link_T_lens))
        body = spec.body(camera.link).add_body(name=camera.name, **pose, gravcomp=1)
        shell = {"friction": friction(SHELL_FRICTION), **_collision_bits(robot, camera.link)}
        shell["conaffinity"] = link_bits(robot, camera.meets)
        for shape in camera.shapes:
            add_shape(spec, body, shape, mass=CAMERA_MASS_KG / len(camera.shapes), **shell)


def add_gripper_alone(spec: mujoco.MjSpec, rig: Rig) -> None:
    """Add the gripper as the one mocap body, with the actuators of its fingers."""
    robot = rig.embodiment
    hand, *fingers = located_links(robot)[len(robot.arm_links) :]
    for link in (hand.model_copy(update={"parent": None}), *fingers):
        add_link(spec, link, contype=TOOL_BIT, conaffinity=0)
    spec.body(HAND).mocap = True
    _add_finger_drives(spec, rig)


def add_link(spec: mujoco.MjSpec, link: Link, **geom_settings: Any) -> None:
    """Add a link's body, its joint and what it collides as. All take the link's name."""
    body = (spec.body(link.parent) if link.parent else spec.worldbody).add_body(
        name=link.name,
        **placed(link.pose),
        gravcomp=1,
        explicitinertial=True,
        mass=link.inertia.mass_kg,
        ipos=link.inertia.centre_m,
        fullinertia=link.inertia.tensor_kg_m2,
    )
    if link.joint:
        kinds = mujoco.mjtJoint
        kind = kinds.mjJNT_SLIDE if link.joint.kind == "slide" else kinds.mjJNT_HINGE
        body.add_joint(name=link.name, type=kind, axis=link.joint.axis)
    for geometry in link.collision:
        surface = _RUBBER if geometry.is_pad else {"friction": friction(SHELL_FRICTION)}
        if geometry.file is None:
            add_shape(spec, body, primitive_shape(geometry), **geom_settings, **surface)
            continue
        name, corners = f"mesh {len(spec.meshes)}", convex_hull(geometry).vertices
        spec.add_mesh(name=name, uservert=corners.ravel().tolist(), maxhullvert=MAX_HULL_VERTICES)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **geom_settings, **surface)


def link_bits(robot: Embodiment, names: tuple[str, ...]) -> int:
    """Return the collision bits of these links of the arm. `flange` stands for the tool."""
    return sum(TOOL_BIT if name == FLANGE else 1 << robot.arm_links.index(name) for name in names)


def _collision_bits(robot: Embodiment, link: str) -> dict[str, int]:
    if link in robot.arm_links:
        met = robot.links_met_by(link)
        return {"contype": link_bits(robot, (link,)), "conaffinity": link_bits(robot, met)}
    own, others = _finger_bits(robot).get(link, (0, 0))
    of_arm = link_bits(robot, robot.links_met_by(FLANGE))
    return {"contype": TOOL_BIT | own, "conaffinity": of_arm | others}


def _finger_bits(robot: Embodiment) -> dict[str, tuple[int, int]]:
    """Beyond their roots, a hand's fingers meet each other, and their tips meet the palm."""
    if not robot.finger_joints:
        return {}
    bits, own = {HAND: (PALM_BIT, 0)}, PALM_BIT
    fingers = (PALM_BIT << sum(link.parent == HAND for link in robot.gripper_links) + 1) - 2 * own
    for link in robot.gripper_links[1:]:
        if link.parent == HAND:
            own <<= 1
        else:
            bits[link.name] = own, fingers & ~own | PALM_BIT * bool(link.corners_m)
    return bits


def _add_base_drives(spec: mujoco.MjSpec, robot: Embodiment) -> None:
    kinds, body = mujoco.mjtJoint, spec.body(robot.arm_links[0])
    for axis, name in enumerate(BASE_JOINTS):
        kind = kinds.mjJNT_HINGE if axis == 2 else kinds.mjJNT_SLIDE
        body.add_joint(name=name, type=kind, axis=np.eye(3)[axis])
        _add_motor(spec, robot, robot.kinematics.base.start + axis, name, 0.0)


def _add_motor(
    spec: mujoco.MjSpec, robot: Embodiment, index: int, name: str, rotor_kg_m2: float
) -> None:
    """The actuator's input is stiffness · position + damping · velocity, of the reference."""
    joint, motors = spec.joint(name), robot.motors
    joint.range = (robot.limits.lower_rad[index], robot.limits.upper_rad[index])
    joint.armature, joint.actgravcomp = rotor_kg_m2, True
    joint.actfrcrange = (-motors.torque_nm[index], motors.torque_nm[index])
    motor = _add_actuator(spec, name)
    motor.biasprm[1:3] = (-motors.stiffness_nm_rad[index], -motors.damping_nm_s_rad[index])


def _add_finger_drives(spec: mujoco.MjSpec, rig: Rig) -> None:
    robot = rig.embodiment
    if robot.finger_joints:
        for index, link in enumerate(robot.gripper_links[1:], robot.kinematics.fingers.start):
            _add_motor(spec, robot, index, link.name, FINGER_ROTOR_KG_M2)
            joint = spec.joint(link.name)
            most_nm = min(joint.actfrcrange[1], rig.gripper.force_n * FINGER_LEVER_M)
            joint.actfrcrange = (-most_nm, most_nm)
        return
    slides = finger_slides(robot) or [_add_opening_slide(spec, finger) for finger in FINGERS]
    for slide in slides:
        _add_finger_motor(spec, rig, slide)
    _couple(spec, slides[0], slides[1], (0, 1))
    for link in robot.links:
        if link.joint and link.joint.follows and link.name not in slides:
            _couple(spec, link.name, slides[FINGERS.index(link.part)], link.joint.follows)
            rate = np.ptp(np.polyval(link.joint.follows[::-1], [0, robot.finger_travel_m]))
            spec.joint(link.name).armature = _LINKAGE_MASS_KG * (robot.finger_travel_m / rate) ** 2


def _add_opening_slide(spec: mujoco.MjSpec, finger: str) -> str:
    """A linkage has no joint that is its opening, so an empty body on a slide stands for it."""
    name = f"{finger}_0"
    body = spec.body(HAND).add_body(name=name, explicitinertial=True, mass=1e-6, inertia=[1e-9] * 3)
    # On a fixed hand MuJoCo would take a centred body for a point mass, ignore the drive's inertia,
    # and so make the linkage's constraints soft.
    body.ipos = (0, 0, 0.001)
    body.add_joint(name=name, type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, 1, 0))
    return name


def _add_finger_motor(spec: mujoco.MjSpec, rig: Rig, name: str) -> None:
    """The motor pushes with the rig's force, which viscous drag balances at the rig's speed."""
    joint, force_n = spec.joint(name), rig.gripper.force_n
    joint.range, joint.armature = (0, rig.embodiment.finger_travel_m), FINGER_DRIVE_MASS_KG
    joint.damping[0] = force_n / (rig.gripper.speed_m_s / 2)
    motor = _add_actuator(spec, name)
    motor.forcerange = (-force_n, force_n)
    motor.gainprm[0] = force_n / _FINGER_BRAKING_M
    motor.biasprm[1] = -force_n / _FINGER_BRAKING_M


def _couple(spec: mujoco.MjSpec, follower: str, leader: str, polynomial: tuple[float, ...]) -> None:
    equality = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=follower, name2=leader)
    equality.data[: len(polynomial)] = polynomial


def _add_actuator(spec: mujoco.MjSpec, joint: str) -> mujoco.MjsActuator:
    return spec.add_actuator(
        target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, biastype=mujoco.mjtBias.mjBIAS_AFFINE
    )
