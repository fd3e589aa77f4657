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
from oddsift.tables.formats.files import NOTHING, Expected
from oddsift.tables.formats.frames import first_line, from_memory, stacked, with_absent
from oddsift.tables.formats.paths import paths_of, source_name
from oddsift.tables.names import listed, match

_GATHERED_BYTES = 12 * limits.MIB

Table: TypeAlias = Any
"""A path, glob, folder, "-" or list of these; or a Polars (also lazy), pandas or Arrow table."""


def read(table: Table, expected: Expected = NOTHING) -> pl.DataFrame:
    """The whole table."""
    frames, cells = [], 0
    for frame in _frames(table, expected, whole=True):
        frames.append(frame)
        cells += frame.height * frame.width
        limits.check_cells(cells, "the table", limits.CELLS_AT_ONCE)
    return frames[0] if len(frames) == 1 else stacked(frames)


def chunks(table: Table, expected: Expected = NOTHING) -> Iterator[pl.DataFrame]:
    """The table in order, in parts of bounded size. With no rows it is one empty frame."""
    for frame in _gathered(_frames(table, expected, whole=False)):
        yield from frame.iter_slices(files.chunk_rows(frame.width)) if len(frame) else [frame]


def _gathered(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small frames of equal types joined, since each costs some time for every column."""
    held: list[pl.DataFrame] = []
    rows, size = 0, 0.0
    for frame in frames:
        full = rows + len(frame) > files.chunk_rows(frame.width) or size > _GATHERED_BYTES
        if rows and len(frame) and (full or frame.schema != held[0].schema):
            yield pl.concat(held, rechunk=False)
            rows, size = 0, 0.0
        if len(frame) or not rows:
            held = [*held, frame] if rows else [frame]
            rows, size = rows + len(frame), size + frame.estimated_size()
    yield pl.concat(held, rechunk=False)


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
    if paths := paths_of(table):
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
        for position, frame in enumerate(files.read_file(path, expected, whole)):
            if names and frame.columns != names:
                found = match(names, frame.columns)
                if position == 0:
                    _tell_of_absent([n for n in names if n not in found], names, source_name(path))
                frame = frame.rename({spelling: name for name, spelling in found.items()})
                frame = with_absent(frame, names)[list(dict.fromkeys(names + frame.columns))]
                limits.check_columns(frame.width, source_name(path))
            names = frame.columns
            yield frame
    if not names:
        yield pl.DataFrame()


def _tell_of_absent(absent: list[str], names: list[str], source: str) -> None:
    problem = f"{source} lacks columns that the files before it have: {listed(absent)}"
    if 2 * len(absent) >= len(names):
        raise InputError(problem)
    if absent:
        notice(f"{problem}; they are read as missing")
