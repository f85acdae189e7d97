"""One request to a policy, made on a thread so that the arm is never left unwatched."""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from franka_vla_core.errors import Fault
from franka_vla_core.policy import Policy

_POLL_S = 0.02


@dataclass(frozen=True)
class SimulatedTime:
    """What a call costs in a simulation, whose clock stands still until the reply has come."""

    latency_s: float | None = None
    """The cost of a call, or None for the time that it took."""


class PolicyCall:
    """One request in flight, with its deadline."""

    def __init__(
        self, policy: Policy, request: Mapping[str, Any], asked_s: float, timeout_s: float
    ) -> None:
        self.asked_s = asked_s
        self._timeout_s = timeout_s
        self._ready_s = asked_s
        self._reply: Future[Mapping[str, Any]] = Future()
        # A daemon, since a hung server must not keep the program from ending.
        threading.Thread(target=self._infer, args=(policy, request), daemon=True).start()

    @property
    def has_succeeded(self) -> bool:
        return self._reply.done() and self._reply.exception() is None

    def charge(self, simulated: SimulatedTime, stop: threading.Event) -> None:
        """Wait for the reply in real time, and hold it back until the simulation has caught up."""
        started_s = time.monotonic()
        while not wait([self._reply], _POLL_S).done and not stop.is_set():
            if time.monotonic() - started_s > self._timeout_s:
                self._ready_s = float("inf")
                return
        took_s = time.monotonic() - started_s
        self._ready_s += took_s if simulated.latency_s is None else simulated.latency_s

    def reply(self, now_s: float) -> Mapping[str, Any] | None:
        """Return the reply once it is there. Past the deadline it is a fault, arrived or not."""
        if now_s - self.asked_s > self._timeout_s:
            raise Fault(
                f"The policy server did not reply within {self._timeout_s:g} s, and a later reply "
                "will not run. Check the server, or raise the reply timeouts in the rig's guards.",
                kind="server",
            )
        return self._reply.result() if now_s >= self._ready_s and self._reply.done() else None

    def _infer(self, policy: Policy, request: Mapping[str, Any]) -> None:
        try:
            self._reply.set_result(policy.infer(request))
        except Exception as error:
            self._reply.set_exception(error)
