"""Furniture with one moving part. Each faces +x; the splits differ in size and in the handle."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Joint, Shape
from franka_vla_sim.objects.item import Interior, Item
from franka_vla_sim.objects.shapes import at, box, cylinder, from_above, rim, sphere
from franka_vla_sim.scene_options import Split

DRAWER_TRAVEL_M = 0.12
LID_TRAVEL_RAD = 1.4
WALL_M = 0.008
_GAP_M = 0.002
_HANDLE_REACH_M = 0.046
"""From a drawer's front to where it is gripped: enough for the thickness of the hand."""
_HANDLE_BELOW_TOP_M = 0.05
"""At most, on tall furniture, so that the wrist camera passes over it."""
_HEADROOM_M = 0.016
_ROOMY_DRAWER_M = 0.19
"""A hand fits between this drawer's front and its cabinet."""
_LID_LEAN_RAD = 0.55
"""The hand leans forwards on a closed lid, so that it leans back no farther on an open one."""

# The least and the greatest depth, width and height.
_CABINETS_M = {
    "seen": ((0.15, 0.15, 0.075), (0.17, 0.19, 0.095)),
    "unseen": ((0.17, 0.19, 0.1), (0.19, 0.23, 0.125)),
}
_CHESTS_M = {
    "seen": ((0.11, 0.13, 0.055), (0.13, 0.16, 0.075)),
    "unseen": ((0.135, 0.17, 0.08), (0.15, 0.2, 0.1)),
}


@dataclass(frozen=True, eq=False)
class Fixture:
    """A piece of furniture: its fixed body, its moving part, and where that is gripped."""

    body: Item
    moving: Item
    body_T_moving: FloatArray
    grasp: FloatArray
    """The tool centre point on the handle, in the moving part's frame."""
    opened: float
    """Where an expert leaves the joint to open it, in metres or radians. Zero is shut."""
    distance_m: tuple[float, float]
    """How far from the arm's base it may stand."""
    turn_rad: tuple[float, float]
    """Which way it may face, from straight away from the base, for the wrist to follow it."""


def cabinet(
    random: Generator,
    split: Split,
    start_m: float = 0.0,
    holding: Item | None = None,
    stem_m: float = 0.0,
) -> Fixture:
    """Return a cabinet with one drawer.

    Args:
        random: The stage's.
        split: The stage's. It decides the size and the handle.
        start_m: How far the drawer stands open.
        holding: Makes the drawer big enough to shut on this item, and lets it come far enough out
            to put the item in.
        stem_m: How much farther than usual the handle stands out, for thick fingers.
    """
    depth, width, height = random.uniform(*_CABINETS_M[split])
    travel_m, opened_m = DRAWER_TRAVEL_M, 0.9 * DRAWER_TRAVEL_M
    if holding:
        room_m = 2 * holding.radius_m + 0.07
        depth, width = max(depth, _ROOMY_DRAWER_M, room_m), max(width, room_m)
        height = max(height, holding.height_m + 3 * WALL_M + _HEADROOM_M)
        travel_m, opened_m = depth - 0.025, depth - 0.03
    inner_width, inner_height = width - 2 * WALL_M, height - 2 * WALL_M
    length, across = depth - WALL_M - _GAP_M, inner_width - 2 * _GAP_M
    front, side_m = length / 2 + WALL_M, 0.7 * inner_height
    grip_z = max(inner_height / 2, inner_height - _HANDLE_BELOW_TOP_M if holding else 0)
    drawer = (
        box(length, across, WALL_M / 2),
        *rim(length, across, side_m, WALL_M / 2, z=WALL_M / 2),
        box(WALL_M, across, inner_height - 2 * _GAP_M, at(x=front - WALL_M / 2)),
    )
    handle, grasp = front_handle(random, split, front, 0.0, grip_z, stem_m)
    runner = Joint("slide", (1, 0, 0), (0, travel_m), start_m, damping=5, dry_friction=2.5)
    exposed_m = opened_m - WALL_M / 2
    interior = Interior(
        floor_m=WALL_M / 2,
        rim_m=WALL_M / 2 + side_m,
        radius_m=min(across - WALL_M, exposed_m) / 2,
        centre_m=((length - WALL_M - exposed_m) / 2, 0.0),
    )
    return Fixture(
        Item("cabinet", carcass(depth, width, height), mobility="fixed"),
        Item("drawer", (*drawer, *handle), mass_kg=0.3, mobility=runner, interior=interior),
        at(x=(depth - length) / 2, z=WALL_M + _GAP_M),
        grasp,
        opened_m,
        distance_m=(0.35, 0.41) if holding else (0.37, 0.46),
        turn_rad=(-1.1, 1.1),
    )


def chest(random: Generator, split: Split, start_rad: float, stem_m: float = 0.0) -> Fixture:
    """Return a box whose lid stands open by `start_rad`. Its stiff hinge holds any angle."""
    depth, width, height = random.uniform(*_CHESTS_M[split])
    shell = box(depth, width, WALL_M), *rim(depth, width, height - WALL_M, WALL_M, z=WALL_M)
    handle, grasp = lid_handle(random, split, depth - 0.02, _LID_LEAN_RAD, stem_m)
    hinge = Joint("hinge", (0, -1, 0), (0, LID_TRAVEL_RAD), start_rad, 0.02, dry_friction=0.15)
    return Fixture(
        Item("box", shell, mobility="fixed"),
        Item("lid", (box(depth, width, WALL_M, at(x=depth / 2)), *handle), 0.05, hinge),
        at(x=-depth / 2, z=height),
        grasp,
        opened=np.radians(72),
        distance_m=(0.52, 0.63),
        turn_rad=(1.1, 1.8),
    )


def carcass(depth: float, width: float, height: float) -> tuple[Shape, ...]:
    """Return the five boards of a case that is open towards +x."""
    inner_width, inner_height = width - 2 * WALL_M, height - 2 * WALL_M
    return (
        *(box(depth, width, WALL_M, at(z=z)) for z in (0, height - WALL_M)),
        *(
            box(depth, WALL_M, inner_height, at(y=side * (width - WALL_M) / 2, z=WALL_M))
            for side in (1, -1)
        ),
        box(WALL_M, inner_width, inner_height, at(x=(WALL_M - depth) / 2, z=WALL_M)),
    )


def front_handle(
    random: Generator, split: Split, x: float, y: float, z: float, stem_m: float = 0.0
) -> tuple[list[Shape], FloatArray]:
    """Return a tab or a knob that sticks out along +x from this point, and the grasp on it."""
    stems = [cylinder(0.012, stem_m, at(x, y, z, pitch=np.pi / 2))] if stem_m else []
    x += stem_m
    if split == "seen":
        handle = [box(0.06, random.uniform(0.014, 0.024), 0.022, at(x + 0.03, y, z - 0.011))]
    else:
        stem = cylinder(0.012, _HANDLE_REACH_M, at(x, y, z, pitch=np.pi / 2))
        knob = at(x + _HANDLE_REACH_M, y, z - 0.012)
        handle = [stem, cylinder(random.uniform(0.026, 0.034), 0.024, knob)]
    return [*handle, *stems], from_above(x + _HANDLE_REACH_M, y, z)


def lid_handle(
    random: Generator, split: Split, x: float, lean_rad: float, stem_m: float = 0.0
) -> tuple[list[Shape], FloatArray]:
    """Return a tab or a knob that stands on a lid, and the grasp on it."""
    stems = [cylinder(0.012, stem_m, at(x, z=WALL_M))] if stem_m else []
    foot, grip_z = at(x, z=WALL_M + stem_m), WALL_M + stem_m + 0.024
    if split == "seen":
        handle = [box(0.028, random.uniform(0.014, 0.024), 0.036, foot)]
    else:
        diameter = random.uniform(0.026, 0.032)
        handle = [cylinder(0.012, 0.02, foot), sphere(diameter, at(x, z=grip_z - diameter / 2))]
    return [*handle, *stems], from_above(x, z=grip_z, pitch=lean_rad)
