"""Writing results without destroying earlier ones."""

import fcntl
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from franka_vla_core.errors import InputError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, whole, only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}.partial")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def keep_copy(path: Path) -> Path:
    """Copy the file to the next of `NAME.1.bak`, `NAME.2.bak`... beside it, and return that."""
    pattern = re.compile(rf"{re.escape(path.name)}\.(\d+)\.bak")
    found = (pattern.fullmatch(other.name) for other in path.parent.iterdir())
    number = max((int(match[1]) for match in found if match), default=0) + 1
    copy = path.with_name(f"{path.name}.{number}.bak")
    with atomic_path(copy) as scratch:
        shutil.copy2(path, scratch)
    return copy


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Wait until no other process of ours is between reading this file and replacing it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f".{path.name}.lock")
    while True:
        with lock.open("a") as handle:
            fcntl.flock(handle, fcntl.LOCK_EX)
            # Each holder removes the lock file, so the one that we waited on may be gone.
            try:
                if not os.path.samestat(os.fstat(handle.fileno()), lock.stat()):
                    continue
            except FileNotFoundError:
                continue
            try:
                yield
            finally:
                lock.unlink(missing_ok=True)
            return


def cache_folder(kind: str) -> Path:
    """Return where one kind of file is kept in the user's cache."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "franka-vla" / kind


def dated_folder(command: str) -> Path:
    """Return where a command writes if it is given no --out."""
    return Path("out") / f"{command}-{datetime.now():%Y%m%d-%H%M%S}"


def require_unused_folder(folder: Path) -> None:
    """Refuse a path that is anything but missing or an empty folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} is already in use, and nothing in it was changed. "
            "Give --out a new or empty folder."
        )


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Keep every other process of ours from changing the folder."""
    # The kernel drops this lock when its process dies, so it is never stale.
    handle = os.open(root, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another process is using {root}, and nothing in it was changed. "
                "Wait for it to end, or choose another folder."
            ) from None
        yield
    finally:
        os.close(handle)
