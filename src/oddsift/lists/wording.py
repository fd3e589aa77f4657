"""Numbers, shares and values as they are written in reasons."""

from collections.abc import Iterable

from oddsift.tables import Column, Records, Role
from oddsift.tables.numbers import spelled

_LONGEST_VALUE = 60


def number(value: float) -> str:
    """In full if that is short or the number is whole, else to six digits."""
    text = spelled(value)
    return text if len(text) <= 10 or "." not in text else f"{value:.6g}"


def percent(share: float) -> str:
    if share == 0 or share >= 0.1:
        return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"


def between(low: float, high: float) -> str:
    return number(low) if low == high else f"{number(low)} to {number(high)}"


def bins(column: Column, first: int, last: int) -> str:
    """The numbers that the codes from `first` to `last` stand for."""
    low = column.low if first == 1 else column.edges[first - 2]
    if last > len(column.edges):
        return between(low, column.high)
    return between(low, column.edges[last - 1] - column.whole)


def label(records: Records, column: int, code: int) -> str:
    known = records.schema.columns[column]
    if code and known.role is Role.NUMBER:
        return bins(known, code, code)
    text = records.label(column, code)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."


def conditions(records: Records, columns: Iterable[int], codes: Iterable[int]) -> str:
    """As in `user = fred and port missing`."""
    named = []
    for column, code in zip(columns, codes, strict=True):
        name = records.schema.columns[column].name
        named.append(f"{name} = {label(records, column, code)}" if code else f"{name} missing")
    return " and ".join(named)
