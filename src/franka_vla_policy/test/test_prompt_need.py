"""Which demonstrations a policy can learn without reading their prompts."""

import pytest

from franka_vla_policy.learning.demonstrations import Span
from franka_vla_policy.learning.prompts import need_for_prompts


def need(*episodes):
    return need_for_prompts(Span(None, 0, range(1), text, False, task) for task, text in episodes)


@pytest.mark.parametrize(
    "episodes",
    [
        [("pick_place", "put the red cube on the tray"), ("pick_place", "grab the blue puck")],
        [("mine.py", "pick it up and set it down"), ("mine.py", "lift it off the left shelf")],
        [(None, "Open the drawer."), (None, "open  the drawer")],
        [("open_drawer", "open it"), ("open_drawer", "pull it out"), (None, "Open it")],
    ],
)
def test_one_task_needs_no_prompt(episodes):
    assert need(*episodes) is None


@pytest.mark.parametrize(
    ("episodes", "why"),
    [
        ([("push", "move it"), ("pull", "move it")], "different tasks (push, pull)"),
        ([(None, "take the red cube"), (None, "take the blue cube")], "'take the blue cube'"),
        ([("open_lid", "open the lid"), (None, "close the lid")], "open_lid, 'close the lid'"),
        ([("pick_by_name", "put the red cube on the tray")], "which object"),
        ([("mine.py", "push it left"), ("mine.py", "Push it right.")], "opposites"),
    ],
)
def test_what_only_the_prompt_tells_apart_is_named(episodes, why):
    assert why in need(*episodes)
