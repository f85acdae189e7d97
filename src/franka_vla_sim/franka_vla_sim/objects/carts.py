"""Things that roll on the floor along x, and have a bar across to hold them by.

The origin is on the floor under the bar, and the rest lies towards +x.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product
from math import pi

from numpy.random import Generator

from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Joint, Shape
from franka_vla_sim.objects.item import Item
from franka_vla_sim.objects.shapes import at, box, cylinder, from_above
from franka_vla_sim.scene_options import Split

CART_TRAVEL_M = 0.5
"""Either way from where it starts."""
_WHEEL_M, _TUBE_M = 0.08, 0.02
_BAR_HEIGHT_M = 0.03
_RUBBER = (0.07, 0.07, 0.07)

type _Body = Callable[[float, float, Generator], list[Shape]]
"""Makes all but the wheels, the uprights and the bar, from the depth and the width."""


def cart(random: Generator, split: Split, handle_m: float) -> tuple[Item, FloatArray]:
    """Return one whose bar is this high above the floor, and the grasp on that bar."""
    noun, body, least_m, most_m = _KINDS[split][random.integers(len(_KINDS[split]))]
    depth, width, thickness = random.uniform((*least_m, 0.018), (*most_m, 0.028))
    sides, foot_m = (
        (-width / 2 + _TUBE_M / 2, width / 2 - _TUBE_M / 2),
        handle_m - _BAR_HEIGHT_M / 2,
    )
    wheels = (
        cylinder(_WHEEL_M, 0.03, at(x, y - 0.015, _WHEEL_M / 2, yaw=pi / 2, pitch=pi / 2))
        for x, y in product((0.04, depth - 0.04), sides)
    )
    shapes = (
        box(thickness, width, _BAR_HEIGHT_M, at(z=foot_m)),
        *(box(_TUBE_M - 0.004, _TUBE_M, foot_m - _WHEEL_M, at(y=y, z=_WHEEL_M)) for y in sides),
        *body(depth, width, random),
        *(replace(wheel, collides=False, colour=_RUBBER) for wheel in wheels),
    )
    wheels_roll = Joint("slide", (1, 0, 0), (-CART_TRAVEL_M, CART_TRAVEL_M), 0, 6, dry_friction=2.5)
    item = Item(noun, shapes, mass_kg=random.uniform(2, 4), mobility=wheels_roll)
    return item, from_above(z=handle_m, yaw=pi / 2)


def _trolley(depth: float, width: float, random: Generator) -> list[Shape]:
    top_m = random.uniform(0.55, 0.7)
    levels_m = ((_WHEEL_M, top_m), (_WHEEL_M, top_m / 2, top_m))[random.integers(2)]
    shelves = (box(depth, width, 0.025, at(depth / 2, z=z)) for z in levels_m)
    return [*shelves, *_front_legs(depth, width, top_m)]


def _chair(depth: float, width: float, random: Generator) -> list[Shape]:
    seat_m = random.uniform(0.42, 0.48)
    slats = (box(0.012, width, 0.06, at(z=seat_m + rise_m)) for rise_m in (0.12, 0.23))
    seat = box(depth, width, 0.05, at(depth / 2, z=seat_m))
    frame = box(depth, width, 0.015, at(depth / 2, z=_WHEEL_M))
    return [seat, frame, *slats, *_front_legs(depth, width, seat_m)]


def _closed_case(depth: float, width: float, random: Generator) -> list[Shape]:
    height = random.uniform(0.5, 0.62)
    lid = box(depth + 0.01, width + 0.01, 0.03, at(depth / 2, z=_WHEEL_M + height - 0.1))
    return [box(depth, width, height, at(depth / 2, z=_WHEEL_M)), replace(lid, colour=_RUBBER)]


def _front_legs(depth: float, width: float, top_m: float) -> list[Shape]:
    x, y = depth - _TUBE_M / 2, width / 2 - _TUBE_M / 2
    return [box(_TUBE_M, _TUBE_M, top_m - _WHEEL_M, at(x, s * y, _WHEEL_M)) for s in (-1, 1)]


# Each with its least and its greatest depth and width.
_KINDS: dict[Split, tuple[tuple[str, _Body, tuple[float, float], tuple[float, float]], ...]] = {
    "seen": (
        ("trolley", _trolley, (0.45, 0.35), (0.7, 0.5)),
        ("chair", _chair, (0.38, 0.38), (0.46, 0.46)),
    ),
    "unseen": (
        ("suitcase", _closed_case, (0.2, 0.32), (0.28, 0.42)),
        ("wheelie bin", _closed_case, (0.4, 0.4), (0.5, 0.5)),
    ),
}
