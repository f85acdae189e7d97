"""One scene: the policy runs through the client, and the expert finishes what it gets wrong."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from franka_vla_client.control.policy_call import SimulatedTime
from franka_vla_client.control.rollout import Tick
from franka_vla_client.run import RunOptions, Simulation, run_connected
from franka_vla_core.errors import Fault
from franka_vla_data.description import CORRECTION_NOTE
from franka_vla_eval.corrections.mistakes import Mistake, TapedWorld
from franka_vla_eval.latency import DEFAULT_LATENCY_S
from franka_vla_eval.records import PolicyEntry
from franka_vla_eval.servers import connected
from franka_vla_eval.simulated_trial import trial_steps
from franka_vla_sim.robot.simulated_robot import SimulatedRobot
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene, seeded
from franka_vla_sim.world import PHYSICS_RATE_HZ
from franka_vla_sim.worlds import open_world
from sim_datagen.dataset_spec import DatasetSpec
from sim_datagen.expert import AttemptFailed
from sim_datagen.expert.takeover import take_over
from sim_datagen.planning.cpu_planner import CpuPlanner
from sim_datagen.production import record_episode
from sim_datagen.user_files import UserFiles

SUCCEEDED, BEYOND_HELP = "succeeded", "beyond the expert"
_EARLIER_S = (0.3, 1.0, 3.0)
"""How long before a mistake the expert tries to take over, in turn."""
_SHARES_OF_A_STALL = (1.0, 0.6, 0.3)


@dataclass(frozen=True)
class CorrectionRequest:
    """One scene, for a worker to run."""

    trial: int
    scene: SceneSpec
    api_key: str | None = field(repr=False)


class CorrectionRunner:
    """A worker's world and planner. It answers with how each trial ended."""

    def __init__(self, spec: DatasetSpec, policy: PolicyEntry) -> None:
        self._spec, self._policy, self._planner = spec, policy, CpuPlanner(spec.rig)
        self._world = open_world(spec.rig, spec.settings.image_size, spec.settings.world)

    def run(
        self,
        request: CorrectionRequest,
        files: UserFiles,
        out: Path | None,
        on_progress: Callable[[], None],
    ) -> str:
        assert out
        rig, local = (
            self._spec.rig,
            {"task": files.task(str(request.scene.task)), "user_objects": files.objects},
        )
        scene = build_scene(request.scene.model_copy(update=local), rig)
        taped = TapedWorld(self._world, scene, rig)
        if (mistake := self._policys_mistake(scene, taped, request.api_key, on_progress)) is None:
            return SUCCEEDED
        for steps in _takeovers(mistake, scene):
            on_progress()
            try:
                shown = take_over(
                    scene, self._world, rig, self._planner, partial(taped.wind_back, steps)
                )
            except AttemptFailed:
                continue
            note: JsonValue = {
                "trial": request.trial,
                "mistake": mistake.kind,
                "from_s": steps / PHYSICS_RATE_HZ,
            }
            record_episode(
                self._spec,
                self._world,
                scene,
                request.scene,
                shown,
                out,
                {CORRECTION_NOTE: note},
                on_progress,
            )
            return mistake.kind
        return BEYOND_HELP

    def close(self) -> None:
        self._world.close()

    def _policys_mistake(
        self, scene: Scene, taped: TapedWorld, api_key: str | None, on_progress: Callable[[], None]
    ) -> Mistake | None:
        rig, stop = self._spec.rig, threading.Event()
        robot = SimulatedRobot(taped, rig)

        def watch(_: Tick) -> None:
            on_progress()
            if taped.mistake:
                stop.set()

        assert scene.task
        options = RunOptions(self._policy.server, None, None, trial_steps(scene.task, rig))
        simulation = Simulation(
            SimulatedTime(DEFAULT_LATENCY_S),
            scene.spec.task,
            scene.spec.seed,
            scene.prompt,
            lambda: scene.succeeded(robot.world_state),
        )
        with connected(self._policy, rig, api_key) as policy:
            result = run_connected(
                robot, rig, options, policy, policy.announcement, stop, watch, simulation
            ).result
        if result.fault_kind in ("server", "equipment"):  # These say nothing of the policy.
            raise Fault(f"{result.fault} No correction is lost: the same command continues.")
        if result.outcome == "succeeded" and not taped.mistake:
            return None
        return taped.mistake or Mistake(
            "refused" if result.fault else "out of time", taped.steps, taped.steps
        )


def _takeovers(mistake: Mistake, scene: Scene) -> list[int]:
    """Return steps of the physics. Before a mistake teaches to avoid it, and after to recover."""
    if mistake.kind == "out of time":
        return [round(share * mistake.began) for share in _SHARES_OF_A_STALL]
    before = [max(mistake.began - round(each * PHYSICS_RATE_HZ), 0) for each in _EARLIER_S]
    recovers = mistake.noticed > mistake.began and seeded(scene.spec, "takeover").random() < 0.5
    return list(dict.fromkeys([mistake.noticed] * recovers + before))
