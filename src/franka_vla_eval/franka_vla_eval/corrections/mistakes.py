"""The first thing that goes wrong in a policy's run, and a tape that plays the run up to there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.embodiment.description import FINGERS
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.layout import Layout
from franka_vla_sim.scenes import Scene
from franka_vla_sim.tasks import Grasp, Reach
from franka_vla_sim.tasks.success import between_fingers
from franka_vla_sim.world import PHYSICS_RATE_HZ, Labels, World, WorldState
from sim_datagen.expert.runner import required_steps

_PRESSING_SHARE = 0.5
"""Of the force at which the client stops."""
_BRAKING_STEPS, _RESTING_STEPS = 12, 9
_EMPTY_STEPS = 6


@dataclass(frozen=True)
class Mistake:
    """What went wrong, and after how many steps of the physics."""

    kind: str
    began: int
    noticed: int


class TapedWorld:
    """A `World` that keeps what it was sent, watches for a mistake, and can be wound back."""

    def __init__(self, world: World, scene: Scene, rig: Rig) -> None:
        self._world, self._scene = world, scene
        steps = required_steps(scene)
        self._grasped = {step.part for step in steps if isinstance(step, Grasp)}
        self._handled = self._grasped or {step.anchor for step in steps if isinstance(step, Reach)}
        self._most_force_n = _PRESSING_SHARE * rig.guards.max_external_force_n
        self._closed_share = 1 - rig.vectors.threshold_m / rig.embodiment.finger_travel_m
        self.reset(scene.layout, scene.looks)

    def reset(self, layout: Layout, looks: Looks) -> None:
        self._world.reset(layout, looks)
        self._tape: list[tuple[FloatArray, FloatArray, float]] = []
        self._state, self._closed_at, self._held_at = self._world.state(), 0, -1
        self._idle_at = 0
        self.mistake: Mistake | None = None

    @property
    def steps(self) -> int:
        return len(self._tape)

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: float) -> None:
        self._world.step(position_rad, velocity_rad_s, close)
        self._tape.append((position_rad, velocity_rad_s, close))
        self._state = self._world.state()
        self.mistake = self.mistake or self._new_mistake(close > self._closed_share)

    def state(self) -> WorldState:
        return self._state

    def render(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        return self._world.render(state, cameras)

    def render_labels(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]:
        return self._world.render_labels(state, cameras)

    def close(self) -> None:
        """The world beneath is its owner's to close."""

    def wind_back(self, steps: int) -> bool:
        """Play the world beneath up to a step, brake, and return whether the gripper is closed."""
        self._world.reset(self._scene.layout, self._scene.looks)
        position_rad = np.array(self._scene.layout.start_rad)
        velocity_rad_s, close = 0 * position_rad, 0.0
        for position_rad, velocity_rad_s, close in self._tape[:steps]:
            self._world.step(position_rad, velocity_rad_s, close)
        for share in np.r_[np.linspace(1, 0, _BRAKING_STEPS), np.zeros(_RESTING_STEPS)]:
            position_rad = position_rad + share * velocity_rad_s / PHYSICS_RATE_HZ
            self._world.step(position_rad, share * velocity_rad_s, close)
        return close > self._closed_share

    def _new_mistake(self, is_closed: bool) -> Mistake | None:
        state, now = self._state, self.steps
        for contact in state.contacts:
            of_robot = {contact.first, contact.second} - {"table", *state.part_poses}
            others = {contact.first, contact.second} - of_robot
            if of_robot and not (of_robot <= set(FINGERS) and others <= self._handled):
                return Mistake("collision", now, now)
        if np.linalg.norm(state.external_force_n) > self._most_force_n:
            return Mistake("too much force", now, now)
        if not is_closed:
            self._closed_at = now
        if not is_closed or state.gripper_busy or not self._grasped:
            self._idle_at = now
        elif any(between_fingers(state, part) for part in self._grasped):
            self._held_at = self._idle_at = now
        elif now - self._idle_at > _EMPTY_STEPS:
            kind = "lost grasp" if self._held_at > self._closed_at else "missed grasp"
            return Mistake(kind, self._closed_at, now)
        return None
