"""A monitor's timeline as text. Periods that an earlier run handed over are left out."""

from collections.abc import Sequence
from itertools import groupby

import polars as pl

from oddsift.monitoring.timeline import Finding, MonitorResult, Period
from oddsift.report import sentences
from oddsift.report.terminal import Page
from oddsift.runtime.words import counted

_STYLES = {"new": "bold red", "continuing": "yellow", "ended": "green", "reported": "yellow"}
_STATUS_WIDTH = 11
_FIRST_ROWS = 5


def write_monitor(page: Page, result: MonitorResult) -> None:
    periods = _fresh(result)
    page.say(sentences.monitor_verdict(result), "bold red" if result.alerts else "bold green")
    if periods:
        page.say(sentences.monitor_comparison(result), "dim")
    alerts = {finding.number for finding in result.alerts}
    for quiet, run in groupby(periods, _quiet):
        if quiet:
            page.blank()
            _write_quiet(page, list(run), quiet)
            continue
        for period in run:
            page.blank()
            _write_period(page, period, alerts)


def fresh_findings(result: MonitorResult) -> pl.DataFrame:
    """With the rows as one text, which CSV can hold."""
    fresh = pl.col("period").is_in([period.label for period in _fresh(result)])
    rows = pl.col("rows").cast(pl.List(pl.String)).list.join(" ").replace("", None)
    return result.findings.filter(fresh | pl.col("alert")).with_columns(rows)


def _fresh(result: MonitorResult) -> tuple[Period, ...]:
    return result.periods[len(result.periods) - result.fresh :]


def _quiet(period: Period) -> str:
    """What there is to say of a period without findings; empty if it has some."""
    if period.findings or period.known:
        return ""
    if period.p_value is None:
        return f"not judged: {period.caveat}"
    return "nothing found" if period.complete else "nothing found so far"


def _write_quiet(page: Page, periods: Sequence[Period], text: str) -> None:
    span = periods[0].label + (f" to {periods[-1].label}" if len(periods) > 1 else "")
    page.say(text, "dim", f"{span}  ")


def _write_period(page: Page, period: Period, alerts: set[int]) -> None:
    records = counted(period.records, "record") + ("" if period.complete else " so far")
    page.say(records, "dim", f"{period.label}  ", "bold")
    for finding in period.findings:
        handed_over = finding.status == "new" and finding.number not in alerts
        _write_finding(page, finding, "reported" if handed_over else finding.status)
    for known in period.known:
        page.say(sentences.recurrence(known), lead="  " + "known".ljust(_STATUS_WIDTH))


def _write_finding(page: Page, finding: Finding, status: str) -> None:
    lead = f"  {status:<{_STATUS_WIDTH}}#{finding.number} "
    page.say(finding.text, "", lead, _STYLES[status])
    if status == "new" and finding.rows:
        label, labels = ("ids", finding.ids) if finding.ids else ("rows", finding.rows)
        first = sentences.first_few(labels[:_FIRST_ROWS], len(finding.rows))
        page.say(f"{label} {first}", "dim", " " * len(lead))
