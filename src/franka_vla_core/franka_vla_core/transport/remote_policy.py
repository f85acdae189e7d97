"""A policy behind openpi's WebSocket protocol: ours, or a stock openpi server."""

import itertools
import socket
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from http import HTTPStatus
from typing import Any, Self

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect

from franka_vla_core.errors import Fault, InputError
from franka_vla_core.policy import Announcement, read_announcement
from franka_vla_core.transport import wire
from franka_vla_core.transport.server_address import is_loopback, server_host

REACH_TIMEOUT_S = 10.0
GREETING_TIMEOUT_S = 300.0
"""openpi accepts no new connection during an inference, and its first one compiles the model."""
_QUIET_WAIT_S = 3.0
_MAX_CAUSE_CHARACTERS = 400


class RemotePolicy:
    """A policy on a server. It connects on entering, and after any fault it is closed for good.

    Replies carry no request id, so on a connection used further a late reply would pass for the
    answer to the next request. Setting `stop` ends the wait for a busy server's greeting.
    """

    metadata: dict[str, Any]
    announcement: Announcement

    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        greeting_timeout_s: float = GREETING_TIMEOUT_S,
        stop: threading.Event | None = None,
    ) -> None:
        host = server_host(url)
        self.url = url
        self._is_local = is_loopback(host) or host in ("0.0.0.0", "::")
        self._api_key = api_key
        self._headers = {"Authorization": wire.authorization(api_key)} if api_key else None
        self._greeting_timeout_s = greeting_timeout_s
        self._stop = stop or threading.Event()
        self._connection: ClientConnection | None = None
        self._cleanup = ExitStack()
        self._closed = False

    def __enter__(self) -> Self:
        greeted = threading.Event()
        threading.Thread(target=self._watch_greeting, args=(greeted,), daemon=True).start()
        try:
            self.metadata = self._greet()
            self.announcement = read_announcement(self.metadata)
        except BaseException:
            self.__exit__()
            raise
        finally:
            greeted.set()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self._cleanup.close()

    def infer(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Return the reply, however long it takes. `close` ends the wait."""
        try:
            return self._exchange(wire.pack(request))
        except BaseException:
            self.close()
            raise

    def require_connected(self) -> None:
        """Raise if the server has hung up, died or gone out of reach. This does not wait."""
        protocol = self._connection.protocol if self._connection else None
        if protocol and protocol.state is not State.OPEN:
            raise Fault(
                self._why_closed(ConnectionClosed(protocol.close_rcvd, None)), kind="server"
            )

    def close(self) -> None:
        """Hang up at once, from any thread. A closing handshake would wait for a hung server."""
        self._closed = True
        if self._connection is not None:
            with suppress(OSError):
                self._connection.socket.shutdown(socket.SHUT_RDWR)

    def _greet(self) -> dict[str, Any]:
        try:
            opening = connect(
                self.url,
                additional_headers=self._headers,
                compression=None,
                proxy=None if self._is_local else True,
                timeout=REACH_TIMEOUT_S,
                open_timeout=self._greeting_timeout_s,
                ping_interval=None,
                close_timeout=0.2,
                max_size=wire.MAX_REPLY_BYTES,
                logger=wire.SOCKET_LOGGER,
                create_connection=self._keep_connection,  # type: ignore[arg-type]
            )
            connection = self._cleanup.enter_context(opening)
            return self._read(connection.recv(self._greeting_timeout_s))
        except Fault as error:
            raise InputError(str(error)) from error
        except (OSError, EOFError, ValueError, ImportError, WebSocketException) as error:
            raise InputError(self._why_not_connected(error)) from error

    def _keep_connection(self, *arguments: Any, **options: Any) -> ClientConnection:
        """Let `close` reach the socket during the opening handshake."""
        self._connection = ClientConnection(*arguments, **options)
        _keep_alive(self._connection.socket)
        return self._connection

    def _watch_greeting(self, greeted: threading.Event) -> None:
        tell_at_s = time.monotonic() + _QUIET_WAIT_S
        while not greeted.wait(0.05):
            if self._stop.is_set():
                self.close()
            elif time.monotonic() > tell_at_s:
                print(f"Waiting for {self.url} to answer; it may be busy.", file=sys.stderr)
                tell_at_s += 10 * _QUIET_WAIT_S

    def _exchange(self, request: bytes) -> dict[str, Any]:
        if self._connection is None or self._closed:
            raise Fault(f"The connection to {self.url} is closed. Connect again.", kind="server")
        try:
            with suppress(TimeoutError):
                self._read(self._connection.recv(timeout=0))
                raise Fault(
                    f"The policy server at {self.url} sent a reply that nothing asked for, so its "
                    "replies cannot be matched to requests. It must answer each request once.",
                    kind="server",
                )
            self._connection.send(request)
            return self._read(self._connection.recv())
        except ConnectionClosed as error:
            raise Fault(self._why_closed(error), kind="server") from error

    def _read(self, frame: str | bytes) -> dict[str, Any]:
        if isinstance(frame, str):
            raise Fault(
                f"The policy server at {self.url} reported an error: "
                f"{self._quotable(_cause_in_traceback(frame)).rstrip('.')}.",
                kind="server",
            )
        try:
            return wire.unpack(frame)
        except wire.MalformedMessage as error:
            raise Fault(
                f"The policy server at {self.url} sent a malformed frame: {error}. "
                "Check that it speaks openpi's protocol.",
                kind="server",
            ) from error

    def _why_not_connected(self, error: Exception) -> str:
        server = f"policy server at {self.url}"
        if self._closed:
            return f"Stopped while waiting for the {server}."
        if isinstance(error, ConnectionClosed):
            return self._why_closed(error)
        if self._connection is None:
            cause = self._quotable(getattr(error, "strerror", None) or str(error))
            return f"Cannot reach a {server} ({cause}). Start it, or check the host and port."
        if isinstance(error, TimeoutError):
            return f"The {server} did not answer in {self._greeting_timeout_s:g} s. Restart it."
        status = error.response.status_code if isinstance(error, InvalidStatus) else None
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            problem = "refused the API key" if self._api_key else "needs an API key"
            return f"The {server} {problem} (HTTP {status}). Give the key that it was started with."
        if status == HTTPStatus.SERVICE_UNAVAILABLE:
            return f"The {server} takes no more clients for now (HTTP {status}). Try again later."
        cause = self._quotable(str(error))
        return f"What answers at {self.url} is no policy server ({cause}). Check the address."

    def _why_closed(self, error: ConnectionClosed) -> str:
        server = f"policy server at {self.url}"
        if self._closed:
            return f"The connection to the {server} was closed before its reply came."
        if error.rcvd and error.rcvd.code == CloseCode.MESSAGE_TOO_BIG and error.rcvd_then_sent:
            return f"The request is too large for the {server}. Send smaller images."
        if error.sent and error.sent.code == CloseCode.MESSAGE_TOO_BIG:
            return (
                f"The {server} sent a frame larger than the limit of "
                f"{wire.MAX_REPLY_BYTES // 2**20} MiB. Have it send little more than the actions."
            )
        reason = f" ({self._quotable(str(error.rcvd))})" if error.rcvd else ""
        return f"The {server} closed the connection{reason}. See its output, and start it again."

    def _quotable(self, text: str) -> str:
        """Make a peer's text one short line without terminal codes or our key."""
        if self._api_key:
            text = text.replace(self._api_key, "[API key]")
        line = " ".join(text[: 10 * _MAX_CAUSE_CHARACTERS].split())
        line = "".join(filter(str.isprintable, line))
        return line if len(line) <= _MAX_CAUSE_CHARACTERS else f"{line[:_MAX_CAUSE_CHARACTERS]}…"


def _keep_alive(connection: socket.socket) -> None:
    """Notice within 4 s that the server's computer or cable is gone, unless we are sending.

    Its kernel answers these probes even during an inference, in which openpi answers no ping.
    """
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 1), ("TCP_KEEPINTVL", 1), ("TCP_KEEPCNT", 3)):
        if hasattr(socket, name):  # macOS lacks the first.
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _cause_in_traceback(text: str) -> str:
    """Return the last exception of a Python traceback, or other text as it is."""
    _, is_traceback, frames = text.rpartition("Traceback (most recent call last):\n")
    if not is_traceback:
        return text
    return "\n".join(itertools.dropwhile(lambda line: line.startswith(" "), frames.splitlines()))
