"""Which column of a history holds the time of each record, and what follows from it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import labels, numbers, times
from oddsift.tables.columns import Column, Role
from oddsift.tables.encoding import stray_message
from oddsift.tables.names import fold, listed, quoted, vocabulary, words
from oddsift.tables.options import CALENDAR, Options
from oddsift.tables.reading import Table, read

_OTHER_MOMENTS = vocabulary(
    "birth birthday birthdate born dob due deadline expiry expires expiration until end ended "
    "updated modified last closed resolved"
)
_PROBED = 2_000


class Clock(NamedTuple):
    """A history's time column, read."""

    name: str
    moments: times.Moments
    steps: bool  # the time is a mere count, which orders the records but has no calendar

    @classmethod
    def of(cls, cells: pl.Series, day_first: bool | None, notices: list[str]) -> Self:
        values = None if times.is_typed(cells) else numbers.plain_numbers(cells)
        unit = None if values is None else times.unit_of(values)
        if unit is not None:
            notices.append(f"the numbers in {quoted(cells.name)} are read as {times.UNITS[unit]}")
        moments = times.read_times(cells, day_first, steps=unit == "steps")
        if moments.strays.sum() >= np.count_nonzero(moments.times != times.NO_TIME):
            row = int(moments.strays.argmax())
            found = f"row {row} has {quoted(cells[row])}" if moments.strays.any() else "it is empty"
            raise InputError(f"column {quoted(cells.name)} does not hold dates or times: {found}")
        return cls(cells.name, moments, unit == "steps")

    def calendar_columns(self, taken: list[str]) -> list[Column]:
        """The weekday and perhaps the hour, under names that are not `taken`."""
        if self.steps:
            return []
        folded, columns = set(map(fold, taken)), []
        for part in CALENDAR if times.has_clock(self.moments.times) else CALENDAR[:1]:
            name = part
            while fold(name) in folded:
                name = f"{name} of {self.name}"
            found = labels.tally(times.calendar(self.moments.times, part))
            values = labels.exact_values(found, numeral=False)
            reason = f"the {part} of {quoted(self.name)}"
            columns.append(
                Column(name, Role.CATEGORY, reason, context=True, derived=True, values=values)
            )
        return columns


def parse_times(table: Table, name: str, options: Options | None = None) -> Ints:
    """One column as microseconds since 1970, with `NO_TIME` for a gap."""
    frame = read(table)
    cells = frame[str(Options(time=name).resolved(frame.columns).time)]
    moments = Clock.of(cells, options.day_first if options else None, []).moments
    if moments.strays.any():
        notice(stray_message(cells, moments.strays, "time"))
    return moments.times


def find_clock(
    frame: pl.DataFrame, columns: list[Column], options: Options, notices: list[str]
) -> Clock | None:
    found = [column.name for column in columns if column.role is Role.TIME]
    time = options.time
    if time is None and found:
        candidates = [frame[name] for name in found]
        time = found[0] if len(found) == 1 else _likeliest(candidates, options.day_first)
        if time is not None:
            notices.append(f"{quoted(time)} is taken as the time of each record")
    if others := [name for name in found if name != time]:
        advice = "" if options.time else "; name one as `time` to order the records by it"
        notices.append(f"time columns are left out: {listed(others)}{advice}")
    return None if time is None else Clock.of(frame[time], options.day_first, notices)


def spread_rows(rows: int) -> Ints:
    """Enough rows to judge times by, from the first to the last."""
    return np.linspace(0, rows - 1, min(rows, _PROBED)).astype(np.int64)


def _likeliest(candidates: Sequence[pl.Series], day_first: bool | None) -> str | None:
    """The first column that is about full, is not named for another moment, and is as fine as any.

    None if no column can be read without more being said.
    """
    merits = {}
    for cells in candidates:
        with suppress(InputError):
            moments = times.read_times(cells.gather(spread_rows(len(cells))), day_first).times
            known = moments[moments != times.NO_TIME]
            days = known.astype("datetime64[us]").astype("datetime64[D]")
            merits[cells.name] = (
                len(known) >= 0.95 * len(moments),
                _OTHER_MOMENTS.isdisjoint(words(cells.name)),
                times.has_clock(known),
                bool(np.any(days != days.astype("datetime64[M]"))),
            )
    return max(merits, key=merits.__getitem__, default=None)
