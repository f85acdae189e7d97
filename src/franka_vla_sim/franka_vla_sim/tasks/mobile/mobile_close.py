"""Drive up to an open drawer, door or lid on the counter, and shut it."""

from franka_vla_sim.tasks import Stage, Task
from franka_vla_sim.tasks.mobile_skills import place_openable


def declare(stage: Stage) -> Task:
    thing = place_openable(stage, is_open=True)
    prompts = (
        f"close the {thing.part.item.noun}",
        f"go to the {thing.body} and shut it",
        f"drive to the counter and close the {thing.part}",
        f"shut the {thing.part.item.noun} of the {thing.body}",
    )
    return thing.task(prompts, opens=False)
