"""What any simulator lacks of a real cell: late commands, noisy sensors, and real cameras."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.errors import Fault
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.appearance.camera_model import SimulatedCamera
from franka_vla_sim.appearance.looks import Looks, plain_looks
from franka_vla_sim.layout import ArmFlaws, Layout
from franka_vla_sim.world import PHYSICS_RATE_HZ, Labels, World, WorldState, rendered

_SPEED_NOISE_PER_S = 20.0
"""Times the noise of a position. A driver filters the speed that it reports."""


class FlawedWorld:
    """A `World` around another, which adds the layout's `arm_flaws` and the looks' cameras."""

    def __init__(self, ideal: World, rig: Rig) -> None:
        self.ideal, self._rig = ideal, rig
        self._now: WorldState | None = None
        self._begin(Layout(rig.home_rad), plain_looks(rig))

    def reset(self, layout: Layout, looks: Looks) -> None:
        self.ideal.reset(layout, looks)
        self._begin(layout, looks)

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: float) -> None:
        if not np.isfinite([position_rad, velocity_rad_s]).all():  # before it can wait in line
            raise Fault("The simulated arm was sent a reference that is not a number.")
        if self._past.maxlen:
            self._past.append(self._true_state())
        self._references.append(np.array([position_rad, velocity_rad_s]))
        self._grips.append(close)
        share = self._flaws.control_delay_s * PHYSICS_RATE_HZ % 1
        older, newer = self._references[0], self._references[1]
        position_rad, velocity_rad_s = newer + share * (older - newer)
        self.ideal.step(position_rad, velocity_rad_s, self._grips[0])
        self._now = None

    def state(self) -> WorldState:
        true, flaws = self._true_state(), self._flaws
        if flaws == ArmFlaws() and not self._past:
            return true
        random = np.random.default_rng([flaws.seed, round(true.time_s * PHYSICS_RATE_HZ)])
        joints, speeds = random.normal(0, flaws.joint_noise_rad, (2, len(true.joints_rad)))
        return replace(
            true,
            joints_rad=true.joints_rad + joints,
            velocities_rad_s=true.velocities_rad_s + _SPEED_NOISE_PER_S * speeds,
            external_force_n=true.external_force_n + random.normal(0, flaws.force_noise_n, 3),
            gripper_busy=true.gripper_busy or len(set(self._grips)) > 1,
            pictured=self._past[0] if self._past else None,
        )

    def render(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, CameraFrame]:
        state = state.pictured or state
        return self._taken(self.ideal.render(state, cameras), state)

    def render_all(
        self, states: Sequence[WorldState], cameras: Sequence[CameraName]
    ) -> Iterator[dict[CameraName, CameraFrame]]:
        states = [state.pictured or state for state in states]
        return map(self._taken, rendered(self.ideal, states, cameras), states)

    def render_labels(
        self, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]:
        return self.ideal.render_labels(state.pictured or state, cameras)

    def close(self) -> None:
        self.ideal.close()

    def _taken(
        self, frames: dict[CameraName, CameraFrame], state: WorldState
    ) -> dict[CameraName, CameraFrame]:
        return {name: self._cameras[name].taken(frame, state) for name, frame in frames.items()}

    def _begin(self, layout: Layout, looks: Looks) -> None:
        self._flaws = flaws = layout.arm_flaws
        at_rest = np.array([layout.start_rad, np.zeros(len(layout.start_rad))])
        self._references = _filled(at_rest, math.floor(flaws.control_delay_s * PHYSICS_RATE_HZ) + 2)
        self._grips: deque[float] = _filled(
            False, round(flaws.gripper_delay_s * PHYSICS_RATE_HZ) + 1
        )
        self._past = deque[WorldState](maxlen=round(looks.picture_delay_s * PHYSICS_RATE_HZ))
        self._now = None
        self._cameras = {
            name: SimulatedCamera(self._rig, name, looks) for name in self._rig.cameras
        }

    def _true_state(self) -> WorldState:
        self._now = self._now or self.ideal.state()
        return self._now


def _filled[T](value: T, length: int) -> deque[T]:
    return deque([value] * length, length)
