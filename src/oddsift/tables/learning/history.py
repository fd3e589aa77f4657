"""Fixing, from a history, how every later table is read."""

from oddsift.runtime.messages import InputError, notice
from oddsift.tables import numbers
from oddsift.tables.columns import Column, Role
from oddsift.tables.learning.clock import find_clock
from oddsift.tables.learning.moving import moving_on
from oddsift.tables.learning.profile import Profile
from oddsift.tables.learning.roles import judge
from oddsift.tables.names import listed, quoted
from oddsift.tables.options import Options, no_such_column
from oddsift.tables.reading import Table, read
from oddsift.tables.schema import Schema

_MODELLED = (Role.CATEGORY, Role.NUMBER, Role.CONSTANT)


def learn_schema(table: Table, options: Options | None = None) -> Schema:
    """Give each column of a history its role and its codes, and tell of the choices made."""
    frame = read(table)
    if frame.is_empty():
        raise InputError("the table has no rows")
    options = (options or Options()).resolved(frame.columns)
    notices: list[str] = []
    profiles = {cells.name: Profile(cells) for cells in frame}
    columns = _judged(profiles, options, notices)
    clock = find_clock(frame, columns, options, notices)
    derived = clock.calendar_columns(frame.columns) if clock else []
    for name in set(options.context) - {*frame.columns, *(c.name for c in derived)}:
        raise no_such_column("context", name, frame.columns)
    label = options.id or next((c.name for c in columns if c.role is Role.ID), None)
    notices += _left_out([column for column in columns if column.name != options.id])
    moved = moving_on(_judging(columns), profiles, options, clock, notices)
    columns = [moved.get(column.name, column) for column in columns]
    modelled = [column for column in columns if column.role in _MODELLED]
    aside = [c for c in columns if c.role in (Role.TIME, Role.IGNORED) or c.name == options.id]
    scanned = [column for column in columns if column.role not in _MODELLED and column not in aside]
    for message in notices:
        notice(message)
    return Schema(
        columns=(*modelled, *derived, *scanned),
        modelled=len(modelled) + len(derived),
        time=clock.name if clock else None,
        id=label,
        set_aside=tuple(aside),
        notices=tuple(notices),
        options=options,
        day_first=clock.moments.day_first if clock else None,
        steps=clock.steps if clock else False,
    )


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


def _judging(columns: list[Column]) -> list[Column]:
    """The columns that can make a record strange."""
    if judging := [c for c in columns if c.role in _MODELLED and not c.context]:
        return judging
    roles = "; ".join(f"{quoted(c.name)}: {'context' if c.context else c.why}" for c in columns[:8])
    raise InputError(
        f"no column is left to judge records by ({roles}); name one as categorical or numeric"
    )


def _left_out(columns: list[Column]) -> list[str]:
    kinds = {Role.ID: "IDs", Role.TEXT: "free text", Role.EMPTY: "empty"}
    return [
        f"left out of the model as {kind}: {listed(names)}"
        for role, kind in kinds.items()
        if (names := [column.name for column in columns if column.role is role])
    ]
