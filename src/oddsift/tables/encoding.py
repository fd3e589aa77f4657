"""One pass over a table, chunk by chunk, under a schema."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import polars as pl

from oddsift.runtime import workers
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import labels, numbers, times
from oddsift.tables.bins import bin_codes
from oddsift.tables.columns import Column, Role
from oddsift.tables.formats.frames import as_text
from oddsift.tables.names import listed, match, quoted
from oddsift.tables.options import CALENDAR
from oddsift.tables.records import Records

if TYPE_CHECKING:
    from oddsift.tables.schema import Schema

Outcome = TypeVar("Outcome")

_THREADED_ROWS = 20_000


def stray_message(
    cells: pl.Series, strays: Flags, kind: str, start: int = 0, lines: Sequence[int] | None = None
) -> str:
    row, more = int(strays.argmax()), int(strays.sum()) - 1
    place = f"row {start + row}" if lines is None else f"line {lines[row]}"
    return (
        f"column {quoted(cells.name)}, {place}: {quoted(cells[row])} is not a {kind} and is read "
        f"as missing{f', like at least {more:,} more' if more else ''}"
    )


def _by_column(function: Callable[[int], Outcome], shape: tuple[int, ...]) -> list[Outcome]:
    """Threads would only wait for each other on short columns, whose time goes in Python."""
    columns, rows = shape
    if rows < _THREADED_ROWS:
        return list(map(function, range(columns)))
    return workers.each(function, range(columns))


class Encoder:
    """Carries from chunk to chunk the row count, the spellings proven, and what has been said."""

    def __init__(self, schema: "Schema", modelled_only: bool, start: int = 0) -> None:
        self.schema = schema
        self.columns = schema.columns[: schema.modelled] if modelled_only else schema.columns
        self.rows = start
        self.lines: Sequence[int] | None = None
        self.with_strays: set[str] = set()
        self.mark: str | None = None
        self.day_first: bool | None = None
        self.guessed_day_first: bool | None = None

    def encode(self, frame: pl.DataFrame, lines: Sequence[int] | None = None) -> Records:
        self.lines = lines
        cells = self._matched(frame)
        moments = self._times(cells.get(self.schema.time or ""))
        for column, part in zip((c for c in self.columns if c.derived), CALENDAR, strict=False):
            clock = np.full(len(frame), times.NO_TIME) if moments is None else moments
            cells[column.name] = times.calendar(clock, part)
        values = self._numbers(cells, len(frame))
        codes, unseen = self._codes(cells, values)
        self.rows += len(frame)
        return Records(self.schema, codes, values, moments, cells.get(self.schema.id or ""), unseen)

    def _matched(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        """The frame's columns, under the names that they had at fit."""
        schema, present = self.schema, dict(zip(frame.columns, frame.get_columns(), strict=True))
        found = match(schema.names, frame.columns)
        if absent := [name for name in schema.required if name not in found]:
            raise InputError(
                f"the table lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, which the "
                f"model was fitted on; it has {listed(frame.columns)}"
            )
        used = set(found.values())
        if added := [n for n, c in present.items() if n not in used and c.null_count() < len(c)]:
            schema.tell_once(
                "added", f"passed over columns that the history lacks: {listed(added)}"
            )
        if schema.time is not None and schema.time not in found:
            message = (
                f"the table lacks the time column {quoted(schema.time)}; its times are unknown"
            )
            schema.tell_once("no time", message)
        cells = {name: present[spelling] for name, spelling in found.items()}
        for name in (column.name for column in schema.columns if column.role is Role.EMPTY):
            if name in cells and (as_text(cells[name]).str.strip_chars() != "").any():
                message = f"column {quoted(name)} was empty in the history and has values here"
                schema.tell_once(f"filled {name}", message)
        return cells

    def _codes(
        self, cells: dict[str, pl.Series], values: Floats
    ) -> tuple[Ints, tuple[pl.Series, ...]]:
        """Every column's codes, and its never-seen labels."""
        codes = np.zeros((len(self.columns), values.shape[1]), np.int32)
        numbers_of = dict(zip(self.schema.numeric, values, strict=True))

        def fill(index: int) -> labels.Coded:
            column = self.columns[index]
            if index in numbers_of:
                bin_codes(numbers_of[index], column.edges, codes[index])
            elif column.name in cells:
                return labels.code_cells(column, cells[column.name], codes[index])
            return labels.Coded()

        found = _by_column(fill, codes.shape)
        for column, coded in zip(self.columns, found, strict=True):
            if coded.respelled:
                message = labels.merge_notice(column.name, [coded.respelled])
                self.schema.tell_once(f"respelled {column.name}", message)
        return codes, tuple(coded.unseen for coded in found)

    def _numbers(self, cells: dict[str, pl.Series], rows: int) -> Floats:
        columns = [self.columns[index] for index in self.schema.numeric]
        sources, values = [cells[column.name] for column in columns], np.empty((len(columns), rows))

        def fill_if_plain(place: int) -> numbers.Written | None:
            plain = numbers.plain_numbers(sources[place])
            if plain is None:
                return numbers.Written.of(sources[place])
            np.clip(plain, -numbers.LARGEST, numbers.LARGEST, out=values[place])
            return None

        found = _by_column(fill_if_plain, values.shape)
        written = {place: each for place, each in enumerate(found) if each}
        self.mark = numbers.shared_mark(list(written.values())) or self.mark
        for place, (column, row) in enumerate(zip(columns, values, strict=True)):
            if found[place] or numbers.is_typed(sources[place]):
                continue
            # A plain 1.234 needs a second look only where something speaks for thousands.
            if not (column.whole or written or self.mark or column.decimal):
                continue
            if numbers.points_may_group(sources[place]):
                written[place] = numbers.Written.of(sources[place])
            elif np.any(row > np.floor(row)):
                self.mark = self.mark or "."
        for place in sorted(written):
            resolved = self._resolved(columns[place], written[place])
            np.clip(resolved, -numbers.LARGEST, numbers.LARGEST, out=values[place])
        return values

    def _resolved(self, column: Column, written: numbers.Written) -> Floats:
        """This table's own evidence comes before the way that was settled at fit."""
        mark = written.proven or self.mark or column.decimal
        if mark is None and written.either.any():
            mark = written.likely_mark(column.name, column.high if column.whole else None)
            message = numbers.assumption(column.name, written.example(), mark)
            self.schema.tell_once(f"mark {column.name}", message)
        if written.strays.any():
            told = written.text.str.strip_chars().is_in(column.strays).fill_null(False).to_numpy()
            self._tell_of_strays(written.text, written.strays & ~told, "number")
        return written.numbers(mark)

    def _times(self, cells: pl.Series | None) -> Ints | None:
        if cells is None:
            return None
        orders = (self.day_first, self.schema.options.day_first, self.schema.day_first)
        order = next((order for order in orders if order is not None), None)
        moments = times.read_times(cells, order, self.schema.steps)
        if moments.guessed:
            self.guessed_day_first = moments.day_first
        elif moments.day_first is not None:
            self.day_first = moments.day_first
            if self.guessed_day_first not in (None, self.day_first):
                raise InputError(
                    f"column {quoted(cells.name)}: dates from row {self.rows} on have day and "
                    "month in another order than was assumed for those before; set `day_first` "
                    "when fitting"
                )
        self._tell_of_strays(cells, moments.strays, "time")
        return moments.times

    def _tell_of_strays(self, cells: pl.Series, strays: Flags, kind: str) -> None:
        if cells.name not in self.with_strays and strays.any():
            self.with_strays.add(cells.name)
            notice(stray_message(cells, strays, kind, self.rows, self.lines))
