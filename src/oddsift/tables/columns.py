"""One column as it was at fit: its role, and what its codes stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Floats
from oddsift.runtime.words import counted
from oddsift.tables.keys import TextIndex
from oddsift.tables.names import fold, quoted
from oddsift.tables.numbers import spelled


class Role(StrEnum):
    CATEGORY = "category"
    NUMBER = "number"
    TIME = "time"
    ID = "ID"
    TEXT = "free text"
    CONSTANT = "constant"
    EMPTY = "empty"
    IGNORED = "ignored"


NO_LABELS = pl.Series(dtype=pl.String)


@dataclass(frozen=True, eq=False)
class Column:
    """Code 0 is missing. Other codes below `arity` stand for `values`, or for a number's bins."""

    name: str
    role: Role
    reason: str = ""  # for the role
    context: bool = False
    derived: bool = False  # made from the time column
    values: pl.Series = field(default_factory=lambda: NO_LABELS)
    edges: Floats = field(default_factory=lambda: np.empty(0))
    low: float = 0.0
    high: float = 0.0
    exact: bool = False  # outer spaces and case tell values apart
    merged: bool = False  # the user was told at fit that spellings are merged
    numeral: bool = False  # a label written as a number: 7.0 is 7, and NA is missing
    gappy: bool = False  # the history had missing values
    decimal: str | None = None  # the decimal mark, if the history's spelling needed one
    whole: bool = False  # the history had whole numbers only
    strays: tuple[str, ...] = ()  # the history's words among numbers, which count as missing

    @property
    def arity(self) -> int:
        return len(self.edges) + 2 if self.role is Role.NUMBER else len(self.values) + 1

    @property
    def why(self) -> str:
        """The reason for the role, with what the column held."""
        if self.role is Role.NUMBER:
            return f"{self.reason} from {spelled(self.low)} to {spelled(self.high)}"
        if self.role is Role.CONSTANT:
            return f"always {quoted(self.values[0])}"
        if self.role is Role.CATEGORY and not self.derived:
            return "; ".join(filter(None, [self.reason, counted(len(self.values), "value")]))
        return self.reason

    @cached_property
    def index(self) -> TextIndex:
        return TextIndex(self.values)

    @cached_property
    def labels(self) -> list[str]:
        return self.values.to_list()

    @cached_property
    def code_of(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.labels, 1)}

    @cached_property
    def code_of_folded(self) -> dict[str, int]:
        return {fold(value): code for code, value in enumerate(self.labels, 1)}

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone: `index` holds only in the process that made it."""
        return {item.name: getattr(self, item.name) for item in fields(self)}


def columns_state(columns: Sequence[Column]) -> dict[str, Any]:
    """All the values go into one series, since each series is a file of its own when stored."""
    return {
        "values": pl.concat([NO_LABELS, *(column.values for column in columns)], rechunk=True),
        "each": [
            column.__getstate__() | {"values": len(column.values), "edges": column.edges.tolist()}
            for column in columns
        ],
    }


def columns_from_state(state: dict[str, Any]) -> tuple[Column, ...]:
    columns, start = [], 0
    for each in state["each"]:
        rebuilt = {
            "role": Role(each["role"]),
            "values": state["values"].slice(start, each["values"]),
            "edges": np.array(each["edges"], np.float64),
            "strays": tuple(each["strays"]),
        }
        columns.append(Column(**each | rebuilt))
        start += each["values"]
    return tuple(columns)
