"""What a task's file declares for one scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from franka_vla_sim.tasks.stage import Stage
from franka_vla_sim.tasks.steps import Step
from franka_vla_sim.tasks.success import Success


@dataclass(frozen=True)
class Task:
    prompts: Sequence[str]
    """Wordings that are all true of this scene. One is drawn."""
    steps: Sequence[Step]
    success: Success

    def problem(self, part_names: set[str]) -> str | None:
        """Return what is wrong with this declaration, and the remedy."""
        worded = all(isinstance(prompt, str) and prompt.strip() for prompt in self.prompts)
        if isinstance(self.prompts, str) or not self.prompts or not worded:
            return "prompts must be a list of one or more sentences"
        if not self.steps or not all(isinstance(step, Step) for step in self.steps):
            return "steps must be one flat list of steps. Unpack a skill, as in *pick(cube)"
        if not callable(self.success):
            return "success must be a function of the world's state, such as rests_on(cube, plate)"
        for step in self.steps:
            named = [getattr(step, key) for key in ("anchor", "part") if hasattr(step, key)]
            for name in (*named, *getattr(step, "touching", ())):
                if name not in part_names:
                    return f"a step names '{name}'. Use one of {', '.join(sorted(part_names))}"
        return None


type Declaration = Callable[[Stage], Task]
"""The function `declare` of a task's file. It sets the stage and returns the task."""
