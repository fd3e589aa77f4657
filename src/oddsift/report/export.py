"""CSV that a spreadsheet will not run, and JSON that a terminal will not obey."""

import json
import re
from collections.abc import Iterator

import polars as pl

from oddsift.runtime.messages import printable
from oddsift.tables.spreadsheet import guarded

_ROWS_AT_ONCE = 50_000
_CONTROL = r"[\p{C}\p{Zl}\p{Zp}]"
_BEYOND_ASCII = re.compile(r"[^\x00-~]+")


def csv_parts(frame: pl.DataFrame, header: bool = True) -> Iterator[str]:
    if header:
        names = pl.DataFrame([list(map(printable, frame.columns))], orient="row")
        yield guarded(names).write_csv(include_header=False)
    for part in frame.iter_slices(_ROWS_AT_ONCE):
        columns = {str(place): _spelled_out(column) for place, column in enumerate(part)}
        yield guarded(pl.DataFrame(columns)).write_csv(include_header=False)


def json_lines(frame: pl.DataFrame) -> Iterator[str]:
    """One object a line."""
    for part in frame.iter_slices(_ROWS_AT_ONCE):
        yield _BEYOND_ASCII.sub(lambda run: json.dumps(run[0])[1:-1], part.write_ndjson())


def json_array(frame: pl.DataFrame) -> Iterator[str]:
    yield "["
    for number, lines in enumerate(json_lines(frame)):
        yield (",\n" if number else "\n") + lines.rstrip("\n").replace("\n", ",\n")
    yield "\n]\n"


def json_object(data: object) -> Iterator[str]:
    yield json.dumps(data, allow_nan=False, default=str) + "\n"


def _spelled_out(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    texts = column.cast(pl.String).alias("")
    controlled = texts.str.contains(_CONTROL).arg_true()
    spelled = pl.Series(map(printable, texts.gather(controlled)), dtype=pl.String)
    return texts.scatter(controlled, spelled)
