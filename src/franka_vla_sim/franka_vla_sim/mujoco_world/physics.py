"""One scene in motion: stepping it, and reading its state."""

from collections import defaultdict

import mujoco
import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import Fault
from franka_vla_core.limits import FINGER_TRAVEL_M, JOINT_COUNT
from franka_vla_core.overshoot import DAMPING_NM_S_RAD, STIFFNESS_NM_RAD
from franka_vla_sim.layout import Joint, Layout
from franka_vla_sim.mujoco_world.model import SUBSTEPS, TABLE
from franka_vla_sim.world import PHYSICS_RATE_HZ, Contact, WorldState

_ARM = slice(0, JOINT_COUNT)
_FINGERS = slice(JOINT_COUNT, JOINT_COUNT + 2)
_FINGERS_STILL_M_S = 0.001
_FINGERS_STILL_STEPS = 2

# Each substep's share of the way from the last reference to the next. The integrator takes
# positions from the start of a substep, and velocities from its end.
_POSITION_SHARES = np.arange(SUBSTEPS)[:, None] / SUBSTEPS
_VELOCITY_SHARES = _POSITION_SHARES + 1 / SUBSTEPS


class Physics:
    def __init__(self, model: mujoco.MjModel, layout: Layout) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self._names = [model.body(index).name for index in range(model.nbody)]
        self._first_scene_body = model.body(TABLE).id
        self._parts = {part.name: model.body(part.name).id for part in layout.parts}
        self._joint_addresses = {}
        for part in layout.parts:
            if isinstance(part.mobility, Joint):
                self._joint_addresses[part.name] = int(model.joint(part.name).qposadr[0])
                self.data.qpos[self._joint_addresses[part.name]] = part.mobility.start
        self._spring_nm = STIFFNESS_NM_RAD * layout.start_rad
        self._damper_nm = np.zeros(JOINT_COUNT)
        self._steps = 0
        self._closing = False
        self._finger_still_steps = _FINGERS_STILL_STEPS
        self.data.qpos[_ARM], self.data.ctrl[_ARM] = layout.start_rad, self._spring_nm
        self.data.qpos[_FINGERS] = self.data.ctrl[_FINGERS] = FINGER_TRAVEL_M
        mujoco.mj_forward(model, self.data)

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: bool) -> None:
        spring_nm, damper_nm = STIFFNESS_NM_RAD * position_rad, DAMPING_NM_S_RAD * velocity_rad_s
        inputs_nm = (
            (self._spring_nm + self._damper_nm)
            + (spring_nm - self._spring_nm) * _POSITION_SHARES
            + (damper_nm - self._damper_nm) * _VELOCITY_SHARES
        )
        if not np.isfinite(inputs_nm).all():
            raise Fault("The simulated arm was sent a reference that is not a number.")
        self._spring_nm, self._damper_nm = spring_nm, damper_nm
        model, data, controls = self.model, self.data, self.data.ctrl
        if close != self._closing:
            self._closing, self._finger_still_steps = close, 0
            controls[_FINGERS] = 0.0 if close else FINGER_TRAVEL_M
        for input_nm in inputs_nm:
            controls[_ARM] = input_nm
            mujoco.mj_step(model, data)
        self._steps += 1
        # MuJoCo answers a diverged step by starting again from time zero.
        if data.time < self._steps / PHYSICS_RATE_HZ - model.opt.timestep / 2:
            raise Fault("The simulation diverged. Check that no two parts start inside each other.")
        if self._finger_still_steps < _FINGERS_STILL_STEPS:
            still = abs(data.qvel[JOINT_COUNT]) < _FINGERS_STILL_M_S
            self._finger_still_steps = self._finger_still_steps + 1 if still else 0

    def state(self) -> WorldState:
        model, data = self.model, self.data
        mujoco.mj_kinematics(model, data)  # a step leaves the poses of before its last substep
        bodies = list(self._parts.values())
        poses = np.zeros((len(bodies), 4, 4))
        poses[:, :3, :3] = data.xmat[bodies].reshape(-1, 3, 3)
        poses[:, :3, 3], poses[:, 3, 3] = data.xpos[bodies], 1
        # A part is a tree of its own, so `cvel` is the velocity of its centre of mass.
        speeds = np.linalg.norm(data.cvel[bodies, 3:], axis=1).tolist()
        contacts, external_force_n = self._contacts()
        return WorldState(
            time_s=self._steps / PHYSICS_RATE_HZ,
            joints_rad=data.qpos[_ARM].copy(),
            velocities_rad_s=data.qvel[_ARM].copy(),
            fingers_m=data.qpos[_FINGERS].clip(0, FINGER_TRAVEL_M),
            gripper_busy=self._finger_still_steps < _FINGERS_STILL_STEPS,
            external_force_n=external_force_n,
            part_poses=dict(zip(self._parts, poses, strict=True)),
            part_speeds_m_s=dict(zip(self._parts, speeds, strict=True)),
            part_joints={name: float(data.qpos[at]) for name, at in self._joint_addresses.items()},
            contacts=contacts,
        )

    def _contacts(self) -> tuple[tuple[Contact, ...], FloatArray]:
        """Return the normal force between each pair of bodies, and the net force on the arm."""
        found = self.data.contact
        active = found.efc_address >= 0
        # With elliptic cones a contact's rows are its normal and then its two tangents.
        forces_n = self.data.efc_force[found.efc_address[active, None] + np.arange(3)]
        bodies = self.model.geom_bodyid[found.geom[active]]
        on_arm = (bodies < self._first_scene_body).astype(float)
        frames = found.frame[active].reshape(-1, 3, 3)
        net_n = np.einsum("c,ci,cij->j", on_arm[:, 1] - on_arm[:, 0], forces_n, frames)
        pressing: dict[tuple[int, int], float] = defaultdict(float)
        for pair, normal_n in zip(bodies.tolist(), forces_n[:, 0].tolist(), strict=True):
            pressing[min(pair), max(pair)] += normal_n
        contacts = tuple(
            Contact(self._names[first], self._names[second], force_n)
            for (first, second), force_n in pressing.items()
            if force_n > 0
        )
        return contacts, net_n
