"""The baseline for records without times: an ordinary batch is a random draw from the pool."""

from collections.abc import Sequence

import numpy as np

from oddsift.patterns.baselines.baseline import Weighed
from oddsift.patterns.regions import Split, excesses
from oddsift.runtime.compiled import Floats, Ints


class Shuffles:
    """A draw has the real batch's mix of strata.

    Where records come in `units`, it is a draw of whole units instead.
    """

    replicates: int | None = None

    def __init__(self, strata: Ints, history_rows: int, seed: int, units: Ints | None) -> None:
        self.seed, self.units = seed, units
        if units is not None:
            # If the batch's own units were drawn too, one huge session could never stand out.
            ample = 4 * history_rows >= 3 * len(strata)
            self.units = np.unique(units[: history_rows if ample else None], return_inverse=True)[1]
        self.batch = Split.of(np.arange(history_rows, len(strata)), len(strata))
        sizes = np.bincount(strata)
        quotas = np.bincount(strata[history_rows:], minlength=len(sizes))
        ends = np.cumsum(sizes) - sizes + quotas
        self.strata = strata.astype(np.uint16)  # which NumPy sorts in linear time
        self.places = np.flatnonzero(np.arange(len(strata)) < np.repeat(ends, sizes))
        chance = quotas / np.maximum(sizes, 1)
        self.weights: Floats = (chance / (self.batch.share or 1))[strata]
        self.stands_for = (quotas / np.maximum(sizes - quotas, 1))[strata]

    def replicate(self, number: int) -> Split:
        rng = np.random.default_rng([self.seed, number])
        if self.units is None:
            shuffled = rng.permutation(len(self.strata))
            rows = shuffled[np.argsort(self.strata[shuffled], kind="stable")[self.places]]
        else:
            turns = rng.permutation(int(self.units.max()) + 1)[self.units]
            rows = np.argsort(turns, kind="stable")[: len(self.batch.rows)]
        return Split.of(np.sort(rows), len(self.strata))

    def weigh(self, regions: Sequence[Ints], split: Split) -> Weighed:
        inside = [split.in_batch[rows] for rows in regions]
        observed = np.array([np.count_nonzero(marks) for marks in inside])
        pooled = np.array([self.weights[rows].sum() for rows in regions])
        expected = [self.stands_for[r[~m]].sum() for r, m in zip(regions, inside, strict=True)]
        return Weighed(excesses(observed, pooled, self.batch.share), np.array(expected))
