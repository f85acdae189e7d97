"""Logging when the arm stands still, and what it waits for."""

from franka_vla_client.log.run_log import RunLog
from franka_vla_core.motion.course import Course


class IdleWindows:
    """A record of when the arm stood still, and of what it was waiting for."""

    def __init__(self, log: RunLog, start_s: float, total_steps: int) -> None:
        self._log, self._total_steps = log, total_steps
        self._reason: str | None = "start"
        self._since_s = start_s

    def update(self, course: Course, now_s: float) -> None:
        timing = course.plan.timing
        at_end = timing.place_at(now_s) >= course.plan.path.end
        if not timing.rests_at(now_s):
            self.change(None, now_s)
        elif course.due_change(now_s):
            self.change("gripper", now_s)
        elif at_end and 0 < course.last_step < self._total_steps:
            self.change("policy", now_s)
        # Otherwise the wait is over, and its window lasts until the next goal's overlap has passed.

    def change(self, reason: str | None, now_s: float) -> None:
        if reason == self._reason:
            return
        if self._reason and now_s > self._since_s:
            self._log.event(now_s, "idle", start_s=self._since_s, reason=self._reason)
        self._reason, self._since_s = reason, now_s
