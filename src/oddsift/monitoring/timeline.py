"""What a monitor reports."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import polars as pl

from oddsift.patterns.pattern import Kind, Pattern, Recurrence
from oddsift.runtime.files import FilePath
from oddsift.tables import Records, Schema

Status = Literal["new", "continuing", "ended"]
STATUSES: tuple[Status, ...] = ("new", "continuing", "ended")

_FINDING_COLUMNS: dict[str, Any] = {
    "period": pl.String,
    "number": pl.Int64,
    "status": pl.String,
    "since": pl.String,
    "kind": pl.String,
    "rule": pl.String,
    "observed": pl.Int64,
    "expected": pl.Float64,
    "p_value": pl.Float64,
    "chance": pl.String,
    "text": pl.String,
    "rows": pl.List(pl.Int64),
}
_PERIOD_COLUMNS: dict[str, Any] = {
    "period": pl.String,
    "start": pl.Datetime("us"),
    "records": pl.Int64,
    "p_value": pl.Float64,
    "complete": pl.Boolean,
}


@dataclass(frozen=True)
class Finding:
    """One pattern in one period. It has a `pattern` and a p-value if the scan reported it there."""

    period: str
    number: int  # the same in every period of the pattern's life
    status: Status
    since: str  # the period in which it was new
    kind: Kind
    rule: str
    observed: int
    expected: float
    text: str  # all of it in one sentence
    p_value: float | None = None
    chance: str = ""  # how often one as strong comes by chance: "once in 400 days"
    rows: tuple[int, ...] = ()
    ids: tuple[str, ...] = ()
    pattern: Pattern | None = None
    # Some of its records, evenly spread over `rows`, if this run scanned them.
    examples: Records | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "examples"}
        return plain | {"pattern": self.pattern and asdict(self.pattern)}


@dataclass(frozen=True)
class Period:
    label: str
    start: datetime
    stop: datetime  # the next one's start
    records: int
    history_rows: int
    complete: bool  # if not, more records may come, and the next run scans it again
    p_value: float | None  # None if it could not be judged, for the reason in `caveat`
    p_value_is_bound: bool
    caveat: str
    findings: tuple[Finding, ...]
    known: tuple[Recurrence, ...]

    def count(self, status: Status) -> int:
        return len({finding.number for finding in self.findings if finding.status == status})

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "start": self.start.isoformat(),
            "stop": self.stop.isoformat(),
            "findings": [finding.to_dict() for finding in self.findings],
            "known": [asdict(known) for known in self.known],
        }


@dataclass(frozen=True, eq=False, repr=False)
class MonitorResult:
    time: str
    every: str
    history: str
    level: float
    periods: tuple[Period, ...]  # the whole timeline, earlier runs included
    fresh: int  # how many of the last periods no earlier run has handed over as complete
    alerts: tuple[Finding, ...]  # the new findings that no earlier run has handed over
    notices: tuple[str, ...]
    schema: Schema | None = None  # of the last period that this run scanned

    def __repr__(self) -> str:
        return (
            f"<oddsift.MonitorResult of {len(self.periods):,} periods, {len(self.alerts)} alerts>"
        )

    @property
    def fresh_periods(self) -> tuple[Period, ...]:
        return self.periods[len(self.periods) - self.fresh :]

    @cached_property
    def timeline(self) -> pl.DataFrame:
        """A row per period, with its counts of new, continuing and ended patterns."""
        rows = [
            (p.label, p.start, p.records, p.p_value, p.complete, *map(p.count, STATUSES))
            for p in self.periods
        ]
        return pl.DataFrame(rows, _PERIOD_COLUMNS | dict.fromkeys(STATUSES, pl.Int64), orient="row")

    @cached_property
    def findings(self) -> pl.DataFrame:
        """A row per finding. `alert` marks those in `alerts`."""
        found = [finding for period in self.periods for finding in period.findings]
        alerts = {finding.number for finding in self.alerts}
        columns = {name: [getattr(finding, name) for finding in found] for name in _FINDING_COLUMNS}
        alert = [finding.status == "new" and finding.number in alerts for finding in found]
        return pl.DataFrame(columns | {"alert": alert}, _FINDING_COLUMNS | {"alert": pl.Boolean})

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with times in ISO format."""
        return {k: v for k, v in vars(self).items() if isinstance(v, float | int | str)} | {
            "periods": [period.to_dict() for period in self.periods],
            "alerts": [alert.to_dict() for alert in self.alerts],
            "notices": list(self.notices),
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    def to_html(self, path: FilePath) -> None:
        from oddsift.report import html

        html.write_monitor(self, path)

    def _repr_html_(self) -> str:
        from oddsift.report import html

        return html.monitor_in_notebook(self)
