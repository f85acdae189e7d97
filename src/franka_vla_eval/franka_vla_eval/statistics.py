"""95% intervals for success rates, and for the difference of two on the same scenes."""

import math
from collections import Counter
from collections.abc import Iterable

from scipy.stats import binomtest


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
