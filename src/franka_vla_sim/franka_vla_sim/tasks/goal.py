"""What is to become of one part, without how: all that a learned expert and its reward need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from franka_vla_sim.layout import Joint
from franka_vla_sim.objects.item import Item, every
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.tasks.steps import Bring, Grasp, Operate, Reach, Release, Shift, Step, Withdraw

_PUSHED_WITHIN_M = 0.015


@dataclass(frozen=True, eq=False)
class Goal:
    """Take a part by a grasp point, move it to a goal, and leave it there."""

    part: str
    grasp: ArrayLike
    """In the part's frame: a point (x, y, z), or one or more 4×4 poses of the tool centre point.

    At a point, the hand comes from above and closes across the part's narrowest width."""
    to: ArrayLike
    """In the anchor's frame: a point for the part's origin, or one or more 4×4 poses for it.

    For a part on a joint it is one number: the joint's position, in metres or radians."""
    anchor: str | None = None
    """A part that stays where it is, and that the moved part may touch. None is the world."""
    any_yaw: bool = False
    """Any turn of a goal pose about the vertical is as good."""
    grips: bool = True
    """If not, the open fingers push the part from `grasp`, which lies behind it."""
    within_m: float = 0.006
    within_rad: float = 0.08
    """How near to the goal the part is let go. The angle counts only for a pose."""
    touching: tuple[str, ...] = ()
    """Further parts that the moved one may touch."""

    def problem(self, items: Mapping[str, Item]) -> str | None:
        """Return what is wrong with this declaration, and the remedy."""
        if not isinstance(self.touching, tuple | list):
            return 'Goal needs a tuple for touching, as in ("cabinet",)'
        for name in (self.part, self.anchor or self.part, *self.touching):
            if not isinstance(name, str) or name not in items:
                return f"Goal names '{name}'. Use one of {', '.join(sorted(items))}"
        mobility = items[self.part].mobility
        if mobility == "fixed" or self.anchor == self.part:
            return f"Goal cannot move '{self.part}', which is fixed or its own anchor. Name another"
        if not _is_point_or_poses(self.grasp):
            return "Goal needs a point (x, y, z) or 4×4 poses for grasp, as in (0, 0, 0.02)"
        if isinstance(mobility, Joint):
            low, high = mobility.range
            if not (isinstance(self.to, Real) and low <= float(self.to) <= high):
                return f"'{self.part}' has a joint, so Goal needs a number, {low} to {high}, for to"
        elif not _is_point_or_poses(self.to):
            return "Goal needs a point (x, y, z) or 4×4 poses for to, as in (0, 0, 0.01)"
        if not all(isinstance(v, Real) and float(v) > 0 for v in (self.within_m, self.within_rad)):
            return "Goal needs a positive within_m and within_rad"
        return None


def goal_of(steps: Sequence[Step]) -> Goal | None:
    """Return where a script takes hold and what it achieves, if it moves one part once."""
    match steps:
        case [Reach() as reach, Grasp(part), Operate() as move, Release(), Withdraw()]:
            return Goal(part, _grasps(reach), move.position, touching=move.touching)
        case [Reach() as reach, Grasp(part), Reach() as put, Release(), Withdraw()]:
            to = put.poses[0][:3, 3] if put.any_yaw or len(put.poses) > 1 else put.poses[0]
            return Goal(part, _grasps(reach), to, put.anchor)
        case [Reach() as reach, Shift(), Bring(part, anchor, point_m), Shift(), Withdraw()]:
            grasps = _grasps(reach)
            return Goal(part, grasps, point_m, anchor, grips=False, within_m=_PUSHED_WITHIN_M)
    return None


def _grasps(reach: Reach) -> ArrayLike:
    yaws = every(12) if reach.any_yaw else (0.0,)
    return np.array([at(yaw=yaw) @ pose for pose in reach.poses for yaw in yaws])


def _is_point_or_poses(value: ArrayLike) -> bool:
    try:
        numbers = np.asarray(value, float)
    except (TypeError, ValueError):
        return False
    if not (numbers.size and np.isfinite(numbers).all()):
        return False
    if numbers.ndim not in (2, 3) or numbers.shape[-2:] != (4, 4):
        return numbers.shape == (3,)
    turns = numbers[..., :3, :3]
    is_rigid = np.allclose(turns @ turns.swapaxes(-1, -2), np.eye(3), atol=1e-3)
    return is_rigid and bool((np.linalg.det(turns) > 0).all())
