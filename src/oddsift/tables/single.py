"""One record at a time: what was seen before is looked up, and all else goes to `encode`."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

import numpy as np

from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables.columns import Column, Role
from oddsift.tables.names import match
from oddsift.tables.numbers import LARGEST

if TYPE_CHECKING:
    from oddsift.tables.schema import Schema

_MOST_REMEMBERED = 20_000
_WHOLE = re.compile(r"-?\d+")
_PLAIN = re.compile(r"-?\d+(?:\.\d+)?")
_ISO_DATE = re.compile(r"[12]\d{3}-\d\d-\d\d")
_UNFAMILIAR = (KeyError, TypeError, ValueError, OverflowError, RecursionError)


class SingleEncoder:
    def __init__(self, schema: "Schema") -> None:
        self.schema = schema
        self.columns = [c for c in schema.columns[: schema.modelled] if not c.derived]
        self.edges = [c.edges.tolist() if c.role is Role.NUMBER else None for c in self.columns]
        self.codes: list[dict[Any, int]] = [dict(column.code_of) for column in self.columns]
        self.calendar: dict[Any, list[int]] = {}
        # By a record's keys: how to read each modelled column, and the key of its time.
        self.plans: dict[tuple[str, ...], tuple[list[Any], Any]] = {}

    def encode(self, record: Mapping[str, Any]) -> tuple[Ints, Floats]:
        try:
            return self._recalled(_flattened(record))
        except _UNFAMILIAR:
            pass
        records = self.schema.encode([record], modelled_only=True)
        with suppress(*_UNFAMILIAR):
            self._remember(_flattened(record), records.codes[:, 0].tolist())
        return records.codes, records.numbers

    def _recalled(self, record: Mapping[str, Any]) -> tuple[Ints, Floats]:
        steps, time = self.plans[tuple(record)]
        codes, numbers = [], []
        for key, column, known, edges in steps:
            cell = record[key]
            if edges is None:
                codes.append(known[cell if type(cell) is str else _typed(cell)])
            elif type(cell) is float and abs(cell) <= LARGEST:
                numbers.append(cell)
                codes.append(1 + bisect_right(edges, cell))
            else:
                number = _number(cell, column)
                numbers.append(number)
                codes.append(1 + bisect_right(edges, number) if number == number else 0)
        if len(codes) < self.schema.modelled:
            codes += self.calendar[_hour_of_week(record.get(time))]
        return np.array(codes, np.int32)[:, None], np.array(numbers, float)[:, None]

    def _remember(self, record: Mapping[str, Any], codes: list[int]) -> None:
        found = match(self.schema.names, [key for key in record if type(key) is str])
        plan: list[Any] = [
            *(found[c.name] for c in self.columns),
            found.get(self.schema.time or ""),
        ]
        if len(self.plans) < _MOST_REMEMBERED:
            steps = list(zip(plan, self.columns, self.codes, self.edges, strict=False))
            self.plans[tuple(record)] = steps, plan[-1]
        for key, column, known, code in zip(plan, self.columns, self.codes, codes, strict=False):
            if column.role is not Role.NUMBER and len(known) < column.arity + _MOST_REMEMBERED:
                known[record[key] if type(record[key]) is str else _typed(record[key])] = code
        if len(self.calendar) < _MOST_REMEMBERED:
            self.calendar[_hour_of_week(record.get(plan[-1]))] = codes[len(self.columns) :]


def _flattened(record: Mapping[str, Any]) -> Mapping[str, Any]:
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, cell in record.items():
        inner = _flattened(cell).items() if type(cell) is dict else None
        flat |= {key: cell} if inner is None else {f"{key}.{k}": value for k, value in inner}
    return flat


def _typed(cell: Any) -> tuple[type, Any]:
    """As a key, True would equal 1, and NaN would not equal itself."""
    return type(cell), cell if cell == cell else None


def _number(cell: Any, column: Column) -> float:
    """Raises ValueError for any spelling that needs judgement."""
    if type(cell) is str:
        plain = _WHOLE if column.whole or column.decimal == "," else _PLAIN
        if cell and not plain.fullmatch(cell):
            raise ValueError(cell)
        cell = cell or None
    elif type(cell) is bool or not (cell is None or isinstance(cell, int | float | np.integer)):
        raise ValueError(cell)
    number = np.nan if cell is None else float(cell)
    if abs(number) > LARGEST:
        raise ValueError(cell)
    return number


def _hour_of_week(cell: Any) -> Any:
    """A key shared by times of one weekday and hour, or else the cell itself."""
    if type(cell) is str and _ISO_DATE.match(cell):
        cell = datetime.fromisoformat(cell)
    if isinstance(cell, datetime):
        cell = cell.astimezone(UTC) if cell.tzinfo else cell
        return cell.weekday(), cell.hour
    return (cell.weekday(), 0) if isinstance(cell, date) else cell
