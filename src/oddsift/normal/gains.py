"""What a column gains from its parents, in leave-one-out log-likelihood.

A column's distribution given its parents is smoothed toward its marginal, with a strength that is
learned too. That lets a sparse pair (a user and their few commands) earn an edge, which BIC's
charge for every possible cell would refuse.

The gain is a sum over the cells of the family's table, less a sum over those of the parents'
table. A cell of `count` rows gives `count * log((count - 1) / share + strength)`, where `share`
is the marginal of the child's value, or 1 in the parents' table.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsift.runtime.compiled import Floats, Ints, kernel, subkernel

STRENGTHS = np.array([0.25, 1.0, 4.0, 16.0, 64.0])
_DENSE_CELLS_PER_ROW = 4  # a table with more cells than this is counted from sorted rows
_LEAST_DENSE_CELLS = 4096


def smoothed_share(count: Floats, total: float, arity: int) -> Floats:
    """A value's marginal probability. Half a count goes to each value, and to one never seen."""
    return (count + 0.5) / (total + 0.5 * (arity + 1))


class _Child(NamedTuple):
    """By the child's value, with one more entry that stands for the parents' table."""

    shares: Floats  # among the other rows
    starts: Ints  # a start plus a count is a place that no other value and count have


class _Runs(NamedTuple):
    """Rows sorted by their parents' values and then the child's."""

    rows: Ints
    ends: Ints  # of each run of equal rows; negative if it is the last with its parents' values


@subkernel
def _dense_cells(keys: Ints, size: int, arity: int, column: Ints, table: Ints, cells: Ints) -> int:
    """List as (value, count) the cells of `keys` by `column`, through the zeroed `table`."""
    for row in range(len(keys)):
        table[np.uint32(column[row] * size + keys[row])] += 1
    found = 0
    for start in range(0, len(table), arity):
        total = 0
        for value in range(arity):
            count = table[np.uint32(start + value)]
            cells[np.uint32(found), 0], cells[np.uint32(found), 1] = value, count
            found += count > 0
            total += count
        cells[np.uint32(found), 0], cells[np.uint32(found), 1] = arity, total
        found += total > 0
    return found


@subkernel
def _sparse_cells(runs: _Runs, child: Ints, arity: int, column: Ints, cells: Ints) -> int:
    """The same list, at a cost that does not depend on how many combinations there could be."""
    size = len(column) + 1
    in_run, run_codes = np.zeros(size, np.uint32), np.zeros(size, np.uint32)
    in_parents, parent_codes = np.zeros(size, np.uint32), np.zeros(size, np.uint32)
    found = start = parents_seen = 0
    for end in runs.ends:
        seen, value = 0, child[runs.rows[start]]
        for place in range(start, abs(end)):
            code = run_codes[np.uint32(seen)] = column[np.uint32(runs.rows[np.uint32(place)])]
            seen += in_run[code] == 0
            in_run[code] += 1
        start = abs(end)
        for each in range(seen):
            code = parent_codes[np.uint32(parents_seen)] = run_codes[each]
            parents_seen += in_parents[code] == 0
            in_parents[code] += in_run[code]
            cells[found, 0], cells[found, 1], in_run[code] = value, in_run[code], 0
            found += 1
        if end < 0:
            for each in range(parents_seen):
                code = parent_codes[each]
                cells[found + each, 0], cells[found + each, 1] = arity, in_parents[code]
                in_parents[code] = 0
            found, parents_seen = found + parents_seen, 0
    return found


@kernel
def _fill_gains(
    codes: Ints,
    arities: Ints,
    family: Ints,
    child: _Child,
    runs: _Runs,
    candidates: Ints,
    gains: Floats,
) -> None:
    """`family` is the parents and then the child. Without `runs`, tables are counted in full."""
    rows, arity, size = codes.shape[1], arities[family[-1]], 1
    keys, cells = np.zeros(rows, np.uint32), np.empty((2 * rows + 1, 2), np.uint32)
    for column in family:
        values, size = codes[column], size * arities[column]
        step = np.uint32(arities[column])
        for row in range(rows):
            keys[row] = keys[row] * step + values[row]
    # The same counts recur from cell to cell, so each term is worked out once.
    places, terms = np.zeros(2 * rows + 1, np.uint32), np.empty((2 * rows + 1, len(STRENGTHS)))
    known = 0
    for index in range(len(candidates)):
        values = codes[candidates[index]]
        if len(runs.rows):
            found = _sparse_cells(runs, codes[family[-1]], arity, values, cells)
        else:
            table = np.zeros(size * arities[candidates[index]], np.uint32)
            found = _dense_cells(keys, size, arity, values, table, cells)
        for cell in range(found):
            value, count = cells[cell, 0], cells[cell, 1]
            place = np.uint32(child.starts[value] + count)
            if places[place] == 0:
                places[place] = known = known + 1
                weight = count * (1.0 if value < arity else -1.0)
                for k in range(len(STRENGTHS)):
                    odds = (count - 1.0) / child.shares[value]
                    terms[known, k] = weight * np.log(odds + STRENGTHS[k])
            term = places[place]
            for k in range(len(STRENGTHS)):
                gains[index, k] += terms[term, k]


class Scorer:
    """Scores families on the codes of some rows, which must be fewer than 65,536."""

    def __init__(self, codes: Ints) -> None:
        self.codes = np.empty(codes.shape, np.uint16)
        self.children = [_renumbered(*pair) for pair in zip(codes, self.codes, strict=True)]
        self.arities = np.array([len(child.shares) - 1 for child in self.children])

    def gains(self, child: int, parents: Sequence[int], candidates: Ints) -> Floats:
        """Candidates by strengths: the gain of `parents` and that one candidate over no parents."""
        family = np.array([*parents, child])
        most = max(_DENSE_CELLS_PER_ROW * len(self.codes[child]), _LEAST_DENSE_CELLS)
        dense = self.arities[candidates] <= most // math.prod(self.arities[family].tolist())
        if dense.all():
            return self._gains(family, _NO_RUNS, candidates)
        gains = np.empty((len(candidates), len(STRENGTHS)))
        gains[dense] = self._gains(family, _NO_RUNS, candidates[dense])
        gains[~dense] = self._gains(family, _runs(self.codes[family]), candidates[~dense])
        return gains

    def _gains(self, family: Ints, runs: _Runs, candidates: Ints) -> Floats:
        gains, child = np.zeros((len(candidates), len(STRENGTHS))), self.children[family[-1]]
        _fill_gains(self.codes, self.arities, family, child, runs, candidates, gains)
        return gains


_NO_RUNS = _Runs(np.empty(0, np.int64), np.empty(0, np.int64))


def _renumbered(codes: Ints, out: Ints) -> _Child:
    """Write to `out` the codes without the unused ones, which would only widen the tables."""
    counts = np.bincount(codes)
    used = counts > 0
    (np.cumsum(used, dtype=np.uint16) - 1).take(codes, out=out, mode="clip")
    shares = smoothed_share(counts[used] - 1.0, len(codes), len(counts))
    return _Child(np.concatenate([shares, [1.0]]), np.concatenate([[0], counts[used].cumsum()]))


def _runs(family: Ints) -> _Runs:
    rows = np.lexsort(family[::-1])
    ordered = family.take(rows, axis=1)
    differs = ordered[:, 1:] != ordered[:, :-1]
    ends = np.flatnonzero(differs.any(axis=0))
    signs = np.where(differs[:-1].any(axis=0)[ends], -1, 1)
    return _Runs(rows, np.append(signs * (ends + 1), -len(rows)))
