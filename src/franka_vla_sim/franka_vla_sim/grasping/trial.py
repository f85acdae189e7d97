"""Trying a grasp in MuJoCo: the gripper alone closes on the item, and the table is taken away."""

from enum import IntEnum

import mujoco
import numpy as np

from franka_vla_core.embodiment.description import FINGERS, part_of
from franka_vla_core.pose import Pose, pose_distance
from franka_vla_core.rig import Rig
from franka_vla_core.rig.ranges import Ranges
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Part
from franka_vla_sim.mujoco_world.geoms import FREE_BIT, friction, placed
from franka_vla_sim.mujoco_world.model import add_part, compiled, solver_spec
from franka_vla_sim.mujoco_world.robot import add_gripper_alone
from franka_vla_sim.objects.item import Item
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.robot.bodies import finger_slides
from franka_vla_sim.robot.pinch import closing

_ITEM = "item"
_USUAL = Ranges()
"""Not a rig's own, so that an object's grasps stay the same when those change."""
_GRAVITY_M_S2 = 9.81
_JOLT = 1.25
"""A carry adds this much to an item's weight, and pulls it as much sideways."""
_LOAD_S = 0.15
_TRACKING_ERROR_M = 0.0015
"""A linkage's tips rise as it opens, so it may barely reach a flat item. It is tried too high."""
_STILL_M_S = 0.002
_PINCH_STEPS = 36
_MAX_SHIFT = (0.012, 0.2)
"""In metres and radians: how far closing may move the item."""
_MAX_SLIP = (0.003, 0.06)


class Hold(IntEnum):
    """How well a grasp holds an item that is as slippery as a scene ever draws it."""

    NONE = 0
    LIGHT = 1
    """At the item's plain mass."""
    FIRM = 2
    """At the most mass that a scene draws, and shaken."""


class GraspTrial:
    """A scene of one item and the rig's gripper."""

    def __init__(self, item: Item, rig: Rig) -> None:
        self._rig, spec = rig, solver_spec()
        add_gripper_alone(spec, rig)
        surface = {"friction": friction(0.8), "contype": 0, "conaffinity": FREE_BIT}
        spec.worldbody.add_geom(
            name="table", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), **surface
        )
        slippery = item.friction * _USUAL.friction_factor[0]
        add_part(spec, Part(_ITEM, item.shapes, Pose(), (1, 1, 1), "free", item.mass_kg, slippery))
        self._model = compiled(spec)
        self._data = mujoco.MjData(self._model)

    def hold(self, grasp: FloatArray) -> Hold:
        """Try a 4×4 pose of the tool centre point, in the item's frame."""
        model = self._model
        self._close_at(grasp)
        closed = self._item_pose()
        if np.greater(pose_distance(np.eye(4), closed), _MAX_SHIFT).any():
            return Hold.NONE
        model.geom("table").conaffinity = 0
        heaviest = _USUAL.mass_factor[1]
        pull = heaviest * (_JOLT - 1)
        shaken = [heaviest * _JOLT * -np.eye(3)[2] + s * pull * grasp[:3, 0] for s in (1, -1)]
        for result, loads in ((Hold.NONE, [(0, 0, -_JOLT)] * 2), (Hold.LIGHT, shaken)):
            for load in loads:
                model.opt.gravity = _GRAVITY_M_S2 * np.array(load)
                mujoco.mj_step(model, self._data, round(_LOAD_S / model.opt.timestep))
                slipped = np.greater(pose_distance(closed, self._item_pose()), _MAX_SLIP).any()
                if slipped or self._touching() != set(FINGERS):
                    return result
        return Hold.FIRM

    def _close_at(self, grasp: FloatArray) -> None:
        model, data, robot = self._model, self._data, self._rig.embodiment
        mujoco.mj_resetData(model, data)
        model.geom("table").conaffinity, model.opt.gravity = FREE_BIT, (0, 0, -_GRAVITY_M_S2)
        if not (robot.finger_joints or finger_slides(robot)):
            grasp = at(z=_TRACKING_ERROR_M) @ grasp
        hand = placed(Pose.from_matrix(grasp @ np.linalg.inv(robot.hand_T_tcp)))
        data.mocap_pos[0], data.mocap_quat[0] = hand["pos"], hand["quat"]
        slides = model.actuator_trnid[:, 0]
        data.qpos[model.jnt_qposadr[slides]] = robot.finger_travel_m
        for link in robot.gripper.baked.links:
            if link.joint:
                data.joint(link.name).qpos = np.polyval(
                    link.joint.follows[::-1], robot.finger_travel_m
                )
        if robot.finger_joints:
            self._pinch()
            return
        while data.time < self._rig.gripper.timeout_s:
            mujoco.mj_step(model, data, 24)
            if (
                abs(data.qvel[model.jnt_dofadr[slides[0]]]) < _STILL_M_S
                or data.warning.number.any()
            ):
                break
        mujoco.mj_step(model, data, 24)

    def _pinch(self) -> None:
        model, data, robot = self._model, self._data, self._rig.embodiment
        stiffness = np.array(robot.motors.stiffness_nm_rad)[robot.kinematics.fingers]
        step_m = self._rig.gripper.speed_m_s / 2 * _PINCH_STEPS * model.opt.timestep
        for opening_m in closing(
            robot.finger_travel_m, step_m, lambda: self._touching() == set(FINGERS)
        ):
            data.ctrl = stiffness * robot.pinch_rad(opening_m)
            mujoco.mj_step(model, data, _PINCH_STEPS)
        mujoco.mj_step(model, data, 2 * _PINCH_STEPS)

    def _item_pose(self) -> FloatArray:
        body, pose = self._data.body(_ITEM), np.eye(4)
        pose[:3, :3], pose[:3, 3] = body.xmat.reshape(3, 3), body.xpos
        return pose

    def _touching(self) -> set[str]:
        bodies = self._model.geom_bodyid[self._data.contact.geom].ravel()
        return {part_of(self._model.body(body).name) for body in set(bodies.tolist())} - {_ITEM}
