"""What a task's file declares for one scene."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from franka_vla_sim.objects.item import Item
from franka_vla_sim.tasks.goal import Goal, goal_of
from franka_vla_sim.tasks.stage import Stage
from franka_vla_sim.tasks.steps import Reach, Step
from franka_vla_sim.tasks.success import Success

MIN_SPEED_M_S = 0.005


@dataclass(frozen=True)
class Task:
    """A task in one scene: its prompts, an expert's steps or its goal, and its success test."""

    prompts: Sequence[str]
    """Wordings that are all true of this scene. One is drawn."""
    steps: Sequence[Step] = ()
    success: Success = field(default=cast(Success, None), repr=False)
    """It is needed, and has a default only so that `steps` can be left out before it."""
    allows_distractors: bool = True
    """Not if a prompt speaks of everything on the table."""
    goal: Goal | None = None
    """For a learned expert. By default it follows from steps that move one part once."""

    @property
    def learnable_goal(self) -> Goal | None:
        return self.goal or goal_of(self.steps)

    def problem(self, items: Mapping[str, Item]) -> str | None:
        """Return what is wrong with this declaration among these parts, and the remedy."""
        worded = all(isinstance(prompt, str) and prompt.strip() for prompt in self.prompts)
        if isinstance(self.prompts, str) or not self.prompts or not worded:
            return "prompts must be a list of one or more sentences"
        if isinstance(self.steps, Goal):
            return "a Goal stands where the steps belong. Give it by name, as goal=Goal(...)"
        if not isinstance(self.steps, Sequence) or not (self.steps or self.goal):
            return "steps must be one flat list of steps. Leave them out only if you give a goal"
        if not all(isinstance(step, Step) for step in self.steps):
            return "steps must be one flat list of steps. Unpack a skill, as in *pick(cube)"
        if not callable(self.success):
            return "success must be a function of the world's state, such as rests_on(cube, plate)"
        if not isinstance(self.goal, Goal | None):
            return 'goal must be a Goal, as in Goal("cube", grasp=(0, 0, 0.02), to=(0.5, 0, 0))'
        problems = [_step_problem(step, set(items)) for step in self.steps]
        return next(
            filter(None, [*problems, self.goal.problem(items) if self.goal else None]), None
        )


def _step_problem(step: Step, part_names: set[str]) -> str | None:
    kind, values = type(step).__name__, vars(step)
    named = [values[key] for key in ("anchor", "part") if key in values]
    if isinstance(values.get("touching"), str):
        return f'{kind} needs a tuple for touching, as in ("{values["touching"]}",)'
    for name in (*named, *values.get("touching", ())):
        if name not in part_names:
            return f"{kind} names '{name}'. Use one of {', '.join(sorted(part_names))}"
    if not values.get("speed_m_s", 1) >= MIN_SPEED_M_S:
        return f"{kind} needs a speed of at least {MIN_SPEED_M_S} m/s"
    if isinstance(step, Reach) and {np.shape(pose) for pose in step.poses} != {(4, 4)}:
        return "Reach needs a tuple of 4×4 poses, as in (from_above(z=0.02),)"
    return None


type Declaration = Callable[[Stage], Task]
"""The function `declare` of a task's file. It sets the stage and returns the task."""
