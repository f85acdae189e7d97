"""Drive up to a thing on wheels, take its handle, and roll it on ahead."""

from dataclasses import replace

from franka_vla_sim.tasks import Stage, Task
from franka_vla_sim.tasks.mobile_skills import place_cart


def declare(stage: Stage) -> Task:
    thing, task = place_cart(stage, is_pulled=False)
    prompts = (
        f"push the {thing}",
        f"go to the {thing.item.noun} and push it away",
        f"take the {thing} by its handle and roll it forward",
        f"shove the {thing.item.noun} ahead of you",
    )
    return replace(task, prompts=prompts)
