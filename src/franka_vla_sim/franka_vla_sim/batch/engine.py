"""What steps the worlds of a batch, and the one that does it on MuJoCo's own threads."""

from dataclasses import dataclass
from typing import Protocol

import mujoco
import numpy as np
from mujoco.batch import Batch

from franka_vla_core.support.arrays import BoolArray, FloatArray, IntArray
from franka_vla_sim.batch.scene_pool import ScenePool
from franka_vla_sim.mujoco_world.state import pressing_geoms


@dataclass(frozen=True)
class EngineState:
    """MuJoCo's arrays of these names, with a row for each world. The poses lag by a substep."""

    qpos: FloatArray
    qvel: FloatArray
    xpos: FloatArray
    xquat: FloatArray
    has_diverged: BoolArray


class Engine(Protocol):
    """Steps worlds that each hold one scene of a `ScenePool`."""

    def load(self, worlds: IntArray, scenes: IntArray, ctrl: FloatArray) -> None:
        """Put these worlds at the start of these scenes, with a row of inputs for each."""

    def advance(self, ctrl: FloatArray) -> FloatArray:
        """Play inputs (worlds, substeps, actuators), and return the sensors at each substep."""

    def state(self) -> EngineState: ...

    def contacts(self, world: int) -> tuple[IntArray, FloatArray]:
        """Return the pairs of geoms (n, 2) that press on each other, and their normal forces."""


class CpuEngine:
    """The `Engine` on `mujoco.batch.Batch`."""

    def __init__(self, pool: ScenePool, size: int, threads: int) -> None:
        self._pool, self._models = pool, [pool.models[0]] * size
        self._batch = Batch(pool.models[0], size, threads)
        self._xpos, self._xquat = self._batch.bind("xpos"), self._batch.bind("xquat")
        self._data = mujoco.MjData(pool.models[0])
        self._due_s = np.zeros(size)

    def load(self, worlds: IntArray, scenes: IntArray, ctrl: FloatArray) -> None:
        batch = self._batch
        for world, scene in zip(worlds, scenes, strict=True):
            self._models[world] = self._pool.models[scene]
        batch.set_models(self._models)
        batch.reset(worlds, stage=mujoco.mjtStage.mjSTAGE_NONE)
        batch.qpos[worlds], batch.ctrl[worlds] = self._pool.start_qpos[scenes], ctrl
        batch.forward(worlds, stage=mujoco.mjtStage.mjSTAGE_POS)
        self._due_s[worlds] = 0

    def advance(self, ctrl: FloatArray) -> FloatArray:
        self._due_s += ctrl.shape[1] * self._models[0].opt.timestep
        recorded = self._batch.rollout(ctrl.shape[1], ctrl, record=["sensordata"])
        return np.asarray(recorded["sensordata"])

    def state(self) -> EngineState:
        batch = self._batch
        # MuJoCo answers a diverged step by starting again from time zero.
        is_late = batch.time < self._due_s - self._models[0].opt.timestep / 2
        return EngineState(batch.qpos, batch.qvel, self._xpos, self._xquat, is_late)

    def contacts(self, world: int) -> tuple[IntArray, FloatArray]:
        mujoco.mj_forward(self._models[world], self._batch.get_data(world, self._data))
        return pressing_geoms(self._data)
