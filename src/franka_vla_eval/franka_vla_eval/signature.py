"""Telling whether a server still serves the policy that earned a folder's scores.

Neither a name, an address nor the metadata of a stock openpi server changes with its weights, so
the policy is also asked one made-up question several times, and its answers are kept.
"""

import hashlib
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from franka_vla_core.cameras.camera import CameraFrame
from franka_vla_core.contract import Contract
from franka_vla_core.errors import Fault
from franka_vla_core.motion.chunk import actions_of
from franka_vla_core.observation import pack_observation
from franka_vla_core.policy import METADATA_KEY
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_core.support.documents import Document
from franka_vla_core.transport import wire
from franka_vla_core.transport.remote_policy import RemotePolicy

ANSWER_COUNT = 16
_PROMPT = "pick up the cube"
_HARMONICS = 8
_ROUNDING = 1e-5
"""In the actions' units. Another number of threads changes a network's answer by less."""
_SHUFFLES = 10_000
"""So a policy that answers at random is taken for another once in this many comparisons."""
_NOT_FINITE = 1e6
_WEIGHTS_KEY = f"{METADATA_KEY}.weights"
_LABEL_KEY = f"{METADATA_KEY}.label"

type ChunkSummary = tuple[float, ...]


class Signature(Document):
    """What a policy is known again by."""

    metadata: dict[str, str]
    """A checksum of each value in the server's metadata, by its dotted key."""
    answers: tuple[ChunkSummary, ...] = ()
    """Empty if the server failed to answer."""

    @property
    def names_weights(self) -> bool:
        return _WEIGHTS_KEY in self.metadata

    def changed_key(self, now: "Signature") -> str | None:
        """A server may gain fields with an upgrade, and serve the same policy."""
        if self.names_weights and not now.names_weights:
            return _WEIGHTS_KEY
        # Where the weights are named, the label adds only the name of their folder.
        shared = self.metadata.keys() & now.metadata.keys() - (
            {_LABEL_KEY} if self.names_weights else set()
        )
        return next(
            (key for key in sorted(shared) if self.metadata[key] != now.metadata[key]), None
        )


def signature_of(metadata: Mapping[str, Any], answers: tuple[ChunkSummary, ...] = ()) -> Signature:
    return Signature(metadata=dict(_checksums(metadata, "")), answers=answers)


def checksum(value: Mapping[str, Any]) -> str:
    return hashlib.sha256(wire.pack(value)).hexdigest()[:16]


def ask(
    connect: Callable[[], RemotePolicy], contract: Contract, rig: Rig
) -> Iterator[ChunkSummary]:
    """Yield the answers, each from a new connection, as at the start of an episode."""
    request, timeout_s = _question(contract, rig), rig.guards.first_reply_timeout_s
    for _ in range(ANSWER_COUNT):
        with connect() as remote:
            deadline = threading.Timer(timeout_s, remote.close)
            deadline.start()
            try:
                reply = remote.infer(request)
            except Fault as error:
                if deadline.finished.is_set():
                    late = f"The policy server at {remote.url} did not reply in {timeout_s:g} s."
                    raise Fault(late) from error
                raise
            finally:
                deadline.cancel()
        yield _summarized(actions_of(reply, contract.vectors)[:, : contract.vectors.action_size])


def are_equal(*answers: ChunkSummary) -> bool:
    return bool(np.ptp(answers, axis=0).max() <= _ROUNDING)


def are_distinct(before: tuple[ChunkSummary, ...], now: tuple[ChunkSummary, ...]) -> bool:
    """A permutation test: does any number's mean or spread differ more than chance allows?"""
    values = np.array([*before, *now])
    values = np.hstack([values, np.abs(values - np.median(values, axis=0))])
    values = values[:, np.ptp(values, axis=0) > _ROUNDING]
    values = (values - values.mean(axis=0)) / values.std(axis=0)
    is_new = np.repeat([0.0, 1.0], [len(before), len(now)])
    shuffled = np.random.default_rng(0).permuted(np.tile(is_new, (_SHUFFLES, 1)), axis=1)
    observed, by_chance = (np.abs(each @ values).max(initial=0) for each in (is_new, shuffled))
    return bool(observed > by_chance * (1 + 1e-9))


def _question(contract: Contract, rig: Rig) -> dict[str, Any]:
    """Stored answers are to this very request, so it must never change."""
    frames = {}
    for name in contract.policy.cameras:
        lens = contract.cameras[name].intrinsics
        rows, columns = np.indices((lens.height, lens.width))
        down, across = 256 * rows // lens.height, 256 * columns // lens.width
        frames[name] = CameraFrame(np.dstack([down, across, down ^ across]).astype(np.uint8), lens)
    joints_rad, fingers_m = np.array(rig.home_rad), np.full(2, contract.chain.finger_travel_m)
    return pack_observation(contract, joints_rad, fingers_m, frames, _PROMPT)


def _summarized(actions: FloatArray) -> ChunkSummary:
    """Return a chunk's length, and the slowest harmonics of each column."""
    steps = len(actions)
    finite = np.nan_to_num(actions, nan=_NOT_FINITE)
    waves = np.cos(np.pi * np.outer(np.arange(_HARMONICS), np.arange(steps) + 0.5) / steps)
    harmonics = waves @ finite.clip(-_NOT_FINITE, _NOT_FINITE) / steps
    return (float(steps), *harmonics.round(8).ravel().tolist())


def _checksums(section: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        name = prefix + "".join(filter(str.isprintable, str(key)))
        if isinstance(value, Mapping):
            yield from _checksums(value, f"{name}.")
        elif value is not None:
            yield name, checksum({"": value})
