"""Which records are held out as batches, and which are each batch's history.

Real days are not random samples of each other, so a table with a calendar is held out in time
order. Random batches would promise too few false alarms and too small groups.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsift.fitting import LEAST_HISTORY
from oddsift.monitoring.calendar import Span
from oddsift.monitoring.events import Events
from oddsift.patterns.baselines.periods import Window
from oddsift.runtime.compiled import Ints
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import Teller
from oddsift.tables import Options

LEAST_BATCH = 20
LEAST_TABLE = 100
MOST_HISTORY = 50_000
_LEAST_PERIODS = 10
_AMPLE_PERIOD = 50  # records; with fewer, a longer period is tried
_SPANS = (Span(1, "day"), Span(1, "week"), Span(1, "month"))


class Fold(NamedTuple):
    history: Ints  # rows
    batch: Ints
    window: Window | None = None  # the batch's period, if it is one


@dataclass(frozen=True)
class Holdout:
    frame: pl.DataFrame
    options: Options
    folds: list[Fold]
    span: Span | None = None  # None for random batches


def at_random(
    frame: pl.DataFrame, options: Options, count: int, batch_rows: int | None, seed: int
) -> Holdout:
    """Every batch is a fresh draw, and its history is drawn from the other rows."""
    rows = len(frame)
    batch_rows = batch_rows or int(np.clip(rows // 20, min(100, rows // 4), 1_000))
    if batch_rows > rows // 2:
        raise InputError(
            f"batch_rows must be at most half of the {rows:,} ordinary records, not {batch_rows:,}"
        )
    rng = np.random.default_rng(seed)
    drawn = min(rows, batch_rows + max(MOST_HISTORY, batch_rows))
    orders = (rng.choice(rows, drawn, replace=False) for _ in range(count))
    folds = [Fold(np.sort(order[batch_rows:]), order[:batch_rows]) for order in orders]
    return Holdout(frame, options, folds)


def in_order(
    frame: pl.DataFrame, options: Options, count: int, span: Span | None
) -> Holdout | None:
    """The last periods, each with the history that `monitor` would give it.

    With no `span`, that is the shortest which fits the table; the result is None if none does.
    """
    tell = Teller()
    for tried in [span] if span else _SPANS:
        events = Events.of(frame, options, tried, tell)
        folds = _last_periods(events, count)
        sizes = [len(fold.batch) for fold in folds]
        if len(folds) >= min(count, _LEAST_PERIODS) and (span or np.median(sizes) >= _AMPLE_PERIOD):
            return Holdout(events.frame, events.options, folds, tried)
    if span:
        raise InputError(
            f"every='{span}' needs {min(count, _LEAST_PERIODS)} whole periods of {LEAST_BATCH} or "
            f"more records after the first {span.spelled(span.warm_up)}, and the table has "
            f"{len(folds)}; choose another length, or `batch_rows` for random batches"
        )
    return None


def _last_periods(events: Events, count: int) -> list[Fold]:
    span, folds = events.span, list[Fold]()
    periods, sizes = np.unique(events.periods, return_counts=True)
    first, last = span.period_of(events.first), span.period_of(events.reach - 1)
    # The table's last period may be cut short.
    testable = (periods >= first + span.warm_up) & (periods < last) & (sizes >= LEAST_BATCH)
    for period in periods[testable][-count:].tolist():
        history = events.rows_of(period - span.history(None), period)
        if len(history) >= LEAST_HISTORY:
            folds.append(Fold(history, events.rows_of(period, period + 1), span.window(period)))
    return folds
