"""Improve a rule one condition at a time: add one, change one or drop one.

Sets of rows are bit sets here, 64 rows to a word.
"""

from typing import NamedTuple

import numpy as np

from oddsift.patterns.items import Items
from oddsift.patterns.regions import WEIGHT_BITS, Split, excess, unpacked
from oddsift.patterns.searches.conditions import Tally, best_condition
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

MOST_CONDITIONS = 5
_MOST_STEPS = 10
_LARGE_EVENT = 50
_KEPT_SCORE = 0.9
_TELLING_ODDS = 2.0
_COLUMN_COST = 0.7  # of its full description length, as columns are seldom independent
_ONE = np.uint64(1)


class Rule(NamedTuple):
    positions: Ints  # of the columns that have a condition, among the items
    cost: float
    allowed: Flags  # by item; read only for those columns
    meets: Flags  # by row


class Guesses(NamedTuple):
    """In column `positions[g, k]`, guess `g` allows the items whose label is `values[g, k]`."""

    labels: Ints  # by item
    positions: Ints  # guesses by MOST_CONDITIONS; -1 for no condition
    values: Ints
    rows: Ints  # a row that each guess is about, or -1. It is skipped if a rule explains that row.


class _Space(NamedTuple):
    by_column: Ints
    by_row: Ints  # the same items, rows by columns, for reading a few rows whole
    starts: Ints
    ordered: Flags
    costs: Floats
    column_cost: float
    everyone: Ints
    weights: Ints  # of each item's rows, packed


class _Rules(NamedTuple):
    """By climb. Slot `k` holds a condition on column `positions[k]`, or -1 for none."""

    positions: Ints
    costs: Floats
    allowed: Flags
    inside: Ints


class _Work(NamedTuple):
    meeting: Ints  # for each slot, the rows that meet its condition
    counted: Ints  # the rows in `sums`
    explained: Ints
    sums: Ints  # by item, packed
    whole: Ints  # the same, of all rows
    near: Ints  # the same, of the rows that meet every condition on the other columns
    tally: Tally  # `near`, unpacked
    chosen: Flags


@subkernel
def _count_bits(word: np.uint64) -> np.uint64:
    """The compiler knows this idiom, and makes one instruction of it."""
    count = np.uint64(0)
    while word:
        word, count = word & (word - _ONE), count + _ONE
    return count


@subkernel
def _lowest_row(place: int, word: np.uint64) -> np.uint64:
    return np.uint64(64 * place) + _count_bits(~word & (word - _ONE))


@subkernel
def _mark(space: _Space, position: int, allowed: Flags, meeting: Ints) -> None:
    """Set the bits of the rows whose item is allowed; of all rows if `position` is -1."""
    if position < 0:
        for place in range(len(meeting)):
            meeting[place] = space.everyone[place]
        return
    items, start = space.by_column[position], space.starts[position]
    count = first = last = 0
    for item in range(space.starts[position + 1] - start):
        if allowed[start + item]:
            count, first, last = count + 1, first if count else item, item
    for place in range(len(meeting)):
        word, base, size = np.uint64(0), np.uint64(64 * place), min(len(items) - 64 * place, 64)
        if count == last - first + 1:  # a run of items needs no look-up, which is far quicker
            for bit in range(np.uint64(size)):
                word |= np.uint64(np.uint16(items[base + bit] - first) < np.uint16(count)) << bit
        else:
            for bit in range(np.uint64(size)):
                word |= np.uint64(allowed[np.uint64(start + items[base + bit])]) << bit
        meeting[place] = word


@subkernel
def _sum_inside(space: _Space, packed: Ints, inside: Ints, work: _Work) -> None:
    """Bring `sums` to the rows `inside`: from the last rule's if fewer rows differ, or afresh."""
    by_row, starts, sums, counted = space.by_row, space.starts, work.sums, work.counted
    saved = 0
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
def _count(space: _Space, packed: Ints, positions: Ints, inside: Ints, work: _Work) -> None:
    """Find the rows `inside`, and tally each column over the rows that meet the other columns."""
    meeting, near, used = work.meeting, work.near, 0
    for place in range(len(inside)):
        word = meeting[0, place]
        for slot in range(1, MOST_CONDITIONS):
            word &= meeting[slot, place]
        inside[place] = word
    _sum_inside(space, packed, inside, work)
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
def _total(space: _Space, sums: Ints, position: int) -> tuple[float, float]:
    total = 0
    for item in range(space.starts[position], space.starts[position + 1]):
        total += sums[item]
    return unpacked(total)


@subkernel
def _best_move(
    space: _Space, share: float, positions: Ints, costs: Floats, work: _Work
) -> tuple[float, int, int, float]:
    """The best rule that differs in one slot: its score, and that slot, its column and its cost."""
    free, used, total_cost = -1, 0, 0.0
    for slot in range(MOST_CONDITIONS):
        free = slot if positions[slot] < 0 else free
        used += positions[slot] >= 0
        total_cost += costs[slot]
    best = (-np.inf, -1, -1, 0.0)
    for position in range(len(space.ordered)):
        slot = free
        for taken in range(MOST_CONDITIONS):
            slot = taken if positions[taken] == position else slot
        if slot < 0:
            continue
        span, others = (
            (space.starts[position], space.starts[position + 1]),
            total_cost - costs[slot],
        )
        score, cost = best_condition(work.tally, span, space.ordered[position], share, work.chosen)
        if score - space.column_cost - others > best[0] + 1e-6:
            best = (score - space.column_cost - others, slot, position, cost + space.column_cost)
        if slot != free and used > 1:
            observed, pooled = _total(space, work.near, position)
            if excess(observed, pooled, share) - others >= best[0]:
                best = (excess(observed, pooled, share) - others, slot, -1, 0.0)
    return best


@subkernel
def _trimming_slot(space: _Space, share: float, positions: Ints, work: _Work) -> int:
    """The slot of a condition that only trims the edge of a large event, or -1."""
    observed, pooled = _total(space, work.sums, 0)
    least, found, used = _KEPT_SCORE * excess(observed, pooled, share), -1, 0
    for slot in range(MOST_CONDITIONS if observed >= _LARGE_EVENT else 0):
        if positions[slot] >= 0:
            wider = _total(space, work.near, positions[slot])
            score, used = excess(wider[0], wider[1], share), used + 1
            if score >= least:
                least, found = score, slot
    return found if used > 1 else -1


@kernel
def _climb(
    space: _Space,
    split: Split,
    guesses: Guesses,
    steps: int,
    trim: bool,
    rules: _Rules,
    work: _Work,
) -> int:
    """Climb from each guess in turn until `rules` is full. Returns how many it holds."""
    for row in split.rows:
        amount = split.packed[row] - (split.packed[row] & WEIGHT_BITS)
        for position in range(space.by_row.shape[1]):
            work.whole[np.uint64(space.starts[position] + space.by_row[row, position])] += amount
    for item in range(len(work.sums)):
        work.sums[item] = work.whole[item]
    found = 0
    for guess in range(len(guesses.rows)):
        row = guesses.rows[guess]
        if found == len(rules.costs) or (
            row >= 0 and work.explained[row >> 6] >> np.uint64(row & 63) & _ONE
        ):
            continue
        positions, costs = rules.positions[found], rules.costs[found]
        allowed, inside = rules.allowed[found], rules.inside[found]
        for slot in range(MOST_CONDITIONS):
            position = positions[slot] = guesses.positions[guess, slot]
            for item in range(space.starts[position], space.starts[position + 1]):  # none for -1
                allowed[item] = guesses.labels[item] == guesses.values[guess, slot]
                if allowed[item] and not costs[slot]:
                    costs[slot] = space.column_cost + space.costs[item]
            _mark(space, position, allowed, work.meeting[slot])
        best, left = -np.inf, steps
        while True:
            _count(space, split.packed, positions, inside, work)
            score, slot, position, cost = -np.inf, -1, -1, 0.0
            if left > 0:
                score, slot, position, cost = _best_move(space, split.share, positions, costs, work)
            if score <= best + 1e-6:
                slot = _trimming_slot(space, split.share, positions, work) if trim else -1
                left, position, cost = 0, -1, 0.0
            if slot < 0:
                break
            best, left, positions[slot], costs[slot] = score, left - 1, position, cost
            for item in range(space.starts[position], space.starts[position + 1]):
                allowed[item] = work.chosen[item]
            _mark(space, position, allowed, work.meeting[slot])
        observed, pooled = _total(space, work.sums, 0)
        if observed * (1 - split.share) >= _TELLING_ODDS * split.share * (pooled - observed):
            for place in range(len(inside)):
                work.explained[place] |= inside[place]
        found += 1
    return found


class Climber:
    """Climbs from first guesses to rules that no change of one condition improves."""

    def __init__(self, items: Items, weights: Floats) -> None:
        self.items, rows = items, len(weights)
        everyone = np.packbits(np.arange(-(-rows // 64) * 64) < rows, bitorder="little")
        packed = Split.of(np.arange(0), weights).packed.astype(float)
        totals = [items.counts(p, slice(None), packed) for p in range(len(items.columns))]
        self.space = _Space(
            items.of_rows,
            np.ascontiguousarray(items.of_rows.T),
            items.starts,
            items.ordered,
            items.costs,
            _COLUMN_COST * float(np.log(len(items.columns) + 1.0)),
            everyone.view(np.uint64),
            np.concatenate(totals).astype(np.int64),
        )

    def climb(
        self,
        split: Split,
        guesses: Guesses,
        most: int,
        steps: int = _MOST_STEPS,
        trim: bool = False,
    ) -> list[Rule]:
        """The distinct rules from at most `most` climbs.

        With `trim`, they lose the conditions that only trim the edge of a large event.
        """
        space = self.space
        count, words = len(space.costs), len(space.everyone)
        rules = _Rules(
            np.empty((most, MOST_CONDITIONS), np.int64),
            np.zeros((most, MOST_CONDITIONS)),
            np.zeros((most, count), np.bool_),
            np.empty((most, words), np.uint64),
        )
        work = _Work(
            np.empty((MOST_CONDITIONS, words), np.uint64),
            space.everyone.copy(),
            np.zeros(words, np.uint64),
            *(space.weights.copy() for _ in range(3)),
            Tally(np.empty(count), np.empty(count), space.costs),
            np.empty(count, np.bool_),
        )
        found = _climb(space, split, guesses, steps, trim, rules, work)
        costs = rules.costs[:found].sum(axis=1)
        cheapest = {rules.inside[k].tobytes(): k for k in np.argsort(-costs, kind="stable")}
        meets = np.unpackbits(rules.inside.view(np.uint8), 1, len(split.packed), "little")
        return [
            Rule(used, float(costs[k]), rules.allowed[k], meets[k].view(np.bool_))
            for k in sorted(cheapest.values())
            if len(used := rules.positions[k, rules.positions[k] >= 0])
        ]
