"""Fixing, from a history, how every later table is read."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import labels, numbers, passing, times
from oddsift.tables.clock import Dates, likeliest_time
from oddsift.tables.columns import Column, Role
from oddsift.tables.encoding import stray_message
from oddsift.tables.names import fold, listed, quoted
from oddsift.tables.options import CALENDAR, Options, no_such_column
from oddsift.tables.profile import Profile
from oddsift.tables.reading import Table, read
from oddsift.tables.roles import as_id, judge
from oddsift.tables.schema import Schema

_MODELLED = (Role.CATEGORY, Role.NUMBER, Role.CONSTANT)
_PASSING = "its values come and go"
_RUNNING = "it only rises or only falls, like a counter"


def learn_schema(table: Table, options: Options | None = None) -> Schema:
    """Give each column of a history its role and its codes, and tell of the choices made."""
    frame = read(table)
    if frame.is_empty():
        raise InputError("the table has no rows")
    options = (options or Options()).resolved(frame.columns)
    notices: list[str] = []
    profiles = {cells.name: Profile(cells) for cells in frame}
    columns = _judged(profiles, options, notices)
    time = _chosen_time(frame, columns, options, notices)
    derived: list[Column] = []
    moments, steps = None, False
    if time is not None:
        steps = _counts_steps(frame[time], notices)
        moments = _history_times(frame[time], options, steps)
        derived = [] if steps else _calendar_columns(moments.times, time, frame.columns)
    for name in set(options.context) - {*frame.columns, *(c.name for c in derived)}:
        raise no_such_column("context", name, frame.columns)
    _check_some_are_left(columns)
    label = options.id or next((c.name for c in columns if c.role is Role.ID), None)
    notices += _left_out([column for column in columns if column.name != options.id])
    if moved := _moving_on(columns, profiles, options, moments.times if moments else None, steps):
        columns = [moved.get(column.name, column) for column in columns]
        notices += _moved_on(list(moved.values()))
    modelled = [column for column in columns if column.role in _MODELLED]
    aside = [c for c in columns if c.role in (Role.TIME, Role.IGNORED) or c.name == options.id]
    scanned = [column for column in columns if column.role not in _MODELLED and column not in aside]
    for message in notices:
        notice(message)
    return Schema(
        columns=(*modelled, *derived, *scanned),
        modelled=len(modelled) + len(derived),
        time=time,
        id=label,
        set_aside=tuple(aside),
        notices=tuple(notices),
        options=options,
        day_first=moments.day_first if moments else None,
        steps=steps,
    )


def parse_times(table: Table, name: str, options: Options | None = None) -> Ints:
    """One column as microseconds since 1970, with `NO_TIME` for a gap."""
    frame = read(table)
    options = Options(time=name, day_first=(options or Options()).day_first).resolved(frame.columns)
    cells = frame[str(options.time)]
    moments = _history_times(cells, options, _counts_steps(cells, []))
    if moments.strays.any():
        notice(stray_message(cells, moments.strays, "time"))
    return moments.times


def _judged(profiles: dict[str, Profile], options: Options, notices: list[str]) -> list[Column]:
    named = {name: Column(name, Role.IGNORED, "named in `ignore`") for name in options.ignore}
    if options.id is not None:
        named[options.id] = Column(options.id, Role.ID, "named as `id`; it labels the rows")
    if options.time is not None:
        named[options.time] = Column(options.time, Role.TIME, "named as `time`")
    unnamed = [profile for name, profile in profiles.items() if name not in named]
    written = [profile.written for profile in unnamed if profile.written]
    mark = options.decimal or numbers.shared_mark(written)
    if mark is None and any(profile.proves_point for profile in unnamed):
        mark = "."
    return [named.get(name) or judge(profiles[name], options, mark, notices) for name in profiles]


def _chosen_time(
    frame: pl.DataFrame, columns: list[Column], options: Options, notices: list[str]
) -> str | None:
    found = [column.name for column in columns if column.role is Role.TIME]
    time = options.time
    if time is None and found:
        candidates = [frame[name] for name in found]
        time = found[0] if len(found) == 1 else likeliest_time(candidates, options.day_first)
        if time is not None:
            notices.append(f"{quoted(time)} is taken as the time of each record")
    if others := [name for name in found if name != time]:
        advice = "" if options.time else "; name one as `time` to order the records by it"
        notices.append(f"time columns are left out: {listed(others)}{advice}")
    return time


def _judges(column: Column) -> bool:
    return column.role in _MODELLED and not column.context


def _check_some_are_left(columns: list[Column]) -> None:
    if not any(map(_judges, columns)):
        roles = "; ".join(
            f"{quoted(c.name)}: {'context' if c.context else c.why}" for c in columns[:8]
        )
        raise InputError(
            f"no column is left to judge records by ({roles}); name one as categorical or numeric"
        )


def _moving_on(
    columns: list[Column],
    profiles: dict[str, Profile],
    options: Options,
    clock: Ints | None,
    steps: bool,
) -> dict[str, Column]:
    """New roles for the columns whose values time alone will make new, unless they are all."""
    named = {*options.categorical, *options.numeric, *options.exact}
    course = passing.Course.of(len(profiles[columns[0].name].cells), clock)
    dates = None if clock is None or steps else Dates(clock)
    judging, moved = list(filter(_judges, columns)), []
    for column in (column for column in judging if column.name not in named):
        profile = profiles[column.name]
        if dates and dates.restated_by(column, profile.cells):
            moved.append(Column(column.name, Role.IGNORED, "it restates the date"))
        elif column.role is not Role.NUMBER:
            if passing.comes_and_goes(column, profile.cells, course):
                why = _PASSING if course.timed else f"{_PASSING}, unless it only groups the rows"
                moved.append(as_id(profile, replace(column, why=why), Role.ID))
        elif passing.only_moves_on(column, profile.cells, course):
            key = Column(column.name, Role.ID, _RUNNING, numeral=True, gappy=column.gappy)
            total = Column(column.name, Role.IGNORED, _RUNNING)
            moved.append(as_id(profile, key, Role.ID) if passing.is_key(column) else total)
    return {column.name: column for column in moved} if len(moved) < len(judging) else {}


def _moved_on(moved: list[Column]) -> list[str]:
    return [
        f"left out of the model, as {why}: {listed(c.name for c in moved if c.why == why)}; name "
        "a column as categorical or numeric to keep it"
        for why in dict.fromkeys(column.why for column in moved)
    ]


def _counts_steps(cells: pl.Series, notices: list[str]) -> bool:
    """Whether the time is a mere count, which orders the records but has no calendar."""
    values = None if times.is_typed(cells) else numbers.plain_numbers(cells)
    unit = None if values is None else times.unit_of(values)
    if unit is not None:
        notices.append(f"the numbers in {quoted(cells.name)} are read as {times.UNITS[unit]}")
    return unit == "steps"


def _history_times(cells: pl.Series, options: Options, steps: bool) -> times.Moments:
    moments = times.read_times(cells, options.day_first, steps)
    if moments.strays.sum() >= np.count_nonzero(moments.times != times.NO_TIME):
        row = int(moments.strays.argmax())
        found = f"row {row} has {quoted(cells[row])}" if moments.strays.any() else "it is empty"
        raise InputError(f"column {quoted(cells.name)} does not hold dates or times: {found}")
    return moments


def _calendar_columns(moments: Ints, time: str, taken: list[str]) -> list[Column]:
    folded, columns = set(map(fold, taken)), []
    for part in CALENDAR if times.has_clock(moments) else CALENDAR[:1]:
        name = part
        while fold(name) in folded:
            name = f"{name} of {time}"
        found = labels.tally(times.calendar(moments, part))
        values = labels.exact_values(found, numeral=False)
        why = f"the {part} of {quoted(time)}"
        columns.append(Column(name, Role.CATEGORY, why, context=True, derived=True, values=values))
    return columns


def _left_out(columns: list[Column]) -> list[str]:
    kinds = {Role.ID: "IDs", Role.TEXT: "free text", Role.EMPTY: "empty"}
    return [
        f"left out of the model as {kind}: {listed(names)}"
        for role, kind in kinds.items()
        if (names := [column.name for column in columns if column.role is role])
    ]
