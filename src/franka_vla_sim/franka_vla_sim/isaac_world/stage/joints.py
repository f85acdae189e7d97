"""Articulations and their joints. Arguments are in SI units; USD counts angles in degrees."""

import math
from dataclasses import dataclass

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.isaac_world.conventions import quaternion_wxyz, z_along
from franka_vla_sim.isaac_world.stage.prims import apply_schema
from franka_vla_sim.isaac_world.stage.rigid import POSITION_ITERATIONS, VELOCITY_ITERATIONS
from franka_vla_sim.layout import Joint


@dataclass(frozen=True)
class Motor:
    """A joint's drive. It pulls towards the start, and the joint's damping towards `velocity`."""

    stiffness: float = 0.0
    max_effort: float = math.inf
    inertia: float = 0.0
    velocity: float = 0.0


NO_MOTOR = Motor()


def add_articulation(stage: Usd.Stage, path: str) -> None:
    root = UsdGeom.Xform.Define(stage, path).GetPrim()
    UsdPhysics.ArticulationRootAPI.Apply(root)
    apply_schema(
        root,
        "PhysxArticulationAPI",
        "physxArticulation",
        enabledSelfCollisions=True,
        sleepThreshold=0.0,
        solverPositionIterationCount=POSITION_ITERATIONS,
        solverVelocityIterationCount=VELOCITY_ITERATIONS,
    )


def weld(parent: Usd.Prim | None, child: Usd.Prim, parent_T_child: FloatArray) -> None:
    """Without a parent, the child is fixed to the world."""
    joint = UsdPhysics.FixedJoint.Define(child.GetStage(), f"{child.GetPath()}_weld")
    _connect(joint, parent, child, parent_T_child, np.eye(4))


def add_joint(
    name: str,
    parent: Usd.Prim,
    child: Usd.Prim,
    parent_T_child: FloatArray,
    joint: Joint,
    motor: Motor = NO_MOTOR,
) -> Usd.Prim:
    """`parent_T_child` holds with the joint at zero."""
    turns = joint.kind == "hinge"
    kind = UsdPhysics.RevoluteJoint if turns else UsdPhysics.PrismaticJoint
    axis, per_unit = ("angular", math.degrees(1)) if turns else ("linear", 1.0)
    added = kind.Define(child.GetStage(), child.GetPath().GetParentPath().AppendChild(name))
    _connect(added, parent, child, parent_T_child, z_along(joint.axis))
    added.CreateAxisAttr(UsdPhysics.Tokens.z)
    added.CreateLowerLimitAttr(joint.range[0] * per_unit)
    added.CreateUpperLimitAttr(joint.range[1] * per_unit)
    prim = added.GetPrim()
    drive = UsdPhysics.DriveAPI.Apply(prim, axis)
    drive.CreateTypeAttr(UsdPhysics.Tokens.force)
    drive.CreateStiffnessAttr(motor.stiffness / per_unit)
    drive.CreateDampingAttr(joint.damping / per_unit)
    drive.CreateMaxForceAttr(motor.max_effort)
    drive.CreateTargetPositionAttr(joint.start * per_unit)
    drive.CreateTargetVelocityAttr(motor.velocity * per_unit)
    start = joint.start * per_unit
    apply_schema(prim, f"PhysicsJointStateAPI:{axis}", f"state:{axis}:physics", position=start)
    apply_schema(
        prim,
        f"PhysxJointAxisAPI:{axis}",
        f"physxJointAxis:{axis}",
        armature=float(motor.inertia),
        staticFrictionEffort=float(joint.dry_friction),
        dynamicFrictionEffort=float(joint.dry_friction),
    )
    return prim


def mimic(follower: Usd.Prim, leader: Usd.Prim, offset: float, ratio: float) -> None:
    """Isaac Sim's PhysX reads Newton's schema for this, as its own importers write it."""
    apply_schema(follower, "NewtonMimicAPI", "newton", mimicCoef0=offset, mimicCoef1=ratio)
    follower.CreateRelationship("newton:mimicJoint", custom=False).AddTarget(leader.GetPath())


def _connect(
    joint: UsdPhysics.Joint,
    parent: Usd.Prim | None,
    child: Usd.Prim,
    parent_T_child: FloatArray,
    child_T_joint: FloatArray,
) -> None:
    if parent is not None:
        joint.CreateBody0Rel().AddTarget(parent.GetPath())
    joint.CreateBody1Rel().AddTarget(child.GetPath())
    parent_T_joint = parent_T_child @ child_T_joint
    joint.CreateLocalPos0Attr(Gf.Vec3f(*parent_T_joint[:3, 3]))
    joint.CreateLocalRot0Attr(Gf.Quatf(*quaternion_wxyz(parent_T_joint)))
    joint.CreateLocalPos1Attr(Gf.Vec3f(*child_T_joint[:3, 3]))
    joint.CreateLocalRot1Attr(Gf.Quatf(*quaternion_wxyz(child_T_joint)))
