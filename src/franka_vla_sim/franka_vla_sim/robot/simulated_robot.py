"""A `Robot` made of a `World` and a trajectory controller. It keeps its own clock."""

import math
import time

import numpy as np

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.embodiment.odometry import Odometry
from franka_vla_core.errors import ControlLost
from franka_vla_core.motion.trajectory import Trajectory
from franka_vla_core.rig import Rig
from franka_vla_core.robot import ArmState, Snapshot
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.robot.controller import TICK_NS, TrajectoryController
from franka_vla_sim.world import PHYSICS_RATE_HZ, World


class SimulatedRobot:
    """The `Robot` in a `World`. Time passes only in `wait_until`, as fast as that can step."""

    def __init__(
        self, world: World, rig: Rig, epoch_ns: int | None = None, goal_delay_s: float = 0.0
    ) -> None:
        """`world` has just been reset. Each goal takes `goal_delay_s` to reach the controller."""
        self.world = world
        self.epoch_ns = time.time_ns() // TICK_NS * TICK_NS if epoch_ns is None else epoch_ns
        self.goal_delay_s = goal_delay_s
        self.world_state = world.state()
        robot = rig.embodiment
        self._odometry = Odometry(robot.kinematics, self.world_state.joints_rad)
        self.controller = TrajectoryController(self._measured()[0], robot.chain)
        self._cameras = list(rig.policy.cameras)
        self._now_s = 0.0
        self._steps = 0
        self._close: float = False
        self._grip_is_new = False

    def now_s(self) -> float:
        return self._now_s

    def wait_until(self, time_s: float) -> None:
        due_steps = math.floor(time_s * PHYSICS_RATE_HZ + 1e-9)
        if due_steps > self._steps:
            for step in range(self._steps + 1, due_steps + 1):
                self.controller.advance(step / PHYSICS_RATE_HZ)
                position_rad, velocity_rad_s = self.controller.reference(step / PHYSICS_RATE_HZ)
                position_rad = self._odometry.in_world(position_rad)
                velocity_rad_s = self._odometry.in_world_rates(velocity_rad_s)
                self.world.step(position_rad, velocity_rad_s, self._close)
                self.world_state = self.world.state()
                self.controller.watch(*self._measured())
            self._steps, self._grip_is_new = due_steps, False
        self._now_s = max(self._now_s, time_s)

    def state(self) -> ArmState:
        measured, (joints_rad, velocities_rad_s) = self.world_state, self._measured()
        return ArmState(
            time_s=self._steps / PHYSICS_RATE_HZ,
            joints_rad=joints_rad,
            velocities_rad_s=velocities_rad_s,
            fingers_m=measured.fingers_m,
            external_force_n=float(np.linalg.norm(measured.external_force_n)),
            gripper_closed=self._close,
            gripper_busy=self._grip_is_new or measured.gripper_busy,
        )

    def check_health(self) -> None:
        if self.controller.reflex:
            raise ControlLost(
                f"The simulated arm stopped in a reflex: {self.controller.reflex}. "
                "A real arm would now need error recovery.",
                kind="collision",
            )

    def held_position_rad(self) -> FloatArray:
        return self.controller.reference(self._now_s)[0]

    def snapshots(self) -> dict[CameraName, Snapshot]:
        frames = self.world.render(self.world_state, self._cameras)
        age_s = self._now_s - self._steps / PHYSICS_RATE_HZ
        return {name: Snapshot(frame, age_s) for name, frame in frames.items()}

    def follow(self, goal: Trajectory) -> float:
        self.wait_until(self._now_s + self.goal_delay_s)
        self.controller.advance(self._now_s)
        self.controller.accept(goal)
        return self._now_s

    def grip(self, close: float) -> None:
        self._close, self._grip_is_new = close, True

    def recover(self) -> None:
        """Clear a reflex, as the operator's error recovery does."""
        self.controller.restart(self._measured()[0])

    def _measured(self) -> tuple[FloatArray, FloatArray]:
        state, odometry = self.world_state, self._odometry
        return odometry.reported(state.joints_rad), odometry.reported_rates(state.velocities_rad_s)
