"""Loose things beside a task's own, which no prompt could mean and the expert has room to avoid."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.objects.item import DRAWN_COLOURS, Kind
from franka_vla_sim.objects.library.catalogue import LibraryObject
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.tasks.elbow_room import HAND_ROOM_M, swept_corners
from franka_vla_sim.tasks.stage import Prop, Stage, blocked
from franka_vla_sim.tasks.steps import Bring, Grasp, Operate, Reach, Release, Shift
from franka_vla_sim.tasks.task import Task

_AREA_M = ((0.22, -0.48), (0.85, 0.48))
_FROM_BASE_M = 0.3
_MAX_RADIUS_M, MAX_HEIGHT_M = 0.09, 0.11
_UNDER_HAND_M = 0.045
"""A hand whose fingertips are at the table clears a thing this high."""
_FINGER_ROOM_M, _HAND_FINGER_ROOM_M, _GAP_M = 0.035, 0.075, 0.02
_TRIES = 25


def draw_distractors(
    stage: Stage, task: Task, kinds: tuple[Kind, ...], random: Generator
) -> list[Prop]:
    """Return up to the rig's number of them, outside the area that the task's things span.

    If the task only lifts things, those that are low lie right beside them.
    """
    rig, placed = stage.rig, list[Prop]()
    if not stage.props:
        return placed
    # A model of a real thing takes seconds to prepare.
    quick = [kind for kind in kinds if not (isinstance(kind, LibraryObject) and kind.mesh)] or kinds
    room_m = _HAND_FINGER_ROOM_M if rig.embodiment.finger_joints else _FINGER_ROOM_M
    area, taken = _WorkArea(stage.props, task, room_m), {prop.name for prop in stage.props}
    for number in range(random.integers(*rig.randomization.distractors, endpoint=True)):
        item, name = quick[random.integers(len(quick))](random), f"distractor {number + 1}"
        colour = "" if item.has_own_colours else item.colour or str(random.choice(DRAWN_COLOURS))
        is_small = item.is_within(_MAX_RADIUS_M, MAX_HEIGHT_M)
        if name in taken or not is_small or any(item.resembles(p.item) for p in stage.props):
            continue
        is_low = item.height_m < _UNDER_HAND_M and _only_lifts(task)
        for x, y in (area.beside if is_low else area.outside)(item.radius_m, random):
            pose = at(x, y, rig.workspace.table_z_m, yaw=random.uniform(-np.pi, np.pi))
            gaps_m = [np.hypot(*(p.pose - pose)[:2, 3]) - p.item.radius_m for p in placed]
            if (
                min(gaps_m, default=1) > item.radius_m + 0.005
                and np.hypot(x, y) > _FROM_BASE_M + item.radius_m
                and not blocked(rig, pose[:3, 3], item)
            ):
                placed.append(Prop(name, item, colour, pose))
                break
    return placed


class _WorkArea:
    """Where a task's things are, and where the hand brings them, as seen from above."""

    def __init__(self, props: list[Prop], task: Task, finger_room_m: float) -> None:
        corners_m = np.vstack([swept_corners(prop)[:, :2] for prop in props])
        corners_m = np.vstack([corners_m, *_goal_corners(props, task)])
        self._hull = cv2.convexHull(corners_m.astype(np.float32))
        self._held_m = max((p.item.radius_m for p in props if p.item.mobility == "free"), default=0)
        by_name, held_m = {prop.name: prop for prop in props}, 0.0
        circles = [(*prop.pose[:2, 3], prop.item.radius_m) for prop in props]
        for step in task.steps:
            if isinstance(step, Grasp | Release):
                held_m = by_name[step.part].item.radius_m if isinstance(step, Grasp) else 0
            elif isinstance(step, Reach):
                goals_m = (by_name[step.anchor].pose @ np.array(step.poses))[:, :2, 3]
                middle_m = goals_m.mean(axis=0)
                spread_m = np.hypot(*(goals_m - middle_m).T).max()
                circles.append((*middle_m, spread_m + max(held_m, finger_room_m)))
        self._circles_m, self._props = np.array(circles), props

    def outside(self, radius_m: float, random: Generator) -> Iterator[tuple[float, float]]:
        room_m = max(HAND_ROOM_M, self._held_m)  # A long thing swings wide of the hand.
        for x, y in random.uniform(*_AREA_M, (_TRIES, 2)).tolist():
            if -cv2.pointPolygonTest(self._hull, (x, y), True) > room_m + radius_m:
                yield x, y

    def beside(self, radius_m: float, random: Generator) -> Iterator[tuple[float, float]]:
        handled = self._circles_m[len(self._props) :]
        for x, y, around_m in handled[random.integers(len(handled), size=_TRIES)]:
            bearing, gap_m = random.uniform((0, _GAP_M), (2 * np.pi, 0.06))
            point_m = (x, y) + (around_m + gap_m + radius_m) * at(yaw=bearing)[:2, 0]
            gaps_m = np.hypot(*(self._circles_m[:, :2] - point_m).T) - self._circles_m[:, 2]
            if gaps_m.min() > radius_m + _GAP_M:
                yield point_m[0], point_m[1]


def _goal_corners(props: list[Prop], task: Task) -> Iterator[FloatArray]:
    """Yield the outline (n, 2) of a loose part at each goal that the task gives it."""
    if task.goal is None or np.ndim(task.goal.to) == 0:
        return
    by_name, to = {prop.name: prop for prop in props}, np.asarray(task.goal.to, float)
    anchor = by_name[task.goal.anchor].pose if task.goal.anchor else np.eye(4)
    square_m = by_name[task.goal.part].item.radius_m * np.array(
        [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    )
    for pose in anchor @ (at(*to) if to.ndim == 1 else to).reshape(-1, 4, 4):
        yield pose[:2, 3] + square_m


def _only_lifts(task: Task) -> bool:
    return any(isinstance(step, Reach) for step in task.steps) and not any(
        isinstance(step, Bring | Operate) or (isinstance(step, Shift) and any(step.offset_m[:2]))
        for step in task.steps
    )
