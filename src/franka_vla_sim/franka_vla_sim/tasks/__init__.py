"""Tasks: a scene, its randomization, an expert's steps, prompts and a success test."""

from franka_vla_sim.tasks.containment import inside, place_in, put_in, take_out
from franka_vla_sim.tasks.elbow_room import place_clear
from franka_vla_sim.tasks.goal import Goal
from franka_vla_sim.tasks.skills import operate, pick, put, shove, slide
from franka_vla_sim.tasks.stage import Prop, Stage, place_fixture
from franka_vla_sim.tasks.steps import Bring, Drive, Grasp, Operate, Reach, Release, Shift, Withdraw
from franka_vla_sim.tasks.success import (
    all_of,
    held_up,
    joint_between,
    left_alone,
    rests_on,
    seated_in,
    stands_at,
    touched_by,
)
from franka_vla_sim.tasks.task import Task

__all__ = [
    "Bring", "Drive", "Goal", "Grasp", "Operate", "Prop", "Reach", "Release", "Shift", "Stage",
    "Task", "Withdraw", "all_of", "held_up", "inside", "joint_between", "left_alone", "operate",
    "pick", "place_clear", "place_fixture", "place_in", "put", "put_in", "rests_on", "seated_in",
    "shove", "slide", "stands_at", "take_out", "touched_by",
]  # fmt: skip
