"""What the history holds in one column, alone and under each choice of its parents."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from oddsift.lists.reasons import conditions
from oddsift.normal.counts import Counts
from oddsift.normal.network import Node
from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.words import percent
from oddsift.tables import Column, Records
from oddsift.tables.keys import KeyIndex, row_keys

_MOST_GIVEN = 2
_USUAL_SHARE = 0.8


@dataclass(frozen=True)
class Conditional:
    """The counts of `column` for each combination of the `given` columns."""

    column: int
    given: tuple[int, ...]
    counts: Counts

    @classmethod
    def all_of(cls, node: Node) -> list[Self]:
        """With nothing given first, then by the number of conditions."""
        last = len(node.parents)
        sizes = sorted({*range(min(last, _MOST_GIVEN) + 1), last})
        return [
            cls(
                node.column,
                tuple(node.parents[place] for place in places),
                node.counts.summed_to([*places, last]),
            )
            for size in sizes
            for places in combinations(range(last), size)
        ]

    @cached_property
    def _contexts(self) -> KeyIndex:
        return KeyIndex(row_keys(self.counts.combinations, range(len(self.given))))

    @cached_property
    def _totals(self) -> Floats:
        """By context, with a last 0 for one that was never seen."""
        return np.append(np.bincount(self._contexts.groups, self.counts.counts), 0.0)

    @cached_property
    def _by_context(self) -> tuple[Ints, Ints]:
        order = np.lexsort((self.counts.combinations[-1], self._contexts.groups))
        return order, self._contexts.groups[order].searchsorted(np.arange(len(self._totals)))

    def at(self, codes: Ints) -> tuple[Ints, Floats, Floats]:
        """For each row: its context, its value's count there, and the context's count."""
        contexts = self._contexts.find(row_keys(codes, self.given))
        return contexts, self.counts.at(codes, [*self.given, self.column]), self._totals[contexts]

    def spread(self, context: int, left_out: int | None) -> tuple[Ints, Floats]:
        """The codes seen in a context, rising, and their shares without one `left_out` code."""
        order, starts = self._by_context
        cells = order[starts[context] : starts[context + 1]]
        codes = self.counts.combinations[-1, cells]
        counts = np.maximum(self.counts.counts[cells] - (codes == left_out), 0)
        return codes, counts / max(counts.sum(), 1e-9)


def usual_values(records: Records, column: int, codes: Ints, shares: Floats) -> str:
    """The one or two most common values."""
    named = np.argsort(-shares, kind="stable")[:2]
    if shares[named[-1]] < 1 - _USUAL_SHARE:
        named = named[:1]
    values = " or ".join(
        f"{conditions.label(records, column, codes[at])} ({percent(shares[at])})" for at in named
    )
    return f"{'usually' if shares[named].sum() > 0.5 else 'most often'} {values}"


def usual_bins(column: Column, codes: Ints, shares: Floats) -> tuple[str, int, int]:
    """The run of bins that holds the middle of the numbers, and its first and last codes."""
    if codes[0] == 0 and shares[0] > 0.5:
        return f"usually missing ({percent(shares[0])})", 0, column.arity
    gaps, tail = int(codes[0] == 0), (1 - _USUAL_SHARE) / 2
    filled, reached = codes[gaps:].tolist(), shares[gaps:].cumsum().tolist()
    first, last = (bisect_left(reached, reached[-1] * share) for share in (tail, 1 - tail))
    span = conditions.bins(column, filled[first], filled[last])
    share = round(reached[last] - (reached[first - 1] if first else 0), 9)
    return f"usually {span} ({percent(share)})", filled[first], filled[last]
