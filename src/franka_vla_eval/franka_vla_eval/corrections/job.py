"""Correcting a policy scene by scene, into a dataset from which the same call continues."""

from collections import Counter, deque
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.command_line import progress
from franka_vla_data.description import CORRECTION_NOTE
from franka_vla_data.reader import Dataset
from franka_vla_data.writer import DatasetWriter
from franka_vla_eval.corrections.trial import CorrectionRequest, CorrectionRunner
from franka_vla_eval.folder import read_folder
from franka_vla_eval.records import PolicyEntry, Scenario
from franka_vla_eval.servers import connected
from franka_vla_eval.signature import checksum
from franka_vla_eval.simulated_trial import recorded_size
from franka_vla_sim.scene_options import split_of
from franka_vla_sim.scenes import SCENE_VERSION, SceneSpec
from sim_datagen.dataset_spec import DatasetSpec
from sim_datagen.job import MAX_EPISODES
from sim_datagen.settings import GenerationSettings
from sim_datagen.workers import open_pool
from sim_datagen.workers.pool import Death, Pool, Workload, gpu_use_of
from sim_datagen.workers.retries import Retries

_FIRST_ATTEMPT = 2000
"""No dataset makes this many attempts at an episode, so the policy has seen none of the scenes."""

type TaskAndSeed = tuple[str, int]


@dataclass(frozen=True)
class CorrectionReport:
    """A dataset's size after `correct_policy`, and how the trials of that one call ended."""

    episodes: int
    endings: Counter[str]


def failed_scenes(evaluation: Path, settings: GenerationSettings) -> list[TaskAndSeed]:
    """Return each scene, with these objects and this start, that a policy failed in."""
    folder = read_folder(evaluation)
    if folder.terms.settings.world == "real":
        raise InputError(f"{evaluation} is of a real arm, whose scenes cannot be simulated.")
    failed = [t for t, each in folder.scored.items() if not (each.succeeded or t.player.is_blanked)]
    own_objects = settings.files.checksums().objects
    if folder.terms.settings.user_objects != (own_objects and str(own_objects)):
        raise InputError(
            f"{evaluation} was scored with other --user-objects than these, so its seeds would "
            "draw other scenes. Give the same, or none if it had none."
        )
    drawn = [(t.situation, t.seed) for t in failed if _can_be_drawn(t.situation)]
    wanted = settings.objects, settings.start
    scenes = {(each.task, seed) for each, seed in drawn if (each.objects, each.start) == wanted}
    if failed and not scenes:
        remedy = min(
            (f"Give --objects {each.objects} --start {each.start}" for each, _ in drawn),
            default="Evaluate again, without --rooms",
        )
        raise InputError(
            f"No failed scene in {evaluation} is one that these options draw. {remedy}."
        )
    return sorted(scenes, key=lambda scene: scene[::-1])


def _can_be_drawn(scenario: Scenario) -> bool:
    """A dataset's scenes are of this version, and their rooms are of their objects' split."""
    usual_rooms = None, split_of(scenario.objects or "seen")
    return scenario.scene_version == SCENE_VERSION and scenario.rooms in usual_rooms


def correct_policy(
    rig: Rig,
    settings: GenerationSettings,
    policy: PolicyEntry,
    api_key: str | None,
    first_scenes: Sequence[TaskAndSeed],
    trials: int,
    out: Path,
    workers: int | None = None,
    ray_address: str | None = None,
) -> CorrectionReport:
    """Run the policy in `first_scenes` and then in new ones, `trials` in all.

    Each trial that goes wrong, and that the expert can finish, adds an episode to `out`. Pictures
    have the size that the policy was trained on, so that the dataset mixes with its others.
    """
    if rig.embodiment.finger_joints:
        raise InputError(
            f"The expert cannot take over a grasp of the hand {rig.gripper.model}, only a "
            "gripper's. Generate more demonstrations with --perturb instead."
        )
    if policy.has_contract and policy.notes:
        raise InputError(
            f"These corrections would not mix with the policy's data: {policy.notes[0]}. "
            "Give the --rig that it was trained with."
        )
    with connected(policy, rig, api_key) as connection:
        size = recorded_size(connection.contract)
    spec = DatasetSpec.checked(rig, settings.model_copy(update={"image_size": size}))
    origin = {
        "policy": policy.checksum,
        "first_scenes": checksum({"": list(map(list, first_scenes))}),
    }
    source = spec.description.source | {"corrections": origin}
    spec = spec.model_copy(
        update={"description": spec.description.model_copy(update={"source": source})}
    )
    scenes = _scenes(spec.settings, first_scenes, trials, policy)
    workload = Workload[CorrectionRequest, str](
        partial(CorrectionRunner, spec, policy),
        spec.settings.files,
        gpu_use_of(settings.world),
        fault_is_death=settings.world == "isaac",
        servers=[policy.server],
    )
    with (
        closing(open_pool(workload, workers, ray_address)) as pool,
        DatasetWriter(out.absolute(), spec.description) as writer,
        closing(pool),  # before the writer tidies up after the workers
    ):
        writer.commit_next()
        done = _trials_done(out, writer.episode_count)
        requests = [CorrectionRequest(n, scene, api_key) for n, scene in enumerate(scenes)]
        endings = _run(pool, writer, requests, done)
    return CorrectionReport(writer.episode_count, endings)


def _scenes(
    settings: GenerationSettings, first: Sequence[TaskAndSeed], count: int, policy: PolicyEntry
) -> list[SceneSpec]:
    known = {Path(task).name: task for task in settings.tasks}
    # Each policy has its own, since it may have been trained on an earlier one's corrections.
    attempt = _FIRST_ATTEMPT + int(policy.checksum, 16)
    # Only a dataset's very first episode starts at home whatever was asked.
    new = [
        settings.scene_spec(n, attempt).model_copy(update={"start": settings.start})
        for n in range(count)
    ]
    failed = [new[0].model_copy(update={"task": known[task], "seed": seed}) for task, seed in first]
    return (failed + new)[:count]


def _trials_done(out: Path, episodes: int) -> int:
    """Those after the last episode left nothing, and are run again."""
    details = Dataset(out).details(episodes - 1) if episodes else None
    note = details.notes.get(CORRECTION_NOTE) if details else None
    return int(str(note["trial"])) + 1 if isinstance(note, dict) else 0


def _run(
    pool: Pool[CorrectionRequest, str],
    writer: DatasetWriter,
    requests: Sequence[CorrectionRequest],
    done: int,
) -> Counter[str]:
    def folder(trial: int) -> Path:
        """A trial's number among the episodes is known only when those before it have ended."""
        return writer.staging_folder(MAX_EPISODES + trial)

    waiting, ended = deque(requests[done:]), set[int]()
    endings, retries = Counter[str](), Retries()
    with progress("Trials", len(requests)) as show:
        while done < len(requests):
            while waiting and pool.has_room:
                if folder((request := waiting.popleft()).trial).exists():
                    ended.add(request.trial)
                else:
                    pool.submit(request, folder(request.trial))
            for request, result in pool.finished() if pool.is_busy else []:
                if isinstance(result, Death):
                    retries.announce(f"trial {request.trial}", result)
                    waiting.appendleft(request)
                else:
                    ended.add(request.trial)
                    endings[result] += 1
            while done in ended:
                if folder(done).exists():
                    folder(done).rename(writer.staging_folder(writer.episode_count))
                    writer.commit_next()
                done += 1
            show(done)
    return endings
