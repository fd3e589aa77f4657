"""The similarity-constrained search, judged against the history: near copies of one record."""

import numpy as np

from oddsift.patterns.neighbours import near_copies
from oddsift.patterns.regions import LEAST_ROWS, Region, Split, excesses
from oddsift.runtime.compiled import Floats, Ints

_REGIONS = 3


class CopySearch:
    """Regions are the sets of records that agree on all of `columns` but one."""

    def __init__(self, codes: Ints, columns: Ints, weights: Floats) -> None:
        self.columns = columns
        self.sets = near_copies(codes.astype(np.int32, copy=False), LEAST_ROWS)
        self.pooled = self._sums(weights)

    def _sums(self, of_rows: np.ndarray) -> Floats:
        sums: Floats = np.add.reduceat(of_rows[self.sets.rows], self.sets.starts[:-1], dtype=float)
        return sums

    def __call__(self, split: Split) -> list[Region]:
        scores = excesses(self._sums(split.in_batch), self.pooled, split.share)
        positive = np.flatnonzero(scores)
        starts, rows, free = self.sets
        return [
            Region(
                np.sort(rows[starts[k] : starts[k + 1]]),
                tuple(c for p, c in enumerate(self.columns.tolist()) if p != free[k]),
                0.0,
            )
            for k in positive[np.argsort(-scores[positive], kind="stable")[:_REGIONS]]
        ]
