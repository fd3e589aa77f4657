"""Columns that only restate a part of the date, such as the month or a daily file's name."""

import re
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints
from oddsift.tables import numbers, times
from oddsift.tables.columns import Column, Role
from oddsift.tables.formats.frames import as_text
from oddsift.tables.learning.clock import spread_rows
from oddsift.tables.names import fold, vocabulary, words

_PART_WORDS = vocabulary("year yr quarter qtr month mon week wk day dom doy weekday dow date")
_CONVINCING = 7  # fewer values could change with the date by chance
_LEAST_REPEATS = 3


class Dates:
    """The parts of the date in some of a history's rows."""

    def __init__(self, moments: Ints) -> None:
        timed = np.flatnonzero(moments != times.NO_TIME)
        self.rows = timed[spread_rows(len(timed))]
        self.moments = pl.Series(moments[self.rows]).cast(pl.Datetime("us"))

    @cached_property
    def parts(self) -> dict[str, tuple[Ints, int]]:
        """Each part's values, and how many of them differ."""
        clock = self.moments.dt
        parts = {
            "year": clock.year(),
            "quarter": clock.quarter(),
            "month": clock.month(),
            "year and quarter": 4 * clock.year() + clock.quarter(),
            "year and month": 12 * clock.year() + clock.month(),
            "week": clock.week(),
            "weekday": clock.weekday(),
            "day of the month": clock.day(),
            "date": clock.date().to_physical(),
            "day of the year": clock.ordinal_day(),
        }
        return {name: (p.cast(pl.Int64).to_numpy(), p.n_unique()) for name, p in parts.items()}

    def restated_by(self, column: Column, cells: pl.Series) -> bool:
        """Whether the column's values pair off with those of some part of the date."""
        if column.gappy or (column.role is Role.NUMBER and not column.whole):
            return False
        cells = cells.gather(self.rows)
        size = cells.n_unique()
        for name, (part, part_size) in self.parts.items():
            if size != part_size or _LEAST_REPEATS * size > len(cells):
                continue
            if pl.DataFrame({"part": part, "cell": cells}).n_unique() == size and (
                self._spells(column, cells, name) or self._mirrors(column, size)
            ):
                return True
        return False

    @staticmethod
    def _mirrors(column: Column, size: int) -> bool:
        """Whether pairing off is proof enough. A day's total pairs off with the date, too."""
        if column.role is Role.NUMBER:
            return _is_named_as_part(column.name) and column.high - column.low < 2 * size
        return size >= _CONVINCING or (size > 1 and _is_named_as_part(column.name))

    def _spells(self, column: Column, cells: pl.Series, name: str) -> bool:
        values = numbers.plain_numbers(cells)
        if values is not None:
            part, size = self.parts[name]
            telling = name == "year" or size >= _CONVINCING or _is_named_as_part(column.name)
            return telling and np.array_equal(values, part)
        return _is_spelling(fold(as_text(cells[:1]).item()), self.moments[0], name)


def _is_spelling(label: str, moment: datetime, part: str) -> bool:
    month, weekday = times.MONTHS[moment.month - 1], times.WEEKDAYS[moment.weekday()].lower()
    year, quarter = moment.year, (moment.month + 2) // 3
    patterns = {
        "quarter": rf"(?:{year}\W?)?q{quarter}(?:\W?{year})?",
        "month": rf"{month[:3]}(?:{month[3:]})?(?:\W?{year})?",
        "week": rf"{year}\W?w0?{moment.isocalendar().week}",
        "weekday": rf"{weekday[:3]}(?:{weekday[3:]})?",
        "year and month": rf".*{year}\D?{moment.month:02}\D*",
        "date": rf".*{year}\D?{moment.month:02}\D?{moment.day:02}\D*",
    }
    return part in patterns and re.fullmatch(patterns[part], label) is not None


def _is_named_as_part(name: str) -> bool:
    return not _PART_WORDS.isdisjoint(words(name)[-1:]) and "per" not in words(name)
