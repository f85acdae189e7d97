"""Refusing an option that would change nothing, since whoever gave it expects something of it."""

from collections.abc import Iterator

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_sim.appearance.backdrops import read_backdrops
from franka_vla_sim.scene_options import split_of
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from franka_vla_sim.tasks import Reach
from sim_datagen.settings import GenerationSettings

SCENES_COMPARED = 32
"""For each task. One object more changes every other scene, so all are equal once in 2^32."""


def require_no_contradiction(rig: Rig, settings: GenerationSettings) -> None:
    if settings.perturb and (mode := rig.policy.action_mode) not in ("absolute", "pose"):
        raise InputError(
            f"--perturb shows the way back to the expert's path, which one step of {mode} cannot "
            "express. Leave it out, or set policy.action_mode to absolute or pose in the rig."
        )
    _require_fitting_expert(settings)
    varied = settings.randomization
    if varied.texture_folder and not varied.textures:
        raise InputError("--texture-folder has no effect with --no-textures. Give only one.")
    if varied.backdrops:
        if settings.world != "mujoco":
            name = "Isaac Sim" if settings.world == "isaac" else "Warp"
            raise InputError(f"{name} cannot draw --backdrops. Leave it out, or use MuJoCo.")
        if not rig.randomization.backdrop_share:
            raise InputError(
                "--backdrops has no effect while the rig's randomization.backdrop_share is 0. "
                "Raise it."
            )
        read_backdrops(varied.backdrops, rig)


def _require_fitting_expert(settings: GenerationSettings) -> None:
    if settings.expert == "scripted":
        if settings.expert_folders:
            raise InputError("--expert-folder has no effect without --expert learned. Give both.")
    elif settings.perturb or settings.planner != "cpu":
        option = "--perturb" if settings.perturb else "--planner"
        raise InputError(
            f"{option} has no effect on a learned expert, which plans no path. Leave it out."
        )


def require_effects(rig: Rig, settings: GenerationSettings, episodes: int) -> None:
    """Raise unless each task gets a turn, and each option changes some scene of some task."""
    tasks = ", ".join(dict.fromkeys(settings.tasks))
    if settings.scene_seed is not None:
        tasks = f"{tasks}@{settings.scene_seed}"
    if left_out := [t for t in settings.tasks if t not in settings.tasks[:episodes]]:
        raise InputError(
            f"The tasks take turns, so --episodes {episodes} leaves out --task {left_out[0]}. "
            f"Ask for at least {len(settings.tasks)}."
        )
    if settings.user_objects and not _changes_a_scene(rig, settings, user_objects=None):
        raise InputError(
            f"--user-objects has no effect: no scene of {tasks} has one of its "
            f"'{split_of(settings.objects)}' objects. Leave it out, or check the objects' split "
            "and that the task has something to grasp."
        )
    is_unseen = split_of(settings.objects) == "unseen"
    if is_unseen and not _changes_a_scene(rig, settings, objects="seen"):
        raise InputError(
            f"--objects {settings.objects} has no effect, since {tasks} places the same objects "
            "with 'seen'. Leave it out, or let the task use stage.draw."
        )
    if settings.perturb and not any(_reaches(build_scene(s, rig)) for s in _specs(settings)):
        raise InputError(
            f"--perturb has no effect: it pushes the arm during a Reach, and {tasks} has none. "
            "Leave it out."
        )


def _specs(settings: GenerationSettings) -> Iterator[SceneSpec]:
    firsts = range(len(settings.tasks))
    attempts = range(SCENES_COMPARED if settings.scene_seed is None else 1)
    return (settings.scene_spec(episode, attempt) for attempt in attempts for episode in firsts)


def _changes_a_scene(rig: Rig, settings: GenerationSettings, **default: object) -> bool:
    for spec in _specs(settings):
        parts = build_scene(spec, rig).layout.parts
        try:
            if build_scene(spec.model_copy(update=default), rig).layout.parts != parts:
                return True
        except InputError:  # there is no scene at all without the option
            return True
    return False


def _reaches(scene: Scene) -> bool:
    return scene.task is not None and any(isinstance(step, Reach) for step in scene.task.steps)
