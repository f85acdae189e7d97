"""The arm, the hand and their motors as a MuJoCo model."""

from itertools import pairwise
from typing import Any

import mujoco
import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.kinematics import FLANGE_T_HAND
from franka_vla_core.limits import FINGER_TRAVEL_M, JOINT_COUNT
from franka_vla_core.overshoot import DAMPING_NM_S_RAD, STIFFNESS_NM_RAD
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_sim import panda_description as panda
from franka_vla_sim.mujoco_world.geoms import (
    HAND_LINK,
    STIFF_IMPEDANCE,
    STIFF_REFERENCE,
    add_shape,
    friction,
    placed,
)
from franka_vla_sim.panda_dynamics import (
    FINGER_DRIVE_MASS_KG,
    NEAREST_COLLIDING_LINK,
    PAD_FRICTION,
    ROTOR_INERTIA_KG_M2,
    SHELL_FRICTION,
    TORQUE_LIMIT_NM,
    backing_and_pad,
)
from franka_vla_sim.wrist_camera import WRIST_CAMERA, WRIST_CAMERA_MASS_KG, wrist_camera_shapes

_FINGER_BRAKING_M = 0.0005
_RUBBER = {
    "friction": friction(PAD_FRICTION),
    "condim": 4,
    "solref": STIFF_REFERENCE,
    "solimp": STIFF_IMPEDANCE,
}


def add_robot(spec: mujoco.MjSpec, rig: Rig) -> None:
    """Add seven joints and then two fingers, each with one actuator, in that order."""
    poses = panda.body_poses(np.zeros(JOINT_COUNT), np.zeros(2))
    chain = (*panda.ARM_LINKS, "hand")
    body = _add_link(spec, spec.worldbody, chain[0], np.eye(4), 0)
    for joint, (parent, name) in enumerate(pairwise(chain)):
        body = _add_link(spec, body, name, np.linalg.inv(poses[parent]) @ poses[name], joint + 1)
        if joint < JOINT_COUNT:
            _add_arm_joint(spec, body, joint, rig)
    for name, hand_T_finger in zip(panda.FINGERS, panda.HAND_T_FINGERS, strict=True):
        _add_finger(spec, _add_body(body, name, hand_T_finger), rig)
    left, right = panda.FINGERS
    spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=left, name2=right).data[:2] = (0, 1)
    _add_wrist_camera(spec, body, rig)


def _add_body(parent: mujoco.MjsBody, name: str, pose: FloatArray) -> mujoco.MjsBody:
    inertia = panda.inertia(name)
    return parent.add_body(
        name=name,
        **placed(Pose.from_matrix(pose)),
        gravcomp=1,
        explicitinertial=True,
        mass=inertia.mass_kg,
        ipos=inertia.centre_m,
        fullinertia=inertia.tensor_kg_m2,
    )


def _add_link(
    spec: mujoco.MjSpec, parent: mujoco.MjsBody, name: str, pose: FloatArray, link: int
) -> mujoco.MjsBody:
    body = _add_body(parent, name, pose)
    spec.add_mesh(name=name, file=str(panda.collision_mesh_file(name)))
    body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, **_shell(link))
    return body


def _shell(link: int) -> dict[str, Any]:
    links_below = (1 << max(link - NEAREST_COLLIDING_LINK + 1, 0)) - 1
    return {"contype": 1 << link, "conaffinity": links_below, "friction": friction(SHELL_FRICTION)}


def _add_arm_joint(spec: mujoco.MjSpec, body: mujoco.MjsBody, joint: int, rig: Rig) -> None:
    """The actuator's input is stiffness · position + damping · velocity, of the reference."""
    limits, torque_nm = rig.arm.limits, TORQUE_LIMIT_NM[joint]
    body.add_joint(
        name=body.name,
        range=(limits.lower_rad[joint], limits.upper_rad[joint]),
        armature=ROTOR_INERTIA_KG_M2,
        actgravcomp=True,
        actfrcrange=(-torque_nm, torque_nm),
    )
    motor = _add_actuator(spec, body.name)
    motor.biasprm[1:3] = (-STIFFNESS_NM_RAD[joint], -DAMPING_NM_S_RAD[joint])


def _add_finger(spec: mujoco.MjSpec, body: mujoco.MjsBody, rig: Rig) -> None:
    """The motor pushes with the rig's force, which viscous drag balances at the rig's speed."""
    force_n = rig.gripper.force_n
    drag = force_n / (rig.gripper.speed_m_s / 2)
    joint = body.add_joint(
        name=body.name,
        type=mujoco.mjtJoint.mjJNT_SLIDE,
        axis=(0, 1, 0),
        range=(0, FINGER_TRAVEL_M),
        armature=FINGER_DRIVE_MASS_KG,
    )
    joint.damping[0] = drag
    motor = _add_actuator(spec, body.name)
    motor.forcerange = (-force_n, force_n)
    motor.gainprm[0] = force_n / _FINGER_BRAKING_M
    motor.biasprm[1] = -force_n / _FINGER_BRAKING_M
    *bones, tip = panda.finger_boxes()
    backing, pad = backing_and_pad(tip)
    for bone in (*bones, backing):
        add_shape(spec, body, bone, **_shell(HAND_LINK))
    add_shape(spec, body, pad, **_shell(HAND_LINK) | _RUBBER)


def _add_actuator(spec: mujoco.MjSpec, joint: str) -> mujoco.MjsActuator:
    return spec.add_actuator(
        target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT, biastype=mujoco.mjtBias.mjBIAS_AFFINE
    )


def _add_wrist_camera(spec: mujoco.MjSpec, hand: mujoco.MjsBody, rig: Rig) -> None:
    shapes = wrist_camera_shapes(rig)
    if not shapes:
        return
    hand_T_lens = np.linalg.inv(FLANGE_T_HAND) @ rig.cameras["wrist"].pose.matrix
    body = hand.add_body(name=WRIST_CAMERA, **placed(Pose.from_matrix(hand_T_lens)), gravcomp=1)
    for shape in shapes:
        add_shape(spec, body, shape, mass=WRIST_CAMERA_MASS_KG / len(shapes), **_shell(HAND_LINK))
