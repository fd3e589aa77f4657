"""The best condition on one column: a set of values or a range, found in linear time.

Suppose that the batch's odds inside the rule are raised by a known factor. Then the log-likelihood
ratio is a sum over items, so the best set holds the items that pay for their own cost, and the best
range is a maximum subarray. A few factors are tried, and each winner is scored exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from oddsift.patterns.regions import could_beat, excess
from oddsift.runtime.compiled import Flags, Floats, subkernel

_ODDS_FACTORS = np.array([300.0, 30.0, 8.0, 3.0, 1.5])


class Tally(NamedTuple):
    """By item of one column."""

    observed: Floats
    pooled: Floats
    costs: Floats


@subkernel
def _best_single(tally: Tally, share: float) -> tuple[float, int]:
    best, chosen = -np.inf, 0
    for item in range(len(tally.costs)):
        observed, pooled, cost = tally.observed[item], tally.pooled[item], tally.costs[item]
        if could_beat(observed, pooled, share, best + cost):
            score = excess(observed, pooled, share) - cost
            if score > best:
                best, chosen = score, item
    return best, chosen


@subkernel
def _best_range(tally: Tally, gain: float, loss: float) -> tuple[int, int, float, float]:
    """The run of items after the missing one with the largest sum of gains less losses."""
    best, found = 0.0, (1, 1, 0.0, 0.0)
    start, observed, pooled = 1, 0.0, 0.0
    for item in range(1, len(tally.costs)):
        observed += tally.observed[item]
        pooled += tally.pooled[item]
        total = observed * gain - pooled * loss
        if total <= 0:
            start, observed, pooled = item + 1, 0.0, 0.0
        elif total > best:
            best, found = total, (start, item + 1, observed, pooled)
    return found


@subkernel
def best_condition(tally: Tally, ordered: bool, share: float, chosen: Flags) -> tuple[float, float]:
    """Mark the best items in `chosen`. Returns their score less their cost, and that cost."""
    best, single = _best_single(tally, share)
    best_cost = tally.costs[single]
    for item in range(len(chosen)):
        chosen[item] = item == single
    size = 1
    for factor in _ODDS_FACTORS[: len(_ODDS_FACTORS) * (best > -np.inf and len(chosen) > 2)]:
        gain, loss = np.log(factor), np.log1p(share * (factor - 1))
        # A set has no order, so each further value is cheaper to name than the one before.
        rebate = np.log(size + 1)
        if ordered:
            start, stop, observed, pooled = _best_range(tally, gain, loss)
            cost = tally.costs[0]
        else:
            start, stop, observed, pooled, cost, size = 0, 0, 0.0, 0.0, 0.0, 0
            for item in range(len(chosen)):
                price = max(tally.costs[item] - rebate, 0.0)
                if tally.observed[item] * gain - tally.pooled[item] * loss > price:
                    observed += tally.observed[item]
                    pooled += tally.pooled[item]
                    cost += tally.costs[item]
                    size += 1
            cost -= math.lgamma(size + 1.0)
        score = excess(observed, pooled, share) - cost
        if observed > 0 and score > best + 1e-9:
            best, best_cost = score, cost
            for item in range(len(chosen)):
                price = max(tally.costs[item] - rebate, 0.0)
                pays = tally.observed[item] * gain - tally.pooled[item] * loss > price
                chosen[item] = start <= item < stop if ordered else pays
    return best, best_cost
