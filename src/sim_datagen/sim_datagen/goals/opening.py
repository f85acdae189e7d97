"""From a task to its episodes in a batch of worlds."""

from collections.abc import Callable, Sequence

from franka_vla_core.rig import Rig
from franka_vla_sim.batch.opening import BatchWorldName, open_physics
from franka_vla_sim.batch.scene_pool import ScenePool
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from sim_datagen.goals.aim import required_goal
from sim_datagen.goals.episodes import GoalEpisodes


def goal_scenes(
    rig: Rig, specs: Sequence[SceneSpec], on_progress: Callable[[int], None] = lambda _: None
) -> list[Scene]:
    """Build the scenes, and refuse a task without a goal at its first."""
    rig.require_arm_and_gripper("A batch of worlds")
    scenes = []
    for spec in specs:
        scenes.append(build_scene(spec, rig))
        required_goal(scenes[-1])
        on_progress(len(scenes))
    return scenes


def open_episodes(
    rig: Rig, scenes: Sequence[Scene], size: int, world: BatchWorldName, substeps: int, threads: int
) -> GoalEpisodes:
    """Return `size` worlds, each of which can be reset to any of the scenes."""
    watched = [required_goal(scene).part for scene in scenes]
    pool = ScenePool(rig, [scene.layout for scene in scenes], watched, substeps)
    return GoalEpisodes(open_physics(pool, size, world, threads), scenes)
