"""Playing a learned expert in a world, under the checks that a scripted one must pass."""

import numpy as np

from franka_vla_core.embodiment.description import FINGERS
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_sim.batch.physics import BatchState
from franka_vla_sim.scenes import Scene
from franka_vla_sim.tasks import touched_by
from franka_vla_sim.tasks.success import between_fingers
from franka_vla_sim.world import World, WorldState
from sim_datagen.expert.learned.expert import LearnedExpert
from sim_datagen.expert.recorder import NOT_ACHIEVED, Demonstration, Pairs, Recorder, allowed_pairs
from sim_datagen.failure import AttemptFailed
from sim_datagen.goals.aim import aim_at, required_goal
from sim_datagen.goals.episodes import MAX_ACTIONS
from sim_datagen.goals.hand_servo import ACTION_RATE_HZ, ACTION_SIZE, HandServo
from sim_datagen.goals.progress import CLEAR_M, Progress
from sim_datagen.planning.clearance import Clearance
from sim_datagen.planning.planner import NO_FREE_PATH


def demonstrate_learned(
    scene: Scene, world: World, rig: Rig, expert: LearnedExpert
) -> Demonstration:
    """Reset the world to the scene, and let a learned expert do its task.

    Raises:
        AttemptFailed: Something collided, the force was too great, or the task was not achieved.
    """
    required_goal(scene)
    world.reset(scene.layout, scene.looks)
    recorder = Recorder(world, rig)
    try:
        return _Attempt(scene, rig, recorder).play(expert)
    except AttemptFailed as failure:
        failure.states = [*recorder.demonstration().states, recorder.state]
        raise


class _Attempt:
    def __init__(self, scene: Scene, rig: Rig, arm: Recorder) -> None:
        self._scene, self._rig, self._arm, self._goal = scene, rig, arm, required_goal(scene)
        self._clearance, self._servo = Clearance(rig), HandServo(rig, 1)
        self._aims = aim_at(scene, rig, self._clearance)
        self._servo.reset(np.zeros(1, np.int64), arm.reference_rad[None])
        self._has_arrived, self._has_held, self._idle_s = np.zeros(1, bool), False, 0.0

    def play(self, expert: LearnedExpert) -> Demonstration:
        arm, progress = self._arm, self._progress()
        for _ in range(MAX_ACTIONS):
            if progress.is_finished[0] and self._scene.succeeded(arm.state):
                while self._servo.is_moving[0] or not arm.is_between_steps:
                    self._move(np.zeros((1, ACTION_SIZE)), progress, must_wait=True)
                return arm.finish(self._scene.succeeded, self._allowed(progress))
            self._move(expert.act(progress.observation()), progress, arm.state.gripper_busy)
            progress = self._progress()
            self._watch_grasp(progress)
        raise AttemptFailed(
            NOT_ACHIEVED,
            f"after {MAX_ACTIONS // ACTION_RATE_HZ} s, the {self._goal.part} is "
            f"{100 * progress.from_goal_m[0]:.1f} cm from its goal",
        )

    def _watch_grasp(self, progress: Progress) -> None:
        """The fingers close once, on the part, and keep it until it has arrived."""
        state, part, is_closed = self._arm.state, self._goal.part, self._arm.closed
        if state.gripper_busy:
            if state.time_s > self._idle_s + self._rig.gripper.timeout_s:
                raise AttemptFailed("gripper timed out")
            return
        self._idle_s = state.time_s
        is_held = is_closed and between_fingers(state, part)
        if (is_closed or self._has_held) and not is_held and not progress.has_arrived[0]:
            reason = "lost grasp" if self._has_held else "missed grasp"
            raise AttemptFailed(reason, f"the {part} is not between the fingers")
        self._has_held |= is_held

    def _move(self, action: FloatArray, progress: Progress, must_wait: bool) -> None:
        arm, servo = self._arm, self._servo
        room_m = min(servo.room_m[0], 0)
        positions_rad, velocities_rad_s = servo.move(action, np.array([must_wait]))
        if self._clearance.room_m(positions_rad[0]).min() < room_m - 1e-9:
            raise AttemptFailed(NO_FREE_PATH, self._clearance.refusal(positions_rad[0]) or "")
        arm.closed = bool(servo.closed[0])
        arm.follow(positions_rad[0], velocities_rad_s[0], self._allowed(progress))

    def _progress(self) -> Progress:
        state = _as_batch(self._arm.state, self._goal.part)
        progress = Progress(state, self._servo, self._aims, self._has_arrived, self._rig)
        self._has_arrived = progress.has_arrived
        return progress

    def _allowed(self, progress: Progress) -> Pairs:
        goal = self._goal
        near = (goal.anchor,) if goal.anchor and progress.from_goal_m[0] < CLEAR_M else ()
        pairs = allowed_pairs((goal.part, *goal.touching, *near))
        return pairs if progress.may_touch()[0] else pairs - allowed_pairs((goal.part,))


def _as_batch(state: WorldState, part: str) -> BatchState:
    return BatchState(
        joints_rad=state.joints_rad[None],
        fingers_m=state.fingers_m[None],
        gripper_busy=np.array([state.gripper_busy]),
        external_force_n=state.external_force_n[None],
        part_pose=state.part_poses[part][None],
        part_joint=np.array([state.part_joints.get(part, 0.0)]),
        fingers_on_part=np.isin([FINGERS], list(touched_by(state, part))),
    )
