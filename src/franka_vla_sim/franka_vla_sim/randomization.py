"""Varying the looks of a scene. Each axis draws from a random stream of its own."""

import zlib
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from franka_vla_core.cameras.camera import CameraName, CameraPose, PoseRange
from franka_vla_core.cameras.photos import picture_files
from franka_vla_core.rig import Rig
from franka_vla_core.rig.ranges import Ranges
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document, left_out_if_none
from franka_vla_sim.appearance import sampling
from franka_vla_sim.appearance.backdrops import read_backdrops
from franka_vla_sim.appearance.looks import Looks, SensorNoise, plain_looks
from franka_vla_sim.appearance.tables import table_outline
from franka_vla_sim.layout import Layout

UNCERTAINTY_MARGIN = 1.5
"""A real camera at the edge of its 95% interval still has simulated views on every side."""
_FOLLOWS = {
    "camera_model": "noise",
    "rooms": "textures",
    "distractors": "textures",
    "arm_flaws": "physics",
}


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
    fixed_camera_range: PoseRange = Ranges().fixed_camera
    wrist_camera_range: PoseRange = Ranges().wrist_camera
    """If set, these two take the place of the rig's."""
    camera_model: bool | None = None
    rooms: bool | None = None
    distractors: bool | None = None
    arm_flaws: bool | None = None
    """Unless set, these four follow `noise`, `textures`, `textures` and `physics`."""
    backdrops: Path | None = None
    """A folder that `franka-vla backdrops` wrote."""

    def varies(self, axis: str) -> bool:
        """Return whether one of the four axes that may follow another is on."""
        asked = getattr(self, axis)
        return bool(getattr(self, _FOLLOWS[axis]) if asked is None else asked)

    # Datasets of 0.1.0, whose settings are compared with new ones, lack the last five keys.
    _as_stored = left_out_if_none(*_FOLLOWS, "backdrops")


def camera_ranges(rig: Rig, randomization: Randomization) -> dict[CameraName, PoseRange]:
    """Return how far each camera moves from the rig's pose: never less than its uncertainty."""
    still = PoseRange(translation_m=0, rotation_rad=0)
    if not randomization.cameras:
        return dict.fromkeys(rig.cameras, still)
    ranges = {}
    for name, camera in rig.cameras.items():
        key = "wrist_camera" if name in rig.carried_cameras else "fixed_camera"
        asked = getattr(randomization, f"{key}_range")
        if asked == getattr(Ranges(), key):
            asked = getattr(rig.randomization, key)
        floor = camera.pose.uncertainty_95 or still
        ranges[name] = PoseRange(
            translation_m=max(asked.translation_m, UNCERTAINTY_MARGIN * floor.translation_m),
            rotation_rad=max(asked.rotation_rad, UNCERTAINTY_MARGIN * floor.rotation_rad),
        )
    return ranges


def sample_looks(rig: Rig, layout: Layout, seed: int, randomization: Randomization) -> Looks:
    """Return the lights, materials, room and cameras of one episode.

    Args:
        rig: It has the ranges. Its camera poses are the middle of those drawn.
        layout: Each of its parts gets a texture.
        seed: The same one gives the same looks.
        randomization: An axis that is off keeps its plain value.
    """

    def stream(name: str) -> Generator:
        return np.random.default_rng([zlib.crc32(name.encode()), seed])

    looks, ranges, parts = plain_looks(rig), rig.randomization, (*layout.parts, *layout.distractors)
    lighting, room, robot = looks.lighting, looks.room, looks.robot
    changes: dict[str, object] = {}
    if randomization.lights:
        lighting, has_window = sampling.lighting(ranges, stream("lights"))
        room = room.model_copy(update={"has_window": has_window})
    if randomization.cameras:
        changes["cameras"] = {
            name: _moved(rig.cameras[name].pose, reach, stream(f"camera {name}"))
            for name, reach in camera_ranges(rig, randomization).items()
        }
    if randomization.textures:
        materials = sampling.Materials(ranges, texture_files(randomization.texture_folder))
        room = room.model_copy(update=materials.of_room(stream("room")))
        changes["parts"] = {p.name: materials.of_part(stream(f"part {p.name}")) for p in parts}
        robot = materials.of_robot(stream("robot"))
    if randomization.varies("rooms"):
        random = stream("furniture")
        furnished = {
            "furniture_seed": sampling.seed(random),
            "clutter": random.uniform(*ranges.clutter),
            "table_marks": np.interp(random.random() ** 1.5, (0, 1), ranges.table_marks),
            "table_outline_m": table_outline(rig, parts, random),
        }
        room = room.model_copy(update=furnished)
        shares = {"cable_seed": ranges.arm_cable_share, "fitting_seed": ranges.finger_fitting_share}
        trim = {key: sampling.seed(random) for key, s in shares.items() if random.random() < s}
        robot = robot.model_copy(update=trim)
    if randomization.noise:
        random = stream("noise")
        sigma_levels = random.uniform(*ranges.noise_levels)
        changes["noise"] = SensorNoise(seed=sampling.seed(random), sigma_levels=sigma_levels)
    if randomization.backdrops and (random := stream("backdrops")).random() < ranges.backdrop_share:
        found = read_backdrops(randomization.backdrops, rig)
        changes["backdrops"] = {name: f[random.integers(len(f))] for name, f in found.items()}
    if randomization.varies("camera_model"):
        changes["picture_delay_s"] = stream("delay").uniform(*ranges.picture_delay_s)
        changes["camera_models"] = {
            name: sampling.camera_model(ranges, lighting, stream(f"camera model {name}"))
            for name in rig.cameras
        }
    return looks.model_copy(update=changes | {"lighting": lighting, "room": room, "robot": robot})


def texture_files(folder: Path | None) -> list[Path]:
    return picture_files(folder) if folder else []


def _moved(anchor: CameraPose, reach: PoseRange, random: Generator) -> CameraPose:
    def within(radius: float) -> FloatArray:
        direction = random.normal(size=3)
        return direction * (radius * random.uniform() / float(np.linalg.norm(direction)))

    pose = anchor.matrix
    pose[:3, 3] += within(reach.translation_m)
    pose[:3, :3] = pose[:3, :3] @ Rotation.from_rotvec(within(reach.rotation_rad)).as_matrix()
    return CameraPose.from_matrix(pose, parent=anchor.parent)
