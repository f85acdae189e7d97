"""What a task's file declares for one scene."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from franka_vla_sim.objects.item import Item
from franka_vla_sim.tasks.goal import Goal, goal_of
from franka_vla_sim.tasks.stage import Stage
from franka_vla_sim.tasks.steps import Reach, Step
from franka_vla_sim.tasks.success import Success

MIN_SPEED_M_S = 0.005
_POINTS = ("offset_m", "point_m")
_NUMBERS = ("speed_m_s", "position", "distance_m", "clearance_m", "x_m")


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
    if isinstance(touching := values.get("touching", ()), str | None):
        return f'{kind} needs a tuple for touching, as in ("{touching or "part"}",)'
    for name in (*named, *touching):
        if name not in part_names:
            return f"{kind} names '{name}'. Use one of {', '.join(sorted(part_names))}"
    for key, value in values.items():
        if key in _NUMBERS and _shape(value) != ():
            return f"{kind} needs a number for {key}"
        if key in _POINTS and _shape(value) not in ((2,), (3,)):
            return f"{kind} needs (x, y, z) for {key}, as in (0, 0, 0.1)"
    if values.get("speed_m_s", 1) < MIN_SPEED_M_S:
        return f"{kind} needs a speed of at least {MIN_SPEED_M_S} m/s"
    if isinstance(step, Reach) and (
        {_shape(pose) for pose in step.poses} != {(4, 4)} or np.linalg.det(step.poses).min() <= 0
    ):
        return "Reach needs a tuple of 4×4 poses, as in (from_above(z=0.02),)"
    return None


def _shape(value: Any) -> tuple[int, ...] | None:
    """Return None for anything but finite numbers."""
    numbers = np.asarray(value)
    return numbers.shape if numbers.dtype.kind in "iuf" and np.isfinite(numbers).all() else None


type Declaration = Callable[[Stage], Task]
"""The function `declare` of a task's file. It sets the stage and returns the task."""
