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

Span = tuple[int, int]
_ODDS_FACTORS = np.array([300.0, 30.0, 8.0, 3.0, 1.5])


class Tally(NamedTuple):
    """By item. A `span` is the items of one column."""

    observed: Floats
    pooled: Floats
    costs: Floats


@subkernel
def _best_single(tally: Tally, span: Span, share: float) -> tuple[float, int]:
    best, chosen = -np.inf, np.int64(span[0])
    for item in range(np.uint64(span[0]), np.uint64(span[1])):
        observed, pooled, cost = tally.observed[item], tally.pooled[item], tally.costs[item]
        if could_beat(observed, pooled, share, best + cost):
            score = excess(observed, pooled, share) - cost
            if score > best:
                best, chosen = score, np.int64(item)
    return best, int(chosen)


@subkernel
def _best_range(tally: Tally, span: Span, gain: float, loss: float) -> tuple[Span, float, float]:
    """The run of items after the missing one with the largest sum of gains less losses."""
    best, found = 0.0, ((0, 0), 0.0, 0.0)
    start, observed, pooled = span[0] + 1, 0.0, 0.0
    for item in range(start, span[1]):
        observed += tally.observed[np.uint64(item)]
        pooled += tally.pooled[np.uint64(item)]
        total = observed * gain - pooled * loss
        if total <= 0:
            start, observed, pooled = item + 1, 0.0, 0.0
        elif total > best:
            best, found = total, ((start, item + 1), observed, pooled)
    return found


@subkernel
def _pays(tally: Tally, item: int, gain: float, loss: float, rebate: float) -> bool:
    price = max(tally.costs[item] - rebate, 0.0)
    return bool(tally.observed[item] * gain - tally.pooled[item] * loss > price)


@subkernel
def best_condition(
    tally: Tally, span: Span, ordered: bool, share: float, chosen: Flags
) -> tuple[float, float]:
    """Mark the best items in `chosen`. Returns their score less their cost, and that cost."""
    best, single = _best_single(tally, span, share)
    best_cost = tally.costs[single]
    for item in range(span[0], span[1]):
        chosen[item] = item == single
    size = 1
    for factor in _ODDS_FACTORS[: len(_ODDS_FACTORS) * (best > -np.inf and span[1] - span[0] > 2)]:
        gain, loss = np.log(factor), np.log1p(share * (factor - 1))
        # A set has no order, so each further value is cheaper to name than the one before.
        rebate = 0.0 if ordered else np.log(size + 1)
        if ordered:
            run, observed, pooled = _best_range(tally, span, gain, loss)
            cost = tally.costs[span[0]]
        else:
            run, observed, pooled, cost, size = span, 0.0, 0.0, 0.0, 0
            for item in range(span[0], span[1]):
                if _pays(tally, item, gain, loss, rebate):
                    observed += tally.observed[item]
                    pooled += tally.pooled[item]
                    cost += tally.costs[item]
                    size += 1
            cost -= math.lgamma(size + 1.0) if size > 1 else 0.0
        score = -np.inf
        if could_beat(observed, pooled, share, best + cost):
            score = excess(observed, pooled, share) - cost
        if score > best + 1e-9:
            best, best_cost = score, cost
            for item in range(span[0], span[1]):
                pays = _pays(tally, item, gain, loss, rebate)
                chosen[item] = run[0] <= item < run[1] if ordered else pays
    return best, best_cost
