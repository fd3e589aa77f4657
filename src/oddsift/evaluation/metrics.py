"""How well scores separate marked items from the others, and how sure each figure is.

A higher score is stranger, and tied scores are passed together. Intervals are of 95%.
"""

import math
from dataclasses import dataclass

import numpy as np

from oddsift.runtime.compiled import Flags, Floats

RECALLS = np.linspace(0.02, 1, 50)
_DEVIATIONS = 1.959964
_RESAMPLES = 2_000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def _passed(marked: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """The marked and the other items at or above each distinct score, from the highest down."""
    places = np.unique(-scores, return_inverse=True)[1]
    return np.bincount(places, marked).cumsum(), np.bincount(places, ~marked).cumsum()


def roc_curve(marked: Flags, scores: Floats) -> tuple[Floats, Floats]:
    """The false and the true positive rates, from (0, 0) to (1, 1)."""
    hits, others = _passed(marked, scores)
    return np.append(0, others / others[-1]), np.append(0, hits / hits[-1])


def roc_area(marked: Flags, scores: Floats) -> float:
    """One less Helman and Bhangoo's prioritization error, in which a tie is half an error."""
    false_rates, true_rates = roc_curve(marked, scores)
    return float(np.trapezoid(true_rates, false_rates))


def average_precision(marked: Flags, scores: Floats) -> float:
    hits, others = _passed(marked, scores)
    return float(np.diff(hits, prepend=0) @ (hits / (hits + others)) / hits[-1])


def precisions(marked: Flags, scores: Floats) -> Floats:
    """The precision of the shortest list that reaches each of `RECALLS`."""
    hits, others = _passed(marked, scores)
    return (hits / (hits + others))[np.searchsorted(hits / hits[-1], RECALLS - 1e-9)]


def share_estimate(count: int, total: int) -> Estimate:
    """With Wilson's interval."""
    share, extra = count / total, _DEVIATIONS**2
    centre = (count + extra / 2) / (total + extra)
    reach = _DEVIATIONS * math.sqrt(count * (1 - share) + extra / 4) / (total + extra)
    return Estimate(share, max(min(centre - reach, share), 0), min(max(centre + reach, share), 1))


def area_estimate(marked: Flags, scores: Floats) -> Estimate:
    """The ROC area, with Newcombe's score interval on Hanley and McNeil's variance.

    A bootstrap would claim certainty whenever the two sets happen not to overlap.
    """
    area, areas = roc_area(marked, scores), np.linspace(0, 1, 10_001)
    spread = (len(marked) / 2 - 1) * ((1 - areas) / (2 - areas) + areas / (1 + areas))
    variance = areas * (1 - areas) * (1 + spread) / (marked.sum() * (~marked).sum())
    plausible = areas[(areas - area) ** 2 <= _DEVIATIONS**2 * variance]
    return Estimate(area, float(plausible.min(initial=area)), float(plausible.max(initial=area)))


def mean_estimate(values: Floats) -> Estimate:
    """With a percentile bootstrap interval."""
    rng = np.random.default_rng(0)
    means = values[rng.integers(len(values), size=(_RESAMPLES, len(values)))].mean(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return Estimate(float(values.mean()), float(low), float(high))


def chance_of_as_many(count: int, total: int, rate: float) -> float:
    """The chance of `count` or more successes in `total` tries."""
    chances = np.ones(1)
    for _ in range(total):
        chances = np.convolve(chances, [1 - rate, rate])
    return float(chances[count:].sum())
