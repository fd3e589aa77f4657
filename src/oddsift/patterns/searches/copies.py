"""The similarity-constrained search, judged against the history: near copies of one record."""

import numpy as np

from oddsift.patterns.neighbours import near_copies
from oddsift.patterns.regions import LEAST_ROWS, Region, Split, excesses
from oddsift.runtime.compiled import Ints, kernel

_REGIONS = 3


@kernel
def _sum_sets(starts: Ints, rows: Ints, packed: Ints, sums: Ints) -> None:
    for k in range(len(sums)):
        total = 0
        for place in range(np.uint64(starts[k]), np.uint64(starts[k + 1])):
            total += packed[np.uint64(rows[place])]
        sums[k] = total


class CopySearch:
    """Regions are the sets of records that agree on all of `columns` but one."""

    def __init__(self, codes: Ints, columns: Ints) -> None:
        self.columns = columns
        leading = columns[-1] == len(columns) - 1  # as is usual, and a slice needs no copy
        chosen = codes[: len(columns)] if leading else codes[columns]
        self.sets = near_copies(chosen.astype(np.int32, copy=False), LEAST_ROWS)

    def __call__(self, split: Split) -> list[Region]:
        starts, rows, free = self.sets
        sums = np.zeros(len(free), np.int64)
        _sum_sets(starts, rows, split.packed, sums)
        scores = excesses(sums, split.share)
        positive = np.flatnonzero(scores)
        return [
            Region(
                np.sort(rows[starts[k] : starts[k + 1]]),
                tuple(c for p, c in enumerate(self.columns.tolist()) if p != free[k]),
                0.0,
            )
            for k in positive[np.argsort(-scores[positive], kind="stable")[:_REGIONS]]
        ]
