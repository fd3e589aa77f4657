"""Choose what a batch is compared with: past periods if there are enough, or else shuffles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsift.normal import Normal
from oddsift.patterns.baselines.baseline import Baseline
from oddsift.patterns.baselines.drift import PastPeriods
from oddsift.patterns.baselines.periods import (
    LEAST_PERIODS,
    Periods,
    Window,
    calendar_columns,
    past_periods,
)
from oddsift.patterns.baselines.shuffles import Shuffles
from oddsift.patterns.baselines.strata import strata
from oddsift.patterns.baselines.turnover import passing_columns, units
from oddsift.patterns.known import Known, recurrences
from oddsift.patterns.pattern import Recurrence
from oddsift.patterns.pool import Pool
from oddsift.runtime.compiled import Ints
from oddsift.runtime.words import counted
from oddsift.tables import Records

_AMPLE_HISTORY = 50_000


@dataclass(frozen=True)
class Comparison:
    pool: Pool
    baseline: Baseline
    batch_rows: Ints  # where the pool's batch rows are in the input: those that are not known
    known: tuple[Recurrence, ...]
    past_periods: int  # 0 for shuffles
    caveat: str

    def in_input(self, rows: Ints) -> Ints:
        """The input's rows among some rows of the pool."""
        history = self.pool.history_rows
        return self.batch_rows[rows[rows >= history] - history]


def _periods(normal: Normal, batch: Records, window: Window | None) -> tuple[Periods | None, str]:
    """The past periods, or else a caveat if the history has times."""
    if normal.reference.times is None:
        return None, ""
    times = np.zeros(0, np.int64) if batch.times is None else batch.times
    periods = past_periods(normal.reference.times, times, window, normal.schema.steps)
    if periods.past >= LEAST_PERIODS:
        return periods, ""
    cause = (
        f"The history has {counted(periods.past, 'period')} like this batch's, "
        f"and {LEAST_PERIODS} are needed to learn how periods vary."
    )
    return None, (
        f"{'The batch has no times.' if batch.times is None else cause} A finding shows that the "
        "batch differs from the history, but ordinary change over time may be its cause."
    )


def _strata(pool: Pool, with_periods: bool) -> Ints:
    """Past periods bring their own hours and weekdays, so those then make no strata."""
    columns = enumerate(pool.records.schema.columns)
    context = [k for k, c in columns if c.context and not (with_periods and c.derived)]
    of_rows = strata(pool.records, pool.history_rows, context)
    for column in context:  # records that share stratum 0 must not be told apart by their context
        pool.records.codes[column, of_rows == 0] = 0
    return of_rows


def _with_hour(pool: Pool) -> Pool:
    """Where all periods cover the same hours, records at an odd hour are a finding."""
    schema = pool.records.schema
    clock = [k for k, c in enumerate(schema.columns) if c.derived and c.name.startswith("hour")]
    if not clock or schema.columns[clock[0]].name in schema.options.context:
        return pool
    return replace(pool, columns=np.union1d(pool.columns, clock))


def _without(pool: Pool, columns: list[int]) -> Pool:
    left = np.setdiff1d(pool.columns, columns)
    return replace(pool, columns=left) if len(left) else pool


def compare(
    normal: Normal, batch: Records, known: Sequence[Known], window: Window | None, seed: int
) -> Comparison:
    periods, caveat = _periods(normal, batch, window)
    if periods:
        rows = np.flatnonzero(periods.of_history >= 0)
    else:
        rows = np.arange(min(len(normal.reference), max(_AMPLE_HISTORY, 2 * len(batch))))
    recurring, explained = recurrences(known, normal, rows, batch)
    rows, batch_rows = rows[~explained[: len(rows)]], np.flatnonzero(~explained[len(rows) :])
    pool = Pool.of(normal, rows, batch.take(batch_rows) if recurring else batch)
    pool = _without(pool, calendar_columns(pool.records))
    of_rows = _strata(pool, periods is not None)
    if periods:
        numbers = np.append(periods.of_history[rows], np.zeros(len(batch_rows), np.int64))
        pool = _with_hour(pool) if periods.same_hours else pool
        passing = passing_columns(pool, numbers > 2, np.isin(numbers, (1, 2)))
        pool = replace(pool, passing=tuple(passing))
        sampled = len(normal.reference) / normal.history_rows
        baseline = PastPeriods(numbers, periods.slots, of_rows, sampled)
        return Comparison(pool, baseline, batch_rows, recurring, periods.past, caveat)
    in_batch = np.arange(len(pool)) >= len(rows)
    pool = replace(pool, passing=tuple(passing_columns(pool, ~in_batch, in_batch)))
    shuffles = Shuffles(of_rows, len(rows), seed, units(pool))
    return Comparison(pool, shuffles, batch_rows, recurring, 0, caveat)
