"""The rollout loop: observe, ask, splice, and stop safely whatever happens."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from franka_vla_client.conversation import Answer, Conversation, Counterpart
from franka_vla_client.driver import UNCONFIRMED_REST, Driver
from franka_vla_client.idle import IdleWindows
from franka_vla_client.run_log import RunLog
from franka_vla_client.summary import Outcome, RunResult
from franka_vla_core.arrays import FloatArray
from franka_vla_core.errors import FrankaVlaError, kind_of
from franka_vla_core.rig import Rig
from franka_vla_core.robot import ArmState, Robot

Mode = Literal["continuous", "blocking"]

_LATENCY_MARGIN = 1.3
_BRAKING_S = 0.45
"""A chunk must be spliced in before the arm starts to brake for the end of the last one."""


@dataclass(frozen=True)
class Tick:
    """The loop's view of one instant."""

    state: ArmState
    command: FloatArray
    """The policy's target now being played: 7 joints and one finger's opening."""
    step: int
    total_steps: int


@dataclass(frozen=True)
class Schedule:
    steps: int
    mode: Mode = "continuous"
    exec_horizon: int | None = None
    succeeded: Callable[[], bool] | None = None
    """Ends the run as soon as it is true."""


class Rollout:
    """One run of a policy on a robot."""

    def __init__(
        self,
        robot: Robot,
        rig: Rig,
        counterpart: Counterpart,
        schedule: Schedule,
        log: RunLog,
        stop: threading.Event,
    ) -> None:
        self._robot, self._schedule, self._log = robot, schedule, log
        self.driver = Driver(robot, rig, stop, log)
        self._conversation = Conversation(counterpart, robot, rig, log, stop)
        self._idle = IdleWindows(log, robot.now_s(), schedule.steps)
        self._playing: Answer | None = None
        self._asked_at_step = -math.inf
        self._chunks = self._clamped = 0
        state = self.driver.state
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
            if not self.driver.halt(error):
                error.add_note(UNCONFIRMED_REST)
            raise
        ended_s = self._robot.now_s()
        at_rest = self.driver.halt(fault)
        message = " ".join(filter(None, [str(fault or ""), "" if at_rest else UNCONFIRMED_REST]))
        self._idle.change(None, ended_s)
        if message:
            self._log.event(ended_s, "fault", message=message)
        return RunResult(
            outcome=outcome if at_rest else "fault",
            fault=message or None,
            fault_kind=kind_of(fault) if message else None,
            at_rest=at_rest,
            steps=round(self.driver.course.step_at(self._robot.now_s())),
            chunks=self._chunks,
            clamped_targets=self._clamped,
        )

    def _loop(self, on_tick: Callable[[Tick], None] | None) -> Outcome:
        driver, schedule = self.driver, self._schedule
        while True:
            driver.tick()
            tick = self._record()
            if on_tick:
                on_tick(tick)
            if schedule.succeeded and schedule.succeeded():
                return "succeeded"
            self._conversation.require_server()
            if driver.course.last_step < schedule.steps:
                self._converse(tick.step)
            elif driver.is_finished:
                return "task_not_achieved" if schedule.succeeded else "completed"
            self._idle.update(driver.course, self._robot.now_s())
            driver.wait()

    def _converse(self, step: int) -> None:
        if not self._conversation.is_waiting and self._should_ask(step):
            self._asked_at_step = step
            self._conversation.ask(self.driver.state, self.driver.course, self._playing)
            return
        answer = self._conversation.answer()
        if answer:
            self._play(answer)

    def _should_ask(self, step: int) -> bool:
        if self.driver.is_finished or self._playing is None:
            return True
        if self._schedule.mode == "blocking" or step <= self._asked_at_step:
            return False
        needed_s = _LATENCY_MARGIN * self._conversation.expected_latency_s + _BRAKING_S
        return self.driver.course.plan.path_ends_s - self.driver.handover().free_from_s < needed_s

    def _play(self, answer: Answer) -> None:
        driver, schedule = self.driver, self._schedule
        if not driver.steer(
            lambda handover: driver.course.with_chunk(
                answer.chunk, answer.seen, handover, schedule.exec_horizon, schedule.steps
            )
        ):
            return
        course = driver.course
        self._playing = answer
        self._chunks += 1
        self._clamped += answer.chunk.clamped
        rows = np.column_stack([answer.chunk.targets_rad, answer.chunk.openings_m])
        past = int(course.plan.path.steps[0])
        self._commands = {step: row for step, row in self._commands.items() if step >= past}
        for row in range(course.skipped_steps, course.last_step - course.chunk_origin):
            self._commands[course.chunk_origin + row + 1] = rows[row]
        self._log.event(self._robot.now_s(), "splice", skipped_steps=course.skipped_steps)

    def _record(self) -> Tick:
        state = self.driver.state
        step = math.ceil(self.driver.course.step_at(state.time_s))
        command = self._commands[step]
        self._log.command(state.time_s, command)
        return Tick(state, command, step, self._schedule.steps)
