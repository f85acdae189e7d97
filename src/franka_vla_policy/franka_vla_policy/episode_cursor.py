"""Finding the frame of a recorded episode that an arm has reached.

The client slows the path and asks while the arm moves, so neither the clock nor the number of
requests says where the arm is. Its state does, except where the episode passes a pose twice.
"""

import numpy as np

from franka_vla_core.arrays import BoolArray, FloatArray

TRACKING_RAD = 0.01
"""How far from the recorded path a joint may be."""
STILL_RAD = 0.001
"""Poses this close count as one."""
FINGER_WEIGHT_RAD_M = 5.0
"""Makes the fingers tell the way down to an object from the way up with it."""
VISIBLE_TRAVEL_M = 0.002
_REPEATS_BEFORE_MOVING_ON = 2


class EpisodeCursor:
    """Follows one arm through joints (frames, 7), openings (frames,) and commands to be closed.

    It never goes back. `reach` is how many frames the arm is given at a time.
    """

    def __init__(
        self, joints_rad: FloatArray, opening_m: FloatArray, closed: BoolArray, reach: int
    ) -> None:
        self._joints_rad, self._opening_m, self._reach = joints_rad, opening_m, reach
        self._changes: list[int] = (np.flatnonzero(np.diff(closed)) + 1).tolist()
        steps_rad = np.linalg.norm(np.diff(joints_rad, axis=0), axis=1)
        self._spacing_rad = np.maximum(np.r_[0, steps_rad], np.r_[steps_rad, 0])
        self._frame = 0
        self._served_until = 0
        self._last_joints_rad = np.full(joints_rad.shape[1], np.inf)
        self._repeats = 0

    def advance(self, joints_rad: FloatArray, opening_m: float) -> int:
        """Return the frame that the arm is at."""
        distance_rad = np.linalg.norm(self._joints_rad - joints_rad, axis=1)
        last = self._last_allowed(distance_rad, opening_m)
        cost_rad = distance_rad + FINGER_WEIGHT_RAD_M * np.abs(self._opening_m - opening_m)
        frame = self._first_match(cost_rad, last)
        pause_end = self._last_near(self._joints_rad[frame], STILL_RAD, frame, last)
        # The gripper may have set off unseen, and a chunk that began earlier would reverse it.
        frame = next((each for each in self._changes if frame <= each <= pause_end), frame)

        moved = np.abs(joints_rad - self._last_joints_rad).max() > STILL_RAD
        self._repeats = 0 if moved or frame > self._frame else self._repeats + 1
        if self._repeats >= _REPEATS_BEFORE_MOVING_ON:
            frame = self._last_near(joints_rad, TRACKING_RAD, pause_end, last)
        self._frame, self._served_until = frame, frame + self._reach
        self._last_joints_rad = joints_rad
        return frame

    def _last_allowed(self, distance_rad: FloatArray, opening_m: float) -> int:
        """Return the frame of the first gripper change that is still to be made, or the last."""
        frames = len(distance_rad)
        for change, end in zip(self._changes, [*self._changes[1:], frames], strict=False):
            if change < self._frame or self._fingers_show(change, end, opening_m):
                continue
            # Mock hardware's fingers never move, and the arm goes on all the same.
            before_rad = distance_rad[self._frame : change + 1].min()
            after_rad = distance_rad[change : self._served_until + 1].min(initial=np.inf)
            if before_rad - after_rad < 2 * TRACKING_RAD + self._spacing_rad[change:end].max():
                return change
        return frames - 1

    def _fingers_show(self, change: int, end: int, opening_m: float) -> bool:
        """Tell whether the fingers have made half of the travel that follows a gripper change."""
        travels_m = self._opening_m[change : end + 1] - self._opening_m[change]
        travel_m = travels_m[np.abs(travels_m).argmax()]
        if abs(travel_m) < VISIBLE_TRAVEL_M:
            return change == self._frame
        return bool((opening_m - self._opening_m[change]) / travel_m > 0.5)

    def _first_match(self, cost_rad: FloatArray, last: int) -> int:
        """Return the best frame of the first pass that matches about as well as any."""
        ahead = slice(self._frame, last + 1)
        cost_rad = cost_rad[ahead]
        matches = cost_rad <= cost_rad.min() + TRACKING_RAD + self._spacing_rad[ahead] / 2
        first = int(matches.argmax())
        return self._frame + first + int(cost_rad[first:][: _leading(matches[first:])].argmin())

    def _last_near(self, joints_rad: FloatArray, within_rad: float, first: int, last: int) -> int:
        """Return the last frame up to which the episode stays near a pose after `first`."""
        apart_rad = np.abs(self._joints_rad[first + 1 : last + 1] - joints_rad).max(axis=1)
        return first + _leading(apart_rad <= within_rad)


def _leading(flags: BoolArray) -> int:
    """Count the true values before the first false one."""
    return int(np.logical_and.accumulate(flags).sum())
