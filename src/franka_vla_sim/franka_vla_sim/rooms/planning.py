"""A room around a task's things, and where in it the robot starts.

A task places its things as for a fixed arm at the world's origin, so that is where the base parks.
The counter is built under them, at an angle, and the robot starts farther back on the same line.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from franka_vla_core.embodiment.obstacles import ObstacleField
from franka_vla_core.embodiment.odometry import Odometry
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.appearance.sampling import seed
from franka_vla_sim.appearance.sketch import Sketch
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.rooms.drawing import draw_piece
from franka_vla_sim.rooms.floor_plan import (
    CounterKind,
    FloorPlan,
    Furnishing,
    PieceKind,
    Rectangle,
)
from franka_vla_sim.scene_options import Split
from franka_vla_sim.tasks.elbow_room import swept_corners
from franka_vla_sim.tasks.stage import Prop

START_DISTANCE_M = (1.0, 1.5)
START_YAW_RAD = 0.35
_COUNTERS: dict[Split, tuple[CounterKind, ...]] = {
    "seen": ("cupboards", "drawers"),
    "unseen": ("island", "workbench"),
}
_PIECES: dict[Split, tuple[PieceKind, ...]] = {
    "seen": ("desk", "shelves", "cabinet", "chair", "cartons"),
    "unseen": ("sofa", "stand", "partition", "trolley"),
}
_ASKEW_RAD = 0.4
_EDGE_M = (0.31, 0.42)
"""From the parked base's axis to the counter's front."""
_RIM_M = 0.03
_LANE_M = 0.55
"""Furniture keeps this far from the base's way, and from all that stands on the floor."""
_BEHIND_START_M = 0.7
_PIECE_COUNT = (5, 11)
_LOWEST_SOLID_M = 0.04
"""Cables on the floor are driven over."""
_TRIES = 12


def base_start(props: Sequence[Prop], random: Generator) -> tuple[float, float, float]:
    """Return x, y and yaw, at a distance from the task's first thing that can move."""
    moving = next((prop for prop in props if prop.item.mobility != "fixed"), props[0])
    (x, y), distance_m = moving.pose[:2, 3], random.uniform(*START_DISTANCE_M)
    behind_m = float(np.sqrt(max(distance_m**2 - y**2, 0)))
    return min(float(x) - behind_m, 0.0), 0.0, random.uniform(-START_YAW_RAD, START_YAW_RAD)


def planned_room(
    rig: Rig, props: Sequence[Prop], start_x_m: float, split: Split, random: Generator
) -> FloorPlan:
    """Return a room whose counter carries the props, but for those that stand on the floor."""
    assert rig.embodiment.base
    yaw_rad, counter = _counter_under(rig, props, random)
    kind = _COUNTERS[split][random.integers(len(_COUNTERS[split]))]
    plan = FloorPlan(
        yaw_rad=yaw_rad,
        floor_z_m=-rig.embodiment.base.height_m,
        walls=counter,
        counter=counter,
        counter_kind=kind,
    )
    way_m = np.linspace((min(start_x_m, -0.5), 0), (0.5, 0), 20)
    lane_m = plan.in_room_m(np.vstack([way_m, *(_outline_m(prop) for prop in props)]))
    inside_m = np.vstack([lane_m - _BEHIND_START_M, lane_m + _BEHIND_START_M, counter.corners_m])
    low_m = inside_m.min(axis=0) - random.uniform(0.3, 1.4, 2)
    high_m = inside_m.max(axis=0) + random.uniform(0.3, 1.4, 2)
    if kind != "island":
        high_m[0] = counter.max_m[0]
    plan = plan.model_copy(update={"walls": _rectangle(low_m, high_m)})
    furniture = tuple(_furniture(plan, lane_m, split, random))
    return plan.model_copy(update={"furniture": furniture})


def require_room_in_the_cell(rig: Rig, props: Sequence[Prop], start_rad: FloatArray) -> None:
    """Refuse a rig whose workspace or obstacles, which count from the start, shut a prop out."""
    workspace = rig.workspace
    start_T_world = np.linalg.inv(Odometry(rig.embodiment.kinematics, start_rad).world_T_start)
    for prop in props:
        points_m = swept_corners(prop) @ start_T_world[:3, :3].T + start_T_world[:3, 3]
        if (points_m != points_m.clip(workspace.min_m, workspace.max_m))[:, :2].any():
            raise InputError(
                f"The task's {prop.item.noun} stands outside the workspace, which for a mobile "
                "base counts from its start. Widen workspace.min_m and max_m in the rig."
            )
        gaps_m = ObstacleField(workspace.obstacles).distances_m(points_m).min(axis=0)
        if gaps_m.min(initial=np.inf) < workspace.obstacle_margin_m:
            raise InputError(
                f"The obstacle '{workspace.obstacles[gaps_m.argmin()].name}' stands where the "
                f"task's {prop.item.noun} does, 1 to 1.5 m ahead of the base's start. Move it."
            )


def stands_on_counter(plan: FloorPlan, prop: Prop) -> bool:
    return not plan.counter.gaps_m(plan.in_room_m(_outline_m(prop))).any()


def _counter_under(rig: Rig, props: Sequence[Prop], random: Generator) -> tuple[float, Rectangle]:
    """It is turned as far as leaves the parked base room, with the props' feet all on it."""
    top_m = rig.workspace.table_z_m - 0.01
    on_top = [prop for prop in props if prop.pose[2, 3] > top_m]
    feet = [prop for prop in on_top if prop.item.mobility in ("free", "fixed")]
    wanted_rad, edge_m = random.uniform(-_ASKEW_RAD, _ASKEW_RAD), random.uniform(*_EDGE_M)
    for yaw_rad in np.linspace(wanted_rad, 0, 5):
        turn = at(yaw=yaw_rad)[:2, :2]
        points_m = np.vstack([_outline_m(prop) for prop in feet or props]) @ turn
        if (nearest_m := points_m[:, 0].min() - _RIM_M) >= _EDGE_M[0] or not feet:
            break
    front_m = max(min(edge_m, nearest_m), _EDGE_M[0]) if feet else points_m[:, 0].max() + 0.2
    reach_m = np.vstack([_outline_m(prop) for prop in props]) @ turn
    back_m = max(front_m + random.uniform(0.6, 0.8), reach_m[:, 0].max() + 0.25)
    right_m, left_m = random.uniform(0.25, 1.1, 2)
    low_m, high_m = (front_m, reach_m[:, 1].min() - right_m), (back_m, reach_m[:, 1].max() + left_m)
    return float(yaw_rad), _rectangle(np.array(low_m), np.array(high_m))


def _furniture(
    plan: FloorPlan, lane_m: FloatArray, split: Split, random: Generator
) -> Iterator[Furnishing]:
    """Half of the pieces stand against a wall, and the others anywhere off the lane."""
    taken, walls_m = [plan.counter], plan.walls.ends_m
    for _ in range(random.integers(*_PIECE_COUNT)):
        kind, its_seed = _PIECES[split][random.integers(len(_PIECES[split]))], seed(random)
        corners_m, height_m = _extent_m(kind, its_seed)
        for turns, is_at_wall in random.integers((4, 2), size=(_TRIES, 2)).tolist():
            turned_m = corners_m @ np.linalg.matrix_power([[0, 1], [-1, 0]], turns)
            around_m = np.array([turned_m.min(axis=0), turned_m.max(axis=0)])
            lowest_m, highest_m = walls_m - around_m
            place_m = lowest_m + random.random(2) * (highest_m - lowest_m)
            if is_at_wall:
                place_m[turns % 2] = (highest_m if turns > 1 else lowest_m)[turns % 2]
            bounds = _rectangle(*(place_m + around_m))
            if bounds.gaps_m(lane_m).min() > _LANE_M and not any(
                _overlap(bounds, other) for other in taken
            ):
                taken.append(bounds)
                yield Furnishing(
                    kind=kind,
                    seed=its_seed,
                    place_m=place_m.round(4).tolist(),
                    quarter_turns=turns,
                    bounds=bounds,
                    height_m=round(height_m, 4),
                )
                break


def _extent_m(kind: PieceKind, its_seed: int) -> tuple[FloatArray, float]:
    """Return the least and the greatest x and y of a piece as it is drawn, and its height."""
    sketch = Sketch()
    draw_piece(sketch, kind, its_seed)
    points_m = np.vstack([triangles.vertices[:, :3] for _, triangles in sketch.meshes()])
    solid_m = points_m[points_m[:, 2] > _LOWEST_SOLID_M].astype(float)
    return np.array([solid_m.min(axis=0), solid_m.max(axis=0)])[:, :2], float(solid_m[:, 2].max())


def _overlap(first: Rectangle, second: Rectangle) -> bool:
    return bool(
        np.less(first.min_m, second.max_m).all() and np.less(second.min_m, first.max_m).all()
    )


def _outline_m(prop: Prop) -> FloatArray:
    return swept_corners(prop)[:, :2]


def _rectangle(low_m: FloatArray, high_m: FloatArray) -> Rectangle:
    return Rectangle(min_m=low_m.round(4).tolist(), max_m=high_m.round(4).tolist())
