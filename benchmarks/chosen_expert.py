"""The options with which a benchmark takes another expert than the scripted one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from franka_vla_core.rig import Rig
from franka_vla_sim.scenes import Scene
from franka_vla_sim.world import World
from sim_datagen.expert import (
    Demonstration,
    demonstrate,
    demonstrate_learned,
    read_expert,
    shipped_expert,
)
from sim_datagen.goals.progress import Progress


def add_expert_options(parser: ArgumentParser) -> None:
    parser.add_argument("--expert", choices=["scripted", "learned", "hint"], default="scripted")
    parser.add_argument("--expert-folder", type=Path, help="by default, the shipped expert")


def demonstrate_as_asked(
    arguments: Namespace, scene: Scene, world: World, rig: Rig
) -> Demonstration:
    """`hint` plays what a training is drawn towards at first, with no network."""
    if arguments.expert == "scripted":
        return demonstrate(scene, world, rig, getattr(arguments, "perturb", False))
    if arguments.expert == "hint":
        with mock.patch.object(Progress, "observation", Progress.hint):
            return demonstrate_learned(scene, world, rig, SimpleNamespace(act=lambda hint: hint))
    folder = arguments.expert_folder
    expert = read_expert(folder) if folder else shipped_expert(scene.spec.task)
    return demonstrate_learned(scene, world, rig, expert)
