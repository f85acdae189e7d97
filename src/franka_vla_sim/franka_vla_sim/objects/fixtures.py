"""Furniture with one moving part. Each faces +x; the splits differ in size and in the handle."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from franka_vla_core.arrays import FloatArray
from franka_vla_sim.layout import Joint
from franka_vla_sim.objects.item import Item, Split
from franka_vla_sim.objects.shapes import at, box, cylinder, from_above, rim, sphere

DRAWER_TRAVEL_M = 0.12
LID_TRAVEL_RAD = 1.4
_WALL_M = 0.008
_GAP_M = 0.002
_HANDLE_REACH_M = 0.046
"""From a drawer's front to where it is gripped: enough for the thickness of the hand."""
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
    body: Item
    moving: Item
    body_T_moving: FloatArray
    grasp: FloatArray
    """The tool centre point on the handle, in the moving part's frame."""
    distance_m: tuple[float, float]
    """How far from the arm's base it may stand."""
    turn_rad: tuple[float, float]
    """Which way it may face, from straight away from the base, for the wrist to follow it."""


def cabinet(random: Generator, split: Split, start_m: float) -> Fixture:
    """Return a cabinet whose drawer stands open by `start_m`."""
    depth, width, height = random.uniform(*_CABINETS_M[split])
    inner_width, inner_height = width - 2 * _WALL_M, height - 2 * _WALL_M
    shell = (
        *(box(depth, width, _WALL_M, at(z=z)) for z in (0, height - _WALL_M)),
        *(
            box(depth, _WALL_M, inner_height, at(y=side * (width - _WALL_M) / 2, z=_WALL_M))
            for side in (1, -1)
        ),
        box(_WALL_M, inner_width, inner_height, at(x=(_WALL_M - depth) / 2, z=_WALL_M)),
    )
    length, across = depth - _WALL_M - _GAP_M, inner_width - 2 * _GAP_M
    front, grip_z = length / 2 + _WALL_M, inner_height / 2
    drawer = (
        box(length, across, _WALL_M / 2),
        *rim(length, across, 0.7 * inner_height, _WALL_M / 2, z=_WALL_M / 2),
        box(_WALL_M, across, inner_height - 2 * _GAP_M, at(x=front - _WALL_M / 2)),
    )
    if split == "seen":
        handle = [
            box(0.06, random.uniform(0.014, 0.024), 0.022, at(front + 0.03, z=grip_z - 0.011))
        ]
    else:
        stem = cylinder(0.012, _HANDLE_REACH_M, at(front, z=grip_z, pitch=np.pi / 2))
        knob = at(front + _HANDLE_REACH_M, z=grip_z - 0.012)
        handle = [stem, cylinder(random.uniform(0.026, 0.034), 0.024, knob)]
    runner = Joint("slide", (1, 0, 0), (0, DRAWER_TRAVEL_M), start_m, damping=5, dry_friction=2.5)
    return Fixture(
        Item("cabinet", shell, mobility="fixed"),
        Item("drawer", (*drawer, *handle), mass_kg=0.3, mobility=runner),
        at(x=(depth - length) / 2, z=_WALL_M + _GAP_M),
        from_above(front + _HANDLE_REACH_M, z=grip_z),
        distance_m=(0.37, 0.46),
        turn_rad=(-1.1, 1.1),
    )


def chest(random: Generator, split: Split, start_rad: float) -> Fixture:
    """Return a box whose lid stands open by `start_rad`. Its stiff hinge holds any angle."""
    depth, width, height = random.uniform(*_CHESTS_M[split])
    shell = box(depth, width, _WALL_M), *rim(depth, width, height - _WALL_M, _WALL_M, z=_WALL_M)
    grip_x, grip_z = depth - 0.02, _WALL_M + 0.024
    foot = at(grip_x, z=_WALL_M)
    if split == "seen":
        handle = [box(0.028, random.uniform(0.014, 0.024), 0.036, foot)]
    else:
        diameter = random.uniform(0.026, 0.032)
        handle = [
            cylinder(0.012, 0.02, foot),
            sphere(diameter, at(grip_x, z=grip_z - diameter / 2)),
        ]
    hinge = Joint("hinge", (0, -1, 0), (0, LID_TRAVEL_RAD), start_rad, 0.02, dry_friction=0.15)
    return Fixture(
        Item("box", shell, mobility="fixed"),
        Item("lid", (box(depth, width, _WALL_M, at(x=depth / 2)), *handle), 0.05, hinge),
        at(x=-depth / 2, z=height),
        from_above(grip_x, z=grip_z, pitch=_LID_LEAN_RAD),
        distance_m=(0.52, 0.63),
        turn_rad=(1.1, 1.8),
    )
