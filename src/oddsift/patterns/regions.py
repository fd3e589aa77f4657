"""What every default search finds, and the score by which they are all judged.

A region is a part of record space, given by the rows of the pool that fall in it. It is suspect
when more of those rows are from the batch than the batch's share of the pool would give.
"""

from typing import NamedTuple, Protocol

import numpy as np

from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

LEAST_ROWS = 3  # fewer records are for the ranking to find
_BATCH_SHIFT, _WEIGHT_UNIT = 36, 256  # room for 268 million rows, of which half are the batch
WEIGHT_BITS = (1 << _BATCH_SHIFT) - 1


class Region(NamedTuple):
    rows: Ints  # of the pool, from history and batch alike
    columns: tuple[int, ...]
    penalty: float  # the log of how many regions as simple there were to choose from


class Split(NamedTuple):
    """The rows of the pool that play the batch: the real one, a shuffled one or a past period."""

    rows: Ints
    in_batch: Flags
    packed: Ints  # by row: `in_batch` and its weight in one number, so that one sum gives both
    share: float
    period: int  # which period that is, where the pool has periods

    @classmethod
    def of(cls, rows: Ints, weights: Floats) -> "Split":
        packed = np.ceil(weights * _WEIGHT_UNIT - 1e-6).astype(np.int64)
        return cls(rows[:0], weights < 0, packed, 0.0, 0).with_rows(rows)

    def with_rows(self, rows: Ints, period: int = 0) -> "Split":
        in_batch, packed = np.zeros(len(self.packed), np.bool_), self.packed & WEIGHT_BITS
        in_batch[rows] = True
        packed[rows] += WEIGHT_BITS + 1
        return Split(rows, in_batch, packed, len(rows) / len(packed), period)

    def among(self, rows: Ints) -> Ints:
        """Those of `rows` that play the batch."""
        return rows[self.in_batch[rows]]

    def without(self, claimed: Flags) -> "Split":
        """The share stays. If it fell, everything outside the claimed rows would be in excess."""
        left = self.with_rows(self.rows[~claimed[self.rows]], self.period)
        return left._replace(share=self.share)


class Search(Protocol):
    def __call__(self, split: Split) -> list[Region]:
        """A few of the best regions for this batch. Safe to call from several threads."""


@subkernel
def unpacked(total: int) -> tuple[float, float]:
    """The batch rows and the pooled weight in a sum of `Split.packed`."""
    return float(total >> _BATCH_SHIFT), (total & WEIGHT_BITS) / _WEIGHT_UNIT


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
def _fill_excesses(sums: Ints, share: float, scores: Floats) -> None:
    for i in range(len(scores)):
        observed, pooled = unpacked(sums[i])
        scores[i] = excess(observed, pooled, share)


def excesses(sums: Ints, share: float) -> Floats:
    """The `excess` of each sum of `Split.packed`."""
    scores = np.empty(len(sums))
    _fill_excesses(sums, float(share), scores)
    return scores
