"""Cut the history into past periods like the batch's: as long, and at the same time of day."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from oddsift.normal.counts import Counts
from oddsift.runtime.compiled import Ints
from oddsift.tables import NO_TIME, Records

HOUR = 3_600_000_000
DAY = 24 * HOUR
LEAST_PERIODS = 8
_AMPLE_PERIODS = 19  # enough for a p-value of 0.05 by rank alone
_PERIODS = (60, 400)
_AMPLE_ROWS = 20_000
_LEAST_COVERED = 0.9
_MOST_STRAYS, _STRAY_GAPS = 0.03, 5
_MOST_EMPTY = 100  # periods for each that has records


class Window(NamedTuple):
    """From `start` up to but not including `stop`, in microseconds since 1970."""

    start: int
    stop: int


@dataclass(frozen=True)
class Periods:
    """Period 0 is the batch's. The history's follow, nearest first."""

    of_history: Ints  # each history row's period, or -1
    slots: Ints  # periods with equal slots are on the same weekday, or hour if they are that short
    same_hours: bool = False

    @property
    def past(self) -> int:
        return len(self.slots) - 1


def _periods(times: Ints, window: Window, stride: int, tick: int, empty_batch: bool) -> Periods:
    span = window.stop - window.start
    timed = times != NO_TIME
    steps, offsets = np.divmod(np.where(timed, times, window.start) - window.start, stride)
    inside = timed & (offsets < span) & (steps != 0)
    found, sizes = np.unique(steps[inside], return_counts=True)
    # Empty periods, as at a weekend, are periods too, unless records come only now and then.
    count = int(np.ptp(found)) + 1 if len(found) else 0
    if 0 < count <= (_MOST_EMPTY if empty_batch else 2) * len(found):
        every = np.setdiff1d(np.arange(found[0], found[-1] + 1), [0])
        found, sizes = every, np.bincount(np.searchsorted(every, found), sizes, len(every))
    starts = window.start + found * stride
    first, last = times[timed].min(), times[timed].max() + tick
    whole = np.minimum(starts + span, last) - np.maximum(starts, first) >= _LEAST_COVERED * span
    nearest = np.flatnonzero(whole)[np.argsort(np.abs(found[whole]), kind="stable")]
    wanted = np.searchsorted(np.cumsum(sizes[nearest]), _AMPLE_ROWS) + 1
    nearest = nearest[: np.clip(wanted, *_PERIODS)]
    numbers = np.full(len(found), -1)
    numbers[nearest] = 1 + np.arange(len(nearest))
    of_history = np.full(len(times), -1)
    of_history[inside] = numbers[np.searchsorted(found, steps[inside])]
    starts = np.append(window.start, starts[nearest])
    slots = starts // HOUR % 24 if stride < DAY else starts // DAY % 7 * (span < 7 * DAY)
    return Periods(of_history, slots, same_hours=stride % DAY == 0)


def _span_of(times: Ints, tick: int) -> Window:
    """From the first time to the last, but for a few strays: late records, or mistyped dates."""
    times = np.sort(times)
    few = max(int(_MOST_STRAYS * len(times)), min(2, len(times) // 10))
    core = times[few : len(times) - few]
    # A time belongs if it follows on from the others by a gap such as they have themselves.
    widest = int(np.diff(core).max(initial=0))
    apart = np.flatnonzero(np.diff(times) > _STRAY_GAPS * widest)
    first = int(apart[apart < few].max(initial=-1)) + 1
    last = int(apart[apart >= len(times) - few - 1].min(initial=len(times) - 1))
    return Window(int(times[first]), int(times[last]) + tick)


def _regular_gap(times: Ints) -> float:
    """The step between stamps that come by the week or the month; 0 for any others."""
    gaps = np.diff(np.unique(times[:10_000]))
    regular = len(gaps) > 1 and gaps.min() > DAY and gaps.max() < 1.2 * gaps.min()
    return float(gaps.mean()) if regular else 0.0


def past_periods(history: Ints, batch: Ints, window: Window | None, steps: bool) -> Periods:
    """The periods of the history's times that match `window`, or else the batch's own span.

    With `steps` the times are a mere count, with no days or weeks.
    """
    known, batch = history[history != NO_TIME], batch[batch != NO_TIME]
    if not len(known) or (window is None and not len(batch)):
        return Periods(np.full(len(history), -1), np.zeros(1, np.int64))
    if window is None and not steps and (gap := _regular_gap(known)):
        numbered = [
            np.rint((times - known.min()) / gap).astype(np.int64) for times in (history, batch)
        ]
        return past_periods(
            np.where(history == NO_TIME, NO_TIME, numbered[0]), numbered[1], None, True
        )
    # Times stamped by the day or hour stand for all of it.
    tick = math.gcd(int(np.gcd.reduce(known[:10_000])), int(np.gcd.reduce(batch)), DAY)
    window = window or _span_of(batch, tick)
    span = window.stop - window.start
    if steps:
        counted = _periods(history, window, span, tick, not len(batch))
        return Periods(counted.of_history, np.zeros_like(counted.slots))
    days = -(-span // DAY)
    strides = [7 * DAY] * (1 < days < 7) + [days * DAY] + [max(span, HOUR)] * (span <= DAY // 2)
    choices = [_periods(history, window, stride, tick, not len(batch)) for stride in strides]
    return max(choices, key=lambda periods: min(periods.past, _AMPLE_PERIODS))


def calendar_columns(pool: Records) -> list[int]:
    """Columns that only restate the date, such as a month's number or name."""
    if pool.times is None or pool.schema.steps or (pool.times == NO_TIME).any():
        return []
    rows = np.arange(0, len(pool), max(len(pool) // 2_000, 1))
    clock = pl.Series(pool.times[rows]).cast(pl.Datetime("us")).dt
    parts = [clock.year(), clock.quarter(), clock.month(), clock.week(), clock.day()]
    parts += [clock.weekday(), clock.ordinal_day(), clock.date()]
    calendar = np.array([part.to_physical().cast(pl.Int32) for part in parts])
    sizes = [part.n_unique() for part in parts]
    found = []
    for column, codes in enumerate(pool.codes[:, rows]):
        if column in pool.schema.numeric and codes.all():
            numbers = pool.numbers[pool.schema.numeric.index(column), rows]
            codes = 1 + np.unique(numbers, return_inverse=True)[1]
        size = len(np.unique(codes))
        if size > 1 and codes.all() and size in sizes:
            both = np.vstack([calendar, codes])
            same = (k for k in range(len(parts)) if sizes[k] == size)
            if any(len(Counts.of(both, [k, len(parts)]).counts) == size for k in same):
                found.append(column)
    return found
