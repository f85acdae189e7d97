"""A URDF or an MJCF file as MuJoCo reads it, and its bodies merged into links."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from lxml import etree
from scipy.spatial.transform import Rotation

from franka_vla_core.embodiment.description import Geometry, Inertia
from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, Vector3
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.assets.files import blaming, mesh_file, read_xml
from franka_vla_sim.robot.surfaces import convex_hull

_LEAST_MASS_KG, _LEAST_INERTIA_KG_M2 = 1e-3, 1e-8
_USUAL_DENSITY_KG_M3 = 1000.0
_URDF_READING = {"discardvisual": "false", "fusestatic": "false", "balanceinertia": "true"}


class Asset:
    """The description file of a robot or an object, compiled.

    Poses are those of `data`, in the file's world frame.
    """

    def __init__(self, path: Path, whose: str = "the robot's") -> None:
        self.path = path
        self.urdf_speeds: dict[str, float] = {}
        self.urdf_ranges: dict[str, list[tuple[float, float]]] = {}
        """Both by joint. MuJoCo drops speeds and soft limits, and takes 0 to 0 for no limit."""
        root = read_xml(path, whose)
        self.is_urdf = bool(root.tag == "robot")
        with blaming(path):
            spec, self._mesh_files = self._urdf(root) if self.is_urdf else self._mjcf()
            spec.compiler.fusestatic = spec.compiler.discardvisual = False
            self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.pose_at(np.zeros(self.model.nq))

    def pose_at(self, positions: FloatArray) -> None:
        self.data.qpos = positions
        mujoco.mj_kinematics(self.model, self.data)

    def children(self, body: int) -> list[int]:
        return [each for each in range(1, self.model.nbody) if self.parent(each) == body]

    def parent(self, body: int) -> int:
        return int(self.model.body_parentid[body])

    def subtree(self, body: int) -> Iterator[int]:
        """Yield a body and all that hangs on it, parents first."""
        yield body
        for child in self.children(body):
            yield from self.subtree(child)

    def joint(self, body: int) -> int | None:
        if self.model.body_jntnum[body] > 1:
            raise InputError(
                f"{self.path}: {self.model.body(body).name} has several joints. "
                "Give each its own body."
            )
        return int(self.model.body_jntadr[body]) if self.model.body_jntnum[body] else None

    def body_pose(self, body: int) -> FloatArray:
        """Return the body's frame, moved onto its hinge's axis if it has one."""
        joint = self.joint(body)
        turns = joint is not None and self.model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE
        origin = self.data.xanchor[joint] if turns else self.data.xpos[body]
        return _pose(origin, self.data.xmat[body])

    def frames(self) -> dict[str, tuple[int, FloatArray]]:
        """Return each named body and site, with the body that carries it and its pose."""
        model, data = self.model, self.data
        found = {model.body(i).name: (i, self.body_pose(i)) for i in range(1, model.nbody)}
        for i in range(model.nsite):
            pose = _pose(data.site_xpos[i], data.site_xmat[i])
            found.setdefault(model.site(i).name, (int(model.site_bodyid[i]), pose))
        return {name: each for name, each in found.items() if name}

    def named_frame(self, name: str) -> tuple[int, FloatArray]:
        if name not in (frames := self.frames()):
            raise InputError(
                f"{self.path} has no link or site '{name}' to be the flange. "
                f"Give one of {', '.join(list(frames)[:60])}."
            )
        return frames[name]

    def merged(self, bodies: Iterable[int], world_T_link: FloatArray) -> dict[str, Any]:
        """Return the `inertia`, `collision` and `visual` of a link that is made of these bodies."""
        model, bodies, link_T_world = self.model, list(bodies), np.linalg.inv(world_T_link)
        solid: list[Geometry] = []
        shown: list[Geometry] = []
        for geom in np.flatnonzero(np.isin(model.geom_bodyid, bodies)).tolist():
            if geometry := self.geometry(geom, link_T_world):
                collides = model.geom_contype[geom] or model.geom_conaffinity[geom]
                (solid if collides else shown).append(geometry)
        return {
            "inertia": self._inertia(bodies, link_T_world),
            "collision": tuple(each.model_copy(update={"colour": None}) for each in solid or shown),
            "visual": tuple(shown or solid),
        }

    def geom_pose(self, geom: int) -> FloatArray:
        return _pose(self.data.geom_xpos[geom], self.data.geom_xmat[geom])

    def geometry(self, geom: int, link_T_world: FloatArray) -> Geometry | None:
        model, kinds = self.model, mujoco.mjtGeom
        pose = link_T_world @ self.geom_pose(geom)
        material = model.geom_matid[geom]
        colour = vector(
            (model.geom_rgba[geom] if material < 0 else model.mat_rgba[material])[:3], 3
        )
        if model.geom_type[geom] == kinds.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            if model.mesh(mesh).name not in self._mesh_files:
                raise InputError(
                    f"{self.path}: the mesh {model.mesh(mesh).name} is not a file used as it lies. "
                    "Give it a file, and no refpos or refquat."
                )
            # MuJoCo has moved the mesh onto its principal axes.
            turn = Rotation.from_quat(np.roll(model.mesh_quat[mesh], -1)).as_matrix()
            pose = pose @ np.linalg.inv(_pose(model.mesh_pos[mesh], turn))
            file = os.path.relpath(self._mesh_files[model.mesh(mesh).name], self.path.parent)
            size = vector(model.mesh_scale[mesh])
            return Geometry(kind="mesh", pose=rounded(pose), size=size, file=file, colour=colour)
        x, y, z = 2 * model.geom_size[geom]
        forms: dict[int, tuple[Any, Vector3]] = {
            kinds.mjGEOM_BOX: ("box", (x, y, z)),
            kinds.mjGEOM_SPHERE: ("sphere", (x, x, x)),
            kinds.mjGEOM_ELLIPSOID: ("sphere", (x, y, z)),
            kinds.mjGEOM_CYLINDER: ("cylinder", (x, x, y)),
            kinds.mjGEOM_CAPSULE: ("capsule", (x, x, x + y)),
        }
        if (form := forms.get(kinds(model.geom_type[geom]))) is None:
            return None  # a floor
        return Geometry(kind=form[0], pose=rounded(pose), size=vector(form[1]), colour=colour)

    def _inertia(self, bodies: list[int], link_T_world: FloatArray) -> Inertia:
        masses_kg = self.model.body_mass[bodies]
        mass_kg = max(float(masses_kg.sum()), _LEAST_MASS_KG)
        centres = self.data.xipos[bodies] @ link_T_world[:3, :3].T + link_T_world[:3, 3]
        centre = masses_kg @ centres / mass_kg
        tensor = np.zeros((3, 3))
        for body, each_kg, offset in zip(bodies, masses_kg, centres - centre, strict=True):
            axes = link_T_world[:3, :3] @ self.data.ximat[body].reshape(3, 3)
            tensor += axes @ np.diag(self.model.body_inertia[body]) @ axes.T
            tensor += each_kg * (offset @ offset * np.eye(3) - np.outer(offset, offset))
        if np.linalg.eigvalsh(tensor).min() < _LEAST_INERTIA_KG_M2:
            tensor += _LEAST_INERTIA_KG_M2 * np.eye(3)
        entries = tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)].round(10) + 0.0
        return Inertia(
            mass_kg=round(mass_kg, 9), centre_m=vector(centre, 9), tensor_kg_m2=entries.tolist()
        )

    def _mjcf(self) -> tuple[mujoco.MjSpec, dict[str, Path]]:
        spec = mujoco.MjSpec.from_file(str(self.path))
        spec.compile()  # It names each mesh after its file.
        folder = self.path.parent / spec.meshdir
        return spec, {
            mesh.name: folder / mesh.file
            for mesh in spec.meshes
            if mesh.file and not mesh.refpos.any() and not mesh.refquat[1:].any()
        }

    def _urdf(self, root: Any) -> tuple[mujoco.MjSpec, dict[str, Path]]:
        """MuJoCo reads neither ROS's paths nor COLLADA, so it is given each mesh's hull."""
        files, hulls = {}, {}
        for number, mesh in enumerate(root.iterfind("link/*/geometry/mesh")):
            files[f"m{number}"] = file = mesh_file(mesh.get("filename", ""), self.path)
            hull = convex_hull(Geometry(kind="mesh", file=str(file)))
            hulls[f"m{number}.stl"] = hull.export(file_type="stl")
            mesh.set("filename", f"m{number}.stl")
        for limit in root.iterfind("joint/limit[@velocity]"):
            self.urdf_speeds[limit.getparent().get("name")] = float(limit.get("velocity"))
        for joint in root.iterfind("joint[@type='revolute']"):
            self.urdf_ranges[joint.get("name")] = list(_stated_ranges(joint))
        etree.strip_elements(root, "mujoco")
        etree.SubElement(etree.SubElement(root, "mujoco"), "compiler", _URDF_READING)
        spec = mujoco.MjSpec.from_string(etree.tostring(root, encoding="unicode"), assets=hulls)
        for body in spec.bodies[1:]:
            if body.joints and body.mass == 0 and not body.geoms:
                body.mass, body.inertia = _LEAST_MASS_KG, [_LEAST_INERTIA_KG_M2] * 3
            elif body.mass == 0 and not any(geom.contype for geom in body.geoms):
                for geom in body.geoms:  # MuJoCo weighs only what collides.
                    geom.density = _USUAL_DENSITY_KG_M3
        return spec, files


def _stated_ranges(joint: Any) -> Iterator[tuple[float, float]]:
    for limit in joint.iterfind("limit"):
        yield float(limit.get("lower", 0)), float(limit.get("upper", 0))
    for soft in joint.iterfind("safety_controller"):
        ends = float(soft.get("soft_lower_limit", 0)), float(soft.get("soft_upper_limit", 0))
        if any(ends):
            yield ends


def rounded(matrix: FloatArray) -> Pose:
    """Return a pose without the last digits, which are only rounding."""
    pose = Pose.from_matrix(matrix.round(13))
    quaternion = (np.round(pose.quaternion_xyzw, 13) + 0.0).tolist()
    return Pose(translation=vector(matrix[:3, 3]), quaternion_xyzw=quaternion)


def vector(values: Any, decimals: int = 10) -> Vector3:
    x, y, z = (np.round(np.asarray(values, float), decimals) + 0.0).tolist()
    return x, y, z


def _pose(origin: FloatArray, rotation: FloatArray) -> FloatArray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.reshape(3, 3), origin
    return pose
