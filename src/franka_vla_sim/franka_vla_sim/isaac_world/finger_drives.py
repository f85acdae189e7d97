"""A finger in PhysX: one velocity drive, on a slide or on the first hinge of a linkage."""

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from franka_vla_core.embodiment.description import FINGERS, Link
from franka_vla_core.rig import Rig
from franka_vla_sim.world import PHYSICS_RATE_HZ


class FingerDrive:
    """One finger's motor, which has the rig's speed when free and the rig's force when stalled."""

    def __init__(self, rig: Rig, link: Link) -> None:
        assert link.joint
        self.link, self._force_n = link, rig.gripper.force_n
        self._drag = rig.gripper.force_n / (rig.gripper.speed_m_s / 2)
        self._braking_m = rig.gripper.speed_m_s / PHYSICS_RATE_HZ
        """Two steps at full speed."""
        self._travel_m = rig.embodiment.finger_travel_m
        openings_m = np.linspace(0, self._travel_m, 50)
        positions = polyval(openings_m, link.joint.follows)
        order = np.argsort(positions)
        self._positions, self._openings_m = positions[order], openings_m[order]
        self._levers = 1 / polyval(self._openings_m, polyder(link.joint.follows))
        """The metres that the finger opens for each unit that the joint moves."""
        self.longest_lever = float(np.abs(self._levers).max())
        self.damping = self._drag * self.longest_lever**2

    def ends(self, link: Link) -> tuple[float, float]:
        """Return where the joint of a finger's link stands when closed, and when open."""
        assert link.joint
        closed, opened = polyval([0, self._travel_m], link.joint.follows)
        return float(closed), float(opened)

    def opening_m(self, position: float) -> float:
        return float(np.interp(position, self._positions, self._openings_m))

    def target_velocity(self, position: float, velocity: float, close: float) -> float:
        """The damping is fixed and a linkage's lever is not, so the target makes up for it."""
        lever = float(np.interp(position, self._positions, self._levers))
        push = -1.0 if close else 1.0
        if 0 < close < 1:  # No end stop halts it there, so it slows down as it arrives.
            ahead_m = (1 - close) * self._travel_m - self.opening_m(position)
            push = float(np.clip(ahead_m / self._braking_m, -1, 1))
        force_n = push * self._force_n - self._drag * lever * velocity
        return velocity + lever * force_n / self.damping


def finger_drives(rig: Rig) -> list[FingerDrive]:
    """Return the left finger's, and then the right one's."""
    links = rig.embodiment.links
    return [FingerDrive(rig, next(each for each in links if each.part == part)) for part in FINGERS]


def joint_name(link: Link) -> str:
    """Return what the stage calls the joint that moves a link."""
    return f"{link.name}_joint"
