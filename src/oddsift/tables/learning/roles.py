"""Giving one column its role. Only its distinct values and their counts are looked at."""

import re
from dataclasses import replace

import numpy as np

from oddsift.runtime.compiled import Floats, Ints
from oddsift.runtime.messages import InputError
from oddsift.tables import labels, numbers
from oddsift.tables.bins import counted_edges
from oddsift.tables.columns import Column, Role
from oddsift.tables.learning.integers import (
    FEW_ROWS,
    NEAR_UNIQUE,
    is_named_as_code,
    is_named_as_key,
    judge_integers,
    time_unit,
)
from oddsift.tables.learning.profile import Profile
from oddsift.tables.names import listed, quoted
from oddsift.tables.options import Options

KEPT_IDS = 100_000  # values of an ID or free text that a model keeps
_STRAY_SHARE = 0.05
_ADDRESS = r"^\d{1,3}(?:\.\d{3}){3}$"


def judge(profile: Profile, options: Options, mark: str | None, notices: list[str]) -> Column:
    """`mark` is the decimal mark that other columns prove, or that the user gave."""
    name = profile.cells.name
    exact, context = name in options.exact, name in options.context
    column = Column(
        name, Role.CATEGORY, context=context, exact=exact, gappy=profile.cells.has_nulls()
    )
    if exact:
        return _category(profile, replace(column, reason="named as exact"), notices)
    if profile.is_time and not (context or name in (*options.categorical, *options.numeric)):
        return replace(column, role=Role.TIME, reason="dates or times")
    values, counts, column = _as_numbers(profile, column, options, mark, notices)
    if name in options.categorical:
        role, reason = Role.CATEGORY, "named as a category"
    elif name in options.numeric and len(values):
        role, reason = Role.NUMBER, "named as a number,"
    else:
        role, reason = (
            _judge_numbers(profile, values, counts) if len(values) else _judge_text(profile)
        )
    column = replace(column, reason=reason)
    if role is Role.NUMBER:
        return _number(column, values, counts, notices)
    if role is Role.CATEGORY or context:
        return _category(profile, column, notices)
    return replace(column, role=role) if role is Role.TIME else as_id(profile, column, role)


def _as_numbers(
    profile: Profile, column: Column, options: Options, mark: str | None, notices: list[str]
) -> tuple[Floats, Ints, Column]:
    """The sorted distinct numbers and their counts; none if this is not a column of numbers."""
    values, written, name = profile.plain, profile.written, column.name
    decimal, strays = options.decimal or ("," if mark == "," else None), []
    if profile.may_be_grouped:
        written = numbers.Written.of(profile.tally.spellings)
    if written and (name in options.numeric or _is_numeric(written, profile.tally.counts)):
        mark = written.proven or mark
        if mark is None and written.either.any() and name not in options.categorical:
            mark = written.likely_mark(name)
            notices.append(numbers.assumption(name, written.example(), mark))
        values = written.numbers(mark)
        strays = written.text.filter(written.strays).str.strip_chars().unique().sort().to_list()
        needed = mark == "," or written.text.str.contains(",", literal=True).any()
        decimal = mark if needed else options.decimal
    if values is None or np.isnan(values).all():
        if name in options.numeric and not profile.typed and profile.probe:
            found = listed(sorted(profile.probe), 3)
            raise InputError(f"column {quoted(name)} is named as numeric, but holds {found}")
        return np.empty(0), np.empty(0, np.int64), column
    real = ~np.isnan(values)
    if profile.typed:
        distinct, counts = np.unique(values[real], return_counts=True)
    else:
        distinct, places = np.unique(values[real], return_inverse=True)
        counts = np.bincount(places, profile.tally.counts[real]).astype(np.int64)
    gappy = int(counts.sum()) < len(profile.cells)
    column = replace(column, numeral=True, gappy=gappy, decimal=decimal, strays=tuple(strays[:100]))
    return distinct, counts, column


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
    name = profile.cells.name
    whole = np.all(values == np.round(values)) and np.isfinite(values).all()
    if whole and (example := _padded_code(profile, values)):
        near_unique = len(profile.tally.counts) >= NEAR_UNIQUE * counts.sum() >= FEW_ROWS
        return Role.ID if near_unique else Role.CATEGORY, f"codes such as {quoted(example)}"
    if len(values) <= 2:
        return Role.CATEGORY, "at most two different numbers"
    if not profile.typed and re.match(numbers.CLOCK, profile.probe[0]):
        return Role.NUMBER, "clock times, as hours"
    if unit := time_unit(name, values):
        return Role.TIME, f"times, written as {unit}"
    if whole:
        return judge_integers(name, values, counts)
    if is_named_as_code(name):
        return Role.CATEGORY, "named as a code"
    return Role.NUMBER, "numbers"


def _padded_code(profile: Profile, values: Floats) -> str | None:
    """A value with a zero in front or more digits than a float holds, unless it is a rare slip."""
    overlong = np.median(values) >= 1e15 and not time_unit(profile.cells.name, values)
    if profile.typed and not overlong:
        return None
    spellings = profile.tally.spellings
    padded = spellings.filter(
        spellings.str.contains(r"^\s*\d{16}" if overlong else r"^\s*0\d+\s*$")
    )
    return str(padded.min()) if 100 * len(padded) >= len(spellings) else None


def _judge_text(profile: Profile) -> tuple[Role, str]:
    counts = profile.tally.counts
    distinct, filled = len(counts), int(counts.sum())
    enough_rows = filled >= FEW_ROWS or is_named_as_key(profile.cells.name)
    if enough_rows and distinct >= max(filled / 2, 3):
        counted = f"{distinct:,} different values in {filled:,} rows"
        if sum(len(text.split()) for text in profile.probe) >= 4 * len(profile.probe):
            return Role.TEXT, f"sentences, {counted}"
        # The commonest value counts once, so that a placeholder does not hide an ID.
        near_unique = distinct >= NEAR_UNIQUE * (filled - counts.max() + 1)
        if near_unique and 2 * filled > len(profile.cells):
            return Role.ID, counted
    return Role.CATEGORY, ""


def _number(column: Column, values: Floats, counts: Ints, notices: list[str]) -> Column:
    if column.strays:
        notices.append(
            f"column {quoted(column.name)} holds numbers; "
            f"the text {listed(column.strays, 5)} in it is read as missing"
        )
    values = np.clip(values, -numbers.LARGEST, numbers.LARGEST)
    return replace(
        column,
        role=Role.NUMBER,
        edges=counted_edges(values, counts),
        low=float(values[0]),
        high=float(values[-1]),
        whole=bool(np.all(values == np.round(values))),
    )


def as_id(profile: Profile, column: Column, role: Role) -> Column:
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
        merged = labels.merged(tidy, found.counts)
        values = merged.labels
        column = replace(
            column, numeral=numeral, gappy=int(merged.counts.sum()) < len(profile.cells)
        )
        padded = sorted([bare, s] for s in spellings if (bare := s.strip()) != s and bare)
        if merged.variants or padded:
            notices.append(labels.merge_notice(column.name, [*merged.variants, *padded]))
            column = replace(column, merged=True)
    column = replace(column, values=values, strays=())
    if len(values) == 0:
        return replace(column, role=Role.EMPTY, reason="no values", context=False, numeral=False)
    return replace(column, role=Role.CONSTANT) if len(values) == 1 and not column.gappy else column
