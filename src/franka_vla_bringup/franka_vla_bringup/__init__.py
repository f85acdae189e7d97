"""Wires the packages together: the `franka-vla` command, launch files and the simulated robot."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from franka_vla_env.env import FrankaEnv

__all__ = ["FrankaEnv"]

# Commands and launch files import this package too, and must not pay for Gymnasium or need it.
if "gymnasium" in sys.modules:
    import_module("franka_vla_env.registration")


def __getattr__(name: str) -> object:
    if name != "FrankaEnv":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_module("franka_vla_env.registration")
    return import_module("franka_vla_env.env").FrankaEnv
