"""Refusing an option that would change nothing, since whoever gave it expects something of it."""

from collections.abc import Iterator

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from franka_vla_sim.tasks import Reach
from sim_datagen.settings import GenerationSettings

SCENES_COMPARED = 32
"""For each task. One object more changes every other scene, so all are equal once in 2^32."""


def require_no_contradiction(settings: GenerationSettings) -> None:
    if settings.randomization.texture_folder and not settings.randomization.textures:
        raise InputError("--texture-folder has no effect with --no-textures. Give only one.")


def require_effects(rig: Rig, settings: GenerationSettings, episodes: int) -> None:
    """Raise unless each task gets a turn, and each option changes some scene of some task."""
    tasks = ", ".join(dict.fromkeys(settings.tasks))
    if left_out := [t for t in settings.tasks if t not in settings.tasks[:episodes]]:
        raise InputError(
            f"The tasks take turns, so --episodes {episodes} leaves out --task {left_out[0]}. "
            f"Ask for at least {len(settings.tasks)}."
        )
    if settings.user_objects and not _changes_a_scene(rig, settings, user_objects=None):
        raise InputError(
            f"--user-objects has no effect: no scene of {tasks} has one of its "
            f"'{settings.objects}' objects. Leave it out, or check the objects' split and that the "
            "task has something to grasp."
        )
    if settings.objects != "seen" and not _changes_a_scene(rig, settings, objects="seen"):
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
    return map(settings.scene_spec, range(SCENES_COMPARED * len(settings.tasks)))


def _changes_a_scene(rig: Rig, settings: GenerationSettings, **default: object) -> bool:
    for spec in _specs(settings):
        layout = build_scene(spec, rig).layout
        try:
            if build_scene(spec.model_copy(update=default), rig).layout != layout:
                return True
        except InputError:  # there is no scene at all without the option
            return True
    return False


def _reaches(scene: Scene) -> bool:
    return scene.task is not None and any(isinstance(step, Reach) for step in scene.task.steps)
