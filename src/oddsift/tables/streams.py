"""CSV or JSON Lines from a stream that is still being written."""

import csv
from collections.abc import Callable, Iterator, Sequence
from io import BufferedIOBase
from typing import IO, Any, cast

import polars as pl

from oddsift.runtime.messages import InputError
from oddsift.tables import limits
from oddsift.tables.formats import delimited, header, json_records
from oddsift.tables.formats.frames import from_records, with_absent
from oddsift.tables.formats.lines import as_utf8, line_blocks
from oddsift.tables.names import match

Malformed = Callable[[int, str], None]
_SOURCE = "the stream"
_NO_HEADER = "the stream has no header that names the expected columns"


def live(
    stream: IO[bytes] | BufferedIOBase, on_malformed: Malformed, fields: Sequence[str] = ()
) -> Iterator[tuple[pl.DataFrame, list[int]]]:
    """Frames of the whole lines that have arrived, each with its rows' line numbers, from 1.

    A record is one line. A malformed one goes to `on_malformed(line number, problem)` and is
    passed over. `fields` are the columns that the reader expects: JSON records may leave some
    out, and they tell a CSV header from the notes above it.
    """
    parser: _JsonLines | _CsvLines | None = None
    number = 0
    for lines in _numbered_lines(stream, on_malformed):
        rows, numbers = [], []
        for number, raw in lines:
            try:
                line = as_utf8(raw).decode()
                if parser is None and not line.lstrip().startswith("{"):
                    parser = _CsvLines(line, fields)
                    continue
                parser = parser or _JsonLines(fields)
                rows.append(parser.row(line))
                numbers.append(number)
            except (ValueError, csv.Error) as error:
                on_malformed(number, delimited.described(error))
            if parser is None and number > header.HEAD_ROWS:
                raise InputError(_NO_HEADER)
        if parser and rows:
            yield parser.frame(rows), numbers
    if parser is None and number:
        raise InputError(_NO_HEADER)


class _CsvLines:
    def __init__(self, line: str, fields: Sequence[str]) -> None:
        self.layout, _ = delimited.find_layout(line.encode() + b"\n", _SOURCE)
        if fields and not match(fields, self.layout.names):
            raise ValueError("not a header that names the expected columns")

    def row(self, line: str) -> Any:
        cells = self.layout.fields(line)
        self.layout.check_width(cells)
        if [cell.strip() for cell in cells] == self.layout.names:
            raise ValueError("the header again")
        if not header.filled(cells):
            raise ValueError("a blank row")
        return cells

    def frame(self, rows: list[Any]) -> pl.DataFrame:
        return self.layout.frame(rows)


class _JsonLines:
    def __init__(self, fields: Sequence[str]) -> None:
        self.fields = fields
        self.known = frozenset(fields)

    def row(self, line: str) -> Any:
        record = json_records.parse_record(line)
        # Only an unusual record is framed alone, so that it cannot spoil its neighbours' frame.
        usual = len(line) < limits.COLUMNS and line.count("{") + line.count("[") < limits.NESTING
        if not usual or self.known.isdisjoint(record):
            names = from_records([record], "the record").columns
            if not names or (self.fields and not match(self.fields, names)):
                raise ValueError("none of the expected fields")
        return record

    def frame(self, rows: list[Any]) -> pl.DataFrame:
        return with_absent(from_records(rows, _SOURCE), self.fields)


def _numbered_lines(
    stream: IO[bytes] | BufferedIOBase, on_malformed: Malformed
) -> Iterator[list[tuple[int, bytes]]]:
    """Each arrival's lines that are neither blank nor too long."""
    pieces = iter(lambda: cast(BufferedIOBase, stream).read1(limits.MIB), b"")
    number, overlong = 0, False
    for block in line_blocks(pieces):
        if not block.endswith(b"\n"):
            overlong = True
            continue
        lines = []
        for line in block.split(b"\n")[:-1]:
            number += 1
            if overlong or len(line) > limits.LINE_BYTES:
                on_malformed(number, limits.LONG_LINE)
            elif line.strip():
                lines.append((number, line))
            overlong = False
        if lines:
            yield lines
