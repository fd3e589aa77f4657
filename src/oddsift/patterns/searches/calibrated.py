"""The calibrated subset scan: records that are surprising in the same few columns.

As in FGSS, the best records for given columns are those that come first by their total surprise
there. But FGSS compares them with uniform p-values, which rewards any large heap of noise. Here
the region "total surprise in these columns above a threshold" is judged by how many records of the
history fall in it too.
"""

from collections.abc import Iterable
from math import lgamma
from typing import NamedTuple

import numpy as np

from oddsift.patterns.regions import Region, Split, could_beat, excess
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

_SURPRISING_SHARE = 0.3
_STEPS_PER_NAT = 3
_LEVELS = 256
_MOST_COLUMNS = 8
_BLIND_COLUMNS = 3  # a group can be faint in each column alone, so the first few need not pay
_STARTS = 4
_MOST_TRIED = 48  # columns, by their score alone
_SET_COST = 0.7  # of its full description length, as overlapping sets find the same rows


class _Cells(NamedTuple):
    """The surprising cells of column `k` are `starts[k]:starts[k + 1]`."""

    starts: Ints
    rows: Ints
    levels: Ints
    weights: Floats  # by row
    penalties: Floats  # by count of columns


@subkernel
def _add(cells: _Cells, column: int, totals: Ints, in_batch: Flags, counts: Floats) -> None:
    """Move the rows in `counts` (levels by pooled, observed) up by their surprise in `column`."""
    start, stop = cells.starts[column], cells.starts[column + 1]
    rows, levels = cells.rows[start:stop], cells.levels[start:stop]
    for k in range(len(rows)):
        row = rows[k]
        old = totals[row]
        new = np.uint8(min(old + levels[k], _LEVELS - 1))
        counts[new, 0] += cells.weights[row]
        counts[new, 1] += in_batch[row]
        if old:
            counts[old, 0] -= cells.weights[row]
            counts[old, 1] -= in_batch[row]


@kernel
def _try_columns(
    cells: _Cells, split: Split, totals: Ints, counts: Floats, scores: Floats, thresholds: Ints
) -> None:
    """For each column whose score is not -inf: the best threshold and score once it is added."""
    trial = np.empty((_LEVELS, 2))
    for column in range(len(scores)):
        if scores[column] == -np.inf:
            continue
        for level in range(_LEVELS):
            trial[level, 0], trial[level, 1] = counts[level, 0], counts[level, 1]
        _add(cells, column, totals, split.in_batch, trial)
        pooled = observed = 0.0
        for level in range(_LEVELS - 1, 0, -1):
            pooled, observed = pooled + trial[level, 0], observed + trial[level, 1]
            if trial[level, 1] and could_beat(observed, pooled, split.share, scores[column]):
                score = excess(observed, pooled, split.share)
                if score > scores[column]:
                    scores[column], thresholds[column] = score, level


@kernel
def _take_column(cells: _Cells, split: Split, column: int, totals: Ints, counts: Floats) -> None:
    _add(cells, column, totals, split.in_batch, counts)
    for k in range(cells.starts[column], cells.starts[column + 1]):
        totals[cells.rows[k]] = min(totals[cells.rows[k]] + cells.levels[k], _LEVELS - 1)


class SurpriseSearch:
    """`surprise` is `columns` by rows of the pool, in nats."""

    def __init__(self, surprise: Iterable[Floats], columns: Ints, weights: Floats) -> None:
        self.columns = columns
        rows, levels = [], []
        for column in surprise:
            ordinary = np.quantile(column[:20_000], 1 - _SURPRISING_SHARE)
            level = np.minimum((column - ordinary) * _STEPS_PER_NAT + 0.5, _LEVELS - 1)
            rows.append(np.flatnonzero(level >= 1).astype(np.uint32))
            levels.append(level[rows[-1]].astype(np.uint8))
        count = len(columns)
        choices = [
            lgamma(count + 1) - lgamma(k + 1) - lgamma(count - k + 1) for k in range(count + 1)
        ]
        self.cells = _Cells(
            np.cumsum([0, *map(len, rows)]),
            np.concatenate(rows),
            np.concatenate(levels),
            weights,
            _SET_COST * np.maximum.accumulate(choices),
        )

    def _tried(
        self, split: Split, barred: Ints, totals: Ints, counts: Floats
    ) -> tuple[Floats, Ints]:
        scores, thresholds = np.zeros(len(self.columns)), np.full(len(self.columns), _LEVELS)
        scores[barred] = -np.inf
        _try_columns(self.cells, split, totals, counts, scores, thresholds)
        return scores, thresholds

    def _grown(self, split: Split, start: int, score: float, threshold: int, faint: Ints) -> Region:
        """Add the best column in turn, and return the best region on the way."""
        totals, counts = np.zeros(len(split.in_batch), np.uint8), np.zeros((_LEVELS, 2))
        taken, column, best = [], start, (-np.inf, totals > 0, 0)
        while True:
            _take_column(self.cells, split, column, totals, counts)
            taken.append(column)
            score -= self.cells.penalties[len(taken)]
            if score > best[0]:
                best = (score, totals >= threshold, len(taken))
            stalled = len(taken) >= _BLIND_COLUMNS and best[2] < len(taken)
            if stalled or len(taken) == min(_MOST_COLUMNS, len(self.columns)):
                columns = tuple(sorted(self.columns[taken[: best[2]]].tolist()))
                return Region(np.flatnonzero(best[1]), columns, self.cells.penalties[best[2]])
            scores, thresholds = self._tried(split, np.append(faint, taken), totals, counts)
            column = int(scores.argmax())
            score, threshold = scores[column], int(thresholds[column])

    def __call__(self, split: Split) -> list[Region]:
        nothing = np.zeros(len(split.in_batch), np.uint8), np.zeros((_LEVELS, 2))
        scores, thresholds = self._tried(split, np.zeros(0, np.int64), *nothing)
        order = np.argsort(-scores, kind="stable")
        starts, faint = order[:_STARTS].tolist(), order[_MOST_TRIED:]
        return [self._grown(split, k, scores[k], int(thresholds[k]), faint) for k in starts]
