"""An expert's steps, as data that any planner can carry out in any world.

A step names parts instead of fixing where they are, so it is aimed from the state at its start.
In each motion, `touching` lists parts that may touch each other; the fingers may touch the first.
Any other new contact, except that of a part with the table, is an unintended collision.
"""

from dataclasses import dataclass

from franka_vla_core.pose import Vector3
from franka_vla_core.support.arrays import FloatArray

CONTACT_SPEED_M_S = 0.12
DRIVING_SPEED_M_S = 0.45


@dataclass(frozen=True, eq=False)
class Reach:
    """Back away along the fingers, travel around obstacles, and come in along the fingers."""

    anchor: str
    poses: tuple[FloatArray, ...]
    """Equally good goals in the anchor's frame: for the part in the hand, or else for the tool
    centre point. The one that turns the hand least and can be reached is taken."""
    touching: tuple[str, ...] = ()
    any_yaw: bool = False
    """Any turn of a goal about the vertical is as good."""
    clearance_m: float = 0.08
    """The length of the straight way out and of the straight way in."""
    fits: bool = False
    """The goals are known to clear the anchor, by less than the planner's spheres can tell."""


@dataclass(frozen=True)
class Shift:
    """Move the hand in a straight line, by an offset in the base frame."""

    offset_m: Vector3
    touching: tuple[str, ...] = ()
    speed_m_s: float = CONTACT_SPEED_M_S


@dataclass(frozen=True)
class Bring:
    """Move the hand in a straight line, by the offset from a part to a point of the anchor."""

    part: str
    anchor: str
    point_m: Vector3 = (0.0, 0.0, 0.0)
    touching: tuple[str, ...] = ()
    speed_m_s: float = CONTACT_SPEED_M_S


@dataclass(frozen=True)
class Operate:
    """Move with a jointed part until its joint stands at `position`, in metres or radians."""

    part: str
    position: float
    touching: tuple[str, ...] = ()
    speed_m_s: float = CONTACT_SPEED_M_S


@dataclass(frozen=True)
class Withdraw:
    """Back away along the fingers from whatever they last touched."""

    distance_m: float = 0.07


@dataclass(frozen=True)
class Drive:
    """Turn a mobile base to face along x, and then drive it straight to `x_m`, with the arm still.

    Zero is where it parks, and every task on a mobile base begins with that.
    """

    x_m: float = 0.0
    touching: tuple[str, ...] = ()
    speed_m_s: float = DRIVING_SPEED_M_S


@dataclass(frozen=True)
class Grasp:
    """Close the fingers on a part, with the arm still."""

    part: str


@dataclass(frozen=True)
class Release:
    """Open the fingers, with the arm still."""


Step = Reach | Shift | Bring | Operate | Withdraw | Drive | Grasp | Release
