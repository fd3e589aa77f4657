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

from oddsift.patterns.regions import WEIGHT_BITS, Region, Split, could_beat, excess, unpacked
from oddsift.runtime.compiled import Floats, Ints, kernel

_SURPRISING_SHARE = 0.3
_STEPS_PER_NAT = 3
_LEVELS = 256
_MOST_COLUMNS = 8
_BLIND_COLUMNS = 3  # a group can be faint in each column alone, so the first few need not pay
_STARTS = 4
_MOST_TRIED = 48  # columns, by their score alone
_SET_COST = 0.7  # of its full description length, as overlapping sets find the same rows

_Steps = dict[frozenset[int], tuple[Floats, Ints]]  # what was tried after each set of columns


class _Cells(NamedTuple):
    """The surprising cells of column `k` are `starts[k]:starts[k + 1]`."""

    starts: Ints
    rows: Ints
    levels: Ints


@kernel
def _try_columns(
    cells: _Cells, split: Split, totals: Ints, sums: Ints, scores: Floats, thresholds: Ints
) -> None:
    """For each column whose score is not -inf: the best threshold and score once it is added.

    `totals` has each row's level so far, and `sums` the packed sum of the rows at each level.
    """
    trial, packed = np.empty(_LEVELS, np.int64), split.packed
    for column in range(len(scores)):
        if scores[column] == -np.inf:
            continue
        for level in range(_LEVELS):
            trial[level] = sums[level]
        start, stop = cells.starts[column], cells.starts[column + 1]
        rows, levels = cells.rows[start:stop], cells.levels[start:stop]
        for k in range(len(rows)):
            old = totals[rows[k]]
            trial[np.uint8(min(old + levels[k], _LEVELS - 1))] += packed[rows[k]]
            trial[old] -= packed[rows[k]]
        above = 0
        for level in range(_LEVELS - 1, 0, -1):
            above += trial[level]
            observed, pooled = unpacked(above)
            if trial[level] > WEIGHT_BITS and could_beat(
                observed, pooled, split.share, scores[column]
            ):
                score = excess(observed, pooled, split.share)
                if score > scores[column]:
                    scores[column], thresholds[column] = score, level


@kernel
def _take_column(cells: _Cells, packed: Ints, column: int, totals: Ints, sums: Ints) -> None:
    start, stop = cells.starts[column], cells.starts[column + 1]
    rows, levels = cells.rows[start:stop], cells.levels[start:stop]
    for k in range(len(rows)):
        sums[totals[rows[k]]] -= packed[rows[k]]
        totals[rows[k]] = min(totals[rows[k]] + levels[k], _LEVELS - 1)
        sums[totals[rows[k]]] += packed[rows[k]]


def _no_columns(split: Split) -> tuple[Ints, Ints]:
    return np.zeros(len(split.packed), np.uint8), np.zeros(_LEVELS, np.int64)


class CalibratedSearch:
    """`surprise` is `columns` by rows of the pool, in nats."""

    def __init__(self, surprise: Iterable[Floats], columns: Ints) -> None:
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
        )
        self.penalties = _SET_COST * np.maximum.accumulate(choices)  # by count of columns

    def _tried(self, split: Split, barred: Ints, totals: Ints, sums: Ints) -> tuple[Floats, Ints]:
        scores, thresholds = np.zeros(len(self.columns)), np.full(len(self.columns), _LEVELS)
        scores[barred] = -np.inf
        _try_columns(self.cells, split, totals, sums, scores, thresholds)
        return scores, thresholds

    def _grown(self, split: Split, column: int, steps: _Steps, faint: Ints) -> Region:
        """Add the best column in turn, and return the best region on the way."""
        totals, sums = _no_columns(split)
        taken: list[int] = []
        best = (-np.inf, totals > 0, 0)
        while True:
            scores, thresholds = steps[frozenset(taken)]
            column = int(scores.argmax()) if taken else column
            _take_column(self.cells, split.packed, column, totals, sums)
            taken.append(column)
            if (score := scores[column] - self.penalties[len(taken)]) > best[0]:
                best = (score, totals >= int(thresholds[column]), len(taken))
            stalled = len(taken) >= _BLIND_COLUMNS and best[2] < len(taken)
            if stalled or len(taken) == min(_MOST_COLUMNS, len(self.columns)):
                columns = tuple(sorted(self.columns[taken[: best[2]]].tolist()))
                return Region(np.flatnonzero(best[1]), columns, self.penalties[best[2]])
            if frozenset(taken) not in steps:
                steps[frozenset(taken)] = self._tried(split, np.append(faint, taken), totals, sums)

    def __call__(self, split: Split) -> list[Region]:
        alone = self._tried(split, np.zeros(0, np.int64), *_no_columns(split))
        steps: _Steps = {frozenset(): alone}
        order = np.argsort(-alone[0], kind="stable")
        return [self._grown(split, k, steps, order[_MOST_TRIED:]) for k in order[:_STARTS].tolist()]
