"""From the user's settings to a run."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl

from oddsift import scanning
from oddsift.monitoring.calendar import Span, moment_of
from oddsift.monitoring.events import Events
from oddsift.monitoring.run import Run
from oddsift.monitoring.state import State, resumed
from oddsift.monitoring.timeline import MonitorResult
from oddsift.patterns.baselines.periods import DAY
from oddsift.patterns.regions import LEAST_ROWS
from oddsift.runtime.checks import whole_number
from oddsift.runtime.cluster import Cluster, connected
from oddsift.runtime.files import FilePath
from oddsift.runtime.locks import locked
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import Teller
from oddsift.tables import Options, Table, read
from oddsift.verdict_tables import normal_patterns


def monitor(
    table: Table,
    time: str | None = None,
    every: str = "1d",
    *,
    history: str | int | None = None,
    start: str | date | None = None,
    until: str | date | None = None,
    level: float = 0.05,
    groups: int = 20,
    known: Mapping[str, Table] | None = None,
    verdicts: Table | None = None,
    state: FilePath | None = None,
    deliver: Callable[[MonitorResult], object] | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    context: Sequence[str] = (),
    categorical: Sequence[str] = (),
    numeric: Sequence[str] = (),
    exact: Sequence[str] = (),
    day_first: bool | None = None,
    decimal: str | None = None,
    seed: int = 0,
    cluster: Cluster = None,
) -> MonitorResult:
    """Scan each period of `every`, from `start` on, against the `history` before it.

    The records are complete before the time `until`; "end" says that the last period is whole.
    With a `state` file, a later run does only what is new and repeats no alert. The alerts count
    as handed over once `deliver(result)` has returned, or else once this function returns.
    The patterns that `verdicts` marks normal are `known`.
    """
    span, tell = Span.parse("every", every), Teller()
    past = span.history(history)
    demands = scanning.demands(level, groups, None, whole_number("seed", seed, least=0))
    first = None if start is None else span.period_of(moment_of("start", start))
    limit = None if until is None or until == "end" else moment_of("until", until)
    options = Options(time, id, ignore, context, categorical, numeric, exact, day_first, decimal)
    examples = _examples(known or {})
    path = None if state is None else Path(state).expanduser()
    with connected(cluster), locked(path) if path else nullcontext():
        events = Events.of(table, options, span, tell)
        if verdicts is not None:
            examples |= normal_patterns(verdicts, events.frame.columns)
        settings = asdict(events.options) | asdict(demands) | {"every": str(span), "history": past}
        settings["start"] = None if first is None else span.label(first)
        stored = State(json.loads(json.dumps(settings)), events.frame.columns)
        if path and path.exists():
            stored = resumed(path, stored, events, tell)
        if not stored.periods:
            _begin(stored, events, first, past)
        closed, reach = _frontier(events, limit, whole=until == "end")
        return Run(events, past, examples, demands, stored, path, tell).to(closed, reach, deliver)


def _examples(known: Mapping[str, Table]) -> dict[str, pl.DataFrame]:
    if not isinstance(known, Mapping):
        raise InputError("known must map the name of each pattern to a table of its examples")
    examples = {str(name): read(table) for name, table in known.items()}
    for name, frame in examples.items():
        if len(frame) < LEAST_ROWS:
            raise InputError(f"the known pattern {name!r} needs at least {LEAST_ROWS} examples")
    return examples


def _begin(state: State, events: Events, start: int | None, history: int) -> None:
    """Choose the first period to scan. The table's own first has no history, so it never is."""
    earliest = events.span.period_of(events.first)
    warm = earliest + min(events.span.warm_up, history)
    state.first = warm if start is None else max(start, earliest + 1)
    state.warned = tuple(track for track in state.warned if track.since == state.first)


def _frontier(events: Events, until: int | None, whole: bool) -> tuple[int, int]:
    """The first period that may be incomplete, and the time that its records reach."""
    if until is None:
        last = events.span.period_of(events.reach - 1)
        if whole:  # then a few records in the period after are no strays, but all that it had
            last += 1 + bool(len(events.rows_of(last + 1, last + 2)))
        return last, events.reach
    if until > max(events.reach, moment_of("now", datetime.now(UTC))) + DAY:
        raise InputError("until lies in the future, so the records cannot be complete up to it")
    return events.span.period_of(until), until
