"""Who may connect to the view."""

import socket
from contextlib import suppress
from http.client import HTTPConnection

import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from franka_vla_core.errors import InputError
from franka_vla_view.server import ViewServer


@pytest.fixture(scope="module")
def server():
    server = ViewServer(port=0)
    yield server
    server.stop()


def test_it_listens_on_loopback(server):
    assert server.url == f"http://127.0.0.1:{server.get_port()}"


@pytest.mark.parametrize(
    ("origin", "is_admitted"),
    [(None, True), ("own", True), ("http://site.example", False), ("null", False)],
)
def test_only_its_own_page_gets_a_socket(server, origin, is_admitted):
    origin, protocol = server.url if origin == "own" else origin, f"viser-v{viser.__version__}"
    address, received = server.url.replace("http", "ws"), b""
    with (
        suppress(InvalidStatus),
        connect(address, origin=origin, subprotocols=[protocol], proxy=None) as connection,
    ):
        received = connection.recv()
    assert bool(received) == is_admitted


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:9000", 200), ("[::1]:1", 200), ("site.example", 403)]
)
def test_a_strangers_name_for_this_computer_is_refused(server, host, status):
    connection = HTTPConnection("127.0.0.1", server.get_port())
    connection.request("GET", "/", headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()


def test_no_browser_can_have_a_tunnel_opened(server, monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("a tunnel"))
    assert server.request_share_url() is None


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        ViewServer(port=taken.getsockname()[1])
