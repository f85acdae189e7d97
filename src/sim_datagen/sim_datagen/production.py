"""Producing one episode: simulate until an attempt succeeds, then render only that one."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from franka_vla_core.errors import FrankaVlaError
from franka_vla_data.labels import FrameLabels
from franka_vla_data.recorder import EpisodeRecorder
from franka_vla_sim.scenes import Scene, build_scene
from franka_vla_sim.stored import scene_record
from franka_vla_sim.world import World, WorldState
from sim_datagen.expert import AttemptFailed, Demonstration, demonstrate
from sim_datagen.extras import extra_values
from sim_datagen.planning.planner import Planner
from sim_datagen.planning.planners import open_planner
from sim_datagen.recipe import Recipe
from sim_datagen.settings import GenerationSettings

MAX_ATTEMPTS = 100
FAILURES_NOTE = "failed_attempts"


def produce_episode(
    recipe: Recipe,
    world: World,
    index: int,
    folder: Path,
    local: GenerationSettings | None = None,
    planner: Planner | None = None,
    on_progress: Callable[[], None] = lambda: None,
) -> None:
    """Stage episode `index` in `folder`. `local` refers to copies of the user's files.

    `on_progress` is called before each attempt and each frame.
    """
    local = local or recipe.settings
    planner = planner or open_planner(recipe.rig, local.planner)
    scene, shown, failures = _first_success(recipe, local, world, planner, index, on_progress)
    if local == recipe.settings:  # copies do not change
        recipe.require_unchanged_files()
    policy, parts = recipe.rig.policy, [part.name for part in scene.layout.parts]
    extras = extra_values(shown.states, parts, recipe.rig, recipe.description.extras)
    spec, notes = scene_record(scene, recipe.settings.scene_spec(index, len(failures)))
    notes[FAILURES_NOTE] = list(failures)
    with EpisodeRecorder(folder, recipe.description) as recorder:
        for state in shown.states:
            on_progress()
            notes |= _record_frame(recipe, world, state, recorder)
        recorder.finish(
            policy.encode_state(
                np.array([state.joints_rad for state in shown.states]),
                np.array([state.fingers_m for state in shown.states]),
            ),
            policy.encode_actions(shown.targets_rad, shown.opening_m),
            scene.prompt,
            extras=extras,
            scene=spec,
            notes=notes,
        )


def tally(reasons: Iterable[str]) -> str:
    return ", ".join(f"{count} × {reason}" for reason, count in Counter(reasons).most_common())


def _first_success(
    recipe: Recipe,
    local: GenerationSettings,
    world: World,
    planner: Planner,
    index: int,
    on_progress: Callable[[], None],
) -> tuple[Scene, Demonstration, list[str]]:
    failures: list[str] = []
    while len(failures) < MAX_ATTEMPTS:
        on_progress()
        scene = build_scene(local.scene_spec(index, len(failures)), recipe.rig)
        try:
            return scene, demonstrate(scene, world, recipe.rig, local.perturb, planner), failures
        except AttemptFailed as failure:
            failures.append(failure.reason)
            last = str(failure)
    raise FrankaVlaError(
        f"All {MAX_ATTEMPTS} attempts at episode {index} ({scene.spec.task}) failed: "
        f"{tally(failures)}. The last: {last}. Check the task's steps, its objects and the rig's "
        "workspace."
    )


def _record_frame(
    recipe: Recipe, world: World, state: WorldState, recorder: EpisodeRecorder
) -> dict[str, JsonValue]:
    """Return the notes that are needed to read the frame."""
    cameras = list(recipe.description.contract.cameras)
    images = {name: frame.rgb for name, frame in world.render(state, cameras).items()}
    if not recipe.description.labels:
        recorder.add_frame(images)
        return {}
    labels = world.render_labels(state, cameras)
    recorder.add_frame(
        images, {name: FrameLabels(each.depth_m, each.segments) for name, each in labels.items()}
    )
    return {"segments": {str(number): name for number, name in labels[cameras[0]].names.items()}}
