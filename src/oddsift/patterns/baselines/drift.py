"""The baseline for time-stamped records: an ordinary batch is a past period."""

from collections.abc import Sequence

import numpy as np

from oddsift.patterns.baselines.departures import Departures, departures
from oddsift.patterns.items import Items
from oddsift.patterns.regions import LEAST_ROWS, Split
from oddsift.runtime.compiled import Flags, Floats, Ints

_MOST_REPLICATES = 100
_STEADY_DISPERSION = 2.0


class PastPeriods:
    """`periods` has each row's period, 0 for the batch, and `slots` each period's weekday.

    `sampled` is the share of the history's records that the pool holds.
    """

    def __init__(self, periods: Ints, slots: Ints, strata: Ints, sampled: float) -> None:
        self.periods, self.slots, self.strata = periods, slots, strata
        self.weights: Floats = np.ones(len(periods))
        self.batch = Split.of(np.flatnonzero(periods == 0), self.weights)
        self.mix = self.by_period(strata, int(strata.max()) + 1)
        self.totals = self.mix.sum(axis=0)
        self.sampled = np.append(1.0, np.full(len(slots) - 1, sampled))
        (usual,) = departures(self.totals[None], self.sampled, slots, 0).expected
        self.fullness = float(self.totals[0] / usual) if usual >= 1 else 1.0  # of the batch
        # An empty period can hold no group, so it is a fair match only for an empty batch.
        self.matches = 1 + np.flatnonzero(self.mix[:, 1:].any(axis=0) | (len(self.batch.rows) == 0))
        self.replicates: int | None = min(len(self.matches), _MOST_REPLICATES)

    def replicate(self, number: int) -> Split:
        period = int(self.matches[number])
        return self.batch.with_rows(np.flatnonzero(self.periods == period), period)

    def by_period(self, values: Ints, size: int) -> Floats:
        """Values by periods: the count of rows."""
        cells = values.astype(np.int64) * len(self.slots) + self.periods
        return np.bincount(cells, None, size * len(self.slots)).reshape(size, -1).astype(float)

    def scores(self, regions: Sequence[Ints], split: Split) -> Floats:
        return self._departures(regions, split).scores

    def expected(self, regions: Sequence[Ints]) -> Floats:
        return self._departures(regions, self.batch).expected

    def _departures(self, regions: Sequence[Ints], split: Split) -> Departures:
        counts = np.zeros((len(regions), len(self.slots)))
        in_strata = np.zeros((len(regions), len(self.mix)))
        for k, rows in enumerate(regions):
            counts[k] = np.bincount(self.periods[rows], minlength=len(self.slots))
            in_strata[k] = np.bincount(self.strata[rows], minlength=len(self.mix))
        exposure = (in_strata + 1e-3) / np.maximum(self.mix.sum(axis=1), 1) @ self.mix
        if 0 < self.fullness < 1:  # a share that rose because others fell is no surge
            exposure[:, 0] /= self.fullness
        scores, expected = departures(counts, exposure, self.slots, split.period)
        enough = counts[:, split.period] >= LEAST_ROWS
        return Departures(np.maximum(scores, 0) * enough, expected)

    def steady(self, items: Items) -> Flags:
        """The columns whose mix of values changes least from one past period to the next."""
        dispersions = np.zeros(len(items.columns))
        for position, values in enumerate(items.of_rows):
            counts = self.by_period(np.minimum(values, 1_000), 1_001)[:, 1:]
            counts = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
            means = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
            misfits = ((counts - means) ** 2 / np.maximum(means, 1e-9)).mean(axis=1)
            dispersions[position] = np.quantile(misfits, 0.9)
        limit = max(_STEADY_DISPERSION, np.quantile(dispersions, 0.5, method="lower"))
        steady: Flags = dispersions <= limit
        return steady
