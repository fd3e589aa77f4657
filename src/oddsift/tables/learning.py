"""Fixing, from a history, how every later table is read."""

import numpy as np
import polars as pl

from oddsift.runtime.compiled import Ints
from oddsift.runtime.messages import InputError, notice
from oddsift.tables import labels, numbers, times
from oddsift.tables.columns import Column, Role
from oddsift.tables.encoding import stray_message
from oddsift.tables.names import fold, listed, quoted
from oddsift.tables.options import CALENDAR, Options, no_such_column
from oddsift.tables.profile import Profile
from oddsift.tables.reading import Table, read
from oddsift.tables.roles import judge
from oddsift.tables.schema import Schema

_MODELLED = (Role.CATEGORY, Role.NUMBER, Role.CONSTANT)


def learn_schema(table: Table, options: Options | None = None) -> Schema:
    """Give each column of a history its role and its codes, and tell of the choices made."""
    frame = read(table)
    if frame.is_empty():
        raise InputError("the table has no rows")
    options = (options or Options()).resolved(frame.columns)
    notices: list[str] = []
    columns = _judged(frame, options, notices)
    time = _chosen_time(columns, options, notices)
    derived: list[Column] = []
    day_first, steps = None, False
    if time is not None:
        steps = _counts_steps(frame[time], notices)
        moments = _history_times(frame[time], options, steps)
        day_first = moments.day_first
        derived = [] if steps else _calendar_columns(moments.times, time, frame.columns)
    for name in set(options.context) - {*frame.columns, *(c.name for c in derived)}:
        raise no_such_column("context", name, frame.columns)
    modelled = [column for column in columns if column.role in _MODELLED]
    if all(column.context for column in modelled):
        roles = "; ".join(
            f"{quoted(c.name)}: {'context' if c.context else c.why}" for c in columns[:8]
        )
        raise InputError(
            f"no column is left to judge records by ({roles}); name one as categorical or numeric"
        )
    aside = [c for c in columns if c.role in (Role.TIME, Role.IGNORED) or c.name == options.id]
    scanned = [column for column in columns if column.role not in _MODELLED and column not in aside]
    notices += _left_out(scanned)
    for message in notices:
        notice(message)
    return Schema(
        columns=(*modelled, *derived, *scanned),
        modelled=len(modelled) + len(derived),
        time=time,
        id=options.id or next((c.name for c in scanned if c.role is Role.ID), None),
        set_aside=tuple(aside),
        notices=tuple(notices),
        options=options,
        day_first=day_first,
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


def _judged(frame: pl.DataFrame, options: Options, notices: list[str]) -> list[Column]:
    named = {name: Column(name, Role.IGNORED, "named in `ignore`") for name in options.ignore}
    if options.id is not None:
        named[options.id] = Column(options.id, Role.ID, "named as `id`; it labels the rows")
    if options.time is not None:
        named[options.time] = Column(options.time, Role.TIME, "named as `time`")
    profiles = {cells.name: Profile(cells) for cells in frame if cells.name not in named}
    written = [profile.written for profile in profiles.values() if profile.written]
    mark = options.decimal or numbers.shared_mark(written)
    if mark is None and any(profile.proves_point for profile in profiles.values()):
        mark = "."
    return [
        named.get(name) or judge(profiles[name], options, mark, notices) for name in frame.columns
    ]


def _chosen_time(columns: list[Column], options: Options, notices: list[str]) -> str | None:
    others = [c.name for c in columns if c.role is Role.TIME and c.name != options.time]
    if options.time is None and len(others) == 1:
        notices.append(f"{quoted(others[0])} is taken as the time of each record")
        return others[0]
    if others:
        advice = "" if options.time else "; name one as `time` to order the records by it"
        notices.append(f"time columns are left out: {listed(others)}{advice}")
    return options.time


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
    # Dates moved to UTC all fall on one or two hours, and a varying clock has more.
    clock = moments[moments != times.NO_TIME] % times.DAY
    has_clock = np.any(clock % times.HOUR) or len(np.unique(clock // times.HOUR)) > 2
    folded, columns = set(map(fold, taken)), []
    for part in CALENDAR if has_clock else CALENDAR[:1]:
        name = part
        while fold(name) in folded:
            name = f"{name} of {time}"
        found = labels.tally(times.calendar(moments, part))
        values = labels.exact_values(found, numeral=False)
        why = f"the {part} of {quoted(time)}"
        columns.append(Column(name, Role.CATEGORY, why, context=True, derived=True, values=values))
    return columns


def _left_out(scanned: list[Column]) -> list[str]:
    kinds = {Role.ID: "IDs", Role.TEXT: "free text", Role.EMPTY: "empty"}
    return [
        f"left out of the model as {kind}: {listed(names)}"
        for role, kind in kinds.items()
        if (names := [column.name for column in scanned if column.role is role])
    ]
