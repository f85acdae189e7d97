"""Meeting the servers: who they are, and the contract under which each is tried."""

import hashlib
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import median
from typing import Any

from franka_vla_bringup.evaluation.records import Contender
from franka_vla_client.observing import NO_CONTRACT, agreed_contract
from franka_vla_core import wire
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.remote_policy import RemotePolicy
from franka_vla_core.rig import Rig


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

    @property
    def round_trip_s(self) -> float | None:
        return round(median(self._round_trips_s), 4) if self._round_trips_s else None


def greet(servers: Sequence[str], rig: Rig, api_key: str | None) -> dict[str, Contender]:
    """Return the policy behind each `[NAME=]URL`, or refuse one with another interface."""
    contenders: dict[str, Contender] = {}
    for text in servers:
        named = re.fullmatch(r"\s*([^=/]+?)\s*=\s*(.*)", text)
        name, url = named.groups() if named else (None, text.strip())
        with RemotePolicy(url, api_key) as remote:
            contender = _contender(name, remote, rig)
        if contender.name in contenders:
            raise InputError(
                f"Two servers are called '{contender.name}'. Name each, as in --server NAME={url}."
            )
        contenders[contender.name] = contender
    return contenders


@contextmanager
def connected(
    contender: Contender, rig: Rig, api_key: str | None, stop: threading.Event | None = None
) -> Iterator[Guest]:
    """Connect anew, since the protocol has no other way to tell a policy that an episode begins."""
    with RemotePolicy(contender.server, api_key, stop=stop) as remote:
        if _checksum(remote) != contender.checksum:
            raise InputError(
                f"The server at {contender.server} no longer serves '{contender.name}'. "
                "Start that policy there again."
            )
        yield Guest(remote, rig)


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
        checksum=_checksum(remote),
        notes=tuple(contract.camera_mismatches(rig)) if contract else (NO_CONTRACT,),
    )


def _with_cameras_of(rig: Rig, announced: Contract | None) -> Contract:
    """Keep the contract's interface and image sizes, and accept the rig's cameras as they stand."""
    contract = announced or Contract.of_rig(rig)
    cameras = Contract.of_rig(rig).cameras
    for name in cameras.keys() & contract.cameras.keys():
        recorded = contract.cameras[name].intrinsics
        cameras[name] = Contract.of_rig(rig, (recorded.width, recorded.height)).cameras[name]
    return contract.model_copy(update={"cameras": cameras})


def _checksum(remote: RemotePolicy) -> str:
    return hashlib.sha256(wire.pack(remote.metadata)).hexdigest()[:16]
