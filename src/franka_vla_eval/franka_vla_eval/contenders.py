"""Meeting the servers: who they are, and the contract under which each is tried."""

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
from franka_vla_core.command_line import progress
from franka_vla_core.contract import Contract
from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.remote_policy import RemotePolicy
from franka_vla_core.rig import Rig
from franka_vla_core.server_address import server_host
from franka_vla_eval.records import Contender
from franka_vla_eval.signature import (
    ANSWER_COUNT,
    Answer,
    are_distinct,
    are_equal,
    ask,
    checksum,
    signature_of,
)


class Guest:
    """One trial's connection to a contender."""

    def __init__(self, remote: RemotePolicy, rig: Rig) -> None:
        self._remote = remote
        self._round_trips_s: list[float] = []
        self.contract = _with_cameras_of(rig, remote.announcement.contract)
        self.announcement = remote.announcement.model_copy(update={"contract": self.contract})

    def infer(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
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


def greet(servers: Sequence[str], rig: Rig, api_keys: Mapping[str, str]) -> dict[str, Contender]:
    """Return the policy behind each `[NAME=]URL`, or refuse one with another interface."""
    contenders: dict[str, Contender] = {}
    for name, url in map(named_address, servers):
        connect = partial(RemotePolicy, url, api_keys.get(url))
        with connect() as remote:
            contender = _contender(name, remote, rig)
        if contender.name in contenders:
            raise InputError(
                f"Two servers are called '{contender.name}'. Name each, as in --server NAME={url}."
            )
        answers = _answers(contender.name, ask(connect, Guest(remote, rig).contract, rig))
        signature = signature_of(remote.metadata, answers)
        contenders[contender.name] = contender.model_copy(update={"signature": signature})
    return contenders


@contextmanager
def connected(
    contender: Contender,
    rig: Rig,
    api_keys: Mapping[str, str],
    stop: threading.Event | None = None,
    *,
    may_have_restarted: bool = False,
) -> Iterator[Guest]:
    """Connect anew, since the protocol has no other way to tell a policy that an episode begins."""
    connect = partial(RemotePolicy, contender.server, api_keys.get(contender.server), stop=stop)
    known = contender.signature
    assert known
    if (
        may_have_restarted
        and known.answers
        and not (known.names_weights or contender.is_vouched_for)
    ):
        with connect() as remote:
            contract = Guest(remote, rig).contract
        if _answers_otherwise(known.answers, ask(connect, contract, rig)):
            raise _replaced(contender)
    with connect() as remote:
        if known.changed_key(signature_of(remote.metadata)):
            raise _replaced(contender)
        yield Guest(remote, rig)


def _answers(name: str, asked: Iterator[Answer]) -> tuple[Answer, ...]:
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


def _answers_otherwise(known: tuple[Answer, ...], asked: Iterator[Answer]) -> bool:
    first = next(asked)
    return not are_equal(*known, first) and are_distinct(known, (first, *asked))


def _replaced(contender: Contender) -> InputError:
    return InputError(
        f"The server at {contender.server} no longer serves '{contender.name}'. "
        "Start that policy there again. If it is the same one, add "
        f"--same-policy {shlex.quote(contender.name)}."
    )


def _contender(name: str | None, remote: RemotePolicy, rig: Rig) -> Contender:
    announcement, contract = remote.announcement, remote.announcement.contract
    try:
        agreed_contract(Guest(remote, rig).announcement, rig)
    except InputError as error:
        raise InputError(f"{remote.url}: {error}") from error
    label = "".join(filter(str.isprintable, announcement.label))[:200]
    return Contender(
        name=name or (label if "label" in announcement.model_fields_set else "") or remote.url,
        label=label,
        server=remote.url,
        checksum=checksum(remote.metadata),
        notes=tuple(contract.camera_mismatches(rig)) if contract else (NO_CONTRACT,),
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
