"""The scan of one period. A job names no later record, and needs nothing from any other job."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from oddsift.fitting import LEAST_HISTORY
from oddsift.monitoring.signature import Signature
from oddsift.normal import Normal
from oddsift.patterns.baselines.comparison import compare
from oddsift.patterns.baselines.periods import Window
from oddsift.patterns.known import Known
from oddsift.patterns.pattern import Pattern, Recurrence
from oddsift.patterns.scan import Demands, scan
from oddsift.runtime.compiled import Ints
from oddsift.runtime.notices import collected
from oddsift.tables import Options, Records, learn_schema

_SIGNATURE_ROWS = 20_000
_ROW = re.compile(r"(?<=, row )\d+(?=: )")  # in a notice


@dataclass(frozen=True)
class Job:
    history_rows: Ints  # of the whole table, which all jobs share
    batch_rows: Ints
    window: Window
    complete: bool
    options: Options
    known: Mapping[str, pl.DataFrame]
    demands: Demands


@dataclass(frozen=True)
class Scanned:
    """Rows count from the period's first record. With no `records`, it could not be judged."""

    caveat: str
    records: Records | None = None
    p_value: float | None = None
    p_value_is_bound: bool = False
    patterns: tuple[tuple[Pattern, Signature | None], ...] = ()  # a volume has no signature
    known: tuple[Recurrence, ...] = ()
    notices: tuple[str, ...] = ()
    column_notices: tuple[str, ...] = ()  # how columns were read, which changes with the history


def scan_period(table: pl.DataFrame, job: Job) -> Scanned:
    if len(job.history_rows) < LEAST_HISTORY:
        return Scanned(f"Not scanned: fewer than {LEAST_HISTORY} records are in its history.")
    with collected() as of_history:
        past = table[job.history_rows]
        schema = learn_schema(past, job.options)
        history = schema.encode(past)
    with collected() as of_batch:
        batch = schema.encode(table[job.batch_rows])
    with collected() as of_known:
        known = [Known(name, schema.encode(examples)) for name, examples in job.known.items()]
    notices = [
        *(_located(message, job.history_rows) for message in of_history),
        *(_located(message, job.batch_rows) for message in of_batch),
    ]
    of_columns = tuple(message for message in notices if not _ROW.search(message))
    notices = [message for message in notices if _ROW.search(message)]
    notices += [f"in the examples of a known pattern, {message}" for message in of_known]
    normal = Normal.fit(history, job.demands.seed, rough=True)
    scanned = _scanned(job, normal, batch, known)
    return replace(scanned, notices=tuple(notices), column_notices=of_columns)


def _located(message: str, rows: Ints) -> str:
    """With the row of the whole table in place of the row among `rows`."""
    return _ROW.sub(lambda row: str(rows[int(row[0])]), message, count=1)


def _scanned(job: Job, normal: Normal, batch: Records, known: list[Known]) -> Scanned:
    comparison = compare(normal, batch, known, job.window, job.demands.seed)
    if not comparison.past_periods and not (job.complete and len(batch)):
        return Scanned("Not scanned: the history has too few periods like this one.")
    outcome = scan(comparison, job.demands)
    patterns = outcome.patterns
    if not job.complete:
        # What is missing may yet come, and until then the mix of the rest is skewed as well.
        patterns = tuple(pattern for pattern in patterns if not pattern.is_shortfall)
        fewer = any(p.kind == "volume" and p.is_shortfall for p in outcome.patterns)
        if fewer or (outcome.patterns and not patterns):
            return Scanned("Not judged until it is complete: some of its usual records are not in.")
    history = normal.reference.take(slice(_SIGNATURE_ROWS))
    described = tuple((pattern, _signature(pattern, batch, history)) for pattern in patterns)
    return Scanned(comparison.caveat, batch, *outcome.p_value, described, comparison.known)


def _signature(pattern: Pattern, batch: Records, history: Records) -> Signature | None:
    if pattern.kind == "group":
        return Signature.of_group(pattern, batch, history)
    return Signature.of_silence(pattern, history) if pattern.kind == "silence" else None
