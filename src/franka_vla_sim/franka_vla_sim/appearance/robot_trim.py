"""What a lab's robot has that its model lacks: cables, fittings on its fingers, and lamps."""

from itertools import pairwise

import numpy as np
import trimesh

from franka_vla_core.embodiment.embodiment import Embodiment
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.appearance.furniture import ALUMINIUM, BLACK, dull
from franka_vla_sim.appearance.sketch import Sketch
from franka_vla_sim.layout import Rgb
from franka_vla_sim.rendering.triangles import Triangles

_SEGMENTS = 9
_BARE_TIP_M = 0.008
_LAMP_X_M = -0.01
_MOST_LAMP_STANDOFF_M = 0.012


def arm_cables(robot: Embodiment, seed: int) -> dict[str, Triangles]:
    """Return a slack stretch for each link, from its own joint's axis to that of the next.

    A point on a joint's axis is at rest in both its links, so the stretches always meet.
    """
    random, links = np.random.default_rng(seed), robot.links[1 : len(robot.arm_links)]
    colour, diameter = (
        BLACK if random.random() < 0.8 else dull(random),
        random.uniform(0.005, 0.012),
    )
    ties_m = [
        np.multiply(link.joint.axis, random.uniform(-0.09, 0.09)) for link in links if link.joint
    ]
    shares, cables = np.linspace(0, 1, _SEGMENTS + 1)[:, None], {}
    for (link, start_m), (onward, tie_m) in pairwise(zip(links, ties_m, strict=True)):
        end_m = (onward.pose.matrix @ (*tie_m, 1))[:3]
        aside = _unit(np.cross(end_m - start_m + 1e-6, random.normal(size=3)))
        bulge_m = random.uniform(0.09, 0.16) * np.sin(np.pi * shares) ** 0.6 * aside
        loop_m = 0.04 * np.sin(2 * np.pi * shares) * _unit(start_m - end_m + 1e-6)
        sketch = Sketch()
        sketch.cable(
            start_m + shares * (end_m - start_m) + np.nan_to_num(bulge_m) + loop_m, diameter, colour
        )
        ((_, cables[link.name]),) = sketch.meshes()
    return cables


def finger_fittings(finger: Triangles, hand_T_finger: FloatArray, seed: int) -> Triangles:
    """Return a ribbed sleeve with screws and a wire. The gripping face and the tip stay bare."""
    random, sketch = np.random.default_rng(seed), Sketch(np.linalg.inv(hand_T_finger))
    points_m = finger.vertices[:, :3] @ hand_T_finger[:3, :3].T + hand_T_finger[:3, 3]
    low_m, high_m = points_m.min(axis=0), points_m.max(axis=0)
    side, inner_m = np.sign(points_m[:, 1].mean()), np.abs(points_m[:, 1]).min() + 0.002
    colour, x_m = BLACK if random.random() < 0.8 else dull(random), (low_m[0] + high_m[0]) / 2
    heights_m = np.linspace(low_m[2], high_m[2] - _BARE_TIP_M, random.integers(5, 9))
    for rib, (z_m, next_m) in enumerate(pairwise(heights_m)):
        depth_m, width_m = np.ptp(points_m, axis=0)[:2] + random.uniform(0, (0.026, 0.008))
        width_m *= 1 - 0.4 * rib / len(heights_m)
        y_m = side * (inner_m + width_m / 2)
        sketch.box((depth_m, width_m, 0.8 * (next_m - z_m)), (x_m, y_m, z_m), colour)
        for face in (-1, 1)[: 2 * (rib % 2)]:
            screw = sketch.at(x_m + face * depth_m / 2, y_m, z_m + 0.003, pitch=face * np.pi / 2)
            screw.cylinder(0.0045, 0.0015, (0, 0, 0), ALUMINIUM)
    shares = np.linspace(0, 1, _SEGMENTS + 1)[:, None]
    for face in (-1, 1):
        ends_m = np.array([(x_m, side * (inner_m + 0.012), z_m) for z_m in heights_m[[0, -1]]])
        loop_m = random.uniform((0.02, -0.005, 0), (0.05, 0.02, 0.01)) * (face, side, 1)
        path_m = ends_m[0] + shares * (ends_m[1] - ends_m[0]) + np.sin(np.pi * shares) * loop_m
        sketch.cable(path_m, random.uniform(0.002, 0.004), BLACK)
    return next(sketch.meshes())[1]


def camera_strut(hand_T_lens: FloatArray, colour: Rgb) -> Triangles:
    """Return a rod from behind a lens to the hand's root, in the optical frame."""
    sketch = Sketch()
    sketch.rod((0, 0, -0.012), np.linalg.inv(hand_T_lens)[:3, 3], 0.01, colour)
    return next(sketch.meshes())[1]


def status_lamps(base: Triangles, colour: Rgb) -> list[Triangles]:
    """Return a strip on each side of the base, a third of the way up, if it has sides there."""
    points_m, sketch = base.vertices[:, :3], Sketch()
    z_m = float(points_m[:, 2].max()) / 3
    walls_m = _crossings_y_m(base, _LAMP_X_M, z_m)
    level_m = points_m[np.abs(points_m[:, 2] - z_m) < z_m / 2]
    for side in (-1, 1) if walls_m.size else ():
        # It clears a base that flares, and does not follow a plug that sticks out.
        wall_m = float((side * walls_m).max())
        widest_m = float((side * level_m[:, 1]).max(initial=wall_m))
        y_m = min(widest_m, wall_m + _MOST_LAMP_STANDOFF_M)
        sketch.box((0.05, 0.008, 0.012), (_LAMP_X_M, side * y_m, z_m - 0.006), colour)
    return [mesh for _, mesh in sketch.meshes()]


def _crossings_y_m(shell: Triangles, x_m: float, z_m: float) -> FloatArray:
    """Return where a line along y passes through the surface."""
    mesh = trimesh.Trimesh(shell.vertices[:, :3], shell.faces, process=False)
    edges_m = trimesh.intersections.mesh_plane(mesh, (0, 0, 1), (0, 0, z_m))  # type: ignore[no-untyped-call]
    crosses = (edges_m[:, 0, 0] < x_m) != (edges_m[:, 1, 0] < x_m)
    start_m, end_m = edges_m[crosses, 0], edges_m[crosses, 1]
    shares = (x_m - start_m[:, 0]) / (end_m[:, 0] - start_m[:, 0])
    return np.asarray(start_m[:, 1] + shares * (end_m[:, 1] - start_m[:, 1]))


def _unit(vector: FloatArray) -> FloatArray:
    return np.asarray(vector / np.linalg.norm(vector))
