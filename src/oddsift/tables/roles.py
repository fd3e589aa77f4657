"""Giving one column its role. Only its distinct values and their counts are looked at."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables import labels, numbers, times
from oddsift.tables.bins import counted_edges
from oddsift.tables.columns import Column, Role
from oddsift.tables.integers import FEW_ROWS, NEAR_UNIQUE, is_named_as_key, judge_integers
from oddsift.tables.names import listed, quoted
from oddsift.tables.options import Options

KEPT_IDS = 100_000  # values of an ID or free text that a model keeps
_PROBED = 200
_STRAY_SHARE = 0.05
_PADDED = r"^\s*(?:0\d+|\d{16,})\s*$"  # a zero in front, or more digits than a float holds
_ADDRESS = r"^\d{1,3}(?:\.\d{3}){3}$"


@dataclass(frozen=True)
class Profile:
    cells: pl.Series

    @cached_property
    def typed(self) -> bool:
        """The cells are numbers already, and not text."""
        return numbers.is_typed(self.cells)

    @cached_property
    def tally(self) -> labels.Tally:
        return labels.tally(self.cells)

    @cached_property
    def probe(self) -> list[str]:
        """Some distinct values that are not gaps: the same ones, in whatever order they came."""
        spellings = self.tally.spellings
        if len(spellings) > _PROBED:
            spellings = spellings.gather(np.argpartition(spellings.hash(), _PROBED)[:_PROBED])
        return [
            s for text in spellings.to_list() if (s := text.strip()).lower() not in numbers.GAPS
        ]

    @cached_property
    def is_time(self) -> bool:
        if self.typed:
            return False
        if times.is_typed(self.cells):
            return self.cells.null_count() < len(self.cells)
        dated = [text for text in self.probe if text[-1:].isalnum() and len(text) > 5]
        return sum(map(times.looks_like_time, dated)) > 0.8 * len(self.probe)

    @cached_property
    def written(self) -> numbers.Written | None:
        """The distinct values read as numbers, if they look like it and are not spelled plainly."""
        if self.typed or self.is_time or self.plain is not None:
            return None
        return numbers.Written.of(self.tally.spellings) if self._numberlike else None

    @cached_property
    def plain(self) -> Floats | None:
        if self.typed:
            return numbers.plain_numbers(self.cells)
        return numbers.plain_numbers(self.tally.spellings) if self._numberlike else None

    @cached_property
    def may_be_grouped(self) -> bool:
        """Plainly spelled numbers in which every point could also mark thousands."""
        return self._has_points and numbers.points_may_group(self.tally.spellings)

    @property
    def proves_point(self) -> bool:
        return self._has_points and not self.may_be_grouped

    @property
    def _has_points(self) -> bool:
        text = self.plain is not None and not self.typed
        return text and any("." in spelling for spelling in self.probe)

    @cached_property
    def _numberlike(self) -> bool:
        return 2 * sum(map(numbers.may_be_number, self.probe)) >= max(len(self.probe), 1)


def judge(profile: Profile, options: Options, mark: str | None, notices: list[str]) -> Column:
    """`mark` is the decimal mark that other columns prove, or that the user gave."""
    name = profile.cells.name
    column = Column(name, Role.CATEGORY, context=name in options.context)
    column = replace(column, exact=name in options.exact, gappy=profile.cells.has_nulls())
    as_category = name in options.categorical or column.exact
    if profile.is_time and not (as_category or column.context or name in options.numeric):
        return replace(column, role=Role.TIME, why="dates or times")
    values, counts, column = _as_numbers(profile, column, options, mark, notices)
    if column.numeral and column.decimal is None:
        column = replace(column, decimal=options.decimal or ("," if mark == "," else None))
    if as_category:
        column = replace(
            column, why="named as a category", numeral=column.numeral and not column.exact
        )
    elif name in options.numeric and len(values):
        return _number(replace(column, why="named as a number"), values, counts, notices)
    elif len(values):
        role, why = _judge_numbers(profile, values, counts)
        column = replace(column, why=why)
        if role is Role.NUMBER:
            return _number(column, values, counts, notices)
        if role is not Role.CATEGORY and not column.context:
            return replace(column, role=role) if role is Role.TIME else _id(profile, column, role)
    elif not column.context and (found := _judge_text(profile)):
        return _id(profile, replace(column, why=found[1]), found[0])
    return _category(profile, column, notices)


def _as_numbers(
    profile: Profile, column: Column, options: Options, mark: str | None, notices: list[str]
) -> tuple[Floats, Ints, Column]:
    """The sorted distinct numbers and their counts; none if this is not a column of numbers."""
    values, written, name = profile.plain, profile.written, column.name
    if profile.typed and values is not None:
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        return distinct, counts, replace(column, numeral=True, gappy=counts.sum() < len(values))
    if profile.may_be_grouped:
        written = numbers.Written.of(profile.tally.spellings)
    if written is not None:
        strays = written.text.filter(written.strays).str.strip_chars().unique().sort()
        if name in options.numeric or _is_numeric(written, profile.tally.counts):
            decimal = written.proven or mark
            if decimal is None and written.either.any() and name not in options.categorical:
                decimal = written.likely_mark(name)
                notices.append(numbers.assumption(name, written.example(), decimal))
            values = written.numbers(decimal)
            needed = written.text.str.contains(",", literal=True).any() or decimal == ","
            column = replace(
                column, decimal=decimal if needed else None, strays=tuple(strays[:100])
            )
    if values is None or np.isnan(values).all():
        if name in options.numeric and profile.probe:
            found = listed(sorted(profile.probe), 3)
            raise InputError(f"column {quoted(name)} is named as numeric, but holds {found}")
        return np.empty(0), np.empty(0, np.int64), column
    real = ~np.isnan(values)
    distinct, places = np.unique(values[real], return_inverse=True)
    counts = np.bincount(places, profile.tally.counts[real]).astype(np.int64)
    return distinct, counts, replace(column, numeral=True, gappy=counts.sum() < len(profile.cells))


def _is_numeric(written: numbers.Written, counts: Ints) -> bool:
    """A few words among many numbers, such as `unknown`, do not make the numbers labels."""
    if written.text.str.contains(_ADDRESS).all():
        return False
    rare = counts[written.strays].sum() <= _STRAY_SHARE * counts.sum()
    kinds = int(written.strays.sum())
    if rare:
        return len(counts) >= 10 * kinds
    return kinds <= 3 and len(counts) >= 50 * kinds


def _judge_numbers(profile: Profile, values: Floats, counts: Ints) -> tuple[Role, str]:
    name, rows = profile.cells.name, int(counts.sum())
    clock = not profile.typed and re.match(numbers.CLOCK, profile.probe[0])
    if len(values) <= 2:
        return Role.CATEGORY, "only two different numbers"
    if clock or not np.all(values == np.round(values)) or np.isinf(values).any():
        return Role.NUMBER, "clock times, as hours" if clock else "numbers"
    role, why = judge_integers(name, values, counts)
    if role is Role.TIME or profile.cells.dtype.is_float():
        return role, why
    if values[-1] >= 1e15 or not profile.typed:
        spellings = profile.tally.spellings
        padded = spellings.str.contains(_PADDED)
        # One overlong number among short ones is an outlier, not a sign of a code.
        if padded.any() and (values[-1] < 1e15 or np.median(values) >= 1e15):
            near_unique = len(spellings) >= NEAR_UNIQUE * rows and rows >= FEW_ROWS
            why = f"codes such as {quoted(spellings.filter(padded).min())}"
            return Role.ID if near_unique or role is Role.ID else Role.CATEGORY, why
    return role, why


def _judge_text(profile: Profile) -> tuple[Role, str] | None:
    distinct, filled = len(profile.tally.counts), int(profile.tally.counts.sum())
    if distinct < max(filled / 2, 3) or (
        filled < FEW_ROWS and not is_named_as_key(profile.cells.name)
    ):
        return None
    counted = f"{distinct:,} different values in {filled:,} rows"
    if sum(len(text.split()) for text in profile.probe) >= 4 * len(profile.probe):
        return Role.TEXT, f"sentences, {counted}"
    # The commonest value is left out, so that a placeholder does not hide an ID.
    repeats = filled - distinct - (int(profile.tally.counts.max()) - 1)
    if distinct >= NEAR_UNIQUE * (distinct + repeats) and 2 * filled > len(profile.cells):
        return Role.ID, counted
    return None


def _number(column: Column, values: Floats, counts: Ints, notices: list[str]) -> Column:
    if column.strays:
        notices.append(
            f"column {quoted(column.name)} holds numbers; "
            f"the text {listed(column.strays, 5)} in it is read as missing"
        )
    values = np.clip(values, -numbers.LARGEST, numbers.LARGEST)
    low, high = float(values[0]), float(values[-1])
    return replace(
        column,
        role=Role.NUMBER,
        why=f"{column.why} from {numbers.spelled(low)} to {numbers.spelled(high)}",
        edges=counted_edges(values, counts),
        low=low,
        high=high,
        whole=bool(np.all(values == np.round(values))),
    )


def _id(profile: Profile, column: Column, role: Role) -> Column:
    values = labels.exact_values(profile.tally, column.numeral, KEPT_IDS)
    return replace(column, role=role, exact=True, values=values, strays=())


def _category(profile: Profile, column: Column, notices: list[str]) -> Column:
    found = profile.tally
    if column.exact:
        values = labels.exact_values(found, column.numeral)
    else:
        spellings = found.spellings.to_list()
        numeral = column.numeral and not any(":" in spelling for spelling in spellings)
        tidy = labels.tidied(spellings, numeral, column.decimal)
        merged = labels.merged(tidy, found.counts.tolist())
        values = pl.Series(merged.labels, dtype=pl.String)
        column = replace(column, numeral=numeral, gappy=sum(merged.counts) < len(profile.cells))
        padded = sorted([s.strip(), s] for s in spellings if s.strip() not in ("", s))
        if merged.variants or padded:
            notices.append(labels.merging(column.name, [*merged.variants, *padded]))
    column = replace(column, values=values, strays=())
    if len(values) == 0:
        return replace(column, role=Role.EMPTY, why="no values", context=False, numeral=False)
    if len(values) == 1 and not column.gappy:
        return replace(column, role=Role.CONSTANT, why=f"always {quoted(values[0])}")
    counted = f"{len(values):,} value{'s' * (len(values) > 1)}"
    return replace(
        column,
        why=f"{column.why}; {counted}" if column.why and len(values) > 2 else column.why or counted,
    )
