"""Drive up to an object on the counter, and hold it up."""

from franka_vla_sim.tasks import Goal, Shift, Stage, Task, held_up, pick

_LIFT_M, _ENOUGH_M = 0.12, 0.08


def declare(stage: Stage) -> Task:
    item = stage.draw()
    ahead_m = 0.5 + item.oversize_m
    thing = stage.place("object", item, stage.reachable(ahead_m, ahead_m), (0, 0))
    return Task(
        prompts=(
            f"pick up the {thing}",
            f"go to the counter and lift the {thing.item.noun}",
            f"drive over and grab the {thing}",
            f"fetch the {thing.item.noun} from the counter",
        ),
        steps=(*pick(thing), Shift((0, 0, _LIFT_M), ("object",), speed_m_s=0.2)),
        success=held_up(thing, _ENOUGH_M),
        goal=Goal("object", thing.item.grasps, thing.pose[:3, 3] + (0, 0, _LIFT_M)),
    )
