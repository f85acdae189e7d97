"""The half of the stage that is drawn. It has no physics, so it can show any state."""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from pxr import Usd, UsdGeom

from franka_vla_core.arrays import FloatArray
from franka_vla_core.rig import Rig
from franka_vla_sim.isaac_world.conventions import OPTICAL_T_USD_CAMERA
from franka_vla_sim.isaac_world.stage.cameras import add_camera
from franka_vla_sim.isaac_world.stage.lights import add_lights
from franka_vla_sim.isaac_world.stage.prims import place
from franka_vla_sim.isaac_world.stage.surfaces import add_item
from franka_vla_sim.layout import Layout
from franka_vla_sim.looks import Looks
from franka_vla_sim.panda_description import ROBOT_BODIES
from franka_vla_sim.rendering.frames import frame_poses, segment_names
from franka_vla_sim.rendering.robot_meshes import meshes_by_colour
from franka_vla_sim.rendering.scenery import scene_items
from franka_vla_sim.rendering.triangles import Triangles, joined, shaded
from franka_vla_sim.world import WorldState

SCENERY_PATH = "/World/Scenery"


class Scenery:
    """The textures are files in `folder`, which must last as long as the stage."""

    def __init__(
        self, stage: Usd.Stage, rig: Rig, layout: Layout, looks: Looks, folder: Path
    ) -> None:
        self.lenses = {name: camera.intrinsics for name, camera in rig.cameras.items()}
        self.segments = segment_names(layout)
        self._wrist_mount = looks.cameras["wrist"].matrix
        self._segment_by_path: dict[str, int] = {}
        self._mounts: list[tuple[Usd.Prim, str, FloatArray]] = []
        self._shown: FloatArray | None = None
        for index, item in enumerate(scene_items(rig, layout, looks)):
            path = f"{SCENERY_PATH}/item{index}"
            self._mounts.append(
                (UsdGeom.Xform.Define(stage, path).GetPrim(), item.frame, np.eye(4))
            )
            self._segment_by_path[path] = self.segments.index(item.name)
            if item.frame in ROBOT_BODIES:
                item = replace(item, triangles=_in_full_detail(item.frame))
            add_item(stage, path, item, folder / f"item{index}.png")
        for name, lens in self.lenses.items():
            pose = looks.cameras[name]
            mount = pose.matrix @ OPTICAL_T_USD_CAMERA
            self._mounts.append((add_camera(stage, name, lens), pose.parent, mount))
        add_lights(stage, looks.lighting, rig.workspace.table_z_m)

    def show(self, state: WorldState) -> float:
        """Pose everything, and return about how far anything moved, in metres or radians."""
        frames = frame_poses(state, self._wrist_mount)
        poses = np.array([frames[frame] @ offset for _, frame, offset in self._mounts])
        changes = np.full(len(poses), math.inf)
        if self._shown is not None:
            changes = np.abs(poses - self._shown).max(axis=(1, 2))
        for index in np.flatnonzero(changes):
            place(self._mounts[index][0], poses[index])
        self._shown = poses
        return float(changes.max())

    def segment_of(self, mesh_path: str) -> int:
        return self._segment_by_path.get(mesh_path.rpartition("/")[0], 0)


@cache
def _in_full_detail(body: str) -> Triangles:
    pieces = meshes_by_colour(body).items()
    return joined([shaded(mesh, colour, mapped=False) for colour, mesh in pieces])
