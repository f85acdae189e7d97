"""Put the only object on the only dish."""

from franka_vla_sim.objects.targets import DISHES
from franka_vla_sim.tasks import Stage, Task, pick, put, rests_on


def declare(stage: Stage) -> Task:
    thing = stage.place("object", stage.draw(), x=(0.38, 0.6), y=(-0.2, 0.02))
    dish = stage.place("target", stage.draw(DISHES), x=(0.4, 0.58), y=(0.14, 0.22))
    return Task(
        prompts=(
            f"put the {thing} on the {dish}",
            f"pick up the {thing} and place it on the {dish.item.noun}",
            f"move the {thing.item.noun} onto the {dish}",
            f"place the {thing.item.noun} on the {dish.item.noun}",
            f"grab the {thing} and set it down on the {dish}",
        ),
        steps=(*pick(thing), *put(thing, on=dish)),
        success=rests_on(thing, dish),
    )
