"""One scene in motion in PhysX: stepping it, and reading its state."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from franka_vla_core.embodiment.description import part_of
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.isaac_world.conventions import joint_position
from franka_vla_sim.isaac_world.finger_drives import finger_drives, joint_name
from franka_vla_sim.layout import Joint, Layout
from franka_vla_sim.world import (
    FINGERS_STILL_M_S,
    FINGERS_STILL_STEPS,
    PHYSICS_RATE_HZ,
    Contact,
    Diverged,
    WorldState,
)

SUBSTEPS = 4
SUBSTEP_S = 1 / (PHYSICS_RATE_HZ * SUBSTEPS)
MAX_CONTACTS = 4096


class PhysxEngine(Protocol):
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


class PhysxPhysics:
    """A loaded scene and its state.

    `bodies` names the robot's bodies, then the parts, and last the table.
    """

    def __init__(
        self, engine: PhysxEngine, rig: Rig, layout: Layout, bodies: Sequence[str]
    ) -> None:
        self._engine, self._bodies = engine, bodies
        self._first_part = len(bodies) - len(layout.parts) - 1
        self._jointed = {
            part.name: (part.mobility, np.linalg.inv(part.pose.matrix))
            for part in layout.parts
            if isinstance(part.mobility, Joint)
        }
        self._names = [*map(part_of, bodies[: self._first_part]), *bodies[self._first_part :]]
        robot, self._drives = rig.embodiment, finger_drives(rig)
        order = {name: index for index, name in enumerate(engine.joint_names)}
        self._arm = [order[joint_name(link)] for link in robot.links[1 : robot.joint_count + 1]]
        self._fingers = [order[joint_name(drive.link)] for drive in self._drives]
        self._reference = np.array([layout.start_rad, np.zeros(robot.joint_count)])
        self._positions = self._before = engine.joint_positions()
        self._steps, self._force_n = 0, np.zeros(3)
        self._closing: float = False
        self._finger_still_steps = FINGERS_STILL_STEPS

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: float) -> None:
        reference = np.array([position_rad, velocity_rad_s])
        if close != self._closing:
            self._closing, self._finger_still_steps = close, 0
        targets = np.zeros((2, len(self._positions)))
        speeds = (self._positions - self._before) * PHYSICS_RATE_HZ
        for drive, at in zip(self._drives, self._fingers, strict=True):
            targets[1, at] = drive.target_velocity(self._positions[at], speeds[at], close)
        engine, first, self._force_n = self._engine, self._first_part, np.zeros(3)
        for share in np.arange(1, SUBSTEPS + 1) / SUBSTEPS:
            targets[:, self._arm] = self._reference + share * (reference - self._reference)
            engine.substep(*targets)
            between_n = engine.normal_forces_n() + engine.friction_forces_n()
            self._force_n += between_n[:first, first:].sum(axis=(0, 1)) / SUBSTEPS
        self._reference = reference
        self._steps += 1
        self._before, self._positions = self._positions, self._engine.joint_positions()
        if not np.isfinite(self._positions).all():
            raise Diverged(
                "The simulation diverged. Check that no two parts start inside each other."
            )
        if self._finger_still_steps < FINGERS_STILL_STEPS:
            moved_m = self._openings_m(self._positions) - self._openings_m(self._before)
            speed_m_s = abs(moved_m[-1]) * PHYSICS_RATE_HZ
            still = speed_m_s < FINGERS_STILL_M_S
            self._finger_still_steps = self._finger_still_steps + 1 if still else 0

    def state(self) -> WorldState:
        engine, first = self._engine, self._first_part
        parts = self._bodies[first:-1]
        poses = dict(zip(parts, engine.body_poses()[first:], strict=True))
        speeds_m_s = np.linalg.norm(engine.body_velocities_m_s()[first:], axis=1)
        normal_n = engine.normal_forces_n()
        pressing_n = np.triu(np.linalg.norm(normal_n, axis=2), 1)
        pressing: dict[tuple[str, str], float] = defaultdict(float)
        for one, other in np.argwhere(pressing_n):
            pressing[self._names[one], self._names[other]] += float(pressing_n[one, other])
        return WorldState(
            time_s=self._steps / PHYSICS_RATE_HZ,
            joints_rad=self._positions[self._arm],
            velocities_rad_s=engine.joint_velocities()[self._arm],
            fingers_m=self._openings_m(self._positions),
            gripper_busy=self._finger_still_steps < FINGERS_STILL_STEPS,
            external_force_n=self._force_n,
            part_poses=poses,
            part_speeds_m_s=dict(zip(parts, speeds_m_s.tolist(), strict=True)),
            part_joints={
                name: joint_position(joint, zero_T_base @ poses[name])
                for name, (joint, zero_T_base) in self._jointed.items()
            },
            contacts=tuple(Contact(*pair, force_n) for pair, force_n in pressing.items()),
        )

    def _openings_m(self, positions: FloatArray) -> FloatArray:
        at = positions[self._fingers]
        return np.array(
            [drive.opening_m(each) for drive, each in zip(self._drives, at, strict=True)]
        )
