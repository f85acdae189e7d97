"""One attempt at an episode: simulate it, and render it only if it succeeds."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.embodiment.odometry import Odometry
from franka_vla_data.description import TASK_EXTRA, task_code
from franka_vla_data.labels import FrameLabels
from franka_vla_data.recorder import EpisodeRecorder
from franka_vla_sim.contact_sheet import VIEW_WIDTH, storyboard
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from franka_vla_sim.stored import scene_record
from franka_vla_sim.world import World, WorldState, rendered
from franka_vla_sim.worlds import open_world
from sim_datagen.dataset_spec import DatasetSpec
from sim_datagen.expert import AttemptFailed, Demonstration, demonstrate
from sim_datagen.expert.learned.expert import task_name
from sim_datagen.expert.learned.runner import demonstrate_learned
from sim_datagen.extras import extra_values, study_values
from sim_datagen.failure_log import FailureReport, step_in_words
from sim_datagen.planning.planner import Planner
from sim_datagen.planning.planners import open_planner
from sim_datagen.settings import GenerationSettings
from sim_datagen.user_files import UserFiles

FAILURES_NOTE = "failed_attempts"


@dataclass(frozen=True)
class EpisodeRequest:
    """The next attempt at an episode. The job asks for each, so it hears of a failure at once."""

    index: int
    failures: tuple[str, ...] = ()
    """Why the earlier attempts failed."""
    unpictured: frozenset[str] = frozenset()
    """The reasons for which a failure needs no picture."""


class EpisodeRunner:
    """A worker's world and planner, which make each attempt that it is asked for."""

    def __init__(self, spec: DatasetSpec) -> None:
        self._spec, settings = spec, spec.settings
        self._planner = open_planner(spec.rig, settings.planner)
        self._world = open_world(spec.rig, settings.image_size, settings.world)

    def run(
        self,
        request: EpisodeRequest,
        files: UserFiles,
        out: Path | None,
        on_progress: Callable[[], None],
    ) -> FailureReport | None:
        assert out
        spec, local = self._spec, self._spec.settings.with_files(files)
        return produce_episode(spec, self._world, request, out, local, self._planner, on_progress)

    def close(self) -> None:
        self._world.close()


def produce_episode(
    spec: DatasetSpec,
    world: World,
    request: EpisodeRequest,
    folder: Path,
    local: GenerationSettings | None = None,
    planner: Planner | None = None,
    on_progress: Callable[[], None] = lambda: None,
) -> FailureReport | None:
    """Stage the episode in `folder`, or return why the attempt failed.

    `local` refers to copies of the user's files. `on_progress` is called before each frame.
    """
    local, index, failures = local or spec.settings, request.index, request.failures
    planner = planner or open_planner(spec.rig, local.planner)
    scene = build_scene(local.scene_spec(index, len(failures)), spec.rig)
    task = str(spec.settings.scene_spec(index).task)
    try:
        if spec.experts:
            shown = demonstrate_learned(scene, world, spec.rig, spec.experts[task_name(task)])
        else:
            shown = demonstrate(scene, world, spec.rig, local.perturb, planner)
    except AttemptFailed as failure:
        assert scene.task
        when = (
            "with the learned expert"
            if spec.experts
            else step_in_words(scene.task.steps, failure.step)
        )
        account = f"{when}: {failure}"
        if failure.reason in request.unpictured or not failure.states:
            return FailureReport(failure.reason, account, None)
        picture = _picture(spec, world, scene, failure.states, f"Failed {account}")
        return FailureReport(failure.reason, account, picture)
    if local == spec.settings:  # copies do not change
        local.files.require_unchanged(spec.modified_ns)
    users_spec = spec.settings.scene_spec(index, len(failures))
    record_episode(
        spec, world, scene, users_spec, shown, folder, {FAILURES_NOTE: list(failures)}, on_progress
    )
    return None


def record_episode(
    spec: DatasetSpec,
    world: World,
    scene: Scene,
    users_spec: SceneSpec,
    shown: Demonstration,
    folder: Path,
    more_notes: dict[str, JsonValue],
    on_progress: Callable[[], None],
) -> None:
    """Draw a demonstration in the world that holds its scene, and stage it in `folder`.

    `users_spec` is the scene's, with the user's own files in place of a worker's copies.
    """
    parts, task = [part.name for part in scene.layout.parts], str(users_spec.task)
    extras = extra_values(shown.states, parts, spec.rig, spec.description.extras)
    if spec.rig.beyond_an_arm:
        extras |= study_values(shown.states, scene, spec.rig, spec.description.extras)
    odometry = Odometry(spec.rig.embodiment.kinematics, scene.layout.start_rad)
    extras["joint_velocities_rad_s"] = odometry.reported_rates(extras["joint_velocities_rad_s"])
    extras[TASK_EXTRA] = np.full((len(shown.states), 1), float(task_code(task)))
    stored_scene, notes = scene_record(scene, users_spec)
    notes |= more_notes
    with EpisodeRecorder(folder, spec.description) as recorder:
        pictures = rendered(world, shown.states, list(spec.description.contract.cameras))
        for state, frames in zip(shown.states, pictures, strict=True):
            on_progress()
            notes |= _record_frame(spec, world, state, frames, recorder)
        recorder.finish(
            spec.rig.vectors.encode_state(
                odometry.reported(np.array([state.joints_rad for state in shown.states])),
                np.array([state.fingers_m for state in shown.states]),
            ),
            spec.rig.vectors.encode_actions(odometry.reported(shown.targets_rad), shown.opening_m),
            scene.prompt,
            extras=extras,
            scene=stored_scene,
            notes=notes,
        )


def _picture(
    spec: DatasetSpec, world: World, scene: Scene, states: list[WorldState], caption: str
) -> bytes:
    """Draw at the cameras' own size if the dataset's pictures are too small to show much."""
    size = spec.settings.image_size
    if size is None or size[0] >= VIEW_WIDTH or spec.settings.world == "isaac":
        return storyboard(world, scene, states, caption)
    with closing(open_world(spec.rig, world=spec.settings.world)) as sharp:
        return storyboard(sharp, scene, states, caption)


def _record_frame(
    spec: DatasetSpec,
    world: World,
    state: WorldState,
    frames: dict[CameraName, CameraFrame],
    recorder: EpisodeRecorder,
) -> dict[str, JsonValue]:
    """Return the notes that are needed to read the frame."""
    cameras, images = list(frames), {name: frame.rgb for name, frame in frames.items()}
    if not spec.description.labels:
        recorder.add_frame(images)
        return {}
    labels = world.render_labels(state, cameras)
    recorder.add_frame(
        images, {name: FrameLabels(each.depth_m, each.segments) for name, each in labels.items()}
    )
    return {"segments": {str(number): name for number, name in labels[cameras[0]].names.items()}}
