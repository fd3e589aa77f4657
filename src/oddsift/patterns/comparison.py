"""Choose what a batch is compared with: past periods if there are enough, or else shuffles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsift.normal import Normal
from oddsift.patterns.baseline import Baseline, Shuffles
from oddsift.patterns.drift import PastPeriods
from oddsift.patterns.known import Known, recurrences
from oddsift.patterns.pattern import Recurrence
from oddsift.patterns.periods import LEAST_PERIODS, Periods, Window, calendar_columns, past_periods
from oddsift.patterns.pool import Pool
from oddsift.patterns.strata import strata
from oddsift.runtime.compiled import Ints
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


def _too_few(periods: Periods) -> str:
    return (
        f"The history has {periods.past} periods like this batch's, and {LEAST_PERIODS} are needed "
        "to learn how periods vary. A finding shows that the batch differs from the history, "
        "but ordinary change over time may be its cause."
    )


def compare(
    normal: Normal, batch: Records, known: Sequence[Known], window: Window | None, seed: int
) -> Comparison:
    reference, schema = normal.reference, normal.schema
    periods, caveat = None, ""
    if reference.times is not None:
        times = np.zeros(0, np.int64) if batch.times is None else batch.times
        periods = past_periods(reference.times, times, window, schema.steps)
        if periods.past < LEAST_PERIODS:
            caveat, periods = _too_few(periods), None
    if periods:
        rows = np.flatnonzero(periods.of_history >= 0)
    else:
        rows = np.arange(min(len(reference), max(_AMPLE_HISTORY, 2 * len(batch))))
    recurring, explained = recurrences(known, normal, rows, batch)
    rows, batch_rows = rows[~explained[: len(rows)]], np.flatnonzero(~explained[len(rows) :])
    pool = Pool.of(normal, rows, batch.take(batch_rows) if recurring else batch)
    pool = replace(pool, columns=np.setdiff1d(pool.columns, calendar_columns(pool.records)))
    # Past periods bring their own hours and weekdays.
    context = [k for k, c in enumerate(schema.columns) if c.context and not (periods and c.derived)]
    of_rows = strata(pool.records, len(rows), context)
    for column in context:  # records that share stratum 0 must not be told apart by their context
        pool.records.codes[column, of_rows == 0] = 0
    if not periods:
        return Comparison(
            pool, Shuffles(of_rows, len(rows), seed), batch_rows, recurring, 0, caveat
        )
    numbers = np.append(periods.of_history[rows], np.zeros(len(batch_rows), np.int64))
    baseline = PastPeriods(numbers, periods.slots, of_rows)
    return Comparison(pool, baseline, batch_rows, recurring, periods.past, caveat)
