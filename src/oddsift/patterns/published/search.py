"""The search of FGSS for one best subset: restarts or every column set, then the exact alpha."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddsift.patterns.published import steps
from oddsift.patterns.published.steps import Cells, Levels, Steps
from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints

SMALLEST_P = 1e-300  # a p-value of 0 counts as this, which keeps scores finite
_CELLS_PER_JOB = 300_000
_REFINED_SETS = 4
_SPAN_PARTS = np.arange(9) / 8
_GRID_RANKS = np.unique((1.5 ** np.arange(60)).astype(np.int64)) - 1
_GRID_SHARES = 0.25 ** np.arange(1, 9)


@dataclass(frozen=True, eq=False)
class Subset:
    """The rows and columns whose p-values are lowest together: positions, from 0, in order.

    `score` is their scan statistic at the level `alpha`. If no subset holds more low p-values than
    chance would give, both arrays are empty and the score is 0.
    """

    rows: Ints
    columns: Ints
    alpha: float
    score: float


class Best(NamedTuple):
    score: float
    alpha: float
    threshold: float
    columns: Flags


@dataclass(frozen=True, eq=False)
class Scanner:
    """The settings of a search, with the column sets that its restarts begin from."""

    alpha_max: float
    higher_criticism: bool
    starts: Flags  # [restarts, columns]
    exact_columns: int  # with no more live columns than this, every set of them is tried

    def best_subset(self, low: Floats, high: Floats, weight: Ints) -> Subset:
        """Search ranges of shape [rows, columns], in which a row stands for `weight` records."""
        table = Table(low, high, weight, self.alpha_max, self.higher_criticism)
        live = table.cells.starts[1:] > table.cells.starts[:-1]
        best = Best(0.0, self.alpha_max, np.inf, np.zeros_like(live))
        if np.count_nonzero(live) <= self.exact_columns:
            best = table.over_every_alpha(_every_set(live), best)
        else:
            best = table.from_restarts(self.starts & live, best)
        return Subset(table.rows_of(best), np.flatnonzero(best.columns), best.alpha, best.score)

    def ceilings(self, low: Floats, high: Floats) -> Floats:
        """The most that one record of each row can add to a subset; 0 if it is in no best one."""
        out = np.zeros(len(low))
        low, high = np.ascontiguousarray(low), np.maximum(high, SMALLEST_P, order="C")
        steps.fill_ceilings(low, high, self.alpha_max, self.higher_criticism, out)
        return out

    def bound(self, ceilings: Floats) -> Floats:
        """The most that records can score whose ceilings add up to this."""
        return np.sqrt(ceilings) if self.higher_criticism else ceilings


def random_starts(restarts: int, columns: int, seed: int) -> Flags:
    """All the columns, then sets of a uniformly random size above 0."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, columns + 1, (restarts, 1))
    sizes[0] = columns
    return rng.permuted(np.arange(columns) < sizes, axis=1)


def _every_set(live: Flags) -> Flags:
    bits = 1 << np.arange(np.count_nonzero(live))
    sets = np.zeros((bits.sum(), len(live)), np.bool_)
    sets[:, live] = np.arange(1, len(sets) + 1)[:, None] & bits
    return sets


class Table:
    """P-value ranges laid out for the steps, and the values of alpha at which a maximum can lie."""

    def __init__(
        self, low: Floats, high: Floats, weight: Ints, alpha_max: float, higher_criticism: bool
    ) -> None:
        places = np.flatnonzero(low <= alpha_max)
        bottoms, tops = low.ravel()[places], np.maximum(high.ravel()[places], SMALLEST_P)
        order = np.argsort(tops)
        starts, rows = np.zeros(low.shape[1] + 1, np.int64), np.empty(len(places), np.uint32)
        low, high, lowest_ahead = np.empty((3, len(places)))
        self.cells = Cells(starts, rows, low, high, lowest_ahead, weight.astype(np.int32))
        steps.lay_out(bottoms, tops, places, order, self.cells)
        self.higher_criticism = higher_criticism

        tops = tops[order]
        tops = np.append(tops[: tops.searchsorted(alpha_max)], alpha_max)
        self.alphas = tops[np.append(tops[:-1] < tops[1:], True)]
        # From one grid level to the next, neither the count of cells nor alpha grows by much.
        marks = [
            tops[_GRID_RANKS[: _GRID_RANKS.searchsorted(len(tops))]],
            alpha_max * _GRID_SHARES,
            tops[-1:],
        ]
        grid = np.unique(self.alphas.searchsorted(np.concatenate(marks), side="right") - 1)
        self.grid = grid[grid >= 0]

    def from_restarts(self, starts: Flags, best: Best) -> Best:
        """Climb on the grid, refine alpha for the best sets, and go on while that leads higher."""
        alphas = self.alphas[self.grid]
        while True:
            sets, found = self._climb(starts, alphas)
            if found.score <= best.score:
                return best
            best = self.over_every_alpha(sets[:_REFINED_SETS], found)
            if best.score == found.score:
                return best
            starts, alphas = best.columns[None], np.union1d(alphas, best.alpha)

    def _climb(self, starts: Flags, alphas: Floats) -> tuple[Flags, Best]:
        """Alternate steps from every start at once. Returns the sets met, best first, and the best.

        A climb ends at a set that was met before, be it its own last one or another climb's.
        """
        seen: set[bytes] = set()
        rounds: list[tuple[Flags, Floats, Floats, Floats]] = []
        while fresh := [key for key in dict.fromkeys(_keys(starts)) if key not in seen]:
            seen.update(fresh)
            sets = np.frombuffer(bytearray().join(fresh), np.bool_).reshape(len(fresh), -1)
            out = self.step(sets, alphas, alphas, 0.0, then_columns=True)
            rounds.append((sets, out.score, out.alpha, out.threshold))
            starts = out.next_columns
        sets, score, alpha, threshold = map(np.concatenate, zip(*rounds, strict=True))
        order = np.argsort(-score, kind="stable")
        top = order[0]
        return sets[order], Best(score.item(top), alpha.item(top), threshold.item(top), sets[top])

    def over_every_alpha(self, sets: Flags, best: Best) -> Best:
        """The exact maximum over `sets`, all rows and all alpha, if it is above `best`.

        Branch and bound: a span of alphas is cut up only while its bound beats the best score.
        """
        first, last = np.append(0, self.grid[:-1] + 1), self.grid
        while len(sets):
            out = self.step(sets, self.alphas[last], self.alphas[first], best.score)
            top = out.score.argmax()
            if out.score[top] > best.score:
                best = Best(
                    out.score.item(top), out.alpha.item(top), out.threshold.item(top), sets[top]
                )
            promising = out.bound > best.score
            sets, spans = sets[promising.any(axis=1)], promising.any(axis=0)
            cuts = first[spans, None] + ((last - first)[spans, None] * _SPAN_PARTS).astype(np.int64)
            filled = cuts[:, :-1] < cuts[:, 1:]
            first, last = cuts[:, :-1][filled], cuts[:, 1:][filled] - 1
        return best

    def step(
        self,
        sets: Flags,
        alphas: Floats,
        span_starts: Floats,
        floor: float,
        then_columns: bool = False,
    ) -> Steps:
        """For each column set, the best rows and level that score above `floor`."""
        count, cells = len(sets), self.cells
        levels = Levels(alphas, span_starts, self.higher_criticism)
        out = Steps(
            np.full(count, floor),
            np.zeros(count),
            np.full(count, np.inf),
            np.zeros((count, 0 if then_columns else len(alphas))),
            np.zeros((count, sets.shape[1] if then_columns else 0), np.bool_),
        )
        work = count * (len(cells.row) + len(alphas) * sets.shape[1])
        jobs = min(1 + work // _CELLS_PER_JOB, count, 4 * workers.thread_count())
        workers.each(
            lambda span: steps.take_steps(
                cells, sets, levels, out, *span, steps.scratch_for(cells)
            ),
            workers.spans(count, -(-count // jobs)),
        )
        return out

    def rows_of(self, best: Best) -> Ints:
        scratch = steps.scratch_for(self.cells)
        steps.weigh_members(self.cells, best.columns, best.alpha, best.threshold, scratch)
        return np.flatnonzero(scratch.whole)


def _keys(sets: Flags) -> list[bytes]:
    keys: list[bytes] = sets.view(f"V{sets.shape[1]}").ravel().tolist()
    return keys
