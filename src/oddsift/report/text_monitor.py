"""A monitor's run as text, pattern by pattern. What earlier runs handed over is left out."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from oddsift.monitoring.timeline import Finding, MonitorResult, Period
from oddsift.report import sentences
from oddsift.report.terminal import Page
from oddsift.runtime.words import counted

_STYLES = {"new": "bold red", "continuing": "yellow", "ended": "green", "reported": "yellow"}
_STATUS_WIDTH = 12


def write_monitor(page: Page, result: MonitorResult) -> None:
    periods = result.fresh_periods
    page.say(sentences.monitor_verdict(result), "bold red" if result.alerts else "bold green")
    if not periods:
        return
    page.say(sentences.monitor_comparison(result), "dim")
    lives = defaultdict(list)
    for period in periods:
        for finding in period.findings:
            lives[finding.number].append(finding)
    alerts = {finding.number for finding in result.alerts}
    for number in sorted(lives):
        page.blank()
        _write_life(page, lives[number], number in alerts)
    _write_known(page, periods)
    _write_gaps(page, periods)


def _write_life(page: Page, findings: Sequence[Finding], alerts: bool) -> None:
    """One pattern's beginning, the last period in which it continued, and its end."""
    first = findings[0]
    page.line(
        f"Pattern {first.number}" + f", since {first.since}" * (first.status != "new"), "bold"
    )
    last = {finding.status: finding for finding in _leading(findings)}
    for status, finding in last.items():
        label = "reported" if status == "new" and not alerts else status
        lead = f"  {label:<{_STATUS_WIDTH}}{finding.period}  "
        page.say(finding.text, "", lead, _STYLES[label])
        if finding.rows and (label == "new" or finding is first):
            named = " ".join(sentences.first_records(finding.rows, finding.ids or None))
            page.say(named, "dim", " " * len(lead))


def _leading(findings: Sequence[Finding]) -> list[Finding]:
    """A pattern may be found in several parts in one period. The first is the strongest."""
    return [next(parts) for _, parts in groupby(findings, lambda finding: finding.period)]


def _write_known(page: Page, periods: Sequence[Period]) -> None:
    recurrences = defaultdict(list)
    for period in periods:
        for known in period.known:
            recurrences[known.name].append((period.label, known))
    if recurrences:
        page.blank()
        page.say(f"{sentences.KNOWN_TITLE}:", "bold")
    for *earlier, (label, known) in recurrences.values():
        also = f"; also in {counted(len(earlier), 'earlier period')}" if earlier else ""
        page.say(sentences.recurrence(known) + also, lead=f"  {label}  ")


def _write_gaps(page: Page, periods: Sequence[Period]) -> None:
    """Where the lack of a finding does not mean that all is well."""
    for gap, run in groupby(periods, _gap):
        if gap:
            first, *others = (period.label for period in run)
            page.blank()
            page.say(gap, "dim", f"{first} to {others[-1]}: " if others else f"{first}: ")


def _gap(period: Period) -> str:
    if period.p_value is None:
        return period.caveat
    if period.complete:
        return ""
    return f"{counted(period.records, 'record')} so far. If no more will come, add --until end."
