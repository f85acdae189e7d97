"""One scene in motion in PhysX: stepping it, and reading its state."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import Fault
from franka_vla_core.limits import FINGER_TRAVEL_M, JOINT_COUNT
from franka_vla_core.rig import Rig
from franka_vla_sim.isaac_world.conventions import joint_position
from franka_vla_sim.layout import Joint, Layout
from franka_vla_sim.world import PHYSICS_RATE_HZ, Contact, WorldState

SUBSTEPS = 4
SUBSTEP_S = 1 / (PHYSICS_RATE_HZ * SUBSTEPS)
MAX_CONTACTS = 4096
JOINT_NAMES = (
    *(f"joint{number}" for number in range(1, JOINT_COUNT + 1)),
    "left_finger_joint",
    "right_finger_joint",
)

_FINGERS_STILL_M_S = 0.001
_FINGERS_STILL_STEPS = 2


class Engine(Protocol):
    """PhysX with a stage loaded. Joints are in its own order; bodies in that of `add_bodies`."""

    joint_names: list[str]

    def substep(self, positions: FloatArray, velocities: FloatArray) -> None:
        """Give the drives these targets, and advance by `SUBSTEP_S`."""

    def joint_positions(self) -> FloatArray: ...

    def joint_velocities(self) -> FloatArray: ...

    def body_poses(self) -> FloatArray:
        """Shape (bodies − 1, 4, 4): the last body, the table, is left out."""

    def body_velocities_m_s(self) -> FloatArray: ...

    def normal_forces_n(self) -> FloatArray:
        """Shape (bodies − 1, bodies, 3): on the first body from the second."""

    def friction_forces_n(self) -> FloatArray: ...


class Physics:
    """`bodies` names the robot's bodies, then the parts, and last the table."""

    def __init__(self, engine: Engine, rig: Rig, layout: Layout, bodies: Sequence[str]) -> None:
        self._engine, self._bodies = engine, bodies
        self._first_part = len(bodies) - len(layout.parts) - 1
        self._jointed = {
            part.name: (part.mobility, np.linalg.inv(part.pose.matrix))
            for part in layout.parts
            if isinstance(part.mobility, Joint)
        }
        self._ours = [engine.joint_names.index(name) for name in JOINT_NAMES]
        self._theirs = [JOINT_NAMES.index(name) for name in engine.joint_names]
        self._finger_speed_m_s = rig.gripper.speed_m_s / 2
        self._reference = np.array([layout.start_rad, np.zeros(JOINT_COUNT)])
        self._positions = engine.joint_positions()[self._ours]
        self._steps = 0
        self._closing = False
        self._finger_still_steps = _FINGERS_STILL_STEPS

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: bool) -> None:
        reference = np.array([position_rad, velocity_rad_s])
        if not np.isfinite(reference).all():
            raise Fault("The simulated arm was sent a reference that is not a number.")
        if close != self._closing:
            self._closing, self._finger_still_steps = close, 0
        targets = np.zeros((2, len(JOINT_NAMES)))
        targets[1, JOINT_COUNT:] = -self._finger_speed_m_s if close else self._finger_speed_m_s
        for share in np.arange(1, SUBSTEPS + 1) / SUBSTEPS:
            targets[:, :JOINT_COUNT] = self._reference + share * (reference - self._reference)
            self._engine.substep(*targets[:, self._theirs])
        self._reference = reference
        self._steps += 1
        before, self._positions = self._positions, self._engine.joint_positions()[self._ours]
        if not np.isfinite(self._positions).all():
            raise Fault("The simulation diverged. Check that no two parts start inside each other.")
        if self._finger_still_steps < _FINGERS_STILL_STEPS:
            speed_m_s = abs(self._positions[-1] - before[-1]) * PHYSICS_RATE_HZ
            still = speed_m_s < _FINGERS_STILL_M_S
            self._finger_still_steps = self._finger_still_steps + 1 if still else 0

    def state(self) -> WorldState:
        engine, first = self._engine, self._first_part
        parts = self._bodies[first:-1]
        poses = dict(zip(parts, engine.body_poses()[first:], strict=True))
        speeds_m_s = np.linalg.norm(engine.body_velocities_m_s()[first:], axis=1)
        normal_n = engine.normal_forces_n()
        on_arm_n = (normal_n + engine.friction_forces_n())[:first, first:]
        pressing_n = np.triu(np.linalg.norm(normal_n, axis=2), 1)
        return WorldState(
            time_s=self._steps / PHYSICS_RATE_HZ,
            joints_rad=self._positions[:JOINT_COUNT].copy(),
            velocities_rad_s=engine.joint_velocities()[self._ours[:JOINT_COUNT]],
            fingers_m=self._positions[JOINT_COUNT:].clip(0, FINGER_TRAVEL_M),
            gripper_busy=self._finger_still_steps < _FINGERS_STILL_STEPS,
            external_force_n=on_arm_n.sum(axis=(0, 1)),
            part_poses=poses,
            part_speeds_m_s=dict(zip(parts, speeds_m_s.tolist(), strict=True)),
            part_joints={
                name: joint_position(joint, zero_T_base @ poses[name])
                for name, (joint, zero_T_base) in self._jointed.items()
            },
            contacts=tuple(
                Contact(self._bodies[one], self._bodies[other], float(pressing_n[one, other]))
                for one, other in np.argwhere(pressing_n)
            ),
        )
