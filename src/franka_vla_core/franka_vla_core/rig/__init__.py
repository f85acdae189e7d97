"""The rig file: one description of the arm, cameras, limits, workspace and policy interface."""

from franka_vla_core.rig.loading import load_rig, require_own_rig
from franka_vla_core.rig.schema import Rig

__all__ = ["Rig", "load_rig", "require_own_rig"]
