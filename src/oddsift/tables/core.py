"""Tables as integer codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables.bins import bin_edges

Table = Any


def read(table: Table) -> pl.DataFrame:
    if isinstance(table, str | Path):
        if str(table).endswith(".parquet"):
            return pl.read_parquet(table)
        return pl.read_csv(table, infer_schema=False)
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if isinstance(table, pl.DataFrame):
        return table
    return pl.from_pandas(table) if hasattr(table, "iloc") else pl.DataFrame(table)


def chunks(table: Table) -> Iterator[pl.DataFrame]:
    yield from read(table).iter_slices(250_000)


class Role(StrEnum):
    CATEGORY = "category"
    NUMBER = "number"
    TIME = "time"
    ID = "ID"
    TEXT = "free text"
    CONSTANT = "constant"
    EMPTY = "empty"


@dataclass(frozen=True)
class Options:
    time: str | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    context: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    exact: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    role: Role
    why: str = ""
    context: bool = False
    derived: bool = False
    values: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    edges: Floats = field(default_factory=lambda: np.empty(0))
    low: float = 0.0
    high: float = 0.0

    @property
    def arity(self) -> int:
        return len(self.edges) + 2 if self.role is Role.NUMBER else len(self.values) + 1


def _labels(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def _ordered(labels: pl.Series) -> pl.Series:
    counts = labels.drop_nulls().alias("v").value_counts()
    return counts.sort("count", "v", descending=[True, False])["v"]


@dataclass(frozen=True, eq=False)
class Schema:
    columns: tuple[Column, ...]
    modelled: int
    numeric: tuple[int, ...]
    time: str | None = None
    id: str | None = None
    set_aside: tuple[Column, ...] = ()
    notices: tuple[str, ...] = ()

    def encode(self, frame: Table, modelled_only: bool = False) -> "Records":
        frame = read(frame)
        columns = self.columns[: self.modelled] if modelled_only else self.columns
        codes = np.zeros((len(columns), len(frame)), np.int32)
        numbers = np.empty((len(self.numeric), len(frame)))
        unseen = []
        for index, column in enumerate(columns):
            if column.name not in frame.columns:
                raise InputError(f"the table has no column {column.name!r}")
            cells = frame[column.name]
            if column.role is Role.NUMBER:
                found = np.clip(cells.cast(pl.Float64).to_numpy(), -1e150, 1e150)
                numbers[self.numeric.index(index)] = found
                bins = 1 + np.searchsorted(column.edges, found, side="right")
                codes[index] = np.where(np.isnan(found), 0, bins)
                unseen.append(column.values)
                continue
            labels = _labels(cells)
            unseen.append(_ordered(labels.filter(~labels.is_in(column.values.implode()))))
            coded = labels.cast(pl.Enum(pl.concat([column.values, unseen[-1]]))).to_physical()
            codes[index] = (coded.cast(pl.Int32) + 1).fill_null(0).to_numpy()
        times = None
        if self.time in frame.columns:
            moments = frame[self.time]
            moments = moments.str.to_datetime() if moments.dtype == pl.String else moments
            times = moments.cast(pl.Datetime("us")).to_physical().to_numpy()
        ids = frame[self.id] if self.id in frame.columns else None
        return Records(self, codes, numbers, times, ids, tuple(unseen))


@dataclass(frozen=True, eq=False)
class Records:
    schema: Schema
    codes: Ints
    numbers: Floats
    times: Ints | None
    ids: pl.Series | None
    unseen: tuple[pl.Series, ...]

    def __len__(self) -> int:
        return int(self.codes.shape[1])

    def take(self, rows: Any) -> "Records":
        rows = np.arange(len(self))[rows]
        return replace(
            self,
            codes=self.codes.take(rows, axis=1),
            numbers=self.numbers.take(rows, axis=1),
            times=None if self.times is None else self.times[rows],
            ids=None if self.ids is None else self.ids.gather(rows),
        )

    def label(self, column: int, code: int) -> str:
        known, code = self.schema.columns[column], int(code)
        if code == 0:
            return "missing"
        if known.role is Role.NUMBER:
            bounds = [known.low, *known.edges, known.high]
            return f"{bounds[code - 1]:g} to {bounds[code]:g}"
        if code < known.arity:
            return str(known.values[code - 1])
        return str(self.unseen[column][code - known.arity])

    def value(self, column: int, row: int) -> str:
        if column in self.schema.numeric and self.codes[column, row]:
            return f"{self.numbers[self.schema.numeric.index(column), row]:g}"
        return self.label(column, self.codes[column, row])

    @staticmethod
    def concat(parts: Sequence["Records"]) -> "Records":
        first = parts[0]
        codes = np.concatenate([part.codes for part in parts], axis=1)
        unseen = []
        for index in range(len(codes)):
            arity, start = first.schema.columns[index].arity, 0
            labels = pl.concat([part.unseen[index] for part in parts]).unique(maintain_order=True)
            for part in parts:
                moved = part.unseen[index].cast(pl.Enum(labels)).to_physical().cast(pl.Int32)
                table = np.concatenate([np.arange(arity), arity + moved.to_numpy()])
                codes[index, start : start + len(part)] = table[part.codes[index]]
                start += len(part)
            unseen.append(labels)
        times = [part.times for part in parts if part.times is not None]
        ids = [part.ids for part in parts if part.ids is not None]
        return Records(
            first.schema,
            codes,
            np.concatenate([part.numbers for part in parts], axis=1),
            np.concatenate(times) if len(times) == len(parts) else None,
            pl.concat(ids) if len(ids) == len(parts) else None,
            tuple(unseen),
        )


def learn_schema(frame: Table, options: Options | None = None) -> Schema:
    frame, options = read(frame), options or Options()
    modelled, others, time = [], [], options.time
    for cells in frame:
        name = cells.name
        if name in (*options.ignore, options.id, options.time):
            continue
        if cells.dtype.is_temporal():
            time = time or name
            continue
        if cells.dtype == pl.String:
            parsed = cells.cast(pl.Float64, strict=False)
            cells = parsed if parsed.null_count() == cells.null_count() else cells
        context = name in options.context
        count = cells.drop_nulls().n_unique()
        if cells.dtype.is_numeric() and count > 2 and name not in options.categorical:
            found = cells.cast(pl.Float64).to_numpy()
            low, high = float(np.nanmin(found)), float(np.nanmax(found))
            column = Column(name, Role.NUMBER, "numbers", context, edges=bin_edges(found))
            modelled.append(replace(column, low=low, high=high))
        elif count == 0 or count > 0.9 * len(frame):
            role = Role.ID if count else Role.EMPTY
            others.append(Column(name, role, values=_ordered(_labels(cells))))
        else:
            role = Role.CATEGORY if count > 1 else Role.CONSTANT
            modelled.append(Column(name, role, "", context, values=_ordered(_labels(cells))))
    numeric = tuple(i for i, column in enumerate(modelled) if column.role is Role.NUMBER)
    label = options.id or next((c.name for c in others if c.role is Role.ID), None)
    return Schema((*modelled, *others), len(modelled), numeric, time, label)
