"""From what the operator holds to the arm's next target."""

import numpy as np

from franka_vla_client.control.homing import HOMING_LIMIT_SCALE
from franka_vla_client.control.jogging import SPEED_SHARE, Jogger
from franka_vla_core.rig import Rig
from franka_vla_core.support.arrays import FloatArray
from franka_vla_env.episode import StreamedEpisode
from franka_vla_env.teleop.intent import Command, Intent

SLOW_SHARE = 0.2
RAMP_S = 0.8
"""A held control starts at the slow speed and reaches the full one after this, so a tap is fine."""


class Steering:
    """Turns an operator's intent into the targets and gripper changes of an episode."""

    def __init__(self, episode: StreamedEpisode, rig: Rig) -> None:
        self._episode, self._rig, self._jogger = episode, rig, Jogger(rig)
        self._held_axes = np.zeros(6)
        self._held_s = 0.0
        self._was_homing = False

    def follow(self, intent: Intent) -> None:
        """Call this once a step."""
        episode, stream, gripper = self._episode, self._episode.stream, self._rig.policy.gripper
        axes = np.sign(intent.axes) * (not intent.home)
        # Whatever was let go must not play on, even if another control is still held.
        let_go = (self._held_axes * axes < np.abs(self._held_axes)).any()
        let_go |= self._was_homing != intent.home
        self._held_s = self._held_s + self._rig.policy.step_s if self._held_axes.any() else 0.0
        self._held_axes, self._was_homing = axes, intent.home
        if stream.executor.motion.changes:
            self._held_s = 0.0
            return
        grips = Command.GRIPPER in intent.commands
        if grips or let_go:
            episode.stop()
        value = gripper.closed if bool(stream.closed) != grips else gripper.open
        if grips:
            episode.act_unless_blocked(stream.target_rad, value)
        elif intent.moves and stream.is_ready:
            target_rad = self._homewards() if intent.home else self._jogged(intent)
            episode.act_unless_blocked(target_rad, value)

    def _jogged(self, intent: Intent) -> FloatArray:
        share = SLOW_SHARE if intent.slow else np.interp(self._held_s, [0, RAMP_S], [SLOW_SHARE, 1])
        move = intent.axes * share * self._jogger.longest_move
        return self._jogger.moved(self._episode.stream.target_rad, move)

    def _homewards(self) -> FloatArray:
        rig, start_rad = self._rig, self._episode.stream.target_rad
        way_rad = np.clip(rig.arm.home_rad, *rig.target_range_rad) - start_rad
        scale = min(rig.motion.limit_scale, HOMING_LIMIT_SCALE)
        step_rad = SPEED_SHARE * scale * rig.arm.limits.velocity_rad_s * rig.policy.step_s
        return np.asarray(start_rad + way_rad / max((np.abs(way_rad) / step_rad).max(), 1))
