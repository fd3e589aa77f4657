"""Periods of the calendar, numbered from 1970, so that their bounds depend on no table."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import numpy as np
import polars as pl

from oddsift.patterns.baselines.periods import DAY, HOUR, LEAST_PERIODS, Window
from oddsift.runtime.checks import whole_number
from oddsift.runtime.compiled import Ints
from oddsift.runtime.messages import InputError
from oddsift.runtime.words import counted
from oddsift.tables import parse_times

_WEEK = 7 * DAY
_FIRST_MONDAY = 4 * DAY
_MONTH = 2_629_746_000_000  # on average
_LONGEST = 1_200 * _MONTH
_LENGTHS = {
    "second": HOUR // 3600,
    "minute": HOUR // 60,
    "hour": HOUR,
    "day": DAY,
    "week": _WEEK,
    "month": _MONTH,
    "quarter": 3 * _MONTH,
    "year": 12 * _MONTH,
}
_SHORT = dict(zip(_LENGTHS, ("s", "min", "h", "d", "w", "mo", "q", "y"), strict=True))
_UNITS = {
    spelling: unit for unit, short in _SHORT.items() for spelling in (short, unit, f"{unit}s")
} | {"m": "minute", "daily": "day"}
_UNITS |= {f"{unit}ly": unit for unit in ("hour", "week", "month", "quarter", "year")}


def as_datetime(moment: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(microseconds=moment)


def moment_of(option: str, value: object) -> int:
    """A date, a datetime or the text of one, read as a time column would be."""
    try:
        return int(parse_times(pl.DataFrame({option: [value]}), option)[0])
    except (InputError, TypeError) as error:
        raise InputError(
            f"{option} must be a date or time such as '2024-03-01', not {value!r}"
        ) from error


@dataclass(frozen=True)
class Span:
    """The length of a period. Weeks begin on Monday, and months follow the calendar."""

    count: int
    unit: str

    @classmethod
    def parse(cls, option: str, text: object) -> Self:
        found = re.fullmatch(r"([1-9]\d{0,8})? ?([a-z]+)", str(text).strip().lower())
        if not found or found[2] not in _UNITS:
            raise InputError(
                f"{option} must be a length of time such as '15min', '6h', '1d', '1w' or '1mo', "
                f"not {text!r}"
            )
        span = cls(int(found[1] or 1), _UNITS[found[2]])
        if span.length > _LONGEST:
            raise InputError(f"{option} must be at most 100 years, not {text!r}")
        return span

    def __str__(self) -> str:
        return f"{self.count}{_SHORT[self.unit]}"

    @property
    def length(self) -> int:
        return self.count * _LENGTHS[self.unit]

    @property
    def _months(self) -> int:
        return self.length // _MONTH if _LENGTHS[self.unit] >= _MONTH else 0

    @property
    def cycle(self) -> int:
        """After how many periods the same hour and weekday come again; 1 if they do not."""
        return 1 if _WEEK % self.length else _WEEK // self.length

    @property
    def warm_up(self) -> int:
        """The periods that should precede the first scan: every weekday twice, or a few periods."""
        return max(-(-2 * _WEEK // self.length), LEAST_PERIODS + 1)

    def history(self, given: str | int | None) -> int:
        """The periods of history. By default 12 weeks, or 52 periods up to a month, or else 36."""
        if given is None:
            return max(12 * _WEEK // self.length, 36 if self._months else 52)
        if isinstance(given, str) and not given.isdecimal():
            periods = round(self.parse("history", given).length / self.length)
        else:
            periods = whole_number("history", int(given) if isinstance(given, str) else given, 1)
        if periods < 1:
            raise InputError(f"history must be at least one period of {self}, not {given!r}")
        return min(periods, _LONGEST // self.length)

    def periods_of(self, times: Ints) -> Ints:
        if self._months:
            return times.astype("M8[us]").astype("M8[M]").astype(np.int64) // self._months
        return (times - _FIRST_MONDAY) // self.length

    def period_of(self, moment: int) -> int:
        return int(self.periods_of(np.array([moment]))[0])

    def start(self, period: int) -> int:
        if self._months:
            return int(np.datetime64(period * self._months, "M").astype("M8[us]").astype(np.int64))
        return period * self.length + _FIRST_MONDAY

    def window(self, period: int) -> Window:
        return Window(self.start(period), self.start(period + 1))

    def label(self, period: int) -> str:
        """The period's start, no finer than its length needs."""
        sizes = ((12 * _MONTH, 4), (_MONTH, 7), (DAY, 10), (_LENGTHS["minute"], 16), (1, 19))
        width = next(width for size, width in sizes if self.length % size == 0)
        return str(np.datetime64(self.start(period), "us"))[:width].replace("T", " ")

    def spelled(self, periods: int) -> str:
        """So many periods in words: "400 days"."""
        return counted(periods * self.count, self.unit)
