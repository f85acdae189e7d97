"""Starting OpenGL without a display."""

import moderngl

from franka_vla_core.errors import InputError

_MOST_DEVICES = 16


def headless_context() -> moderngl.Context:
    """Return a context on the first EGL device that works. Drivers list GPUs before software."""
    causes = []
    for device in range(_MOST_DEVICES):
        try:
            return moderngl.create_context(
                require=330,
                standalone=True,
                backend="egl",
                device_index=device,
                libgl="libGL.so.1",
                libegl="libEGL.so.1",
            )
        except Exception as error:  # glcontext raises nothing narrower
            causes.append(error)
    raise InputError(
        f"OpenGL cannot start ({causes[0]}). On Debian or Ubuntu, install it with: "
        "sudo apt-get install libegl1 libgl1 libgl1-mesa-dri"
    )
