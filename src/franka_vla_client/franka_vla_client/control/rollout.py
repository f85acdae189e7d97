"""The rollout loop: observe, ask, splice, and stop safely whatever happens."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from franka_vla_client.control.control_log import ControlLog
from franka_vla_client.control.executor import UNCONFIRMED_REST, MotionExecutor
from franka_vla_client.control.policy_session import CheckedReply, PolicyConfig, PolicySession
from franka_vla_client.log.summary import Outcome, RunResult
from franka_vla_core.errors import FrankaVlaError, PathBlocked, kind_of
from franka_vla_core.motion.state import MotionState
from franka_vla_core.rig import Rig
from franka_vla_core.robot import ArmState, Robot
from franka_vla_core.support.arrays import FloatArray

Mode = Literal["continuous", "blocking"]

_LATENCY_MARGIN = 1.3
_BRAKING_S = 0.45
"""A chunk must be spliced in before the arm starts to brake for the end of the last one."""


class IdleWindows:
    """A record of when the arm stood still, and of what it was waiting for."""

    def __init__(self, log: ControlLog, start_s: float, total_steps: int) -> None:
        self._log, self._total_steps = log, total_steps
        self._reason: str | None = "start"
        self._since_s = start_s

    def update(self, motion: MotionState, now_s: float) -> None:
        timing = motion.plan.timing
        at_end = timing.s_at(now_s) >= motion.plan.path.end
        if not timing.rests_at(now_s):
            self.change(None, now_s)
        elif motion.due_change(now_s):
            self.change("gripper", now_s)
        elif at_end and 0 < motion.last_step < self._total_steps:
            self.change("policy", now_s)
        # Otherwise the wait is over, and its window lasts until the next goal's overlap has passed.

    def change(self, reason: str | None, now_s: float) -> None:
        if reason == self._reason:
            return
        if self._reason and now_s > self._since_s:
            self._log.event(now_s, "idle", start_s=self._since_s, reason=self._reason)
        self._reason, self._since_s = reason, now_s


@dataclass(frozen=True)
class Tick:
    """The loop's view of one instant."""

    state: ArmState
    command: FloatArray
    """The policy's target now being played: the joints and one finger's opening."""
    step: int
    total_steps: int


@dataclass(frozen=True)
class Schedule:
    """How many steps a run plays, and when it asks the policy."""

    steps: int
    mode: Mode = "continuous"
    exec_horizon: int | None = None
    succeeded: Callable[[], bool] | None = None
    """Ends the run as soon as it is true."""
    is_over: Callable[[], bool] | None = None
    """Does so too, where nothing can judge success."""


class Rollout:
    """One run of a policy on a robot."""

    def __init__(
        self,
        robot: Robot,
        rig: Rig,
        config: PolicyConfig,
        schedule: Schedule,
        log: ControlLog,
        stop: threading.Event,
    ) -> None:
        self._robot, self._schedule, self._log = robot, schedule, log
        self.executor = MotionExecutor(robot, rig, stop, log)
        self._session = PolicySession(config, robot, rig, log, stop)
        self._idle = IdleWindows(log, robot.now_s(), schedule.steps)
        self._playing: CheckedReply | None = None
        self._asked_at_step = -math.inf
        self._chunks = self._clamped = 0
        state = self.executor.state
        self._commands = {0: np.r_[robot.held_position_rad(), state.fingers_m.mean()]}
        log.state(state)

    def run(self, on_tick: Callable[[Tick], None] | None = None) -> RunResult:
        """Play the policy. However that ends, the arm is braked before this returns or raises."""
        fault: FrankaVlaError | None = None
        try:
            outcome = self._loop(on_tick)
        except FrankaVlaError as error:
            fault, outcome = error, "fault"
        except BaseException as error:
            if not self.executor.halt(error):
                error.add_note(UNCONFIRMED_REST)
            raise
        ended_s = self._robot.now_s()
        at_rest = self.executor.halt(fault)
        message = " ".join(filter(None, [str(fault or ""), "" if at_rest else UNCONFIRMED_REST]))
        self._idle.change(None, ended_s)
        if message:
            self._log.event(ended_s, "fault", message=message)
        return RunResult(
            outcome=outcome if at_rest else "fault",
            fault=message or None,
            fault_kind=kind_of(fault) if message else None,
            at_rest=at_rest,
            steps=round(self.executor.motion.step_at(self._robot.now_s())),
            chunks=self._chunks,
            clamped_targets=self._clamped,
        )

    def _loop(self, on_tick: Callable[[Tick], None] | None) -> Outcome:
        executor, schedule = self.executor, self._schedule
        while True:
            executor.tick()
            tick = self._record()
            if on_tick:
                on_tick(tick)
            if schedule.succeeded and schedule.succeeded():
                return "succeeded"
            if schedule.is_over and schedule.is_over():
                return "completed"
            self._session.require_server()
            self._session.watch(executor.state, executor.motion)
            if executor.motion.last_step < schedule.steps:
                self._ask_or_play(tick.step)
            elif executor.is_finished:
                return "task_not_achieved" if schedule.succeeded else "completed"
            self._idle.update(executor.motion, self._robot.now_s())
            executor.wait()

    def _ask_or_play(self, step: int) -> None:
        if not self._session.is_waiting and self._should_ask(step):
            self._asked_at_step = step
            self._session.ask(self.executor.state, self.executor.motion, self._playing)
            return
        answer = self._session.answer()
        if answer:
            self._play(answer)

    def _should_ask(self, step: int) -> bool:
        if self.executor.is_finished or self._playing is None:
            return True
        if self._schedule.mode == "blocking" or step <= self._asked_at_step:
            return False
        needed_s = _LATENCY_MARGIN * self._session.expected_latency_s + _BRAKING_S
        return (
            self.executor.motion.plan.path_ends_s - self.executor.handover().free_from_s < needed_s
        )

    def _play(self, answer: CheckedReply) -> None:
        executor, schedule = self.executor, self._schedule
        rows = answer.chunk.rows
        try:
            if not executor.steer(
                lambda handover: executor.motion.with_chunk(
                    answer.chunk, answer.seen, handover, schedule.exec_horizon, schedule.steps
                )
            ):
                return
        except PathBlocked:
            self._session.log_refused(rows)
            raise
        motion = executor.motion
        self._playing = answer
        self._chunks += 1
        self._clamped += answer.chunk.clamped
        past = int(motion.plan.path.steps[0])
        self._commands = {step: row for step, row in self._commands.items() if step >= past}
        for row in range(motion.skipped_steps, motion.last_step - motion.chunk_origin):
            self._commands[motion.chunk_origin + row + 1] = rows[row]
        self._log.event(self._robot.now_s(), "splice", skipped_steps=motion.skipped_steps)

    def _record(self) -> Tick:
        state = self.executor.state
        step = math.ceil(self.executor.motion.step_at(state.time_s))
        command = self._commands[step]
        self._log.command(state.time_s, command)
        return Tick(state, command, step, self._schedule.steps)
