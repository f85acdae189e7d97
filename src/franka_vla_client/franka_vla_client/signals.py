"""Turning Ctrl-C and SIGTERM into a request to stop, so that they never cut a braking short."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """Yield an event that is set by Ctrl-C, SIGTERM or a closed terminal. Main thread only."""
    stop = threading.Event()
    previous = [signal.signal(number, lambda *_: stop.set()) for number in _STOP_SIGNALS]
    try:
        yield stop
    finally:
        for number, handler in zip(_STOP_SIGNALS, previous, strict=True):
            signal.signal(number, handler)
