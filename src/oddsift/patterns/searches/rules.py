"""The search for surges of ordinary-looking records: rules over value sets and numeric ranges.

A new route is a common carrier and a common destination, so no single column leads to it. Every
pair of columns, and every triple where they are few, is therefore counted for its most overfull
cell, and the climb starts from the best of those. It also starts from the best sets of near
copies, which may be the core of a wider event.
"""

from collections.abc import Sequence
from itertools import combinations, islice
from math import comb
from typing import NamedTuple

import numpy as np

from oddsift.patterns.items import Items
from oddsift.patterns.regions import LEAST_ROWS, Region, Split, could_beat, excess
from oddsift.patterns.searches.climbing import Climber, Guesses
from oddsift.patterns.searches.tallies import MOST_CONDITIONS
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints, kernel

_STARTS = 14
_CORES, _TELLING, _MOST_ALIKE = 2, 4, 5_000
_GUESS_COST = 0.6  # of a rule's, since a guess is only part of the rule that it leads to
_MOST_VIEWS = 2_000
_TRIPLE_CELLS = 1_000_000
_MOST_CELLS = 1 << 15


class _Views(NamedTuple):
    """Tables of counts over up to three columns. In the largest, some cells share a place."""

    positions: Ints  # views by 3; a view of fewer columns repeats one
    strides: Ints  # 0 for a repeated column
    starts: Ints
    pooled: Floats
    value_starts: Ints
    value_costs: Floats


@kernel
def _fill_cells(views: _Views, view: int, values: Ints, cells: Ints) -> None:
    columns, strides = views.positions[view], views.strides[view]
    first, second, third = values[columns[0]], values[columns[1]], values[columns[2]]
    a, b, c = strides[0], strides[1], strides[2]
    for row in range(len(cells)):
        cells[row] = (first[row] * a + second[row] * b + third[row] * c) & (_MOST_CELLS - 1)


@kernel
def _count_pool(views: _Views, span: tuple[int, int], values: Ints, weights: Floats) -> None:
    cells = np.empty(len(weights), np.uint16)
    for view in range(span[0], span[1]):
        _fill_cells(views, view, values, cells)
        pooled = views.pooled[views.starts[view] :]
        for row in range(len(cells)):
            pooled[cells[row]] += weights[row]


@kernel
def _best_cells(views: _Views, values: Ints, share: float, scores: Floats, rows: Ints) -> None:
    """For each view: the score of its best cell, and a row of `values` that lies in it."""
    cells = np.empty(values.shape[1], np.uint16)
    counts, holders = np.zeros(_MOST_CELLS, np.int32), np.empty(_MOST_CELLS, np.uint32)
    for view in range(len(scores)):
        _fill_cells(views, view, values, cells)
        for row in range(len(cells)):
            counts[cells[row]] += 1
            holders[cells[row]] = row
        pooled, size = (
            views.pooled[views.starts[view] :],
            views.starts[view + 1] - views.starts[view],
        )
        by_cell = size < len(cells)  # or by row, whichever are fewer
        for k in range(size if by_cell else len(cells)):
            cell = np.uint16(k) if by_cell else cells[k]
            observed, counts[cell] = float(counts[cell]), 0
            if observed < LEAST_ROWS:
                continue
            cost = 0.0
            for place in range(3):
                position = views.positions[view, place]
                value = views.value_starts[position] + values[position, holders[cell]]
                cost += views.value_costs[value] if views.strides[view, place] else 0.0
            if could_beat(observed, float(pooled[cell]), share, scores[view] + cost):
                score = excess(observed, float(pooled[cell]), share) - cost
                if score > scores[view]:
                    scores[view], rows[view] = score, holders[cell]


def _column_sets(variety: Floats, batch_rows: int) -> list[tuple[int, ...]]:
    """Single columns, pairs with the most varied columns first, and triples if they are cheap."""
    order = [p for p in np.argsort(-variety, kind="stable").tolist() if variety[p] > 0]
    pairs = ((a, b) for k, b in enumerate(order) for a in order[:k])
    sets = [*((p,) for p in range(len(variety))), *islice(pairs, _MOST_VIEWS)]
    if comb(len(order), 3) <= min(_TRIPLE_CELLS // batch_rows, _MOST_VIEWS):
        sets += combinations(order, 3)
    return sets


class RuleSearch:
    def __init__(self, items: Items, weights: Floats, batch_rows: int) -> None:
        self.items = items
        self.climber = Climber(items, weights)
        # A first guess takes a number's whole bin, which the climb then narrows or widens.
        self.value_of_item = [
            items.codes[items.span(p)] if ordered else np.arange(len(items.codes[items.span(p)]))
            for p, ordered in enumerate(items.ordered)
        ]
        self.values = np.array(
            [v.astype(np.uint16)[i] for v, i in zip(self.value_of_item, items.of_rows, strict=True)]
        )
        self.labels = np.concatenate(self.value_of_item).astype(np.int64)
        self.views = self._empty_views(batch_rows)
        workers.each(
            lambda span: _count_pool(self.views, span, self.values, weights),
            workers.spans(len(self.views.positions), 32),
        )

    def _empty_views(self, batch_rows: int) -> _Views:
        arities = [int(values.max()) + 1 for values in self.value_of_item]
        costs = [
            np.full(arity, np.log(arity)) if ordered else self.items.costs[self.items.span(p)]
            for p, (arity, ordered) in enumerate(zip(arities, self.items.ordered, strict=True))
        ]
        counts = [
            np.bincount(v, None, arity) for v, arity in zip(self.values, arities, strict=True)
        ]
        self.value_counts = np.concatenate(counts)
        variety = np.array([1 - of_values.max() / of_values.sum() for of_values in counts])
        positions, strides, sizes = [], [], [0]
        for view in _column_sets(variety, batch_rows):
            steps = [1]
            for position in view:
                steps.append(steps[-1] * (arities[position] | 1))  # odd, to spread when wrapped
            positions.append([*view, *view[:1] * (3 - len(view))])
            strides.append([step % _MOST_CELLS for step in steps[:-1]] + [0] * (3 - len(view)))
            sizes.append(min(steps[-1], _MOST_CELLS))
        return _Views(
            np.array(positions),
            np.array(strides, np.uint16),
            np.cumsum(sizes),
            np.zeros(sum(sizes), np.float32),
            np.cumsum([0, *arities]),
            _GUESS_COST * (np.concatenate(costs) + self.climber.column_cost),
        )

    def _telling(self, row: int) -> list[int]:
        """The few columns whose values together set a row apart from most of the pool."""
        own = self.values[:, row]
        positions = [int(self.value_counts[self.views.value_starts[:-1] + own].argmin())]
        alike = np.flatnonzero(self.values[positions[0]] == own[positions[0]])[:_MOST_ALIKE]
        agree = self.values[:, alike] == own[:, None]
        while len(positions) < _TELLING and not agree.all():
            positions.append(int(agree.sum(axis=1).argmin()))
            agree = agree[:, agree[positions[-1]]]
        return positions

    def _guesses(self, split: Split, cores: Sequence[Region]) -> Guesses:
        """Each takes the values of one row of the batch in a few columns. The first takes none."""
        starts: list[tuple[int, list[int]]] = [(-1, [])]
        for region in cores[:_CORES]:
            row = int(split.among(region.rows)[0])
            starts.append((row, self._telling(row)))
        views = self.views
        scores, rows = np.full(len(views.positions), -np.inf), np.zeros(len(views.positions), int)
        _best_cells(views, self.values.take(split.rows, axis=1), split.share, scores, rows)
        best = np.argsort(-scores, kind="stable")[: min(4 * _STARTS, np.isfinite(scores).sum())]
        positions = np.full((len(starts) + len(best), MOST_CONDITIONS), -1)
        for guess, (_, columns) in enumerate(starts):
            positions[guess, : len(columns)] = columns
        positions[len(starts) :, :3] = np.where(views.strides[best], views.positions[best], -1)
        rows = np.append([row for row, _ in starts], split.rows[rows[best]])
        values = self.values[positions, rows[:, None]].astype(np.int64)
        return Guesses(self.labels, positions, values, rows)

    def __call__(self, split: Split, cores: Sequence[Region] = ()) -> list[Region]:
        """`cores` are the best sets of near copies."""
        columns = self.items.columns
        return [
            Region(np.flatnonzero(meets), tuple(sorted(columns[positions].tolist())), cost)
            for positions, cost, _, meets in self.climber.climb(
                split, self._guesses(split, cores), _STARTS, trim=True
            )
        ]
