"""The table as a task sets it: objects are drawn from the split and given random, free places."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator

from franka_vla_core.embodiment.embodiment import Embodiment
from franka_vla_core.embodiment.obstacles import ObstacleField
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.rig.schema import Camera
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.grasping.search import with_grasps
from franka_vla_sim.objects.fixtures import Fixture
from franka_vla_sim.objects.item import COLOURS, DRAWN_COLOURS, Item, Kind, colours_in
from franka_vla_sim.objects.shapes import at, from_above
from franka_vla_sim.scene_options import Split
from franka_vla_sim.tasks.drawing import called, to_grasp, usable

type Range = tuple[float, float]
type RandomState = Mapping[str, Any]

ANY_YAW = (-np.pi, np.pi)
_FRANKA_REACH_M = (0.74, 0.26)
"""How far out, and how high, a Panda or an FR3 still points down with ease."""
_TRIES = 300
_WORKSPACE_INSET_M = 0.03
MAX_BEARING_RAD = 0.35


class NoRoom(InputError):
    """These draws do not fit on the table. Others may."""


@dataclass(frozen=True, eq=False)
class Prop:
    """An item on the table. In a prompt it reads as its colour and noun."""

    name: str
    item: Item
    colour: str
    """Empty for an item that has its own colours."""
    pose: FloatArray
    """base_T_prop at the start."""

    def __str__(self) -> str:
        noun = self.item.noun
        return noun if self.colour in ("", *colours_in(noun)) else f"{self.colour} {noun}"

    def direction_to(self, other: "Prop") -> FloatArray:
        """Return the unit vector towards another prop, in the base frame."""
        offset = other.pose[:3, 3] - self.pose[:3, 3]
        return np.asarray(offset / np.linalg.norm(offset))


@dataclass
class Stage:
    """The table that a task's `declare` sets, by drawing items and placing them.

    Draw every random number from `random`, so that a scene depends on its seed alone.
    """

    rig: Rig
    random: Generator
    split: Split
    loose_kinds: Sequence[Kind]
    """The split's loose objects, the user's included."""
    props: list[Prop] = field(default_factory=list)
    recorded: dict[str, float] = field(default_factory=dict)
    """Figures to keep with the episode, such as a clearance."""
    distractors: list[Prop] = field(default_factory=list)
    """They are added after the task has set the stage."""

    def __post_init__(self) -> None:
        # Where `random` stood after each of the stage's own draws. A replay resumes it from there,
        # so a task draws the same numbers again however many the stage takes by then.
        self.state_at_start: RandomState = self.random.bit_generator.state
        self.drawn: list[tuple[Item | None, RandomState]] = []
        self.state_after: dict[str, RandomState] = {}

    def reachable(self, near_m: float, far_m: float) -> Range:
        """Return distances chosen for a Franka, drawn in by as much as this arm is shorter."""
        share = _reach_share(self.rig.embodiment)
        return share * near_m, share * far_m

    def choose[T](self, options: Sequence[T]) -> T:
        return options[int(self.random.integers(len(options)))]

    def draw(self, kinds: Mapping[Split, Sequence[Kind]] | None = None) -> Item:
        """Return an item of this scene's split: by default, one that fits the gripper."""
        if kinds is not None:
            return self._noted(self.choose(kinds[self.split])(self.random))
        return self._draw_usable(to_grasp(self.loose_kinds), self.rig)

    def draw_named(self, words: str) -> Item:
        """Return a loose object of this split, built in or the user's, by its name or its kind.

        Args:
            words: All must be in the name, or all in the kind. "mug" finds a "coffee mug".

        Raises:
            InputError: The split has no such object.
        """
        return self._draw_usable(called(words, self.loose_kinds), None)

    def draw_where(self, suits: Callable[[Item], bool]) -> Item | None:
        """Return an item that fits the gripper and passes a test, if the split has one."""
        kinds = to_grasp(self.loose_kinds)
        order = self.random.permutation(len(kinds))
        items = (usable(kinds[i], self.random, self.rig, suits) for i in order)
        return self._noted(next(filter(None, items), None))

    def place(
        self,
        name: str,
        item: Item,
        x: Range,
        y: Range,
        yaw: Range = ANY_YAW,
        *,
        gap_m: float = 0.04,
        colour: str | None = None,
    ) -> Prop:
        """Stand an item at a random place in these ranges, at least `gap_m` from the others."""
        for _ in range(_TRIES):
            x_m, y_m, yaw_rad = self.random.uniform(*np.transpose([x, y, yaw]))
            pose = at(x_m, y_m, self.rig.workspace.table_z_m, yaw=yaw_rad)
            problem = self._crowding(pose, item.radius_m + gap_m) or self._misfit(pose, item)
            if problem is None:
                return self.add(name, item, pose, colour)
        raise NoRoom(
            f"The task finds no place for its {name} at x {x[0]} to {x[1]} m, "
            f"y {y[0]} to {y[1]} m: {problem}."
        )

    def place_near(
        self, name: str, item: Item, of: Prop, distance_m: Range, bearing: Range
    ) -> Prop:
        """Stand an item at a random distance and bearing from another, facing away from it."""
        away_m, yaw_rad = self.random.uniform(*distance_m), self.random.uniform(*bearing)
        return self.add(name, item, at(*of.pose[:3, 3], yaw=yaw_rad) @ at(x=away_m))

    def add(self, name: str, item: Item, pose: FloatArray, colour: str | None = None) -> Prop:
        """Put an item at exactly this pose. By default it gets a colour that no other has.

        One that has its own colours keeps them, unless the task gives it a colour.
        """
        if name == "table" or any(prop.name == name for prop in self.props):
            raise InputError(f"The name '{name}' is taken. Give each part of the task its own.")
        if problem := self._misfit(pose, item):
            raise NoRoom(f"The task cannot put its {name} at {pose[:3, 3].round(2)}: {problem}.")
        item = with_grasps(item, self.rig)
        if item.has_own_colours:
            if not (asked := item.colour or colour):
                return self._kept(Prop(name, item, "", pose))
            item = item.painted(asked)
        colour = item.colour or colour or self.choose(self.unused_colours() or DRAWN_COLOURS)
        if colour not in COLOURS:
            raise InputError(f"The task asks for '{colour}'. Use one of {', '.join(COLOURS)}.")
        return self._kept(Prop(name, item, colour, pose))

    def unused_colours(self) -> list[str]:
        used = {prop.colour for prop in self.props}
        return [colour for colour in DRAWN_COLOURS if colour not in used]

    def _draw_usable(self, kinds: list[Kind], gripping: Rig | None) -> Item:
        while kinds:
            if item := usable(kinds.pop(self.choose(range(len(kinds)))), self.random, gripping):
                return self._noted(item)
        raise InputError(
            f"No {self.split} object is left for the task to draw. Add one that it can grasp."
        )

    def _noted[Drawn: Item | None](self, item: Drawn) -> Drawn:
        self.drawn.append((item, self.random.bit_generator.state))
        return item

    def _kept(self, prop: Prop) -> Prop:
        self.props.append(prop)
        self.state_after[prop.name] = self.random.bit_generator.state
        return prop

    def _crowding(self, pose: FloatArray, room_m: float) -> str | None:
        for prop in self.props:
            if np.hypot(*(prop.pose - pose)[:2, 3]) < room_m + prop.item.radius_m:
                return "other things fill that area. Use smaller objects or wider ranges"
        return None

    def _misfit(self, pose: FloatArray, item: Item) -> str | None:
        workspace, point = self.rig.workspace, pose[:3, 3]
        to_walls = np.minimum(point - workspace.min_m, workspace.max_m - point)
        if to_walls[:2].min() < _WORKSPACE_INSET_M and not self.rig.base:
            return "that is outside the workspace. Widen workspace.min_m and max_m in the rig"
        if problem := blocked(self.rig, point, item):
            return problem
        fixed = [name for name in self.rig.policy.cameras if name in self.rig.fixed_cameras]
        if fixed and not any(in_view(self.rig.cameras[name], point) for name in fixed):
            return f"it is out of view of {' and '.join(fixed)}. Aim a camera there and calibrate"
        return None


@lru_cache(maxsize=8)
def _reach_share(robot: Embodiment) -> float:
    posture_rad = robot.reach_posture_rad(0)
    for percent in range(100, 50, -2):
        hand = from_above(percent / 100 * _FRANKA_REACH_M[0], z=_FRANKA_REACH_M[1])
        if robot.kinematics.solve(hand, posture_rad) is not None:
            break
    return percent / 100


def blocked(rig: Rig, point_m: FloatArray, item: Item) -> str | None:
    """Say what in the cell leaves no room for an item that stands on the table there."""
    workspace = rig.workspace
    if rig.base or abs(point_m[2] - workspace.table_z_m) > 1e-6:
        return None  # A mobile base's cell counts from its start, which is drawn later.
    if edges := workspace.table_edges:
        to_edges_m = np.minimum(point_m[:2] - edges.min_m, edges.max_m - point_m[:2])
        if to_edges_m.min() < item.radius_m:
            return "that is off the table. Check workspace.table_edges in the rig"
    # What ends below the table's top, such as its frame, is not in the way.
    above = [each for each in workspace.obstacles if each.top_m > workspace.table_z_m + 0.001]
    if not above:
        return None
    gaps_m = ObstacleField(above).distances_m(point_m + np.array([(0, 0, item.height_m / 2)]))
    if gaps_m.min() < item.radius_m + workspace.obstacle_margin_m:
        name = above[int(gaps_m.argmin())].name
        return f"the obstacle '{name}' stands there. Move it, or give the task other ranges"
    return None


def in_view(camera: Camera, point_m: FloatArray) -> bool:
    """Return whether a point, in the frame that a camera is mounted on, falls on its picture."""
    pose, lens = camera.pose.matrix, camera.intrinsics
    u, v, depth = lens.matrix @ pose[:3, :3].T @ (point_m - pose[:3, 3])
    return bool(0 < u < lens.width * depth and 0 < v < lens.height * depth)


def place_fixture(stage: Stage, fixture: Fixture) -> tuple[Prop, Prop]:
    """Stand a fixture at a random place in reach, and return its body and its moving part."""
    bearing = stage.random.uniform(-MAX_BEARING_RAD, MAX_BEARING_RAD)
    distance_m = stage.random.uniform(*stage.reachable(*fixture.distance_m))
    turn = stage.random.uniform(*fixture.turn_rad)
    pose = at(z=stage.rig.workspace.table_z_m, yaw=bearing) @ at(x=distance_m, yaw=turn)
    body = stage.add("body", fixture.body, pose)
    return body, stage.add(fixture.moving.noun, fixture.moving, pose @ fixture.body_T_moving)
