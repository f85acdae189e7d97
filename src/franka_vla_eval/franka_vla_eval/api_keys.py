"""Which API key each server gets. No key goes to a server that it was not given for."""

import os
import re
import sys
from collections.abc import Mapping, Sequence

from franka_vla_core.command_line import API_KEY_VARIABLE
from franka_vla_core.errors import InputError
from franka_vla_eval.contenders import named_address

_FOR_EACH = (
    f"Name each server, and give its key in {API_KEY_VARIABLE}_NAME or as --server-key NAME=KEY."
)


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
