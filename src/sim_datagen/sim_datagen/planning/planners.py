"""Opening a planner. Only the one that is asked for is imported."""

from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Literal, get_args

from franka_vla_core.errors import InputError

if TYPE_CHECKING:
    from franka_vla_core.rig import Rig
    from sim_datagen.planning.planner import Planner

PlannerName = Literal["cpu", "curobo"]

CUROBO_COMMIT = "a35a708"
CUROBO_VERSION = "0.8.0.post1.dev36"
"""What that commit calls itself: the 36th after the tag."""


def open_planner(rig: "Rig", planner: PlannerName = "cpu") -> "Planner":
    """cuRobo compiles its kernels and warms up here, so keep the planner for many episodes."""
    require_planner(planner)
    if planner == "curobo":
        from sim_datagen.planning.curobo_planner.planner import CuroboPlanner

        return CuroboPlanner(rig)
    from sim_datagen.planning.cpu_planner import CpuPlanner

    return CpuPlanner(rig)


def require_planner(planner: PlannerName) -> None:
    """Say what to install if a planner is missing, without starting it."""
    if planner not in get_args(PlannerName):
        choices = " or ".join(get_args(PlannerName))
        raise InputError(f"There is no planner '{planner}'. Choose {choices}.")
    if planner != "curobo":
        return
    try:
        found = version("nvidia-curobo")
    except PackageNotFoundError:
        found = None
    if found is None or found.partition("+")[0] != CUROBO_VERSION:
        raise InputError(
            f"--planner curobo needs cuRobo at commit {CUROBO_COMMIT} ({CUROBO_VERSION}), and this "
            f"Python has {found or 'none'}. Install it from a full clone of NVlabs/curobo, not "
            "from PyPI: see docs/isaac.md."
        )
