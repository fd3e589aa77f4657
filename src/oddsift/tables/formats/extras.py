"""Rows of a CSV file or a sheet that are no records: blank ones, the header again, and a total."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from oddsift.runtime.messages import notice
from oddsift.runtime.words import counted
from oddsift.tables import numbers
from oddsift.tables.names import distinct_names, fold

_TOTAL = re.compile(r"(?:grand )?(?:totaa?l[est]?|sum|summe|suma|gesamt)(?: \(.*\))?:?")


def without_blank_rows(frame: pl.DataFrame) -> pl.DataFrame:
    if not all(cells.has_nulls() for cells in frame):
        return frame
    return frame.filter(pl.any_horizontal(pl.all().is_not_null()))


def tell_of_rows(count: int, kind: str, source: str) -> None:
    if count:
        notice(f"{source}: passed over {counted(count, kind)}")


def records_only(frames: Iterator[pl.DataFrame], source: str) -> Iterator[pl.DataFrame]:
    """A file's frames without repeats of the header, as joined files have, or a closing total."""
    last, whole, headers = None, True, 0
    for frame in frames:
        kept = _without_headers(frame)
        headers += len(frame) - len(kept)
        if last is None or last.is_empty():
            last = kept
        elif len(kept):
            yield last
            last, whole = kept, False
    tell_of_rows(headers, "repeated header", source)
    if last is not None:
        yield _without_total(last, whole, source)


def _without_headers(frame: pl.DataFrame) -> pl.DataFrame:
    if frame.width < 2 or any(dtype != pl.String for dtype in frame.dtypes):
        return frame
    cells = frame.to_series(1)  # a byte-order mark may stick to the first name
    suspects = (cells == cells.name).fill_null(False)
    if not suspects.any():
        return frame
    rows = [row for row in suspects.arg_true() if _is_header(frame.row(row), frame.columns)]
    return frame.filter(~np.isin(np.arange(len(frame)), rows))


def _is_header(row: tuple[object, ...], names: list[str]) -> bool:
    return distinct_names(str(cell or "").lstrip("\ufeff") for cell in row) == names


def _without_total(frame: pl.DataFrame, whole: bool, source: str) -> pl.DataFrame:
    """Total is also a company's name, so the row's numbers must bear the word out."""
    row = frame.row(-1) if len(frame) else ()
    words = [
        fold(cell) for cell in row if isinstance(cell, str) and not numbers.may_be_number(cell)
    ]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0]):
        return frame
    if any(_ends_in_sum(cells, whole) for cells in frame):
        notice(f"{source}: passed over the last row, which is a total")
        return frame[:-1]
    notice(f"{source}: the last row is named like a total but is no sum, so it is a record")
    return frame


def _ends_in_sum(cells: pl.Series, whole: bool) -> bool:
    """Unless these are the `whole` file's cells, earlier ones have added to the sum."""
    written = numbers.Written.of(cells)
    for mark in ".,":
        sizes = np.nan_to_num(written.numbers(mark), posinf=0, neginf=0)
        above, last = abs(sizes[:-1].sum()), abs(sizes[-1])
        agrees = last > 0.999 * above and (last < 1.001 * above or not whole)
        if agrees and np.count_nonzero(sizes[:-1]) > 1:
            return True
    return False
