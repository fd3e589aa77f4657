"""What every default search finds, and the score by which they are all judged.

A region is a part of record space, given by the rows of the pool that fall in it. It is suspect
when more of those rows are from the batch than the batch's share of the pool would give.
"""

from typing import NamedTuple, Protocol

import numpy as np

from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

LEAST_ROWS = 3  # fewer records are for the ranking to find


class Region(NamedTuple):
    rows: Ints  # of the pool, from history and batch alike
    columns: tuple[int, ...]
    penalty: float  # the log of how many regions as simple there were to choose from


class Split(NamedTuple):
    """The rows of the pool that play the batch: the real one, a shuffled one or a past period."""

    rows: Ints
    in_batch: Flags
    share: float
    period: int  # which period that is, where the pool has periods

    @classmethod
    def of(cls, rows: Ints, pool_rows: int, period: int = 0) -> "Split":
        in_batch = np.zeros(pool_rows, np.bool_)
        in_batch[rows] = True
        return cls(rows, in_batch, len(rows) / pool_rows, period)

    def without(self, claimed: Flags) -> "Split":
        return self.of(self.rows[~claimed[self.rows]], len(claimed), self.period)


class Search(Protocol):
    def __call__(self, split: Split) -> list[Region]:
        """A few of the best regions for this batch. Safe to call from several threads."""


@subkernel
def excess(observed: float, pooled: float, share: float) -> float:
    """The binomial log-likelihood ratio of `observed` batch rows among `pooled`; 0 if no excess."""
    expected = pooled * share
    if observed <= expected or observed < LEAST_ROWS:
        return 0.0
    score = observed * np.log(observed / expected)
    rest = pooled - observed
    if rest > 0:
        return float(score + rest * np.log(rest / (pooled - expected)))
    return float(score)


@subkernel
def could_beat(observed: float, pooled: float, share: float, score: float) -> bool:
    """Whether `excess` may pass `score`, by the chi-square bound, which needs no logarithm."""
    over = observed - pooled * share
    return over > 0 and over * over > score * pooled * share * (1 - share)


@kernel
def _fill_excesses(observed: Floats, pooled: Floats, share: float, scores: Floats) -> None:
    for i in range(len(scores)):
        scores[i] = excess(observed[i], pooled[i], share)


def excesses(observed: Floats | Ints, pooled: Floats | Ints, share: float) -> Floats:
    scores = np.empty(len(observed))
    _fill_excesses(observed.astype(np.float64), pooled.astype(np.float64), float(share), scores)
    return scores
