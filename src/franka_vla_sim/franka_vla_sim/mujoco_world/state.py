"""Between a scene's MuJoCo arrays and the names of its layout."""

from collections import defaultdict

import mujoco
import numpy as np

from franka_vla_core.embodiment.description import part_of
from franka_vla_core.embodiment.embodiment import Embodiment
from franka_vla_core.support.arrays import FloatArray, IntArray
from franka_vla_sim.layout import Joint, Layout
from franka_vla_sim.mujoco_world.model import TABLE
from franka_vla_sim.world import Contact, WorldState


def driven_joints(model: mujoco.MjModel, robot: Embodiment) -> IntArray:
    """Return the model's number for each of the robot's joints."""
    return np.asarray(model.actuator_trnid[: robot.joint_count, 0])


def opening_addresses(model: mujoco.MjModel, robot: Embodiment) -> IntArray:
    """Return where `qpos` holds each finger's opening. A hand has none."""
    return np.asarray(model.jnt_qposadr[model.actuator_trnid[robot.joint_count :, 0]])


def start_positions(model: mujoco.MjModel, robot: Embodiment, layout: Layout) -> FloatArray:
    """Return the `qpos` at which a scene begins, with the gripper open."""
    qpos: FloatArray = model.qpos0.copy()
    for part in layout.parts:
        if isinstance(part.mobility, Joint):
            qpos[model.joint(part.name).qposadr] = part.mobility.start
    qpos[model.jnt_qposadr[driven_joints(model, robot)]] = layout.start_rad
    qpos[opening_addresses(model, robot)] = robot.finger_travel_m
    for link in () if robot.finger_joints else robot.links:
        if link.joint and link.joint.follows:
            position = np.polyval(link.joint.follows[::-1], robot.finger_travel_m)
            qpos[model.joint(link.name).qposadr] = position
    return qpos


def pressing_geoms(data: mujoco.MjData) -> tuple[IntArray, FloatArray]:
    """Return the two geoms of each contact, and its normal force."""
    found = data.contact
    active = found.efc_address >= 0
    # With elliptic cones a contact's first row is its normal.
    return found.geom[active], data.efc_force[found.efc_address[active]]


class StateReader:
    """Makes the `WorldState` of one compiled scene."""

    def __init__(self, model: mujoco.MjModel, robot: Embodiment, layout: Layout) -> None:
        self.model, first = model, model.body(TABLE).id
        names = [model.body(index).name for index in range(model.nbody)]
        self._names = [*map(part_of, names[:first]), *names[first:]]
        self._reported_body = np.array([self._names.index(name) for name in self._names])
        # No joint of the robot is free, so `qpos` and `qvel` hold each at the same place.
        self._robot, self._joints = robot, model.jnt_qposadr[driven_joints(model, robot)]
        self._openings = opening_addresses(model, robot)
        self._parts = {part.name: model.body(part.name).id for part in layout.parts}
        self._joint_addresses = {
            part.name: int(model.joint(part.name).qposadr[0])
            for part in layout.parts
            if isinstance(part.mobility, Joint)
        }

    def state(
        self,
        data: mujoco.MjData,
        *,
        time_s: float,
        gripper_busy: bool,
        external_force_n: FloatArray,
        contacts: tuple[Contact, ...],
    ) -> WorldState:
        """`data` has its bodies' poses and velocities computed."""
        bodies = list(self._parts.values())
        poses = np.zeros((len(bodies), 4, 4))
        poses[:, :3, :3] = data.xmat[bodies].reshape(-1, 3, 3)
        poses[:, :3, 3], poses[:, 3, 3] = data.xpos[bodies], 1
        # A part is a tree of its own, so `cvel` is the velocity of its centre of mass.
        speeds = np.linalg.norm(data.cvel[bodies, 3:], axis=1).tolist()
        robot, joints_rad = self._robot, data.qpos[self._joints]
        fingers_m = data.qpos[self._openings].clip(0, robot.finger_travel_m)
        if robot.finger_joints:
            fingers_m = np.full(2, robot.pinch_opening_m(joints_rad[robot.kinematics.fingers]))
        return WorldState(
            time_s=time_s,
            joints_rad=joints_rad,
            velocities_rad_s=data.qvel[self._joints],
            fingers_m=fingers_m,
            gripper_busy=gripper_busy,
            external_force_n=external_force_n,
            part_poses=dict(zip(self._parts, poses, strict=True)),
            part_speeds_m_s=dict(zip(self._parts, speeds, strict=True)),
            part_joints={name: float(data.qpos[at]) for name, at in self._joint_addresses.items()},
            contacts=contacts,
        )

    def contacts(self, geoms: IntArray, normals_n: FloatArray) -> tuple[Contact, ...]:
        """Return the normal force between each pair of bodies."""
        bodies = self._reported_body[self.model.geom_bodyid[geoms]]
        pressing: dict[tuple[int, int], float] = defaultdict(float)
        for pair, normal_n in zip(bodies.tolist(), normals_n.tolist(), strict=True):
            pressing[min(pair), max(pair)] += normal_n
        return tuple(
            Contact(self._names[first], self._names[second], force_n)
            for (first, second), force_n in pressing.items()
            if force_n > 0 and first != second
        )
