"""The kinds of group that are planted when a table has no labels.

Each turns real held-out records into the group's members by rewriting their cells. IDs, free text
and times stay as they were, so that those do not give the members away.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddsift.patterns.baselines.periods import calendar_columns
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records, Role

_SURGE_SHARE = 0.02  # of the history, that has the two values anyway
_SURGE_TRIES = 30
_GARBLED_COLUMNS = 3
_HIGH_SHARE = 0.05
_NEW_VALUE = "\0planted"  # no table's own value


class _Draft:
    """Copies of the records that are to become members, and a history to take cells from."""

    def __init__(self, members: Records, history: Records, rng: np.random.Generator) -> None:
        self.members = replace(members, codes=members.codes.copy(), numbers=members.numbers.copy())
        self.original, self.history, self.rng = members, history, rng

    def numbers_of(self, records: Records, column: int) -> Floats:
        numbers: Floats = records.numbers[records.schema.numeric.index(column)]
        return numbers

    def write(self, column: int, source: Records, rows: Ints) -> None:
        """Give each member the cell of one of `rows` of `source`."""
        self.members.codes[column] = source.codes[column, rows]
        if column in source.schema.numeric:
            self.numbers_of(self.members, column)[:] = self.numbers_of(source, column)[rows]

    def draw(self, column: int, weights: Floats | Flags) -> None:
        """Give each member a cell of the history, whose rows have these `weights`."""
        rows = self.rng.choice(len(weights), len(self.members), p=weights / weights.sum())
        self.write(column, self.history, rows)


def _near_copies(draft: _Draft, columns: Ints) -> Records:
    own = np.arange(len(draft.members))
    for column in columns:
        draft.write(column, draft.original, own if column == columns[0] else own * 0)
    return draft.members


def _surge(draft: _Draft, columns: Ints) -> Records:
    """Whole records of the history, so that each member alone is as ordinary as can be."""
    history, rng, size = draft.history, draft.rng, len(draft.members)
    pairs = (history.codes[rng.choice(columns, 2, replace=False)] for _ in range(_SURGE_TRIES))
    sharing = [np.flatnonzero((pair == rng.choice(pair, 1, axis=1)).all(axis=0)) for pair in pairs]
    # Too few donors would have to be repeated, and the surge would be one of copies.
    wanted = max(_SURGE_SHARE * len(history), size)
    donors = min(sharing, key=lambda rows: (len(rows) < size, abs(len(rows) - wanted)))
    rows, dates = np.resize(rng.permutation(donors), size), calendar_columns(history)
    for index, column in enumerate(history.schema.columns[: history.schema.modelled]):
        if not column.derived and index not in dates:
            draft.write(index, history, rows)
    return draft.members


def _garbled(draft: _Draft, columns: Ints) -> Records:
    for column in columns[:_GARBLED_COLUMNS]:
        codes = draft.history.codes[column]
        draft.draw(column, 1 / np.bincount(codes)[codes])  # every value is as likely
    return draft.members


def _new_value(draft: _Draft, columns: Ints) -> Records:
    members, column = draft.members, columns[0]
    unseen = list(members.unseen)
    members.codes[column] = members.schema.columns[column].arity + len(unseen[column])
    unseen[column] = pl.concat([unseen[column], pl.Series([_NEW_VALUE])])
    return replace(members, unseen=tuple(unseen))


def _high_numbers(draft: _Draft, columns: Ints) -> Records:
    numbers = draft.numbers_of(draft.history, columns[0])
    high = numbers > np.nanquantile(numbers, 1 - _HIGH_SHARE)
    draft.draw(columns[0], high if high.any() else numbers == np.nanmax(numbers))
    return draft.members


@dataclass(frozen=True)
class Kind:
    description: str
    rewrite: Callable[[_Draft, Ints], Records]  # takes the usable columns, in random order
    roles: tuple[Role, ...] = (Role.CATEGORY, Role.NUMBER)
    least_columns: int = 1

    def usable(self, history: Records) -> list[int]:
        """The columns that may be rewritten; none if they are too few for this kind."""
        dates = calendar_columns(history)
        columns = [
            index
            for index, column in enumerate(history.schema.columns)
            if column.role in self.roles and not column.context and index not in dates
        ]
        return columns if len(columns) >= self.least_columns else []

    def members(self, records: Records, history: Records, rng: np.random.Generator) -> Records:
        """`records` as members of one group. Its first few are a group of the same kind."""
        return self.rewrite(_Draft(records, history, rng), rng.permutation(self.usable(history)))


KINDS = {
    "near copies": Kind("one record, with one column varied", _near_copies, least_columns=3),
    "surge": Kind("ordinary records that share two values", _surge, least_columns=2),
    "garbled columns": Kind("random known values in up to 3 columns", _garbled, least_columns=2),
    "new value": Kind("one never-seen value in one column", _new_value, (Role.CATEGORY,)),
    "high numbers": Kind("one column's numbers in its top 5%", _high_numbers, (Role.NUMBER,)),
}
