"""Convex pieces for generated objects. All lengths here are in millimetres."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Rgb, Shape
from franka_vla_sim.meshes.solids import hull

type Point = Sequence[float] | FloatArray
type Profile = Sequence[tuple[float, float]] | FloatArray
"""An outline to turn about an axis: radius and height."""

WHITE: Rgb = (0.93, 0.93, 0.9)
BLACK: Rgb = (0.09, 0.09, 0.1)
STEEL: Rgb = (0.7, 0.72, 0.75)
LEAF: Rgb = (0.2, 0.45, 0.15)
BARK: Rgb = (0.3, 0.2, 0.1)

_SIDES = 16


def varied(colour: Rgb, random: Generator) -> Rgb:
    """Return a natural colour as one specimen has it."""
    red, green, blue = (colour * random.uniform(0.88, 1.1, 3)).clip(0, 1).round(3).tolist()
    return red, green, blue


def solid(points: Iterable[Point], colour: Rgb | None = None) -> Shape:
    """Return the hull of some points. Without a colour it has that of the whole object."""
    points_m = np.array(list(points)) / 1000
    return replace(hull(points_m[np.sort(ConvexHull(points_m).vertices)]), colour=colour)


def turned(profile: Profile, colour: Rgb | None = None, at: Point = (0, 0, 0)) -> Shape:
    """Return an upright solid of revolution."""
    return solid((p + at for r, z in profile for p in _ring(r, z)), colour)


def lying(profile: Profile, axis_z: float, colour: Rgb | None = None) -> Shape:
    """Return a solid of revolution along x. It rests on a facet, so it does not roll by itself."""
    points = (p for radius, x in profile for p in _ring(radius, x))
    return solid(((x, y, z + axis_z) for y, z, x in points), colour)


def hollow(profile: Profile, wall: float, colour: Rgb | None = None) -> list[Shape]:
    """Return the staves of an open vessel's wall, from its outside."""
    edges = np.linspace(0, 2 * np.pi, _SIDES + 1)
    return [
        solid(
            (
                ((r - inset) * np.cos(turn), (r - inset) * np.sin(turn), z)
                for (r, z), inset, turn in product(band, (0, wall), sides)
            ),
            colour,
        )
        for band in pairwise(profile)
        for sides in pairwise(edges)
    ]


def slab(
    size: Point,
    colour: Rgb | None = None,
    at: Point = (0, 0, 0),
    corner: float = 2,
    edge: float = 1,
) -> Shape:
    """Return a box that stands on `at`, with round corners and bevelled edges."""
    length, width, height = size
    points = [
        (sx * (length / 2 - corner + r * np.cos(t)), sy * (width / 2 - corner + r * np.sin(t)), z)
        for sx, sy, t in product((1, -1), (1, -1), np.linspace(0, np.pi / 2, 4))
        for r, z in (
            (corner - edge, 0), (corner, edge), (corner, height - edge), (corner - edge, height),
        )
    ]  # fmt: skip
    return solid(np.add(points, at), colour)


def oval(size: Point, colour: Rgb | None = None, at: Point = (0, 0, 0), taper: float = 0) -> Shape:
    """Return an egg that rests on a small flat at `at`. With `taper`, its +x end is thinner."""
    unit = np.array([p for t in np.linspace(-1.15, 1.35, 7) for p in _ring(np.cos(t), np.sin(t))])
    unit[:, 1] *= 1 - taper * unit[:, 0]
    unit[:, 2] = 2 * (unit[:, 2] - unit[0, 2]) / np.ptp(unit[:, 2])
    return solid(unit * size / 2 + at, colour)


def tube(points: Sequence[Point], radii: Point | float, colour: Rgb | None = None) -> list[Shape]:
    """Return a bent rod, as one piece for each stretch between two points."""
    centres = np.array(points, float)
    rings = [
        Rotation.align_vectors(along, (0, 0, 1))[0].apply(_ring(radius, 0, 10)) + centre
        for centre, along, radius in zip(
            centres,
            np.gradient(centres, axis=0),
            np.broadcast_to(radii, len(centres)),
            strict=True,
        )
    ]
    return [solid(np.vstack(both), colour) for both in pairwise(rings)]


def _ring(radius: float, z: float, sides: int = _SIDES) -> FloatArray:
    turns = 2 * np.pi * (np.arange(sides) + 0.5) / sides
    return np.column_stack([radius * np.cos(turns), radius * np.sin(turns), np.full(sides, z)])
