"""Refusing to continue a folder that was begun with other settings."""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from franka_vla_core.errors import InputError
from franka_vla_core.support.documents import differences

MAX_CHANGES_SHOWN = 3


def changed_settings(stored: Mapping[str, Any], asked: Mapping[str, Any]) -> list[str]:
    """Return a phrase for each value in which two dumped documents differ."""
    return [
        f"{key} is {_shown(there)} there and {_shown(here)} here"
        for key, there, here in differences(dict(stored), dict(asked))
    ]


def _shown(value: object) -> str:
    return "not set" if value is None else f"{value!s:.60}"


class OtherSettings(InputError):
    """A folder's contents cannot be continued with the settings that were given."""

    def __init__(self, folder: Path, changes: Iterable[str]) -> None:
        super().__init__(
            f"{folder} was made with other settings, and nothing in it was changed: "
            f"{'; '.join(islice(changes, MAX_CHANGES_SHOWN))}. "
            "Use its settings to continue, or give --out another folder."
        )
