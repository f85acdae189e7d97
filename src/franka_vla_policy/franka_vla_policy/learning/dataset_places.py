"""Finding the datasets that a checkpoint was trained on, which it names without their paths."""

import glob
import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from franka_vla_core.errors import InputError
from franka_vla_core.support.output import atomic_path, cache_folder
from franka_vla_data.reader import Dataset
from franka_vla_policy.learning.demonstrations import fingerprint
from franka_vla_policy.learning.manifest import Source

_LEVELS_ABOVE = 2


def remember_dataset(source: Source, dataset: Path) -> None:
    """Note in the user's cache where a dataset lies. Training does not depend on it."""
    with suppress(OSError, RuntimeError), atomic_path(_note(source)) as scratch:
        scratch.write_bytes(os.fsencode(dataset.resolve()))


def find_dataset(source: Source, checkpoint: Path) -> Path | None:
    """Return a dataset that begins with the very episodes that the checkpoint was trained on."""
    for place in dict.fromkeys(_places(source, checkpoint)):
        with suppress(InputError, OSError):
            if fingerprint(Dataset(place), source.episodes) == source.fingerprint:
                return place
    return None


def _places(source: Source, checkpoint: Path) -> Iterator[Path]:
    if source.path.is_absolute():  # As the first release stored it.
        yield source.path
    with suppress(OSError, RuntimeError):
        yield Path(os.fsdecode(_note(source).read_bytes()))
    for folder in (*checkpoint.resolve().parents[:_LEVELS_ABOVE], Path.cwd()):
        yield folder / source.path.name
        with suppress(OSError, ValueError):
            yield from sorted(folder.glob(f"*/{glob.escape(source.path.name)}"))


def _note(source: Source) -> Path:
    # A checkpoint from elsewhere must not choose which file is read here.
    return cache_folder("datasets") / hashlib.sha256(source.fingerprint.encode()).hexdigest()
