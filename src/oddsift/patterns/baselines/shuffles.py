"""The baseline for records without times: an ordinary batch is a random draw from the pool."""

from collections.abc import Sequence

import numpy as np

from oddsift.patterns.regions import Split, excesses
from oddsift.runtime.compiled import Floats, Ints, kernel


@kernel
def _draw(strata: Ints, sizes: Ints, quotas: Ints, chances: Floats, rows: Ints) -> None:
    """Selection sampling, which uses up `sizes` and `quotas`. `rows` needs one spare place."""
    found = 0
    for row in range(len(strata)):
        stratum = strata[row]
        taken = chances[row] * sizes[stratum] < quotas[stratum]
        sizes[stratum] -= 1
        quotas[stratum] -= taken
        rows[np.uint64(found)] = row
        found += taken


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
        self.strata = strata.astype(np.uint16)
        sizes = self.sizes = np.bincount(strata)
        quotas = self.quotas = np.bincount(strata[history_rows:], minlength=len(sizes))
        chance = quotas / np.maximum(sizes, 1)
        self.weights: Floats = (chance / (quotas.sum() / len(strata) or 1))[strata]
        self.batch = Split.of(np.arange(history_rows, len(strata)), self.weights)
        self.stands_for = (quotas / np.maximum(sizes - quotas, 1))[strata]

    def replicate(self, number: int) -> Split:
        rng = np.random.default_rng([self.seed, number])
        if self.units is None:
            rows, chances = np.empty(len(self.batch.rows) + 1, int), rng.random(len(self.strata))
            _draw(self.strata, self.sizes.copy(), self.quotas.copy(), chances, rows)
            return self.batch.with_rows(rows[:-1])
        turns = rng.permutation(int(self.units.max()) + 1)[self.units]
        rows = np.argsort(turns, kind="stable")[: len(self.batch.rows)]
        return self.batch.with_rows(np.sort(rows))

    def scores(self, regions: Sequence[Ints], split: Split) -> Floats:
        sums = np.array([split.packed[rows].sum() for rows in regions], np.int64)
        return excesses(sums, split.share)

    def expected(self, regions: Sequence[Ints]) -> Floats:
        past = (rows[~self.batch.in_batch[rows]] for rows in regions)
        return np.array([self.stands_for[rows].sum() for rows in past])
