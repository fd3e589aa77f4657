"""CSV and its kin, read as text. Polars reads the regular blocks; `csv` judges the others."""

import csv
import io
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import polars as pl

from oddsift.runtime.messages import InputError
from oddsift.runtime.words import counted
from oddsift.runtime.workers import thread_count
from oddsift.tables import limits
from oddsift.tables.formats import header
from oddsift.tables.formats.extras import tell_of_rows, without_blank_rows
from oddsift.tables.names import distinct_names

Outcome = TypeVar("Outcome")

SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**18

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_BYTES))


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    spaced_quotes: bool  # `a, "b"`, in which Polars would keep the quotes

    def frame(self, rows: Sequence[Sequence[str]]) -> pl.DataFrame:
        columns = zip(*rows, strict=True) if rows else [()] * len(self.names)
        cells = {n: [cell or None for cell in c] for n, c in zip(self.names, columns, strict=True)}
        return pl.DataFrame(cells, schema=dict.fromkeys(self.names, pl.String))

    def fields(self, line: str) -> list[str]:
        """The cells of one line, with spaces allowed around quotes. Raises `csv.Error`."""
        row = next(csv.reader([line + "\n"], delimiter=self.separator, skipinitialspace=True))
        if row and row[-1].endswith("\n"):
            raise csv.Error("a quote is not closed")
        return row

    def check_width(self, row: Sequence[str]) -> None:
        if len(row) != len(self.names):
            raise csv.Error(f"{counted(len(row), 'cell')}, but the header has {len(self.names)}")


def read_delimited(
    blocks: Iterator[bytes], source: str, numbers: Mapping[str, pl.DataType]
) -> Iterator[pl.DataFrame]:
    """Frames of text, except that `numbers` are parsed for as long as they are spelled plainly."""
    first = next(blocks)
    layout, line = find_layout(first, source)
    numbers = numbers if layout.separator == "," else {}  # elsewhere 1.234 may be a thousand
    rest, blank = b"", 0

    def parsed(block: bytes) -> tuple[bytes, int, bool, pl.DataFrame | None]:
        lines, types = _count(block, b"\n"), numbers
        return block, lines, bool(types), _regular(block, lines, layout, types)

    # Blocks are parsed ahead as if each held whole records, as nearly all do.
    body = chain([first.split(b"\n", line)[line]], blocks)
    for block, lines, typed, frame in _ahead(parsed, body):
        if block and not block.endswith(b"\n"):
            raise _fault(source, line + 1, limits.LONG_LINE)
        end = len(block)
        if rest or frame is None or typed != bool(numbers):
            block, lines = rest + block, lines + rest.count(b"\n")
            end = _end_of_records(block)
            frame = _regular(block[:end], lines, layout, numbers)
        if frame is None and numbers:
            numbers = {}
            frame = _regular(block[:end], lines, layout, numbers)
        if frame is None:
            frame, end, skipped = _irregular(block, layout, source, line)
            blank += skipped
        kept = without_blank_rows(frame)
        blank += len(frame) - len(kept)
        line += lines - block.count(b"\n", end)
        rest = block[end:]
        yield kept
    if rest:
        raise _fault(source, line + 1, "a quote is not closed")
    tell_of_rows(blank, "blank row", source)


def find_layout(block: bytes, source: str) -> tuple[Layout, int]:
    """The layout of a file that starts with `block`, and the lines before its records."""
    if not block.endswith(b"\n"):
        raise _fault(source, 1, limits.LONG_LINE)
    text = block[: block.find(b"\n", _HEAD_BYTES) + 1 or None].decode()
    if "\0" in text.partition("\n")[0] or "\0\0\0" in text[:64]:
        raise InputError(f"{source} is not CSV, JSON, Parquet or xlsx")
    heads = {mark: _head(text, mark) for mark in SEPARATORS if mark in text or mark == ","}
    separator = max(heads, key=lambda mark: _regularity(*heads[mark]))
    rows, ends = heads[separator]
    if not any(map(header.filled, rows)):
        raise InputError(f"{source} has no header, or one with a cell over the size limit")
    names, start = header.names_and_start(rows, source)
    below = [row for row in rows[start:] if header.filled(row)]
    limits.check_columns(len(names), source)
    if len(below) > 1 and all(row[len(names) :] == [""] for row in below):
        names = [*names, ""]  # every line but the header ends with a separator
    spaced = f'{separator} "' in text and rows != _head(text, separator, spaced=False)[0]
    return Layout(separator, distinct_names(names), spaced), ends[start - 1]


def _ahead(function: Callable[[bytes], Outcome], blocks: Iterator[bytes]) -> Iterator[Outcome]:
    """`map` on two threads, since between one block and the next Polars would leave cores idle."""
    if thread_count() == 1:
        yield from map(function, blocks)
        return
    with ThreadPoolExecutor(2) as pool:
        started: deque[Future[Outcome]] = deque()
        for block in blocks:
            started.append(pool.submit(function, block))
            if len(started) > 2:
                yield started.popleft().result()
        yield from (future.result() for future in started)


def _fault(source: str, line: int, problem: object) -> InputError:
    return InputError(f"{source}, line {line}: {described(problem)}")


def described(problem: object) -> str:
    """The `csv` module's complaints in the user's terms."""
    if "field limit" in str(problem):
        return f"{limits.LONG_CELL}, or a quote is not closed"
    return "a quote is not closed" if "expected after" in str(problem) else str(problem)


def _head(text: str, separator: str, spaced: bool = True) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=spaced)
    rows, ends = [], []
    with suppress(csv.Error):  # reported with its line when the rows are read in earnest
        for row in islice(reader, header.HEAD_ROWS):
            rows.append([cell.lstrip(" ") for cell in row[: limits.COLUMNS + 1]])
            ends.append(reader.line_num)
    return rows, ends


def _regularity(rows: list[list[str]], ends: list[int]) -> tuple[int, int]:
    """Lines, not rows: a wrong separator cuts a cell of several lines into several rows."""
    width, _ = header.usual_width(rows)
    spans = zip(rows, np.diff(ends, prepend=0).tolist(), strict=True)
    lines = sum(count for row, count in spans if len(row) == width and header.filled(row))
    return (lines, width) if width > 1 else (0, 0)


def _count(block: bytes, byte: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    data = np.frombuffer(block, np.uint8)
    step = 2**18
    return sum(
        int(np.count_nonzero(data[i : i + step] == byte[0])) for i in range(0, len(data), step)
    )


def _end_of_records(block: bytes) -> int:
    """Where the last record ends, if the block stops inside a quoted cell of a few lines."""
    end = len(block)
    quotes = _count(block, b'"') if b'"' in block else 0
    for _ in range(100):
        if quotes % 2 == 0:
            break
        start = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
        quotes -= block.count(b'"', start, end)
        end = start
    # An odd quote may also be a mere inch mark, which only the `csv` module can tell.
    return end if quotes % 2 == 0 and len(block) > _HEAD_BYTES * 4 else len(block)


def _regular(
    block: bytes, lines: int, layout: Layout, numbers: Mapping[str, pl.DataType]
) -> pl.DataFrame | None:
    """The rows of a block, or None if Polars refuses it or might have filled out a short row."""
    too_short = lines * len(layout.names) > len(block)  # filling them out could take any memory
    if layout.spaced_quotes or too_short or _has_long_line(block):
        return None
    try:
        frame = pl.read_csv(
            block,
            has_header=False,
            separator=layout.separator,
            schema={name: numbers.get(name, pl.String()) for name in layout.names},
        )
    except pl.exceptions.PolarsError:
        return None
    quotes = b'"' in block
    if quotes and _count(block, b'"') % 2:
        return None
    if frame.to_series(-1).has_nulls():
        between = _count(block, layout.separator.encode())
        if quotes:
            inside = pl.col(pl.String).str.count_matches(layout.separator, literal=True).sum()
            between -= sum(map(sum, frame.select(inside).rows()))
        if between != len(frame) * (frame.width - 1):
            return None
    return (
        frame.with_columns(pl.col(pl.String).replace("", None))
        if quotes and b'""' in block
        else frame
    )


def _has_long_line(block: bytes) -> bool:
    step = limits.CELL_BYTES // 2
    return any(block.find(b"\n", i, i + step) < 0 for i in range(0, len(block), step))


def _irregular(
    block: bytes, layout: Layout, source: str, line: int
) -> tuple[pl.DataFrame, int, int]:
    """The whole records of a block that follows `line`, where they end, and its blank rows."""
    lines = io.StringIO(block.decode()).readlines()
    reader = csv.reader(
        lines, delimiter=layout.separator, strict=True, skipinitialspace=layout.spaced_quotes
    )
    rows, done, blank = [], 0, 0
    while done < len(lines):
        try:
            try:
                row = next(reader)
            except csv.Error as error:
                if "end of data" in str(error):
                    break
                if reader.line_num > done + 1:
                    raise
                row = layout.fields(lines[done].rstrip("\n"))
            if any(map(str.strip, row)):
                layout.check_width(row)
                rows.append(row)
            else:
                blank += len(row) > 1 or len(layout.names) == 1  # an empty line is no row
        except csv.Error as error:
            raise _fault(source, line + done + 1, error) from None
        done = reader.line_num
    return layout.frame(rows), len(block) - len("".join(lines[done:]).encode()), blank
