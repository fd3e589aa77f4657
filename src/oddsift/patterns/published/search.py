"""The search of FGSS for one best subset: restarts or every column set, then the exact alpha."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oddsift.patterns.published import steps
from oddsift.patterns.published.cells import SMALLEST_P, cells_below
from oddsift.patterns.published.steps import Choices, Levels
from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints

_CELLS_PER_JOB = 300_000
_REFINED_SETS = 4
_CORES = 3
_NEAR = 0.9  # a grid score this close to the best may pass it at its exact alpha
_SPAN_PARTS = np.arange(17) / 16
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
        live = table.sizes > 0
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
        self.cells, tops = cells_below(alpha_max, low, high, weight)
        self.sizes = self.cells.starts[1:] - self.cells.starts[:-1]
        self.higher_criticism = higher_criticism
        self.scratches: dict[int, steps.Scratch] = {}
        tops = np.concatenate([tops[: tops.searchsorted(alpha_max)], [alpha_max]])
        self.alphas = _distinct(tops)
        # From one grid level to the next, neither the count of cells nor alpha grows by much.
        marks = [
            tops[_GRID_RANKS[: _GRID_RANKS.searchsorted(len(tops))]],
            alpha_max * _GRID_SHARES,
            tops[-1:],
        ]
        grid = _distinct(self.alphas.searchsorted(np.sort(np.concatenate(marks)), "right") - 1)
        self.grid = grid[grid >= 0]

    def from_restarts(self, starts: Flags, best: Best) -> Best:
        """Climb on the grid, refine alpha for the best sets, and go on while that leads higher."""
        alphas, seen = self.alphas[self.grid], set[bytes]()
        # Two more starts: the column with most low p-values, and the best columns for all rows.
        fullest = np.arange(len(self.sizes)) == self.sizes.argmax()
        starts = np.concatenate([starts, [fullest], self._columns_for_cores(best, [0.0], alphas)])
        while len((found := self._climb(starts, alphas, seen)).score):
            top = np.argsort(-found.score, kind="stable")[:_REFINED_SETS]
            top = top[found.score[top] > _NEAR * max(best.score, found.score[top[0]])]
            refined = self.over_every_alpha(found.columns[top], _better(best, found))
            if refined.score <= best.score:
                break
            best, alphas = refined, _distinct(np.sort([*alphas, refined.alpha]))
            # Chosen rows inflate the columns that chose them, which traps a climb. The rows that
            # count most are less bound to them.
            thresholds = best.threshold * 2.0 ** np.arange(_CORES)
            starts = self._columns_for_cores(
                best, thresholds[thresholds <= best.columns.sum()], alphas
            )
        return best

    def _columns_for_cores(self, best: Best, thresholds: ArrayLike, alphas: Floats) -> Flags:
        thresholds = np.array(thresholds)
        count = len(thresholds)
        sets, levels = best.columns[None].repeat(count, 0), np.full(count, best.alpha)
        return self.best_columns(Choices(sets, np.zeros(count), levels, thresholds), alphas)

    def _climb(self, starts: Flags, alphas: Floats, seen: set[bytes]) -> Choices:
        """Alternate steps from every start at once, until only sets already `seen` come up."""
        rounds = [Choices(starts[:0], alphas[:0], alphas[:0], alphas[:0])]
        while fresh := [key for key in dict.fromkeys(_keys(starts)) if key not in seen]:
            seen.update(fresh)
            sets = np.frombuffer(bytearray().join(fresh), np.bool_).reshape(len(fresh), -1)
            rounds.append(self.best_rows(sets, alphas, alphas, 0.0)[0])
            starts = self.best_columns(rounds[-1], alphas)
        return Choices(*map(np.concatenate, zip(*rounds, strict=True)))

    def over_every_alpha(self, sets: Flags, best: Best) -> Best:
        """The exact maximum over `sets`, all rows and all alpha, if it is above `best`.

        Branch and bound: a span of alphas is cut up only while its bound beats the best score.
        """
        first, last = np.append(0, self.grid[:-1] + 1), self.grid
        while len(sets):
            found, bounds = self.best_rows(sets, self.alphas[last], self.alphas[first], best.score)
            best = _better(best, found)
            promising = bounds > best.score
            sets, spans = sets[promising.any(axis=1)], promising.any(axis=0)
            cuts = first[spans, None] + ((last - first)[spans, None] * _SPAN_PARTS).astype(np.int64)
            filled = cuts[:, :-1] < cuts[:, 1:]
            first, last = cuts[:, :-1][filled], cuts[:, 1:][filled] - 1
        return best

    def best_rows(
        self, sets: Flags, alphas: Floats, span_starts: Floats, floor: float
    ) -> tuple[Choices, Floats]:
        """For each column set, the best rows and level above `floor`, and the spans' bounds."""
        count = len(sets)
        found = Choices(sets, np.full(count, floor), np.zeros(count), np.full(count, np.inf))
        bounds = np.zeros((count, len(alphas)))
        self._run(steps.step_over_rows, alphas, span_starts, found, bounds)
        return found, bounds

    def best_columns(self, choices: Choices, alphas: Floats) -> Flags:
        """For the rows of each choice, the best columns at any of the levels."""
        chosen = np.zeros_like(choices.columns)
        self._run(steps.step_over_columns, alphas, alphas, choices, chosen)
        return chosen

    def _run(
        self,
        step: Callable[..., None],
        alphas: Floats,
        span_starts: Floats,
        choices: Choices,
        out: Floats | Flags,
    ) -> None:
        levels = Levels(alphas, span_starts, self.higher_criticism)
        count, width = choices.columns.shape

        def run(span: tuple[int, int]) -> None:
            part = slice(*span)
            some = Choices._make([field[part] for field in choices])
            step(self.cells, levels, some, out[part], self._scratch())

        cost = len(self.cells.row) + len(alphas) * width
        workers.each(run, workers.spans(count, 1 + _CELLS_PER_JOB // cost))

    def _scratch(self) -> steps.Scratch:
        thread = threading.get_ident()
        if thread not in self.scratches:
            self.scratches[thread] = steps.scratch_for(self.cells)
        return self.scratches[thread]

    def rows_of(self, best: Best) -> Ints:
        scratch = self._scratch()
        steps.weigh_members(self.cells, best.columns, best.alpha, best.threshold, scratch)
        return np.flatnonzero(scratch.whole)


def _distinct(rising: NDArray[Any]) -> NDArray[Any]:
    """`np.unique` of what is already sorted."""
    distinct: NDArray[Any] = rising[np.concatenate([rising[:-1] < rising[1:], [True]])]
    return distinct


def _keys(sets: Flags) -> list[bytes]:
    keys: list[bytes] = sets.view(f"V{sets.shape[1]}").ravel().tolist()
    return keys


def _better(best: Best, found: Choices) -> Best:
    top = found.score.argmax()
    if found.score[top] <= best.score:
        return best
    score, alpha, threshold = (field.item(top) for field in found[1:])
    return Best(score, alpha, threshold, found.columns[top])
