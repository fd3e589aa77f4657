"""The kinds of group that are planted when a table has no labels.

Each turns real held-out records into the group's members by rewriting some of their cells. Context,
IDs, free text and times stay as they were, so that nothing else gives the members away.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddsift.patterns.periods import calendar_columns
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records, Role

_SHARED_COLUMNS = 2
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

    def counts(self, column: int) -> Ints:
        """For each row of the history, the rows that share its value."""
        codes = self.history.codes[column]
        return np.bincount(codes)[codes]


def _near_copies(draft: _Draft, columns: Ints) -> Records:
    own = np.arange(len(draft.members))
    for column in columns:
        draft.write(column, draft.original, own if column == columns[0] else own * 0)
    return draft.members


def _shared_values(draft: _Draft, columns: Ints) -> Records:
    model = draft.rng.integers(len(draft.history))
    # Writing a value that most records have anyway would plant next to nothing.
    common = [draft.counts(column)[model] > len(draft.history) / 2 for column in columns]
    for column in columns[np.argsort(common, kind="stable")][:_SHARED_COLUMNS]:
        codes = draft.history.codes[column]
        draft.draw(column, codes == codes[model])
    return draft.members


def _garbled(draft: _Draft, columns: Ints) -> Records:
    for column in columns[:_GARBLED_COLUMNS]:
        draft.draw(column, 1 / draft.counts(column))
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
    "near copies": Kind(
        "one record, repeated in all columns but one", _near_copies, least_columns=3
    ),
    "shared values": Kind(
        "a surge of one real record's values in two columns", _shared_values, least_columns=2
    ),
    "garbled columns": Kind(
        "up to three columns filled at random with known values", _garbled, least_columns=2
    ),
    "new value": Kind("one never-seen value in one column", _new_value, (Role.CATEGORY,)),
    "high numbers": Kind("one column's numbers all in its top 5%", _high_numbers, (Role.NUMBER,)),
}
