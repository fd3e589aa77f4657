"""Improve a rule one condition at a time: add one, change one or drop one."""

from typing import NamedTuple

import numpy as np

from oddsift.patterns.items import Items
from oddsift.patterns.regions import Region, Split, excess, excesses
from oddsift.patterns.searches.conditions import Tally, best_condition
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

MOST_CONDITIONS = 5
_MOST_STEPS = 10
_LARGE_EVENT = 50
_KEPT_SCORE = 0.9
_COLUMN_COST = 0.7  # of its full description length, as columns are seldom independent


class Rule(NamedTuple):
    """Slot `k` holds a condition on column `positions[k]` of the items, or -1 for none."""

    positions: Ints
    costs: Floats
    allowed: Flags  # by item; read only for the columns that have a condition
    fails: Ints  # by row: bit `k` is set if the row breaks condition `k`

    @property
    def rows(self) -> Ints:
        return np.flatnonzero(self.fails == 0)

    def region(self, items: Items) -> Region:
        used = self.positions >= 0
        columns = tuple(sorted(items.columns[self.positions[used]].tolist()))
        return Region(self.rows, columns, float(self.costs[used].sum()))


class _Space(NamedTuple):
    by_column: Ints
    by_row: Ints  # the same items, rows by columns, for reading a few rows whole
    starts: Ints
    ordered: Flags
    costs: Floats
    weights: Floats
    column_cost: float


@subkernel
def _mark(space: _Space, rule: Rule, slot: int) -> None:
    position, bit = rule.positions[slot], 1 << slot
    fails = rule.fails
    for row in range(len(fails)):
        fails[row] &= 255 - bit
    if position >= 0:
        items, allowed = space.by_column[position], rule.allowed[space.starts[position] :]
        for row in range(len(fails)):
            fails[row] |= bit * (not allowed[items[row]])


@subkernel
def _count(space: _Space, rule: Rule, in_batch: Flags, near: Ints, tally: Tally) -> None:
    """Tally each column over the rows that meet every condition on the other columns."""
    for item in range(len(tally.costs)):
        tally.observed[item] = tally.pooled[item] = 0.0
    found = 0
    for row in range(len(rule.fails)):
        near[np.uint64(found)] = row
        found += rule.fails[row] & (rule.fails[row] - 1) == 0
    for row in near[:found]:
        items, weight, fails = space.by_row[row], space.weights[row], rule.fails[row]
        first, last = 0, len(items)
        for slot in range(MOST_CONDITIONS if fails else 0):
            if fails >> slot == 1:
                first, last = rule.positions[slot], rule.positions[slot] + 1
        starts, items = space.starts[first:last], items[first:last]
        for k in range(len(items)):
            tally.pooled[np.uint64(starts[k] + items[k])] += weight
        for k in range(len(items) if in_batch[row] else 0):
            tally.observed[np.uint64(starts[k] + items[k])] += 1.0


@kernel
def _climb(
    space: _Space, split: Split, rule: Rule, tally: Tally, near: Ints, marks: Flags, steps: int
) -> None:
    for slot in range(MOST_CONDITIONS):
        if rule.positions[slot] >= 0:
            _mark(space, rule, slot)
    best = -np.inf
    for _ in range(steps):
        _count(space, rule, split.in_batch, near, tally)
        free, used, total_cost = -1, 0, 0.0
        for slot in range(MOST_CONDITIONS):
            free = slot if rule.positions[slot] < 0 else free
            used += rule.positions[slot] >= 0
            total_cost += rule.costs[slot]
        move, move_slot, move_cost = -1, -1, 0.0
        for position in range(len(space.ordered)):
            slot = free
            for taken in range(MOST_CONDITIONS):
                slot = taken if rule.positions[taken] == position else slot
            if slot < 0:
                continue
            start, stop = space.starts[position], space.starts[position + 1]
            part = Tally(
                tally.observed[start:stop], tally.pooled[start:stop], tally.costs[start:stop]
            )
            score, cost = best_condition(
                part, space.ordered[position], split.share, marks[start:stop]
            )
            score, cost = score - space.column_cost, cost + space.column_cost
            if slot != free and used > 1:
                observed = pooled = 0.0
                for item in range(stop - start):
                    observed, pooled = observed + part.observed[item], pooled + part.pooled[item]
                if excess(observed, pooled, split.share) >= score:
                    score, cost = excess(observed, pooled, split.share), 0.0
            score -= total_cost - rule.costs[slot]
            if score > best + 1e-6:
                best, move, move_slot, move_cost = score, position, slot, cost
        if move < 0:
            return
        rule.positions[move_slot], rule.costs[move_slot] = move if move_cost else -1, move_cost
        for item in range(space.starts[move], space.starts[move + 1]):
            rule.allowed[item] = marks[item]
        _mark(space, rule, move_slot)


class Climber:
    """Climbs from a first guess to a rule that no change of one condition improves."""

    def __init__(self, items: Items, weights: Floats) -> None:
        self.items = items
        self.space = _Space(
            items.of_rows,
            np.ascontiguousarray(items.of_rows.T),
            items.starts,
            items.ordered,
            items.costs,
            weights,
            column_cost=_COLUMN_COST * float(np.log(len(items.columns) + 1.0)),
        )

    def pruned(self, rule: Rule, split: Split) -> Rule:
        """Without the conditions that only trim the edge of a large event."""
        while np.count_nonzero(rule.positions >= 0) > 1:
            observed = np.bincount(rule.fails[split.rows], minlength=1 << MOST_CONDITIONS)
            if observed[0] < _LARGE_EVENT:
                break
            pooled = np.bincount(rule.fails, self.space.weights, len(observed))
            slots = np.flatnonzero(rule.positions >= 0)
            (whole,) = excesses(observed[:1], pooled[:1], split.share)
            wider = (observed[0] + observed[1 << slots], pooled[0] + pooled[1 << slots])
            without = excesses(*wider, split.share)
            if without.max() < _KEPT_SCORE * whole:
                break
            slot = int(slots[without.argmax()])
            rule.positions[slot], rule.costs[slot] = -1, 0.0
            rule.fails[:] &= 255 - (1 << slot)
        return rule

    def climb(self, split: Split, guess: dict[int, Flags], steps: int = _MOST_STEPS) -> Rule:
        """`guess` gives the allowed items of some columns, by their position in the items."""
        rows, count = len(split.in_batch), len(self.items.costs)
        rule = Rule(
            np.full(MOST_CONDITIONS, -1),
            np.zeros(MOST_CONDITIONS),
            np.zeros(count, np.bool_),
            np.zeros(rows, np.uint8),
        )
        for slot, (position, allowed) in enumerate(guess.items()):
            span = self.items.span(position)
            rule.positions[slot], rule.allowed[span] = position, allowed
            rule.costs[slot] = self.space.column_cost + self.items.costs[span][allowed.argmax()]
        tally = Tally(np.empty(count), np.empty(count), self.items.costs)
        _climb(
            self.space,
            split,
            rule,
            tally,
            np.empty(rows, np.uint32),
            np.empty(count, np.bool_),
            steps,
        )
        return rule
