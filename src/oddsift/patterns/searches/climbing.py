"""Improve a rule one condition at a time: add one, change one or drop one."""

from typing import NamedTuple

import numpy as np

from oddsift.patterns.items import Items
from oddsift.patterns.regions import Split, excess
from oddsift.patterns.searches.conditions import best_condition
from oddsift.patterns.searches.tallies import (
    MOST_CONDITIONS,
    Space,
    Work,
    begin,
    count,
    mark,
    total,
)
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel, subkernel

_MOST_STEPS = 10
_LARGE_EVENT = 50
_KEPT_SCORE = 0.9
_TELLING_SCORE = 6.0  # a rule that beats its cost by this much explains its rows
_COLUMN_COST = 0.7  # of its full description length, as columns are seldom independent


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


class _Terms(NamedTuple):
    column_cost: float
    steps: int
    trim: bool


class _Draft(NamedTuple):
    """A rule in the making. Slot `k` holds a condition on column `positions[k]`, or -1 for none."""

    positions: Ints
    costs: Floats
    allowed: Flags
    chosen: Flags  # the best items of every column, as `allowed`


class _Found(NamedTuple):
    """By climb. `allowed` and `inside` have one more line at the end, as scratch space."""

    positions: Ints
    costs: Floats
    allowed: Flags
    inside: Ints


@subkernel
def _best_move(
    space: Space, share: float, column_cost: float, rule: _Draft, work: Work
) -> tuple[float, int, int, float]:
    """The best rule that differs in one slot: its score, and that slot, its column and its cost."""
    free, used, total_cost = -1, 0, 0.0
    for slot in range(MOST_CONDITIONS):
        free = slot if rule.positions[slot] < 0 else free
        used += rule.positions[slot] >= 0
        total_cost += rule.costs[slot]
    best = (-np.inf, -1, -1, 0.0)
    for position in range(len(space.ordered)):
        slot = free
        for taken in range(MOST_CONDITIONS):
            slot = taken if rule.positions[taken] == position else slot
        if slot < 0:
            continue
        span = (space.starts[position], space.starts[position + 1])
        score, cost = best_condition(work.tally, span, space.ordered[position], share, rule.chosen)
        others = total_cost - rule.costs[slot]
        if score - column_cost - others > best[0] + 1e-6:
            best = (score - column_cost - others, slot, position, cost + column_cost)
        if slot != free and used > 1:
            observed, pooled = total(space, work.near, position)
            if excess(observed, pooled, share) - others >= best[0]:
                best = (excess(observed, pooled, share) - others, slot, -1, 0.0)
    return best


@subkernel
def _trimming_slot(space: Space, share: float, positions: Ints, work: Work) -> int:
    """The slot of a condition that only trims the edge of a large event, or -1."""
    observed, pooled = total(space, work.sums, 0)
    least, found, used = _KEPT_SCORE * excess(observed, pooled, share), -1, 0
    for slot in range(MOST_CONDITIONS if observed >= _LARGE_EVENT else 0):
        if positions[slot] >= 0:
            wider = total(space, work.near, positions[slot])
            score, used = excess(wider[0], wider[1], share), used + 1
            if score >= least:
                least, found = score, slot
    return found if used > 1 else -1


@subkernel
def _adopt(space: Space, guesses: Guesses, guess: int, column_cost: float, rule: _Draft) -> None:
    for slot in range(MOST_CONDITIONS):
        position = rule.positions[slot] = guesses.positions[guess, slot]
        for item in range(space.starts[position], space.starts[position + 1]):  # none for -1
            rule.allowed[item] = guesses.labels[item] == guesses.values[guess, slot]
            if rule.allowed[item] and not rule.costs[slot]:
                rule.costs[slot] = column_cost + space.costs[item]


@kernel
def _climb(
    space: Space, split: Split, guesses: Guesses, terms: _Terms, found: _Found, work: Work
) -> int:
    """Climb from each guess in turn until `found` is full. Returns how many rules it holds."""
    begin(space, split, work)
    k, share, explained = 0, split.share, found.inside[-1]
    for guess in range(len(guesses.rows)):
        row = guesses.rows[guess]
        if k == len(found.costs) or (row >= 0 and np.int64(explained[row >> 6]) >> (row & 63) & 1):
            continue
        rule = _Draft(found.positions[k], found.costs[k], found.allowed[k], found.allowed[-1])
        _adopt(space, guesses, guess, terms.column_cost, rule)
        for slot in range(MOST_CONDITIONS):
            mark(space, rule.positions[slot], rule.allowed, work.meeting[slot])
        best, left = -np.inf, terms.steps
        while True:
            count(space, split.packed, rule.positions, work)
            score, slot, position, cost = _best_move(space, share, terms.column_cost, rule, work)
            if left <= 0 or score <= best + 1e-6:
                slot = _trimming_slot(space, share, rule.positions, work) if terms.trim else -1
                left, position, cost = 0, -1, 0.0
            if slot < 0:
                break
            best, left, rule.positions[slot], rule.costs[slot] = score, left - 1, position, cost
            for item in range(space.starts[position], space.starts[position + 1]):
                rule.allowed[item] = rule.chosen[item]
            mark(space, position, rule.allowed, work.meeting[slot])
        observed, pooled = total(space, work.sums, 0)
        telling = excess(observed, pooled, share) - rule.costs.sum() >= _TELLING_SCORE
        for place in range(len(explained)):
            found.inside[k, place] = work.inside[place]
            explained[place] |= work.inside[place] * np.uint64(telling)
        k += 1
    return k


class Climber:
    """Climbs from first guesses to rules that no change of one condition improves."""

    def __init__(self, items: Items, weights: Floats) -> None:
        self.space = Space.of(items, weights)
        self.column_cost = _COLUMN_COST * float(np.log(len(items.columns) + 1.0))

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
        space, terms = self.space, _Terms(self.column_cost, steps, trim)
        found = _Found(
            np.empty((most, MOST_CONDITIONS), np.int64),
            np.zeros((most, MOST_CONDITIONS)),
            np.zeros((most + 1, len(space.costs)), np.bool_),
            np.zeros((most + 1, len(space.everyone)), np.uint64),
        )
        costs = found.costs[: _climb(space, split, guesses, terms, found, Work.of(space))].sum(1)
        cheapest = {found.inside[k].tobytes(): k for k in np.argsort(-costs, kind="stable")}
        meets = np.unpackbits(found.inside.view(np.uint8), 1, len(split.packed), "little")
        return [
            Rule(used, float(costs[k]), found.allowed[k], meets[k].view(np.bool_))
            for k in sorted(cheapest.values())
            if len(used := found.positions[k, found.positions[k] >= 0])
        ]
