"""What every simulator builds a robot from: its links, the cameras on them, and their surfaces."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from franka_vla_core.embodiment.collision import camera_spheres, frames_met_by
from franka_vla_core.embodiment.description import FINGERS, HAND, Geometry, Link
from franka_vla_core.embodiment.embodiment import FLANGE, Embodiment
from franka_vla_core.embodiment.model_files import asset_path
from franka_vla_core.pose import Pose
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Shape

ROTOR_INERTIA_KG_M2 = 0.1
FINGER_DRIVE_MASS_KG = 2.0
FINGER_ROTOR_KG_M2 = 0.003
FINGER_LEVER_M = 0.1
"""No motor of a hand has more torque than `gripper.force_n` takes at this distance."""
SHELL_FRICTION = 0.2
PAD_FRICTION = 1.6
WRIST_CAMERA = "wrist_camera"
"""The name in contacts and segments of any camera that the arm carries."""
CAMERA_MASS_KG = 0.06
_CAMERA_SPHERE_M = 0.045
# Size and centre in the optical frame, for a sphere of that radius: a RealSense D405 and a bracket.
_CAMERA_BOXES_M = (
    ((0.042, 0.042, 0.023), (0.0, 0.0, -0.0115)),
    ((0.020, 0.047, 0.004), (0.0, 0.0105, -0.025)),
)


@dataclass(frozen=True, eq=False)
class CameraBody:
    """The housing of a camera on the arm, which collides and which the other cameras see."""

    camera: str
    name: str
    """Of its body and its frame."""
    link: str
    link_T_lens: FloatArray
    shapes: tuple[Shape, ...]
    """In the optical frame: behind the lens, and inside the rig's sphere around it."""
    meets: tuple[str, ...]
    """The links that it collides with, and `flange` for the tool."""


def camera_bodies(rig: Rig) -> list[CameraBody]:
    scale, robot = rig.workspace.wrist_camera_radius_m / _CAMERA_SPHERE_M, rig.embodiment
    if scale == 0:
        return []
    shapes = tuple(
        Shape("box", (w * scale, h * scale, d * scale), Pose(translation=(0, y * scale, z * scale)))
        for (w, h, d), (_, y, z) in _CAMERA_BOXES_M
    )
    bodies = []
    met = [frames_met_by(each, rig) for each in camera_spheres(rig)]
    for number, (name, pose) in enumerate(rig.carried_cameras.items()):
        link, lens = pose.parent, pose.matrix
        if link == FLANGE:
            link, lens = HAND, np.linalg.inv(robot.flange_T_hand) @ lens
        bodies.append(CameraBody(name, f"{WRIST_CAMERA}_{number}", link, lens, shapes, met[number]))
    return bodies


@cache
def located_links(robot: Embodiment) -> tuple[Link, ...]:
    """Return the robot's links, with mesh files that can be opened from any working folder."""
    arm = len(robot.arm_links)
    return (
        *(located(link, asset_path(robot.arm.asset)) for link in robot.links[:arm]),
        *(located(link, asset_path(robot.gripper.asset)) for link in robot.links[arm:]),
    )


def located(link: Link, asset: Path) -> Link:
    return link.with_geometry(
        lambda each: each.model_copy(update={"file": each.file and str(asset.parent / each.file)})
    )


def bodies_that_meet(rig: Rig) -> set[frozenset[str]]:
    """Return the pairs of the robot's bodies that collide: those which the guards keep apart."""
    robot = rig.embodiment
    frames = {
        link.name: link.name if link.name in robot.arm_links else FLANGE for link in robot.links
    }
    met = {body: robot.links_met_by(frame) for body, frame in frames.items()}
    for camera in camera_bodies(rig):
        frames[camera.name], met[camera.name] = frames[camera.link], camera.meets
    return {
        frozenset((body, other))
        for body in frames
        for other in frames
        if frames[other] in met[body]
    }


def finger_slides(robot: Embodiment) -> list[str] | None:
    """Return the links whose own joints are the two openings, or None for a linkage."""
    slides = [
        link.name
        for finger in FINGERS
        for link in robot.links
        if link.part == finger
        and link.joint
        and (link.joint.kind, link.joint.follows) == ("slide", (0, 1))
    ]
    return slides if len(slides) == len(FINGERS) else None


def primitive_shape(geometry: Geometry) -> Shape:
    return Shape(geometry.kind, geometry.size, geometry.pose)
