"""Tasks: a scene, its randomization, an expert's steps, prompts and a success test."""

from franka_vla_sim.tasks.furniture import place_fixture
from franka_vla_sim.tasks.skills import operate, pick, put, shove, slide
from franka_vla_sim.tasks.stage import Prop, Stage
from franka_vla_sim.tasks.steps import Bring, Grasp, Operate, Reach, Release, Shift, Withdraw
from franka_vla_sim.tasks.success import (
    joint_between,
    left_alone,
    rests_on,
    seated_in,
    stands_at,
    touched_by,
)
from franka_vla_sim.tasks.task import Task

__all__ = [
    "Bring", "Grasp", "Operate", "Prop", "Reach", "Release", "Shift", "Stage", "Task", "Withdraw",
    "joint_between", "left_alone", "operate", "pick", "place_fixture", "put", "rests_on",
    "seated_in", "shove", "slide", "stands_at", "touched_by",
]  # fmt: skip
