"""The figures of a run, computed from its log alone."""

from typing import NamedTuple

import numpy as np

from franka_vla_client.log.played_limits import QUANTITIES
from franka_vla_client.log.reader import Recording
from franka_vla_client.log.summary import Latency, LimitShares, RunResult, RunSummary, TrackingError
from franka_vla_core.support.arrays import FloatArray

CUT_OFF = (
    "The run was cut off: its log ends without a result, as when the client is killed, loses "
    "power or is still running."
)


class IdleWindow(NamedTuple):
    """A stretch of a run in which the arm stood still, and why."""

    start_s: float
    end_s: float
    reason: str


def summarize(recording: Recording) -> RunSummary:
    played, forces_n = recording.played, recording.force_n.values
    forces_n = forces_n[np.isfinite(forces_n)]
    shares = dict(zip(QUANTITIES, np.nan_to_num(played.peaks, nan=1e300).max(axis=1), strict=True))
    return RunSummary(
        setup=recording.header.setup,
        result=recording.result or _cut_off_result(recording),
        arm_model=recording.header.arm_model,
        limit_scale=recording.header.limit_scale,
        duration_s=recording.end_s - recording.start_s,
        goals=played.goal_count,
        rejected_goals=len(recording.rejected_goal_times_s),
        gripper_changes=len(recording.events_of("grip")),
        idle_share=_idle_share(recording),
        limit_shares=LimitShares(**shares) if played.goal_count else None,
        tracking_error=_tracking_error(recording),
        latency=_latency(recording),
        max_external_force_n=forces_n.max() if forces_n.size else None,
    )


def idle_windows(recording: Recording) -> list[IdleWindow]:
    return [
        IdleWindow(event.fields["start_s"], event.time_s, event.fields["reason"])
        for event in recording.events_of("idle")
    ]


def latencies(recording: Recording) -> tuple[FloatArray, FloatArray]:
    """Return when each reply arrived, and how long it had taken."""
    replies = [(each.time_s, each.fields["latency_s"]) for each in recording.events_of("reply")]
    times_s, latencies_s = np.array(replies, np.float64).reshape(-1, 2).T
    return times_s, latencies_s


def tracking_errors(recording: Recording) -> tuple[FloatArray, FloatArray]:
    """Return the times of the states that have a reference, and each joint's distance from it."""
    state, reference = recording.state, recording.reference
    if not reference:
        return np.empty(0), np.empty((0, recording.joint_count))
    covered = (state.times_s >= reference.times_s[0]) & (state.times_s <= reference.times_s[-1])
    covered &= np.isfinite(state.values).all(axis=1)
    times_s = state.times_s[covered]
    wanted_rad = [np.interp(times_s, reference.times_s, joint) for joint in reference.values.T]
    return times_s, np.abs(
        state.values[covered, : recording.joint_count] - np.transpose(wanted_rad)
    )


def worst_of_the_arm_rad(errors: FloatArray, recording: Recording) -> FloatArray:
    """A base's errors are lengths, and a hand's fingers fall short of their command to squeeze."""
    return np.asarray(errors[:, : len(recording.header.chain.joints)].max(axis=1))


def _cut_off_result(recording: Recording) -> RunResult:
    faults = [event.fields["message"] for event in recording.events_of("fault")]
    return RunResult(
        outcome="cut_off",
        fault=" ".join([*faults[:1], CUT_OFF]),
        at_rest=False,
        steps=None,
        chunks=len(recording.chunk_times_s),
        clamped_targets=None,
    )


def _idle_share(recording: Recording) -> float | None:
    if not recording.chunk_times_s or recording.end_s <= recording.chunk_times_s[0]:
        return None
    first_s = recording.chunk_times_s[0]
    waited_s = sum(
        max(window.end_s - max(window.start_s, first_s), 0)
        for window in idle_windows(recording)
        if window.reason == "policy"
    )
    return waited_s / (recording.end_s - first_s)


def _tracking_error(recording: Recording) -> TrackingError | None:
    worst_rad = worst_of_the_arm_rad(tracking_errors(recording)[1], recording)
    if not worst_rad.size:
        return None
    return TrackingError(max_rad=worst_rad.max(), rms_rad=np.sqrt(np.mean(worst_rad**2)))


def _latency(recording: Recording) -> Latency | None:
    _, all_s = latencies(recording)
    if not all_s.size:
        return None
    median_s, p95_s, max_s = np.percentile(all_s[1:] if all_s.size > 1 else all_s, [50, 95, 100])
    return Latency(first_s=all_s[0], median_s=median_s, p95_s=p95_s, max_s=max_s)
