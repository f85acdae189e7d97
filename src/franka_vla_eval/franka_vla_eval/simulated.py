"""An evaluation in simulation: every player on the same scenes, until each trial is scored."""

import sys
import threading
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from franka_vla_client.signals import stop_on_signals
from franka_vla_core.command_line import progress
from franka_vla_core.errors import Fault, InputError
from franka_vla_eval.campaign import Campaign
from franka_vla_eval.folder import Folder, new_attempt_id
from franka_vla_eval.outcomes import MEANINGS
from franka_vla_eval.records import Attempt, Player, Trial
from franka_vla_eval.scene_choice import SceneChoice
from franka_vla_eval.simulated_trial import TrialRequest, WorkerConfig
from franka_vla_eval.workers import Crash, NoWorkers, Workers
from franka_vla_sim.gpus import visible_gpus
from franka_vla_sim.shifted import EXTRA_LATENCY_S
from franka_vla_sim.worlds import WorldName, require_world
from sim_datagen.local_workers import default_worker_count

TRIES = 3
MAX_ABANDONED_TRIALS = 3
"""Once the workers have kept dying at this many trials, the others are not tried."""
_POLL_S = 0.2


@dataclass(frozen=True)
class Simulator:
    world: WorldName = "mujoco"
    latency_s: float = 0.15
    """Fixed, so that a result depends neither on the computer nor on its load."""
    workers: int | None = None
    """None is one a core, and 0 runs the trials in this process."""
    keep_runs: bool = False


def evaluate_in_simulation(
    campaign: Campaign, choice: SceneChoice, simulator: Simulator, blank_images: bool = False
) -> None:
    """Raises KeyboardInterrupt if stopped, and `Fault` if a server or a worker kept failing."""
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
    workers = simulator.workers
    if workers is None:
        workers = len(visible_gpus()) if simulator.world == "isaac" else default_worker_count()
    with stop_on_signals() as stop, campaign.folder(terms, trials) as folder:
        config = WorkerConfig(
            folder.terms, simulator.world, choice.tasks, choice.user_objects, campaign.api_keys
        )
        schedule = _Schedule(folder, trials, campaign.videos, simulator.keep_runs)
        count = min(workers, len(schedule.waiting))
        with closing(Workers(config, count) if count else NoWorkers(config, stop)) as pool:
            schedule.run(pool, stop)
    if stop.is_set():
        raise KeyboardInterrupt
    if schedule.given_up or schedule.abandoned:
        causes = [f"{name}: {cause}" for name, cause in schedule.given_up.items()]
        raise Fault(
            f"A trial could not be scored in {TRIES} tries, which does not count against the "
            f"policy. {' '.join(causes + schedule.abandoned[:1])} The same command continues."
        )


class _Schedule:
    """The trials that are not yet scored, and what has gone wrong with them in this sitting."""

    def __init__(
        self, folder: Folder, trials: Sequence[Trial], videos: int, keep_runs: bool
    ) -> None:
        self._folder, self._videos, self._keep_runs = folder, videos, keep_runs
        self.waiting = deque(trial for trial in trials if trial not in folder.scored)
        self._total, self._done = len(trials), len(trials) - len(self.waiting)
        self.given_up: dict[str, str] = {}
        """Why a server was left out, by its policy's name."""
        self.abandoned: list[str] = []
        """For each trial whose workers kept dying, the cause and the remedy."""
        self._failures, self._crashes = Counter[Trial](), Counter[Trial]()
        self._have_failed: set[str] = set()

    def run(self, pool: Workers | NoWorkers, stop: threading.Event) -> None:
        with progress("Trials", self._total) as show:
            while (self.waiting or pool.is_busy) and not stop.is_set():
                while self.waiting and pool.has_room:
                    trial = self.waiting.popleft()
                    if trial.player.policy not in self.given_up:
                        pool.submit(self._request(trial))
                # What a stop cut short is no attempt at all.
                for result in pool.finished(_POLL_S):
                    if isinstance(result, Crash):
                        if not stop.is_set():
                            self._crashed(result)
                    elif result[0].is_scored or not stop.is_set():
                        self._take_result(*result)
                if len(self.abandoned) >= MAX_ABANDONED_TRIALS:
                    return
                show(self._done)

    def _request(self, trial: Trial) -> TrialRequest:
        folder, attempt_id = self._folder, new_attempt_id()
        wanted = (each for each in MEANINGS if folder.video_count(trial, each) < self._videos)
        return TrialRequest(
            attempt_id,
            trial,
            frozenset(wanted) - {"not_scored"},
            folder.run_path(attempt_id) if self._keep_runs else None,
            server_may_have_restarted=trial.player.policy in self._have_failed,
        )

    def _take_result(self, attempt: Attempt, video: bytes | None) -> None:
        trial = attempt.trial
        self._folder.save(attempt)
        if video:
            self._folder.save_video(attempt, video)
        if attempt.is_scored:
            self._done += 1
            return
        self._have_failed.add(trial.player.policy)
        self._failures[trial] += 1
        if self._failures[trial] < TRIES:
            self.waiting.appendleft(trial)
        else:
            self.given_up[trial.player.policy] = attempt.fault or ""

    def _crashed(self, crash: Crash) -> None:
        trial = crash.request.trial
        self._folder.save(
            Attempt(id=crash.request.id, trial=trial, outcome="not_scored", fault=crash.cause)
        )
        self._crashes[trial] += 1
        which = f"seed {trial.seed} of {trial.situation.task}"
        if self._crashes[trial] < TRIES:
            print(f"{crash.cause} Another worker tries {which} again.", file=sys.stderr)
            self.waiting.appendleft(trial)
        else:
            print(f"{crash.cause} After {TRIES} tries, {which} is left out.", file=sys.stderr)
            self.abandoned.append(f"{crash.cause} If memory ran out, give fewer --workers.")
