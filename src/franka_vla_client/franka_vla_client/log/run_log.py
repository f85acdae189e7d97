"""What the control loop records of a run, and the folder that it leaves."""

import io
import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from franka_vla_client.log import log_format
from franka_vla_client.log.log_format import NO_VALUES, LogHeader, encode
from franka_vla_client.log.summary import LOG_NAME, RunResult, RunSetup, RunSummary
from franka_vla_client.log.writer import LogWriter
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.errors import Fault, FrankaVlaError
from franka_vla_core.motion.trajectory import NANOSECONDS, Trajectory
from franka_vla_core.rig import Rig
from franka_vla_core.robot import ArmState
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_core.support.output import require_unused_folder

REQUEST_JPEG_QUALITY = 92
VIDEO_JPEG_QUALITY = 75
VIDEO_SIDE_PIXELS = 320


class RunLog:
    """A run's log while it is written.

    Times are `Robot.now_s` seconds. Each call copies its arguments and returns at once.

    A failure to write is raised as a `Fault`, once, by `chunk` or by `images` of a request. Those
    two come only before new motion, so no call made while braking ever raises.
    """

    def __init__(self, folder: Path, rig: Rig, epoch_ns: int, setup: RunSetup) -> None:
        require_unused_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._header = LogHeader.of_run(rig, epoch_ns, setup)
        self._arm_names = list(rig.embodiment.joint_names)
        self._has_force = setup.robot == "simulated" or rig.force_topic is not None
        self._names = [*self._arm_names, *rig.arm.finger_names]
        self._failure_raised = False
        records = {
            log_format.HEADER_RECORD: self._header.model_dump_json(
                exclude=None if self._header.robot else {"robot"}
            ),
            log_format.RIG_RECORD: rig.without_paths().model_dump_json(),
        }
        self._writer = LogWriter(folder / LOG_NAME, records)

    def state(self, state: ArmState) -> None:
        positions = np.concatenate([state.joints_rad, state.fingers_m], dtype=np.float64)
        velocities = np.concatenate([state.velocities_rad_s, (0.0, 0.0)])
        self._joints(log_format.STATE, state.time_s, self._names, positions, velocities)
        if self._has_force:
            force = partial(encode, log_format.FORCE, float(state.external_force_n))
            self._writer.put(log_format.FORCE, self._time_ns(state.time_s), force)

    def command(self, time_s: float, target: FloatArray) -> None:
        """Record the policy's target being played: the joints and one finger's opening in m."""
        positions = np.concatenate([target, target[-1:]], dtype=np.float64)
        self._joints(log_format.COMMAND, time_s, self._names, positions)

    def reference(self, time_s: float, joints_rad: FloatArray) -> None:
        positions = np.array(joints_rad, np.float64)
        self._joints(log_format.REFERENCE, time_s, self._arm_names, positions)

    def goal(self, time_s: float, goal: Trajectory) -> None:
        """Record a goal at the time it was handed to the controller."""
        self._trajectory(log_format.GOAL, time_s, goal)

    def rejected_goal(self, time_s: float, goal: Trajectory) -> None:
        self._trajectory(log_format.REJECTED_GOAL, time_s, goal)

    def chunk(self, time_s: float, actions: ArrayLike) -> None:
        """Record a reply's actions as they came: any 2-D array of numbers."""
        values = np.array(actions, np.float64)
        message = partial(log_format.encode_rows, log_format.CHUNK, values)
        self._writer.put(log_format.CHUNK, self._time_ns(time_s), message, values.nbytes)
        self._raise_failure_once()

    def part_poses(self, time_s: float, poses: FloatArray) -> None:
        message = partial(log_format.encode_rows, log_format.PARTS, poses.reshape(-1, 16).copy())
        self._writer.put(log_format.PARTS, self._time_ns(time_s), message, poses.nbytes)

    def images(self, time_s: float, images: Mapping[CameraName, RgbImage], sent: bool) -> None:
        """Record a request's images, or frames for the video, which a slow disk goes without."""
        if not sent and self._writer.is_behind:
            return
        time_ns = self._time_ns(time_s)
        for name, image in images.items():
            topic = log_format.IMAGE.format(purpose="request" if sent else "video", camera=name)
            message = partial(_encode_image, topic, time_ns, name, image.copy(), sent)
            self._writer.put(topic, time_ns, message, image.nbytes)
        if sent:
            self._raise_failure_once()

    def event(self, time_s: float, kind: str, **fields: object) -> None:
        text = json.dumps({"kind": kind, **fields}, default=lambda value: value.tolist())
        message = partial(encode, log_format.EVENT, text)
        self._writer.put(log_format.EVENT, self._time_ns(time_s), message, len(text))

    def finish(self, result: RunResult) -> RunSummary:
        """Close the log, and write the summary and the report.

        A failure to write joins the result as a fault and is not raised, since that would hide
        why the run ended and whether the arm is at rest.
        """
        self._writer.close({log_format.RESULT_RECORD: self._judged(result).model_dump_json()})
        # The report's video encoder takes long to load, and no run should wait for it to start.
        from franka_vla_client.run_folder import complete_run_folder

        result = self._judged(result)
        try:
            return complete_run_folder(self.folder, result)
        except (OSError, FrankaVlaError) as error:
            cause = getattr(error, "strerror", None) or error
            problem = (
                f"The report could not be written ({cause}). "
                f"Make room, then run: franka-vla report {self.folder}"
            )
            return RunSummary(
                setup=self._header.setup,
                result=result.with_fault(problem),
                arm_model=self._header.arm_model,
                limit_scale=self._header.limit_scale,
            )

    def _time_ns(self, time_s: float) -> int:
        # A state measured just before a simulated clock's start would lie before zero.
        return max(self._header.epoch_ns + round(time_s * NANOSECONDS), 0)

    def _joints(
        self,
        topic: str,
        time_s: float,
        names: list[str],
        positions: FloatArray,
        velocities: FloatArray = NO_VALUES,
    ) -> None:
        time_ns = self._time_ns(time_s)

        def message() -> bytes:
            header = log_format.header(time_ns)
            return encode(topic, header, names, positions, velocities, NO_VALUES)

        self._writer.put(topic, time_ns, message)

    def _trajectory(self, topic: str, time_s: float, goal: Trajectory) -> None:
        message = partial(log_format.encode_goal, goal, self._header.epoch_ns, self._arm_names)
        self._writer.put(topic, self._time_ns(time_s), message, 10 * goal.positions_rad.nbytes)

    def _failure(self) -> str | None:
        return self._writer.failure and (
            f"{self.folder / LOG_NAME} could not be written: {self._writer.failure}. "
            "Make room on that disk, or give --out a folder on another."
        )

    def _judged(self, result: RunResult) -> RunResult:
        failure = self._failure()
        return result.with_fault(failure) if failure else result

    def _raise_failure_once(self) -> None:
        if not self._failure_raised and (failure := self._failure()):
            self._failure_raised = True
            raise Fault(failure, kind="equipment")


def _encode_image(topic: str, time_ns: int, camera: str, rgb: RgbImage, sent: bool) -> bytes:
    image, jpeg = Image.fromarray(rgb), io.BytesIO()
    if not sent:
        image = image.reduce(max(max(image.size) // VIDEO_SIDE_PIXELS, 1))
    image.save(jpeg, "JPEG", quality=REQUEST_JPEG_QUALITY if sent else VIDEO_JPEG_QUALITY)
    data = np.frombuffer(jpeg.getbuffer(), np.uint8)
    return encode(topic, log_format.header(time_ns, camera), "jpeg", data)


class NoLog:
    """A log that writes nothing, so its summary has the result and no figures."""

    def __init__(self, rig: Rig, setup: RunSetup) -> None:
        self._rig, self._setup = rig, setup

    def _discard(self, *_values: object, **_fields: object) -> None:
        pass

    state = command = reference = goal = rejected_goal = chunk = images = event = _discard

    def finish(self, result: RunResult) -> RunSummary:
        return RunSummary(
            setup=self._setup,
            result=result,
            arm_model=self._rig.arm.model,
            limit_scale=self._rig.motion.limit_scale,
        )
