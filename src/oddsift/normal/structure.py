"""Learn which columns depend on which, by greedy search on the leave-one-out likelihood.

A column's distribution given its parents is smoothed toward its marginal, with a strength that is
learned too. That lets a sparse pair (a user and their few commands) earn an edge, which BIC's
charge for every possible cell would refuse.
"""

import heapq
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from oddsift.normal.counts import KeyIndex, row_keys
from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints, kernel

STRENGTHS = np.array([0.25, 1.0, 4.0, 16.0, 64.0])
MAX_PARENTS = 4
_SAMPLE_CELLS = 1_000_000
_SAMPLE_ROWS = (4_000, 25_000)
_ROUNDS = 3
_CANDIDATES = 5
_SCREENED_CELLS = 10_000_000
_LEAST_SCREENED_ROWS = 2_000


class Family(NamedTuple):
    parents: tuple[int, ...]
    strength: float


class _Scored(NamedTuple):
    gain: float  # in log-likelihood over no parents, less a penalty for each parent
    family: Family


_ORPHAN = _Scored(0.0, Family((), 1.0))


class _Runs(NamedTuple):
    """Rows in order of their parents' values and then of the child's, cut into runs of equals."""

    rows: Ints
    ends: Ints
    closes_parents: Flags  # the last run of its parents' values
    share: Floats  # of the run's child value among the other rows


def smoothed_share(count: Floats, total: float, arity: int) -> Floats:
    """A value's marginal probability. Half a count goes to each value, and to one never seen."""
    return (count + 0.5) / (total + 0.5 * (arity + 1))


@kernel
def _fill_gains(codes: Ints, candidates: Ints, runs: _Runs, arity: int, gains: Floats) -> None:
    """For each added parent and strength: the log-likelihood, less that under the marginal."""
    in_run = np.zeros(arity, np.int64)
    in_parents = np.zeros(arity, np.int64)
    run_values = np.zeros(arity, np.int64)
    parent_values = np.zeros(arity, np.int64)
    for index in range(len(candidates)):
        column = codes[candidates[index]]
        start = parents_seen = singles = 0
        for run in range(len(runs.ends)):
            seen = 0
            for position in range(start, runs.ends[run]):
                code = np.uint32(column[np.uint32(runs.rows[np.uint64(position)])])
                if in_run[code] == 0:
                    run_values[seen] = code
                    seen += 1
                in_run[code] += 1
            start = runs.ends[run]
            for each in range(seen):
                value = run_values[each]
                count, in_run[value] = in_run[value], 0
                if in_parents[value] == 0:
                    parent_values[parents_seen] = value
                    parents_seen += 1
                in_parents[value] += count
                singles += count == 1
                for k in range(len(STRENGTHS) if count > 1 else 0):
                    gains[index, k] += count * np.log((count - 1) / runs.share[run] + STRENGTHS[k])
            for each in range(parents_seen if runs.closes_parents[run] else 0):
                value = parent_values[each]
                count, in_parents[value] = in_parents[value], 0
                singles -= count == 1
                for k in range(len(STRENGTHS) if count > 1 else 0):
                    gains[index, k] -= count * np.log(count - 1 + STRENGTHS[k])
                parents_seen = 0
        for k in range(len(STRENGTHS)):
            gains[index, k] += singles * np.log(STRENGTHS[k])


def family_gains(
    codes: Ints, arities: Ints, child: int, parents: Sequence[int], candidates: Ints
) -> Floats:
    """Candidates by strengths: the gain of `parents` and that one candidate over no parents."""
    cells = KeyIndex(row_keys(codes, [*parents, child]))
    of_parents = KeyIndex(row_keys(codes[:, cells.firsts], parents)).groups
    cell_order = np.argsort(of_parents, kind="stable")
    # NumPy sorts 16-bit keys by radix, and the sample has fewer rows than that counts.
    run_of_row = np.argsort(cell_order).astype(np.uint16)[cells.groups]
    sizes = np.bincount(run_of_row)
    values = codes[child, cells.firsts[cell_order]]
    runs = _Runs(
        rows=np.argsort(run_of_row, kind="stable"),
        ends=np.cumsum(sizes),
        closes_parents=np.diff(of_parents[cell_order], append=-1) != 0,
        share=smoothed_share(
            np.bincount(values, sizes)[values] - 1.0, codes.shape[1], arities[child]
        ),
    )
    gains = np.zeros((len(candidates), len(STRENGTHS)))
    _fill_gains(codes, candidates, runs, int(arities[candidates].max(initial=1)), gains)
    return gains


class _Climb:
    """Adds the best edges first, then turns round each edge that serves better the other way."""

    def __init__(self, codes: Ints, context: Flags) -> None:
        self.codes, self.arities = codes, codes.max(axis=1) + 1
        self.context = context
        self.varied = np.flatnonzero((codes != codes[:, :1]).any(axis=1))
        self.candidates: list[set[int]] = [set() for _ in codes]
        self.penalty = 0.5 * np.log(codes.shape[1]) + np.log(len(codes))
        self.chosen = [_ORPHAN] * len(codes)
        self.known: dict[tuple[int, int, frozenset[int]], list[_Scored]] = {}
        self.screened: set[tuple[int, frozenset[int]]] = set()

    def screen(self) -> None:
        """Give each column as candidates the few that add most to its present parents."""
        rows = max(_SCREENED_CELLS // max(len(self.varied), 1) ** 2, _LEAST_SCREENED_ROWS)
        sample = np.ascontiguousarray(self.codes[:, :rows])

        def screen_for(child: int) -> None:
            parents = self.chosen[child].family.parents
            if (child, frozenset(parents)) in self.screened:
                return
            self.screened.add((child, frozenset(parents)))
            others = np.setdiff1d(self.varied, [child, *parents])
            gains = family_gains(sample, self.arities, child, parents, others).max(axis=1)
            best = others[np.argsort(-gains, kind="stable")[:_CANDIDATES]]
            self.candidates[child].update(best.tolist(), others[self.context[others]].tolist())
            self._offers(child)

        workers.each(screen_for, self.varied[~self.context[self.varied]].tolist())

    def _offers(self, child: int) -> list[_Scored]:
        """The child's present family with each parent that would improve it, best first."""
        gain, (parents, _) = self.chosen[child]
        key = (child, len(self.candidates[child]), frozenset(parents))
        if key not in self.known:
            free = sorted(self.candidates[child].difference(parents))
            self.known[key] = []
            if free and len(parents) < MAX_PARENTS:
                gains = family_gains(self.codes, self.arities, child, parents, np.array(free))
                gains -= self.penalty * (len(parents) + 1)
                offers = (
                    _Scored(row.max(), Family((*parents, added), float(STRENGTHS[row.argmax()])))
                    for added, row in zip(free, gains, strict=True)
                )
                self.known[key] = sorted((o for o in offers if o.gain > gain), reverse=True)
        return self.known[key]

    def _descends_from(self, column: int, ancestor: int) -> bool:
        seen, waiting = {column}, [column]
        while waiting and ancestor not in seen:
            fresh = set(self.chosen[waiting.pop()].family.parents) - seen
            seen |= fresh
            waiting += fresh
        return ancestor in seen

    def _best_offer(self, child: int) -> _Scored | None:
        offers = self._offers(child)
        return next(
            (o for o in offers if not self._descends_from(o.family.parents[-1], child)), None
        )

    def grow(self, children: Iterable[int]) -> None:
        # A waiting entry's improvement is an upper bound: new edges can only rule offers out.
        waiting = [(-np.inf, child) for child in children]
        while waiting:
            _, child = heapq.heappop(waiting)
            if offer := self._best_offer(child):
                loss = self.chosen[child].gain - offer.gain
                if not waiting or loss <= waiting[0][0]:
                    self.chosen[child], loss = offer, -np.inf
                heapq.heappush(waiting, (loss, child))

    def turn(self, parent: int, child: int) -> None:
        """Choose both columns' parents again, with `parent` free to take `child` as one."""
        before = self.chosen[parent], self.chosen[child]
        self.chosen[parent] = self.chosen[child] = _ORPHAN
        self.grow([parent])
        self.grow([child])
        if self.chosen[parent].gain + self.chosen[child].gain < before[0].gain + before[1].gain + 1:
            self.chosen[parent], self.chosen[child] = before


def learn_structure(codes: Ints, context: Flags, rough: bool) -> list[Family]:
    """Each column's parents, from rows in random order. Context columns get none.

    A `rough` structure comes from fewer rows, and keeps its edges as they were first drawn.
    """
    rows = int(np.clip(_SAMPLE_CELLS // len(codes), *_SAMPLE_ROWS)) // (3 if rough else 1)
    climb = _Climb(np.ascontiguousarray(codes[:, :rows]), context)
    columns = range(len(codes))
    for _ in range(_ROUNDS):
        climb.screen()
        climb.grow(columns)
        if rough:
            break
        edges = [(p, child) for child in columns for p in climb.chosen[child].family.parents]
        for parent, child in edges:
            climb.turn(parent, child)
    return [scored.family for scored in climb.chosen]
