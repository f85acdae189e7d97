"""Keeping Python's garbage collector from making a goal late.

A full collection stops every thread, for 40 ms with ROS loaded and far longer on a busy computer.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def set_aside_old_objects() -> None:
    """Collect now, and spare later collections all that survives. Call it with the arm at rest."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()


@contextmanager
def collection_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
