"""Rates in which each scenario counts once, with intervals from a cluster bootstrap."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, quantiles

RESAMPLES = 10_000


@dataclass(frozen=True)
class Estimate:
    rate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.rate:.1%} ({self.low:.1%} to {self.high:.1%})"


def estimate(outcomes: Iterable[tuple[str, bool]], seed: int) -> Estimate:
    """The mean of the scenarios' own rates, and its 95% percentile interval.

    Trials of one scenario are not independent, so whole scenarios are resampled.
    """
    clusters = defaultdict(list)
    for scenario, outcome in outcomes:
        clusters[scenario].append(outcome)
    rates = [fmean(clusters[scenario]) for scenario in sorted(clusters)]
    draws = random.Random(seed)
    means = [fmean(draws.choices(rates, k=len(rates))) for _ in range(RESAMPLES)]
    cuts = quantiles(means, n=40, method="inclusive")
    return Estimate(fmean(rates), cuts[0], cuts[-1])
