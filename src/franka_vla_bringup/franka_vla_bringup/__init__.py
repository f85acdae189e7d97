"""Wires the packages together: the `franka-vla` command, launch files and the simulated robot."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from franka_vla_env.env import FrankaEnv
    from franka_vla_env.vector_env import FrankaVectorEnv

__all__ = ["FrankaEnv", "FrankaVectorEnv"]
_MODULES = {"FrankaEnv": "env", "FrankaVectorEnv": "vector_env"}

# `gymnasium.make` may come after another import of this package, so that cannot wait for it.
# The robot's laptop need not have Gymnasium.
if find_spec("gymnasium"):
    import_module("franka_vla_env.registration")


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"franka_vla_env.{_MODULES[name]}"), name)
