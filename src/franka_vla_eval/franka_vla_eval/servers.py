"""Connecting to the policy servers: which policy each has, its contract, and its API key."""

import os
import re
import shlex
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import median
from typing import Any

from franka_vla_client.control.observing import NO_CONTRACT, agreed_contract
from franka_vla_core.contract import Contract
from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.rig import Rig
from franka_vla_core.support.command_line import API_KEY_VARIABLE, progress
from franka_vla_core.transport.remote_policy import RemotePolicy
from franka_vla_core.transport.server_address import server_host
from franka_vla_eval.records import PolicyEntry
from franka_vla_eval.signature import (
    ANSWER_COUNT,
    ChunkSummary,
    are_distinct,
    are_equal,
    ask,
    checksum,
    signature_of,
)

_FOR_EACH = (
    f"Name each server, and give its key in {API_KEY_VARIABLE}_NAME or as --server-key NAME=KEY."
)


class PolicyConnection:
    """One trial's connection to a policy server."""

    def __init__(self, remote: RemotePolicy, rig: Rig) -> None:
        self._remote = remote
        self._round_trips_s: list[float] = []
        self.blanks_prompts = False
        self.contract = _with_cameras_of(rig, remote.announcement.contract)
        self.announcement = remote.announcement.model_copy(update={"contract": self.contract})

    def infer(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
        if self.blanks_prompts:
            request = {**request, self.contract.policy.prompt_key: ""}
        started_s = time.monotonic()
        reply = self._remote.infer(request)
        self._round_trips_s.append(time.monotonic() - started_s)
        return reply

    def require_connected(self) -> None:
        self._remote.require_connected()

    @property
    def round_trip_s(self) -> float | None:
        return round(median(self._round_trips_s), 4) if self._round_trips_s else None


def named_address(text: str) -> tuple[str | None, str]:
    """Split `[NAME=]URL`, and refuse a bad address before any message can quote it."""
    named = re.fullmatch(r"\s*([^=/]+?)\s*=\s*(.*?)\s*", text)
    name, url = named.groups() if named else (None, text.strip())
    server_host(url)
    return name, url


def identify_policies(
    servers: Sequence[str], rig: Rig, api_keys: Mapping[str, str]
) -> dict[str, PolicyEntry]:
    """Return the policy behind each `[NAME=]URL`, or refuse one with another interface."""
    entries: dict[str, PolicyEntry] = {}
    for name, url in map(named_address, servers):
        connect = partial(RemotePolicy, url, api_keys.get(url))
        with connect() as remote:
            entry = _entry(name, remote, rig)
        if entry.name in entries:
            raise InputError(
                f"Two servers are called '{entry.name}'. Name each, as in --server NAME={url}."
            )
        answers = _answers(entry.name, ask(connect, PolicyConnection(remote, rig).contract, rig))
        signature = signature_of(remote.metadata, answers)
        entries[entry.name] = entry.model_copy(update={"signature": signature})
    return entries


@contextmanager
def connected(
    entry: PolicyEntry,
    rig: Rig,
    api_key: str | None,
    stop: threading.Event | None = None,
    *,
    may_have_restarted: bool = False,
) -> Iterator[PolicyConnection]:
    """Connect anew, since the protocol has no other way to tell a policy that an episode begins."""
    connect = partial(RemotePolicy, entry.server, api_key, stop=stop)
    known = entry.signature
    assert known
    if may_have_restarted and known.answers and not (known.names_weights or entry.is_vouched_for):
        with connect() as remote:
            contract = PolicyConnection(remote, rig).contract
        if _answers_otherwise(known.answers, ask(connect, contract, rig)):
            raise _replaced(entry)
    with connect() as remote:
        if known.changed_key(signature_of(remote.metadata)):
            raise _replaced(entry)
        yield PolicyConnection(remote, rig)


def _answers(name: str, asked: Iterator[ChunkSummary]) -> tuple[ChunkSummary, ...]:
    """A broken server gets its trials all the same, which put its fault in the report."""
    answers = []
    try:
        with progress(f"Sampling {name}", ANSWER_COUNT) as show:
            for answer in asked:
                answers.append(answer)
                show(len(answers))
    except FrankaVlaError as error:
        print(f"Note on {name}: {error}", file=sys.stderr)
        return ()
    return tuple(answers)


def _answers_otherwise(known: tuple[ChunkSummary, ...], asked: Iterator[ChunkSummary]) -> bool:
    first = next(asked)
    return not are_equal(*known, first) and are_distinct(known, (first, *asked))


def _replaced(entry: PolicyEntry) -> InputError:
    return InputError(
        f"The server at {entry.server} no longer serves '{entry.name}'. "
        "Start that policy there again. If it is the same one, add "
        f"--same-policy {shlex.quote(entry.name)}."
    )


def _entry(name: str | None, remote: RemotePolicy, rig: Rig) -> PolicyEntry:
    announcement, contract = remote.announcement, remote.announcement.contract
    try:
        agreed_contract(PolicyConnection(remote, rig).announcement, rig)
    except InputError as error:
        raise InputError(f"{remote.url}: {error}") from error
    label = "".join(filter(str.isprintable, announcement.label))[:200]
    return PolicyEntry(
        name=name or (label if "label" in announcement.model_fields_set else "") or remote.url,
        label=label,
        server=remote.url,
        checksum=checksum(remote.metadata),
        notes=tuple(contract.camera_mismatches(rig)) if contract else (NO_CONTRACT,),
        has_contract=contract is not None,
        is_self_described=bool(announcement.replay) or signature_of(remote.metadata).names_weights,
    )


def _with_cameras_of(rig: Rig, announced: Contract | None) -> Contract:
    """Keep the contract's interface and image sizes, and accept the rig's cameras as they stand."""
    contract = announced or Contract.of_rig(rig)
    cameras = Contract.of_rig(rig).cameras
    for name in cameras.keys() & contract.cameras.keys():
        recorded = contract.cameras[name].intrinsics
        cameras[name] = Contract.of_rig(rig, (recorded.width, recorded.height)).cameras[name]
    return contract.model_copy(update={"cameras": cameras})


def keys_by_address(
    servers: Sequence[str], api_key: str | None, server_keys: Sequence[str]
) -> dict[str, str]:
    """Take each --server, --api-key and each --server-key as typed, and then the variables."""
    addresses = [named_address(text) for text in servers]
    names = [name for name, _ in addresses if name]
    typed = _typed_keys(server_keys, names)
    is_alone = len({url for _, url in addresses}) == 1
    if api_key is not None and not is_alone:
        raise InputError(f"--api-key would give every server the others' key. {_FOR_EACH}")
    if api_key is not None and typed:
        raise InputError("--api-key and --server-key are for the same server. Give one of them.")
    keys: dict[str, str] = {}
    for name, url in addresses:
        key = typed.get(name or "") or api_key or _from_variable(name, names)
        if key and keys.setdefault(url, key) != key:
            raise InputError(f"The server at {url} is given two API keys. Give it one.")
    if shared := os.environ.get(API_KEY_VARIABLE):
        if is_alone:
            keys.setdefault(addresses[0][1], shared)
        elif not keys:
            print(
                f"With several servers, none gets {API_KEY_VARIABLE}.", _FOR_EACH, file=sys.stderr
            )
    return keys


def _typed_keys(server_keys: Sequence[str], names: Sequence[str]) -> Mapping[str, str]:
    """No message quotes what was typed, since any part of it may be the key."""
    keys: dict[str, str] = {}
    for text in server_keys:
        name, _, key = text.partition("=")
        if name.strip() not in names or not key:
            raise InputError(
                "Write --server-key as NAME=KEY, with a NAME from --server NAME=URL. "
                f"The names here are: {', '.join(names) or 'none'}."
            )
        if keys.setdefault(name.strip(), key) != key:
            raise InputError(f"--server-key gives '{name.strip()}' two keys. Give it one.")
    return keys


def _from_variable(name: str | None, names: Sequence[str]) -> str | None:
    if name is None or not (key := os.environ.get(_variable(name))):
        return None
    if any(other != name and _variable(other) == _variable(name) for other in names):
        raise InputError(f"{_variable(name)} fits two servers' names. Rename one of them.")
    return key


def _variable(name: str) -> str:
    return f"{API_KEY_VARIABLE}_{re.sub('[^A-Z0-9]', '_', name.upper())}"
