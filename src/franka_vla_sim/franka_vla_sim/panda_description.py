"""The Panda's inertias and geometry, read from the example-robot-data package.

The FR3 has the same kinematics, and borrows these.
"""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from franka_vla_core.arrays import FloatArray
from franka_vla_core.kinematics import FLANGE, FLANGE_T_HAND, link_poses
from franka_vla_core.pose import Pose, Vector3
from franka_vla_sim.layout import Shape

PACKAGE = "example-robot-data"
ARM_LINKS = tuple(f"link{number}" for number in range(8))
FINGERS = ("left_finger", "right_finger")
ROBOT_BODIES = (*ARM_LINKS, "hand", *FINGERS)

_FINGER_ROOT_M = 0.0584
HAND_T_FINGERS = (
    Pose(translation=(0, 0, _FINGER_ROOT_M)).matrix,
    Pose(translation=(0, 0, _FINGER_ROOT_M), quaternion_xyzw=(0, 0, 1, 0)).matrix,
)
"""When closed. The fingers are one part, turned, and each opens along its own y."""


@dataclass(frozen=True)
class Inertia:
    mass_kg: float
    centre_m: Vector3
    tensor_kg_m2: tuple[float, ...]
    """About the centre: xx, yy, zz, xy, xz, yz."""


def body_poses(joints_rad: FloatArray, fingers_m: FloatArray) -> dict[str, FloatArray]:
    """Return base_T_body for each of `ROBOT_BODIES` and for `flange`."""
    links = link_poses(joints_rad)
    hand = links[FLANGE] @ FLANGE_T_HAND
    poses = dict(zip((*ARM_LINKS, "flange", "hand"), (*links, hand), strict=True))
    for name, hand_T_finger, opening_m in zip(FINGERS, HAND_T_FINGERS, fingers_m, strict=True):
        poses[name] = hand @ hand_T_finger
        poses[name][:3, 3] += opening_m * poses[name][:3, 1]
    return poses


def visual_mesh_file(body: str) -> Path:
    return _folder() / "meshes" / "visual" / f"{'finger' if body in FINGERS else body}.dae"


def collision_mesh_file(body: str) -> Path:
    return _folder() / "meshes" / "collision" / f"{body}.stl"


def inertia(body: str) -> Inertia:
    link = _link(body)
    return Inertia(
        mass_kg=float(_attributes(link, "inertial/mass")["value"]),
        centre_m=_vector(_attributes(link, "inertial/origin")["xyz"]),
        tensor_kg_m2=tuple(
            float(_attributes(link, "inertial/inertia")[f"i{axes}"])
            for axes in ("xx", "yy", "zz", "xy", "xz", "yz")
        ),
    )


def finger_boxes() -> list[Shape]:
    """Return what a finger collides as. The last box is the fingertip."""
    boxes = []
    for collision in _link(FINGERS[0]).iterfind("collision"):
        origin = _attributes(collision, "origin")
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("xyz", _vector(origin["rpy"])).as_matrix()
        pose[:3, 3] = _vector(origin["xyz"])
        size_m = _vector(_attributes(collision, "geometry/box")["size"])
        boxes.append(Shape("box", size_m, Pose.from_matrix(pose)))
    return boxes


@cache
def _folder() -> Path:
    inside = "cmeel.prefix/share/example-robot-data/robots/panda_description"
    return Path(str(distribution(PACKAGE).locate_file(inside)))


@cache
def _link(body: str) -> ElementTree.Element:
    name = "leftfinger" if body in FINGERS else body
    urdf = ElementTree.parse(_folder() / "urdf" / "panda.urdf")
    return next(urdf.iterfind(f"link[@name='panda_{name}']"))


def _attributes(element: ElementTree.Element, path: str) -> dict[str, str]:
    return next(element.iterfind(path)).attrib


def _vector(text: str) -> Vector3:
    x, y, z = map(float, text.split())
    return x, y, z
