"""A time-stamped table, cut into periods."""

import math
import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from oddsift.monitoring.calendar import Span
from oddsift.patterns.baselines.periods import DAY
from oddsift.runtime.compiled import Ints
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import Teller, collected
from oddsift.tables import NO_TIME, Options, Table, learn_schema, parse_times, read

_ROWS_TO_FIND_TIME = 5_000
_MOST_STRAYS = 20


@dataclass(frozen=True)
class Events:
    frame: pl.DataFrame  # with its time column parsed
    options: Options
    span: Span
    rows: Ints  # those with a time, by period and then as in the input
    periods: Ints  # of each of `rows`
    first: int  # the earliest time, strays aside
    reach: int  # the end of the latest time's day, hour or tick, strays aside

    @classmethod
    def of(cls, table: Table, options: Options, span: Span, tell: Teller) -> Self:
        frame = read(table)
        if frame.is_empty():
            raise InputError("the table has no rows")
        options = options.resolved(frame.columns)
        name = options.time or _time_column(frame, options, tell)
        with collected() as messages:
            times = parse_times(frame, name, options)
        for message in messages:
            tell(message)
        rows = np.flatnonzero(times != NO_TIME)
        if len(rows) < len(frame):
            tell(
                f"records with no time are in no period and were not scanned: "
                f"{len(frame) - len(rows):,}, the first in row {np.argmax(times == NO_TIME)}"
            )
        tick = math.gcd(int(np.gcd.reduce(times[rows])), DAY)
        if tick == DAY > span.length:
            raise InputError(
                f"column {name!r} has dates with no time of day, so every must be '1d' or longer, "
                f"not '{span}' (a month is '1mo')"
            )
        periods = span.periods_of(times[rows])
        order = np.argsort(periods, kind="stable")
        first, last = _extent(times[rows], periods)
        frame = frame.with_columns(pl.Series(name, times.astype("M8[us]")))
        options = replace(options, time=name)
        return cls(frame, options, span, rows[order], periods[order], first, last + tick)

    def rows_of(self, first: int, stop: int) -> Ints:
        """The input's rows in the periods from `first` up to `stop`."""
        return self.rows[slice(*np.searchsorted(self.periods, [first, stop]))]

    def counts(self, periods: Ints) -> Ints:
        return np.searchsorted(self.periods, periods + 1) - np.searchsorted(self.periods, periods)

    def usual_counts(self, period: int, history: int) -> tuple[float, ...]:
        """The median count before `period` for each remainder of a period modulo the cycle."""
        past = np.arange(max(period - history, self.span.period_of(self.first)), period)
        cycle = self.span.cycle if len(past) >= self.span.cycle else 1
        counts = self.counts(past)
        return tuple(
            float(np.median(counts[(slot - past[0]) % cycle :: cycle])) for slot in range(cycle)
        )

    def checksum(self, rows: Ints) -> int:
        records = self.frame[rows].with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
        return zlib.crc32(records.hash_rows().to_numpy().tobytes())


def _time_column(frame: pl.DataFrame, options: Options, tell: Teller) -> str:
    with collected():
        name = learn_schema(frame.head(_ROWS_TO_FIND_TIME), options).time
    if name is None:
        raise InputError("the table has no time column, or several; name the one to use as `time`")
    tell(f"{name!r} is taken as the time of each record")
    return name


def _extent(times: Ints, periods: Ints) -> tuple[int, int]:
    """The first and last time, less a few outlying records.

    One record with a wrong date must not close the periods before it, or add years of empty ones.
    """
    usual = np.median(np.unique(periods, return_counts=True)[1])
    strays = min(int(usual) // 10, _MOST_STRAYS)
    ends = np.partition(periods, [strays, len(periods) - 1 - strays])
    kept = times[(periods >= ends[strays]) & (periods <= ends[-1 - strays])]
    return int(kept.min()), int(kept.max())
