"""An evaluation's folder. Each attempt is saved whole as it ends, so any stop can be resumed."""

import json
import shlex
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from franka_vla_core.errors import InputError
from franka_vla_core.support.documents import validated
from franka_vla_core.support.output import locked, require_unused_folder, write_atomically
from franka_vla_core.support.resuming import OtherSettings, changed_settings
from franka_vla_eval.identity import AnotherPolicy, continued, identity_of
from franka_vla_eval.outcomes import Outcome
from franka_vla_eval.privacy import without_folders
from franka_vla_eval.records import (
    Attempt,
    EvalConfig,
    PolicyEntry,
    PolicyVariant,
    Scenario,
    Trial,
)

RUNS_NAME = "runs"
TERMS_NAME = "terms.json"
_MAY_CHANGE: dict[str, Any] = {
    "extrinsics": True,
    "ros": True,
    "guards": {"reply_timeout_s", "first_reply_timeout_s", "waive"},
}
"""Of the rig. None of these decides a trial that is scored."""


class EvalFolder:
    """An evaluation's attempts and videos on disk, and which trials they have scored."""

    def __init__(self, root: Path, terms: EvalConfig) -> None:
        self.root, self.terms = root, terms
        self.attempts: list[Attempt] = []
        self.scored: dict[Trial, Attempt] = {}
        self._videos: dict[tuple[PolicyVariant, Scenario], list[Outcome]] = defaultdict(list)
        for path in sorted(root.glob("trials/[!.]*.json")):
            self._count(self._shareable(_read(Attempt, path)))

    def save(self, attempt: Attempt) -> None:
        attempt = self._shareable(attempt)
        write_atomically(self.root / f"trials/{attempt.id}.json", attempt.model_dump_json(indent=2))
        self._count(attempt)

    def save_video(self, attempt: Attempt, webm: bytes) -> None:
        write_atomically(self.video_path(attempt.id), webm)
        self._count_video(attempt)

    def video_path(self, attempt_id: str) -> Path:
        return self.root / f"videos/{attempt_id}.webm"

    def run_path(self, attempt_id: str) -> Path:
        return self.root / RUNS_NAME / attempt_id

    def video_count(self, trial: Trial, outcome: Outcome) -> int:
        """Return how many videos show this player ending so in this situation."""
        return self._videos[trial.player, trial.situation].count(outcome)

    def _shareable(self, attempt: Attempt) -> Attempt:
        fault = attempt.fault and without_folders(attempt.fault, self.terms.settings.rig)
        return attempt.model_copy(update={"fault": fault})

    def _count(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        if attempt.is_scored:
            self.scored[attempt.trial] = attempt
        if self.video_path(attempt.id).exists():
            self._count_video(attempt)

    def _count_video(self, attempt: Attempt) -> None:
        self._videos[attempt.trial.player, attempt.trial.situation].append(attempt.outcome)


def read_folder(root: Path) -> EvalFolder:
    """Return an evaluation as it stands, to read from."""
    if not (root / TERMS_NAME).is_file():
        raise InputError(f"{root} has no {TERMS_NAME}. Give a folder that `franka-vla eval` wrote.")
    return EvalFolder(root, _read(EvalConfig, root / TERMS_NAME))


def new_attempt_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:8]}"


@contextmanager
def opened(
    root: Path, terms: EvalConfig, trials: Sequence[Trial], vouched: Collection[str] = ()
) -> Iterator[EvalFolder]:
    """Hold a new folder, or one whose trials can be compared with `trials` under `terms`.

    The user says of the `vouched` names that they are the policies which the folder knows.
    """
    path = root / TERMS_NAME
    if not path.is_file():
        if vouched:
            raise InputError(f"--same-policy is for continuing, and {root} holds no evaluation.")
        require_unused_folder(root)
    root.mkdir(parents=True, exist_ok=True)
    with locked(root):
        folder = EvalFolder(root, terms)
        if path.is_file():
            stored = _read(EvalConfig, path)
            _require_same_terms(stored, terms, folder)
            folder.terms = EvalConfig(
                settings=terms.settings,
                policies=_joined_policies(stored, terms, folder, trials, vouched),
                task_files=stored.task_files | terms.task_files,
            )
        write_atomically(path, folder.terms.model_dump_json(indent=2))
        yield folder


def _require_same_terms(stored: EvalConfig, asked: EvalConfig, folder: EvalFolder) -> None:
    """Only what has been scored binds, so that a mistake which gave no result can be corrected."""
    tasks = {trial.situation.task for trial in folder.scored}
    dumps = (each.settings.model_dump(exclude={"rig": _MAY_CHANGE}) for each in (stored, asked))
    problems = changed_settings(*dumps) if folder.scored else []
    problems += [
        f"the task {name} has been edited"
        for name in tasks & asked.task_files.keys()
        if stored.task_files.get(name) != asked.task_files[name]
    ]
    if problems:
        raise OtherSettings(folder.root, problems)


def _joined_policies(
    stored: EvalConfig,
    asked: EvalConfig,
    folder: EvalFolder,
    trials: Sequence[Trial],
    vouched: Collection[str],
) -> dict[str, PolicyEntry]:
    scored = {trial.player.policy for trial in folder.scored}
    known = {name: policy for name, policy in stored.policies.items() if name in scored}
    if strangers := set(vouched) - (stored.policies.keys() & asked.policies.keys()):
        raise InputError(
            f"--same-policy {min(strangers)} must name a --server that {folder.root} knows."
        )
    is_finished = all(trial in folder.scored for trial in trials)
    joined = known | asked.policies
    for name in filter(known.__contains__, asked.policies):
        met = asked.policies[name]
        try:
            identity = "vouched" if name in vouched else identity_of(known[name], met)
            # With nothing to try, success would only say that this server has earned those scores.
            if is_finished and identity in ("alike", "unchecked"):
                raise AnotherPolicy(
                    "has had all these trials, but may have been other weights then"
                )
        except AnotherPolicy as error:
            raise InputError(
                f"{folder.root} holds scores, and nothing in it was changed: the policy '{name}' "
                f"{error}. Give another checkpoint a name of its own, as in --server "
                f"NAME={met.server}. If it is the same one, add --same-policy {shlex.quote(name)}."
            ) from error
        joined[name] = continued(known[name], met, identity)
    for name in vouched:
        joined[name] = joined[name].model_copy(update={"is_vouched_for": True})
    return joined


def _read[Model: BaseModel](model: type[Model], path: Path) -> Model:
    try:
        return validated(model, json.loads(path.read_bytes()), path)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Restore it, or delete it.") from error
