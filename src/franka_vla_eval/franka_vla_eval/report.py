"""An evaluation's results as JSON, as one offline page, and as lines for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from franka_vla_client.log.summary import REPORT_NAME
from franka_vla_core.support.command_line import count_of
from franka_vla_core.support.output import write_atomically
from franka_vla_core.support.reports import data_url, render_report
from franka_vla_eval.conditions import SWEEPS, level_text
from franka_vla_eval.folder import EvalFolder
from franka_vla_eval.identity import DOUBTS
from franka_vla_eval.outcomes import MEANINGS, worded
from franka_vla_eval.privacy import without_queries
from franka_vla_eval.records import FIRST_HELD_OUT_SEED, Attempt, Scenario
from franka_vla_eval.results import (
    HOLDING_SHARE,
    RateDifference,
    Results,
    Score,
    Sensitivity,
    results_of,
)

RESULTS_NAME = "results.json"
MAX_EMBEDDED_BYTES = 20_000_000
"""Videos beyond this much are linked, and not part of the page."""
_VERSIONS_APART = "A seed draws another scene in each scene version, so they are scored apart."


def write_report(folder: EvalFolder) -> Results:
    results = results_of(folder.terms, folder.attempts)
    write_atomically(
        folder.root / RESULTS_NAME, without_queries(results.model_dump_json(indent=1)) + "\n"
    )
    write_atomically(folder.root / REPORT_NAME, without_queries(_page(results, folder)))
    return results


def summary_lines(results: Results) -> Iterator[str]:
    return map(without_queries, _lines(results))


def _lines(results: Results) -> Iterator[str]:
    comparisons = _by(results.comparisons, lambda each: each.situation)
    for situation, scores in _unswept_scores(results).items():
        yield f"{results.title(situation)}:"
        for score in scores:
            failures = [f"{count} {worded(kind)}" for kind, count in score.failures.items()]
            yield f"  {score.player}: {'; '.join([_rate(score), *failures])}"
        for each in comparisons[situation]:
            yield f"  {each.player} against {each.against}: {_difference(each)}"
    for sweep in results.sensitivities:
        situation, name = sweep.situation, sweep.situation.condition.sweep or ""
        levels = (
            f"{level_text(name, score.situation.condition.level or 0)} {score.rate:.0%}"
            for score in results.sweep_scores(sweep)
        )
        yield f"{results.title(situation)}:"
        yield f"  {sweep.player}: {', '.join(levels)}; {_holding(sweep)}"
    if results.scene_versions[1:]:
        yield _VERSIONS_APART
    for policy in results.terms.policies.values():
        if policy.identity in DOUBTS:
            yield f"Note on {policy.name}: {DOUBTS[policy.identity]}"
    if unscored := sum(not attempt.is_scored for attempt in results.attempts):
        yield f"Attempts that were not scored: {unscored}. The report says why."


def _page(results: Results, folder: EvalFolder) -> str:
    filters: dict[str, Callable[..., object]] = {
        "worded": worded,
        "difference": _difference,
        "holding": _holding,
        "sweep_scores": results.sweep_scores,
    }
    scored = sorted(folder.scored.values(), key=lambda attempt: attempt.trial.seed)
    players, shown = results.players, {attempt.outcome for attempt in scored}
    trials = _by(scored, lambda attempt: attempt.trial.situation)
    return render_report(
        Path(__file__).with_name("report.html.jinja"),
        filters,
        results=results,
        players=players,
        scores=_unswept_scores(results),
        comparisons=_by(results.comparisons, lambda each: each.situation),
        sweeps=_by(results.sensitivities, lambda each: each.situation),
        trials={
            score.situation: _by(trials[score.situation], lambda attempt: attempt.trial.seed)
            for score in results.scores
            if trials[score.situation]
        },
        videos=_videos(scored, folder),
        runs={each.id for each in scored if (folder.run_path(each.id) / REPORT_NAME).exists()},
        unscored=Counter(
            (attempt.trial.player.policy, attempt.fault)
            for attempt in results.attempts
            if not attempt.is_scored
        ),
        meanings={outcome: text for outcome, text in MEANINGS.items() if outcome in shown},
        held_out=all(attempt.trial.seed >= FIRST_HELD_OUT_SEED for attempt in scored),
        trial_count=len(scored),
        sweep_kinds=SWEEPS,
        doubts=DOUBTS,
        versions_apart=_VERSIONS_APART,
        level_text=level_text,
        holding_share=HOLDING_SHARE,
    )


def _videos(
    attempts: list[Attempt], folder: EvalFolder
) -> dict[Scenario, list[tuple[Attempt, str]]]:
    videos, embedded = defaultdict(list), 0
    for attempt in sorted(attempts, key=lambda each: bool(each.trial.situation.condition.sweep)):
        path = folder.video_path(attempt.id)
        if path.exists():
            embedded += path.stat().st_size
            source = str(path.relative_to(folder.root))
            if embedded <= MAX_EMBEDDED_BYTES:
                source = data_url(path.read_bytes(), "video/webm")
            videos[attempt.trial.situation].append((attempt, source))
    return videos


def _unswept_scores(results: Results) -> dict[Scenario, list[Score]]:
    unswept = (score for score in results.scores if not score.situation.condition.sweep)
    return _by(unswept, lambda score: score.situation)


def _by[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _rate(score: Score) -> str:
    low, high = score.interval_95
    return (
        f"{score.successes} of {score.trials}, {score.rate:.0%} "
        f"(95% interval {low:.0%} to {high:.0%})"
    )


def _difference(comparison: RateDifference) -> str:
    low, high = comparison.interval_95
    return (
        f"{100 * comparison.difference:+.0f} points (95% interval {100 * low:+.0f} to "
        f"{100 * high:+.0f}) on {count_of(comparison.scenes, 'shared scene')}"
        f"{'' if comparison.is_clear else ', which may be chance'}"
    )


def _holding(sweep: Sensitivity) -> str:
    name = sweep.situation.condition.sweep or ""
    if sweep.holds is None:
        return f"no success at {level_text(name, SWEEPS[name].reference)} to compare with"
    low, high = (level_text(name, level) for level in sweep.holds)
    return f"holds only at {low}" if low == high else f"holds from {low} to {high}"
