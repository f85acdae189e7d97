"""Success tests. Each reads one state of the physics, and needs the part at rest."""

from collections.abc import Callable

import numpy as np

from franka_vla_core.embodiment.description import FINGERS
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.tasks.stage import Prop
from franka_vla_sim.world import WorldState

type Success = Callable[[WorldState], bool]

REST_SPEED_M_S = 0.005
_HELD_SPEED_M_S = 0.03
UPRIGHT_COSINE = float(np.cos(np.radians(15)))


def all_of(*tests: Success) -> Success:
    """Return the test that all of these hold at the same time."""
    return lambda state: all(test(state) for test in tests)


def touched_by(state: WorldState, name: str) -> set[str]:
    """Return the names of all that touches the named thing."""
    return {
        contact.second if contact.first == name else contact.first
        for contact in state.contacts
        if name in (contact.first, contact.second)
    }


def between_fingers(state: WorldState, name: str) -> bool:
    """Return whether both fingers touch the named thing."""
    return touched_by(state, name) >= set(FINGERS)


def left_alone(state: WorldState, prop: Prop) -> bool:
    """Return whether a part is still and no piece of the robot touches it."""
    untouched = touched_by(state, prop.name) <= {"table", *state.part_poses}
    return untouched and state.part_speeds_m_s[prop.name] < REST_SPEED_M_S


def rests_on(prop: Prop, support: Prop) -> Success:
    """Return the test that an object lies on an upright support, and on nothing else."""
    return lambda state: (
        left_alone(state, prop)
        and left_alone(state, support)
        and touched_by(state, prop.name) == {support.name}
        and state.part_poses[support.name][2, 2] > UPRIGHT_COSINE
    )


def stands_at(prop: Prop, mark: Prop, within_m: float) -> Success:
    """Return the test that an object is on the table, with its middle this near the mark's."""
    return lambda state: (
        left_alone(state, prop)
        and "table" in touched_by(state, prop.name)
        and float(np.hypot(*seen_from(mark, prop, state)[:2, 3])) < within_m
    )


def held_up(prop: Prop, by_m: float) -> Success:
    """Return the test that the fingers alone hold an object still, this far above its start."""
    return lambda state: (
        _is_held_still(state, prop) and state.part_poses[prop.name][2, 3] > prop.pose[2, 3] + by_m
    )


def held_between(prop: Prop, low: float = -np.inf, high: float = np.inf) -> Success:
    """Return the test that the fingers alone hold a part still, with its joint in this range."""
    return lambda state: _is_held_still(state, prop) and low <= state.part_joints[prop.name] <= high


def _is_held_still(state: WorldState, prop: Prop) -> bool:
    is_still = state.part_speeds_m_s[prop.name] < _HELD_SPEED_M_S
    return is_still and touched_by(state, prop.name) == set(FINGERS)


def joint_between(prop: Prop, low: float = -np.inf, high: float = np.inf) -> Success:
    """Return the test that a part's joint stands in this range, in metres or radians."""
    return lambda state: left_alone(state, prop) and low <= state.part_joints[prop.name] <= high


def seated_in(peg: Prop, socket: Prop, floor_m: float, within_m: float) -> Success:
    """Return the test that a peg is upright, with its foot this near the hole's floor.

    `floor_m` is the height of that floor in the socket's frame.
    """

    def test(state: WorldState) -> bool:
        pose = seen_from(socket, peg, state)
        seated = float(np.linalg.norm(pose[:3, 3] - (0, 0, floor_m))) < within_m
        return left_alone(state, peg) and seated and bool(pose[2, 2] > UPRIGHT_COSINE)

    return test


def seen_from(frame: Prop, prop: Prop, state: WorldState) -> FloatArray:
    """Return the 4×4 pose of a prop in the frame of another."""
    return np.asarray(np.linalg.solve(state.part_poses[frame.name], state.part_poses[prop.name]))
