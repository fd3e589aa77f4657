"""Values, ranges and conditions as they are written in reasons."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from oddsift.runtime.words import clipped
from oddsift.tables import Column, Records, Role
from oddsift.tables.numbers import spelled
from oddsift.tables.text import briefly

_LONGEST_VALUE = 60


def between(low: float, high: float) -> str:
    return briefly(low) if low == high else f"{briefly(low)} to {briefly(high)}"


@lru_cache(maxsize=4096)
def _edge(column: Column, value: float) -> str:
    """A bin's edge, with as few digits as tell it from the others."""
    others = column.edges[column.edges != value]
    for digits in range(3, 7):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded - value) < np.abs(others - value).min(initial=np.inf) / 50:
            return briefly(value if len(spelled(value)) <= 6 or column.whole else rounded)
    return spelled(value)


@lru_cache(maxsize=4096)
def bins(column: Column, first: int, last: int) -> str:
    """The numbers that the codes from `first` to `last` stand for."""
    low = column.low if first == 1 else column.edges[first - 2]
    high = column.high if last > len(column.edges) else column.edges[last - 1] - column.whole
    return briefly(low) if low == high else f"{_edge(column, low)} to {_edge(column, high)}"


def label(records: Records, column: int, code: int) -> str:
    known, code = records.schema.columns[column], int(code)
    if code and known.role is Role.NUMBER:
        return bins(known, code, code)
    text = known.labels[code - 1] if 0 < code < known.arity else records.label(column, code)
    return clipped(text, _LONGEST_VALUE)


def all_of(records: Records, columns: Iterable[int], codes: Iterable[int]) -> str:
    """As in `user = fred and port is missing`, as a scan writes its rules."""
    return " and ".join(_condition(records, *pair) for pair in zip(columns, codes, strict=True))


def _condition(records: Records, index: int, code: int) -> str:
    """The outer bins are open, since they also take what lies beyond the history's range."""
    column = records.schema.columns[index]
    if code == 0:
        return f"{column.name} is missing"
    if column.role is Role.NUMBER and len(column.edges):
        if code == 1:
            return f"{column.name} is below {_edge(column, column.edges[0])}"
        if code == column.arity - 1:
            return f"{column.name} is {_edge(column, column.edges[-1])} or more"
    value = label(records, index, code)
    is_range = column.role is Role.NUMBER and " " in value
    return f"{column.name} {'is' if is_range else '='} {value}"
