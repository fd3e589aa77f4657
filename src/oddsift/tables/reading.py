"""Any table as Polars frames: whole or in chunks. Text files stay text."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from oddsift.runtime.messages import InputError, notice
from oddsift.runtime.workers import thread_count
from oddsift.tables import limits
from oddsift.tables.formats import files
from oddsift.tables.formats.expected import NOTHING, Expected
from oddsift.tables.formats.frames import first_line, from_memory, stacked
from oddsift.tables.names import fold, listed, match

_GATHERED_BYTES = 48 * limits.MIB
_TOTALS = ("total", "totals", "grand total", "sum")

Table: TypeAlias = Any
"""A path, glob, folder, "-" or list of these; or a Polars (also lazy), pandas or Arrow table."""


def input_files(table: Table) -> list[Path]:
    """The files on disk that `table` stands for."""
    return [path for path in files.paths_of(table) if path != files.STANDARD_INPUT]


def read(table: Table, expected: Expected = NOTHING) -> pl.DataFrame:
    """The whole table."""
    frames, cells = [], 0
    for frame in _frames(table, expected, whole=True):
        frames.append(frame)
        cells += frame.height * frame.width
        limits.check_cells(cells, "the table", limits.CELLS_AT_ONCE)
    return frames[0] if len(frames) == 1 else stacked(frames)


def chunks(table: Table, expected: Expected = NOTHING) -> Iterator[pl.DataFrame]:
    """The table in order, a few million cells at a time. With no rows it is one empty frame."""
    for frame in _gathered(_frames(table, expected, whole=False)):
        yield from frame.iter_slices(files.chunk_rows(frame.width)) if len(frame) else [frame]


def _gathered(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small frames of equal types joined, since each costs some time for every column."""
    held = next(frames)
    for frame in frames:
        fits = len(held) + len(frame) <= files.chunk_rows(held.width)
        if fits and frame.schema == held.schema and held.estimated_size() < _GATHERED_BYTES:
            held = held.vstack(frame)
        elif len(frame):
            if len(held):
                yield held
            held = frame
    yield held


def one_ahead(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same frames, each read while the caller is still working on the one before."""
    if thread_count() == 1:
        yield from frames
        return
    with ThreadPoolExecutor(1) as reader:
        frame = next(frames, None)
        while frame is not None:
            coming = reader.submit(next, frames, None)
            yield frame
            frame = coming.result()


def _frames(table: Table, expected: Expected, whole: bool) -> Iterator[pl.DataFrame]:
    if paths := files.paths_of(table):
        yield from _of_files(paths, expected, whole)
    elif isinstance(table, pl.LazyFrame):
        try:
            yield from files.read_lazy(table, "the lazy frame")
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"cannot read the lazy frame: {first_line(error)}") from error
    else:
        yield from_memory(table)


def _of_files(paths: list[Path], expected: Expected, whole: bool) -> Iterator[pl.DataFrame]:
    """Frames that each have every column seen so far, under its first spelling."""
    names: list[str] = []
    for path in paths:
        frame = pl.DataFrame()
        for position, frame in enumerate(files.read_file(path, expected, whole)):
            if names and frame.columns != names:
                found = match(names, frame.columns)
                absent = [name for name in names if name not in found]
                if position == 0 and absent:
                    _tell_of_absent(absent, len(names), files.source_name(path))
                frame = frame.rename({spelling: name for name, spelling in found.items()})
                frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
                frame = frame[list(dict.fromkeys(names + frame.columns))]
                limits.check_columns(frame.width, files.source_name(path))
            names = frame.columns
            yield frame
        _tell_of_total(frame, files.source_name(path))
    if not names:
        yield pl.DataFrame()


def _tell_of_absent(absent: list[str], known: int, source: str) -> None:
    problem = f"{source} lacks columns that the files before it have: {listed(absent)}"
    if 2 * len(absent) >= known:
        raise InputError(problem)
    notice(f"{problem}; they are read as missing")


def _tell_of_total(last: pl.DataFrame, source: str) -> None:
    texts = last.tail(1).select(pl.col(pl.String)).rows()
    if any(fold(cell or "").rstrip(":") in _TOTALS for row in texts for cell in row[:2]):
        notice(f"{source}: the last row looks like a total, and is read as a record like any other")
