"""Pictures of predictions against demonstrations."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from franka_vla_core.embodiment.kinematics import Chain
from franka_vla_policy.inspection.predictions import Accuracy, Comparison

_SHOWN, _PREDICTED, _STILL = "#1b2430", "#e8590c", "#adb5bd"
_CROWDED, _MOST_LEVEL_LABELS = 14, 8
_LEAST_SPAN_M = 0.1


def error_figure(accuracy: Accuracy, chain: Chain, step_s: float) -> bytes:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    joints, ahead = figure.subplots(1, 2)
    labels, scales = chain.joint_labels, np.array([scale for scale, _ in chain.readable_units])
    for side, errors, colour, label in (
        (-0.2, accuracy.policy, _PREDICTED, "policy"),
        (0.2, accuracy.standing_still, _STILL, "standing still"),
    ):
        places = np.arange(len(labels)) + side
        joints.bar(places, scales * errors.joints_rad, 0.4, color=colour, label=label)
        times_s = step_s * np.arange(1, len(errors.tcp_by_step_m) + 1)
        ahead.plot(times_s, 1e3 * np.array(errors.tcp_by_step_m), ".-", color=colour)
    joints.set_xticks(range(len(labels)), labels, rotation=90 * (len(labels) > _MOST_LEVEL_LABELS))
    joints.set_ylabel("mean error, °" + " or mm" * bool(chain.base))
    joints.legend()
    ahead.set(xlabel="seconds into the chunk", ylabel="mean error at the fingertips, mm")
    ahead.set_ylim(bottom=0)
    ahead.grid(alpha=0.3)
    return _png(figure)


def episode_figure(comparison: Comparison, step_s: float) -> bytes:
    """The fingertips' path in 3D, beside each joint over time. A dot starts each chunk."""
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    halves = figure.add_gridspec(1, 2)
    left, right = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    _draw_paths(left.add_subplot(projection="3d"), comparison)
    count = comparison.kinematics.joint_count
    chain = comparison.span.source.contract.chain
    units = chain.readable_units
    titles = [
        f"{label}, {unit.strip()}"
        for label, (_, unit) in zip(chain.joint_labels, units, strict=True)
    ]
    scales = [scale for scale, _ in units] + [1e3] * (not chain.finger_joints)
    columns = 2 if count < _CROWDED else 4
    times_s = step_s * np.arange(1, len(comparison.demonstrated) + 1)
    for column, scale in enumerate(scales):
        axes = right.add_subplot(-(-len(scales) // columns), columns, column + 1)
        axes.plot(times_s, scale * comparison.demonstrated[:, column], color=_SHOWN, lw=2)
        for frame, chunk in comparison.chunks.items():
            axes.plot(times_s[frame:][: len(chunk)], scale * chunk[:, column], **_chunk_style())
        axes.set_title([*titles, "gripper, mm"][column], fontsize=9, pad=2)
        axes.tick_params(labelsize=8, labelbottom=column >= len(scales) - columns)
    right.supxlabel("seconds", fontsize=9)
    return _png(figure)


def _draw_paths(axes: Any, comparison: Comparison) -> None:
    shown_m = comparison.tcp_path_m(comparison.demonstrated)
    predicted_m = [comparison.tcp_path_m(chunk) for chunk in comparison.chunks.values()]
    points_m = np.vstack([shown_m, *predicted_m])
    middle_m = (points_m.min(axis=0) + points_m.max(axis=0)) / 2
    spans_m = np.maximum(np.ptp(points_m, axis=0), _LEAST_SPAN_M)
    low_m, high_m = middle_m - spans_m / 2, middle_m + spans_m / 2
    axes.plot(*shown_m.T[:2], low_m[2], color=_STILL, lw=1, label="its shadow")
    axes.plot(*shown_m.T, color=_SHOWN, lw=2.5, label="demonstrated")
    axes.text(*shown_m[0], "  start", fontsize=9)
    for number, path_m in enumerate(predicted_m):
        axes.plot(*path_m.T, label=None if number else "predicted", **_chunk_style())
    for name, low, high in zip("xyz", low_m, high_m, strict=True):
        axes.set(**{f"{name}lim": (low, high), f"{name}label": f"{name}, m"})
    axes.set_box_aspect(spans_m, zoom=0.92)
    axes.view_init(elev=22, azim=25)
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize=8)
    axes.legend(*(each[::-1] for each in axes.get_legend_handles_labels()), loc="upper left")


def _chunk_style() -> dict[str, Any]:
    return {"color": _PREDICTED, "lw": 1, "alpha": 0.75, "marker": "o", "ms": 2.5, "markevery": [0]}


def _png(figure: Figure) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()
