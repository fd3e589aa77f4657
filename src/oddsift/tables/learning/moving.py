"""Columns that move on as a history goes on, so that a later batch holds only new values.

Modelled, a session or a running total would make every record of every batch look strange.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import labels, numbers
from oddsift.tables.columns import Column, Role
from oddsift.tables.learning.clock import Clock
from oddsift.tables.learning.integers import FEW_ROWS
from oddsift.tables.learning.profile import Profile
from oddsift.tables.learning.restating import Dates
from oddsift.tables.learning.roles import as_id
from oddsift.tables.names import listed, vocabulary, words
from oddsift.tables.options import Options
from oddsift.tables.times import NO_TIME

_STAGES = 5
_LEAST_VALUES = 10
_MANY_VALUES, _SHORT_RUN = 50, 8
_PROBED = 10_000
_PASSING_WORDS = vocabulary(
    "session order visit trip trace request transaction txn invoice ticket case basket cart "
    "receipt booking shipment batch job run file filename export"
)
_LASTING_WORDS = vocabulary(
    "user username customer client account acct employee vendor supplier merchant store shop "
    "branch site station host hostname device machine product item sku category type country "
    "city county region zip zipcode postcode port provider doctor hospital patient member student "
    "school company agent driver seller department"
)
_RUNNING_WORDS = vocabulary("cum cumulative cumsum running counter seq sequence offset uptime")
_PASSING = "its values come and go"
_RUNNING = "it only rises or only falls, like a counter"


def moving_on(
    columns: list[Column],
    profiles: dict[str, Profile],
    options: Options,
    clock: Clock | None,
    notices: list[str],
) -> dict[str, Column]:
    """New roles for the columns whose values time alone will make new, unless they are all."""
    named = {*options.categorical, *options.numeric, *options.exact}
    course = _Course.of(len(profiles[columns[0].name].cells), clock)
    dates = Dates(clock.moments.times) if clock and not clock.steps else None
    found = (_moved(c, profiles[c.name], course, dates) for c in columns if c.name not in named)
    moved = [column for column in found if column]
    if len(moved) == len(columns):
        return {}
    notices += [
        f"left out of the model, as {why}: {listed(c.name for c in moved if c.why == why)}; name "
        "a column as categorical or numeric to keep it"
        for why in dict.fromkeys(column.why for column in moved)
    ]
    return {column.name: column for column in moved}


def _moved(
    column: Column, profile: Profile, course: "_Course", dates: Dates | None
) -> Column | None:
    if dates and dates.restated_by(column, profile.cells):
        return Column(column.name, Role.IGNORED, "it restates the date")
    if column.role is not Role.NUMBER and _comes_and_goes(column, profile.cells, course):
        reason = _PASSING if course.timed else f"{_PASSING}, unless it only groups the rows"
        return as_id(profile, replace(column, reason=reason), Role.ID)
    if column.role is Role.NUMBER and _only_moves_on(column, profile.cells, course):
        key = Column(column.name, Role.ID, _RUNNING, numeral=True, gappy=column.gappy)
        total = Column(column.name, Role.IGNORED, _RUNNING)
        return as_id(profile, key, Role.ID) if _is_key(column) else total
    return None


class _Course(NamedTuple):
    """A history's rows, or a sample of them, from first to last."""

    rows: Ints
    timed: bool  # else it is the table's own order, which a sort by any column could have made

    @classmethod
    def of(cls, length: int, clock: Clock | None) -> "_Course":
        # Drawn at random, as rows at even steps would never share a short-lived value.
        rows = np.sort(np.random.default_rng(0).choice(length, min(length, _PROBED), replace=False))
        if clock:
            moments = clock.moments.times
            known = rows[moments[rows] != NO_TIME]
            if len(np.unique(moments[known])) >= _STAGES:
                return cls(known[np.argsort(moments[known], kind="stable")], True)
        return cls(rows, False)


def _comes_and_goes(column: Column, cells: pl.Series, course: _Course) -> bool:
    """Whether a category's values give way to new ones, both midway and at the end."""
    if len(column.values) < _LEAST_VALUES:
        return False
    if not course.timed and not _could_be_units(column, len(cells)):
        return False
    distinct, places = labels.factorized(cells.gather(course.rows))
    gaps = distinct.str.strip_chars().str.to_lowercase().is_in(numbers.GAPS).to_numpy()
    places = places[~np.append(gaps, True)[places]]
    stage = len(places) // _STAGES
    return _is_renewed(places, stage) and _is_renewed(places[: 3 * stage], stage)


def _could_be_units(column: Column, rows: int) -> bool:
    """In a table that is sorted or grouped by a real category, its values give way as well."""
    named = [word for word in words(column.name) if word in _PASSING_WORDS | _LASTING_WORDS]
    if named:
        return named[-1] in _PASSING_WORDS
    return len(column.values) >= max(_MANY_VALUES, rows / _SHORT_RUN)


def _is_renewed(places: Ints, last: int) -> bool:
    """Whether the `last` rows hold an earlier value under half as often as if shuffled."""
    if not last:
        return False
    counts, share = np.bincount(places), last / len(places)
    earlier = np.bincount(places[:-last], minlength=len(counts))
    carried = (counts - earlier)[earlier > 0].sum()
    expected = share * (counts - counts * share ** np.maximum(counts - 1, 0)).sum()
    return bool(expected >= _LEAST_VALUES and carried < expected / 2)


def _is_key(column: Column) -> bool:
    """Whether a number is named for a unit that records can share, as `order_num` is."""
    named = [word for word in words(column.name) if word != "num"]
    return column.whole and not _PASSING_WORDS.isdisjoint(named[-1:])


def _only_moves_on(column: Column, cells: pl.Series, course: _Course) -> bool:
    """Whether each stage of a number's history lies beyond the one before."""
    if not (course.timed or _is_key(column) or _RUNNING_WORDS.intersection(words(column.name))):
        return False
    cells = cells.gather(course.rows)
    values = numbers.plain_numbers(cells)
    if values is None:
        values = numbers.Written.of(cells).numbers(column.decimal)
    values = values[np.isfinite(values)]
    return len(values) >= FEW_ROWS and (_rises(values) or _rises(-values))


def _rises(values: Floats) -> bool:
    """A little disorder is allowed, as among sessions that overlap."""
    stages = np.array_split(values, _STAGES)
    for before, after in pairwise(stages):
        if after.max() <= before.max():
            return False
        if np.quantile(after, 0.03) < np.quantile(before, 0.97):
            return False
    return True
