"""An evaluation in simulation: every player on the same scenes, until each trial is scored."""

import threading
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass

from franka_vla_bringup.evaluation.campaign import Campaign
from franka_vla_bringup.evaluation.folder import Folder, new_attempt_id
from franka_vla_bringup.evaluation.outcomes import MEANINGS
from franka_vla_bringup.evaluation.records import Player, Trial
from franka_vla_bringup.evaluation.scene_choice import SceneChoice
from franka_vla_bringup.evaluation.simulated_trial import Brief, Delivery, Order
from franka_vla_bringup.evaluation.workers import trial_workers
from franka_vla_client.signals import stop_on_signals
from franka_vla_core.command_line import progress
from franka_vla_core.errors import Fault, FrankaVlaError, InputError
from franka_vla_sim.gpus import visible_gpus
from franka_vla_sim.shifted import EXTRA_LATENCY_S
from franka_vla_sim.worlds import WorldName, require_world
from sim_datagen.local_workers import default_worker_count

TRIES = 3
_POLL_S = 0.2


@dataclass(frozen=True)
class Simulator:
    world: WorldName = "mujoco"
    latency_s: float = 0.15
    """Fixed, so that a result depends neither on the computer nor on its load."""
    workers: int | None = None
    keep_runs: bool = False


@dataclass(frozen=True)
class _Effort:
    """What changes the cost of an evaluation, and none of its results."""

    workers: int
    videos: int
    keep_runs: bool


def evaluate_in_simulation(
    campaign: Campaign, choice: SceneChoice, simulator: Simulator, blank_images: bool = False
) -> None:
    """Raises KeyboardInterrupt if stopped, and `Fault` if a server kept failing."""
    most_s = campaign.rig.guards.reply_timeout_s - 2 * EXTRA_LATENCY_S
    if not 0 <= simulator.latency_s <= most_s:
        raise InputError(
            f"--latency must be from 0 to {most_s:g} s, which guards.reply_timeout_s in the rig "
            f"leaves room for, not {simulator.latency_s}."
        )
    require_world(simulator.world)
    situations = choice.situations(campaign.rig)
    terms = campaign.terms(simulator.world, simulator.latency_s, choice.objects_checksum())
    terms = terms.model_copy(update={"task_files": choice.task_checksums()})
    players = [
        Player(policy=name, blank_images=blank)
        for name in terms.policies
        for blank in sorted({False, blank_images})
    ]
    trials = campaign.trials(players, situations, choice.first_seed)
    brief = Brief(terms, simulator.world, choice.tasks, choice.user_objects, campaign.api_key)
    workers = simulator.workers or (
        len(visible_gpus()) if simulator.world == "isaac" else default_worker_count()
    )
    effort = _Effort(workers, campaign.videos, simulator.keep_runs)
    with stop_on_signals() as stop, campaign.folder(terms) as folder:
        given_up = _run_trials(folder, brief, trials, effort, stop)
    if stop.is_set():
        raise KeyboardInterrupt
    if given_up:
        causes = " ".join(f"{name}: {cause}" for name, cause in given_up.items())
        raise Fault(
            f"A trial could not be scored in {TRIES} tries, which does not count against the "
            f"policy. {causes} The same command continues."
        )


def _run_trials(
    folder: Folder, brief: Brief, trials: Sequence[Trial], effort: _Effort, stop: threading.Event
) -> dict[str, str]:
    """Score the trials that are not yet. Return why a policy was given up on, by its name."""
    waiting = deque(trial for trial in trials if trial not in folder.scored)
    done, tries, given_up = len(trials) - len(waiting), Counter[Trial](), dict[str, str]()
    count = max(min(effort.workers, len(waiting)), 1)
    running: set[Future[Delivery]] = set()
    with trial_workers(brief, count, stop) as submit, progress("Trials", len(trials)) as show:
        while (waiting or running) and not stop.is_set():
            while waiting and len(running) < count:
                trial = waiting.popleft()
                if trial.player.policy not in given_up:
                    running.add(submit(_order(trial, folder, effort)))
            finished, running = wait(running, _POLL_S, FIRST_COMPLETED)
            for attempt, video in _deliveries(finished, stop):
                folder.save(attempt)
                if video:
                    folder.save_video(attempt, video)
                done += attempt.is_scored
                tries[attempt.trial] += 1
                if not attempt.is_scored and tries[attempt.trial] < TRIES:
                    waiting.appendleft(attempt.trial)
                elif not attempt.is_scored:
                    given_up[attempt.trial.player.policy] = attempt.fault or ""
            show(done)
    return given_up


def _deliveries(finished: set[Future[Delivery]], stop: threading.Event) -> list[Delivery]:
    """What a stop cut short is no attempt at all."""
    try:
        deliveries = [future.result() for future in finished]
    except BrokenExecutor as error:
        if stop.is_set():
            return []
        raise FrankaVlaError(
            "A worker ended unexpectedly; if it ran out of memory, give fewer --workers. "
            "No finished trial is lost: the same command continues."
        ) from error
    return [each for each in deliveries if each[0].is_scored or not stop.is_set()]


def _order(trial: Trial, folder: Folder, effort: _Effort) -> Order:
    attempt_id = new_attempt_id()
    wanted = (each for each in MEANINGS if folder.video_count(trial, each) < effort.videos)
    run_folder = folder.run_path(attempt_id) if effort.keep_runs else None
    return Order(attempt_id, trial, frozenset(wanted) - {"not_scored"}, run_folder)
