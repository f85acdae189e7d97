"""Finding a task's declaration, by a built-in name or the path of a user's file."""

import importlib
import pkgutil
import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.support.yaml_files import home_expanded
from franka_vla_sim.tasks import library, mobile
from franka_vla_sim.tasks.stage import Stage
from franka_vla_sim.tasks.steps import Drive
from franka_vla_sim.tasks.task import Declaration, Task
from franka_vla_sim.world import WorldState

TASK_NAMES = tuple(module.name for module in pkgutil.iter_modules(library.__path__))
MOBILE_TASK_NAMES = tuple(module.name for module in pkgutil.iter_modules(mobile.__path__))


def declared_task(task: str, stage: Stage) -> Task:
    """Set the stage as the named task does. A path ending in .py is run as Python."""
    has_base = stage.rig.base is not None
    declared = None if task in MOBILE_TASK_NAMES and not has_base else _declared(task, stage)
    if declared and has_base and declared.steps:
        goal = declared.learnable_goal
        return replace(declared, steps=(Drive(), *declared.steps), goal=goal)
    if declared is None or any(isinstance(step, Drive) for step in declared.steps):
        raise InputError(
            f"The task {task} needs a mobile base, and the rig has none. Give --rig "
            "mobile_gripper or mobile_hand."
        )
    return declared


def _declared(task: str, stage: Stage) -> Task:
    for package, names in ((library, TASK_NAMES), (mobile, MOBILE_TASK_NAMES)):
        if task in names:
            declare: Declaration = importlib.import_module(f"{package.__name__}.{task}").declare
            return declare(stage)
    if not task.endswith(".py"):
        raise InputError(
            f"There is no task '{task}'. Use one of {', '.join(TASK_NAMES + MOBILE_TASK_NAMES)}, "
            "or the path of your own .py file."
        )
    return _users_task(home_expanded(task), stage)


def _users_task(path: Path, stage: Stage) -> Task:
    if not path.is_file():
        raise InputError(f"There is no task file {path}. Check the path.")
    with _blaming(path):
        declare = runpy.run_path(str(path)).get("declare")
        task = declare(stage) if callable(declare) else None
    if not isinstance(task, Task):
        raise InputError(f"{path} must define declare(stage), which returns a Task.")
    with _blaming(path):
        problem = task.problem({prop.name: prop.item for prop in stage.props})
    if problem:
        raise InputError(f"{path}: {problem}.")

    def success(state: WorldState) -> bool:
        with _blaming(path):
            return bool(task.success(state))

    return replace(task, success=success)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Turn whatever a user's code raises into a message that names its line."""
    try:
        yield
    except FrankaVlaError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        place = f"{path}{lines[-1] if lines else ''}"
        raise InputError(f"{place}: {type(error).__name__}: {error}. Correct the task.") from error
