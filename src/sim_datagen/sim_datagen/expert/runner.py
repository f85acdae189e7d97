"""Turning each step of a task into motion, aimed from the state that the last one left."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.random import Generator

from franka_vla_core.embodiment.collision import moved_spheres
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.cell import solid_table, with_scenery
from franka_vla_sim.robot.pinch import closing, opening, pinch_command_m
from franka_vla_sim.rooms.floor_plan import FLOOR
from franka_vla_sim.scenes import Scene, seeded
from franka_vla_sim.tasks.steps import (
    Bring,
    Drive,
    Grasp,
    Operate,
    Reach,
    Release,
    Shift,
    Step,
    Withdraw,
)
from franka_vla_sim.tasks.success import between_fingers, touched_by
from franka_vla_sim.world import World
from sim_datagen.expert import aiming
from sim_datagen.expert.disturbance import disturbed
from sim_datagen.expert.driving import legs, strayed
from sim_datagen.expert.recorder import Demonstration, Pairs, Recorder, allowed_pairs
from sim_datagen.expert.routes import MoveContext, PathBuilder
from sim_datagen.failure import AttemptFailed
from sim_datagen.planning.clearance import distances_m, hand_spheres
from sim_datagen.planning.cpu_planner import CpuPlanner
from sim_datagen.planning.planner import NO_FREE_PATH, Obstacle, Planner, Surroundings
from sim_datagen.planning.timing import timed

TRAVEL_SPEED_M_S = 0.45
_NEAR_SHARE = 0.5
"""Of the straight way in or out: within it, a step's parts may touch."""
_ABOUT_AS_LOW_M = 0.005
_ROOM_TO_OPEN_M = 0.002
_STEADYING_S = 0.1
_DISTURBANCE_TRIES = 6
_NEGLIGIBLE_RAD = 1e-4


def demonstrate(
    scene: Scene, world: World, rig: Rig, perturb: bool = False, planner: Planner | None = None
) -> Demonstration:
    """Reset the world to the scene, and do its task.

    Args:
        scene: From `build_scene`, for this rig.
        world: From `open_world`, for this rig.
        rig: The robot, the table and the rate of steps.
        perturb: Push the arm off its path while it travels. The recorded targets stay on the
            path, so each is the correction for the state that it goes with.
        planner: By default, the CPU planner.

    Raises:
        AttemptFailed: There was no path, something collided, or the task was not achieved.
    """
    steps = required_steps(scene)
    world.reset(scene.layout, scene.looks)
    random = seeded(scene.spec, "disturbance") if perturb else None
    recorder, begun = Recorder(world, rig), 0
    expert = ScriptedExpert(scene, rig, recorder, planner or CpuPlanner(rig), random)
    try:
        for begun, step in enumerate(steps):  # noqa: B007
            expert.do(step)
        begun += 1
        return expert.finish()
    except AttemptFailed as failure:
        failure.step, failure.states = begun, [*recorder.demonstration().states, recorder.state]
        raise


def required_steps(scene: Scene) -> Sequence[Step]:
    if scene.task is None:
        raise InputError("There is nothing to demonstrate on an empty table. Give a task.")
    if not scene.task.steps:
        raise InputError(
            f"The task {scene.spec.task} has a goal and no steps, so only a learned expert can do "
            f"it. Run `franka-vla train-expert --task {scene.spec.task} --out DIR`, and generate "
            "with --expert learned --expert-folder DIR."
        )
    return scene.task.steps


class ScriptedExpert:
    """Does one step after another, and remembers what the hand holds and has touched."""

    def __init__(
        self, scene: Scene, rig: Rig, arm: Recorder, planner: Planner, random: Generator | None
    ) -> None:
        self._scene, self._rig, self._arm, self._random = scene, rig, arm, random
        self._paths = PathBuilder(rig, planner)
        self._kinematics = rig.embodiment.kinematics
        self._max_step_rad = rig.vectors.convention.max_step_rad
        layout = with_scenery(scene.layout, rig)
        self._parts = {part.name: part for part in layout.parts}
        solids = layout.floor_plan.solids() if layout.floor_plan else {}
        self._room = [
            Obstacle(name, shape, shape.pose.matrix)
            for name, shapes in ({"table": [solid_table(rig, layout)]} | solids).items()
            for shape in shapes
            if name != FLOOR
        ]
        self._pieces = {
            name: [(shape, shape.pose.matrix) for shape in part.shapes if shape.collides]
            for name, part in self._parts.items()
        }
        self._held: str | None = None
        self._touching: tuple[str, ...] = ()
        self._supports = set[str]()

    def begin_at(self, held: str | None, leaving: str | None) -> None:
        """Begin where somebody else has left the hand. A reach first backs away from `leaving`."""
        self._held, self._touching = held, (leaving,) if leaving else ()
        self._supports = touched_by(self._arm.state, held) if held else set()

    def do(self, step: Step) -> None:
        match step:
            case Reach():
                self._reach(step)
            case Grasp():
                self._touching = (step.part,)
                # Closing may lift it by a hair from what it lies on.
                self._supports = touched_by(self._arm.state, step.part)
                self._move_fingers(close=True)
                self._held = step.part
            case Drive():
                self._drive(step)
            case Release():
                self._move_fingers(close=False)
                self._held = None
            case _:
                self._stroke(step)
        if self._held is not None and not between_fingers(self._arm.state, self._held):
            reason = "missed grasp" if isinstance(step, Grasp) else "lost grasp"
            raise AttemptFailed(reason, f"the {self._held} is not between the fingers")

    def finish(self) -> Demonstration:
        return self._arm.finish(self._scene.succeeded, allowed_pairs(self._touching))

    def _reach(self, step: Reach) -> None:
        home = self._kinematics.tcp_pose(np.array(self._rig.home_rad))
        hand = self._kinematics.tcp_pose(self._arm.state.joints_rad)
        goals = aiming.goals(step, self._arm.state, self._held, hand, home)
        if self._held and np.ptp([pose[2, 3] for pose in step.poses]) > _ABOUT_AS_LOW_M:
            goals = self._with_room_to_let_go(goals)
        near_m = _NEAR_SHARE * step.clearance_m
        supports = self._supports | touched_by(self._arm.state, self._held) if self._held else set()
        leaving = (*self._touching, *sorted(supports & self._parts.keys()))
        fitted = (step.anchor,) if step.fits else ()
        move = MoveContext(self._surroundings(), leaving, step.touching, near_m, fitted)
        path = self._paths.reach(self._arm.reference_rad, goals, step.clearance_m, move)
        self._play(path, self._as_played(path, move), move, TRAVEL_SPEED_M_S)

    def _with_room_to_let_go(self, goals: list[FloatArray]) -> list[FloatArray]:
        """Return the goals at which the open hand is clear of all parts, the lowest first."""
        spheres = hand_spheres(self._rig, np.inf)
        centres_m = np.array([moved_spheres(goal, spheres)[:, :3] for goal in goals])
        centres_m[..., 2] -= _ABOUT_AS_LOW_M  # The next step may lower it a little.
        needed_m, room_m = spheres[:, 3] + _ROOM_TO_OPEN_M, np.full(len(goals), np.inf)
        for obstacle in self._surroundings().without(["table"]).obstacles:
            apart_m = distances_m(centres_m, obstacle, needed_m) - needed_m
            room_m = np.minimum(room_m, apart_m.min(axis=1))
        clear = list(compress(goals, room_m >= min(room_m.max(), 0)))
        lowest_m = min(goal[2, 3] for goal in clear)
        return sorted(clear, key=lambda goal: (goal[2, 3] - lowest_m) // _ABOUT_AS_LOW_M)

    def _stroke(self, step: Shift | Bring | Operate | Withdraw) -> None:
        start_rad = self._arm.reference_rad
        poses = aiming.stroke(
            step, self._kinematics.tcp_pose(start_rad), self._arm.state, self._parts
        )
        path = self._paths.follow(start_rad, poses)
        if isinstance(step, Withdraw):
            move, speed_m_s = (
                MoveContext(self._surroundings(), self._touching, ()),
                TRAVEL_SPEED_M_S,
            )
        else:
            # What lies in a drawer moves with it, out of the hand's way.
            riding = touched_by(self._arm.state, step.part) if isinstance(step, Operate) else ()
            move = MoveContext(self._surroundings().without(riding), (), step.touching)
            speed_m_s = step.speed_m_s
        if obstacle := self._paths.obstruction(path, move):
            raise AttemptFailed(NO_FREE_PATH, obstacle)
        self._play(path, path, move, speed_m_s)

    def _drive(self, step: Drive) -> None:
        # What the hand holds by its handle rolls along.
        move = MoveContext(self._surroundings().without(step.touching), (), step.touching)
        for path in legs(self._arm.reference_rad, step.x_m, self._kinematics):
            if obstacle := self._paths.obstruction(path, move):
                raise AttemptFailed(NO_FREE_PATH, obstacle)
            played = path
            if self._random is not None and not self._held:
                played = strayed(path, self._kinematics, self._random)
            self._play(path, played, move, step.speed_m_s)

    def _as_played(self, path: FloatArray, move: MoveContext) -> FloatArray:
        if self._random is not None:
            for _ in range(_DISTURBANCE_TRIES):
                played = disturbed(path, move.near_m, self._kinematics, self._random)
                if self._paths.obstruction(played, move) is None:
                    return played
        return path

    def _play(
        self, path: FloatArray, played: FloatArray, move: MoveContext, speed_m_s: float
    ) -> None:
        self._touching, self._supports = move.arriving, set()
        if np.ptp(path, axis=0).max() < _NEGLIGIBLE_RAD:
            return
        both = np.stack([path, played], axis=1)
        both = timed(both, self._kinematics, self._rig.policy.step_s, speed_m_s, self._max_step_rad)
        always = allowed_pairs((self._held,) if self._held else ())
        leaving, arriving = allowed_pairs(move.leaving), allowed_pairs(move.arriving)
        allowed = [
            always.union(leaving if at_start else (), arriving if at_end else ())
            for at_start, at_end in zip(
                *move.near_ends(self._kinematics.tcp_pose(both[:, 0])), strict=True
            )
        ]
        self._arm.play(both[:, 0], both[:, 1], allowed)

    def _move_fingers(self, close: bool) -> None:
        allowed = allowed_pairs(self._touching) | allowed_pairs((self._held,) if self._held else ())
        self._arm.hold(allowed, _STEADYING_S)
        if self._rig.embodiment.finger_joints:
            self._work_hand(close, allowed)
            return
        self._arm.closed = close
        deadline_s = self._arm.state.time_s + self._rig.gripper.timeout_s
        self._arm.hold(allowed)
        while self._arm.state.gripper_busy:
            if self._arm.state.time_s > deadline_s:
                raise AttemptFailed("gripper timed out")
            self._arm.hold(allowed)

    def _work_hand(self, close: bool, allowed: Pairs) -> None:
        robot, arm = self._rig.embodiment, self._arm
        step_m = self._rig.gripper.speed_m_s / 2 * self._rig.policy.step_s

        def touches() -> bool:
            return any(between_fingers(arm.state, part) for part in self._touching[:1])

        opening_m = pinch_command_m(robot, arm.reference_rad[self._kinematics.fingers])
        stroke = closing(opening_m, step_m, touches) if close else opening(robot, opening_m, step_m)
        for each_m in stroke:
            target_rad = arm.reference_rad.copy()
            target_rad[self._kinematics.fingers] = robot.pinch_rad(each_m)
            arm.play(target_rad[None], target_rad[None], [allowed])
        arm.hold(allowed, _STEADYING_S)

    def _surroundings(self) -> Surroundings:
        state = self._arm.state
        obstacles = list(self._room)
        held: list[Obstacle] = []
        for name, pieces in self._pieces.items():
            pose = state.part_poses[name]
            if name == self._held:
                pose = np.linalg.solve(self._kinematics.tcp_pose(state.joints_rad), pose)
            placed = [Obstacle(name, shape, pose @ offset) for shape, offset in pieces]
            (held if name == self._held else obstacles).extend(placed)
        return Surroundings(tuple(obstacles), tuple(held), float(state.fingers_m.max()))
