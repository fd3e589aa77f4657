"""The values from which rules are built, numbered over history and batch together.

Neither table is favoured: a value new to the batch gets an item just as one that left with the
history does, and numbers are cut by their pooled distribution.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from oddsift.patterns.regions import LEAST_ROWS
from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records, bin_edges

RARE = -1  # the code of the item that holds all values too rare for one of their own
_MOST_ITEMS = 65_000
_BINS = 32
_MOST_SPIKES = 48
_MOST_CLIFFS, _LEAST_CLIFF, _CLUSTER = 8, 5.0, 4
_TAIL_SHARES = np.array([0.001, 0.003, 0.01, 0.99, 0.997, 0.999])
_RANGE_COST = 1.2


class _Cut(NamedTuple):
    items: Ints  # of each row
    codes: Ints  # the schema's code of each item
    costs: Floats
    distinct: Ints
    edges: Floats | None


def _spikes(ordered: Floats, firsts: Ints) -> Floats:
    """Numbers that repeat far more often than their neighbours, as one amount billed 40 times."""
    counts = np.diff(firsts, append=len(ordered))
    padded = np.pad(counts, 2, constant_values=1)
    around = (padded[:-4] + padded[1:-3] + padded[3:-1] + padded[4:]) / 4
    height = (counts - around) / np.sqrt(around)
    tallest = np.flatnonzero((counts >= 5) & (counts >= 3 * around))
    tallest = tallest[np.argsort(-height[tallest], kind="stable")[:_MOST_SPIKES]]
    after = firsts[tallest] + counts[tallest]
    return ordered.take(np.concatenate([firsts[tallest], after[after < len(ordered)]]))


def _cliffs(distinct: Floats) -> Floats:
    """Numbers just after a gap that is far wider than the cluster on one side of it."""
    gaps = np.diff(distinct)[_CLUSTER:-_CLUSTER]
    widths = distinct[_CLUSTER:] - distinct[:-_CLUSTER]
    heights = gaps / np.minimum(widths[: len(gaps)], widths[_CLUSTER + 1 :][: len(gaps)])
    high = np.flatnonzero(heights > _LEAST_CLIFF)
    return distinct.take(
        high[np.argsort(-heights[high], kind="stable")[:_MOST_CLIFFS]] + _CLUSTER + 1
    )


def _cut_numbers(values: Floats, model_edges: Floats) -> _Cut:
    ordered = np.sort(values[~np.isnan(values)])
    tails = ordered[(_TAIL_SHARES * len(ordered)).astype(int)] if len(ordered) else ordered
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    features = np.hstack([_spikes(ordered, firsts), _cliffs(ordered[firsts])])
    edges = np.unique(np.hstack([model_edges, bin_edges(ordered, _BINS), tails, features]))
    items = np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values, side="right"))
    codes = np.hstack([0, 1, 1 + np.searchsorted(model_edges, edges, side="right")])
    distinct = np.diff(np.searchsorted(ordered[firsts], edges), prepend=0, append=len(firsts))
    costs = np.full(len(codes), _RANGE_COST * np.log(len(codes)))
    return _Cut(items, codes, costs, np.hstack([len(ordered) < len(values), distinct]), edges)


def _cut_categories(codes: Ints) -> _Cut:
    counts = np.bincount(codes)
    kept = np.flatnonzero(counts >= LEAST_ROWS)
    kept = kept[np.argsort(-counts[kept], kind="stable")[:_MOST_ITEMS]]
    item_of_code = np.full(len(counts), len(kept), np.uint16)
    item_of_code[kept] = np.arange(len(kept))
    shares = np.append(counts[kept], len(codes) - counts[kept].sum()) / len(codes)
    # A rule may as well be about a common value as about any value: half the prior goes to each.
    costs = -np.log(shares / 2 + 0.5 / np.count_nonzero(shares))
    distinct = np.bincount(item_of_code[counts > 0], minlength=len(costs))
    return _Cut(item_of_code[codes], np.append(kept, RARE), costs, distinct, None)


@dataclass(frozen=True)
class Items:
    """Column `k` here is `columns[k]` of the schema; its items are `starts[k]:starts[k + 1]`.

    A column of numbers has the missing item first and then its ranges, in order.
    """

    columns: Ints
    of_rows: Ints  # uint16, columns by rows, counted from the column's start
    starts: Ints
    codes: Ints  # of each item, in the schema: a category's code, or the bin that holds the range
    costs: Floats  # of naming each item in a rule, in the units of a log-likelihood
    distinct: Ints  # values in each item
    edges: tuple[Floats | None, ...]

    @classmethod
    def of(cls, records: Records, columns: Ints) -> Self:
        schema = records.schema

        def cut(column: int) -> _Cut:
            if column in schema.numeric:
                values = records.numbers[schema.numeric.index(column)]
                found = _cut_numbers(values, schema.columns[column].edges)
            else:
                found = _cut_categories(records.codes[column])
            return found._replace(items=found.items.astype(np.uint16, copy=False))

        cuts = workers.each(cut, columns.tolist())
        return cls(
            columns,
            np.array([c.items for c in cuts]),
            np.cumsum([0, *(len(c.codes) for c in cuts)]),
            np.concatenate([c.codes for c in cuts]),
            np.concatenate([c.costs for c in cuts]),
            np.concatenate([c.distinct for c in cuts]),
            tuple(c.edges for c in cuts),
        )

    @property
    def ordered(self) -> Flags:
        return np.array([edges is not None for edges in self.edges])

    def span(self, position: int) -> slice:
        return slice(self.starts[position], self.starts[position + 1])

    def counts(self, position: int, rows: Ints | slice, weights: Floats | None = None) -> Floats:
        """How many of `rows` hold each item of one column."""
        size = self.starts[position + 1] - self.starts[position]
        return np.bincount(self.of_rows[position, rows], weights, size).astype(np.float64)

    def only(self, kept: Flags) -> Self:
        """The same items, for the columns marked."""
        items = np.repeat(kept, np.diff(self.starts))
        return type(self)(
            self.columns[kept],
            self.of_rows[kept],
            np.cumsum([0, *np.diff(self.starts)[kept]]),
            self.codes[items],
            self.costs[items],
            self.distinct[items],
            tuple(edges for edges, keep in zip(self.edges, kept, strict=True) if keep),
        )
