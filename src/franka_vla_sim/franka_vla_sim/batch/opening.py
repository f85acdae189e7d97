"""Opening a batch of worlds. Warp is imported only if it is asked for."""

from collections.abc import Sequence
from typing import Literal

from franka_vla_core.rig import Rig
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.batch.engine import CpuEngine
from franka_vla_sim.batch.physics import BatchedPhysics
from franka_vla_sim.batch.pictures import BatchRenderer, OpenGlRenderers
from franka_vla_sim.batch.scene_pool import ScenePool
from franka_vla_sim.layout import Layout

BatchWorldName = Literal["mujoco", "warp"]
MAX_WORLDS, MAX_SCENES = 65_536, 4096


def open_physics(
    pool: ScenePool, size: int, world: BatchWorldName = "mujoco", threads: int = 1
) -> BatchedPhysics:
    """Return `size` worlds for the scenes of a pool. `threads` counts only for MuJoCo."""
    if world == "mujoco":
        return BatchedPhysics(pool, CpuEngine(pool, size, threads), size)
    from franka_vla_sim.warp_world.engine import WarpEngine

    return BatchedPhysics(pool, WarpEngine(pool, size), size)


def open_renderer(
    rig: Rig,
    image_size: tuple[int, int] | None,
    scenes: Sequence[tuple[Layout, Looks]],
    size: int,
    world: BatchWorldName = "mujoco",
) -> BatchRenderer:
    """Return what draws these scenes, whose layouts have their scenery, in `size` worlds."""
    if world == "mujoco":
        return OpenGlRenderers(rig, image_size, scenes, size)
    from franka_vla_sim.warp_world.renderer import WarpRenderer

    return WarpRenderer(rig, image_size, scenes)
