"""The similarity-constrained search: the best subset within a radius of some centre record.

The paper compares all pairs and searches every neighbourhood. Here neighbours come from hashing,
and a neighbourhood is searched only while a bound on its score beats the best subset so far.
"""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np

from oddsift.patterns.neighbours import near_copies, ranges, starts_of
from oddsift.patterns.published.search import Scanner, Subset
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables.keys import KeyIndex, row_keys

_MOST_TABLES = 200
_MOST_COMPARISONS = 2 * 10**9
_ROUNDING = 1 + 1e-9


class Lists:
    """For each of `count` keys, the values that are paired with it."""

    def __init__(self, keys: Ints, values: Ints, count: int) -> None:
        self.sizes = np.bincount(keys, minlength=count)
        self.starts = starts_of(self.sizes)
        self.values = values[np.argsort(keys, kind="stable")]

    def __getitem__(self, key: int) -> Ints:
        return self.values[self.starts[key] : self.starts[key + 1]]

    def of(self, keys: Ints) -> Ints:
        return self.values[ranges(self.starts[keys], self.sizes[keys])]


class Neighbourhoods:
    """The distinct rows ("points") of `codes`, in classes such that any two neighbours share one.

    Rows within the radius agree on all blocks of columns but `radius` of them. If each block is
    one column, all who share a class are neighbours; otherwise they are only candidates. Any row
    can be a centre, but only the `useful` ones, which could be in a subset, are listed around it.
    """

    def __init__(self, codes: Ints, radius: int, useful: Flags) -> None:
        equal = KeyIndex(row_keys(codes))
        self.point_of, count = equal.groups, len(equal.firsts)
        self.codes = codes[np.ix_((codes != codes[:, :1]).any(axis=1), equal.firsts)]
        self.radius = min(radius, len(self.codes))
        blocks = len(self.codes)
        while self.radius > 1 and blocks > radius + 1 and comb(blocks, radius) > _MOST_TABLES:
            blocks -= 1
        self.exact = blocks == len(self.codes)
        self.rows = Lists(self.point_of[useful], np.flatnonzero(useful), count)
        points, classes = self._memberships(blocks)
        listed = self.rows.sizes[points] > 0
        self.members = Lists(classes[listed], points[listed], classes.max(initial=0) + 1)
        filled = self.members.sizes[classes] > 0
        self.points, self.classes = points[filled], classes[filled]
        self.classes_of = Lists(self.points, self.classes, count)
        self.twin = self._twins(count)
        if not self.exact and self.members.sizes[self.classes].sum() > _MOST_COMPARISONS:
            raise InputError(
                f"radius {radius} is too wide for {count:,} distinct records of {len(codes)} "
                "columns: too many pairs would need comparing. Lower it, or use the method fgss"
            )

    def _memberships(self, blocks: int) -> tuple[Ints, Ints]:
        """Pairs of point and class, for the classes of two points or more."""
        if self.radius == 0:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        if self.radius == 1:
            starts, points, _ = near_copies(self.codes, least=2)
            return points, np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        dealt = [self.codes[block::blocks] for block in range(blocks)]
        labels = np.stack([KeyIndex(row_keys(block)).groups for block in dealt])
        members, classes, found = [], [], 0
        for kept in combinations(range(blocks), blocks - self.radius):
            groups = KeyIndex(row_keys(labels, kept)).groups
            shared = np.bincount(groups) > 1
            members.append(np.flatnonzero(shared[groups]).astype(np.int32))
            classes.append(found + shared.cumsum(dtype=np.int32)[groups[members[-1]]] - 1)
            found += int(shared.sum())
        return np.concatenate(members), np.concatenate(classes)

    def _twins(self, count: int) -> Ints:
        """A label that only points with the same neighbourhood share."""
        if not self.exact:
            return np.arange(count)
        keys = np.zeros(count, np.uint64)
        np.add.at(keys, self.points, row_keys(self.classes[None]) >> 1)
        alone = np.flatnonzero(self.classes_of.sizes == 0)
        keys[alone] = row_keys(-1 - alone[None])
        return KeyIndex(keys << 1 | 1).groups

    def rows_around(self, centre: int) -> Ints:
        """The useful rows within the radius of a point, rising."""
        points = np.sort(np.append(self.members.of(self.classes_of[centre]), centre))
        points = points[np.append(True, points[1:] > points[:-1])]
        if not self.exact:
            distance = (self.codes[:, points] != self.codes[:, centre, None]).sum(axis=0)
            points = points[distance <= self.radius]
        return np.sort(self.rows.of(points))

    def sums_around(self, values: Floats) -> Floats:
        """For each point, at least the sum of the rows' `values` within the radius."""
        own = np.bincount(self.point_of, values)
        listed = own[self.points]
        others = np.bincount(self.classes, listed)[self.classes] - listed
        return np.add(own, np.bincount(self.points, others, len(own)), dtype=np.float64)


class ConstrainedSearch:
    """Iterating gives the best subset of any neighbourhood, then the best of the rest, and so on.

    `ceiling` has each row's most for one record, from `Scanner.ceilings`.
    """

    def __init__(
        self,
        scanner: Scanner,
        codes: Ints,
        radius: int,
        low: Floats,
        high: Floats,
        weight: Ints,
        ceiling: Floats,
    ) -> None:
        self.scanner, self.around = scanner, Neighbourhoods(codes, radius, ceiling > 0)
        self.low, self.high, self.weight = low, high, weight
        self.ceiling = weight * ceiling  # 0 once a row is in a group
        self.remaining = np.ones(len(weight), np.bool_)
        self.limit = np.full(self.around.twin.max() + 1, np.inf)  # removals never raise a score
        self.searched: dict[int, Subset] = {}

    def __iter__(self) -> Iterator[Subset]:
        while best := self._best():
            yield best
            self.remaining[best.rows], self.ceiling[best.rows] = False, 0.0

    def _best(self) -> Subset | None:
        best, floor = None, 0.0
        for bound, centre in self._centres():
            if bound <= floor * _ROUNDING:
                break
            if centre is not None and (found := self._search(centre)).score > floor:
                best, floor = found, found.score
        return best

    def _centres(self) -> Iterator[tuple[float, int | None]]:
        """Centres by falling bound. A quick bound comes with no centre, and is then tightened."""
        points = self.around.point_of[self.remaining]
        centres = np.full(len(self.limit), -1)
        centres[self.around.twin[points]] = points
        quick = self.scanner.bound(self.around.sums_around(self.ceiling))[centres]
        quick = np.where(centres >= 0, np.minimum(quick, self.limit), 0.0)
        tightened: list[tuple[float, int]] = []
        for twin in np.argsort(-quick, kind="stable"):
            while tightened and -tightened[0][0] >= quick[twin]:
                bound, centre = heapq.heappop(tightened)
                yield -bound, centre
            yield quick[twin], None
            centre = int(centres[twin])
            total = self.ceiling[self.around.rows_around(centre)].sum()
            self.limit[twin] = min(quick[twin], self.scanner.bound(total))
            heapq.heappush(tightened, (-self.limit[twin], centre))
        yield from ((-bound, centre) for bound, centre in sorted(tightened))

    def _search(self, centre: int) -> Subset:
        rows = self.around.rows_around(centre)
        rows = rows[self.ceiling[rows] > 0]
        key = hash(rows.tobytes())
        if key not in self.searched:
            found = self.scanner.best_subset(self.low[rows], self.high[rows], self.weight[rows])
            self.searched[key] = replace(found, rows=rows[found.rows])
        self.limit[self.around.twin[centre]] = self.searched[key].score
        return self.searched[key]
