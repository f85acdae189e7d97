"""The scene of a condition. A seed has the same objects, places and prompt under all of them."""

from dataclasses import replace

import numpy as np

from franka_vla_core.camera import PoseRange
from franka_vla_core.rig import Rig
from franka_vla_eval.conditions import Condition
from franka_vla_sim.looks import Light, Lighting
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene, seeded
from franka_vla_sim.shifted import PLAIN, displaced, lamp_position_m, shifted_scene

_CAMERA_SWEEPS = {
    "camera-shift": ("base", 1e-3, 0.0),
    "camera-turn": ("base", 0.0, np.radians(1)),
    "wrist-shift": ("flange", 1e-3, 0.0),
    "wrist-turn": ("flange", 0.0, np.radians(1)),
}
"""What the cameras are mounted on, and the metres and radians of one unit."""


def scene_under(condition: Condition, spec: SceneSpec, rig: Rig) -> Scene:
    if condition.looks == "shifted":
        scene = shifted_scene(spec, rig)
    elif condition.looks == "plain":
        scene = build_scene(spec.model_copy(update={"randomization": PLAIN}), rig)
    else:
        scene = build_scene(spec, rig)
    if condition.sweep is None or condition.level is None:
        return scene
    if condition.sweep not in _CAMERA_SWEEPS:
        lighting = _relit(scene.looks.lighting, condition.sweep, condition.level)
        return replace(scene, looks=scene.looks.model_copy(update={"lighting": lighting}))
    parent, *unit = _CAMERA_SWEEPS[condition.sweep]
    by = PoseRange(translation_m=condition.level * unit[0], rotation_rad=condition.level * unit[1])
    cameras = scene.looks.cameras | {
        name: displaced(camera.pose, by, seeded(spec, f"sweep {name}"))
        for name, camera in rig.cameras.items()
        if camera.pose.parent == parent
    }
    return replace(scene, looks=scene.looks.model_copy(update={"cameras": cameras}))


def _relit(lighting: Lighting, sweep: str, level: float) -> Lighting:
    def changed(lamp: Light) -> Light:
        if sweep == "brightness":
            return lamp.model_copy(update={"intensity": lamp.intensity * level})
        return lamp.model_copy(update={"temperature_k": level})

    if sweep == "light-height":
        x_m, y_m, _ = lighting.key.position_m
        place = {"position_m": lamp_position_m(np.arctan2(y_m, x_m), level)}
        return lighting.model_copy(update={"key": lighting.key.model_copy(update=place)})
    ambient = lighting.ambient * (level if sweep == "brightness" else 1)
    return Lighting(key=changed(lighting.key), fill=changed(lighting.fill), ambient=ambient)
