"""A task with no steps: stand a fallen bottle up. An expert learns it from its goal.

franka-vla train-expert --task examples/stand_up.py --out out/stand_up
franka-vla generate --task examples/stand_up.py --expert learned --expert-folder out/stand_up \\
    --episodes 10 --out data/stand_up
"""

import numpy as np

from franka_vla_sim.objects.item import Item
from franka_vla_sim.objects.shapes import at, box, cylinder, from_above
from franka_vla_sim.tasks import Goal, Task, left_alone, touched_by

SIZES_M = {"seen": ((0.036, 0.11), (0.046, 0.15)), "unseen": ((0.046, 0.15), (0.052, 0.17))}
LYING = at(pitch=np.pi / 2)


def declare(stage):
    width, height = stage.random.uniform(*SIZES_M[stage.split])
    neck = cylinder(0.55 * width, 0.025, at(z=height))
    item = Item("bottle", (box(width, width, height), neck), mass_kg=0.15)

    # It has fallen to the left or to the right.
    x, y, turn = stage.random.uniform((0.42, -0.1, 1.1), (0.58, 0.1, 2.0))
    foot = at(x, y, stage.rig.workspace.table_z_m, yaw=stage.choose((turn, -turn)))
    bottle = stage.add("bottle", item, foot @ at(z=width / 2) @ LYING)

    def stands(state):
        is_upright = state.part_poses["bottle"][2, 2] > 0.99
        return is_upright and left_alone(state, bottle) and touched_by(state, "bottle") == {"table"}

    # The hand leans towards the neck, so that it leans no farther the other way in the end.
    grasp = np.linalg.inv(LYING) @ from_above(x=height - 0.025, yaw=np.pi, pitch=-0.85)
    return Task(
        prompts=[f"stand the {bottle} up", f"put the fallen {bottle} back on its foot"],
        goal=Goal("bottle", grasp, to=foot @ at(x=height - 0.025, z=0.001)),
        success=stands,
    )
