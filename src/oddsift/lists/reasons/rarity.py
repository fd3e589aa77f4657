"""How one value of a record stands in the history, in counts and in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddsift.lists.reasons import conditions
from oddsift.lists.reasons.usual_values import Conditional, usual_bins, usual_values
from oddsift.normal import Normal
from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import Records, Role
from oddsift.tables.keys import KeyIndex, row_keys
from oddsift.tables.text import briefly

_RARE = 0.05
_UNCOMMON = 0.2
_CONDITION_COST = 1.5  # a condition is named only if it makes the value this many times rarer


class Rarity(NamedTuple):
    given: str  # the conditions under which the value is counted
    seen: int  # history records with this value; for a number with nothing given, as far out
    out_of: int
    usual: str
    reason: str  # empty if the counts show nothing unusual


class _Case(NamedTuple):
    """One distinct value with its parents' values, under the conditions that tell most."""

    row: int
    code: int
    number: float
    table: Conditional
    context: int
    seen: int
    out_of: int


class _Setting(NamedTuple):
    given: str
    usual: str
    side: str  # "high" or "low" for a bin outside the usual ones


@dataclass(frozen=True, eq=False)
class Rarities:
    """Looks values up in a history. `own` leaves each record out of its counts."""

    normal: Normal
    own: bool = False
    _tables: dict[int, list[Conditional]] = field(default_factory=dict)
    _numbers: dict[int, Floats] = field(default_factory=dict)

    def of(self, column: int, records: Records) -> tuple[list[Rarity], Ints]:
        """The distinct rarities about a column, and each record's place among them."""
        schema = records.schema
        family = records.codes[[*self.normal.network.nodes[column].parents, column]]
        numbers = np.full(len(records), np.nan)
        if column in schema.numeric:
            numbers = records.numbers[schema.numeric.index(column)].copy()
            family = np.vstack([family, numbers.view(np.int32).reshape(-1, 2).T])
        index = KeyIndex(row_keys(family))
        distinct = records.take(index.firsts)
        writer = _Writer(self, column, distinct)
        cases = self._cases(column, distinct.codes, numbers[index.firsts])
        return [writer.rarity(case) for case in cases], index.groups

    def sorted_numbers(self, column: int) -> Floats:
        if column not in self._numbers:
            values = self.normal.reference.numbers[self.normal.schema.numeric.index(column)]
            self._numbers[column] = np.sort(values[~np.isnan(values)])
        return self._numbers[column]

    def _cases(self, column: int, codes: Ints, numbers: Floats) -> Iterator[_Case]:
        if column not in self._tables:
            self._tables[column] = Conditional.all_of(self.normal.network.nodes[column])
        tables, columns = self._tables[column], self.normal.schema.columns
        contexts, seen, out_of = np.array([table.at(codes) for table in tables]).swapaxes(0, 1)
        seen, out_of = np.maximum(seen - self.own, 0), np.maximum(out_of - self.own, 0)
        shares = np.where(out_of > 0, (seen + 0.5) / (out_of + 1), np.inf)
        if (filled := ~np.isnan(numbers)).any():
            history, values = self.sorted_numbers(column), numbers[filled]
            as_low = history.searchsorted(values, "right")
            as_far = np.minimum(as_low, len(history) - history.searchsorted(values))
            seen[0, filled] = np.maximum(as_far - self.own, 0)
            out_of[0, filled] = max(len(history) - self.own, 0)
            shares[0] = np.minimum(shares[0], (seen[0] + 0.5) / (out_of[0] + 1))
        for share, table in zip(shares, tables, strict=True):
            named = sum(not columns[at].context or columns[at].derived for at in table.given)
            share *= _CONDITION_COST**named
        best = np.where(seen[0] == 0, 0, shares.argmin(axis=0)), np.arange(len(numbers))
        return map(
            _Case,
            range(len(numbers)),
            codes[column].tolist(),
            numbers.tolist(),
            (tables[at] for at in best[0].tolist()),
            *(np.rint(part[best]).astype(np.int64).tolist() for part in (contexts, seen, out_of)),
        )


class _Writer:
    """Puts one column's cases into words."""

    def __init__(self, rarities: Rarities, index: int, records: Records) -> None:
        self.own, self.index, self.records = rarities.own, index, records
        self.column = records.schema.columns[index]
        self.settings: dict[tuple[object, ...], _Setting] = {}
        if self.column.role is Role.NUMBER:
            history = rarities.sorted_numbers(index)
            history = history if len(history) else np.array([self.column.low, self.column.high])
            low, self.median, high = history[(np.array([0.1, 0.5, 0.9]) * len(history)).astype(int)]
            self.usual_numbers = f"usually {conditions.between(low, high)}"

    def rarity(self, case: _Case) -> Rarity:
        is_number = case.code and self.column.role is Role.NUMBER
        if is_number and not case.table.given:
            reason = self._far_out(case)
            return Rarity("", case.seen, case.out_of, self.usual_numbers, reason)
        given, usual, side = self._setting(case)
        name, counted = self.column.name, f"{case.seen:,} of {case.out_of:,}"
        value = conditions.label(self.records, self.index, case.code)
        rarity = "rare" if case.seen <= _RARE * case.out_of else "uncommon"
        where = f" when {given}" if given else ""
        if case.seen > _UNCOMMON * case.out_of:
            reason = ""
        elif case.code == 0:
            reason = f"{name} is missing, which is {rarity}{where}: {counted}; {usual}"
        elif is_number:
            subject = f"{name} = {briefly(case.number)}"
            reason = f"{subject} is {side or rarity}{where}: {counted} are {value}"
            reason += f"; {usual}" if side or usual.startswith("usually missing") else ""
        elif case.seen or given:
            reason = f"{name} = {value} is {rarity}{where}: {counted}; {usual}"
        else:
            others = " other" if self.own else ""
            reason = f"{name} = {value} was never seen in {case.out_of:,}{others} records; {usual}"
        return Rarity(given, case.seen, case.out_of, usual, reason)

    def _far_out(self, case: _Case) -> str:
        column, value = self.column, case.number
        subject = f"{column.name} = {briefly(value)}"
        if not column.low <= value <= column.high:
            side = "above" if value > column.high else "below"
            return (
                f"{subject} is {side} anything seen ({conditions.between(column.low, column.high)})"
            )
        if case.seen > _UNCOMMON * case.out_of / 2:
            return ""
        side = "high" if value > self.median else "low"
        if self.own and case.seen == 0 and value in (column.low, column.high):
            return f"{subject} is the {side}est in the table; {self.usual_numbers}"
        very = "very " if case.seen <= case.out_of / 100 else ""
        counted = f"{case.seen:,} of {case.out_of:,} are as {side}"
        return f"{subject} is {very}{side}: {counted}; {self.usual_numbers}"

    def _setting(self, case: _Case) -> _Setting:
        is_number, given = self.column.role is Role.NUMBER, case.table.given
        # Values that were never seen share a setting, however many there are.
        apart = is_number or (self.own and (case.seen or given))
        key = given, case.context, case.code if apart else None
        if key not in self.settings:
            codes, shares = case.table.spread(case.context, case.code if self.own else None)
            side = ""
            if is_number:
                usual, first, last = usual_bins(self.column, codes, shares)
                side = "high" if case.code > last else "low" if case.code < first else ""
            else:
                usual = usual_values(self.records, self.index, codes, shares)
            held = [self.records.codes.item(at, case.row) for at in given]
            self.settings[key] = _Setting(conditions.all_of(self.records, given, held), usual, side)
        return self.settings[key]
