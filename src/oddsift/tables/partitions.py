"""A table as parts that workers can read on their own, and a sample drawn from all of them."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats
from oddsift.tables.formats import files
from oddsift.tables.formats.files import NOTHING, Expected
from oddsift.tables.formats.frames import stacked
from oddsift.tables.formats.paths import is_on_disk, paths_of
from oddsift.tables.reading import Table, chunks, read

SPLIT_CELLS = 20_000_000  # a smaller table is not worth splitting among this machine's threads
_SAMPLE_CELLS = 10_000_000
_SAMPLE_ROWS = (20_000, 500_000)


class Partition(NamedTuple):
    table: Table
    start: int = 0  # the row number of its first record
    rows: range | None = None  # of a Parquet file

    def chunks(self, expected: Expected = NOTHING) -> Iterator[pl.DataFrame]:
        if self.rows is None:
            return chunks(self.table, expected)
        return iter([files.parquet_rows(self.table, self.rows)])


class Sample(NamedTuple):
    frame: pl.DataFrame  # in the table's order
    total: int  # the table's rows


class Partitioned:
    """A table that can be gone through many times, each time as the same partitions.

    Files with equal columns are split: Parquet by row ranges, and on a cluster any other format by
    file. All else is read here, in order.
    """

    def __init__(self, table: Table) -> None:
        paths = paths_of(table)
        self.table = table if paths or isinstance(table, pl.LazyFrame) else read(table)
        self.remote = workers.cluster_in_force.get() is not None
        self.split: list[Partition] = []
        self.shape = (0, 0)  # known only if it is split
        if paths and all(map(is_on_disk, paths)):
            if self.remote:
                self._split([path.absolute() for path in paths], least_cells=1)
            elif all(map(files.is_parquet, paths)):
                self._split(paths, SPLIT_CELLS)

    @property
    def is_whole(self) -> bool:
        return not self.split and not self.remote

    def __iter__(self) -> Iterator[Partition]:
        if self.split or self.is_whole:
            yield from self.split or [Partition(self.table)]
            return
        start = 0
        for frame in chunks(self.table):
            yield Partition(frame, start)
            start += len(frame)

    def sample(self, seed: int, expected: Expected = NOTHING, rows: int | None = None) -> Sample:
        """At most `rows` rows, or else `sample_size`, drawn evenly from the whole table.

        Every row number draws a ticket and the lowest tickets stay, so the sample does not depend
        on the table's format or on how it is cut.
        """
        table = self.table
        if isinstance(table, pl.DataFrame) and len(table) <= (rows or sample_size(table.width)):
            return Sample(table, len(table))
        if self.split:
            total, width = self.shape
            rows = rows or sample_size(width)
            ample = (rows + 10 * math.sqrt(rows) + 10) / total  # no higher ticket could stay
            parts = workers.spread(partial(_drawn, seed, expected, rows, ample), self.split)
            found = _lowest(parts, rows)
        else:
            found = _drawn(seed, expected, rows, 1.0, Partition(table))
        return Sample(found.frame, found.total)

    def _split(self, paths: list[Path], least_cells: int) -> None:
        surveys = list(workers.spread(_survey, paths))
        columns, total = surveys[0].columns, sum(survey.rows for survey in surveys)
        if any(s.columns != columns for s in surveys) or total * len(columns) < least_cells:
            return
        self.shape, start = (total, len(columns)), 0
        for path, survey in zip(paths, surveys, strict=True):
            if survey.is_parquet:
                spans = workers.spans(survey.rows, files.chunk_rows(len(columns)))
                self.split += [Partition(path, start + span[0], range(*span)) for span in spans]
            else:
                self.split.append(Partition(path, start))
            start += survey.rows


def sample_size(columns: int) -> int:
    """The most history rows that are learned from, and that a model keeps."""
    return int(np.clip(_SAMPLE_CELLS // max(columns, 1), *_SAMPLE_ROWS))


def tickets(seed: int, start: int, count: int) -> Floats:
    """A uniform random number for each row number from `start` on."""
    return np.random.Generator(np.random.PCG64(seed).advance(start)).random(count)


class _Survey(NamedTuple):
    rows: int
    columns: list[str]
    is_parquet: bool


def _survey(path: Path) -> _Survey:
    """Text has to be read through, since later files' row numbers follow from its length."""
    if files.is_parquet(path):
        return _Survey(files.parquet_length(path), files.parquet_rows(path, range(0)).columns, True)
    sizes, columns = zip(*((len(f), f.columns) for f in chunks(path)), strict=True)
    return _Survey(sum(sizes), columns[-1], False)


class _Drawn(NamedTuple):
    frame: pl.DataFrame
    tickets: Floats
    total: int

    def up_to(self, highest: float) -> "_Drawn":
        kept = self.tickets <= highest
        if kept.all():
            return self
        # Copied, as the strings would else keep alive the whole chunk that they came from.
        frame = self.frame.filter(kept).with_columns(pl.col(pl.String) + "")
        return _Drawn(frame, self.tickets[kept], self.total)


def _drawn(
    seed: int, expected: Expected, rows: int | None, highest: float, partition: Partition
) -> _Drawn:
    def parts() -> Iterator[_Drawn]:
        start = partition.start
        for frame in partition.chunks(expected):
            yield _Drawn(frame, tickets(seed, start, len(frame)), len(frame)).up_to(highest)
            start += len(frame)

    return _lowest(parts(), rows)


def _lowest(parts: Iterable[_Drawn], rows: int | None) -> _Drawn:
    held: list[_Drawn] = []
    highest, count, width = 1.0, 0, 0
    for part in parts:
        held.append(part.up_to(highest))
        count, width = count + len(held[-1].frame), max(width, part.frame.width)
        most = rows or sample_size(width)
        if count > 1.5 * most:
            held, count = [_joined(held, most)], most
            highest = held[0].tickets.max()
    return _joined(held, most)


def _joined(parts: list[_Drawn], most: int) -> _Drawn:
    frames, drawn, totals = zip(*parts, strict=True)
    whole = _Drawn(stacked(frames), np.concatenate(drawn), sum(totals))
    if len(whole.frame) <= most:
        return whole
    return whole.up_to(np.partition(whole.tickets, most - 1)[most - 1])
