"""Filling the report's template from a run's log."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from franka_vla_client.log.figures import (
    idle_windows,
    latencies,
    tracking_errors,
    worst_of_the_arm_rad,
)
from franka_vla_client.log.played_limits import QUANTITIES
from franka_vla_client.log.reader import Recording
from franka_vla_client.log.series import Series
from franka_vla_client.log.summary import RunSummary
from franka_vla_client.report.chart import CANVAS, Chart, ChartAxis, Line, draw
from franka_vla_client.report.video import make_video
from franka_vla_core.support.reports import render_report

MAX_EVENTS_SHOWN = 60
MAX_LEAD_IN_S = 2.0


class Remark(NamedTuple):
    """One line in the report's list of events."""

    time_s: float
    kind: str
    text: str


def render_page(recording: Recording, summary: RunSummary) -> str:
    """Return a page that loads nothing, on which all text from users and servers is escaped."""
    time = _time_shown(recording)
    since_start = ChartAxis(time.low - recording.start_s, time.high - recording.start_s)
    video = make_video(recording, time.low)
    remarks = _remarks(recording)
    errors_rad, chain = tracking_errors(recording)[1], recording.header.chain
    gripper_charts = [] if chain.finger_joints else [_gripper_chart(recording, time)]
    return render_report(
        Path(__file__).with_name("page.html.jinja"),
        summary=summary,
        canvas=CANVAS,
        since_start=since_start,
        time_ticks=since_start.ticks(10),
        motion_charts=[*_joint_charts(recording, time), *gripper_charts],
        joint_titles=_joint_titles(recording),
        joint_units=list(map(chain.unit, range(recording.joint_count))),
        has_refused_chunk=bool(recording.events_of("refused")),
        health_charts=_health_charts(recording, time),
        idle_paths=_idle_paths(recording, time),
        fault_percents=[time.percent(event.time_s) for event in recording.events_of("fault")[:1]],
        joint_shares=dict(zip(QUANTITIES, recording.played.peaks.tolist(), strict=True)),
        joint_errors_rad=errors_rad.max(axis=0).tolist() if errors_rad.size else [],
        remarks=remarks[-MAX_EVENTS_SHOWN:],
        remarks_left_out=max(len(remarks) - MAX_EVENTS_SHOWN, 0),
        video=video,
    )


def _time_shown(recording: Recording) -> ChartAxis:
    """Leave out most of a long wait for the first chunk, which would crowd the motion aside."""
    first_chunk_s = min(recording.chunk_times_s, default=recording.start_s)
    start_s = max(recording.start_s, first_chunk_s - MAX_LEAD_IN_S)
    refused_until_s = _refused(recording).times_s.max(initial=0)
    return ChartAxis(start_s, max(recording.end_s, refused_until_s, start_s + 0.1))


def _refused(recording: Recording) -> Series:
    """Return the chunk that ended the run, as it would have been played at full speed."""
    series = Series(recording.joint_count + 1)
    for event in recording.events_of("refused")[:1]:
        for step, row in enumerate(event.fields["rows"], start=1):
            series.append(event.time_s + step * event.fields["step_s"], np.array(row))
    return series


def _line(style: str, series: Series, column: int) -> Line:
    return Line(style, series.times_s, series.values[:, column])


def _joint_titles(recording: Recording) -> list[str]:
    called = map(recording.header.chain.called, range(recording.joint_count))
    return [name.replace("_", " ").capitalize() for name in called]


def _joint_charts(recording: Recording, time: ChartAxis) -> list[Chart]:
    layers = {
        "command": recording.command,
        "reference": recording.reference,
        "state": recording.state,
        "refused": _refused(recording),
    }
    titles = _joint_titles(recording)
    return [
        draw(
            titles[joint],
            recording.header.chain.unit(joint),
            time,
            [_line(style, series, joint) for style, series in layers.items()],
            least_span=0.05,
        )
        for joint in range(recording.joint_count)
    ]


def _gripper_chart(recording: Recording, time: ChartAxis) -> Chart:
    lines = [
        Line(style, series.times_s, series.values[:, recording.joint_count :].mean(axis=1) * 1e3)
        for style, series in (
            ("command", recording.command),
            ("state", recording.state),
            ("refused", _refused(recording)),
        )
    ]
    return draw(
        "Gripper, one finger's opening",
        "mm",
        time,
        lines,
        least_span=recording.header.chain.finger_travel_m * 1e3,
        from_zero=True,
        threshold=recording.header.gripper_threshold_m * 1e3,
    )


def _health_charts(recording: Recording, time: ChartAxis) -> list[Chart]:
    error_times_s, errors_rad = tracking_errors(recording)
    error = Line("plain", error_times_s, worst_of_the_arm_rad(errors_rad, recording) * 1e3)
    force = _line("plain", recording.force_n, 0)
    # A first reply of a minute would flatten all the others.
    reply_times_s, latencies_s = (each[1:] for each in latencies(recording))
    latency = Line("dots", reply_times_s, latencies_s * 1e3)
    history = recording.played.history
    shares = [
        Line(name, history.times_s, history.values[:, column] * 100)
        for column, name in enumerate(QUANTITIES)
        if name != "position"
    ]
    return [
        draw("Share of the limit", "%", time, shares, least_span=100, from_zero=True),
        draw("Tracking error, worst joint", "mrad", time, [error], least_span=1, from_zero=True),
        draw(
            "Policy latency, after the first", "ms", time, [latency], least_span=10, from_zero=True
        ),
        draw("External force", "N", time, [force], least_span=5, from_zero=True),
    ]


def _idle_paths(recording: Recording, time: ChartAxis) -> dict[str, str]:
    """Return one path of upright bands for each reason to stand still."""
    bands: dict[str, set[tuple[int, int]]] = {}
    for start_s, end_s, reason in idle_windows(recording):
        left, right = np.rint(time.share(np.array([start_s, end_s])) * CANVAS).astype(int)
        bands.setdefault(reason, set()).add((left, max(right - left, 1)))
    return {
        reason: "".join(f"M{left} 0h{width}v{CANVAS}h-{width}z" for left, width in sorted(spans))
        for reason, spans in bands.items()
    }


def _remarks(recording: Recording) -> list[Remark]:
    """Return the events that are worth a line of their own, timed from the run's start."""
    found = [
        Remark(time_s, "fault", "The controller rejected a goal.")
        for time_s in recording.rejected_goal_times_s
    ]
    for event in recording.events:
        if event.kind == "grip":
            close = event.fields["close"]
            texts = {0: "The gripper opens.", 1: "The gripper closes."}
            text = texts.get(close, f"The gripper goes to {1 - close:.0%} of its opening.")
            found.append(Remark(event.time_s, event.kind, text))
        elif "message" in event.fields:
            found.append(Remark(event.time_s, event.kind, str(event.fields["message"])))
    return sorted(each._replace(time_s=each.time_s - recording.start_s) for each in found)
