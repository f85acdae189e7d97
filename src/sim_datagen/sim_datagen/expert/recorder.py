"""Playing targets in a world, one per policy step, while watching for what must not happen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from franka_vla_core.embodiment.description import FINGERS
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.tasks.success import Success
from franka_vla_sim.world import PHYSICS_RATE_HZ, Diverged, World, WorldState
from sim_datagen.failure import FORCE_GUARD_SHARE, AttemptFailed

NOT_ACHIEVED = "task not achieved"
_SETTLING_S = 0.1
_MAX_SETTLING_S = 1.5

type Pairs = frozenset[frozenset[str]]


@dataclass(frozen=True)
class Demonstration:
    """What an expert did: the states that it passed, and its action in each."""

    states: list[WorldState]
    """One per policy step."""
    targets_rad: FloatArray
    """Shape (steps, joints): where the arm should move from each state."""
    opening_m: FloatArray
    """Shape (steps,): one finger's commanded opening."""


def allowed_pairs(touching: Sequence[str]) -> Pairs:
    """Return the contacts that a step intends: among its parts, and of the fingers on the first."""
    with_fingers = ((finger, part) for finger in FINGERS for part in touching[:1])
    return frozenset(map(frozenset, (*combinations(touching, 2), *with_fingers)))


class Recorder:
    """Plays an expert's targets in a world whose arm is at rest, and keeps what happens."""

    def __init__(self, world: World, rig: Rig) -> None:
        self._substeps, remainder = divmod(PHYSICS_RATE_HZ, rig.policy.step_rate_hz)
        if remainder:
            raise InputError(
                f"Demonstrations are simulated at {PHYSICS_RATE_HZ} Hz, so they cannot be recorded "
                f"at {rig.policy.step_rate_hz} Hz. Set policy.step_rate_hz to 10, 15, 20, 30 or 60."
            )
        self._world, self._step_s = world, rig.policy.step_s
        self._max_force_n = FORCE_GUARD_SHARE * rig.guards.max_external_force_n
        self._open_m = rig.embodiment.finger_travel_m
        self.state = world.state()
        self.reference_rad = self.state.joints_rad
        self.closed, self._played = False, 0
        self._resting = {
            frozenset(FINGERS),
            *(frozenset((part, "table")) for part in self.state.part_poses),
        }
        # In a world that has been running, parts lie where they have come to lie.
        pairs = (frozenset((contact.first, contact.second)) for contact in self.state.contacts)
        self._resting |= {pair for pair in pairs if pair <= self.state.part_poses.keys()}
        self._states: list[WorldState] = []
        self._targets: list[FloatArray] = []
        self._openings: list[float] = []

    def play(self, labels_rad: FloatArray, played_rad: FloatArray, allowed: list[Pairs]) -> None:
        """Move through `played_rad` from rest to rest, and record `labels_rad` as the actions."""
        knots = np.vstack([self.reference_rad, played_rad])
        shares = np.arange(1, self._substeps + 1)[:, None] / self._substeps
        positions = knots[:-1, None] + shares * np.diff(knots, axis=0)[:, None]
        fine = np.vstack([knots[0], *positions, knots[-1]])
        velocities = ((fine[2:] - fine[:-2]) * PHYSICS_RATE_HZ / 2).reshape(positions.shape)
        for step, label_rad in enumerate(labels_rad):
            self.follow(positions[step], velocities[step], allowed[step])
            self._targets[-1] = label_rad
        self.reference_rad = knots[-1]

    def follow(
        self, positions_rad: FloatArray, velocities_rad_s: FloatArray, allowed: Pairs
    ) -> None:
        """Play references at 60 Hz. The last of each policy step is recorded as its target."""
        for position_rad, velocity_rad_s in zip(positions_rad, velocities_rad_s, strict=True):
            if self.is_between_steps:
                self._states.append(self.state)
                self._targets.append(position_rad)
                self._openings.append(0.0 if self.closed else self._open_m)
            self._targets[-1] = self.reference_rad = position_rad
            self._played += 1
            try:
                self._world.step(position_rad, velocity_rad_s, self._openings[-1] == 0)
            except Diverged as error:
                raise AttemptFailed("diverged", str(error).removesuffix(".")) from error
            self.state = self._world.state()
            self._watch(allowed)

    @property
    def is_between_steps(self) -> bool:
        return self._played % self._substeps == 0

    def hold(self, allowed: Pairs, duration_s: float = 0.0) -> None:
        """Keep the arm still for this long, and for at least one step."""
        still = np.tile(self.reference_rad, (max(round(duration_s / self._step_s), 1), 1))
        self.play(still, still, [allowed] * len(still))

    def finish(self, succeeded: Success, allowed: Pairs) -> Demonstration:
        """Wait until the last recorded state, and the one after it, show the task done."""
        deadline_s = self.state.time_s + _MAX_SETTLING_S
        while self.state.time_s < deadline_s:
            was_done = succeeded(self.state)
            self.hold(allowed)
            if was_done and succeeded(self.state):
                return self.demonstration()
        raise AttemptFailed(NOT_ACHIEVED)

    def demonstration(self) -> Demonstration:
        return Demonstration(self._states, np.array(self._targets), np.array(self._openings))

    def _watch(self, allowed: Pairs) -> None:
        state = self.state
        for contact in state.contacts:
            pair = frozenset((contact.first, contact.second))
            if pair in self._resting:
                continue
            if pair <= state.part_poses.keys() and (pair in allowed or state.time_s < _SETTLING_S):
                self._resting.add(pair)  # the scene or a step has put these two together
            elif pair not in allowed:
                detail = f"{contact.first} touched {contact.second} at {state.time_s:.2f} s"
                raise AttemptFailed("collision", detail)
        force_n = float(np.linalg.norm(state.external_force_n))
        if force_n > self._max_force_n:
            raise AttemptFailed("too much force", f"{force_n:.0f} N at {state.time_s:.2f} s")
