"""A policy server's address, checked before anything connects to it."""

import ipaddress

from websockets.exceptions import InvalidURI
from websockets.uri import parse_uri

from franka_vla_core.errors import InputError


def server_host(url: str) -> str:
    """Return the host of a ws:// or wss:// address."""
    if "@" in url:
        raise InputError(
            "The server's address holds a user name or password, which would end up in the run's "
            "log. Leave it out, and give the server's key as the API key."
        )
    try:
        return parse_uri(url).host
    except (InvalidURI, ValueError) as error:
        raise InputError(
            f"{url!r:.200} is not a policy server's address. Write it as ws://HOST:PORT, "
            "for example ws://127.0.0.1:8000."
        ) from error


def is_loopback(host: str) -> bool:
    """Tell whether only this computer can be reached, or can connect, at `host`."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
