"""Drive up to a drawer, a door or a lid on the counter, and open it."""

from franka_vla_sim.tasks import Stage, Task
from franka_vla_sim.tasks.mobile_skills import place_openable


def declare(stage: Stage) -> Task:
    thing = place_openable(stage, is_open=False)
    prompts = (
        f"open the {thing.part.item.noun}",
        f"go to the {thing.body} and open it",
        f"drive to the counter and open the {thing.part}",
        f"open the {thing.part.item.noun} of the {thing.body}",
    )
    return thing.task(prompts, opens=True)
