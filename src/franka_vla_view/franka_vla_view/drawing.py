"""The 3D half of the page: the robot, its cell, the objects and the path that is asked for."""

import math
from itertools import combinations, product

import numpy as np
import viser
from viser.transforms import SO3

from franka_vla_core.embodiment.embodiment import BASE, FLANGE
from franka_vla_core.embodiment.kinematics import Kinematics
from franka_vla_core.embodiment.odometry import Odometry
from franka_vla_core.pose import Pose
from franka_vla_core.rig.workspace import Workspace
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.layout import Part, Shape
from franka_vla_sim.rendering.robot_meshes import link_triangles
from franka_vla_sim.rendering.triangles import Triangles, joined, shape_triangles
from franka_vla_sim.robot.bodies import located_links
from franka_vla_sim.rooms.floor_plan import FLOOR, FURNITURE
from franka_vla_sim.stored.trace import RecordedScene
from franka_vla_view.cell import ViewedCell
from franka_vla_view.timeline import AskedPath

ASKED, REFUSED, COMMANDED = (30, 110, 230), (220, 40, 40), (245, 150, 20)
_TABLE, _OBSTACLE, _FLOOR = (0.78, 0.72, 0.62), (0.85, 0.45, 0.35), (0.9, 0.9, 0.9)
_LINES, _CAMERA = (150, 150, 150), (60, 60, 60)
_TABLE_M, _BESIDE_M = 0.03, 0.2


class CellDrawing:
    """One cell in viser's scene, in the frame that its joints and its rig count in."""

    def __init__(self, scene: viser.SceneApi, cell: ViewedCell) -> None:
        self._scene, self.cell, self._kinematics = scene, cell, Kinematics(cell.chain)
        self._root = scene.add_frame("/cell", show_axes=False)
        self._links = {}
        for number, link in enumerate(located_links(cell.robot) if cell.robot else ()):
            if link.visual:
                self._links[link.name] = self._body(f"/cell/link{number}", link_triangles(link))
        self._bones = self._line("/cell/bones", _CAMERA, 8)
        self._path = self._line("/cell/path", ASKED, 4)
        self._target = scene.add_icosphere("/cell/target", 0.012, COMMANDED, subdivisions=2)
        self._cameras = {}
        for number, (name, (lens, _)) in enumerate(cell.cameras.items()):
            self._cameras[name] = scene.add_camera_frustum(
                f"/cell/camera{number}",
                fov=2 * math.atan(lens.height / 2 / lens.fy),
                aspect=lens.width / lens.height,
                scale=0.05,
                thickness=2,
                thickness_units="screen",
                color=_CAMERA,
            )
            scene.add_label(f"/cell/camera{number}/name", name, font_screen_scale=0.8)
        if cell.workspace:
            self._draw_workspace(cell.workspace)
        self._things = scene.add_frame("/cell/things", show_axes=False)
        self._parts: list[viser.FrameHandle] = []
        self._mounts = {name: pose for name, (_, pose) in cell.cameras.items()}

    def remove(self) -> None:
        self._root.remove()

    def set_scene(self, recorded: RecordedScene | None) -> None:
        """Replace the objects, any room, and the cameras' poses by those of one episode."""
        self._things.remove()
        self._things, self._parts = self._scene.add_frame("/cell/things", show_axes=False), []
        own = recorded.cameras if recorded else {}
        self._mounts = {name: own.get(name, pose) for name, (_, pose) in self.cell.cameras.items()}
        if recorded is None:
            return
        if recorded.start_rad and len(recorded.start_rad) == self._kinematics.joint_count:
            world_T_start = Odometry(self._kinematics, recorded.start_rad).world_T_start
            _place(self._things, np.linalg.inv(world_T_start))
        for number, part in enumerate(recorded.parts):
            self._parts.append(self._body(f"/cell/things/part{number}", _part_triangles(part)))
            _place(self._parts[-1], part.pose.matrix)
        if (plan := recorded.floor_plan) and self.cell.workspace:
            solids, counter = plan.solids(), plan.counter_shape(self.cell.workspace.table_z_m)
            self._solids("/cell/things/floor", solids[FLOOR], _FLOOR)
            self._solids("/cell/things/counter", [counter], _TABLE)
            self._solids("/cell/things/furniture", solids[FURNITURE], _FLOOR, opacity=0.25)

    def show(
        self,
        state: FloatArray,
        command: FloatArray | None,
        path: AskedPath | None,
        part_poses: FloatArray | None,
    ) -> None:
        """`state` and `command` hold the joints and one finger's opening."""
        links = self._kinematics.link_poses(state[:-1])
        frames = {f"link{n}": pose for n, pose in enumerate(links[:-1])}
        frames |= {FLANGE: links[-1], BASE: np.eye(4)}
        if robot := self.cell.robot:
            poses = robot.body_poses(state[:-1], np.full(2, state[-1]))
            for name, handle in self._links.items():
                _place(handle, poses[name])
        else:
            hand = self._kinematics.tcp_pose(state[:-1])
            _draw_through(self._bones, np.vstack([links[:, :3, 3], hand[:3, 3]]))
        for name, mount in self._mounts.items():
            _place(self._cameras[name], frames.get(mount.parent, links[0]) @ mount.matrix)
        self._target.visible = command is not None
        if command is not None:
            self._target.position = self._kinematics.tcp_pose(command[:-1])[:3, 3]
        self._path.visible = path is not None
        if path is not None:
            _draw_through(self._path, self._kinematics.tcp_pose(path.targets_rad)[:, :3, 3])
            self._path.colors = np.array(REFUSED if path.is_refused else ASKED, np.uint8)
        if part_poses is not None:
            for handle, pose in zip(self._parts, part_poses.reshape(-1, 4, 4), strict=False):
                _place(handle, pose)

    def _draw_workspace(self, workspace: Workspace) -> None:
        for number, each in enumerate(workspace.obstacles):
            shape = Shape(each.shape, each.size_m, Pose.from_matrix(each.matrix))
            self._solids(f"/cell/obstacle{number}", [shape], _OBSTACLE, opacity=0.6)
            self._scene.add_label(
                f"/cell/obstacle{number}/name",
                each.name,
                position=(*each.translation[:2], each.top_m),
                font_screen_scale=0.8,
                anchor="bottom-center",
            )
        if self.cell.chain.base:
            return
        corners_m = np.array(list(product(*zip(workspace.min_m, workspace.max_m, strict=True))))
        edges_m = [pair for pair in combinations(corners_m, 2) if np.equal(*pair).sum() == 2]
        self._line("/cell/workspace", _LINES, 1, np.array(edges_m))
        low_m = np.minimum(workspace.min_m[:2], 0) - _BESIDE_M
        high_m = np.maximum(workspace.max_m[:2], 0) + _BESIDE_M
        if edges := workspace.table_edges:
            low_m, high_m = np.array(edges.min_m), np.array(edges.max_m)
        (x, y), (depth, width) = (low_m + high_m) / 2, high_m - low_m
        centre = Pose(translation=(x, y, workspace.table_z_m - _TABLE_M / 2))
        self._solids("/cell/table", [Shape("box", (depth, width, _TABLE_M), centre)], _TABLE)

    def _solids(
        self,
        name: str,
        shapes: list[Shape],
        colour: tuple[float, float, float],
        opacity: float | None = None,
    ) -> None:
        if shapes:
            self._body(name, joined([shape_triangles(each, colour) for each in shapes]), opacity)

    def _body(
        self, name: str, triangles: Triangles, opacity: float | None = None
    ) -> viser.FrameHandle:
        """viser's meshes have one colour each."""
        frame = self._scene.add_frame(name, show_axes=False)
        shades = np.rint(255 * triangles.vertices[triangles.faces[:, 0], 6:9]).astype(int)
        for number, shade in enumerate(np.unique(shades, axis=0)):
            used, faces = np.unique(triangles.faces[(shades == shade).all(1)], return_inverse=True)
            self._scene.add_mesh_simple(
                f"{name}/{number}",
                triangles.vertices[used, :3],
                faces.reshape(-1, 3),
                color=tuple(shade.tolist()),
                opacity=opacity,
                cast_shadow=opacity is None,
            )
        return frame

    def _line(
        self, name: str, colour: tuple[int, int, int], pixels: int, points: FloatArray | None = None
    ) -> viser.LineSegmentsHandle:
        return self._scene.add_line_segments(
            name,
            np.zeros((1, 2, 3)) if points is None else points,
            colour,
            thickness=pixels,
            thickness_units="screen",
            visible=points is not None,
        )


def _part_triangles(part: Part) -> Triangles:
    return joined([shape_triangles(each, each.colour or part.colour) for each in part.shapes])


def _place(handle: viser.SceneNodeHandle, pose: FloatArray) -> None:
    handle.position, handle.wxyz = pose[:3, 3], SO3.from_matrix(pose[:3, :3]).wxyz


def _draw_through(line: viser.LineSegmentsHandle, points_m: FloatArray) -> None:
    before_m = np.vstack([points_m[:1], points_m[:-1]])
    line.points, line.visible = np.stack([before_m, points_m], axis=1).astype(np.float32), True
