"""Push an open drawer in by its handle."""

from franka_vla_sim.objects.fixtures import cabinet
from franka_vla_sim.tasks import Stage, Task, joint_between, operate, place_fixture


def declare(stage: Stage) -> Task:
    fixture = cabinet(stage.random, stage.split, start_m=stage.random.uniform(0.07, 0.115))
    body, drawer = place_fixture(stage, fixture)
    return Task(
        prompts=(
            "close the drawer",
            f"push the {drawer} shut",
            f"close the drawer of the {body}",
            f"take the handle and slide the {drawer} back in",
        ),
        steps=operate(drawer, fixture.grasp, 0.0, body),
        success=joint_between(drawer, high=0.01),
    )
