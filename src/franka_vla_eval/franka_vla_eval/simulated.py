"""An evaluation in simulation: every policy on the same scenes, until each trial is scored."""

import shutil
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from franka_vla_core.errors import Fault, InputError
from franka_vla_core.support.command_line import progress
from franka_vla_core.support.signals import stop_on_signals
from franka_vla_eval.evaluation import Evaluation
from franka_vla_eval.folder import EvalFolder, new_attempt_id
from franka_vla_eval.latency import DEFAULT_LATENCY_S
from franka_vla_eval.outcomes import MEANINGS
from franka_vla_eval.records import Attempt, PolicyVariant, Trial
from franka_vla_eval.scenes import SceneSelection
from franka_vla_eval.simulated_trial import TrialRequest, TrialResult, TrialRunner
from franka_vla_sim.shifted import EXTRA_LATENCY_S
from franka_vla_sim.worlds import WorldName, require_fit, require_world
from sim_datagen.user_files import UserFiles
from sim_datagen.workers import open_pool
from sim_datagen.workers.local import InProcessPool
from sim_datagen.workers.pool import Death, Pool, Workload, gpu_use_of

TRIES = 3
MAX_ABANDONED_TRIALS = 3
"""Once the workers have kept dying at this many trials, the others are not tried."""
WATCHED_RUNS = 20
_POLL_S = 0.2


@dataclass(frozen=True)
class SimulationOptions:
    """The options of `eval` that say how and where the simulated trials run."""

    world: WorldName = "mujoco"
    latency_s: float = DEFAULT_LATENCY_S
    """Fixed, so that a result depends neither on the computer nor on its load."""
    workers: int | None = None
    """None is one a core, and 0 runs the trials in this process."""
    keep_runs: bool = False
    ray_address: str | None = None
    watched_runs: Path | None = None
    """Without `keep_runs`: a folder for the logs of the last few trials, for the view."""


def evaluate_in_simulation(
    evaluation: Evaluation,
    selection: SceneSelection,
    options: SimulationOptions,
    blank_images: bool = False,
    blank_prompts: bool = False,
) -> None:
    """Raises KeyboardInterrupt if stopped, and `Fault` if a server or a worker kept failing."""
    most_s = evaluation.rig.guards.reply_timeout_s - 2 * EXTRA_LATENCY_S
    if not 0 <= options.latency_s <= most_s:
        raise InputError(
            f"--latency must be from 0 to {most_s:g} s, which guards.reply_timeout_s in the rig "
            f"leaves room for, not {options.latency_s}."
        )
    if options.ray_address is None:  # a cluster's nodes may have what this machine lacks
        require_world(options.world)
    require_fit(evaluation.rig, options.world)
    scenarios = selection.scenarios(evaluation.rig)
    files = UserFiles.of(selection.tasks.values(), selection.user_objects)
    require_unchanged = partial(files.require_unchanged, files.modification_times_ns())
    checksums = files.checksums()
    objects = None if checksums.objects is None else str(checksums.objects)
    terms = evaluation.terms(options.world, options.latency_s, objects)
    task_files = {name: str(checksum) for name, checksum in checksums.tasks.items()}
    terms = terms.model_copy(update={"task_files": task_files})
    players = [
        PolicyVariant(policy=name, blank_images=images, blank_prompts=prompts)
        for name in terms.policies
        for prompts, images in sorted(
            {(False, False), (False, blank_images), (blank_prompts, False)}
        )
    ]
    trials = evaluation.trials(players, scenarios, selection.first_seed)
    runner = partial(TrialRunner, terms.settings, options.world)
    workload = Workload[TrialRequest, TrialResult](
        runner,
        files,
        gpu_use=gpu_use_of(options.world),
        fault_is_death=True,  # A fault of the run itself is in its result.
        servers=[policy.server for policy in terms.policies.values()],
    )
    with stop_on_signals(honour_nohup=True) as stop:
        pool: Pool[TrialRequest, TrialResult] = (
            InProcessPool(replace(workload, open_runner=partial(runner, stop)))
            if options.workers == 0
            else open_pool(workload, options.workers, options.ray_address)
        )
        # The workers also end before the report is written.
        with closing(pool), evaluation.folder(terms, trials) as folder, closing(pool):
            schedule = _Schedule(folder, trials, evaluation, options)
            schedule.run(pool, stop, require_unchanged)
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
        self,
        folder: EvalFolder,
        trials: Sequence[Trial],
        evaluation: Evaluation,
        options: SimulationOptions,
    ) -> None:
        self._folder, self._options = folder, options
        self._watched: deque[Path] = deque()
        self._being_watched: str | None = None
        self._videos, self._api_keys = evaluation.videos, evaluation.api_keys
        self.waiting = deque(trial for trial in trials if trial not in folder.scored)
        self._total, self._done = len(trials), len(trials) - len(self.waiting)
        self.given_up: dict[str, str] = {}
        """Why a server was left out, by its policy's name."""
        self.abandoned: list[str] = []
        """For each trial whose workers kept dying, the cause and the remedy."""
        self._failures, self._crashes = Counter[Trial](), Counter[Trial]()
        self._have_failed: set[str] = set()

    def run(
        self,
        pool: Pool[TrialRequest, TrialResult],
        stop: threading.Event,
        require_unchanged: Callable[[], None],
    ) -> None:
        with progress("Trials", self._total) as show:
            while (self.waiting or pool.is_busy) and not stop.is_set():
                while self.waiting and pool.has_room:
                    trial = self.waiting.popleft()
                    if trial.player.policy not in self.given_up:
                        request = self._request(trial)
                        pool.submit(request, self._run_folder(request.id))
                # What a stop cut short is no attempt at all.
                for request, result in pool.finished(_POLL_S):
                    if request.id == self._being_watched:
                        self._being_watched = None
                    if isinstance(result, Death):
                        if not stop.is_set():
                            self._crashed(request, f"A worker died ({result.cause}).")
                    elif result[0].is_scored or not stop.is_set():
                        require_unchanged()
                        self._take_result(*result)
                if len(self.abandoned) >= MAX_ABANDONED_TRIALS:
                    return
                show(self._done)

    def _run_folder(self, attempt_id: str) -> Path | None:
        """The view shows one trial at a time, so the others are spared a log."""
        if self._options.keep_runs:
            return self._folder.run_path(attempt_id)
        if self._options.watched_runs is None or self._being_watched:
            return None
        self._being_watched = attempt_id
        self._watched.append(self._options.watched_runs / attempt_id)
        if len(self._watched) > WATCHED_RUNS:
            shutil.rmtree(self._watched.popleft(), ignore_errors=True)
        return self._watched[-1]

    def _request(self, trial: Trial) -> TrialRequest:
        folder, policy = self._folder, self._folder.terms.policies[trial.player.policy]
        wanted = (each for each in MEANINGS if folder.video_count(trial, each) < self._videos)
        return TrialRequest(
            new_attempt_id(),
            trial,
            policy,
            self._api_keys.get(policy.server),
            frozenset(wanted) - {"not_scored"},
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

    def _crashed(self, request: TrialRequest, cause: str) -> None:
        trial = request.trial
        self._folder.save(Attempt(id=request.id, trial=trial, outcome="not_scored", fault=cause))
        self._crashes[trial] += 1
        which = f"seed {trial.seed} of {trial.situation.task}"
        if self._crashes[trial] < TRIES:
            print(f"{cause} Another worker tries {which} again.", file=sys.stderr)
            self.waiting.appendleft(trial)
        else:
            print(f"{cause} After {TRIES} tries, {which} is left out.", file=sys.stderr)
            self.abandoned.append(f"{cause} If memory ran out, give fewer --workers.")
