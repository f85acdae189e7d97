"""Turning each step of a task into motion, aimed from the state that the last one left."""

import numpy as np
from numpy.random import Generator

from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import InputError
from franka_vla_core.kinematics import tcp_pose
from franka_vla_core.rig import Rig
from franka_vla_sim.layout import Shape
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.scenes import Scene, seeded
from franka_vla_sim.tasks.steps import Bring, Grasp, Operate, Reach, Release, Shift, Step, Withdraw
from franka_vla_sim.tasks.success import touched_by
from franka_vla_sim.world import World
from sim_datagen.expert import aiming
from sim_datagen.expert.disturbance import disturbed
from sim_datagen.expert.recorder import FINGERS, Demonstration, Recorder, allowed_pairs
from sim_datagen.expert.routes import Router, Trip
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.cpu_planner import CpuPlanner
from sim_datagen.planning.planner import NO_FREE_PATH, Obstacle, Planner, Surroundings
from sim_datagen.planning.timing import timed

TRAVEL_SPEED_M_S = 0.45
_NEAR_SHARE = 0.5
"""Of the straight way in or out: within it, a step's parts may touch."""
_STEADYING_S = 0.1
_MAX_SETTLING_S = 1.5
_DISTURBANCE_TRIES = 6
_NEGLIGIBLE_RAD = 1e-4
_TABLE = Shape("box", (4.0, 4.0, 0.2))


def demonstrate(
    scene: Scene, world: World, rig: Rig, perturb: bool = False, planner: Planner | None = None
) -> Demonstration:
    """Reset the world to the scene and do its task, or raise `AttemptFailed`.

    With `perturb` the arm is pushed off its path while it travels. The recorded targets stay on
    the path, so each is the correction for the state that it goes with.
    """
    if scene.task is None:
        raise InputError("There is nothing to demonstrate on an empty table. Give a task.")
    world.reset(scene.layout, scene.looks)
    random = seeded(scene.spec, "disturbance") if perturb else None
    expert = _Expert(scene, rig, Recorder(world, rig), planner or CpuPlanner(rig), random)
    for step in scene.task.steps:
        expert.do(step)
    return expert.finish()


class _Expert:
    def __init__(
        self, scene: Scene, rig: Rig, arm: Recorder, planner: Planner, random: Generator | None
    ) -> None:
        self._scene, self._rig, self._arm, self._random = scene, rig, arm, random
        self._router = Router(rig, planner)
        self._parts = {part.name: part for part in scene.layout.parts}
        self._pieces = {
            name: [(shape, shape.pose.matrix) for shape in part.shapes if shape.collides]
            for name, part in self._parts.items()
        }
        self._held: str | None = None
        self._touching: tuple[str, ...] = ()

    def do(self, step: Step) -> None:
        match step:
            case Reach():
                self._reach(step)
            case Grasp():
                self._touching = (step.part,)
                self._move_fingers(close=True)
                self._held = step.part
            case Release():
                self._move_fingers(close=False)
                self._held = None
            case _:
                self._stroke(step)
        if self._held is not None and not touched_by(self._arm.state, self._held) >= FINGERS:
            reason = "missed grasp" if isinstance(step, Grasp) else "lost grasp"
            raise AttemptFailed(reason, f"the {self._held} is not between the fingers")

    def finish(self) -> Demonstration:
        """Wait until the last recorded state, and the one after it, show the task done."""
        deadline_s = self._arm.state.time_s + _MAX_SETTLING_S
        while self._arm.state.time_s < deadline_s:
            was_done = self._scene.succeeded(self._arm.state)
            self._arm.hold(allowed_pairs(self._touching))
            if was_done and self._scene.succeeded(self._arm.state):
                return self._arm.demonstration()
        raise AttemptFailed("task not achieved")

    def _reach(self, step: Reach) -> None:
        home = tcp_pose(np.array(self._rig.arm.home_rad))
        goals = aiming.goals(step, self._arm.state, self._held, home)
        near_m = _NEAR_SHARE * step.clearance_m
        supports = touched_by(self._arm.state, self._held) if self._held else set()
        leaving = (*self._touching, *sorted(supports & self._parts.keys()))
        trip = Trip(self._surroundings(), leaving, step.touching, near_m)
        path = self._router.reach(self._arm.reference_rad, goals, step.clearance_m, trip)
        self._play(path, self._as_played(path, trip), trip, TRAVEL_SPEED_M_S)

    def _stroke(self, step: Shift | Bring | Operate | Withdraw) -> None:
        start_rad = self._arm.reference_rad
        poses = aiming.stroke(step, tcp_pose(start_rad), self._arm.state, self._parts)
        path = self._router.follow(start_rad, poses)
        if isinstance(step, Withdraw):
            trip, speed_m_s = Trip(self._surroundings(), self._touching, ()), TRAVEL_SPEED_M_S
        else:
            trip, speed_m_s = Trip(self._surroundings(), (), step.touching), step.speed_m_s
        if obstacle := self._router.obstruction(path, trip):
            raise AttemptFailed(NO_FREE_PATH, f"{obstacle} is in the way")
        self._play(path, path, trip, speed_m_s)

    def _as_played(self, path: FloatArray, trip: Trip) -> FloatArray:
        if self._random is not None:
            for _ in range(_DISTURBANCE_TRIES):
                played = disturbed(path, trip.near_m, self._rig.arm.limits, self._random)
                if self._router.obstruction(played, trip) is None:
                    return played
        return path

    def _play(self, path: FloatArray, played: FloatArray, trip: Trip, speed_m_s: float) -> None:
        self._touching = trip.arriving
        if np.ptp(path, axis=0).max() < _NEGLIGIBLE_RAD:
            return
        both = np.stack([path, played], axis=1)
        both = timed(both, self._rig.arm.limits, self._rig.policy.step_s, speed_m_s)
        always = allowed_pairs((self._held,) if self._held else ())
        leaving, arriving = allowed_pairs(trip.leaving), allowed_pairs(trip.arriving)
        allowed = [
            always.union(leaving if at_start else (), arriving if at_end else ())
            for at_start, at_end in zip(*trip.near_ends(both[:, 0]), strict=True)
        ]
        self._arm.play(both[:, 0], both[:, 1], allowed)

    def _move_fingers(self, close: bool) -> None:
        allowed = allowed_pairs(self._touching) | allowed_pairs((self._held,) if self._held else ())
        self._arm.hold(allowed, _STEADYING_S)
        self._arm.closed = close
        deadline_s = self._arm.state.time_s + self._rig.gripper.timeout_s
        self._arm.hold(allowed)
        while self._arm.state.gripper_busy:
            if self._arm.state.time_s > deadline_s:
                raise AttemptFailed("gripper timed out")
            self._arm.hold(allowed)

    def _surroundings(self) -> Surroundings:
        state = self._arm.state
        table_z_m = self._rig.workspace.table_z_m - _TABLE.size_m[2] / 2
        obstacles = [Obstacle("table", _TABLE, at(z=table_z_m))]
        held: list[Obstacle] = []
        for name, pieces in self._pieces.items():
            pose = state.part_poses[name]
            if name == self._held:
                pose = np.linalg.solve(tcp_pose(state.joints_rad), pose)
            placed = [Obstacle(name, shape, pose @ offset) for shape, offset in pieces]
            (held if name == self._held else obstacles).extend(placed)
        return Surroundings(tuple(obstacles), tuple(held), float(state.fingers_m.max()))
