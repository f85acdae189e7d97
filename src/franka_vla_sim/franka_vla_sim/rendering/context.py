"""Starting OpenGL without a display."""

import os
from typing import Any

import moderngl

from franka_vla_core.errors import InputError

_MOST_DEVICES = 16
_LIBRARIES = {"libgl": "libGL.so.1", "libegl": "libEGL.so.1"}


def headless_context() -> moderngl.Context:
    """Return a context on the first EGL device that works. Drivers list GPUs before software."""
    # Mesa's software renderer can free a fence that one of its threads is still signalling, which
    # corrupts the heap (seen in 22.3). With no threads of its own, it draws in the caller's.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    causes = []
    for device in range(_MOST_DEVICES):
        settings: dict[str, Any] = {"backend": "egl", "device_index": device, **_LIBRARIES}
        try:
            return moderngl.create_context(require=330, standalone=True, **settings)
        except Exception as error:  # glcontext raises nothing narrower
            causes.append(error)
    raise InputError(
        f"OpenGL cannot start ({causes[0]}). On Debian or Ubuntu, install it with: "
        "sudo apt-get install libegl1 libgl1 libgl1-mesa-dri"
    )
