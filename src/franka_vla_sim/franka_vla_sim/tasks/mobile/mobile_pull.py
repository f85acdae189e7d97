"""Drive up to a thing on wheels, take its handle, and roll it back."""

from dataclasses import replace

from franka_vla_sim.tasks import Stage, Task
from franka_vla_sim.tasks.mobile_skills import place_cart


def declare(stage: Stage) -> Task:
    thing, task = place_cart(stage, is_pulled=True)
    prompts = (
        f"pull the {thing}",
        f"go to the {thing.item.noun} and pull it towards you",
        f"take the {thing} by its handle and roll it back",
        f"drag the {thing.item.noun} this way",
    )
    return replace(task, prompts=prompts)
