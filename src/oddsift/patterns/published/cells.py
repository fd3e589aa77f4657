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


def cells_below(alpha_max: float, low: Floats, high: Floats, weight: Ints) -> tuple[Cells, Floats]:
    """The cells of [rows, columns] whose range reaches `alpha_max`, and all their tops in order.

    Ties stay in the order of their rows, so the cut into blocks of columns leaves no trace.
    """
    columns = low.shape[1]
    count = min(1 + low.size // _CELLS_PER_BLOCK, workers.thread_count())
    blocks = workers.each(
        lambda span: _block(alpha_max, low[:, slice(*span)], high[:, slice(*span)]),
        workers.spans(columns, -(-columns // count)),
    )
    sizes, rows, ranges, tops = map(np.hstack, zip(*blocks, strict=True))
    tops.sort(kind="stable")  # merges the blocks' runs
    starts = np.append(0, sizes.cumsum())
    return Cells(starts, rows, ranges[0], ranges[1], ranges[2], weight.astype(np.int32)), tops


def _block(alpha_max: float, low: Floats, high: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """For some columns: their sizes, the cells' rows and three fields of floats, and the tops."""
    places = np.flatnonzero(low <= alpha_max)
    rows = places // low.shape[1]
    columns = places - rows * low.shape[1]
    bottoms, tops = low.take(places), np.maximum(high.take(places), SMALLEST_P)
    order, sizes = _sorting_order(tops), np.bincount(columns, minlength=low.shape[1])
    dealt = np.empty(len(rows), np.uint32), np.empty((3, len(rows)))
    _deal(order, (rows, columns, bottoms, tops), sizes.cumsum(), np.ones(len(sizes)), dealt)
    return sizes, *dealt, tops.take(order)


@kernel
def _deal(
    order: Ints,
    cells: tuple[Ints, Ints, Floats, Floats],
    ends: Ints,
    lowest: Floats,
    dealt: tuple[Ints, Floats],
) -> None:
    """Deal the cells to their columns from the highest down, filling each from its end."""
    (rows, columns, low, high), (dealt_rows, fields) = cells, dealt
    for rank in range(len(order) - 1, -1, -1):
        source = np.uint64(order[rank])
        column = np.uint64(columns[source])
        ends[column] -= 1
        lowest[column] = min(lowest[column], low[source])
        cell = np.uint64(ends[column])
        dealt_rows[cell] = rows[source]
        fields[0, cell], fields[1, cell] = low[source], high[source]
        fields[2, cell] = lowest[column]


def _sorting_order(values: Floats) -> Ints:
    """A quicker stable `argsort` of positive numbers: each carries its place in its last bits."""
    last_bits = (1 << len(values).bit_length()) - 1
    order = np.sort(values.view(np.int64) & ~last_bits | np.arange(len(values))) & last_bits
    mended: Ints = order.take(np.argsort(values.take(order), kind="stable"))  # nearly in order
    return mended
