"""For a rule, the batch and pool counts of every item that one more condition could name.

Sets of rows are bit sets here, 64 rows to a word. Sums are of `Split.packed`.
"""

from typing import NamedTuple

import numpy as np

from oddsift.patterns.items import Items
from oddsift.patterns.regions import WEIGHT_BITS, Split, unpacked
from oddsift.patterns.searches.conditions import Tally
from oddsift.runtime.compiled import Flags, Floats, Ints, subkernel

MOST_CONDITIONS = 5
_ONE = np.uint64(1)


class Space(NamedTuple):
    """The items, laid out for the kernels."""

    by_column: Ints
    by_row: Ints  # the same, rows by columns, for reading a few rows whole
    starts: Ints
    ordered: Flags
    costs: Floats
    everyone: Ints  # the set of all rows
    weights: Ints  # the sum of each item's rows, if none is in the batch

    @classmethod
    def of(cls, items: Items, weights: Floats) -> "Space":
        rows, packed = len(weights), Split.of(np.arange(0), weights).packed.astype(float)
        everyone = np.packbits(np.arange(-(-rows // 64) * 64) < rows, bitorder="little")
        sums = [items.counts(p, slice(None), packed) for p in range(len(items.columns))]
        return cls(
            items.of_rows,
            np.ascontiguousarray(items.of_rows.T),
            items.starts,
            items.ordered,
            items.costs,
            everyone.view(np.uint64),
            np.concatenate(sums).astype(np.int64),
        )


class Work(NamedTuple):
    """Scratch space for one split. Call `begin` on it first."""

    meeting: Ints  # for each of a rule's slots, the rows that meet its condition
    inside: Ints  # the rows that meet them all
    counted: Ints  # the rows in `sums`
    sums: Ints  # by item
    whole: Ints  # the same, of all rows
    near: Ints  # the same, of the rows that meet every condition on the other columns
    tally: Tally  # `near`, unpacked

    @classmethod
    def of(cls, space: Space) -> "Work":
        size = len(space.costs)
        return cls(
            meeting=np.empty((MOST_CONDITIONS, len(space.everyone)), np.uint64),
            inside=np.empty_like(space.everyone),
            counted=space.everyone.copy(),
            sums=np.empty(size, np.int64),
            whole=space.weights.copy(),
            near=np.empty(size, np.int64),
            tally=Tally(np.empty(size), np.empty(size), space.costs),
        )


@subkernel
def begin(space: Space, split: Split, work: Work) -> None:
    for row in split.rows:
        for position in range(space.by_row.shape[1]):
            held = np.uint64(space.starts[position] + space.by_row[row, position])
            work.whole[held] += WEIGHT_BITS + 1
    for item in range(len(work.sums)):
        work.sums[item] = work.whole[item]


@subkernel
def _count_bits(word: np.uint64) -> np.uint64:
    """The compiler knows this idiom, and makes one instruction of it."""
    bits = np.uint64(0)
    while word:
        word, bits = word & (word - _ONE), bits + _ONE
    return bits


@subkernel
def _lowest_row(place: int, word: np.uint64) -> np.uint64:
    return np.uint64(64 * place) + _count_bits(~word & (word - _ONE))


@subkernel
def mark(space: Space, position: int, allowed: Flags, meeting: Ints) -> None:
    """Set the bits of the rows whose item is allowed; of all rows if `position` is -1."""
    if position < 0:
        for place in range(len(meeting)):
            meeting[place] = space.everyone[place]
        return
    items, start = space.by_column[position], space.starts[position]
    size = first = last = 0
    for item in range(space.starts[position + 1] - start):
        if allowed[start + item]:
            size, first, last = size + 1, first if size else item, item
    for place in range(len(meeting)):
        word, base, bits = np.uint64(0), np.uint64(64 * place), min(len(items) - 64 * place, 64)
        if size == last - first + 1:  # a run of items needs no look-up, which is far quicker
            for bit in range(np.uint64(bits)):
                word |= np.uint64(np.uint16(items[base + bit] - first) < np.uint16(size)) << bit
        else:
            for bit in range(np.uint64(bits)):
                word |= np.uint64(allowed[np.uint64(start + items[base + bit])]) << bit
        meeting[place] = word


@subkernel
def _sum_inside(space: Space, packed: Ints, work: Work) -> None:
    """Bring `sums` to the rows `inside`: from the last rule's if fewer rows differ, or afresh."""
    by_row, starts, sums, counted = space.by_row, space.starts, work.sums, work.counted
    inside, saved = work.inside, np.int64(0)
    for place in range(len(inside)):
        saved += np.int64(_count_bits(inside[place]) - _count_bits(inside[place] ^ counted[place]))
    for item in range(len(sums) if saved < 0 else 0):
        sums[item] = 0
    for place in range(len(inside)):
        word = inside[place] if saved < 0 else inside[place] ^ counted[place]
        counted[place] = inside[place]
        while word:
            row = _lowest_row(place, word)
            amount = packed[row] if inside[place] & word & ~(word - _ONE) else -packed[row]
            for position in range(by_row.shape[1]):
                sums[np.uint64(starts[position] + by_row[row, position])] += amount
            word &= word - _ONE


@subkernel
def count(space: Space, packed: Ints, positions: Ints, work: Work) -> None:
    """Find the rows `inside`, and tally each column over the rows that meet the other columns."""
    meeting, inside, near, used = work.meeting, work.inside, work.near, 0
    for place in range(len(inside)):
        word = meeting[0, place]
        for slot in range(1, MOST_CONDITIONS):
            word &= meeting[slot, place]
        inside[place] = word
    _sum_inside(space, packed, work)
    for item in range(len(near)):
        near[item] = work.sums[item]
    for slot in range(MOST_CONDITIONS):
        used += positions[slot] >= 0
    for slot in range(MOST_CONDITIONS):
        position = positions[slot]
        if position < 0:
            continue
        items, start = space.by_column[position], space.starts[position]
        for item in range(start, space.starts[position + 1] if used == 1 else start):
            near[item] = work.whole[item]
        for place in range(len(inside) if used > 1 else 0):
            word = ~inside[place]
            for other in range(MOST_CONDITIONS):
                if other != slot:
                    word &= meeting[other, place]
            while word:
                row = _lowest_row(place, word)
                near[np.uint64(start + items[row])] += packed[row]
                word &= word - _ONE
    for item in range(len(near)):
        observed, pooled = unpacked(near[item])
        work.tally.observed[item], work.tally.pooled[item] = observed, pooled


@subkernel
def total(space: Space, sums: Ints, position: int) -> tuple[float, float]:
    """The batch rows and the pooled weight in one column of `sums`."""
    packed = 0
    for item in range(space.starts[position], space.starts[position + 1]):
        packed += sums[item]
    return unpacked(packed)
