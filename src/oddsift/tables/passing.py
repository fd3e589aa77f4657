"""Columns that move on as a history goes on, so that a later batch holds only new values.

Modelled, a session or a running total would make every record of every batch look strange.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Floats, Ints
from oddsift.tables import labels, numbers
from oddsift.tables.columns import Column
from oddsift.tables.integers import FEW_ROWS
from oddsift.tables.names import vocabulary, words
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


class Course(NamedTuple):
    """A history's rows, or a sample of them, from first to last."""

    rows: Ints
    timed: bool  # else it is the table's own order, which a sort by any column could have made

    @classmethod
    def of(cls, length: int, moments: Ints | None) -> "Course":
        # Drawn at random, as rows at even steps would never share a short-lived value.
        rows = np.sort(np.random.default_rng(0).choice(length, min(length, _PROBED), replace=False))
        if moments is not None:
            known = rows[moments[rows] != NO_TIME]
            if len(np.unique(moments[known])) >= _STAGES:
                return cls(known[np.argsort(moments[known], kind="stable")], True)
        return cls(rows, False)


def comes_and_goes(column: Column, cells: pl.Series, course: Course) -> bool:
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


def is_key(column: Column) -> bool:
    """Whether a number is named for a unit that records can share, as `order_num` is."""
    named = [word for word in words(column.name) if word != "num"]
    return column.whole and not _PASSING_WORDS.isdisjoint(named[-1:])


def only_moves_on(column: Column, cells: pl.Series, course: Course) -> bool:
    """Whether each stage of a number's history lies beyond the one before."""
    if not (course.timed or is_key(column) or _RUNNING_WORDS.intersection(words(column.name))):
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
