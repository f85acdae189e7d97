"""A floor plan as meshes: the counter with its fronts, the furniture, and the walls."""

import numpy as np
from numpy.random import Generator

from franka_vla_core.rig import Rig
from franka_vla_sim.appearance import furniture
from franka_vla_sim.appearance.furniture import ALUMINIUM, BLACK
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.appearance.room import Surroundings
from franka_vla_sim.appearance.sketch import Sketch
from franka_vla_sim.appearance.tables import THICKNESS_M
from franka_vla_sim.layout import Layout, Rgb
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.rendering.triangles import Triangles
from franka_vla_sim.rooms.floor_plan import FloorPlan, PieceKind

_CLUTTER = 0.35
_PLINTH_M = 0.09
_SET_BACK_M = 0.035
"""Fronts and their handles stay under the counter's top."""


def surroundings(rig: Rig, layout: Layout, looks: Looks) -> Surroundings:
    """Return the room of a layout's floor plan, or else one around the rig's table."""
    if layout.floor_plan:
        return PlannedSurroundings(rig, layout, looks, layout.floor_plan)
    return Surroundings(rig, layout, looks)


def draw_piece(sketch: Sketch, kind: PieceKind, seed: int) -> None:
    piece: furniture.Piece = getattr(furniture, kind)
    piece(sketch, np.random.default_rng(seed), _CLUTTER)


class PlannedSurroundings(Surroundings):
    """The room of a floor plan. What is drawn stands where the physics has it."""

    def __init__(self, rig: Rig, layout: Layout, looks: Looks, plan: FloorPlan) -> None:
        self._plan = plan
        super().__init__(rig, layout, looks)

    def _build(self, rig: Rig, layout: Layout, looks: Looks) -> None:
        plan = self._plan
        self.floor_z_m, self.walls_m = plan.floor_z_m, plan.walls.ends_m
        self.outline_m = plan.in_world_m(plan.counter.corners_m)
        self.around = self.around.at(yaw=plan.yaw_rad)
        self._draw_counter(looks.room.table.colour)
        for each in plan.furniture:
            there = self.around.at(*each.place_m, plan.floor_z_m, each.quarter_turns * np.pi / 2)
            draw_piece(there, each.kind, each.seed)
        if looks.room.furniture_seed is not None:
            self._dress_walls(looks.lighting.key.position_m)

    def _side(self, axis: int, end: int) -> Triangles:
        upright, turn = super()._side(axis, end), at(yaw=-self._plan.yaw_rad)[:3, :3]
        vertices = upright.vertices.copy()
        vertices[:, :3], vertices[:, 3:6] = vertices[:, :3] @ turn, vertices[:, 3:6] @ turn
        return Triangles(vertices, upright.faces)

    def _draw_counter(self, edge: Rgb) -> None:
        plan, random = self._plan, self._random
        depth, width = np.ptp(plan.counter.ends_m, axis=0)
        x, y = plan.counter.ends_m.mean(axis=0)
        under, colour = self.around.at(x, y, plan.floor_z_m), furniture.board(random)
        height = self.table_z_m - plan.floor_z_m - THICKNESS_M
        under.box((depth, width, THICKNESS_M - 0.001), (0, 0, height), edge)
        depth, width = depth - 2 * _SET_BACK_M, width - 2 * _SET_BACK_M
        if plan.counter_kind == "workbench":
            furniture.legs(under, depth, width, height, furniture.dull(random), 0.06)
            for z in (0.12, 0.4):
                under.box((depth, width, 0.025), (0, 0, z), colour)
                furniture.strewn(under.at(z=z + 0.025), random, depth, width, 4 * width)
            return
        under.box((depth - 0.06, width - 0.06, _PLINTH_M), (0, 0, 0), BLACK)
        under.box((depth, width, height - _PLINTH_M), (0, 0, _PLINTH_M), furniture.dull(random))
        front = under.at(-depth / 2, 0, _PLINTH_M)
        _draw_fronts(front, plan, width, height - _PLINTH_M, colour, random)


def _draw_fronts(
    front: Sketch, plan: FloorPlan, width: float, height: float, colour: Rgb, random: Generator
) -> None:
    """Doors, rows of drawers, or an island's slats."""
    kind = plan.counter_kind
    columns = max(round(width / (0.08 if kind == "island" else random.uniform(0.35, 0.6))), 1)
    rows = int(random.integers(2, 5)) if kind == "drawers" else 1
    across, tall = width / columns, height / rows
    for column, row in np.ndindex(columns, rows):
        y, z = (column + 0.5) * across - width / 2, row * tall
        front.box((0.024, across - 0.012, tall - 0.012), (0, y, z + 0.006), colour)
        if kind == "drawers":
            front.box((0.02, 0.16, 0.015), (-0.022, y, z + tall - 0.05), ALUMINIUM)
        elif kind == "cupboards":
            side = (-1) ** column * (across / 2 - 0.05)
            front.box((0.02, 0.015, 0.14), (-0.022, y + side, height - 0.2), ALUMINIUM)
