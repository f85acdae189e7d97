"""How experts and grasp trials close and open a hand: along its pinch, by one number.

That number is the half width between the fingertips, as a gripper's opening is.
"""

from collections.abc import Callable, Iterator

import numpy as np

from franka_vla_core.embodiment.embodiment import Embodiment
from franka_vla_core.support.arrays import FloatArray

SQUEEZE_M = 0.011
"""Each side is sent this far into what it holds, and its motors' springs make the force."""
_SAMPLES = 400


def closing(from_m: float, step_m: float, touches: Callable[[], bool]) -> Iterator[float]:
    """Yield openings until both sides have touched and squeeze, or the fingertips do."""
    opening_m = from_m
    while opening_m > 0 and not touches():
        opening_m = max(opening_m - step_m, 0)
        yield opening_m
    yield from _between(opening_m, opening_m - SQUEEZE_M, step_m)


def opening(robot: Embodiment, from_m: float, step_m: float) -> Iterator[float]:
    return _between(from_m, robot.finger_travel_m, step_m)


def pinch_command_m(robot: Embodiment, fingers_rad: FloatArray) -> float:
    """Return the opening whose posture is nearest to these finger joints, squeezes included."""
    openings_m = np.linspace(-SQUEEZE_M, robot.finger_travel_m, _SAMPLES)
    apart_rad = np.linalg.norm(robot.pinch_rad(openings_m).T - fingers_rad, axis=1)
    return float(openings_m[apart_rad.argmin()])


def _between(from_m: float, to_m: float, step_m: float) -> Iterator[float]:
    steps = max(int(np.ceil(abs(to_m - from_m) / step_m)), 1)
    yield from np.linspace(from_m, to_m, steps + 1)[1:].tolist()
