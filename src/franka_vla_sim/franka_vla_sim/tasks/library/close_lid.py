"""Swing an open lid down by its handle."""

from math import radians

from franka_vla_sim.objects.fixtures import chest
from franka_vla_sim.tasks import Stage, Task, joint_between, operate, place_fixture


def declare(stage: Stage) -> Task:
    fixture = chest(stage.random, stage.split, start_rad=radians(stage.random.uniform(50, 72)))
    body, lid = place_fixture(stage, fixture)
    return Task(
        prompts=(
            "close the lid",
            f"shut the {body}",
            f"lower the {lid} of the box",
            f"take the handle and swing the {lid} closed",
        ),
        steps=operate(lid, fixture.grasp, 0.0, body),
        success=joint_between(lid, high=radians(4)),
    )
