"""The episodes of one or more datasets as one table of frames."""

import hashlib
import json
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from franka_vla_core.cameras.camera import CameraFrame, CameraName, PoseRange
from franka_vla_core.contract import CameraContract, Contract
from franka_vla_core.errors import InputError
from franka_vla_core.observation import pack_observation
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray, IntArray
from franka_vla_data.description import CORRECTION_NOTE, EXTRA_PREFIX, TASK_EXTRA
from franka_vla_data.info import STATE
from franka_vla_data.reader import Dataset, Episode
from franka_vla_policy.foreign.dataset import BoundDataset, states_in
from franka_vla_policy.learning.manifest import Example, Source
from franka_vla_policy.suggestion import example_of

HELD_OUT_SHARE = 0.03
LEAST_EPISODES_TO_HOLD_OUT = 3
_RECOVERY_S, _RECOVERY_WEIGHT = 2.0, 6
"""A correction's start is what no demonstration shows, so its frames are drawn more often."""


@dataclass(frozen=True, slots=True)
class Span:
    """Where an episode's frames lie in the table."""

    source: BoundDataset
    episode: int
    rows: range
    prompt: str
    held_out: bool
    task: str | None
    """The name of a simulated episode's task, or of its file. Without details, its code."""
    is_correction: bool = False


class Demonstrations:
    """The frames of one or more datasets of one contract, split for training and testing."""

    def __init__(
        self, paths: Sequence[Path], rig: Rig | None = None, *, same_cameras: bool = True
    ) -> None:
        """`rig` must match the datasets' contracts, and supplies one where there is none."""
        bound = [BoundDataset.of(Dataset(path), rig, same_cameras=same_cameras) for path in paths]
        self.contract = shared_contract(bound)
        self.example: Example = example_of(bound[0].dataset, 0)
        self.spans: list[Span] = []
        vectors = self.contract.vectors
        total = sum(each.dataset.entry_lengths().sum() for each in bound)
        self._states = np.empty((total, len(vectors.state_labels)), np.float32)
        self._actions = np.empty((total, vectors.action_size), np.float32)
        self.sources = tuple(self._add(each) for each in bound)
        if len({source.fingerprint for source in self.sources}) < len(bound):
            raise InputError("Two of the datasets hold the same episodes. Give each only once.")
        lengths = [len(span.rows) for span in self.spans]
        self._last_rows = np.cumsum(lengths) - 1
        held_out = np.repeat([span.held_out for span in self.spans], lengths)
        self.training_rows, self.held_out_rows = np.flatnonzero(~held_out), np.flatnonzero(held_out)
        weights, recovery = np.ones(total, int), round(_RECOVERY_S / self.contract.policy.step_s)
        for span in self.spans:
            if span.is_correction:
                weights[span.rows[:recovery]] = _RECOVERY_WEIGHT
        self.drawn_rows = np.repeat(self.training_rows, weights[self.training_rows])
        """The training rows, each as often as it is to be drawn."""

    def __len__(self) -> int:
        return len(self._states)

    def states(self, rows: IntArray | range) -> FloatArray:
        return self._states[rows].astype(np.float64)

    def actions(self, rows: IntArray | range) -> FloatArray:
        return self._actions[rows].astype(np.float64)

    def span_of(self, row: int) -> Span:
        return self.spans[np.searchsorted(self._last_rows, row)]

    def chunks(self, rows: IntArray, steps: int) -> FloatArray:
        """Return the actions from each row on. After its episode's end, the arm stays put."""
        last = self._last_rows[np.searchsorted(self._last_rows, rows)][:, None]
        ahead = rows[:, None] + np.arange(steps)
        chunks, convention = self.actions(np.minimum(ahead, last)), self.contract.vectors.convention
        if self.contract.policy.action_mode not in ("absolute", "pose"):
            anywhere = convention.places(np.zeros((1, self.contract.vectors.joint_count)))
            chunks[ahead > last, : len(convention.labels)] = convention.encode(
                anywhere, anywhere[0]
            )
        return chunks

    def prompts(self, rows: IntArray) -> list[str]:
        return [self.span_of(row).prompt for row in rows]

    def requests(self, span: Span, first: int = 0) -> Generator[dict[str, Any]]:
        """Yield what a client would have sent at each of an episode's frames, from `first` on."""
        contract, source = self.contract, span.source
        names, vectors = list(contract.policy.cameras), contract.vectors
        videos = [source.dataset.images(span.episode, source.image_keys[n], first) for n in names]
        for row, *images in zip(span.rows[first:], *videos, strict=True):
            frames = {
                name: CameraFrame(image, contract.cameras[name].intrinsics)
                for name, image in zip(names, images, strict=True)
            }
            # A state without the gripper leaves only the last command to tell of it.
            commanded = self.actions(np.full(2, max(row - 1, span.rows.start)))
            opening_m = vectors.to_opening_m(vectors.gripper_values(commanded))
            if vectors.state_has_gripper:
                opening_m = vectors.state_opening_m(self.states(np.full(2, row)))
            joints_rad = np.zeros(vectors.joint_count)
            request = pack_observation(contract, joints_rad, opening_m, frames, span.prompt)
            yield request | {contract.policy.state_key: self._states[row].copy()}

    def _add(self, source: BoundDataset) -> Source:
        dataset = source.dataset
        count, digest = dataset.episode_count, hashlib.sha256()
        spare = max(round(HELD_OUT_SHARE * count), 1) if count >= LEAST_EPISODES_TO_HOLD_OUT else 0
        held_out = range(count - spare, count)
        for index, length in enumerate(dataset.entry_lengths().tolist()):
            episode = dataset.episode(index)
            states, actions = source.states(episode), episode.actions
            start = self.spans[-1].rows.stop if self.spans else 0
            place = slice(start, start + length)
            problem = None
            if (states.shape, actions.shape) != (
                self._states[place].shape,
                self._actions[place].shape,
            ):
                problem = "has other frames or columns than meta/ and its contract say"
            elif not (np.isfinite(states).all() and np.isfinite(actions).all()):
                problem = "holds NaN or infinity"
            if problem:
                raise InputError(
                    f"Episode {index} of {dataset.root} {problem}. "
                    f"Run 'franka-vla check {dataset.root}'."
                )
            self._states[place], self._actions[place] = states, actions
            digest.update(_identifying_bytes(episode, source.state_key))
            task = Path(str((episode.scene or {}).get("task") or "")).name or None
            if (
                task is None
                and (codes := episode.columns.get(EXTRA_PREFIX + TASK_EXTRA)) is not None
            ):
                task = f"task {codes[0, 0]:.0f}"
            rows = range(start, start + length)
            corrects = bool(episode.details and CORRECTION_NOTE in episode.details.notes)
            self.spans.append(
                Span(source, index, rows, episode.prompt, index in held_out, task, corrects)
            )
        return Source(
            path=Path(dataset.root.resolve().name),
            episodes=count,
            held_out=tuple(held_out),
            fingerprint=digest.hexdigest(),
        )


def fingerprint(dataset: Dataset, episode_count: int, state_key: str = STATE) -> str:
    """Return what `Source.fingerprint` was when the dataset had this many episodes."""
    digest = hashlib.sha256()
    for index in range(episode_count):
        digest.update(_identifying_bytes(dataset.episode(index), state_key))
    return digest.hexdigest()


def _identifying_bytes(episode: Episode, state_key: str) -> bytes:
    words = json.dumps([episode.prompt, episode.scene], sort_keys=True)
    return states_in(episode, state_key).tobytes() + episode.actions.tobytes() + words.encode()


def shared_contract(sources: Sequence[BoundDataset]) -> Contract:
    """Datasets may differ in how far their cameras moved. The mix covers the widest range."""
    datasets, contracts = [each.dataset for each in sources], [each.contract for each in sources]
    first = contracts[0]

    def widest(name: CameraName) -> CameraContract:
        ranges = [contract.cameras[name].pose_range for contract in contracts]
        covered = PoseRange(
            translation_m=max(each.translation_m for each in ranges),
            rotation_rad=max(each.rotation_rad for each in ranges),
        )
        return first.cameras[name].model_copy(update={"pose_range": covered})

    for dataset, contract in zip(datasets, contracts, strict=True):
        for (key, ours), theirs in zip(_terms(first), _terms(contract), strict=True):
            if (key, ours) != theirs:
                raise InputError(
                    f"{datasets[0].root} and {dataset.root} differ in {key}: {ours!s:.100} and "
                    f"{theirs[1]!s:.100}. Mix only datasets of one rig and one image size."
                )
    return first.model_copy(
        update={"cameras": {name: widest(name) for name in first.policy.cameras}}
    )


def _terms(contract: Contract) -> Iterator[tuple[str, object]]:
    yield "arm.model", contract.arm_model
    yield "gripper.model", contract.chain.gripper
    yield "base.model", contract.chain.base
    yield "the robot's geometry", (contract.chain.tcp, contract.chain.joints)
    yield from ((f"policy.{key}", value) for key, value in contract.policy)
    for name in sorted(contract.policy.cameras):
        yield f"cameras.{name}.intrinsics", contract.cameras[name].intrinsics
        yield f"cameras.{name}.pose", contract.cameras[name].pose.matrix.round(6).tolist()
