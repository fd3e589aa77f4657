"""One run: scan the periods that are due, side by side, and join them to the timeline in order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from oddsift.monitoring.calendar import as_datetime
from oddsift.monitoring.events import Events
from oddsift.monitoring.follower import Follower
from oddsift.monitoring.period_scan import Job, Scanned, scan_period
from oddsift.monitoring.state import State
from oddsift.monitoring.timeline import Finding, MonitorResult, Period
from oddsift.monitoring.tracks import LEAST_MATCH, Track
from oddsift.patterns.baselines.periods import Window
from oddsift.patterns.scan import Demands
from oddsift.runtime import progress, workers
from oddsift.runtime.compiled import Ints
from oddsift.runtime.messages import InputError
from oddsift.runtime.notices import Teller
from oddsift.tables import Records, Schema

MOST_PERIODS = 100_000
_SAVED_EVERY = 4  # periods, which a kill may cost along with those under way


@dataclass(frozen=True)
class _Step:
    """A scanned period, and what the state would be after it."""

    period: Period
    rows: Ints
    tracks: tuple[Track, ...]
    numbered: int
    alerts: list[int]


@dataclass
class Run:
    events: Events
    history: int
    known: Mapping[str, pl.DataFrame]
    demands: Demands
    state: State
    path: Path | None
    tell: Teller
    schema: Schema | None = None  # of the last period scanned, as are `column_notices`
    column_notices: tuple[str, ...] = ()

    def to(
        self, closed: int, reach: int, deliver: Callable[[MonitorResult], object] | None
    ) -> MonitorResult:
        """Finish the periods before `closed`, and look at that one as far as the time `reach`."""
        state, span = self.state, self.events.span
        if closed - state.next > MOST_PERIODS:
            raise InputError(
                f"there are {closed - state.next:,} periods of {span} to scan, and the limit is "
                f"{MOST_PERIODS:,}; choose a longer `every` or a later `start`"
            )
        self._finish(closed)
        is_open = closed == state.next and reach > span.start(closed)
        job = self._job(closed, reach) if is_open else None
        last = self._step(job, scan_period(self.events.frame, job)) if job else None
        self._tell_of_rest(closed, last)
        result = self._result(last)
        if deliver:
            deliver(result)
        state.delivered, state.pending = len(state.periods), []
        if last:
            state.warned += tuple(track for track in last.tracks if track.number in last.alerts)
        # Counted only now, so that a notice of late records is as safe from a kill as an alert.
        self._count(np.unique(self.events.periods[self.events.periods < state.next]))
        self._save()
        return result

    def _finish(self, closed: int) -> None:
        state = self.state
        due = range(state.next, closed)
        if not state.periods:
            self._count(np.unique(self.events.periods[self.events.periods < state.first]))
        scans = workers.spread(partial(scan_period, self.events.frame), map(self._job, due))
        with progress.task("Scanning periods", len(due)) as advance:
            for job, scanned in zip(map(self._job, due), scans, strict=True):
                step = self._step(job, scanned)
                self._count(np.array([state.next]))
                state.periods.append(step.period)
                state.checksums.append(self.events.checksum(job.batch_rows))
                state.tracks, state.numbered = step.tracks, step.numbered
                state.pending += step.alerts
                state.warned = ()
                advance(1)
                if state.next == closed or len(state.periods) % _SAVED_EVERY == 0:
                    self._save()

    def _count(self, periods: Ints) -> None:
        counts = self.state.counts
        for period, count in zip(periods.tolist(), self.events.counts(periods), strict=True):
            counts[period] = max(counts.get(period, 0), int(count))

    def _save(self) -> None:
        if self.path:
            self.state.save(self.path)

    def _job(self, period: int, reach: int | None = None) -> Job:
        events, window = self.events, self.events.span.window(period)
        past = events.rows_of(period - self.history, period)
        rows = events.rows_of(period, period + 1)
        if reach is not None:
            window = Window(window.start, min(window.stop, reach))
            times = events.frame[str(events.options.time)].to_physical().gather(rows)
            rows = rows[times.to_numpy() < window.stop]
        return Job(
            history_rows=past,
            batch_rows=rows,
            window=window,
            complete=reach is None,
            options=events.options,
            known=self.known,
            demands=self.demands,
        )

    def _step(self, job: Job, scanned: Scanned) -> _Step:
        """The next period with its patterns followed. The state stays as it is."""
        state, span = self.state, self.events.span
        for message in scanned.notices:
            self.tell(message)
        if scanned.caveat and job.complete:
            self.tell(f"{span.label(state.next)}: {scanned.caveat}")
        findings, alerts, tracks, numbered = [], [], state.tracks, state.numbered
        if scanned.records is not None:
            self.schema, self.column_notices = scanned.records.schema, scanned.column_notices
            follower = Follower(
                self.events, self.history, state.next, scanned.records, tracks, numbered
            )
            findings = [follower.reported(*described) for described in scanned.patterns]
            alerts = self._unwarned(findings, scanned, scanned.records)
            findings += follower.others() if job.complete else []
            tracks, numbered = tuple(follower.tracks.values()), follower.numbered
        period = Period(
            label=span.label(state.next),
            start=as_datetime(span.start(state.next)),
            stop=as_datetime(span.start(state.next + 1)),
            records=len(job.batch_rows),
            history_rows=len(job.history_rows),
            complete=job.complete,
            p_value=scanned.p_value,
            p_value_is_bound=scanned.p_value_is_bound,
            caveat=scanned.caveat,
            findings=tuple(findings),
            known=scanned.known,
        )
        return _Step(period, job.batch_rows, tracks, numbered, alerts)

    def _unwarned(self, findings: list[Finding], scanned: Scanned, records: Records) -> list[int]:
        """The new patterns, less those handed over while the period was incomplete."""
        warned = [(t, t.sighting(self.state.next, records)) for t in self.state.warned]
        return [
            finding.number
            for finding, described in zip(findings, scanned.patterns, strict=True)
            if finding.status == "new"
            and all(
                track.match(*described, seen) < LEAST_MATCH and track.rule != finding.rule
                for track, seen in warned
            )
        ]

    def _tell_of_rest(self, closed: int, last: _Step | None) -> None:
        events, label = self.events, self.events.span.label
        for message in self.column_notices:
            self.tell(message)
        if not last and not self.state.periods:
            self.tell(
                f"no period was scanned: those before {label(self.state.first)} serve as history; "
                "choose a shorter `every` or an earlier `start`"
            )
        waiting = np.count_nonzero(events.periods >= max(closed, self.state.next))
        if waiting := waiting - (last.period.records if last else 0):
            self.tell(f"records dated after the periods scanned wait for a later run: {waiting:,}")

    def _result(self, last: _Step | None) -> MonitorResult:
        state, span = self.state, self.events.span
        periods = []
        for number, period in enumerate(state.periods, state.first):
            if period.findings or period.known:
                rows = self.events.rows_of(number, number + 1)[: period.records]
                same = self.events.checksum(rows) == state.checksums[number - state.first]
                period = _in_input(period, rows if same else None)
            periods.append(period)
        if last:
            periods.append(_in_input(last.period, last.rows))
        numbers = {*state.pending, *(last.alerts if last else ())}
        new = (finding for p in periods for finding in p.findings if finding.status == "new")
        return MonitorResult(
            time=str(self.events.options.time),
            every=str(span),
            history=span.spelled(self.history),
            level=self.demands.level,
            periods=tuple(periods),
            fresh=len(periods) - state.delivered,
            alerts=tuple(finding for finding in new if finding.number in numbers),
            notices=tuple(self.tell.told.values()),
            schema=self.schema,
        )


def _in_input(period: Period, rows: Ints | None) -> Period:
    """With rows of the input, or with none if the period's records are no longer in it."""

    def located(places: tuple[int, ...]) -> tuple[int, ...]:
        return () if rows is None else tuple(rows[list(places)].tolist())

    findings = tuple(
        replace(
            finding,
            rows=located(finding.rows),
            pattern=finding.pattern and replace(finding.pattern, rows=located(finding.rows)),
        )
        for finding in period.findings
    )
    known = tuple(replace(entry, rows=located(entry.rows)) for entry in period.known)
    return replace(period, findings=findings, known=known)
