"""Serving a policy over openpi's WebSocket protocol."""

import hmac
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Self

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.policy import METADATA_KEY, Announcement, Policy
from franka_vla_core.transport import wire
from franka_vla_core.transport.server_address import is_loopback
from franka_vla_policy.request import check_request

MAX_CLIENTS = 64
_SHUTDOWN_WAIT_S = 2.0
_logger = logging.getLogger(__name__)


class PolicyServer:
    """A WebSocket server of openpi's protocol, which listens while it is entered.

    Each connection has its own thread and its own `make_policy()`, and is sent `announcement`.
    So a slow inference stalls neither /healthz nor other clients, and policies that share one
    model must lock it. Port 0 picks a free port; `url` names it. A `host` that other computers can
    reach needs an `api_key`, or `admit_anyone`.
    """

    def __init__(
        self,
        make_policy: Callable[[], Policy],
        announcement: Announcement,
        host: str = "127.0.0.1",
        port: int = 0,
        api_key: str | None = None,
        *,
        admit_anyone: bool = False,
    ) -> None:
        self.announcement = announcement
        self.admit_anyone = admit_anyone
        self.host, self.port = host, port
        self._make_policy = make_policy
        self._authorization = None if api_key is None else wire.authorization(api_key)
        self._clients: set[ServerConnection] = set()

    @property
    def url(self) -> str:
        return _url(self.host, self.port)

    def __enter__(self) -> Self:
        if not (self._authorization or self.admit_anyone or is_loopback(self.host)):
            raise InputError(
                f"Anybody who can reach {self.host!r} could use this server. Give it an api_key, "
                "or admit_anyone=True on a network that you trust."
            )
        listener = _listen(self.host, self.port)
        self.port = listener.getsockname()[1]
        self._server = serve(
            self._converse,
            sock=listener,
            process_request=self._admit,
            origins=[None],  # Or any web page that the user opens could reach a loopback server.
            compression=None,
            ping_interval=None,
            close_timeout=_SHUTDOWN_WAIT_S,
            max_size=wire.MAX_REQUEST_BYTES,
            max_queue=1,
            logger=wire.SOCKET_LOGGER,
        )
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        """Hang up on every client, without waiting long for an inference that is under way."""
        closing = threading.Thread(target=self._server.shutdown, daemon=True)
        closing.start()
        for client in self._clients.copy():
            with suppress(OSError):
                client.socket.shutdown(socket.SHUT_RDWR)
        closing.join(_SHUTDOWN_WAIT_S)

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        if self._authorization is not None:
            given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
            if not hmac.compare_digest(given, self._authorization.encode()):
                return connection.respond(HTTPStatus.UNAUTHORIZED, "Wrong or missing API key.\n")
        if len(self._clients) >= MAX_CLIENTS:
            return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "Too many clients.\n")
        return None

    def _converse(self, connection: ServerConnection) -> None:
        self._clients.add(connection)
        try:
            with suppress(ConnectionClosed):
                self._answer_requests(connection)
        finally:
            self._clients.discard(connection)

    def _answer_requests(self, connection: ServerConnection) -> None:
        try:
            policy = self._make_policy()
        except Exception as error:
            connection.send(_error_frame(error))
            return
        connection.send(wire.pack({METADATA_KEY: self.announcement.model_dump(mode="json")}))
        timing: dict[str, float] = {}
        for frame in connection:
            start_s = time.perf_counter()
            connection.send(self._answer(policy, frame, timing))
            timing = {"prev_total_ms": (time.perf_counter() - start_s) * 1e3}

    def _answer(self, policy: Policy, frame: str | bytes, timing: dict[str, float]) -> str | bytes:
        """Return a reply, or the text that stands for an error in this protocol."""
        if isinstance(frame, str):
            return "The request is a text frame. Send a binary frame of openpi's msgpack."
        try:
            request = wire.unpack(frame)
        except wire.MalformedMessage as error:
            return f"The request is malformed: {error}."
        try:
            if self.announcement.contract is not None:
                check_request(self.announcement.contract.vectors, request)
            start_s = time.perf_counter()
            reply = policy.infer(request)
            spent = {"infer_ms": (time.perf_counter() - start_s) * 1e3}
            return wire.pack({"policy_timing": spent, **reply, "server_timing": spent | timing})
        except Exception as error:
            return _error_frame(error)


def require_free_address(host: str, port: int) -> None:
    """Refuse an address at which no server could listen now."""
    _listen(host, port).close()


def _url(host: str, port: int) -> str:
    return f"ws://{f'[{host}]' if ':' in host else host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port)[0]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on the unknown host {host!r}. Give --host an address of this computer."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot listen on {_url(host, port)}: {os.strerror(error.errno or 0).lower()}. "
            "Choose another --port or --host, or stop the server that is there."
        ) from error
    # A client that lost power would otherwise keep its place among the clients for ever.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    return listener


def _error_frame(error: Exception) -> str:
    """Tell the client the cause. A traceback stays in the server's own output."""
    if isinstance(error, FrankaVlaError):
        return str(error)
    _logger.error("The policy failed.", exc_info=error)
    return f"{type(error).__name__}: {error}"
