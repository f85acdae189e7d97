"""Keeping a scene with its episode, and rebuilding it when its seed has come to draw another."""

from franka_vla_sim.stored.details import scene_record
from franka_vla_sim.stored.rebuilding import rebuilt_scene

__all__ = ["rebuilt_scene", "scene_record"]
