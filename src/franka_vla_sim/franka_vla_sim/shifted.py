"""The shifted world, which stands in for a real cell that no demonstration has shown.

Its patterns, lamps, noise and friction lie outside all that `randomization` and `scenes` can draw.
Its cameras are off by what a poor calibration leaves, which camera randomization means to cover.
Results can only be compared while these values stay as they are, so never tune them to a policy.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from franka_vla_core.camera import CameraPose, PoseRange
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Layout
from franka_vla_sim.looks import (
    Colour,
    HeldOutPattern,
    Light,
    Lighting,
    Looks,
    Room,
    SensorNoise,
    Surface,
    Texture,
)
from franka_vla_sim.randomization import Randomization
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene, seeded

PLAIN = Randomization(lights=False, cameras=False, textures=False, noise=False, physics=False)

EXTRA_LATENCY_S = 0.15
GOAL_DELAY_S = 0.02
CAMERA_ERRORS = {
    "base": PoseRange(translation_m=0.015, rotation_rad=np.radians(1.5)),
    "flange": PoseRange(translation_m=0.004, rotation_rad=np.radians(1.0)),
}
FRICTION_FACTORS = (0.45, 1.4)
NOISE_LEVELS = 3.0
_LAMP_ELEVATION_DEG = (25, 38)
_LAMP_TEMPERATURES_K = (3200.0, 10500.0)
"""Halogen, and a window in the shade."""
_SURFACES: dict[HeldOutPattern, tuple[Colour, float]] = {
    "breadboard": ((0.72, 0.73, 0.75), 0.6),
    "terrazzo": ((0.86, 0.83, 0.76), 0.45),
    "ruled": ((0.55, 0.75, 0.65), 0.45),
    "creased": ((0.55, 0.62, 0.75), 0.3),
}
"""Colour and contrast: an optical table, a stone bench, a cutting mat and a cloth."""


def shifted_scene(spec: SceneSpec, rig: Rig) -> Scene:
    """Return the objects, places and prompt of `spec`, in the shifted world."""
    scene = build_scene(spec.model_copy(update={"randomization": PLAIN}), rig)
    random = seeded(spec, "shifted world")
    looks = Looks(
        lighting=_lighting(random),
        room=Room(
            table=_surface(random, tile_m=0.45),
            floor=_surface(random, tile_m=1.5),
            walls=_surface(random, tile_m=1.5),
            furniture_seed=int(random.integers(2**31)),
        ),
        noise=SensorNoise(seed=spec.seed, sigma_levels=NOISE_LEVELS),
        cameras={
            name: displaced(pose, CAMERA_ERRORS[pose.parent], seeded(spec, f"shifted {name}"))
            for name, pose in scene.looks.cameras.items()
        },
        parts={
            part.name: _surface(random, tile_m=0.15).texture.model_copy(update={"contrast": 0.25})
            for part in scene.layout.parts
        },
    )
    factor = FRICTION_FACTORS[seeded(spec, "shifted friction").integers(len(FRICTION_FACTORS))]
    return replace(scene, looks=looks, layout=_with_friction(scene.layout, factor))


def displaced(pose: CameraPose, by: PoseRange, random: Generator) -> CameraPose:
    """Return a pose exactly this far and this much turned from `pose`, in random directions."""
    directions = random.normal(size=(2, 3))
    along, about = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    matrix = pose.matrix
    matrix[:3, 3] += by.translation_m * along
    matrix[:3, :3] = matrix[:3, :3] @ Rotation.from_rotvec(by.rotation_rad * about).as_matrix()
    return CameraPose.from_matrix(matrix, parent=pose.parent)


def lamp_position_m(azimuth_rad: float, elevation_deg: float) -> tuple[float, float, float]:
    """Return the place 3 m from the arm's base in this direction."""
    across_m, height_m = (
        3 * np.cos(np.radians(elevation_deg)),
        3 * np.sin(np.radians(elevation_deg)),
    )
    return across_m * np.cos(azimuth_rad), across_m * np.sin(azimuth_rad), height_m


def _lighting(random: Generator) -> Lighting:
    """A low lamp with long shadows, as from a window, and a ceiling lamp of the other colour."""
    key_k, fill_k = random.permutation(_LAMP_TEMPERATURES_K)
    side = lamp_position_m(random.uniform(0, 2 * np.pi), random.uniform(*_LAMP_ELEVATION_DEG))
    above = lamp_position_m(random.uniform(0, 2 * np.pi), 75)
    return Lighting(
        key=Light(position_m=side, intensity=0.7, temperature_k=key_k),
        fill=Light(position_m=above, intensity=0.2, temperature_k=fill_k),
        ambient=0.35,
    )


def _surface(random: Generator, tile_m: float) -> Surface:
    pattern = list(_SURFACES)[random.integers(len(_SURFACES))]
    colour, contrast = _SURFACES[pattern]
    seed = int(random.integers(2**31))
    texture = Texture(source=pattern, seed=seed, contrast=contrast, tile_m=tile_m)
    return Surface(colour=colour, texture=texture)


def _with_friction(layout: Layout, factor: float) -> Layout:
    parts = tuple(replace(part, friction=part.friction * factor) for part in layout.parts)
    return replace(layout, parts=parts, table_friction=layout.table_friction * factor)
