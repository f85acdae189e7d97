"""The client's side of the talk with a policy: one request at a time, each reply checked."""

import threading
from collections import deque
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from franka_vla_client.control.control_log import ControlLog
from franka_vla_client.control.observation_history import ObservationHistory
from franka_vla_client.control.observing import fresh_frames
from franka_vla_client.control.policy_call import PolicyCall, SimulatedTime
from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.errors import ChunkRefused
from franka_vla_core.motion.chunk import Chunk, actions_of, checked_chunk
from franka_vla_core.motion.state import MotionState, ObservationMark
from franka_vla_core.observation import pack_observation
from franka_vla_core.policy import HISTORY_KEY, INFERENCE_DELAY_KEY, REMAINING_ACTIONS_KEY, Policy
from franka_vla_core.rig import Rig
from franka_vla_core.robot import ArmState, Robot
from franka_vla_core.support.arrays import FloatArray, RgbImage

_LATENCIES_KEPT = 5


@runtime_checkable
class Connection(Protocol):
    """A policy that can die between two requests."""

    def require_connected(self) -> None: ...


@dataclass(frozen=True)
class PolicyConfig:
    """A policy, and the terms on which it is asked."""

    policy: Policy
    contract: Contract
    prompt: str
    real_time_chunking: bool = False
    simulated_time: SimulatedTime | None = None
    history_steps: tuple[int, ...] = ()


@dataclass(frozen=True)
class CheckedReply:
    """A checked reply, with the moment that it answers."""

    chunk: Chunk
    actions: FloatArray
    seen: ObservationMark


class PolicySession:
    """The requests of one run: it observes, asks, and checks each reply."""

    def __init__(
        self, config: PolicyConfig, robot: Robot, rig: Rig, log: ControlLog, stop: threading.Event
    ) -> None:
        self._config, self._robot, self._rig = config, robot, rig
        self._log, self._stop = log, stop
        self._pending: tuple[PolicyCall, ObservationMark, FloatArray] | None = None
        self._latencies_s: deque[float] = deque(maxlen=_LATENCIES_KEPT)
        self._server_is_warm = False
        self._history = (
            ObservationHistory(config.history_steps, rig.vectors, self._observation)
            if config.history_steps
            else None
        )

    @property
    def is_waiting(self) -> bool:
        return self._pending is not None

    @property
    def expected_latency_s(self) -> float:
        return max(self._latencies_s, default=0.0)

    def require_server(self) -> None:
        """Raise if the server is gone. A request in flight tells of that itself, and of why."""
        policy = self._config.policy
        is_in_flight = self._pending is not None and not self._pending[0].has_succeeded
        if isinstance(policy, Connection) and not is_in_flight:
            policy.require_connected()

    def watch(self, state: ArmState, motion: MotionState) -> None:
        """Keep what later requests need of this tick."""
        if self._history:
            self._history.update(state, motion.step_at(state.time_s))

    def ask(self, state: ArmState, motion: MotionState, playing: CheckedReply | None) -> None:
        """Send the present observation. `playing` is the answer that the arm now follows."""
        config, guards = self._config, self._rig.guards
        asked_s = self._robot.now_s()
        request = self._observation(state)
        if self._history:
            request[HISTORY_KEY] = self._history.past()
        if config.real_time_chunking and playing:
            request |= self._unplayed(state, motion, playing)
        timeout_s = guards.reply_timeout_s if self._server_is_warm else guards.first_reply_timeout_s
        call = PolicyCall(config.policy, request, asked_s, timeout_s)
        self._pending = (call, motion.mark(state.time_s), state.joints_rad)
        if config.simulated_time:
            call.charge(config.simulated_time, self._stop)
        self._log.images(asked_s, self._sent_images(request), sent=True)

    def answer(self) -> CheckedReply | None:
        """Return the reply to the pending request, once it has come and if it may still run."""
        if self._pending is None:
            return None
        call, seen, observed_rad = self._pending
        now_s = self._robot.now_s()
        reply = call.reply(now_s)
        if reply is None:
            return None
        self._pending, self._server_is_warm = None, True
        latency_s = now_s - call.asked_s
        self._log.event(now_s, "reply", latency_s=latency_s)
        actions = actions_of(reply, self._rig.vectors)
        self._log.chunk(now_s, actions)
        try:
            chunk = checked_chunk(actions, observed_rad, self._rig)
        except ChunkRefused as refusal:
            if refusal.rows is not None:
                self.log_refused(refusal.rows)
            raise
        if latency_s > self._rig.guards.reply_timeout_s:
            message = f"The first reply took {latency_s:.0f} s, so it only warmed the server up."
            self._log.event(now_s, "note", message=message)
            return None
        self._latencies_s.append(latency_s)
        return CheckedReply(chunk, actions, seen)

    def log_refused(self, rows: FloatArray) -> None:
        """Note a chunk that was not played, for the report to draw."""
        step_s = self._rig.policy.step_s
        self._log.event(self._robot.now_s(), "refused", rows=rows.round(5), step_s=step_s)

    def _observation(self, state: ArmState) -> dict[str, Any]:
        config = self._config
        frames = fresh_frames(self._robot, self._rig, config.contract)
        return pack_observation(
            config.contract, state.joints_rad, state.fingers_m, frames, config.prompt
        )

    def _unplayed(
        self, state: ArmState, motion: MotionState, playing: CheckedReply
    ) -> dict[str, Any]:
        """For real-time chunking: the rest of the last chunk, and how much of it will be played."""
        step = motion.step_at(state.time_s)
        unplayed = slice(max(round(step) - motion.chunk_origin, 0), None)
        rest, chunk, vectors = playing.actions[unplayed].copy(), playing.chunk, self._rig.vectors
        if not len(rest):
            return {}
        if self._rig.policy.action_mode not in ("absolute", "pose"):
            rest[:, : vectors.action_size] = vectors.encode_chunk(
                chunk.targets_rad[unplayed], chunk.openings_m[unplayed], state.joints_rad
            )
        delay = motion.splice_step(state.time_s + self.expected_latency_s) - round(step)
        return {
            REMAINING_ACTIONS_KEY: rest.astype(np.float32),
            INFERENCE_DELAY_KEY: min(max(delay, 0), len(rest)),
        }

    def _sent_images(self, request: dict[str, Any]) -> dict[CameraName, RgbImage]:
        interface = self._rig.policy
        images = request[interface.images_key] if interface.images_key else request
        axes = (1, 2, 0) if interface.image_layout == "chw" else (0, 1, 2)
        return {name: images[key].transpose(axes) for name, key in interface.cameras.items()}
