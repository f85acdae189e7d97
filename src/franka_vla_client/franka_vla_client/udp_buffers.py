"""This process's UDP sockets, which DDS opens: how much they hold, and what they have dropped.

A raw picture is hundreds of packets that arrive at once, and one that is lost loses the picture.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig

LARGER_BUFFERS = (
    "Give it larger UDP buffers: `sudo sysctl net.core.rmem_max=16777216 "
    "net.core.rmem_default=16777216`, and for Cyclone DDS the setting in docs/deployment.md. "
    "Then start again."
)
_BOOKKEEPING = 1.5
"""The kernel counts its own records of each packet against the buffer."""
_COMPRESSED_SHARE = 0.15


def dropped_datagrams() -> int:
    return sum(dropped for _, dropped in _sockets())


def require_room_for_images(rig: Rig) -> str:
    """Raise unless one picture of each camera fits at once. Call it with ROS started."""
    needed_bytes = 0.0
    for name in rig.policy.cameras:
        lens = rig.cameras[name].intrinsics
        share = _COMPRESSED_SHARE if rig.ros.cameras[name].compressed else 1
        needed_bytes += _BOOKKEEPING * share * 3 * lens.width * lens.height
    held_bytes = max((_size_bytes(descriptor) for descriptor, _ in _sockets()), default=0)
    sizes = f"{held_bytes / 1e6:.1f} MB, and the cameras' pictures need {needed_bytes / 1e6:.1f} MB"
    if held_bytes < needed_bytes:
        raise InputError(f"This computer's DDS buffers {sizes}. {LARGER_BUFFERS}")
    return sizes


def _size_bytes(descriptor: int) -> int:
    with socket.socket(fileno=os.dup(descriptor)) as copy:
        return copy.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)


def _sockets() -> Iterator[tuple[int, int]]:
    """Yield each one's file descriptor and its count of dropped datagrams."""
    dropped = {}
    for table in Path("/proc/self/net").glob("udp*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            dropped[f"socket:[{row[9]}]"] = int(row[-1])
    for link in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):  # It was closed meanwhile.
            if (name := str(link.readlink())) in dropped:
                yield int(link.name), dropped[name]
