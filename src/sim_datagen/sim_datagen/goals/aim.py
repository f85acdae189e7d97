"""Of a goal's equally good grasps and poses, the pair that this arm can reach in this scene."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import islice

import numpy as np

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import BoolArray, FloatArray, IntArray
from franka_vla_sim.cell import with_scenery
from franka_vla_sim.layout import Joint, Part
from franka_vla_sim.objects.item import every
from franka_vla_sim.objects.shapes import at, corners, from_above, turned
from franka_vla_sim.scenes import Scene
from franka_vla_sim.tasks import Goal
from sim_datagen.planning.clearance import Clearance
from sim_datagen.planning.planner import Obstacle, Surroundings

_YAWS_RAD = every(24)
_ABOUT_AS_NARROW = 1.05
_MOST_TRIES = 24
_WAY_IN_M = 0.06


@dataclass(frozen=True)
class Aims:
    """What the hand is to do, with a row for each scene. Poses are 4×4."""

    grasp: FloatArray
    """The tool centre point, in the part's frame."""
    start: FloatArray
    """The part at the start, in the world frame."""
    goal: FloatArray
    """A loose part at its goal."""
    goal_joint: FloatArray
    joint_motion: FloatArray
    """(6,): the part's velocity along and about its own axes, at unit speed of its joint."""
    is_jointed: BoolArray
    is_pose: BoolArray
    """The goal asks for an orientation too."""
    grips: BoolArray
    within_m: FloatArray
    within_rad: FloatArray

    @staticmethod
    def joined(aims: Sequence["Aims"]) -> "Aims":
        columns = (np.concatenate([getattr(a, f.name) for a in aims]) for f in fields(Aims))
        return Aims(*columns)

    def rows(self, scenes: IntArray) -> "Aims":
        return Aims(*(getattr(self, each.name)[scenes] for each in fields(self)))


def required_goal(scene: Scene) -> Goal:
    """Return the goal that a scene's task gives, or that follows from its steps."""
    if scene.task is None or (goal := scene.task.learnable_goal) is None:
        raise InputError(
            f"The task {scene.spec.task} has no goal to learn from, since its steps do not move "
            "one part once. Choose another task, or give its Task a goal."
        )
    return goal


def aim_at(scene: Scene, rig: Rig, clearance: Clearance) -> Aims:
    """Return one row: the first choice that is free and in reach, or else the least turned."""
    goal = required_goal(scene)
    parts = {part.name: part for part in with_scenery(scene.layout, rig).parts}
    part, start = parts[goal.part], start_pose(parts[goal.part])
    home = rig.embodiment.kinematics.tcp_pose(np.array(rig.arm.home_rad))
    anchor = start_pose(parts[goal.anchor]) if goal.anchor else np.eye(4)
    choices = sorted(
        ((grasp, end) for grasp in _grasps(goal, part) for end in _ends(goal, part, anchor)),
        key=lambda pair: (
            -round(_likeness(start @ pair[0], home) + _likeness(pair[1] @ pair[0], home), 6)
        ),
    )
    others = _surroundings([each for each in parts.values() if each is not part], rig)
    usable = (
        (grasp, end)
        for grasp, end in islice(choices, _MOST_TRIES)
        if _is_free(start @ grasp, end @ grasp, others, rig, clearance)
    )
    grasp, end = next(usable, choices[0])
    joint = part.mobility if isinstance(part.mobility, Joint) else None
    motion = np.zeros((2, 3))
    if joint:
        motion[int(joint.kind == "hinge")] = np.divide(joint.axis, np.linalg.norm(joint.axis))
    row = (
        *(grasp, start, end, goal.to if joint else 0.0, motion.ravel(), bool(joint)),
        *(np.ndim(goal.to) > 1, goal.grips, goal.within_m, goal.within_rad),
    )
    return Aims(*(np.array([value]) for value in row))


def start_pose(part: Part) -> FloatArray:
    return _at_joint(part, part.mobility.start if isinstance(part.mobility, Joint) else 0.0)


def _at_joint(part: Part, position: float) -> FloatArray:
    move = part.mobility.motion(position) if isinstance(part.mobility, Joint) else np.eye(4)
    return np.asarray(part.pose.matrix @ move)


def _grasps(goal: Goal, part: Part) -> list[FloatArray]:
    given = np.asarray(goal.grasp, float)
    if given.ndim > 1:
        return list(given.reshape(-1, 4, 4))
    start = start_pose(part)
    hands = [
        np.linalg.solve(start, from_above(*(start @ (*given, 1))[:3], yaw=y)) for y in _YAWS_RAD
    ]
    if not goal.grips:
        return hands
    points_m = np.vstack([corners(shape) for shape in part.shapes])
    widths_m = [np.ptp(points_m @ hand[:3, 1]) for hand in hands]
    narrow_m = _ABOUT_AS_NARROW * min(widths_m)
    return [hand for hand, width_m in zip(hands, widths_m, strict=True) if width_m <= narrow_m]


def _ends(goal: Goal, part: Part, anchor: FloatArray) -> list[FloatArray]:
    """Return the part's poses at its goal. At a point, it is turned as it started."""
    given = np.asarray(goal.to, float)
    if given.ndim == 0:
        return [_at_joint(part, float(given))]
    if given.ndim == 1:
        end = start_pose(part)
        end[:, 3] = anchor @ (*given, 1)
        return [end]
    return [
        turned(pose, yaw)
        for pose in anchor @ given.reshape(-1, 4, 4)
        for yaw in (_YAWS_RAD if goal.any_yaw else (0.0,))
    ]


def _likeness(first: FloatArray, second: FloatArray) -> float:
    return float(np.vdot(first[:3, :3], second[:3, :3]))


def _surroundings(parts: list[Part], rig: Rig) -> Surroundings:
    obstacles = tuple(
        Obstacle(part.name, shape, start_pose(part) @ shape.pose.matrix)
        for part in parts
        for shape in part.shapes
        if shape.collides
    )
    return Surroundings(obstacles, (), rig.embodiment.finger_travel_m)


def _is_free(
    taking: FloatArray, leaving: FloatArray, others: Surroundings, rig: Rig, clearance: Clearance
) -> bool:
    robot, poses_rad = rig.embodiment, []
    joints_rad: FloatArray | None = robot.reach_posture_rad(np.arctan2(taking[1, 3], taking[0, 3]))
    for hand in (taking @ at(z=-_WAY_IN_M), taking, leaving):
        assert joints_rad is not None
        if (joints_rad := robot.kinematics.solve(hand, joints_rad)) is None:
            return False
        poses_rad.append(joints_rad)
    return not (
        clearance.refusal(np.array(poses_rad)) or clearance.obstruction(np.array(poses_rad), others)
    )
