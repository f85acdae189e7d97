"""viser's server, closed to other web sites and to viser's own sharing service."""

import io
import ipaddress
import socket
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from franka_vla_core.errors import InputError

USUAL_PORT = 8080
_MAX_MESSAGE_BYTES = 2**20
"""A browser sends only its camera's place and the values of the controls."""


class ViewServer(viser.ViserServer):
    """The page and its WebSocket, at `url`. Without a port it takes 8080, or else a free one."""

    def __init__(self, host: str = "127.0.0.1", port: int | None = None) -> None:
        listener = _listener(host, port)
        address, bound_port = listener.getsockname()[:2]
        self._is_local = ipaddress.ip_address(address).is_loopback
        shown = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else address
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{bound_port}"

        def guarded(handler: Any, *_address: object, process_request: Any, **options: Any) -> Any:
            options |= {"max_size": _MAX_MESSAGE_BYTES, "sock": listener}
            return serve(handler, process_request=self._admitting(process_request), **options)

        # viser has no setting for either the socket or who may connect.
        with patch("websockets.asyncio.server.serve", guarded), redirect_stdout(io.StringIO()):
            super().__init__(host, bound_port, label="franka-vla", verbose=False)

    def request_share_url(self, verbose: bool = True) -> None:
        """Any browser may ask for this, and viser would open a tunnel to the internet."""

    def _admitting(
        self, answer: Callable[[ServerConnection, Request], Response | None]
    ) -> Callable[[ServerConnection, Request], Response | None]:
        def admit(connection: ServerConnection, request: Request) -> Response | None:
            if self._is_from_our_page(request):
                return answer(connection, request)
            return connection.respond(HTTPStatus.FORBIDDEN, f"Open the view at {self.url}.\n")

        return admit

    def _is_from_our_page(self, request: Request) -> bool:
        """Or any page that the user opens could watch the lab through a loopback server."""
        try:
            (host,) = request.headers.get_all("Host")
            if any(urlsplit(each).netloc != host for each in request.headers.get_all("Origin")):
                return False
            # A stranger's domain can be made to resolve to this computer.
            name = urlsplit(f"//{host}").hostname or ""
            own_names = ["localhost", *[socket.gethostname().lower()] * (not self._is_local)]
            return name.removesuffix(".local") in own_names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _listener(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not host.strip():
        raise InputError("--host is empty. Give one of this computer's addresses.")
    if port is None:
        with suppress(OSError):
            return socket.create_server((host, USUAL_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except OSError as error:
        raise InputError(
            f"The view cannot listen: {error.strerror}. Give --host one of this computer's "
            "addresses, and --port a free one."
        ) from error
