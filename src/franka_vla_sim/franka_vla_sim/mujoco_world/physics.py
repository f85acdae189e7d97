"""One scene in motion: stepping it, and reading its state."""

import mujoco
import numpy as np

from franka_vla_core.embodiment.embodiment import Embodiment
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Layout
from franka_vla_sim.mujoco_world.model import SUBSTEPS, TABLE
from franka_vla_sim.mujoco_world.state import (
    StateReader,
    opening_addresses,
    pressing_geoms,
    start_positions,
)
from franka_vla_sim.world import (
    FINGERS_STILL_M_S,
    FINGERS_STILL_STEPS,
    PHYSICS_RATE_HZ,
    Diverged,
    WorldState,
)

# Each substep's share of the way from the last reference to the next. The integrator takes
# positions from the start of a substep, and velocities from its end.
_POSITION_SHARES = np.arange(SUBSTEPS)[:, None] / SUBSTEPS
_VELOCITY_SHARES = _POSITION_SHARES + 1 / SUBSTEPS


class MujocoPhysics:
    """A compiled scene and its state."""

    def __init__(self, model: mujoco.MjModel, robot: Embodiment, layout: Layout) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self._reader = StateReader(model, robot, layout)
        self._first_scene_body = first = model.body(TABLE).id
        self._arm, self._finger_motors = slice(robot.joint_count), slice(robot.joint_count, None)
        self._openings, self._travel_m = opening_addresses(model, robot), robot.finger_travel_m
        self._stiffness = np.array(robot.motors.stiffness_nm_rad)
        self._damping = np.array(robot.motors.damping_nm_s_rad)
        self._spring_nm = self._stiffness * layout.start_rad
        self._damper_nm = np.zeros(robot.joint_count)
        self._steps, self._forces_n = 0, np.zeros((SUBSTEPS, first - 1, 3))
        self._closing: float = False
        self._finger_still_steps = FINGERS_STILL_STEPS
        self.data.qpos = start_positions(model, robot, layout)
        self.data.ctrl[self._arm] = self._spring_nm
        self.data.ctrl[self._finger_motors] = self._travel_m
        mujoco.mj_forward(model, self.data)

    def step(self, position_rad: FloatArray, velocity_rad_s: FloatArray, close: float) -> None:
        spring_nm, damper_nm = self._stiffness * position_rad, self._damping * velocity_rad_s
        inputs_nm = (
            (self._spring_nm + self._damper_nm)
            + (spring_nm - self._spring_nm) * _POSITION_SHARES
            + (damper_nm - self._damper_nm) * _VELOCITY_SHARES
        )
        self._spring_nm, self._damper_nm = spring_nm, damper_nm
        model, data, controls = self.model, self.data, self.data.ctrl
        if close != self._closing and self._openings.size:
            self._closing, self._finger_still_steps = close, 0
            controls[self._finger_motors] = (1 - close) * self._travel_m
        on_robot_n = data.cfrc_ext[1 : self._first_scene_body, 3:]
        for substep, input_nm in enumerate(inputs_nm):
            controls[self._arm] = input_nm
            mujoco.mj_step(model, data)
            mujoco.mj_rnePostConstraint(model, data)
            self._forces_n[substep] = on_robot_n
        self._steps += 1
        # MuJoCo answers a diverged step by starting again from time zero.
        if data.time < self._steps / PHYSICS_RATE_HZ - model.opt.timestep / 2:
            raise Diverged(
                "The simulation diverged. Check that no two parts start inside each other."
            )
        if self._finger_still_steps < FINGERS_STILL_STEPS:
            still = abs(data.qvel[self._openings[0]]) < FINGERS_STILL_M_S
            self._finger_still_steps = self._finger_still_steps + 1 if still else 0

    def state(self) -> WorldState:
        # A step leaves the poses of before its last substep.
        mujoco.mj_kinematics(self.model, self.data)
        return self._reader.state(
            self.data,
            time_s=self._steps / PHYSICS_RATE_HZ,
            gripper_busy=self._finger_still_steps < FINGERS_STILL_STEPS,
            external_force_n=self._forces_n.sum(axis=(0, 1)) / SUBSTEPS,
            contacts=self._reader.contacts(*pressing_geoms(self.data)),
        )
