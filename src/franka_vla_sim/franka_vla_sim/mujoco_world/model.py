"""A rig and a layout as a MuJoCo model."""

from typing import Any

import mujoco

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_sim.cell import solid_table
from franka_vla_sim.layout import Joint, Layout, Part, Shape
from franka_vla_sim.meshes.solids import convex_pieces, volume_m3
from franka_vla_sim.mujoco_world.geoms import (
    ARM_BITS,
    FREE_BIT,
    JOINTED_BIT,
    STIFF_IMPEDANCE,
    STIFF_REFERENCE,
    add_shape,
    friction,
    placed,
)
from franka_vla_sim.mujoco_world.robot import add_robot, link_bits
from franka_vla_sim.robot.bodies import WRIST_CAMERA
from franka_vla_sim.world import PHYSICS_RATE_HZ

SUBSTEPS = 8
TABLE = "table"

# Any stiffer, and a pushed object hops across the table instead of sliding.
_CONTACT_REFERENCE = (0.01, 1.0)
_CONTACT_IMPEDANCE = (0.9, 0.995, 0.0005, 0.5, 2.0)
_RIGID_IMPEDANCE = (0.9999, 0.9999, 0.001, 0.5, 2.0)
_FRICTION_HARDNESS = 20.0
_NO_SLIP_PASSES = 2


def robot_spec(rig: Rig) -> mujoco.MjSpec:
    """Return the solver's settings and the robot, which every layout starts from."""
    spec = solver_spec()
    add_robot(spec, rig)
    return spec


def solver_spec() -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.usethread = False
    spec.option.timestep = 1 / (PHYSICS_RATE_HZ * SUBSTEPS)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.fricmix = mujoco.mjtFricMix.mjFRICMIX_GEOMETRIC
    # MuJoCo's soft friction lets a held object creep; hard cones and no-slip passes stop it.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = _FRICTION_HARDNESS
    spec.option.noslip_iterations = _NO_SLIP_PASSES
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_PRIMALNOSLIP
    default = spec.default
    default.geom.solref, default.geom.solimp = _CONTACT_REFERENCE, _CONTACT_IMPEDANCE
    default.equality.solref = STIFF_REFERENCE
    default.joint.solref_limit = default.joint.solref_friction = STIFF_REFERENCE
    default.equality.solimp = default.joint.solimp_limit = STIFF_IMPEDANCE
    default.joint.solimp_friction = _RIGID_IMPEDANCE
    return spec


def compiled(spec: mujoco.MjSpec) -> mujoco.MjModel:
    try:
        return spec.compile()
    except ValueError as error:
        cause = " ".join(str(error).removeprefix("Error:").split())
        raise InputError(f"MuJoCo cannot build the scene: {cause}. Correct that part.") from error


def layout_spec(robot: mujoco.MjSpec, rig: Rig, layout: Layout) -> mujoco.MjSpec:
    """Return the robot with the table and the parts. Each body has the name used in `Contact`."""
    spec = robot.copy()
    for link, friction_nm in zip(
        rig.embodiment.arm_links[1:], layout.arm_flaws.friction_nm, strict=False
    ):
        spec.joint(link).frictionloss = friction_nm
    table = spec.worldbody.add_body(name=TABLE)
    plan, embodiment = layout.floor_plan, rig.embodiment
    # A base can drive any link into a counter.
    spared = 0 if plan else link_bits(embodiment, embodiment.grounded_links)
    surface: dict[str, Any] = {
        "friction": friction(layout.table_friction),
        "contype": 0,
        "conaffinity": ARM_BITS & ~spared | FREE_BIT,
    }
    if plan or rig.workspace.table_edges:
        add_shape(spec, table, solid_table(rig, layout), **surface)
    else:
        table.pos = (0, 0, rig.workspace.table_z_m)
        table.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), **surface)
    for name, shapes in plan.solids().items() if plan else ():
        body = spec.worldbody.add_body(name=name)
        for shape in shapes:
            add_shape(spec, body, shape, **surface)
    for part in layout.parts:
        if spec.body(part.name) is not None or part.name == WRIST_CAMERA:
            raise InputError(f"The name '{part.name}' is taken. Give each part a name of its own.")
        add_part(spec, part)
    return spec


def add_part(spec: mujoco.MjSpec, part: Part) -> None:
    body = spec.worldbody.add_body(name=part.name, **placed(part.pose))
    if isinstance(part.mobility, Joint):
        _add_joint(body, part.mobility)
    elif part.mobility == "free":
        body.add_freejoint()
    solid = solid_pieces(part)
    volumes = [volume_m3(shape) for shape in solid]
    for shape, volume in zip(solid, volumes, strict=True):
        can_roll = part.mobility == "free" and shape.kind != "box"
        add_shape(
            spec,
            body,
            shape,
            mass=part.mass_kg * volume / sum(volumes),
            friction=friction(part.friction),
            condim=6 if can_roll else 3,
            **(_collision_bits(part) if shape.collides else {"contype": 0, "conaffinity": 0}),
        )


def solid_pieces(part: Part) -> list[Shape]:
    """Return the convex pieces that collide or, if none do, those that give the part its mass."""
    return convex_pieces([shape for shape in part.shapes if shape.collides] or part.shapes)


def _collision_bits(part: Part) -> dict[str, Any]:
    if isinstance(part.mobility, Joint):
        return {"contype": JOINTED_BIT, "conaffinity": ARM_BITS | FREE_BIT | JOINTED_BIT}
    return {
        "contype": FREE_BIT if part.mobility == "free" else 0,
        "conaffinity": ARM_BITS | FREE_BIT,
    }


def _add_joint(body: mujoco.MjsBody, joint: Joint) -> None:
    kinds = mujoco.mjtJoint
    added = body.add_joint(
        name=body.name,
        type=kinds.mjJNT_SLIDE if joint.kind == "slide" else kinds.mjJNT_HINGE,
        axis=joint.axis,
        range=joint.range,
        frictionloss=joint.dry_friction,
    )
    added.damping[0] = joint.damping
