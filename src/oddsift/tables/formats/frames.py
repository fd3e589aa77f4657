"""Tables in memory (Polars, pandas, Arrow, Python objects) as flat Polars frames."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from oddsift.runtime.messages import InputError
from oddsift.tables import limits
from oddsift.tables.names import distinct_names, match, quoted

_UNUSUAL = (pl.Object, pl.Binary, pl.BaseExtension, pl.Int128, pl.UInt128)
_NATIVE: dict[frozenset[type], Any] = {
    frozenset(): pl.String,
    frozenset({str}): pl.String,
    frozenset({bool}): pl.Boolean,
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({date}): pl.Date,
    frozenset({timedelta}): pl.Duration("us"),
}


def from_memory(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return flat(table, "the table")
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        return _framed(_pandas_columns(table), "the table")
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        return from_records(table, "the table")
    if not isinstance(table, dict | np.ndarray) and not hasattr(table, "__arrow_c_stream__"):
        raise InputError(
            f"a table is a path or a Polars, pandas or Arrow table, not {type(table).__name__}"
        )
    try:
        return flat(pl.DataFrame(table, strict=False), "the table")
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise InputError(f"cannot read the table: {first_line(error)}") from error


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200]


def flat(frame: pl.DataFrame, source: str) -> pl.DataFrame:
    """Struct fields become dotted columns, other compound values text, and names are tidied."""
    limits.check_columns(frame.width, source)
    if any(_needs_flattening(dtype) for dtype in frame.dtypes):
        return _framed(chain.from_iterable(_leaves(s.name, s, source) for s in frame), source)
    names = distinct_names(frame.columns)
    return frame if names == frame.columns else _framed(((s.name, s) for s in frame), source)


def from_records(records: Sequence[Mapping[Any, Any]], source: str) -> pl.DataFrame:
    """One row for each mapping. A key that a record lacks is a missing value."""
    return _framed(_fields(records, "", source, 1), source)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as a CSV file would spell them; 7.0 is `7`, and NaN is missing."""
    if cells.dtype == pl.String:
        return cells
    if isinstance(cells.dtype, pl.Duration):
        cells = cells.dt.total_microseconds() / 1e6
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def stacked(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames one below another. A column whose type differs between them becomes text."""
    if all(frame.schema == frames[0].schema for frame in frames[1:]):
        return pl.concat(frames, rechunk=False)
    first_types: dict[str, pl.DataType] = {}
    mixed = {
        name
        for frame in frames
        for name, dtype in frame.schema.items()
        if first_types.setdefault(name, dtype) != dtype
    }
    alike = [f.with_columns(as_text(f[name]) for name in mixed if name in f) for f in frames]
    return pl.concat(alike, how="diagonal", rechunk=False)


def with_absent(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """With a column of gaps for each of `names` that the frame has under no spelling."""
    found = match(names, frame.columns)
    absent = [pl.lit(None, pl.String).alias(name) for name in names if name not in found]
    return frame.with_columns(absent) if absent else frame


def _needs_flattening(dtype: pl.DataType) -> bool:
    return dtype.is_nested() or isinstance(dtype, _UNUSUAL)


def _framed(named: Iterator[tuple[str, pl.Series]], source: str) -> pl.DataFrame:
    headers, columns = [], []
    for header, cells in named:
        headers.append(header)
        columns.append(cells)
        limits.check_columns(len(columns), source)
    return pl.DataFrame(dict(zip(distinct_names(headers), columns, strict=True)))


def _leaves(
    name: str, cells: pl.Series, source: str, depth: int = 1
) -> Iterator[tuple[str, pl.Series]]:
    limits.check_nesting(depth, source)
    if isinstance(cells.dtype, pl.BaseExtension):
        cells = cells.ext.storage()
    if isinstance(cells.dtype, pl.Struct):
        for inner in cells.struct.unnest():
            yield from _leaves(f"{name}.{inner.name}", inner, source, depth + 1)
    elif _needs_flattening(cells.dtype):
        yield from _from_objects(name, cells.to_list(), source, depth)
    else:
        yield name, cells


def _fields(
    records: Sequence[Mapping[Any, Any]], prefix: str, source: str, depth: int
) -> Iterator[tuple[str, pl.Series]]:
    limits.check_nesting(depth, source)
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.check_columns(len(keys), source)
    for key in keys:
        values = [record.get(key) for record in records]
        yield from _from_objects(f"{prefix}{key}", values, source, depth)


def _from_objects(
    name: str, values: list[Any], source: str, depth: int
) -> Iterator[tuple[str, pl.Series]]:
    kinds = frozenset(map(type, values)) - {type(None)}
    if dict in kinds:
        inner = [value if type(value) is dict else {} for value in values]
        yield from _fields(inner, f"{name}.", source, depth + 1)
        if len(kinds) == 1 and any(inner):
            return
        values = [None if type(value) is dict else value for value in values]
    try:
        cells = pl.Series(values, dtype=_NATIVE[kinds - {dict}])
    except (KeyError, OverflowError, TypeError, UnicodeError):  # mixed, or beyond the type
        try:
            cells = pl.Series([_spelled(value) for value in values], dtype=pl.String)
        except RecursionError:
            raise InputError(f"{source}: column {quoted(name)} is nested too deeply") from None
    yield name, cells


def _spelled(value: Any) -> str | None:
    if isinstance(value, list | tuple | np.ndarray):
        value = value.tolist() if isinstance(value, np.ndarray) else value
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()  # JSON allows lone surrogates
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    return value.isoformat() if isinstance(value, time) else str(value).removesuffix(".0")


def _pandas_columns(table: Any) -> Iterator[tuple[str, pl.Series]]:
    limits.check_columns(table.shape[1], "the table")
    index = table.index
    for level, name in enumerate(index.names):
        unnamed_time = name is None and index.dtype.kind == "M"
        if unnamed_time or (name is not None and name not in table.columns):
            yield from _from_pandas(str(name or "index"), index.get_level_values(level))
    for name, column in table.items():
        yield from _from_pandas(
            ".".join(map(str, name)) if type(name) is tuple else str(name), column
        )


def _from_pandas(name: str, column: Any) -> Iterator[tuple[str, pl.Series]]:
    """Convert a Series or Index by way of NumPy, so that pyarrow is needed only if in use."""
    dtype = column.dtype
    if dtype.name == "category":
        yield name, _from_categorical(column.array)
    elif getattr(dtype, "storage", None) == "pyarrow":
        yield from _leaves(name, pl.Series(column.array.__arrow_array__()), "the table")
    elif dtype.kind in "mM":
        yield name, pl.Series(column.to_numpy(dtype=f"{dtype.kind}8[us]"))
    elif isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        yield name, pl.Series(column.to_numpy(), nan_to_null=True)
    else:
        values = column.to_numpy(dtype=object, copy=True)
        values[np.asarray(column.isna())] = None
        yield from _from_objects(name, values.tolist(), "the table", 1)


def _from_categorical(array: Any) -> pl.Series:
    """Keep the codes that pandas already has, with no pass through strings."""
    labels, codes = array.categories.tolist(), array.codes.astype(np.uint32)
    if set(map(type, labels)) == {str}:
        values = pl.Series(labels, dtype=pl.Enum(labels))
    else:
        values = next(_from_pandas("", array.categories))[1]
    if array.codes.min(initial=0) < 0:  # a gap, which as an unsigned number is past the last label
        values, codes = values.extend_constant(None, 1), np.minimum(codes, len(labels))
    return values[pl.Series(codes)]
