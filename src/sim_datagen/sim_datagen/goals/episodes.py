"""Episodes of reaching a goal, in all worlds of a batch at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from franka_vla_core.support.arrays import BoolArray, FloatArray, IntArray
from franka_vla_sim.batch.physics import BatchedPhysics
from franka_vla_sim.scenes import Scene
from sim_datagen.failure import FORCE_GUARD_SHARE
from sim_datagen.goals.aim import Aims, aim_at
from sim_datagen.goals.hand_servo import ACTION_RATE_HZ, HandServo
from sim_datagen.goals.progress import Progress
from sim_datagen.planning.clearance import Clearance

MAX_ACTIONS = 15 * ACTION_RATE_HZ
FAULTS = ("", "diverged", "collision", "too much force", "refused by the guards")
"""What can end an episode early, by its number."""
_SUCCESS_REWARD, _FAULT_COST = 5.0, 3.0
_TIME_COST, _JERK_COST, _SKIMMING_COST = 0.02, 0.02, 3.0
_FORCE_COST = 0.2
"""For an action at the force that ends an episode. It grows with the square."""


@dataclass(frozen=True)
class Outcome:
    """Of one action in each world."""

    reward: FloatArray
    succeeded: BoolArray
    fault: IntArray
    """An index into `FAULTS`."""
    timed_out: BoolArray

    @property
    def terminated(self) -> BoolArray:
        return np.asarray(self.succeeded | (self.fault > 0))


class GoalEpisodes:
    """The rules that the vector environment and `train-expert` share.

    `scenes` are those of the pool of `physics`, which watches each goal's part. An episode that
    has ended goes on until the caller resets its world.
    """

    def __init__(self, physics: BatchedPhysics, scenes: Sequence[Scene]) -> None:
        self.physics, self.scenes, self._rig = physics, scenes, physics.pool.rig
        clearance = Clearance(self._rig)
        self._aims = Aims.joined([aim_at(scene, self._rig, clearance) for scene in scenes])
        self._starts_rad = np.array([scene.layout.start_rad for scene in scenes])
        self._max_force_n = FORCE_GUARD_SHARE * self._rig.guards.max_external_force_n
        self.servo = HandServo(self._rig, physics.size)
        self._actions = np.zeros(physics.size, np.int64)
        self._has_arrived = np.zeros(physics.size, bool)
        self.reset(np.arange(physics.size), physics.scenes.copy())

    def reset(self, worlds: IntArray, scenes: IntArray) -> None:
        self.physics.reset(worlds, scenes)
        self.servo.reset(worlds, self._starts_rad[scenes])
        self._actions[worlds], self._has_arrived[worlds] = 0, False
        self._current_aims = self._aims.rows(self.physics.scenes)
        self._measure()

    def step(self, actions: FloatArray) -> Outcome:
        """Play one action of a `HandServo` in each world."""
        servo, potential = self.servo, self._potential
        twist, room_m = servo.twist, servo.room_m
        references = servo.move(actions, self.state.gripper_busy)
        may_touch = self.progress.may_touch()
        events = self.physics.step(*references, servo.closed.astype(float))
        self._actions += 1
        self._measure()
        faults = [
            events.has_diverged,
            events.collided | (events.touched_part & ~may_touch),
            events.peak_force_n > self._max_force_n,
            servo.room_m < np.minimum(room_m, 0),
        ]
        fault = np.select(faults, range(1, len(FAULTS)))
        succeeded = self.progress.is_finished & (fault == 0)
        for world in np.flatnonzero(succeeded).tolist():
            scene = self.scenes[self.physics.scenes[world]]
            succeeded[world] = scene.succeeded(self.physics.world_state(world))
        gain = self._potential - potential - _TIME_COST
        gain -= _SKIMMING_COST * self.progress.skimming_m_s()
        gain -= _FORCE_COST * (events.peak_force_n / self._max_force_n) ** 2
        gain -= _JERK_COST * np.square((servo.twist - twist) / (0.1, 0.1, 0.1, 0.4, 0.4, 0.4)).sum(
            axis=1
        )
        reward = np.where(fault > 0, -_FAULT_COST, gain + _SUCCESS_REWARD * succeeded)
        timed_out = (self._actions >= MAX_ACTIONS) & ~succeeded & (fault == 0)
        return Outcome(reward, succeeded, fault, timed_out)

    def _measure(self) -> None:
        self.state = self.physics.state()
        self.progress = Progress(
            self.state, self.servo, self._current_aims, self._has_arrived, self._rig
        )
        self._has_arrived, self._potential = self.progress.has_arrived, self.progress.potential()
