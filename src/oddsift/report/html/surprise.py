"""The map of how unlikely each value of a pattern's records is, beside that of other records."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from oddsift.lists.shortlist import evenly_spaced
from oddsift.patterns.pattern import Pattern
from oddsift.result import ScanResult
from oddsift.runtime.compiled import Ints

ODDS = (10, 30, 100, 1000)  # a shade for values rarer than one in each of these
_MOST_RECORDS = 40
_MOST_COLUMNS = 8


class Band(NamedTuple):
    """One column. For each shade, an SVG path over the records that have it, one unit each."""

    column: str
    in_group: dict[int, str]
    in_others: dict[int, str]


class SurpriseMap(NamedTuple):
    members: int
    others: int
    bands: list[Band]
    more_columns: int


class Mapper:
    def __init__(self, result: ScanResult) -> None:
        self.normal, self.records = result.normal, result.records
        self.names = [self.normal.schema.columns[i].name for i in self.normal.flaggable]
        ordinary = np.ones(result.batch_rows, np.bool_)
        for rows in [p.rows for p in result.patterns] + [known.rows for known in result.known]:
            ordinary[list(rows)] = False
        self.others = evenly_spaced(np.flatnonzero(ordinary), _MOST_RECORDS // 2)

    def map(self, pattern: Pattern) -> SurpriseMap | None:
        """The columns that most set the group apart, with like records next to each other."""
        if not pattern.rows or not self.names:
            return None
        members = evenly_spaced(pattern.rows, _MOST_RECORDS)
        ranges = self.normal.pvalue_ranges(self.records.take(np.append(members, self.others)))
        shades = np.searchsorted(ODDS, 1 / ranges.mean(axis=2)).T
        group, others = shades[:, : len(members)], shades[:, len(members) :]
        shown = np.argsort(-group.mean(axis=1), kind="stable")[:_MOST_COLUMNS]
        group, others = group[shown], others[shown]
        group = group[:, np.lexsort(-group[::-1])]
        bands = [
            Band(self.names[column], _paths(group[place]), _paths(others[place]))
            for place, column in enumerate(shown)
        ]
        return SurpriseMap(len(members), len(self.others), bands, len(self.names) - len(shown))


def _paths(shades: Ints) -> dict[int, str]:
    paths: dict[int, str] = {}
    start = 0
    for shade, run in groupby(shades.tolist()):
        length = len(list(run))
        if shade:
            paths[shade] = paths.get(shade, "") + f"M{start} 0h{length}"
        start += length
    return paths
