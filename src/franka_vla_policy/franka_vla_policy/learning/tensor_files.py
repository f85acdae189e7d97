"""Tensors on disk, always as safetensors: no file is ever unpickled."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from franka_vla_core.errors import InputError
from franka_vla_core.support.output import atomic_path


def write_tensors(path: Path, tensors: Mapping[str, Tensor], notes: dict[str, str]) -> None:
    copies, seen = {}, set()
    for name, each in tensors.items():
        place = (each.device, each.untyped_storage().data_ptr())
        # A copy parts tied weights, which the format refuses.
        copies[name] = each.detach().to("cpu", copy=place in seen).contiguous()
        seen.add(place)
    try:
        with atomic_path(path) as scratch:
            scratch.touch()
            usual_mode = scratch.stat().st_mode
            save_file(copies, scratch, notes)
            scratch.chmod(usual_mode)  # safetensors lets only the owner read, whatever the umask.
    except SafetensorError as error:
        raise OSError(f"{path.name}: {error}") from error


def read_notes(path: Path) -> dict[str, str]:
    with _opened(path) as file:
        return file.metadata() or {}


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return the tensors and the notes that were written with them."""
    with _opened(path) as file:
        return {name: file.get_tensor(name) for name in file.offset_keys()}, file.metadata() or {}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as file:
            yield file
    except (SafetensorError, OSError) as error:
        raise InputError(f"Cannot read {path} ({error}). Copy or download it again.") from error


@contextmanager
def fitting(path: Path) -> Iterator[None]:
    """Turn the failure to load another network's weights into a message."""
    try:
        yield
    except (RuntimeError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} holds the weights of another network ({' '.join(str(error).split()):.200}). "
            "Use the file that belongs to this policy and preset."
        ) from error
