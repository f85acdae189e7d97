"""Varying the looks of a scene. Each axis draws from a random stream of its own."""

import colorsys
import zlib
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import CameraName, CameraPose, PoseRange
from franka_vla_core.documents import Document
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Layout
from franka_vla_sim.looks import (
    Light,
    Lighting,
    Looks,
    Pattern,
    Room,
    SensorNoise,
    Surface,
    Texture,
    plain_looks,
)

UNCERTAINTY_MARGIN = 1.5
"""A real camera at the edge of its 95% interval still has simulated views on every side."""
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
_PICTURE_SHARE = 0.7
_TABLE_PATTERNS: tuple[Pattern, ...] = (
    "wood", "wood", "wood", "marble", "speckle", "weave", "plain", "checker", "stripes",
)  # fmt: skip
_FLOOR_PATTERNS: tuple[Pattern, ...] = ("wood", "tiles", "speckle", "checker", "marble")
_WALL_PATTERNS: tuple[Pattern, ...] = ("plain", "tiles", "stripes", "speckle", "weave")
_PART_PATTERNS: tuple[Pattern, ...] = (
    "plain", "wood", "marble", "speckle", "weave", "stripes", "checker",
)  # fmt: skip


class Randomization(Document):
    """Which axes vary between episodes."""

    lights: bool = True
    cameras: bool = True
    textures: bool = True
    noise: bool = True
    physics: bool = True
    """Mass and friction."""
    texture_folder: Path | None = None
    """Pictures to use beside the procedural patterns."""
    fixed_camera_range: PoseRange = PoseRange(translation_m=0.02, rotation_rad=0.035)
    wrist_camera_range: PoseRange = PoseRange(translation_m=0.005, rotation_rad=0.026)


def camera_ranges(rig: Rig, randomization: Randomization) -> dict[CameraName, PoseRange]:
    """Return how far each camera moves from the rig's pose: never less than its uncertainty."""
    still = PoseRange(translation_m=0, rotation_rad=0)
    if not randomization.cameras:
        return dict.fromkeys(rig.cameras, still)
    ranges = {}
    for name, camera in rig.cameras.items():
        on_wrist = camera.pose.parent == "flange"
        asked = randomization.wrist_camera_range if on_wrist else randomization.fixed_camera_range
        floor = camera.pose.uncertainty_95 or still
        ranges[name] = PoseRange(
            translation_m=max(asked.translation_m, UNCERTAINTY_MARGIN * floor.translation_m),
            rotation_rad=max(asked.rotation_rad, UNCERTAINTY_MARGIN * floor.rotation_rad),
        )
    return ranges


def sample_looks(rig: Rig, layout: Layout, seed: int, randomization: Randomization) -> Looks:
    """Return the looks of one episode. An axis that is off keeps its plain value."""

    def stream(name: str) -> Generator:
        return np.random.default_rng([zlib.crc32(name.encode()), seed])

    changes: dict[str, object] = {}
    if randomization.lights:
        changes["lighting"] = _lighting(stream("lights"))
    if randomization.cameras:
        changes["cameras"] = {
            name: _moved(rig.cameras[name].pose, reach, stream(f"camera {name}"))
            for name, reach in camera_ranges(rig, randomization).items()
        }
    if randomization.textures:
        pictures = texture_files(randomization.texture_folder)
        changes["room"] = _room(pictures, stream("room"))
        changes["parts"] = {
            part.name: _texture(_PART_PATTERNS, pictures, (0.04, 0.15), stream(f"part {part.name}"))
            for part in layout.parts
        }
    if randomization.noise:
        random = stream("noise")
        changes["noise"] = SensorNoise(seed=_seed(random), sigma_levels=random.uniform(0.5, 2.5))
    return plain_looks(rig).model_copy(update=changes)


def texture_files(folder: Path | None) -> list[Path]:
    """Return the pictures in and below a folder, in a fixed order."""
    if folder is None:
        return []
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PICTURE_SUFFIXES
        and not path.name.startswith(".")
        and not path.is_dir()
    )
    if not files:
        raise InputError(
            f"There is no picture in {folder}. Give a texture folder that holds files "
            f"ending in {', '.join(PICTURE_SUFFIXES)}."
        )
    return files


def _seed(random: Generator) -> int:
    return int(random.integers(2**31))


def _lighting(random: Generator) -> Lighting:
    brightness = random.uniform(0.7, 1.25)
    temperature_k = 1e6 / random.uniform(1e6 / 9000, 1e6 / 4000)  # even steps to the eye
    azimuth_rad = random.uniform(0, 2 * np.pi)

    def lamp(azimuth_rad: float, elevation_deg: float, intensity: float) -> Light:
        height_m = random.uniform(2.0, 2.8)
        across_m = height_m / np.tan(np.radians(elevation_deg))
        return Light(
            position_m=(across_m * np.cos(azimuth_rad), across_m * np.sin(azimuth_rad), height_m),
            intensity=brightness * intensity,
            temperature_k=temperature_k * random.uniform(0.9, 1.1),
        )

    opposite_rad = azimuth_rad + np.pi + random.uniform(-1, 1)
    return Lighting(
        key=lamp(azimuth_rad, random.uniform(42, 85), random.uniform(0.35, 0.75)),
        fill=lamp(opposite_rad, random.uniform(20, 45), random.uniform(0.1, 0.3)),
        ambient=brightness * random.uniform(0.3, 0.5),
    )


def _moved(anchor: CameraPose, reach: PoseRange, random: Generator) -> CameraPose:
    def within(radius: float) -> FloatArray:
        direction = random.normal(size=3)
        return direction * (radius * random.uniform() / float(np.linalg.norm(direction)))

    pose = anchor.matrix
    pose[:3, 3] += within(reach.translation_m)
    pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(within(reach.rotation_rad)).as_matrix()
    return CameraPose.from_matrix(pose, parent=anchor.parent)


def _room(pictures: list[Path], random: Generator) -> Room:
    def surface(patterns: tuple[Pattern, ...], tile_m: tuple[float, float]) -> Surface:
        texture = _texture(patterns, pictures, tile_m, random)
        if texture.source == "wood":
            hue, saturation = random.uniform(0.06, 0.11), random.uniform(0.25, 0.6)
        else:
            hue, saturation = random.uniform(), 0.4 * random.uniform() ** 2
        colour = colorsys.hsv_to_rgb(hue, saturation, random.uniform(0.45, 0.95))
        return Surface(colour=colour, texture=texture)

    return Room(
        table=surface(_TABLE_PATTERNS, (0.4, 1.0)),
        floor=surface(_FLOOR_PATTERNS, (1.0, 2.5)),
        walls=surface(_WALL_PATTERNS, (0.8, 2.5)),
        furniture_seed=_seed(random),
    )


def _texture(
    patterns: tuple[Pattern, ...],
    pictures: list[Path],
    tile_m: tuple[float, float],
    random: Generator,
) -> Texture:
    source: Pattern | Path = patterns[random.integers(len(patterns))]
    if pictures and random.uniform() < _PICTURE_SHARE:
        source = pictures[random.integers(len(pictures))]
    return Texture(
        source=source,
        seed=_seed(random),
        contrast=random.uniform(0.12, 0.4),
        tile_m=random.uniform(*tile_m),
    )
