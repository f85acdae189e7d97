"""The policy to inspect, and the episodes to inspect it on."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.policy import Announcement, Policy
from franka_vla_core.rig import Rig
from franka_vla_core.transport.remote_policy import RemotePolicy
from franka_vla_core.transport.server_address import server_host
from franka_vla_policy.inspection.predictions import Standing
from franka_vla_policy.learning.command import prepare_for_lerobot
from franka_vla_policy.learning.dataset_places import find_dataset
from franka_vla_policy.learning.demonstrations import (
    Demonstrations,
    Span,
    fingerprint,
)
from franka_vla_policy.learning.manifest import Source, read_manifest
from franka_vla_policy.sources import lerobot_folder

DEFAULT_EPISODES = 4
MAX_EPISODES = 50


@dataclass(frozen=True)
class Subject:
    """A policy to inspect: what it says of itself, and how each episode with it begins."""

    announcement: Announcement
    begin_episode: Callable[[], AbstractContextManager[Policy]]


def is_server(policy: str) -> bool:
    """Refuse what looks like an address and is not a sound one."""
    if ":" not in policy or Path(policy).exists():
        return False
    return bool(server_host(policy))


def training_data(policy: str) -> tuple[Source, ...]:
    """Neither a server nor a checkpoint of lerobot's says what it was trained on."""
    return (
        ()
        if is_server(policy) or lerobot_folder(Path(policy))
        else read_manifest(Path(policy)).datasets
    )


def own_dataset(policy: str, trained_on: Sequence[Source]) -> Path:
    """Return the first of a checkpoint's datasets that is on this computer."""
    for source in trained_on:
        if found := find_dataset(source, Path(policy)):
            return found
    why = f"{'A server' if is_server(policy) else 'This checkpoint'} names no dataset"
    if trained_on:
        why = f"The checkpoint's dataset, {trained_on[0].path.name}, was not found"
    raise InputError(f"{why}. Give the demonstrations to compare with as --dataset.")


def open_subject(policy: str, api_key: str | None, recorded: Contract, rig: Rig | None) -> Subject:
    if is_server(policy):
        with RemotePolicy(policy, api_key) as remote:
            subject = Subject(remote.announcement, lambda: RemotePolicy(policy, api_key))
    else:
        prepare_for_lerobot()
        from franka_vla_policy.checkpoint import load_policy

        loaded = load_policy(Path(policy), rig)
        subject = Subject(loaded.announcement, lambda: nullcontext(loaded))
    trained = (subject.announcement.contract or recorded).policy
    for key, value in recorded.policy:
        if value != getattr(trained, key):
            raise InputError(
                f"policy.{key} is {value!r} in the dataset and {getattr(trained, key)!r} for the "
                "policy. Give --dataset one that was made with the policy's rig."
            )
    return subject


def chosen_episodes(
    shown: Demonstrations, trained_on: Sequence[Source], asked: Sequence[int]
) -> list[tuple[Span, Standing]]:
    """Return the episodes asked for, or else held-out ones, or else the dataset's last."""
    (source,), spans = shown.sources, shown.spans
    known = next((each for each in trained_on if _begins_with(shown, each)), None)
    if len(asked) > MAX_EPISODES or any(not 0 <= index < len(spans) for index in asked):
        raise InputError(
            f"Give --episode at most {MAX_EPISODES} times, with numbers from 0 to {len(spans) - 1}."
        )
    if known and not (asked or known.held_out):
        raise InputError(
            f"Training held no episode of {source.path} out. Give --dataset another, or name an "
            "--episode that it was trained on."
        )
    # Training holds out a dataset's end, so that is the best guess for a server too.
    spare = known.held_out if known else source.held_out or range(len(spans))

    def standing(index: int) -> Standing:
        if known is None or index >= known.episodes:
            return "not known to be held out"
        return "held out" if index in known.held_out else "trained on"

    indices = dict.fromkeys(asked or spare[-DEFAULT_EPISODES:])
    return [(spans[index], standing(index)) for index in indices]


def _begins_with(shown: Demonstrations, trained: Source) -> bool:
    """A dataset may have grown since the training."""
    (source,) = shown.sources
    if trained.episodes < source.episodes:
        bound = shown.spans[0].source
        return fingerprint(bound.dataset, trained.episodes, bound.state_key) == trained.fingerprint
    return source.fingerprint == trained.fingerprint
