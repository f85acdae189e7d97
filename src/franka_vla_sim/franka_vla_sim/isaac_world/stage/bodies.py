"""A rig and a layout as the half of the stage that PhysX simulates."""

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_sim.cell import solid_table
from franka_vla_sim.isaac_world.physics import SUBSTEP_S
from franka_vla_sim.isaac_world.stage.joints import add_articulation, add_joint, weld
from franka_vla_sim.isaac_world.stage.prims import apply_schema
from franka_vla_sim.isaac_world.stage.rigid import (
    PHYSICS_PATH,
    add_body,
    add_collider,
    pass_through,
)
from franka_vla_sim.isaac_world.stage.robot import add_robot
from franka_vla_sim.layout import Joint, Layout, Part, Shape
from franka_vla_sim.meshes.solids import convex_pieces

_GRAVITY_M_S2 = 9.81
_ROLLING_DAMPING_PER_S = 5.0
"""PhysX has no rolling friction, and without this a ball would never come to rest."""


def add_bodies(stage: Usd.Stage, rig: Rig, layout: Layout) -> dict[str, str]:
    """Return each body's path by its name: the robot, the parts, and the table."""
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdPhysics.SetStageKilogramsPerUnit(stage, 1.0)
    UsdGeom.Xform.Define(stage, PHYSICS_PATH).CreateVisibilityAttr(UsdGeom.Tokens.invisible)
    _add_scene(stage)
    paths = add_robot(stage, rig, np.array(layout.start_rad), layout.arm_flaws.friction_nm)
    table = _table(rig, layout)
    for index, part in enumerate((*layout.parts, table)):
        if part.name in paths:
            raise InputError(f"The name '{part.name}' is taken. Give each part a name of its own.")
        paths[part.name] = _add_part(stage, f"{PHYSICS_PATH}/part{index:03}", part)
    grounded = [paths[link] for link in rig.embodiment.grounded_links]
    pass_through(stage.GetPrimAtPath(paths[table.name]), grounded)
    fixed = [paths[part.name] for part in (*layout.parts, table) if part.mobility == "fixed"]
    for part in layout.parts:
        if isinstance(part.mobility, Joint):
            pass_through(stage.GetPrimAtPath(paths[part.name]), fixed)
    return paths


def _add_scene(stage: Usd.Stage) -> None:
    scene = UsdPhysics.Scene.Define(stage, f"{PHYSICS_PATH}/scene")
    scene.CreateGravityDirectionAttr(Gf.Vec3f(0, 0, -1))
    scene.CreateGravityMagnitudeAttr(_GRAVITY_M_S2)
    apply_schema(
        scene.GetPrim(),
        "PhysxSceneAPI",
        "physxScene",
        timeStepsPerSecond=np.uint32(round(1 / SUBSTEP_S)),
        solverType="TGS",
        broadphaseType="MBP",
        enableGPUDynamics=False,
        enableExternalForcesEveryIteration=True,
    )


def _table(rig: Rig, layout: Layout) -> Part:
    slab = solid_table(rig, layout)
    return Part(
        "table",
        (Shape("box", slab.size_m),),
        slab.pose,
        (1, 1, 1),
        "fixed",
        friction=layout.table_friction,
    )


def _add_part(stage: Usd.Stage, path: str, part: Part) -> str:
    if isinstance(part.mobility, Joint):
        body = _add_jointed_body(stage, path, part, part.mobility)
    else:
        can_roll = any(shape.kind != "box" for shape in part.shapes)
        damping = _ROLLING_DAMPING_PER_S if can_roll else 0.0
        body = add_body(stage, path, part.pose.matrix, angularDamping=damping)
        # Unlike a static collider, a kinematic body has one path to report contacts by.
        UsdPhysics.RigidBodyAPI(body).CreateKinematicEnabledAttr(part.mobility == "fixed")
    UsdPhysics.MassAPI.Apply(body).CreateMassAttr(part.mass_kg)
    for shape in convex_pieces(part.shapes):
        if shape.collides:
            add_collider(body, shape, part.friction)
    return str(body.GetPath())


def _add_jointed_body(stage: Usd.Stage, path: str, part: Part, joint: Joint) -> Usd.Prim:
    """Only a joint of an articulation has dry friction, so the part gets one of its own."""
    add_articulation(stage, path)
    anchor = add_body(stage, f"{path}/anchor", part.pose.matrix)
    mass = UsdPhysics.MassAPI.Apply(anchor)
    mass.CreateMassAttr(1.0)
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(1.0))
    mass.CreatePrincipalAxesAttr(Gf.Quatf(1.0))
    weld(None, anchor, part.pose.matrix)
    start = part.pose.matrix @ joint.motion(joint.start)
    body = add_body(stage, f"{path}/moving", start, angularDamping=0.0)
    add_joint("joint", anchor, body, np.eye(4), joint)
    return body
