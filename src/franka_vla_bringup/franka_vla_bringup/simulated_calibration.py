"""Calibrating the simulated cameras with the capture logic and the solver of the real ones."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from camera_calibration_tools.boards import DEFAULT_BOARD
from camera_calibration_tools.calibration import calibrate_folder
from camera_calibration_tools.guided_capture import GuidedCapture
from camera_calibration_tools.results import length_and_angle
from camera_calibration_tools.stillness import SETTLE_S
from camera_calibration_tools.transforms import moved, rigid
from franka_vla_core.arrays import FloatArray
from franka_vla_core.camera import CameraName
from franka_vla_core.collision import CollisionModel
from franka_vla_core.command_line import progress
from franka_vla_core.errors import InputError
from franka_vla_core.inverse_kinematics import solve_tcp
from franka_vla_core.kinematics import FLANGE_T_TCP, flange_pose
from franka_vla_core.pose import Pose, pose_distance
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Layout, Poster
from franka_vla_sim.looks import SensorNoise, plain_looks
from franka_vla_sim.worlds import open_world

VIEWS = 20
_SQUARE_PIXELS, _MARGIN_PIXELS = 108, 54
_TRIES_PER_VIEW = 100
_MAX_TILT_RAD, _MAX_SLANT_RAD = np.radians(40), np.radians(60)
_BOARD_SHARE_OF_HEIGHT = (0.45, 0.85)
_BOARD_CLEARANCE_M = 0.02
_ARM_COLUMN_RADIUS_M = 0.25


def calibrate_in_simulation(rig: Rig, out: Path) -> Path:
    """Fill `out` with a capture, reports and the extrinsics file, whose path is returned."""
    fixed: list[CameraName] = [name for name in rig.cameras if name != "wrist"]
    capture_in_simulation(rig, fixed, out / "capture")
    capture_in_simulation(rig, ["wrist"], out / "capture")
    path = out / "extrinsics.yaml"
    found = calibrate_folder(out / "capture", path, rig=rig).cameras
    for name, camera in rig.cameras.items():
        error = length_and_angle(*pose_distance(found[name].matrix, camera.pose.matrix))
        print(f"{name}: {error} from where the simulator has it.")
    return path


def capture_in_simulation(
    rig: Rig, cameras: Sequence[CameraName], folder: Path, views: int = VIEWS, seed: int = 0
) -> None:
    """Pose the arm, as an operator's hand would, until each camera has its views."""
    session = GuidedCapture(folder, cameras, DEFAULT_BOARD, views)
    operator = _Operator(rig, on_wrist="wrist" in cameras, seed=seed)
    noise = SensorNoise(seed=seed, sigma_levels=1.5)
    label, total = f"Capturing {' and '.join(cameras)}", views * len(cameras)
    time_s, saved = 0.0, 0
    with closing(open_world(rig)) as world, progress(label, total) as show:
        layout = Layout(rig.arm.home_rad, posters=(operator.poster(),))
        world.reset(layout, plain_looks(rig).model_copy(update={"noise": noise}))
        for joints_rad, facing in operator.poses(session, views * _TRIES_PER_VIEW):
            for _ in range(4):
                time_s += SETTLE_S / 2
                session.stillness.update(time_s, joints_rad)
            state = replace(
                world.state(), time_s=time_s, joints_rad=joints_rad, fingers_m=np.full(2, 0.002)
            )
            for name, frame in world.render(state, facing).items():
                session.offer(time_s, name, frame)  # Only a second look shows that it is steady.
                saved += session.offer(time_s, name, frame).saved
            show(min(saved, total))


class _Operator:
    """Places the board, and finds poses in which the arm shows it to a camera."""

    def __init__(self, rig: Rig, on_wrist: bool, seed: int) -> None:
        self._rig, self._on_wrist = rig, on_wrist
        self._random = np.random.default_rng(seed)
        self._collisions = CollisionModel(rig)
        squares = np.array([DEFAULT_BOARD.columns, DEFAULT_BOARD.rows])
        self._size_pixels = squares * _SQUARE_PIXELS + 2 * _MARGIN_PIXELS
        self._size_m = self._size_pixels * DEFAULT_BOARD.square_m / _SQUARE_PIXELS
        self._corners_m = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) / 2
        self._corners_m[:, :2] *= self._size_m
        if on_wrist:
            face_up = np.diag([1.0, -1, -1])
            place = np.array([0.5, 0, rig.workspace.table_z_m + 0.003])
            self._holder_T_board = rigid(face_up, place)
        else:
            between_fingers = Rotation.from_euler("x", np.pi / 2).as_matrix()
            by_its_edge = np.array([0, 0, self._size_m[1] / 2 - 0.005])
            self._holder_T_board = FLANGE_T_TCP @ rigid(between_fingers, by_its_edge)

    def poster(self) -> Poster:
        grey = DEFAULT_BOARD.opencv.generateImage(self._size_pixels.tolist(), None, _MARGIN_PIXELS)
        return Poster(
            image=np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8),
            size_m=(self._size_m[0], self._size_m[1]),
            pose=Pose.from_matrix(self._holder_T_board @ rigid(np.eye(3), self._corners_m[0])),
            parent="base" if self._on_wrist else "flange",
        )

    def poses(
        self, session: GuidedCapture, tries: int
    ) -> Iterator[tuple[FloatArray, list[CameraName]]]:
        """Yield joints, and the cameras that the board then faces, until the session is done."""
        previous = np.array(self._rig.arm.home_rad)
        unfinished = session.unfinished
        for _ in range(tries * len(unfinished)):
            joints = self._reach(unfinished[self._random.integers(len(unfinished))])
            if joints is None or self._collisions.first_violation(np.array([previous, joints])):
                continue
            yield joints, [name for name in unfinished if self._faces(name, joints)]
            previous, unfinished = joints, session.unfinished
            if not unfinished:
                return
        raise InputError(
            f"The simulated arm cannot show the board to {' and '.join(unfinished)} in enough "
            "ways. Check that the rig aims the camera at a place within the arm's reach."
        )

    def _reach(self, name: CameraName) -> FloatArray | None:
        parent_T_holder = (
            self._rig.cameras[name].pose.matrix
            @ self._camera_T_board(name)
            @ np.linalg.inv(self._holder_T_board)
        )
        base_T_flange = np.linalg.inv(parent_T_holder) if self._on_wrist else parent_T_holder
        if not self._on_wrist and not self._is_clear(base_T_flange @ self._holder_T_board):
            return None
        home_rad = np.array(self._rig.arm.home_rad)
        return solve_tcp(base_T_flange @ FLANGE_T_TCP, home_rad, self._rig.arm.limits)

    def _camera_T_board(self, name: CameraName) -> FloatArray:
        """Draw a view. A camera far from the arm gets the board as near as it can come."""
        camera, random = self._rig.cameras[name], self._random
        lens = camera.intrinsics
        depth_m = self._size_m[1] * lens.fy / lens.height / random.uniform(*_BOARD_SHARE_OF_HEIGHT)
        if not self._on_wrist:
            depth_m += max(float(np.linalg.norm(camera.pose.translation[:2])) - 1.2, 0)
        pixel = random.uniform((0.25, 0.35), (0.75, 0.65)) * (lens.width, lens.height)
        heading = random.uniform(0, 2 * np.pi)
        tilt = _MAX_TILT_RAD * np.sqrt(random.uniform())
        turn = Rotation.from_rotvec([tilt * np.cos(heading), tilt * np.sin(heading), 0])
        turn *= Rotation.from_euler("z", random.uniform(-np.pi, np.pi))
        return rigid(turn.as_matrix(), depth_m * np.linalg.solve(lens.matrix, [*pixel, 1]))

    def _is_clear(self, base_T_board: FloatArray) -> bool:
        corners = moved(base_T_board, self._corners_m)
        above_table_m = corners[:, 2].min() - self._rig.workspace.table_z_m
        from_column_m = np.linalg.norm(corners[:, :2], axis=1).min()
        return bool(above_table_m > _BOARD_CLEARANCE_M and from_column_m > _ARM_COLUMN_RADIUS_M)

    def _faces(self, name: CameraName, joints_rad: FloatArray) -> bool:
        if self._on_wrist:
            return True
        board = flange_pose(joints_rad) @ self._holder_T_board
        sight = board[:3, 3] - self._rig.cameras[name].pose.translation
        return bool(sight @ board[:3, 2] > np.cos(_MAX_SLANT_RAD) * np.linalg.norm(sight))
