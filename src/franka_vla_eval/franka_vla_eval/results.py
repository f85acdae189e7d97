"""What results.json holds: scores, comparisons and sweeps, all computed from the attempts."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, takewhile
from typing import Literal

from scipy.stats import binomtest

from franka_vla_core.support.documents import Document
from franka_vla_eval.conditions import SWEEPS
from franka_vla_eval.outcomes import Outcome
from franka_vla_eval.records import Attempt, EvalConfig, PolicyVariant, Scenario

ALL_TASKS = "all tasks"
HOLDING_SHARE = 0.8
"""Success holds at a sweep's level while it is this share of the reference level's."""

type Scenes = dict[tuple[str, int], Attempt]
"""A player's attempts, by task and seed."""


class Score(Document):
    """A policy variant's success rate and failures in one scenario."""

    situation: Scenario
    player: PolicyVariant
    trials: int
    successes: int
    rate: float
    interval_95: tuple[float, float]
    failures: dict[Outcome, int]


class RateDifference(Document):
    """The rate of `player` less that of `against`, on the scenes that both have tried."""

    situation: Scenario
    player: PolicyVariant
    against: PolicyVariant
    scenes: int
    difference: float
    interval_95: tuple[float, float]

    @property
    def is_clear(self) -> bool:
        return not self.interval_95[0] <= 0 <= self.interval_95[1]


class Sensitivity(Document):
    """How far along a sweep a policy variant's success holds."""

    situation: Scenario
    """Its condition names the sweep, and no level."""
    player: PolicyVariant
    holds: tuple[float, float] | None
    """The levels between which success holds, or null with no success at the reference level."""


class Results(Document):
    """The contents of `results.json`."""

    version: Literal[1] = 1
    terms: EvalConfig
    scores: list[Score]
    comparisons: list[RateDifference]
    sensitivities: list[Sensitivity]
    attempts: list[Attempt]

    @property
    def players(self) -> list[PolicyVariant]:
        return _in_order({score.player for score in self.scores}, self.terms)

    @cached_property
    def scene_versions(self) -> list[int]:
        return sorted({score.situation.scene_version for score in self.scores})

    def title(self, situation: Scenario) -> str:
        """Name the version of the scenes only where there are several."""
        version = f", scene version {situation.scene_version}" if self.scene_versions[1:] else ""
        return f"{situation}{version}"

    def sweep_scores(self, sweep: Sensitivity) -> list[Score]:
        return self._levels[sweep.situation, sweep.player]

    @cached_property
    def _levels(self) -> dict[tuple[Scenario, PolicyVariant], list[Score]]:
        return _levels_of(self.scores)


def results_of(terms: EvalConfig, attempts: Sequence[Attempt]) -> Results:
    scores, comparisons = list[Score](), list[RateDifference]()
    for situation, entries in _grouped(attempts).items():
        players = _in_order(set(entries), terms)
        scores += [_score(situation, player, entries[player]) for player in players]
        if situation.condition.sweep is None:
            comparisons += _comparisons(situation, {each: entries[each] for each in players})
    sensitivities = [
        Sensitivity(situation=situation, player=player, holds=_holding_range(levels))
        for (situation, player), levels in _levels_of(scores).items()
    ]
    unsigned = {
        name: policy.model_copy(update={"signature": None})
        for name, policy in terms.policies.items()
    }
    return Results(
        terms=terms.model_copy(update={"policies": unsigned}),
        scores=scores,
        comparisons=comparisons,
        sensitivities=sensitivities,
        attempts=list(attempts),
    )


def _in_order(players: set[PolicyVariant], terms: EvalConfig) -> list[PolicyVariant]:
    places = {name: place for place, name in enumerate(terms.policies)}
    return sorted(
        players,
        key=lambda each: (places.get(each.policy, 0), each.blank_prompts, each.blank_images),
    )


def _grouped(attempts: Sequence[Attempt]) -> dict[Scenario, dict[PolicyVariant, Scenes]]:
    """Tasks are also pooled, for players that have tried all of them."""
    groups: dict[Scenario, dict[PolicyVariant, Scenes]] = defaultdict(lambda: defaultdict(dict))
    pools: dict[Scenario, dict[PolicyVariant, Scenes]] = defaultdict(lambda: defaultdict(dict))
    for attempt in filter(lambda each: each.is_scored, attempts):
        trial, situation = attempt.trial, attempt.trial.situation
        pooled = situation.model_copy(update={"task": ALL_TASKS})
        for entries in (groups[situation], pools[pooled]):
            entries[trial.player][situation.task, trial.seed] = attempt
    for situation, entries in pools.items():
        tried = {player: {task for task, _ in scenes} for player, scenes in entries.items()}
        tasks = set[str]().union(*tried.values())
        if len(tasks) > 1:
            groups[situation] = {each: entries[each] for each in entries if tried[each] == tasks}
    return {situation: groups[situation] for situation in sorted(groups, key=_place)}


def _place(situation: Scenario) -> tuple[int, bool, str, str, str, str, str, float]:
    condition, task = situation.condition, situation.task
    what = (
        -situation.scene_version,
        task != ALL_TASKS,
        task,
        f"{situation.objects or ''} {situation.rooms or ''}",
        situation.start,
    )
    return (*what, condition.looks, condition.sweep or "", condition.level or 0)


def _score(situation: Scenario, player: PolicyVariant, scenes: Scenes) -> Score:
    outcomes = Counter(attempt.outcome for attempt in scenes.values())
    successes = outcomes.pop("succeeded", 0)
    return Score(
        situation=situation,
        player=player,
        trials=len(scenes),
        successes=successes,
        rate=successes / len(scenes),
        interval_95=wilson_interval(successes, len(scenes)),
        failures=dict(outcomes.most_common()),
    )


def _comparisons(
    situation: Scenario, entries: Mapping[PolicyVariant, Scenes]
) -> Iterator[RateDifference]:
    """Compare the policies with each other, and each with itself blanked."""
    for player, against in combinations(entries, 2):
        shared = entries[player].keys() & entries[against].keys()
        is_blanked = player.is_blanked or against.is_blanked
        if not shared or (is_blanked and player.policy != against.policy):
            continue
        pairs = (
            (entries[player][key].succeeded, entries[against][key].succeeded) for key in shared
        )
        difference, low, high = paired_difference(pairs)
        yield RateDifference(
            situation=situation,
            player=player,
            against=against,
            scenes=len(shared),
            difference=difference,
            interval_95=(low, high),
        )


def _levels_of(scores: Sequence[Score]) -> dict[tuple[Scenario, PolicyVariant], list[Score]]:
    sweeps = defaultdict(list)
    for score in scores:
        if score.situation.condition.sweep:
            condition = score.situation.condition.model_copy(update={"level": None})
            situation = score.situation.model_copy(update={"condition": condition})
            sweeps[situation, score.player].append(score)
    return sweeps


def _holding_range(scores: Sequence[Score]) -> tuple[float, float] | None:
    reference = SWEEPS[scores[0].situation.condition.sweep or ""].reference
    rates = {score.situation.condition.level or 0: score.rate for score in scores}
    if not rates.get(reference):
        return None

    def farthest(levels: list[float]) -> float:
        least = HOLDING_SHARE * rates[reference] - 1e-9
        return list(takewhile(lambda level: rates[level] >= least, levels))[-1]

    below = sorted((level for level in rates if level <= reference), reverse=True)
    return farthest(below), farthest(sorted(level for level in rates if level >= reference))


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    interval = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)


def paired_difference(pairs: Iterable[tuple[bool, bool]]) -> tuple[float, float, float]:
    """Return the first's rate less the second's, and its interval, by Newcombe's score method.

    It combines the two Wilson intervals, allowing for scenes that are hard for both or for neither.
    """
    counts = Counter(pairs)
    both, neither = counts[True, True], counts[False, False]
    only_first, only_second = counts[True, False], counts[False, True]
    total, first, second = counts.total(), both + only_first, both + only_second
    agreement = both * neither - only_first * only_second
    spread = math.sqrt(first * (total - first) * second * (total - second))
    corrected = max(agreement - total / 2, 0) if agreement > 0 else agreement
    correlation = corrected / spread if spread else 0.0

    def margin(one: float, other: float) -> float:
        return math.sqrt(max(one**2 - 2 * correlation * one * other + other**2, 0))

    (first_low, first_high), first_rate = wilson_interval(first, total), first / total
    (second_low, second_high), second_rate = wilson_interval(second, total), second / total
    difference = first_rate - second_rate
    return (
        difference,
        difference - margin(first_rate - first_low, second_high - second_rate),
        difference + margin(first_high - first_rate, second_rate - second_low),
    )
