"""The `Engine` on MuJoCo Warp."""

import math
from dataclasses import fields
from typing import Any

import mujoco
import mujoco_warp as mjw
import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from franka_vla_core.support.arrays import FloatArray, IntArray
from franka_vla_sim.batch.engine import EngineState
from franka_vla_sim.batch.scene_pool import ScenePool
from franka_vla_sim.mujoco_world.geoms import MAX_HULL_VERTICES
from franka_vla_sim.mujoco_world.model import compiled

_SPARE_CONTACTS, _SPARE_ROWS = 192, 800
"""In each world, beyond the contacts and constraints of a scene at rest."""
_FEWEST_CONTACTS = 1024
"""All worlds share the room for contacts, so a few need more each."""
_ROW_BLOCK = 1024
"""Warp compiles its solver anew for each number of rows."""
_SETTLING_SUBSTEPS = 30
_OVERFLOW = mjw.OverflowType
_BROKEN = (
    _OVERFLOW.BADQACC
    | _OVERFLOW.NEFC
    | _OVERFLOW.NJMAX_NNZ
    | _OVERFLOW.BROADPHASE
    | _OVERFLOW.NARROWPHASE
    | _OVERFLOW.CCD
    | _OVERFLOW.CONTACT_MATCH
)
_PER_WORLD = [
    each.name
    for each in fields(mjw.Model)
    if getattr(each.type, "shape", ())[:1] == ("*",) and hasattr(mujoco.MjModel, each.name)
]


class WarpEngine:
    """One model holds the meshes of all scenes, and each world has its scene's row of the rest."""

    def __init__(self, pool: ScenePool, size: int) -> None:
        self._pool, self._scenes = pool, np.zeros(size, np.int32)
        model, mesh_ids = _with_all_meshes(pool)
        rows = {name: [getattr(each, name) for each in pool.models] for name in _PER_WORLD}
        rows["geom_dataid"] = mesh_ids
        tables = {
            name: np.array(values)
            for name, values in rows.items()
            if not all(np.array_equal(each, getattr(model, name)) for each in values)
        }
        self._model = mjw.put_model(model, dict.fromkeys(tables, size))
        self._model.opt.warn_overflow = 0
        self._model.opt.contact_sensor_maxmatch = _SPARE_CONTACTS
        self._tables = {
            name: wp.array(values, dtype=getattr(self._model, name).dtype)
            for name, values in tables.items()
        }
        self._geom_xpos, self._geom_xquat, contacts, constraints = _at_start(pool)
        self._data = mjw.make_data(
            model,
            size,
            naconmax=max(size * (contacts + _SPARE_CONTACTS), _FEWEST_CONTACTS),
            njmax=_ROW_BLOCK * math.ceil((constraints + _SPARE_ROWS) / _ROW_BLOCK),
        )
        self._all_contacts = wp.array(np.arange(self._data.naconmax), dtype=int)
        self._forces: Any = wp.zeros(self._data.naconmax, dtype=wp.spatial_vector)
        self._graph: Any = None
        self._state: EngineState | None = None
        self._contacts: tuple[IntArray, IntArray, FloatArray] | None = None

    def load(self, worlds: IntArray, scenes: IntArray, ctrl: FloatArray) -> None:
        model, data, self._scenes[worlds] = self._model, self._data, scenes
        # Warp's reset may forget the contacts of the other worlds too.
        pressing = self._pressing()
        is_kept = ~np.isin(pressing[0], worlds)
        chosen = wp.array(self._scenes, dtype=int)
        for name, table in self._tables.items():
            wp.copy(getattr(model, name), wp.indexedarray(table, [chosen]))
        mjw.reset_data(model, data, wp.array(np.isin(np.arange(data.nworld), worlds), dtype=bool))
        # Warp computes the pose of a fixed geom only once, for the model that it was given.
        rows = wp.array(worlds, dtype=int)
        for array, values in (
            (data.qpos, self._pool.start_qpos[scenes]),
            (data.ctrl, ctrl),
            (data.geom_xpos, self._geom_xpos[scenes]),
            (data.geom_xquat, self._geom_xquat[scenes]),
            (data.overflow, np.zeros(len(worlds), np.int32)),
        ):
            wp.copy(wp.indexedarray(array, [rows]), wp.array(values, dtype=array.dtype))
        mjw.kinematics(model, data)
        self._state = None
        self._contacts = pressing[0][is_kept], pressing[1][is_kept], pressing[2][is_kept]

    def advance(self, ctrl: FloatArray) -> FloatArray:
        data, inputs = self._data, wp.array(ctrl.swapaxes(0, 1), dtype=float)
        readings = wp.empty((len(inputs), *data.sensordata.shape), dtype=float)
        for substep in range(len(inputs)):
            wp.copy(data.ctrl, inputs, src_offset=substep * data.ctrl.size, count=data.ctrl.size)
            self._step()
            wp.copy(readings, data.sensordata, dest_offset=substep * data.sensordata.size)
        self._state = self._contacts = None
        return np.asarray(readings.numpy().swapaxes(0, 1), float)

    def state(self) -> EngineState:
        if self._state is None:
            data = self._data
            arrays = [
                a.numpy().astype(float) for a in (data.qpos, data.qvel, data.xpos, data.xquat)
            ]
            has_diverged = (data.overflow.numpy() & _BROKEN > 0) | ~np.isfinite(arrays[0]).all(
                axis=1
            )
            qpos, qvel, xpos, xquat = map(np.nan_to_num, arrays)
            self._state = EngineState(qpos, qvel, xpos, xquat, has_diverged)
        return self._state

    def contacts(self, world: int) -> tuple[IntArray, FloatArray]:
        worlds, geoms, normals_n = self._pressing()
        return geoms[worlds == world], normals_n[worlds == world]

    def _pressing(self) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the world, the geoms and the normal force of every contact."""
        if self._contacts is None:
            data = self._data
            mjw.contact_force(self._model, data, self._all_contacts, False, self._forces)
            count = min(int(data.nacon.numpy()[0]), data.naconmax)
            used = slice(max(count, 1))  # Warp has no empty slices.
            self._contacts = (
                data.contact.worldid[used].numpy()[:count],
                data.contact.geom[used].numpy()[:count],
                self._forces[used].numpy()[:count, 0].astype(float),
            )
        return self._contacts

    def _step(self) -> None:
        """The first step compiles the kernels. Replayed as a graph, the rest cost no Python."""
        if self._graph is not None:
            wp.capture_launch(self._graph)
            return
        mjw.step(self._model, self._data)
        with wp.ScopedCapture() as capture:
            mjw.step(self._model, self._data)
        self._graph = capture.graph


def _with_all_meshes(pool: ScenePool) -> tuple[mujoco.MjModel, list[IntArray]]:
    """Return the model, and for each scene the mesh of each geom in it."""
    whole = pool.spec(0)
    known = {_corners(mesh): number for number, mesh in enumerate(whole.meshes)}
    count, mesh_ids = len(whole.meshes), [pool.models[0].geom_dataid]
    for scene in range(1, len(pool.models)):
        spec, numbers = pool.spec(scene), []
        for mesh in spec.meshes:
            if (corners := _corners(mesh)) not in known:
                whole.add_mesh(
                    name=f"mesh {count}", uservert=mesh.uservert, maxhullvert=MAX_HULL_VERTICES
                )
                known[corners], count = count, count + 1
            numbers.append(known[corners])
        mesh_ids.append(np.array([*numbers, -1])[pool.models[scene].geom_dataid])
    return compiled(whole), mesh_ids


def _corners(mesh: mujoco.MjsMesh) -> bytes:
    return np.asarray(mesh.uservert).tobytes()


def _at_start(pool: ScenePool) -> tuple[FloatArray, FloatArray, int, int]:
    """Return each scene's geom poses, and the most contacts and constraints that any settles to."""
    data = mujoco.MjData(pool.models[0])
    places, turns, contacts, constraints = [], [], 0, 0
    for model, qpos in zip(pool.models, pool.start_qpos, strict=True):
        mujoco.mj_resetData(model, data)
        data.qpos = qpos
        mujoco.mj_kinematics(model, data)
        places.append(data.geom_xpos.copy())
        turns.append(
            Rotation.from_matrix(data.geom_xmat.reshape(-1, 3, 3)).as_quat()[:, [3, 0, 1, 2]]
        )
        mujoco.mj_step(model, data, _SETTLING_SUBSTEPS)
        contacts, constraints = max(contacts, data.ncon), max(constraints, data.nefc)
    return np.array(places), np.array(turns), contacts, constraints
