"""A whole run against a policy server: connect, agree on the contract, roll out, report."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from franka_vla_client import safeguards
from franka_vla_client.control.observing import NO_CONTRACT, agreed_contract
from franka_vla_client.control.policy_call import SimulatedTime
from franka_vla_client.control.policy_session import PolicyConfig
from franka_vla_client.control.rollout import Mode, Rollout, Schedule, Tick
from franka_vla_client.log.run_log import NoLog, RunLog
from franka_vla_client.log.summary import RunResult, RunSetup, RunSummary
from franka_vla_core.errors import InputError, kind_of
from franka_vla_core.observation import recorded_image
from franka_vla_core.policy import Announcement, Policy
from franka_vla_core.rig import Rig
from franka_vla_core.rig.schema import REAL_ROBOT
from franka_vla_core.robot import Robot
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.output import require_unused_folder
from franka_vla_core.transport.remote_policy import RemotePolicy

DEFAULT_DURATION_S = 60
"""Without a number of steps, a run ends after this much of the policy's own time."""
_REPLAY_SPARE_STEPS = 60
_VIDEO_PERIOD_S = 1.0
_VIDEO_WIDTH = 224
_PARTS_PERIOD_S = 0.05

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunOptions:
    """The options of one run: its server, its folder, its prompt, and how chunks are played."""

    server: str
    out: Path | None
    """None keeps no log and writes no report."""
    prompt: str | None = None
    steps: int | None = None
    mode: Mode = "continuous"
    exec_horizon: int | None = None
    api_key: str | None = None


class SceneSource(Protocol):
    """What a log keeps of a simulated scene, so that the view can draw it."""

    def record(self) -> Mapping[str, object]:
        """Return the fields of the event `scene`, as JSON."""

    def part_poses(self) -> FloatArray:
        """Return where its parts are now, shape (parts, 4, 4)."""


@dataclass(frozen=True)
class Simulation:
    """What a simulation that keeps its own clock adds to a run."""

    time: SimulatedTime
    task: str | None = None
    seed: int | None = None
    prompt: str = ""
    succeeded: Callable[[], bool] | None = None
    is_over: Callable[[], bool] | None = None
    scene: SceneSource | None = None


def run_policy(
    robot: Robot,
    rig: Rig,
    options: RunOptions,
    stop: threading.Event,
    on_tick: Callable[[Tick], None] | None = None,
) -> RunSummary:
    """Run the server's policy. A fault is in the summary; what prevents the run is raised."""
    if options.out:
        require_unused_folder(options.out)
    with RemotePolicy(options.server, options.api_key, stop=stop) as policy:
        return run_connected(robot, rig, options, policy, policy.announcement, stop, on_tick)


def run_connected(
    robot: Robot,
    rig: Rig,
    options: RunOptions,
    policy: Policy,
    announcement: Announcement,
    stop: threading.Event,
    on_tick: Callable[[Tick], None] | None = None,
    simulation: Simulation | None = None,
) -> RunSummary:
    """As `run_policy`, for a policy that is already at hand."""
    if simulation is None and safeguards.is_real(robot):
        rig.require_arm_and_gripper(REAL_ROBOT)
        safeguards.require("contract", safeguards.missing_contract(announcement), rig)
    contract = agreed_contract(announcement, rig)
    setup = RunSetup(
        server=options.server,
        policy_label=announcement.label,
        prompt=_prompt(options, announcement, simulation),
        robot="simulated" if simulation else "ros",
        mode=options.mode,
        exec_horizon=options.exec_horizon or default_exec_horizon(announcement, rig),
        real_time_chunking=announcement.real_time_chunking and options.mode == "continuous",
        task=simulation.task if simulation else None,
        seed=simulation.seed if simulation else None,
    )
    simulated_time = simulation.time if simulation else None
    config = PolicyConfig(
        policy,
        contract,
        setup.prompt,
        setup.real_time_chunking,
        simulated_time,
        announcement.history_steps,
    )
    steps = options.steps or _default_steps(announcement, rig)
    endings = (simulation.succeeded, simulation.is_over) if simulation else ()
    schedule = Schedule(steps, options.mode, setup.exec_horizon, *endings)

    log = RunLog(options.out, rig, robot.epoch_ns, setup) if options.out else NoLog(rig, setup)
    try:
        if announcement.contract is None:
            _logger.warning(NO_CONTRACT)
            log.event(robot.now_s(), "note", message=NO_CONTRACT)
        rollout = Rollout(robot, rig, config, schedule, log, stop)
        if simulation and simulation.task and isinstance(log, RunLog):
            on_tick = _filming(robot, log, simulation.scene, on_tick)
        result = rollout.run(on_tick)
    except BaseException as error:  # The log is closed after Ctrl-C too.
        fault = f"The client failed: {error!r}"
        counts = {"steps": 0, "chunks": 0, "clamped_targets": 0}
        log.finish(
            RunResult(
                outcome="fault", fault=fault, fault_kind=kind_of(error), at_rest=False, **counts
            )
        )
        raise
    return log.finish(result)


def _prompt(options: RunOptions, announcement: Announcement, simulation: Simulation | None) -> str:
    prompt = options.prompt
    if prompt is None:
        replayed = announcement.replay.prompt if announcement.replay else ""
        prompt = (simulation.prompt if simulation else "") or replayed
    is_bare_table = simulation is not None and simulation.task is None
    if not prompt.strip() and not is_bare_table:
        raise InputError("The prompt is empty, and the policy must be told what to do. Give one.")
    return prompt


def default_exec_horizon(announcement: Announcement, rig: Rig) -> int | None:
    """Return how many steps of a chunk are played unless an option says otherwise. None is all."""
    return announcement.exec_horizon or rig.motion.exec_horizon


def _default_steps(announcement: Announcement, rig: Rig) -> int:
    if announcement.replay:
        return announcement.replay.steps + _REPLAY_SPARE_STEPS
    return DEFAULT_DURATION_S * rig.policy.step_rate_hz


def _filming(
    robot: Robot, log: RunLog, scene: SceneSource | None, on_tick: Callable[[Tick], None] | None
) -> Callable[[Tick], None]:
    """Log a simulated task's parts, and frames between requests. There they delay nothing."""
    next_s, parts_due_s = _VIDEO_PERIOD_S, 0.0
    if scene:
        log.event(robot.now_s(), "scene", **scene.record())

    def film(tick: Tick) -> None:
        nonlocal next_s, parts_due_s
        if scene and tick.state.time_s >= parts_due_s:
            parts_due_s = tick.state.time_s + _PARTS_PERIOD_S
            log.part_poses(tick.state.time_s, scene.part_poses())
        if tick.state.time_s >= next_s:
            next_s = tick.state.time_s + _VIDEO_PERIOD_S
            images = {}
            for name, snapshot in robot.snapshots().items():
                lens = snapshot.frame.intrinsics
                size = (_VIDEO_WIDTH, _VIDEO_WIDTH * lens.height // lens.width)
                images[name] = recorded_image(snapshot.frame, size)
            log.images(tick.state.time_s, images, sent=False)
        if on_tick:
            on_tick(tick)

    return film
