"""Runs of steps that several tasks share."""

import numpy as np

from franka_vla_core.arrays import FloatArray
from franka_vla_sim.objects.item import LOWEST_GRASP_M
from franka_vla_sim.objects.shapes import at, from_above
from franka_vla_sim.tasks.stage import Prop
from franka_vla_sim.tasks.steps import Bring, Grasp, Operate, Reach, Release, Shift, Step, Withdraw

_DROP_M = 0.002
_STANDOFF_M = 0.018
_LAST_STRETCH_M = 0.015


def pick(prop: Prop) -> tuple[Step, ...]:
    """Grasp a loose object from above."""
    is_round = prop.item.grasp_yaws is None
    return Reach(prop.name, prop.item.grasps, any_yaw=is_round), Grasp(prop.name)


def put(prop: Prop, on: Prop) -> tuple[Step, ...]:
    """Set the object in the hand down on the middle of another, and leave it."""
    surface_m = on.item.height_m if on.item.surface_m is None else on.item.surface_m
    goal = at(z=surface_m + _DROP_M)
    return Reach(on.name, (goal,), (prop.name, on.name), any_yaw=True), Release(), Withdraw()


def operate(prop: Prop, grasp: FloatArray, position: float, body: Prop) -> tuple[Step, ...]:
    """Take a jointed part by its handle, move it to `position` against its body, and leave it."""
    return (
        Reach(prop.name, (grasp,)),
        Grasp(prop.name),
        Operate(prop.name, position, (prop.name, body.name)),
        Release(),
        Withdraw(),
    )


def shove(prop: Prop, to: Prop) -> tuple[Step, ...]:
    """Slide a wide object with the open fingers, whose two contacts keep it on course."""
    heading = prop.direction_to(to)
    behind = np.eye(4)
    behind[:3, 3] = prop.pose[:3, 3] - heading * (prop.item.radius_m + _STANDOFF_M)
    yaw = np.arctan2(heading[1], heading[0])
    hands = (behind @ from_above(z=LOWEST_GRASP_M, yaw=yaw + turn) for turn in (0, np.pi))
    goals = tuple(np.linalg.inv(prop.pose) @ hand for hand in hands)
    return Reach(prop.name, goals), *slide(prop, to, (prop.name,)), Withdraw()


def slide(prop: Prop, to: Prop, touching: tuple[str, ...]) -> tuple[Step, ...]:
    """Drive most of the way blind, which takes up any gap; then aim again, and let go."""
    heading = prop.direction_to(to)
    x, y, _ = to.pose[:3, 3] - prop.pose[:3, 3] - _LAST_STRETCH_M * heading
    back_x, back_y, _ = -_STANDOFF_M * heading
    return (
        Shift((x, y, 0.0), touching),
        Bring(prop.name, to.name, touching=touching),
        Shift((back_x, back_y, 0.0), touching),
    )
