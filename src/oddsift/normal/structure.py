"""Learn which columns depend on which, by a greedy search over edges."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from oddsift.normal.gains import STRENGTHS, Scorer
from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Ints

MAX_PARENTS = 4
_SAMPLE_CELLS = 1_000_000
_SAMPLE_ROWS = (4_000, 25_000)
_ROUNDS = 3
_SHORTLIST = 40
_CANDIDATES = 6
_SCREENED_CELLS = 10_000_000
_LEAST_SCREENED_ROWS = 1_000


class Family(NamedTuple):
    parents: tuple[int, ...]
    strength: float


class _Scored(NamedTuple):
    gain: float  # in log-likelihood over no parents, less a penalty for each parent
    family: Family


_ORPHAN = _Scored(0.0, Family((), 1.0))


class _Climb:
    """Adds the best edges first, then turns round each edge that serves better the other way."""

    def __init__(self, codes: Ints, context: Flags) -> None:
        self.codes = codes
        self.scorers: dict[int, Scorer] = {}
        self.whole = self._scorer(pairs=1)
        self.context = context
        self.varied = np.flatnonzero((codes != codes[:, :1]).any(axis=1))
        given = self.varied[context[self.varied]].tolist()
        self.candidates = [set() if is_context else set(given) for is_context in context]
        self.penalty = 0.5 * np.log(codes.shape[1]) + np.log(len(codes))
        self.chosen = [_ORPHAN] * len(codes)
        self.known: dict[tuple[int, ...], list[_Scored]] = {}  # by child and sorted parents
        self.screened: set[tuple[int, frozenset[int]]] = set()
        self.nearest = self._nearest()

    def _nearest(self) -> list[list[int]]:
        """For each column, those that gain most by an edge to it, which counts for both ways."""
        gains = np.full((len(self.codes), len(self.codes)), -np.inf)
        scorer = self._scorer(len(self.varied) ** 2 // 2)

        def fill(place: int) -> None:
            child, others = self.varied[place], self.varied[place + 1 :]
            gains[child, others] = scorer.gains(child, (), others).max(axis=1)

        workers.each(fill, range(len(self.varied) - 1))
        order = np.argsort(-np.maximum(gains, gains.T)[:, self.varied], axis=1, kind="stable")
        return list(self.varied[order[:, : _SHORTLIST + MAX_PARENTS + 1]].tolist())

    def _scorer(self, pairs: int) -> Scorer:
        """As many rows as can be afforded for so many pairs of columns."""
        rows = max(_SCREENED_CELLS // max(pairs, 1), _LEAST_SCREENED_ROWS)
        rows = min(rows, self.codes.shape[1])
        if rows not in self.scorers:
            self.scorers[rows] = Scorer(self.codes[:, :rows])
        return self.scorers[rows]

    def screen(self) -> None:
        """Give each column as candidates the few that add most to its present parents."""
        scorer = self._scorer(len(self.varied) * min(len(self.varied), _SHORTLIST))

        def screen_for(child: int) -> None:
            parents = self.chosen[child].family.parents
            if (child, frozenset(parents)) in self.screened:
                return
            self.screened.add((child, frozenset(parents)))
            others = [c for c in self.nearest[child] if c != child and c not in parents]
            if parents and len(others) > _CANDIDATES:
                gains = scorer.gains(child, parents, np.array(others[:_SHORTLIST])).max(axis=1)
                others = [others[place] for place in np.argsort(-gains, kind="stable").tolist()]
            self.candidates[child].update(others[:_CANDIDATES])
            self._offers(child)

        workers.each(screen_for, self.varied[~self.context[self.varied]].tolist())

    def _offers(self, child: int) -> list[_Scored]:
        """The child's present family with each parent that would improve it, best first."""
        gain, parents = self.chosen[child].gain, sorted(self.chosen[child].family.parents)
        key = (child, *parents)
        offers = self.known.get(key, [])
        free = self.candidates[child].difference(parents, (o.family.parents[-1] for o in offers))
        if free and len(parents) < MAX_PARENTS:
            gains = self.whole.gains(child, parents, np.array(list(free)))
            gains -= self.penalty * (len(parents) + 1)
            best = (gains.max(axis=1).tolist(), STRENGTHS[gains.argmax(axis=1)].tolist())
            fresh = (
                _Scored(total, Family((*parents, added), strength))
                for added, total, strength in zip(free, *best, strict=True)
            )
            offers = self.known[key] = sorted([*offers, *fresh], reverse=True)
        return [offer for offer in offers if offer.gain > gain + 1e-6]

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

    def turn_all(self) -> None:
        edges = [(p, child) for child, (_, f) in enumerate(self.chosen) for p in f.parents]
        for edge in edges:
            self.turn(*edge)


def learn_structure(codes: Ints, context: Flags, rough: bool) -> list[Family]:
    """Each column's parents, from rows in random order. Context columns get none.

    A `rough` structure comes from fewer rows, and keeps its edges as they were first drawn.
    """
    rows = int(np.clip(_SAMPLE_CELLS // len(codes), *_SAMPLE_ROWS)) // (3 if rough else 1)
    climb = _Climb(codes[:, :rows], context)
    columns = range(len(codes))
    for _ in range(_ROUNDS):
        climb.screen()
        climb.grow(columns)
        if rough:
            break
        climb.turn_all()
    return [scored.family for scored in climb.chosen]
