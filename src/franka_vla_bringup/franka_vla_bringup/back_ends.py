"""Running the conformance suites on the user's simulator and planner."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from franka_vla_client.preflight import Finding, attempt
from franka_vla_core.rig import Rig
from franka_vla_core.support.output import atomic_path
from franka_vla_sim.conformance import WORLD_CHECKS
from franka_vla_sim.conformance.trial import require
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from franka_vla_sim.world import World
from franka_vla_sim.worlds import WorldName, open_world, require_world
from sim_datagen.expert import AttemptFailed, Demonstration, demonstrate
from sim_datagen.expert.runner import required_steps
from sim_datagen.failure import tally
from sim_datagen.planning.conformance import PLANNER_CHECKS
from sim_datagen.planning.planner import Planner
from sim_datagen.planning.planners import PlannerName, open_planner, require_planner

_SCENES = 5
_FEWEST_SUCCESSES = 3
_PICTURED_STATES = 3


def check_back_ends(
    rig: Rig,
    world_name: WorldName | None,
    planner_name: PlannerName | None,
    first: SceneSpec,
    out: Path | None,
) -> Iterator[Finding]:
    """Run the suite of each that is named, and then the expert on scenes from `first` on."""
    rig.require_arm_and_gripper("The conformance suite")
    require_world(world_name or "mujoco")
    require_planner(planner_name or "cpu")
    scenes = [
        build_scene(first.model_copy(update={"seed": first.seed + index}), rig)
        for index in range(_SCENES)
    ]
    required_steps(scenes[0])
    # The suites bring scenes of their own, which need the whole table.
    workspace = rig.workspace.model_copy(update={"obstacles": (), "table_edges": None})
    bare = rig.model_copy(update={"workspace": workspace})
    planner = open_planner(bare, planner_name or "cpu")
    if planner_name is not None:
        for subject, planner_check in PLANNER_CHECKS.items():
            yield attempt(subject, partial(planner_check, planner, bare))
    with closing(open_world(bare, world=world_name or "mujoco")) as world:
        if world_name is not None:
            for subject, world_check in WORLD_CHECKS.items():
                yield attempt(subject, partial(world_check, world, bare))
        if bare == rig:
            yield attempt("expert", partial(_expert, scenes, world, planner, rig, out))
            return
    planner = open_planner(rig, planner_name or "cpu")
    with closing(open_world(rig, world=world_name or "mujoco")) as world:
        yield attempt("expert", partial(_expert, scenes, world, planner, rig, out))


def _expert(scenes: list[Scene], world: World, planner: Planner, rig: Rig, out: Path | None) -> str:
    failures, started_s = [], time.monotonic()
    for scene in scenes:
        try:
            shown = demonstrate(scene, world, rig, planner=planner)
        except AttemptFailed as failure:
            failures.append(failure.reason)
            continue
        if out is not None:
            _write_pictures(world, shown, rig, out / f"seed-{scene.spec.seed}.png")
    successes, each_s = len(scenes) - len(failures), (time.monotonic() - started_s) / len(scenes)
    text = f"{successes} of {len(scenes)} attempts succeed, in {each_s:.1f} s each"
    text += f" ({tally(failures)})" if failures else ""
    require(successes >= _FEWEST_SUCCESSES, f"only {text}")
    return text if out is None else f"{text}; look at the pictures in {out}"


def _write_pictures(world: World, shown: Demonstration, rig: Rig, path: Path) -> None:
    """Write a row for each camera, from the first state to the last."""
    cameras = list(rig.policy.cameras)
    steps = np.linspace(0, len(shown.states) - 1, _PICTURED_STATES, dtype=int)
    frames = [world.render(shown.states[step], cameras) for step in steps]
    rows = [np.hstack([each[camera].rgb for each in frames]) for camera in cameras]
    width = max(row.shape[1] for row in rows)
    sheet = np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0))) for row in rows])
    with atomic_path(path) as scratch:
        Image.fromarray(sheet).save(scratch, "PNG")
