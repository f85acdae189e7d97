"""A task of your own: take an object off a block, and put it on a dish.

python examples/own_task.py    # lets the expert try it
franka-vla generate --task examples/own_task.py --episodes 10 --out data/unstack
"""

from contextlib import closing

from franka_vla_core.rig import load_rig
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.objects.targets import BASES, DISHES
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.tasks import Task, pick, put, rests_on
from franka_vla_sim.worlds import open_world
from sim_datagen.expert import demonstrate


def declare(stage):
    block = stage.place("block", stage.draw(BASES), x=(0.4, 0.6), y=(-0.2, -0.05))
    top = stage.add("top", stage.draw(), block.pose @ at(z=block.item.height_m))
    dish = stage.place("dish", stage.draw(DISHES), x=(0.4, 0.55), y=(0.12, 0.2))
    return Task(
        prompts=[f"take the {top} off the {block} and put it on the {dish}"],
        steps=[*pick(top), *put(top, on=dish)],
        success=rests_on(top, dish),
    )


if __name__ == "__main__":
    rig = load_rig()
    with closing(open_world(rig)) as world:
        for seed in range(2):
            scene = build_scene(SceneSpec(task=__file__, seed=seed), rig)
            shown = demonstrate(scene, world, rig)  # Raises AttemptFailed, with the reason.
            print(f"Done in {len(shown.states)} steps: {scene.prompt}")
