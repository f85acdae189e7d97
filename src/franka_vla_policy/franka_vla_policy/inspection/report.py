"""An inspection as JSON and as one offline page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from franka_vla_core.embodiment.vectors import VectorLayout
from franka_vla_core.support.documents import Document
from franka_vla_core.support.output import write_atomically
from franka_vla_core.support.reports import render_report
from franka_vla_policy.inspection.figures import episode_figure, error_figure
from franka_vla_policy.inspection.predictions import Accuracy, Comparison, Standing, accuracy_of


class EpisodeAccuracy(Document):
    """How far a policy's chunks are from one demonstration."""

    episode: int
    prompt: str
    standing: Standing
    accuracy: Accuracy


class Inspection(Document):
    """The contents of `inspection.json`."""

    version: Literal[1] = 1
    policy: str
    dataset: str
    """Its folder's name, since the report is made to be shared."""
    accuracy: Accuracy
    episodes: list[EpisodeAccuracy]


def write_report(
    out: Path, label: str, comparisons: Sequence[Comparison], vectors: VectorLayout
) -> Inspection:
    threshold_m, step_s = vectors.threshold_m, vectors.interface.step_s
    inspection = Inspection(
        policy=label,
        dataset=comparisons[0].span.source.dataset.root.resolve().name,
        accuracy=accuracy_of(comparisons, threshold_m),
        episodes=[
            EpisodeAccuracy(
                episode=each.span.episode,
                prompt=each.span.prompt,
                standing=each.standing,
                accuracy=accuracy_of([each], threshold_m),
            )
            for each in comparisons
        ],
    )
    chain = comparisons[0].span.source.contract.chain
    pictures = [error_figure(inspection.accuracy, chain, step_s)]
    pictures += [episode_figure(each, step_s) for each in comparisons]
    template = Path(__file__).with_name("report.html.jinja")
    page = render_report(template, inspection=inspection, chain=chain, pictures=pictures)
    write_atomically(out / "inspection.json", inspection.model_dump_json(indent=2) + "\n")
    write_atomically(out / "report.html", page)
    return inspection
