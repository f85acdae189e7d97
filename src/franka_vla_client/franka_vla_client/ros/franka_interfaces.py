"""The franka_msgs that is installed. Panda drivers each have their own, under that one name."""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from franka_vla_core.errors import InputError


def optional_interface(folder: str, *names: str) -> Any:
    """Return the first of these types in `franka_msgs.msg`, `.srv` or `.action`, or None."""
    with suppress(ModuleNotFoundError):
        module = importlib.import_module(f"franka_msgs.{folder}")
        return next((getattr(module, name) for name in names if hasattr(module, name)), None)
    return None


def interface(rig_key: str, folder: str, *names: str) -> Any:
    """As `optional_interface`, for a type that the rig's `ros.KEY` needs."""
    kind = optional_interface(folder, *names)
    if kind is None:
        raise InputError(
            f"The installed franka_msgs has no {folder}/{names[0]}. Source the workspace of the "
            f"driver that you run, or set ros.{rig_key} to null in the rig."
        )
    return kind


def external_force_n(robot_state: Any) -> Sequence[float]:
    """Return x, y and z. Older drivers give six bare numbers in place of a wrench."""
    load = robot_state.o_f_ext_hat_k
    if hasattr(load, "wrench"):
        return load.wrench.force.x, load.wrench.force.y, load.wrench.force.z
    return list(load[:3])
