"""The scenes of `pick_by_name`, with another of their objects named. Give it to `eval --task`."""

from dataclasses import replace

from franka_vla_sim.tasks import rests_on, touched_by
from franka_vla_sim.tasks.library import pick_by_name


def declare(stage):
    task = pick_by_name.declare(stage)
    props = {prop.name: prop for prop in stage.props}
    # By the dish's place, since another draw from the stage would change the prompt's wording.
    other = props["same_shape" if int(1e6 * props["target"].pose[0, 3]) % 2 else "same_colour"]
    first, placed = props["object"], rests_on(other, props["target"])
    worded = [
        (str(first), str(other)),
        (f"{first.item.noun} that is {first.colour}", f"{other.item.noun} that is {other.colour}"),
    ]
    return replace(
        task,  # The steps stay, since they decide where the distractors lie.
        prompts=[prompt.replace(*worded[0], 1).replace(*worded[1]) for prompt in task.prompts],
        success=lambda state: placed(state) and touched_by(state, "target") == {other.name},
    )
