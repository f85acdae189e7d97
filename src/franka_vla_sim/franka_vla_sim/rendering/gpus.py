"""Which NVIDIA GPUs this process may use."""

import os
import subprocess

from franka_vla_core.errors import InputError

VISIBLE_VARIABLE = "CUDA_VISIBLE_DEVICES"
_QUERY = ("nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader")


def visible_gpus() -> list[int]:
    """Return nvidia-smi's numbers of the GPUs in CUDA_VISIBLE_DEVICES, or else of all."""
    try:
        listing = subprocess.run(_QUERY, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        raise InputError(
            "Isaac Sim and cuRobo need an NVIDIA GPU, and nvidia-smi finds none. Install the "
            "driver or, in Docker, give --gpus all."
        ) from error
    return chosen_gpus(listing, os.environ.get(VISIBLE_VARIABLE))


def usable_gpus() -> list[int]:
    """Return the `visible_gpus`, or none on a machine where that would be an error."""
    try:
        return visible_gpus()
    except InputError:
        return []


def chosen_gpus(listing: str, choice: str | None) -> list[int]:
    """`listing` has a number and a UUID on each line, and `choice` has either between commas."""
    uuids = dict(line.split(", ") for line in listing.splitlines())
    chosen = []
    for entry in uuids if choice is None else map(str.strip, choice.split(",")):
        matches = [
            int(number)
            for number, uuid in uuids.items()
            if entry == number or (entry.startswith("GPU-") and uuid.startswith(entry))
        ]
        if len(matches) != 1:
            raise InputError(
                f"{VISIBLE_VARIABLE} is '{choice}', and the GPUs here are {', '.join(uuids)}. "
                "List some of those in it, or unset it."
            )
        chosen += matches
    return chosen


def environment_for(gpu: int) -> dict[str, str]:
    """Return the variables that confine a new process to one GPU, in nvidia-smi's numbering."""
    return {VISIBLE_VARIABLE: str(gpu), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
