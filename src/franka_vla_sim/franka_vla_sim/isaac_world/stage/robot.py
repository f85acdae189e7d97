"""The arm and the hand as one PhysX articulation, from the same figures as in MuJoCo."""

from itertools import pairwise

import numpy as np
from pxr import Gf, Usd, UsdPhysics

from franka_vla_core.arrays import FloatArray
from franka_vla_core.limits import FINGER_TRAVEL_M, JOINT_COUNT
from franka_vla_core.overshoot import DAMPING_NM_S_RAD, STIFFNESS_NM_RAD
from franka_vla_core.rig import Rig
from franka_vla_sim import panda_description as panda
from franka_vla_sim import panda_dynamics as dynamics
from franka_vla_sim.isaac_world.conventions import quaternion_wxyz
from franka_vla_sim.isaac_world.physics import JOINT_NAMES
from franka_vla_sim.isaac_world.stage.joints import Motor, add_articulation, add_joint, mimic, weld
from franka_vla_sim.isaac_world.stage.rigid import (
    PHYSICS_PATH,
    add_body,
    add_collider,
    add_hull,
    pass_through,
)
from franka_vla_sim.layout import Joint
from franka_vla_sim.mesh_files import read_mesh
from franka_vla_sim.wrist_camera import WRIST_CAMERA, WRIST_CAMERA_MASS_KG, wrist_camera_shapes

ROBOT_PATH = f"{PHYSICS_PATH}/robot"

_HAND_LINK = len(panda.ARM_LINKS)
_PAD_PATCH_M = 0.004


def add_robot(stage: Usd.Stage, rig: Rig, start_rad: FloatArray) -> dict[str, str]:
    """Return the path of each body. Gravity leaves them alone: that is its compensation."""
    add_articulation(stage, ROBOT_PATH)
    poses = panda.body_poses(start_rad, np.full(2, FINGER_TRAVEL_M))
    at_zero = panda.body_poses(np.zeros(JOINT_COUNT), np.zeros(2))
    bodies = {name: _add_link(stage, name, poses[name]) for name in panda.ROBOT_BODIES}
    weld(None, bodies["link0"], np.eye(4))
    for index, (parent, child) in enumerate(pairwise((*panda.ARM_LINKS, "hand"))):
        link = (bodies[parent], bodies[child], np.linalg.solve(at_zero[parent], at_zero[child]))
        if index < JOINT_COUNT:
            add_joint(JOINT_NAMES[index], *link, *_arm_joint(rig, index, start_rad[index]))
        else:
            weld(*link)
    left, right = (
        add_joint(joint, bodies["hand"], bodies[finger], hand_T_finger, *_finger_joint(rig))
        for joint, finger, hand_T_finger in zip(
            JOINT_NAMES[JOINT_COUNT:], panda.FINGERS, panda.HAND_T_FINGERS, strict=True
        )
    )
    mimic(right, left)
    if wrist_camera_shapes(rig):
        lens = poses["flange"] @ rig.cameras["wrist"].pose.matrix
        bodies[WRIST_CAMERA] = _add_wrist_camera(stage, rig, lens)
        weld(bodies["hand"], bodies[WRIST_CAMERA], np.linalg.solve(poses["hand"], lens))
    paths = {name: str(body.GetPath()) for name, body in bodies.items()}
    for index, body in enumerate(bodies.values()):
        nearest = max(min(index, _HAND_LINK) - dynamics.NEAREST_COLLIDING_LINK + 1, 0)
        pass_through(body, list(paths.values())[nearest:index])
    return paths


def _arm_joint(rig: Rig, index: int, start_rad: float) -> tuple[Joint, Motor]:
    travel = (rig.arm.limits.lower_rad[index], rig.arm.limits.upper_rad[index])
    return (
        Joint("hinge", (0, 0, 1), travel, start_rad, DAMPING_NM_S_RAD[index]),
        Motor(
            STIFFNESS_NM_RAD[index],
            dynamics.TORQUE_LIMIT_NM[index],
            dynamics.ROTOR_INERTIA_KG_M2,
        ),
    )


def _finger_joint(rig: Rig) -> tuple[Joint, Motor]:
    """A velocity drive: free, a finger has the rig's speed; stalled, it has the rig's force."""
    speed_m_s = rig.gripper.speed_m_s / 2
    drag = rig.gripper.force_n / speed_m_s
    return (
        Joint("slide", (0, 1, 0), (0, FINGER_TRAVEL_M), FINGER_TRAVEL_M, drag),
        Motor(inertia=dynamics.FINGER_DRIVE_MASS_KG, velocity=speed_m_s),
    )


def _add_link(stage: Usd.Stage, name: str, pose: FloatArray) -> Usd.Prim:
    body = add_body(stage, f"{ROBOT_PATH}/{name}", pose, disableGravity=True, angularDamping=0.0)
    _set_inertia(body, panda.inertia(name))
    if name not in panda.FINGERS:
        add_hull(body, read_mesh(panda.collision_mesh_file(name)), dynamics.SHELL_FRICTION)
        return body
    *bones, tip = panda.finger_boxes()
    backing, pad = dynamics.backing_and_pad(tip)
    for bone in (*bones, backing):
        add_collider(body, bone, dynamics.SHELL_FRICTION)
    add_collider(body, pad, dynamics.PAD_FRICTION, minTorsionalPatchRadius=_PAD_PATCH_M)
    return body


def _set_inertia(body: Usd.Prim, inertia: panda.Inertia) -> None:
    xx, yy, zz, xy, xz, yz = inertia.tensor_kg_m2
    moments, axes = np.linalg.eigh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
    mass = UsdPhysics.MassAPI.Apply(body)
    mass.CreateMassAttr(inertia.mass_kg)
    mass.CreateCenterOfMassAttr(Gf.Vec3f(*inertia.centre_m))
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*moments))
    mass.CreatePrincipalAxesAttr(Gf.Quatf(*quaternion_wxyz(axes * np.linalg.det(axes))))


def _add_wrist_camera(stage: Usd.Stage, rig: Rig, pose: FloatArray) -> Usd.Prim:
    body = add_body(stage, f"{ROBOT_PATH}/{WRIST_CAMERA}", pose, disableGravity=True)
    UsdPhysics.MassAPI.Apply(body).CreateMassAttr(WRIST_CAMERA_MASS_KG)
    for shape in wrist_camera_shapes(rig):
        add_collider(body, shape, dynamics.SHELL_FRICTION)
    return body
