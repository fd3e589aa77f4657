"""The columns as they were at fit, which govern how every later table is read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import polars as pl

from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import notice
from oddsift.tables.columns import Column, Role, columns_from_state, columns_state
from oddsift.tables.encoding import Encoder
from oddsift.tables.formats.files import Expected
from oddsift.tables.formats.frames import with_absent
from oddsift.tables.formats.paths import input_files
from oddsift.tables.options import Options
from oddsift.tables.partitions import Partition
from oddsift.tables.reading import Table, one_ahead, read
from oddsift.tables.records import Records
from oddsift.tables.single import SingleEncoder


@dataclass(frozen=True, eq=False)
class Schema:
    """The first `modelled` columns are in the network. The others are coded for the scan alone."""

    columns: tuple[Column, ...]
    modelled: int
    time: str | None = None
    id: str | None = None
    set_aside: tuple[Column, ...] = ()  # times, the named ID and ignored columns: never coded
    notices: tuple[str, ...] = ()
    options: Options = field(default_factory=Options)
    day_first: bool | None = None  # how the history wrote its dates
    steps: bool = False  # the time is a count, with no calendar
    _told: set[str] = field(default_factory=set, repr=False)

    @cached_property
    def numeric(self) -> tuple[int, ...]:
        """The indexes of the number columns, in the order of `Records.numbers`."""
        return tuple(i for i, column in enumerate(self.columns) if column.role is Role.NUMBER)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Every column of the history."""
        return tuple(c.name for c in (*self.columns, *self.set_aside) if not c.derived)

    @cached_property
    def required(self) -> tuple[str, ...]:
        """The columns that a later table must have."""
        return tuple(c.name for c in self.columns[: self.modelled] if not c.derived)

    def encode(
        self, table: Table, modelled_only: bool = False, lines: Sequence[int] | None = None
    ) -> Records:
        """A whole table as codes. Messages name a row by its entry in `lines`, if given."""
        if input_files(table):  # in chunks, so that only the codes are ever held whole
            parts = list(self.encode_chunks(table, modelled_only))
            return parts[0] if len(parts) == 1 else Records.concat(parts)
        return Encoder(self, modelled_only).encode(read(table, self.expected), lines)

    def encode_chunks(self, table: Table, modelled_only: bool = False) -> Iterator[Records]:
        """A table as codes, in order and in bounded memory."""
        return self.encode_partition(Partition(table), modelled_only)

    def encode_partition(
        self, partition: Partition, modelled_only: bool, optional: Sequence[str] = ()
    ) -> Iterator[Records]:
        """`encode_chunks` for a part of a table. A chunk may lack the `optional` columns."""
        encoder = Encoder(self, modelled_only, partition.start)
        for frame in one_ahead(partition.chunks(self.expected)):
            yield encoder.encode(with_absent(frame, optional))

    def encode_one(self, record: Mapping[str, Any]) -> tuple[Ints, Floats]:
        """One record's `codes[modelled, 1]` and `numbers[numeric, 1]`, in microseconds."""
        return self._single.encode(record)

    def tell_once(self, topic: str, message: str) -> None:
        """Give a notice, unless this schema has given one on the topic."""
        if topic not in self._told:
            self._told.add(topic)
            notice(message)

    def with_nothing_told(self) -> "Schema":
        return replace(self, _told=set())

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone, and a copy of the one that another thread may add to meanwhile."""
        state = {item.name: getattr(self, item.name) for item in fields(self)}
        return state | {"_told": self._told.copy()}

    def to_state(self) -> dict[str, Any]:
        return {
            "columns": columns_state(self.columns),
            "modelled": self.modelled,
            "time": self.time,
            "id": self.id,
            "set_aside": columns_state(self.set_aside),
            "notices": self.notices,
            "options": asdict(self.options),
            "day_first": self.day_first,
            "steps": self.steps,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Schema":
        rebuilt: dict[str, Any] = {
            "columns": columns_from_state(state["columns"]),
            "set_aside": columns_from_state(state["set_aside"]),
            "notices": tuple(state["notices"]),
            "options": Options(**state["options"]),
        }
        return cls(**state | rebuilt)

    @cached_property
    def expected(self) -> Expected:
        plain = [c for c in self.columns if c.role is Role.NUMBER and c.decimal != ","]
        return Expected(
            optional=[column.name for column in self.columns if column.gappy],
            numbers={c.name: pl.Int64() if c.whole else pl.Float64() for c in plain},
        )

    @cached_property
    def _single(self) -> SingleEncoder:
        return SingleEncoder(self)
