"""FGSS on a pool of records: the top disjoint groups, with or without the similarity constraint."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from oddsift.patterns.published.constrained import ConstrainedSearch
from oddsift.patterns.published.finding import Finding, Group, Pool, mean_score, ranked
from oddsift.patterns.published.search import Scanner, Subset, random_starts
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables.keys import KeyIndex, row_keys


class Fgss:
    """Records that the search cannot tell apart are of one kind, and are searched as one row."""

    def __init__(
        self,
        pool: Pool,
        alpha_max: float,
        restarts: int,
        statistic: str,
        groups: int,
        radius: int | None = None,
    ) -> None:
        normal = pool.normal
        self.columns, self.surprise = normal.flaggable, pool.surprise()
        self.groups, self.radius = groups, radius
        starts = random_starts(restarts, len(self.columns), pool.seed)
        # Trying every set of this many columns takes no more steps than the restarts would.
        exact_columns = int(restarts).bit_length()
        self.scanner = Scanner(
            float(alpha_max), statistic == "higher-criticism", starts, exact_columns
        )

        ranges = pool.per_row(lambda part, own: normal.pvalue_ranges(part, published=True, own=own))
        ranges[ranges[..., 0] >= alpha_max] = 1.0
        codes = pool.records.codes[self.columns]
        traits = ranges.astype(np.float32).view(np.int32).reshape(len(ranges), -1).T
        kinds = KeyIndex(row_keys(traits if radius is None else np.vstack([traits, codes])))
        self.kind_of, self.codes = kinds.groups, codes[:, kinds.firsts]
        self.low, self.high = ranges[kinds.firsts, :, 0], ranges[kinds.firsts, :, 1]
        self.ceiling = self.scanner.ceilings(self.low, self.high)

    def __call__(self, rows: Ints) -> Finding:
        kinds, kind_of, weight = np.unique(
            self.kind_of[rows], return_inverse=True, return_counts=True
        )
        groups = []
        for found in islice(self._subsets(kinds, weight), self.groups):
            chosen = np.bincount(found.rows, minlength=len(kinds)) > 0
            members = np.sort(rows[chosen[kind_of]])
            groups.append(Group(members, self.columns[found.columns], found.score))
        groups.sort(key=lambda group: -group.score)  # restarts may find a better group late
        return Finding(tuple(groups), mean_score(groups), ranked(rows, groups, self.surprise))

    def _subsets(self, kinds: Ints, weight: Ints) -> Iterator[Subset]:
        table = self.low[kinds], self.high[kinds], weight, self.ceiling[kinds]
        if self.radius is None:
            return disjoint_subsets(self.scanner, *table)
        return iter(ConstrainedSearch(self.scanner, self.codes[:, kinds], self.radius, *table))


def disjoint_subsets(
    scanner: Scanner, low: Floats, high: Floats, weight: Ints, ceiling: Floats
) -> Iterator[Subset]:
    """The best subset, then the best of the other rows, and so on."""
    rows = np.flatnonzero(ceiling)
    while len(rows) and (found := scanner.best_subset(low[rows], high[rows], weight[rows])).score:
        yield replace(found, rows=rows[found.rows])
        rows = np.delete(rows, found.rows)
