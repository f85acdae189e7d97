"""Finding the frame of a recorded episode that an arm has reached.

The client slows the path and asks while the arm moves, so neither the clock nor the number of
requests says where the arm is. Its state does, except where the episode passes a pose twice.
"""

from itertools import pairwise

import numpy as np

from franka_vla_core.support.arrays import BoolArray, FloatArray, IntArray

TRACKING_RAD = 0.01
"""How far from the recorded path a joint may be."""
STILL_RAD = 0.001
"""Poses this close count as one."""
FINGER_WEIGHT_RAD_M = 5.0
"""Makes the fingers tell the way down to an object from the way up with it."""
VISIBLE_TRAVEL_M = 0.002
_REPEATS_BEFORE_MOVING_ON = 2


class EpisodeCursor:
    """The frame of a recorded episode that one arm has reached. It never goes back.

    The episode is its joints (frames, n), its openings (frames,), and whether each frame commands
    the gripper to be `closed`. `reach` is how many frames the arm is given at a time.
    """

    def __init__(
        self, joints_rad: FloatArray, opening_m: FloatArray, closed: BoolArray, reach: int
    ) -> None:
        self._joints_rad, self._opening_m, self._reach = joints_rad, opening_m, reach
        changes: list[int] = (np.flatnonzero(np.diff(closed)) + 1).tolist()
        self._travels_m = {
            change: float(max(opening_m[change : end + 1] - opening_m[change], key=abs))
            for change, end in pairwise([*changes, len(closed)])
        }
        """For the frame of each gripper change, how far the fingers then moved."""
        steps_rad = np.linalg.norm(np.diff(joints_rad, axis=0), axis=1)
        self._spacing_rad = np.maximum(np.r_[0, steps_rad], np.r_[steps_rad, 0])
        self._frame = 0
        self._served_until = 0
        self._last_joints_rad = np.full(joints_rad.shape[1], np.inf)
        self._repeats = 0

    def advance(self, joints_rad: FloatArray, opening_m: float) -> IntArray:
        """Return `reach` frames from the one that the arm is at, padded with their last."""
        distance_rad = np.linalg.norm(self._joints_rad - joints_rad, axis=1)
        last = self._last_allowed(distance_rad, opening_m)
        cost_rad = distance_rad + FINGER_WEIGHT_RAD_M * np.abs(self._opening_m - opening_m)
        frame = self._first_match(cost_rad, last)
        pause_end = self._last_near(self._joints_rad[frame], STILL_RAD, frame, last)
        reached = self._last_near(joints_rad, TRACKING_RAD, pause_end, last)
        # The gripper may have set off unseen, and a chunk that began earlier would reverse it.
        frame = next((each for each in self._travels_m if frame <= each <= reached), frame)

        moved = np.abs(joints_rad - self._last_joints_rad).max() > STILL_RAD
        self._repeats = 0 if moved or frame > self._frame else self._repeats + 1
        if self._repeats >= _REPEATS_BEFORE_MOVING_ON:
            frame = reached
        frames = np.minimum(np.arange(frame, frame + self._reach), self._next_stop(frame))
        self._frame, self._served_until = frame, int(frames[-1])
        self._last_joints_rad = joints_rad
        return frames

    def _last_allowed(self, distance_rad: FloatArray, opening_m: float) -> int:
        """Return the frame of the first gripper change that is still to be made, or the last."""
        for change, travel_m in self._travels_m.items():
            if abs(travel_m) < VISIBLE_TRAVEL_M:
                made = change == self._frame
            else:
                made = (opening_m - self._opening_m[change]) / travel_m > 0.5
            if change >= self._frame and not made and not self._is_past(change, distance_rad):
                return change
        return len(distance_rad) - 1

    def _is_past(self, change: int, distance_rad: FloatArray) -> bool:
        """Tell by the joints alone, since mock hardware's fingers never move."""
        served = slice(change, self._served_until + 1)
        after_rad = (distance_rad[served] + self._spacing_rad[served] / 2).min(initial=np.inf)
        return bool(after_rad + 2 * TRACKING_RAD < distance_rad[self._frame : change + 1].min())

    def _next_stop(self, frame: int) -> int:
        """A gripper change that the state does not show is known only by a request made there."""
        for change, travel_m in self._travels_m.items():
            if change > frame and abs(travel_m) < VISIBLE_TRAVEL_M:
                return change
        return len(self._joints_rad) - 1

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
