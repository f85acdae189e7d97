"""One trial on the simulated arm, through the loop and the limits that the real arm has."""

import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from franka_vla_client.control.policy_call import SimulatedTime
from franka_vla_client.control.rollout import Tick
from franka_vla_client.run import RunOptions, Simulation, run_connected
from franka_vla_core.camera import CameraFrame, CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.errors import FrankaVlaError
from franka_vla_core.rig import Rig
from franka_vla_core.robot import Snapshot
from franka_vla_eval.contenders import Guest, connected
from franka_vla_eval.filming import Film, view_size
from franka_vla_eval.milestones import Milestones
from franka_vla_eval.outcomes import OUTCOME_OF_FAULT, Outcome
from franka_vla_eval.records import Attempt, Terms, Trial
from franka_vla_eval.scenes import scene_under
from franka_vla_sim import shifted
from franka_vla_sim.scenes import Scene, SceneSpec
from franka_vla_sim.simulated_robot import SimulatedRobot
from franka_vla_sim.world import World
from franka_vla_sim.worlds import WorldName, open_world

SECONDS_PER_EXPERT_STEP = 3
"""A trial's default length in the policy's own time, which is about twice the expert's."""


@dataclass(frozen=True)
class WorkerConfig:
    """What a worker must be told to run any trial of an evaluation."""

    terms: Terms
    world: WorldName
    tasks: Mapping[str, str]
    """From a task's name in the results to its built-in name or its file."""
    user_objects: Path | None
    api_keys: Mapping[str, str]

    def scene(self, trial: Trial) -> Scene:
        situation = trial.situation
        spec = SceneSpec(
            task=self.tasks[situation.task],
            seed=trial.seed,
            objects=situation.objects or "seen",
            user_objects=self.user_objects,
        )
        return scene_under(situation.condition, spec, self.terms.settings.rig)


@dataclass(frozen=True)
class TrialRequest:
    """One attempt at a trial, for a worker to run."""

    id: str
    trial: Trial
    outcomes_to_film: frozenset[Outcome] = frozenset()
    run_folder: Path | None = None
    server_may_have_restarted: bool = False


type TrialResult = tuple[Attempt, bytes | None]
"""An attempt, and its video."""


class TrialRunner:
    """Keeps its worlds between trials, since starting OpenGL costs more than a trial."""

    def __init__(self, config: WorkerConfig, stop: threading.Event) -> None:
        self._config, self._settings, self._stop = config, config.terms.settings, stop
        self._worlds: dict[tuple[int, int] | None, World] = {}

    def run(self, request: TrialRequest) -> TrialResult:
        scene = self._config.scene(request.trial)
        contender = self._config.terms.policies[request.trial.player.policy]
        with ExitStack() as cleanup:
            try:
                connection = connected(
                    contender,
                    self._settings.rig,
                    self._config.api_keys,
                    self._stop,
                    may_have_restarted=request.server_may_have_restarted,
                )
                guest = cleanup.enter_context(connection)
            except FrankaVlaError as error:
                fault = str(error)
                return Attempt(
                    id=request.id, trial=request.trial, outcome="not_scored", fault=fault
                ), None
            return self._play(request, scene, guest, contender.server)

    def close(self) -> None:
        for world in self._worlds.values():
            world.close()

    def _play(self, request: TrialRequest, scene: Scene, guest: Guest, server: str) -> TrialResult:
        assert scene.task
        settings, rig = self._settings, self._settings.rig
        is_shifted = request.trial.situation.condition.looks == "shifted"
        world = self._world(_recorded_size(guest.contract))
        world.reset(scene.layout, scene.looks)
        delay_s = shifted.GOAL_DELAY_S * is_shifted
        robot = SimulatedRobot(world, rig, goal_delay_s=delay_s)
        if request.trial.player.blank_images:
            robot = _BlindRobot(world, rig, delay_s, guest.contract)
        milestones, film = Milestones(scene.task), Film()

        def watch(tick: Tick) -> None:
            milestones.observe(robot.world_state, tick.state.gripper_closed)
            film.observe(robot.world_state)

        steps = settings.steps or (
            SECONDS_PER_EXPERT_STEP * len(scene.task.steps) * rig.policy.step_rate_hz
        )
        options = RunOptions(
            server, request.run_folder, None, steps, settings.mode, settings.exec_horizon
        )
        simulation = Simulation(
            SimulatedTime((settings.latency_s or 0) + shifted.EXTRA_LATENCY_S * is_shifted),
            task=request.trial.situation.task,
            seed=request.trial.seed,
            prompt=scene.prompt,
            succeeded=lambda: scene.succeeded(robot.world_state),
        )
        result = run_connected(
            robot, rig, options, guest, guest.announcement, self._stop, watch, simulation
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
            round_trip_s=guest.round_trip_s,
        )
        if attempt.outcome not in request.outcomes_to_film:
            return attempt, None
        if self._config.world == "mujoco":  # A second Isaac Sim would take gigabytes.
            world = self._world(view_size(rig))
            world.reset(scene.layout, scene.looks)
        return attempt, film.develop(world, robot.world_state, view_size(rig))

    def _world(self, size: tuple[int, int] | None) -> World:
        if size not in self._worlds:
            self._worlds[size] = open_world(self._settings.rig, size, self._config.world)
        return self._worlds[size]


def _recorded_size(contract: Contract) -> tuple[int, int] | None:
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
