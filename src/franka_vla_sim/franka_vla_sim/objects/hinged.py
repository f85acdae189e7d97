"""More fixtures that turn on a stiff hinge: doors, laptops, lidded bins and levers."""

from math import cos, pi, radians

import numpy as np
from numpy.random import Generator

from franka_vla_sim.layout import Joint, Shape
from franka_vla_sim.objects.containers import ring
from franka_vla_sim.objects.fixtures import WALL_M, Fixture, carcass, front_handle, lid_handle
from franka_vla_sim.objects.item import Interior, Item
from franka_vla_sim.objects.shapes import at, box, cylinder, from_above, rim, sphere
from franka_vla_sim.scene_options import Split

SCREEN_M = 0.008
"""The thickness of a laptop's lid."""
LEVER_THROW_RAD = radians(60)
_BIN_LEAN_RAD = 0.85
"""Half of the lid's swing, so that the hand leans as far forwards as it will backwards."""

# The least and the greatest depth, width and height.
_CUPBOARDS_M = {
    "seen": ((0.11, 0.14, 0.13), (0.13, 0.17, 0.16)),
    "unseen": ((0.13, 0.17, 0.165), (0.15, 0.19, 0.19)),
}
_LAPTOPS_M = {
    "seen": ((0.16, 0.23, 0.012), (0.18, 0.26, 0.016)),
    "unseen": ((0.185, 0.265, 0.018), (0.2, 0.29, 0.024)),
}
_BINS_M = {
    "seen": ((0.18, 0.15, 0.095), (0.19, 0.18, 0.11)),
    "unseen": ((0.19, 0.19, 0.11), (0.2, 0.2, 0.12)),
}


def cupboard(
    random: Generator, split: Split, start_rad: float = 0.0, stem_m: float = 0.0
) -> Fixture:
    """Return a cabinet whose door, hinged on the left or the right, stands open by `start_rad`."""
    depth, width, height = random.uniform(*_CUPBOARDS_M[split])
    side = 1 if random.random() < 0.5 else -1
    leaf = box(WALL_M, width, height - WALL_M, at(WALL_M / 2, -side * width / 2, WALL_M))
    handle, grasp = front_handle(
        random, split, WALL_M, side * (0.022 - width), height - 0.03, stem_m
    )
    shelf = box(depth - WALL_M, width - 2 * WALL_M, WALL_M / 2, at(z=height / 2))
    hinge = Joint("hinge", (0, 0, side), (0, radians(100)), start_rad, 0.02, dry_friction=0.15)
    # It is turned against the door's swing, which the wrist must follow.
    turn = sorted((-side * 1.2, -side * 0.2))
    return Fixture(
        Item("cabinet", (*carcass(depth, width, height), shelf), mobility="fixed"),
        Item("door", (leaf, *handle), 0.1, hinge),
        at(depth / 2, side * width / 2),
        grasp,
        opened=radians(80),
        distance_m=(0.38, 0.45),
        turn_rad=(turn[0], turn[1]),
    )


def laptop(random: Generator, split: Split, start_rad: float) -> Fixture:
    """Return a laptop whose lid stands open by `start_rad`. The grasp is on the lid's edge."""
    depth, width, height = random.uniform(*_LAPTOPS_M[split])
    rows, columns = (4, 9) if split == "seen" else (5, 11)
    pitch_x, pitch_y = 0.5 * depth / rows, 0.86 * width / columns
    keys = (
        box(0.7 * pitch_x, 0.75 * pitch_y, 0.002, at(x, y, height))
        for x in -0.42 * depth + (np.arange(rows) + 0.5) * pitch_x
        for y in (np.arange(columns) - (columns - 1) / 2) * pitch_y
    )
    pad = box(0.26 * depth, 0.3 * width, 0.001, at(0.29 * depth, z=height))
    trim = tuple(Shape(each.kind, each.size_m, each.pose, collides=False) for each in (*keys, pad))
    hinge = Joint("hinge", (0, -1, 0), (0, radians(125)), start_rad, 0.02, dry_friction=0.25)
    screen = box(depth, width, SCREEN_M, at(x=depth / 2))
    return Fixture(
        Item("laptop", (box(depth, width, height), *trim), mobility="fixed", colour="grey"),
        Item("screen", (screen,), 0.06, hinge, colour="black"),
        at(x=-depth / 2, z=height + 0.002),
        at(depth - 0.014, z=SCREEN_M / 2, pitch=pi / 2) @ from_above(yaw=-pi / 2),
        opened=radians(105),
        distance_m=(0.48, 0.56),
        turn_rad=(1.2, 1.8),
    )


def lidded_bin(random: Generator, split: Split, holding: Item | None = None) -> Fixture:
    """Return a shut bin, square if seen and round if not, with room for the item `holding`."""
    depth, width, height = random.uniform(*_BINS_M[split])
    if holding:
        room_m = 2 * holding.radius_m + 0.05
        depth, width = max(depth, room_m), max(width, room_m)
        height = max(height, holding.height_m + 3 * WALL_M)
    if split == "seen":
        shell = box(depth, width, WALL_M), *rim(depth, width, height - WALL_M, WALL_M, z=WALL_M)
        lid, radius_m = box(depth, width, WALL_M, at(x=depth / 2)), min(depth, width) / 2 - WALL_M
    else:
        radius_m = depth / 2 * cos(pi / 16) - 0.005
        shell = cylinder(depth, WALL_M), *ring(16, radius_m, radius_m, height - WALL_M, WALL_M)
        lid = cylinder(depth, WALL_M, at(x=depth / 2))
    handle, grasp = lid_handle(random, split, depth - 0.018, _BIN_LEAN_RAD)
    hinge = Joint("hinge", (0, -1, 0), (0, radians(105)), 0.0, 0.02, dry_friction=0.2)
    return Fixture(
        Item("bin", shell, mobility="fixed", interior=Interior(WALL_M, height, radius_m)),
        Item("lid", (lid, *handle), 0.05, hinge),
        at(x=-depth / 2, z=height),
        grasp,
        opened=radians(98),
        distance_m=(0.46, 0.53),
        turn_rad=(1.3, 1.8),
    )


def lever(random: Generator, split: Split) -> Fixture:
    """Return a lever that leans towards +x, and swings back as far. Its grip is a ball or a bar."""
    if split == "seen":
        length, grip_m = random.uniform((0.1, 0.028), (0.125, 0.034))
        base = box(0.11, 0.08, 0.035)
        arm = cylinder(0.012, length), sphere(grip_m, at(z=length - grip_m / 2))
    else:
        length, grip_m = random.uniform((0.13, 0.018), (0.15, 0.024))
        base = cylinder(0.11, 0.04)
        arm = box(0.016, 0.008, length), box(0.05, grip_m, 0.024, at(z=length - 0.012))
    hinge = Joint("hinge", (0, -1, 0), (0, LEVER_THROW_RAD), 0.0, 0.02, dry_friction=0.25)
    return Fixture(
        Item("base", (base,), mobility="fixed"),
        Item("lever", arm, 0.06, hinge),
        at(z=0.025, pitch=LEVER_THROW_RAD / 2),
        from_above(z=length),
        opened=LEVER_THROW_RAD - radians(3),
        distance_m=(0.46, 0.58),
        turn_rad=(1.2, 1.9),
    )
