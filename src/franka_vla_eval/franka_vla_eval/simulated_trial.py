"""One trial on the simulated arm, through the loop and the limits that the real arm has."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from franka_vla_client.control.policy_call import SimulatedTime
from franka_vla_client.control.rollout import Tick
from franka_vla_client.run import RunOptions, Simulation, run_connected
from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.errors import FrankaVlaError
from franka_vla_core.rig import Rig
from franka_vla_core.robot import Snapshot
from franka_vla_eval.milestones import Milestones
from franka_vla_eval.outcomes import OUTCOME_OF_FAULT, Outcome
from franka_vla_eval.records import Attempt, PolicyEntry, Trial, TrialSettings
from franka_vla_eval.scenes import scene_under
from franka_vla_eval.servers import PolicyConnection, connected
from franka_vla_eval.video import TrialVideo, view_size
from franka_vla_sim import shifted
from franka_vla_sim.robot.simulated_robot import SimulatedRobot
from franka_vla_sim.scenes import Scene, SceneSpec
from franka_vla_sim.stored.trace import SceneTrace
from franka_vla_sim.tasks import Drive, Task
from franka_vla_sim.world import World
from franka_vla_sim.worlds import WorldName, open_world
from sim_datagen.user_files import UserFiles

_OPEN_SHARE = 0.9
"""A hand that is less open than this counts as closed."""
_STEPS_OF_A_GOAL = 5
"""A script would reach, grasp, move, let go and withdraw."""
_MORE_STEPS_OF_A_DRIVE = 2
SECONDS_PER_EXPERT_STEP = 3
"""A trial's default length in the policy's own time, which is about twice the expert's."""


@dataclass(frozen=True)
class TrialRequest:
    """One attempt at a trial, for a worker to run."""

    id: str
    trial: Trial
    policy: PolicyEntry
    api_key: str | None = field(repr=False)
    outcomes_on_video: frozenset[Outcome]
    server_may_have_restarted: bool


type TrialResult = tuple[Attempt, bytes | None]
"""An attempt, and its video."""


class TrialRunner:
    """Runs a worker's trials. It keeps its worlds, since starting OpenGL costs more than one."""

    def __init__(
        self, settings: TrialSettings, world: WorldName, stop: threading.Event | None = None
    ) -> None:
        self._settings, self._world_name, self._stop = settings, world, stop or threading.Event()
        self._worlds: dict[tuple[int, int] | None, World] = {}

    def run(
        self,
        request: TrialRequest,
        files: UserFiles,
        out: Path | None,
        on_progress: Callable[[], None],
    ) -> TrialResult:
        situation = request.trial.situation
        spec = SceneSpec(
            task=files.task(situation.task),
            seed=request.trial.seed,
            objects=situation.objects or "seen",
            start=situation.start,
            rooms=situation.rooms,
            user_objects=files.objects,
        )
        scene = scene_under(situation.condition, spec, self._settings.rig)
        with ExitStack() as cleanup:
            try:
                connecting = connected(
                    request.policy,
                    self._settings.rig,
                    request.api_key,
                    self._stop,
                    may_have_restarted=request.server_may_have_restarted,
                )
                connection = cleanup.enter_context(connecting)
            except FrankaVlaError as error:
                fault = str(error)
                return Attempt(
                    id=request.id, trial=request.trial, outcome="not_scored", fault=fault
                ), None
            return self._play(request, scene, connection, out, on_progress)

    def close(self) -> None:
        while self._worlds:
            self._worlds.popitem()[1].close()

    def _play(
        self,
        request: TrialRequest,
        scene: Scene,
        connection: PolicyConnection,
        out: Path | None,
        on_progress: Callable[[], None],
    ) -> TrialResult:
        assert scene.task
        settings, rig = self._settings, self._settings.rig
        is_shifted = request.trial.situation.condition.looks == "shifted"
        world = self._world(recorded_size(connection.contract))
        world.reset(scene.layout, scene.looks)
        delay_s = shifted.GOAL_DELAY_S * is_shifted
        robot = SimulatedRobot(world, rig, goal_delay_s=delay_s)
        if request.trial.player.blank_images:
            robot = _BlindRobot(world, rig, delay_s, connection.contract)
        connection.blanks_prompts = request.trial.player.blank_prompts
        milestones, video = Milestones(scene.task, rig.embodiment.kinematics), TrialVideo(rig)

        def watch(tick: Tick) -> None:
            on_progress()
            is_closed = bool(tick.state.gripper_closed)
            if rig.embodiment.finger_joints:
                is_closed = tick.state.fingers_m[0] < _OPEN_SHARE * rig.embodiment.finger_travel_m
            milestones.observe(robot.world_state, is_closed)
            video.observe(robot.world_state)

        steps = settings.steps or trial_steps(scene.task, rig)
        options = RunOptions(
            request.policy.server, out, None, steps, settings.mode, settings.exec_horizon
        )
        simulation = Simulation(
            SimulatedTime((settings.latency_s or 0) + shifted.EXTRA_LATENCY_S * is_shifted),
            task=request.trial.situation.task,
            seed=request.trial.seed,
            prompt=scene.prompt,
            succeeded=lambda: scene.succeeded(robot.world_state),
            scene=SceneTrace(scene, lambda: robot.world_state),
        )
        result = run_connected(
            robot, rig, options, connection, connection.announcement, self._stop, watch, simulation
        ).result
        outcome = "succeeded" if result.outcome == "succeeded" else milestones.failure
        attempt = Attempt(
            id=request.id,
            trial=request.trial,
            outcome=OUTCOME_OF_FAULT[result.fault_kind] if result.fault_kind else outcome,
            prompt=scene.prompt,
            fault=result.fault,
            progress=outcome if result.fault else None,
            steps=result.steps,
            duration_s=round(robot.now_s(), 2),
            round_trip_s=connection.round_trip_s,
        )
        if attempt.outcome not in request.outcomes_on_video:
            return attempt, None
        if self._world_name != "isaac":  # A second Isaac Sim would take gigabytes.
            world = self._world(view_size(rig))
            world.reset(scene.layout, scene.looks)
        return attempt, video.encode(world, robot.world_state, view_size(rig))

    def _world(self, size: tuple[int, int] | None) -> World:
        if size not in self._worlds:
            self._worlds[size] = open_world(self._settings.rig, size, self._world_name)
        return self._worlds[size]


def trial_steps(task: Task, rig: Rig) -> int:
    """Return how many policy steps a trial may take by default."""
    drives = max(sum(isinstance(step, Drive) for step in task.steps), bool(rig.base))
    steps = (len(task.steps) or _STEPS_OF_A_GOAL) + _MORE_STEPS_OF_A_DRIVE * drives
    return SECONDS_PER_EXPERT_STEP * steps * rig.policy.step_rate_hz


def recorded_size(contract: Contract) -> tuple[int, int] | None:
    """Return the size that `generate` drew at, or None for each camera's own."""
    lenses = [contract.cameras[name].intrinsics for name in contract.policy.cameras]
    sizes = {(lens.width, lens.height) for lens in lenses}
    return sizes.pop() if len(sizes) == 1 else None


class _BlindRobot(SimulatedRobot):
    """Its cameras give black pictures, so nothing is drawn."""

    def __init__(self, world: World, rig: Rig, goal_delay_s: float, contract: Contract) -> None:
        super().__init__(world, rig, goal_delay_s=goal_delay_s)
        lenses = {name: contract.cameras[name].intrinsics for name in rig.policy.cameras}
        self._black = {
            name: Snapshot(CameraFrame(np.zeros((lens.height, lens.width, 3), np.uint8), lens), 0.0)
            for name, lens in lenses.items()
        }

    def snapshots(self) -> dict[CameraName, Snapshot]:
        return self._black
