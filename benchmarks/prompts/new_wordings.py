"""The scenes of `pick_by_name`, in words that no training has. Give it to `eval --task`."""

from dataclasses import replace

from franka_vla_sim.tasks.library import pick_by_name


def declare(stage):
    task = pick_by_name.declare(stage)
    thing, dish = (next(p for p in stage.props if p.name == name) for name in ("object", "target"))
    prompts = [
        f"I'd like the {thing} to end up on the {dish}",
        f"Could you deposit the {thing} in the {dish.item.noun}?",
        f"see that {thing}? Stick it on the {dish.item.noun}",
        f"{thing} to {dish}",
        f"Relocate the {thing.colour}-coloured {thing.item.noun} to the {dish.item.noun}",
    ]
    return replace(task, prompts=prompts)
