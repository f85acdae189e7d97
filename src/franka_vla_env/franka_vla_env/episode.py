"""One stretch of streamed motion, step by step at the rig's rate. However it ends, it brakes."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from franka_vla_client.control.executor import UNCONFIRMED_REST, halting_on_error
from franka_vla_client.control.observing import fresh_frames
from franka_vla_client.control.streaming import TargetStream
from franka_vla_client.log.run_log import RunLog
from franka_vla_client.log.summary import Outcome, RunResult, RunSetup
from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.errors import Fault, PathBlocked, kind_of
from franka_vla_core.motion.chunk import checked_targets
from franka_vla_core.robot import ArmState
from franka_vla_core.support.arrays import FloatArray
from franka_vla_env.backend import EpisodeContext, RobotBackend

MAX_LATENESS_S = 0.1
"""Steps that fall behind by less catch up. After a longer pause, their rhythm starts anew."""
_VIDEO_PERIOD_S = 0.25

_logger = logging.getLogger(__name__)


class StreamedEpisode:
    """An episode that is given one target a step, at the rig's rate."""

    def __init__(
        self, backend: RobotBackend, context: EpisodeContext, commander: str, runs: Path | None
    ) -> None:
        """With `runs`, the episode is logged in the first free numbered folder there."""
        self.context, self._contract, self._robot = context, backend.contract, context.robot
        self._rig = backend.rig
        self._log = _run_log(runs, backend, context, commander) if runs else None
        self.stream = TargetStream(self._robot, self._rig, self._log)
        self.time_s = self._video_due_s = self._robot.now_s()
        """When the newest step was due."""
        self.is_over = False
        self.steps = self._targets = self._clamped = 0
        if self._log:
            self._log.state(self.state)
            if context.trace:
                self._log.event(self.time_s, "scene", **context.trace.record())

    @property
    def state(self) -> ArmState:
        return self.stream.executor.state

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Check the arm, unwatched until now. Whatever is raised inside ends the episode."""
        with halting_on_error(self._halt):
            self.stream.executor.tick()
            yield

    def act(self, action: FloatArray) -> None:
        """Guard and send joint targets and a gripper value in the rig's convention."""
        if self._log:
            self._log.chunk(self._robot.now_s(), action[None])
        # A delta has a meaning only within a chunk, so single targets are always absolute.
        chunk = checked_targets(action[None], self.stream.target_rad, self._rig)
        self.stream.send(chunk.targets_rad[0], chunk.openings_m[0])
        self._targets += 1
        self._clamped += chunk.clamped

    def act_unless_blocked(self, target_rad: FloatArray, gripper: float) -> None:
        """As `act`, but where the path is not free the arm stays, and only the gripper acts."""
        try:
            self.act(np.r_[target_rad, gripper])
        except PathBlocked:
            with suppress(PathBlocked):
                self.act(np.r_[self.stream.target_rad, gripper])

    def stop(self) -> None:
        """Stop as soon as the limits allow. The episode goes on."""
        with suppress(PathBlocked):  # Then the arm stops at the last target, on a checked path.
            self.stream.stop()

    def step(self) -> None:
        """Let the arm move until the next step is due."""
        now_s, step_s = self._robot.now_s(), self._rig.policy.step_s
        is_in_rhythm = now_s - (self.time_s + step_s) <= MAX_LATENESS_S
        self.time_s = (self.time_s if is_in_rhythm else now_s) + step_s
        self.stream.wait_until(self.time_s)
        self.steps += 1
        if self._log:
            command = np.r_[self.stream.target_rad, self.stream.opening_m]
            self._log.command(self.state.time_s, command)
            if self.context.trace:
                self._log.part_poses(self.state.time_s, self.context.trace.part_poses())

    def frames(self) -> dict[CameraName, CameraFrame]:
        frames = fresh_frames(self._robot, self._rig, self._contract)
        if self._log and not self.is_over and self.time_s >= self._video_due_s:
            self._video_due_s = self.time_s + _VIDEO_PERIOD_S
            images = {name: frame.rgb for name, frame in frames.items()}
            self._log.images(self.state.time_s, images, sent=False)
        return frames

    def end(self) -> None:
        """Brake, leave the gripper as it is, and confirm rest."""
        if not self.is_over and not self._halt(None):
            raise Fault(UNCONFIRMED_REST)

    def _halt(self, cause: BaseException | None) -> bool:
        self.is_over = True
        at_rest = self.stream.executor.halt(cause)
        if self._log:
            reason = (str(cause) or repr(cause)) if cause else ""
            fault = f"{reason} {'' if at_rest else UNCONFIRMED_REST}".strip() or None
            if fault:
                self._log.event(self._robot.now_s(), "fault", message=fault)
            result = RunResult(
                outcome="fault" if fault else self._outcome(),
                fault=fault,
                fault_kind=kind_of(cause) if fault else None,
                at_rest=at_rest,
                steps=self.steps,
                chunks=self._targets,
                clamped_targets=self._clamped,
            )
            logged = self._log.finish(result).result
            if logged != result:
                _logger.warning(logged.fault)
        return at_rest

    def _outcome(self) -> Outcome:
        if self.context.task is None:
            return "completed"
        return "succeeded" if self.context.succeeded() else "task_not_achieved"


def _run_log(runs: Path, backend: RobotBackend, context: EpisodeContext, commander: str) -> RunLog:
    setup = RunSetup(
        server="this computer",
        policy_label=commander,
        prompt=context.prompt,
        robot="simulated" if backend.is_simulated else "ros",
        mode="streamed",
        exec_horizon=None,
        real_time_chunking=False,
        task=context.task,
        seed=context.seed,
    )
    return RunLog(_new_folder(runs), backend.rig, context.robot.epoch_ns, setup)


def _new_folder(runs: Path) -> Path:
    """Making a folder claims it, even against the other processes of a vector environment."""
    runs.mkdir(parents=True, exist_ok=True)
    numbers = itertools.count()
    while True:
        folder = runs / f"{next(numbers):04d}"
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
