"""Success tests. Each reads one state of the physics, and needs the part released and at rest."""

from collections.abc import Callable

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_sim.tasks.stage import Prop
from franka_vla_sim.world import WorldState

type Success = Callable[[WorldState], bool]

REST_SPEED_M_S = 0.005
_UPRIGHT_COSINE = float(np.cos(np.radians(15)))


def touched_by(state: WorldState, name: str) -> set[str]:
    """Return the names of all that touches the named thing."""
    return {
        contact.second if contact.first == name else contact.first
        for contact in state.contacts
        if name in (contact.first, contact.second)
    }


def left_alone(state: WorldState, prop: Prop) -> bool:
    """Return whether a part is still and no piece of the robot touches it."""
    untouched = touched_by(state, prop.name) <= {"table", *state.part_poses}
    return untouched and state.part_speeds_m_s[prop.name] < REST_SPEED_M_S


def rests_on(prop: Prop, support: Prop) -> Success:
    """The object lies on the support and on nothing else, and the support is upright."""
    return lambda state: (
        left_alone(state, prop)
        and left_alone(state, support)
        and touched_by(state, prop.name) == {support.name}
        and state.part_poses[support.name][2, 2] > _UPRIGHT_COSINE
    )


def stands_at(prop: Prop, mark: Prop, within_m: float) -> Success:
    """The object is on the table, with its middle this close to that of the mark."""
    return lambda state: (
        left_alone(state, prop)
        and "table" in touched_by(state, prop.name)
        and float(np.hypot(*_seen_from(mark, prop, state)[:2, 3])) < within_m
    )


def joint_between(prop: Prop, low: float = -np.inf, high: float = np.inf) -> Success:
    """The part's joint stands in this range, in metres or radians."""
    return lambda state: left_alone(state, prop) and low <= state.part_joints[prop.name] <= high


def seated_in(peg: Prop, socket: Prop, floor_m: float, within_m: float) -> Success:
    """The peg is upright, with its foot this close to the middle of the hole's floor."""

    def test(state: WorldState) -> bool:
        pose = _seen_from(socket, peg, state)
        seated = float(np.linalg.norm(pose[:3, 3] - (0, 0, floor_m))) < within_m
        return left_alone(state, peg) and seated and bool(pose[2, 2] > _UPRIGHT_COSINE)

    return test


def _seen_from(frame: Prop, prop: Prop, state: WorldState) -> FloatArray:
    return np.asarray(np.linalg.solve(state.part_poses[frame.name], state.part_poses[prop.name]))
