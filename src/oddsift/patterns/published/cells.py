"""A table of p-value ranges, cut down to the cells that can count and sorted within columns."""

from typing import NamedTuple

import numpy as np

from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints, kernel

SMALLEST_P = 1e-300  # a p-value of 0 counts as this, which keeps scores finite
_CELLS_PER_BLOCK = 1_000_000


class Cells(NamedTuple):
    """The cells that can be significant, column by column, each column in order of `high`."""

    starts: Ints  # of each column
    row: Ints
    low: Floats
    high: Floats
    lowest_ahead: Floats  # the least `low` from here to the end of the column
    weight: Ints  # per row: how many equal records it stands for


class _Loose(NamedTuple):
    """The cells of some columns, in the order of the table."""

    row: Ints
    column: Ints
    low: Floats
    high: Floats


def cells_below(alpha_max: float, low: Floats, high: Floats, weight: Ints) -> tuple[Cells, Floats]:
    """The cells of [rows, columns] whose range reaches `alpha_max`, and all their tops in order.

    Ties stay in the order of their rows, so the cut into blocks of columns leaves no trace.
    """
    columns = low.shape[1]
    count = min(1 + low.size // _CELLS_PER_BLOCK, workers.thread_count())
    spans = workers.spans(columns, -(-columns // count))
    sizes = np.zeros(columns + 1, np.int64)

    def pick(span: tuple[int, int]) -> _Loose:
        places = np.empty(len(low) * (span[1] - span[0]), np.uint64)
        found = _find(low, *span, alpha_max, places)
        loose = _Loose(*np.empty((2, found), np.uint32), *np.empty((2, found)))
        _pick(low, high, places, loose, sizes[1:])
        return loose

    def deal(loose: _Loose) -> Floats:
        order = _sorting_order(loose.high)
        _deal(loose, order, starts[1:].copy(), cells)
        return loose.high.take(order)

    blocks = workers.each(pick, spans)
    starts = sizes.cumsum()
    rows, fields = np.empty(starts[-1], np.uint32), np.empty((3, starts[-1]))
    cells = Cells._make([starts, rows, *fields, weight.astype(np.int32, copy=False)])
    tops = np.concatenate(workers.each(deal, blocks))
    if len(blocks) > 1:
        tops.sort(kind="stable")  # merges the blocks' runs
    return cells, tops


@kernel
def _find(low: Floats, first: int, last: int, alpha_max: float, places: Ints) -> int:
    """List the cells that reach `alpha_max`, each as its row above its column's 32 bits."""
    found = np.uint64(0)
    for row in range(len(low)):
        values, place = low[row, first:last], (row << 32) + first
        for column in range(len(values)):  # no branch to mispredict
            places[found] = place + column
            found += np.uint64(values[column] <= alpha_max)
    return int(found)


@kernel
def _pick(low: Floats, high: Floats, places: Ints, loose: _Loose, sizes: Ints) -> None:
    rows, columns, bottoms, tops = loose
    for cell in range(len(rows)):
        row, column = np.uint32(places[cell] >> np.uint64(32)), np.uint32(places[cell])
        rows[cell], columns[cell] = row, column
        bottoms[cell], tops[cell] = low[row, column], max(high[row, column], SMALLEST_P)
        sizes[column] += 1


@kernel
def _deal(loose: _Loose, order: Ints, ends: Ints, cells: Cells) -> None:
    """Deal the cells to their columns from the highest down, filling each from its end."""
    rows, columns, bottoms, tops = loose
    starts, dealt_rows, low, high, lowest_ahead, _ = cells
    for rank in range(len(order) - 1, -1, -1):
        source = np.uint64(order[rank])
        column = columns[source]
        ends[column] -= 1
        cell = np.uint64(ends[column])
        dealt_rows[cell], low[cell], high[cell] = rows[source], bottoms[source], tops[source]
    for column in range(len(ends)):
        lowest = 1.0
        for at in range(starts[column + 1] - 1, ends[column] - 1, -1):
            lowest_ahead[at] = lowest = min(lowest, low[at])


def _sorting_order(values: Floats) -> Ints:
    """A quicker stable `argsort` of positive numbers: each carries its place in its last bits."""
    last_bits = (1 << len(values).bit_length()) - 1
    order = np.sort(values.view(np.int64) & ~last_bits | np.arange(len(values))) & last_bits
    mended: Ints = order.take(np.argsort(values.take(order), kind="stable"))  # nearly in order
    return mended
