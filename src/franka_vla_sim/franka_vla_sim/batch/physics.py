"""The robot's controller, its flaws and its senses, for every world of a batch at once."""

from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.support.arrays import BoolArray, FloatArray, IntArray
from franka_vla_sim.batch import scene_pool
from franka_vla_sim.batch.engine import Engine
from franka_vla_sim.batch.scene_pool import ScenePool
from franka_vla_sim.layout import Joint
from franka_vla_sim.mujoco_world.state import StateReader, opening_addresses
from franka_vla_sim.world import FINGERS_STILL_M_S, FINGERS_STILL_STEPS, PHYSICS_RATE_HZ, WorldState


@dataclass(frozen=True)
class BatchState:
    """One instant of all worlds, a row for each. The part is the one that the pool watches."""

    joints_rad: FloatArray
    fingers_m: FloatArray
    gripper_busy: BoolArray
    external_force_n: FloatArray
    part_pose: FloatArray
    part_joint: FloatArray
    """Zero for a part that has none."""
    fingers_on_part: BoolArray
    """Shape (worlds, 2)."""


@dataclass(frozen=True)
class StepEvents:
    """What happened to each world at any moment of a step."""

    peak_force_n: FloatArray
    touched_part: BoolArray
    """With a finger."""
    collided: BoolArray
    """The robot had any other contact."""
    has_diverged: BoolArray
    """Or has more contacts than there is room for. It holds nothing of use until its reset."""


class BatchedPhysics:
    """Worlds that step together, and that are reset one by one to the scenes of a pool.

    They have each layout's `arm_flaws`. Every world starts in the pool's first scene.
    """

    def __init__(self, pool: ScenePool, engine: Engine, size: int) -> None:
        self.pool, self.size, self._engine = pool, size, engine
        robot = pool.rig.embodiment
        self._joints, self._travel_m = robot.joint_count, robot.finger_travel_m
        motors = robot.arm.motors
        self._gains = np.array([motors.stiffness_nm_rad, motors.damping_nm_s_rad])
        self._openings = opening_addresses(pool.models[0], robot)
        self._part_body, self._part_qpos = np.array(
            [self._watched_addresses(scene) for scene in range(len(pool.models))]
        ).T
        flaws = [layout.arm_flaws for layout in pool.layouts]
        self._noise = np.array([(each.joint_noise_rad, each.force_noise_n) for each in flaws])
        self._control_delay = np.array([each.control_delay_s for each in flaws]) * PHYSICS_RATE_HZ
        self._gripper_delay = np.array([round(f.gripper_delay_s * PHYSICS_RATE_HZ) for f in flaws])
        self._sent_nm = np.zeros((size, int(self._control_delay.max()) + 2, 2, self._joints))
        self._sent_closes = np.zeros((size, self._gripper_delay.max() + 1))
        self.scenes = np.zeros(size, np.int64)
        """The scene that each world holds."""
        self.random = np.random.default_rng(0)
        """Of the sensors' noise."""
        self._steps, self._still_steps = np.zeros((2, size), np.int64)
        self._force_n, self._fingers_on_part = np.zeros((size, 3)), np.zeros((size, 2), bool)
        self._data = mujoco.MjData(pool.models[0])
        self._readers: dict[int, StateReader] = {}
        self.reset(np.arange(size), self.scenes)

    def reset(self, worlds: IntArray, scenes: IntArray) -> None:
        """Start these worlds anew, each in its scene. The others are not disturbed."""
        self.scenes[worlds] = scenes
        spring_nm = self._gains[0] * self.pool.start_qpos[scenes, : self._joints]
        self._sent_nm[worlds] = np.stack([spring_nm, 0 * spring_nm], axis=1)[:, None]
        for cleared in (self._sent_closes, self._steps, self._force_n, self._fingers_on_part):
            cleared[worlds] = 0
        self._still_steps[worlds] = FINGERS_STILL_STEPS
        opened_m = np.full((len(worlds), 2), self._travel_m)
        self._engine.load(worlds, scenes, np.hstack([spring_nm, opened_m]))

    def step(
        self, positions_rad: FloatArray, velocities_rad_s: FloatArray, close: FloatArray
    ) -> StepEvents:
        """Do what `World.step` does, for references of shape (worlds, steps, joints).

        `close` has shape (worlds,), and holds for all these steps.
        """
        size, steps, substeps = self.size, positions_rad.shape[1], self.pool.substeps
        arm_nm = self._arm_inputs_nm(np.stack([positions_rad, velocities_rad_s], axis=2))
        closes = self._late_closes(close, steps)
        ctrl = np.empty((size, steps, substeps, self._joints + 2))
        ctrl[..., :-2], ctrl[..., -2:] = arm_nm, (1 - closes[:, 1:, None, None]) * self._travel_m
        readings = self._engine.advance(ctrl.reshape(size, steps * substeps, -1))
        readings = readings.reshape(size, steps, substeps, -1)
        self._steps += steps
        is_still = np.abs(readings[:, :, -1, scene_pool.FINGER_SPEED]) < FINGERS_STILL_M_S
        for step in range(steps):
            count = np.where(closes[:, step] == closes[:, step + 1], self._still_steps, 0)
            self._still_steps = np.where(
                count < FINGERS_STILL_STEPS, (count + 1) * is_still[:, step], count
            )
        forces_n = -readings[..., scene_pool.FORCE_BY_ROBOT].mean(axis=2)
        by_finger = readings[..., scene_pool.ON_WATCHED] @ self.pool.finger_of_reading
        on_part = by_finger[..., 0] + by_finger[..., 1]
        self._force_n, self._fingers_on_part = forces_n[:, -1], by_finger[:, -1, -1] > 0
        return StepEvents(
            peak_force_n=np.linalg.norm(forces_n, axis=2).max(axis=1),
            touched_part=on_part.any(axis=(1, 2)),
            collided=(readings[..., scene_pool.ROBOT_CONTACTS] > on_part).any(axis=(1, 2)),
            has_diverged=self._engine.state().has_diverged,
        )

    def state(self) -> BatchState:
        """Return what is measured. The part's pose lags by one substep."""
        now, worlds = self._engine.state(), np.arange(self.size)
        body, address = self._part_body[self.scenes], self._part_qpos[self.scenes]
        pose = np.tile(np.eye(4), (self.size, 1, 1))
        turn = np.where(now.has_diverged[:, None], 1.0, now.xquat[worlds, body])
        pose[:, :3, :3] = Rotation.from_quat(turn[:, [1, 2, 3, 0]]).as_matrix()
        pose[:, :3, 3] = now.xpos[worlds, body]
        joint_noise_rad, force_noise_n = self._noise[self.scenes].T[..., None]
        return BatchState(
            joints_rad=self.random.normal(now.qpos[:, : self._joints], joint_noise_rad),
            fingers_m=now.qpos[:, self._openings].clip(0, self._travel_m),
            gripper_busy=self._busy(),
            external_force_n=self.random.normal(self._force_n, force_noise_n),
            part_pose=pose,
            part_joint=np.where(address < 0, 0.0, now.qpos[worlds, address]),
            fingers_on_part=self._fingers_on_part.copy(),
        )

    def world_state(self, world: int, with_contacts: bool = True) -> WorldState:
        """Return all of one world, without noise, for a task's success test or a picture."""
        now, data = self._engine.state(), self._data
        reader = self._reader(int(self.scenes[world]))
        data.qpos, data.qvel = now.qpos[world], now.qvel[world]
        for compute in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            compute(reader.model, data)
        return reader.state(
            data,
            time_s=int(self._steps[world]) / PHYSICS_RATE_HZ,
            gripper_busy=bool(self._busy()[world]),
            external_force_n=self._force_n[world].copy(),
            contacts=reader.contacts(*self._engine.contacts(world)) if with_contacts else (),
        )

    def _arm_inputs_nm(self, references: FloatArray) -> FloatArray:
        """Return (worlds, steps, substeps, joints), as late as each world's controller is."""
        kept, substeps = self._sent_nm.shape[1], self.pool.substeps
        sent = np.concatenate([self._sent_nm, references * self._gains], axis=1)
        self._sent_nm = sent[:, -kept:]
        share, whole = np.modf(self._control_delay[self.scenes, None])
        at = np.arange(kept - 1, sent.shape[1]) - whole.astype(int)
        worlds = np.arange(self.size)[:, None]
        newer, older = sent[worlds, at], sent[worlds, at - 1]
        late = newer + share[..., None, None] * (older - newer)
        ends = np.concatenate([late[:, :-1], late[:, 1:]], axis=2)
        # The integrator takes positions from the start of a substep, and velocities from its end.
        shares = (np.arange(substeps)[:, None] + (0, 1)) / substeps
        return np.asarray(np.hstack([1 - shares, shares]) @ ends)

    def _late_closes(self, close: FloatArray, steps: int) -> FloatArray:
        """Return the gripper's command in the step before, and then in each of these."""
        kept = self._sent_closes.shape[1]
        sent = np.hstack([self._sent_closes, np.repeat(close[:, None], steps, axis=1)])
        self._sent_closes = sent[:, -kept:]
        at = np.arange(kept - 1, kept + steps) - self._gripper_delay[self.scenes, None]
        return np.asarray(np.take_along_axis(sent, at, axis=1))

    def _busy(self) -> BoolArray:
        sent = self._sent_closes
        acting = sent[np.arange(self.size), -1 - self._gripper_delay[self.scenes]]
        return np.asarray((self._still_steps < FINGERS_STILL_STEPS) | (acting != sent[:, -1]))

    def _watched_addresses(self, scene: int) -> tuple[int, int]:
        model, name = self.pool.models[scene], self.pool.watched[scene]
        if name is None:
            return 0, -1
        part = next(part for part in self.pool.layouts[scene].parts if part.name == name)
        is_jointed = isinstance(part.mobility, Joint)
        return model.body(name).id, model.joint(name).qposadr[0] if is_jointed else -1

    def _reader(self, scene: int) -> StateReader:
        if scene not in self._readers:
            model, layout = self.pool.models[scene], self.pool.layouts[scene]
            self._readers[scene] = StateReader(model, self.pool.rig.embodiment, layout)
        return self._readers[scene]
