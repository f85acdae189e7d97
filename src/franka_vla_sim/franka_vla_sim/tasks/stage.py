"""The table as a task sets it: objects are drawn from the split and given random, free places."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.rig.schema import Camera
from franka_vla_sim.objects.item import COLOURS, DRAWN_COLOURS, Item, Kind, Split
from franka_vla_sim.objects.shapes import at

type Range = tuple[float, float]
type RandomState = Mapping[str, Any]

ANY_YAW = (-np.pi, np.pi)
_TRIES = 300
_WORKSPACE_INSET_M = 0.03


class NoRoom(InputError):
    """These draws do not fit on the table. Others may."""


@dataclass(frozen=True, eq=False)
class Prop:
    """An item on the table. In a prompt it reads as its colour and noun."""

    name: str
    item: Item
    colour: str
    pose: FloatArray
    """base_T_prop at the start."""

    def __str__(self) -> str:
        return f"{self.colour} {self.item.noun}"

    def direction_to(self, other: "Prop") -> FloatArray:
        """Return the unit vector towards another prop, in the base frame."""
        offset = other.pose[:3, 3] - self.pose[:3, 3]
        return np.asarray(offset / np.linalg.norm(offset))


@dataclass
class Stage:
    """Draw every random number from `random`, so that a scene depends on its seed alone."""

    rig: Rig
    random: Generator
    split: Split
    loose_kinds: Sequence[Kind]
    """The split's objects that fit the gripper, the user's included."""
    props: list[Prop] = field(default_factory=list)
    recorded: dict[str, float] = field(default_factory=dict)
    """Figures to keep with the episode, such as a clearance."""

    def __post_init__(self) -> None:
        # Where `random` stood after each of the stage's own draws. A replay resumes it from there,
        # so a task draws the same numbers again however many the stage takes by then.
        self.state_at_start: RandomState = self.random.bit_generator.state
        self.drawn: list[tuple[Item | None, RandomState]] = []
        self.state_after: dict[str, RandomState] = {}

    def choose[T](self, options: Sequence[T]) -> T:
        return options[int(self.random.integers(len(options)))]

    def draw(self, kinds: Mapping[Split, Sequence[Kind]] | None = None) -> Item:
        """Return an item of this scene's split: by default, one that fits the gripper."""
        kind = self.choose(self.loose_kinds if kinds is None else kinds[self.split])
        return self._noted(kind(self.random))

    def draw_where(self, suits: Callable[[Item], bool]) -> Item | None:
        """Return an item that fits the gripper and passes a test, if the split has one."""
        order = self.random.permutation(len(self.loose_kinds))
        items = (self.loose_kinds[i](self.random) for i in order)
        return self._noted(next(filter(suits, items), None))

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
            problem = self._crowding(pose, item.radius_m + gap_m) or self._misfit(pose)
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
        """Put an item at exactly this pose. By default it gets a colour that no other has."""
        if name == "table" or any(prop.name == name for prop in self.props):
            raise InputError(f"The name '{name}' is taken. Give each part of the task its own.")
        if problem := self._misfit(pose):
            raise NoRoom(f"The task cannot put its {name} at {pose[:3, 3].round(2)}: {problem}.")
        colour = item.colour or colour or self.choose(self.unused_colours() or DRAWN_COLOURS)
        if colour not in COLOURS:
            raise InputError(f"The task asks for '{colour}'. Use one of {', '.join(COLOURS)}.")
        return self._kept(Prop(name, item, colour, pose))

    def unused_colours(self) -> list[str]:
        used = {prop.colour for prop in self.props}
        return [colour for colour in DRAWN_COLOURS if colour not in used]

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

    def _misfit(self, pose: FloatArray) -> str | None:
        workspace, point = self.rig.workspace, pose[:3, 3]
        to_walls = np.minimum(point - workspace.min_m, workspace.max_m - point)
        if to_walls[:2].min() < _WORKSPACE_INSET_M:
            return "that is outside the workspace. Widen workspace.min_m and max_m in the rig"
        fixed = [name for name in self.rig.policy.cameras if name != "wrist"]
        if fixed and not any(in_view(self.rig.cameras[name], point) for name in fixed):
            return f"it is out of view of {' and '.join(fixed)}. Aim a camera there and calibrate"
        return None


def in_view(camera: Camera, point_m: FloatArray) -> bool:
    """Return whether a point of the base frame falls on a fixed camera's picture."""
    pose, lens = camera.pose.matrix, camera.intrinsics
    u, v, depth = lens.matrix @ pose[:3, :3].T @ (point_m - pose[:3, 3])
    return bool(0 < u < lens.width * depth and 0 < v < lens.height * depth)
