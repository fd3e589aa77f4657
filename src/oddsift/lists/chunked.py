"""A table as encoded chunks that can be gone through more than once."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from os import PathLike
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import polars as pl

from oddsift.runtime import workers
from oddsift.runtime.compiled import Ints
from oddsift.tables import Partition, Partitioned, Records, Schema, Table, input_files, read

HELD_CELLS = 20_000_000


class Chunk(NamedTuple):
    records: Records
    start: int  # the row number of the first record

    @property
    def positions(self) -> Ints:
        return np.arange(self.start, self.start + len(self.records))


Outcome = TypeVar("Outcome")
Job: TypeAlias = Callable[[Iterable[Chunk]], Outcome]


def settled(table: Table) -> Table:
    """Files and lazy frames as they are. Any other table is converted, once, to a Polars frame."""
    on_demand = isinstance(table, str | PathLike | pl.LazyFrame) or input_files(table)
    return table if on_demand else read(table)


def encoded(schema: Schema, table: Table) -> Iterator[Chunk]:
    """One pass. There is always a chunk, even if the table has no rows."""
    table = settled(table)
    if isinstance(table, pl.DataFrame) and table.height * table.width <= HELD_CELLS:
        yield Chunk(schema.encode(table, modelled_only=True), 0)
        return
    yield from _chunks_of(schema, Partition(table))


def _chunks_of(schema: Schema, partition: Partition) -> Iterator[Chunk]:
    start = partition.start
    for records in schema.encode_partition(partition, modelled_only=True):
        yield Chunk(records, start)
        start += len(records)


def _on_partition(schema: Schema, job: Job[Outcome], partition: Partition) -> Outcome:
    return job(_chunks_of(schema, partition))


class Chunks:
    """The codes of a small table are kept from the first pass. A large one is read again."""

    def __init__(self, schema: Schema, table: Table) -> None:
        self.schema, self.table = schema, settled(table)
        self.held: list[Chunk] = []

    @cached_property
    def _partitions(self) -> Partitioned:
        return Partitioned(self.table)

    def spread(self, job: Job[Outcome]) -> Iterable[Outcome]:
        """`job` of the chunks of each partition."""
        if self._partitions.is_whole:
            return [job(self)]
        return workers.spread(partial(_on_partition, self.schema, job), self._partitions)

    def __iter__(self) -> Iterator[Chunk]:
        if self.held:
            yield from self.held
            return
        held, cells = [], 0
        for chunk in encoded(self.schema, self.table):
            held.append(chunk)
            cells += chunk.records.codes.size
            if cells > HELD_CELLS:
                held.clear()
            yield chunk
        self.held = held
