"""Put the named object on the dish. One distractor shares its colour, and one its shape."""

from dataclasses import replace

from franka_vla_sim.objects.item import Item
from franka_vla_sim.objects.targets import DISHES
from franka_vla_sim.tasks import Stage, Task, pick, put, rests_on, touched_by

AREA = (0.34, 0.66), (-0.29, 0.08)


def declare(stage: Stage) -> Task:
    named = stage.draw()
    dish = stage.place("target", stage.draw(DISHES), x=(0.4, 0.56), y=(0.2, 0.24))
    colour = named.colour or stage.choose(stage.unused_colours())
    others = [each for each in stage.unused_colours() if each != colour]
    unlike = stage.draw_where(lambda item: not item.resembles(named)) or named
    items: dict[str, Item] = {
        "object": replace(named, colour=colour),
        "same_shape": replace(named, colour=stage.choose(others)),
        "same_colour": replace(unlike, colour=stage.choose(others) if unlike is named else colour),
        "other": replace(stage.draw(), colour=stage.choose(others)),
    }
    # In a fixed order, the named object would always have had the first choice of place.
    order = stage.random.permutation(list(items)).tolist()
    thing = {name: stage.place(name, items[name], *AREA, gap_m=0.06) for name in order}["object"]
    placed = rests_on(thing, dish)
    return Task(
        prompts=(
            f"put the {thing} on the {dish}",
            f"pick up the {thing} and place it on the {dish.item.noun}",
            f"move only the {thing} onto the {dish.item.noun}",
            f"find the {thing} and set it down on the {dish}",
            f"take the {thing.item.noun} that is {colour} and put it on the {dish.item.noun}",
        ),
        steps=(*pick(thing), *put(thing, on=dish)),
        success=lambda state: placed(state) and touched_by(state, dish.name) == {thing.name},
    )
